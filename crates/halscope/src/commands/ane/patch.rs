//! `halscope ane patch`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use halscope_ane::patch::{self, DTYPES, Patched, Refusal, Request};
use halscope_artifact::{Cell, Format, Summary};
use halscope_tensor::DType;

use crate::Outcome;
use crate::commands::inspect::summary;
use crate::files::{Input, OutputFile};
use crate::term::{Out, Safe};

/// Change the element type of a port of a .hwx
///
/// Changes the port's record, its layout string and the registers of the tasks that use it, with
/// the strides, sizes and addresses that follow, and lists each change. Patching back gives the
/// original bytes. No patched program is known to have run.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope ane patch testdata/ane/h13.hwx --port y --dtype f32 -o f32.hwx"
)]
pub(super) struct Args {
    /// A .hwx file
    file: PathBuf,

    /// The port's name, as `halscope inspect` shows it
    #[arg(long, value_name = "NAME")]
    port: String,

    /// Its new type: f32, i32, f16, i8 or ui8
    #[arg(long, value_name = "TYPE", value_parser = parse_dtype)]
    dtype: DType,

    /// Leave the tasks' registers alone, and add the type to the file's catalogue if it is missing
    #[arg(long)]
    descriptor_only: bool,

    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,

    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,

    /// List the changes as one JSON document
    #[arg(long)]
    json: bool,
}

fn parse_dtype(text: &str) -> Result<DType, &'static str> {
    text.parse()
        .ok()
        .filter(|dtype| DTYPES.contains(dtype))
        .ok_or("expected f32, i32, f16, i8 or ui8")
}

impl Args {
    pub(super) fn run(self, out: &mut Out) -> Result<Outcome> {
        let input = Input::open(&self.file)?;
        let request = Request {
            port: &self.port,
            dtype: self.dtype,
            descriptor_only: self.descriptor_only,
        };
        let patched =
            patch::patch(&input, request).map_err(|refusal| self.explain(&refusal, &input))?;
        let mut file = OutputFile::create(&self.out, self.force, &[&self.file])?;
        file.write_all(&patched.bytes)?;
        file.commit()?;
        // With `-o -`, standard output carries the file.
        if self.out == Path::new("-") {
            self.report(&patched, &mut anstream::stderr())?;
        } else {
            self.report(&patched, out)?;
        }
        Ok(Outcome::Clean)
    }

    fn explain(&self, refusal: &Refusal, input: &[u8]) -> anyhow::Error {
        let way_out = match (refusal, Format::of(input)) {
            (Refusal::NoEncoding(_), _) => {
                "; --descriptor-only changes the port's description and leaves the tasks".into()
            }
            (Refusal::NotHwx, Some(format)) => format!(
                ": it is of the format {}, which `halscope inspect` reads",
                format.id
            ),
            _ => String::new(),
        };
        anyhow!("cannot patch {}: {refusal}{way_out}", self.file.display())
    }

    fn report(&self, patched: &Patched, out: &mut impl Write) -> io::Result<()> {
        let listing = patched.listing(self.dtype);
        if self.json {
            serde_json::to_writer_pretty(&mut *out, &listing)?;
            return writeln!(out);
        }
        let (port, from, mut text) = (listing.port, listing.from, Summary::default());
        let rows = listing.changes.iter().map(|change| {
            let offset = Cell::Hex(change.offset as u64);
            [
                offset,
                change.what.into(),
                change.old.into(),
                change.new.into(),
            ]
        });
        let title = format!("port {port}: {from} -> {}", self.dtype);
        text.table(title, ["offset", "field", "old", "new"], rows);
        if listing.changes.is_empty() {
            text.note(format!(
                "Port {port} is {from} already, so nothing changed."
            ));
        }
        listing.notes.into_iter().for_each(|note| text.note(note));
        summary::print(out, &text, 0)?;
        writeln!(out, "wrote {}", Safe(self.out.display()))
    }
}
