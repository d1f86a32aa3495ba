//! `halscope ane patch`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use halscope_ane::patch::{self, Change, DTYPES, Patched, Refusal, Request};
use halscope_artifact::{Cell, Format, Summary};
use halscope_tensor::DType;
use serde_json::{Value, json};

use crate::Outcome;
use crate::commands::inspect::summary;
use crate::files::{Input, OutputFile};
use crate::term::{Out, Safe};

const NEVER_RUN: &str =
    "No patched program is known to have run on a Neural Engine; docs/ane.md has the evidence.";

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
        let Patched {
            port,
            from,
            changes,
            caveats,
            ..
        } = patched;
        let notes = Vec::from_iter(caveats.iter().map(String::as_str).chain([NEVER_RUN]));
        if self.json {
            let changes = changes.iter().map(|Change { range, what, old, new }| {
                json!({ "offset": range.start, "size": range.len(), "what": what, "old": old, "new": new })
            });
            let document = json!({
                "port": port,
                "from": from,
                "to": self.dtype.name(),
                "changes": Value::from_iter(changes),
                "notes": notes,
            });
            return writeln!(out, "{document:#}");
        }

        let mut listing = Summary::default();
        let rows = changes.iter().map(
            |Change {
                 range,
                 what,
                 old,
                 new,
             }| {
                [
                    Cell::Hex(range.start as u64),
                    what.as_str().into(),
                    old.as_str().into(),
                    new.as_str().into(),
                ]
            },
        );
        listing.table(
            format!("port {port}: {from} -> {}", self.dtype),
            ["offset", "field", "old", "new"],
            rows,
        );
        if changes.is_empty() {
            listing.note(format!(
                "Port {port} is {from} already, so nothing changed."
            ));
        }
        notes.into_iter().for_each(|note| listing.note(note));
        summary::print(out, &listing, 0)?;
        writeln!(out, "wrote {}", Safe(self.out.display()))
    }
}
