//! Telling a front end how far a long write or search has come.

use std::io::{self, Write};

/// Told how many bytes are done, and how many are expected in all.
pub type OnProgress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Counts the bytes that go to one output, or to several in turn.
pub(crate) struct Meter<'a> {
    done: u64,
    total: u64,
    on_progress: OnProgress<'a>,
}

impl<'a> Meter<'a> {
    pub(crate) fn new(total: u64, on_progress: OnProgress<'a>) -> Self {
        Self {
            done: 0,
            total,
            on_progress,
        }
    }

    pub(crate) fn wrap<W: Write>(&mut self, writer: W) -> Metered<'_, 'a, W> {
        Metered {
            meter: self,
            writer,
        }
    }
}

pub(crate) struct Metered<'m, 'a, W> {
    meter: &'m mut Meter<'a>,
    writer: W,
}

impl<W: Write> Write for Metered<'_, '_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.meter.done += written as u64;
        (self.meter.on_progress)(self.meter.done, self.meter.total);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
