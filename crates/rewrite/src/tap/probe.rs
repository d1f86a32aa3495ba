//! The operations that save a probe's ranges and then set its mark.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use halscope_analysis::Span;

use super::Moment;
use super::rewriter::Rewriter;
use crate::emit::{Command, MAX_STAGING_BYTES};

/// The objects through which one device's values reach the file.
#[derive(Clone, Copy)]
pub(super) struct Outlet {
    /// The device that writes the file.
    writer: u64,
    /// The id of the file on that device.
    file: u64,
    /// A byte that holds 1.
    mark: Span,
    /// Where values are copied first, if their own device cannot write files.
    staging: Option<Span>,
}

impl<W: Write> Rewriter<'_, W> {
    pub(super) fn next_moment(&self) -> Option<Moment> {
        Some(self.tap.probes.get(self.next_probe)?.moment)
    }

    /// Emits the next probe, if this is its moment.
    pub(super) fn probe(&mut self, moment: Moment, device: u64) -> io::Result<()> {
        if self.next_moment() != Some(moment) {
            return Ok(());
        }
        let Outlet {
            writer,
            file,
            mark,
            staging,
        } = self.outlet(device)?;
        for &(span, at) in &self.tap.probes[self.next_probe].saves {
            let at = self.tap.values_start + at;
            let Some(staging) = staging else {
                self.emitter.write_file(writer, span, file, at)?;
                continue;
            };
            for done in (0..span.length).step_by(staging.length as usize) {
                let length = staging.length.min(span.length - done);
                let source = Span {
                    offset: span.offset + done,
                    length,
                    ..span
                };
                let copy = Span { length, ..staging };
                (self.emitter).execute(device, &[Command::Copy(source, copy)])?;
                self.emitter.write_file(writer, copy, file, at + done)?;
            }
        }
        (self.emitter).write_file(writer, mark, file, self.next_probe as u64)?;
        self.next_probe += 1;
        Ok(())
    }

    fn outlet(&mut self, device: u64) -> io::Result<Outlet> {
        if let Some(&outlet) = self.outlets.get(&device) {
            return Ok(outlet);
        }
        let Self { tap, emitter, .. } = self;
        let (writer, staging) = if tap.without_files.contains(&device) {
            let size = MAX_STAGING_BYTES.min(tap.file_length);
            (self.file_writer, Some(emitter.staging(device, size)?))
        } else {
            (device, None)
        };
        let path = tap.file.as_os_str().as_bytes();
        let file = emitter.import_file(writer, path, tap.file_length)?;
        let mark = emitter.staging(writer, 1)?;
        emitter.host_write(writer, mark.buffer, &[1])?;
        let outlet = Outlet {
            writer,
            file,
            mark,
            staging,
        };
        self.outlets.insert(device, outlet);
        Ok(outlet)
    }
}
