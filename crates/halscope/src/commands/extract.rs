//! `halscope extract`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use halscope_session::Error;
use halscope_session::extract::{
    Entry, ExtractOptions, Kind, Layout, MANIFEST, Manifest, Missing, Origin,
};

use crate::Outcome;
use crate::files::{CaptureFile, StepsFlags};
use crate::term::style::{DIM, NAME};
use crate::term::{self, Cell, Out, Section, Size, plural};
use crate::view::SelectorFlags;

/// How many files of each kind are listed on the terminal.
const MAX_LISTED: usize = 12;

/// Write a capture's executables, inputs, weights and IR to files
///
/// A manifest says where each came from. An executable is in the form that iree-run-replay's
/// --replay_executable_substitution takes back. The selector chooses the data that a step brings
/// in, and the executable that a dispatch uses.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope extract testdata/captures/mlp.ireereplay -o mlp --step 1 --as 4x16xf32"
)]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Write only these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<Only>,
    /// Write the selected inputs and weights as .npy of this type: 8x16xf32, or f32 for a flat array
    #[arg(long = "as", value_name = "TYPE")]
    layout: Option<Layout>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print the manifest
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    selector: SelectorFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    #[value(alias = "executable")]
    Executables,
    #[value(alias = "input")]
    Inputs,
    Weights,
    Ir,
}

impl From<Only> for Kind {
    fn from(only: Only) -> Self {
        match only {
            Only::Executables => Self::Executable,
            Only::Inputs => Self::Input,
            Only::Weights => Self::Weights,
            Only::Ir => Self::Ir,
        }
    }
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let options = ExtractOptions {
            selector: self.selector.resolve(&file)?,
            only: self.only.into_iter().map(Kind::from).collect(),
            layout: self.layout,
            replace: self.force,
        };
        let progress = file.progress("reading");
        let manifest = file.extract(&self.out, &options, &file.follow_writing(&progress));
        drop(progress);
        if let Err(Error::NothingToExtract { missing, .. }) = &manifest {
            report_missing(out, &file, missing)?;
        }
        let manifest = manifest?;
        if self.json {
            out.json(&manifest)?;
        } else {
            print(out, &manifest, &self.out)?;
        }
        report_missing(out, &file, &manifest.missing)
    }
}

fn print(out: &mut Out, manifest: &Manifest, folder: &Path) -> io::Result<()> {
    for (label, kind) in [
        ("Code", Kind::Executable),
        ("Inputs", Kind::Input),
        ("Weights", Kind::Weights),
        ("IR", Kind::Ir),
    ] {
        let entries: Vec<_> = manifest.files.iter().filter(|e| e.kind == kind).collect();
        let rows = entries.into_iter().map(|entry| {
            [
                Cell::new(&entry.name).style(NAME),
                Cell::new(Size(entry.size)).right(),
                Cell::new(format_args!("{:.16}", entry.fingerprint)).style(DIM),
                Cell::new(describe(entry)),
            ]
        });
        let mut section = Section::new(label);
        section.rows(MAX_LISTED, rows);
        section.print(out)?;
    }
    let count = plural(manifest.files.len(), "file");
    let size = Size(manifest.size());
    let mut section = Section::new("Wrote");
    section.line(format_args!(
        "{count} ({size}) and {MANIFEST} in {}",
        folder.display()
    ));
    section.print(out)
}

fn describe(entry: &Entry) -> String {
    let origin = match &entry.origin {
        Origin::Executable {
            format, kernels, ..
        } => format!("{format}, {}", plural(kernels.len(), "kernel")),
        Origin::Step {
            target,
            file: Some(file),
            parameter: Some(name),
            ..
        } => format!("{file} -> {target}  {name}"),
        Origin::Step { target, file, .. } => match file {
            Some(file) => format!("{file} -> {target}"),
            None => target.to_string(),
        },
        Origin::File { .. } => "a whole embedded file".to_owned(),
        Origin::Ir { source_name } => match source_name {
            Some(name) => format!("the model without weights, which source lines call {name}"),
            None => "the kernels and their dispatch sites".to_owned(),
        },
    };
    match &entry.ty {
        Some(ty) => format!("{origin} as {ty}"),
        None => origin,
    }
}

fn report_missing(out: &mut Out, file: &CaptureFile, missing: &Missing) -> Result<Outcome> {
    let outcome = file.warn_of_damage(out, &missing.damage)?;
    for path in &missing.external_files {
        term::note(format_args!(
            "the weights in `{path}` are not embedded; `halscope rewrite --embed-files` embeds them"
        ));
    }
    Ok(outcome)
}
