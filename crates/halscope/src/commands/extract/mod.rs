//! `halscope extract`.

mod items;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use halscope_analysis::Selector;
use halscope_tensor::{DType, ShapedType, npy};
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, OutputFolder, ReadOptions};
use crate::term::style::{DIM, NAME};
use crate::term::{self, Cell, Count, Out, Section, Size, plural, progress};
use crate::view::SelectorFlags;
use items::{Found, Item, Kind, Origin};

const MANIFEST: &str = "manifest.json";

/// How many files of each kind are listed on the terminal.
const MOST_LISTED: usize = 12;

/// Write a capture's executables, inputs and weights to files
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
    only: Vec<Kind>,
    /// Write the selected inputs and weights as .npy of this type: 8x16xf32, or f32 for a flat array
    #[arg(long = "as", value_name = "TYPE", value_parser = parse_layout)]
    layout: Option<Layout>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print the manifest
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    selector: SelectorFlags,
}

/// What `--as` says of the data.
#[derive(Clone)]
enum Layout {
    Flat(DType),
    Shaped(ShapedType),
}

fn parse_layout(text: &str) -> Result<Layout> {
    Ok(match text.parse() {
        Ok(dtype) => Layout::Flat(dtype),
        Err(_) => Layout::Shaped(text.parse()?),
    })
}

impl Layout {
    /// The type of an item, which must take up all its bytes.
    fn of(&self, item: &Item<'_>) -> Result<ShapedType> {
        let ty = match self {
            Self::Flat(dtype) => ShapedType::flat(*dtype, item.bytes),
            Self::Shaped(ty) => ty.clone(),
        };
        if ty.byte_len() != item.bytes.len() as u64 {
            bail!(
                "{} has {}, but a {ty} takes {}; --step N selects one, and `halscope steps` \
                 lists them",
                item.stem,
                plural(item.bytes.len(), "byte"),
                Count(ty.byte_len())
            );
        }
        Ok(ty)
    }
}

#[derive(Serialize)]
struct Manifest<'a> {
    path: String,
    files: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: String,
    kind: &'static str,
    size: u64,
    fingerprint: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<String>,
    record: u64,
    capture_offset: u64,
    #[serde(flatten)]
    origin: Origin<'a>,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let capture = file.capture()?;
        let mut folder = file.create_folder(&self.out, self.force, &[file.path()])?;
        let selector = Selector::from(self.selector);
        let reading = file.progress("reading");
        let mut found = items::find(&capture, &selector);
        drop(reading);

        let wanted = |kind| {
            (self.only.is_empty() || self.only.contains(&kind))
                && (self.layout.is_none() || kind != Kind::Executables)
        };
        found.items.retain(|item| wanted(item.kind));
        found.external.retain(|_| wanted(Kind::Weights));
        if found.items.is_empty() && !(selector.is_everything() && self.layout.is_none()) {
            file.report_damage(out, found.run.damage.as_ref())?;
            note_external(&found);
            bail!(
                "{}: the selection holds nothing to extract; `halscope steps` lists the steps, \
                 of which host_write, update and file_read bring data in",
                file.name()
            );
        }
        let types = (found.items.iter())
            .map(|item| self.layout.as_ref().map(|as_| as_.of(item)).transpose())
            .collect::<Result<Vec<_>>>()?;

        let items = std::mem::take(&mut found.items);
        let total = items.iter().map(|item| item.bytes.len() as u64).sum();
        let writing = progress::bytes("writing", total);
        let entries = items
            .into_iter()
            .zip(types)
            .map(|(item, ty)| write_item(&file, item, ty, &mut folder, &writing));
        let manifest = Manifest {
            path: file.name(),
            files: entries.collect::<Result<_>>()?,
        };
        folder.add(MANIFEST, |to| {
            serde_json::to_writer_pretty(&mut *to, &manifest)?;
            writeln!(to)
        })?;
        folder.commit()?;
        drop(writing);

        if self.json {
            out.json(&manifest)?;
        } else {
            print(out, &manifest)?;
            let (count, folder) = (plural(manifest.files.len(), "file"), self.out.display());
            let summary = format_args!("{count} ({}) and {MANIFEST} in {folder}", Size(total));
            let mut section = Section::new("Wrote");
            section.line(summary);
            section.print(out)?;
        }
        let outcome = file.report_damage(out, found.run.damage.as_ref())?;
        note_external(&found);
        Ok(outcome)
    }
}

fn write_item<'a>(
    file: &CaptureFile,
    item: Item<'a>,
    ty: Option<ShapedType>,
    folder: &mut OutputFolder,
    progress: &indicatif::ProgressBar,
) -> Result<Entry<'a>> {
    let input = file.input();
    let extension = ty.as_ref().map_or(item.extension, |_| "npy");
    let name = format!("{}.{extension}", item.stem);
    folder.add(&name, |to| {
        let mut to = input.streaming(progress.wrap_write(to));
        match &ty {
            Some(ty) => npy::write(&mut to, ty, item.bytes),
            None => to.write_all(item.bytes),
        }
    })?;
    let fingerprint = input.fingerprint(item.bytes);
    input.release(item.bytes);
    Ok(Entry {
        name,
        kind: match item.kind {
            Kind::Executables => "executable",
            Kind::Inputs => "input",
            Kind::Weights => "weights",
        },
        size: item.bytes.len() as u64,
        fingerprint: fingerprint.to_string(),
        ty: ty.map(|ty| ty.to_string()),
        record: item.record,
        capture_offset: (item.bytes.as_ptr().addr()).saturating_sub(input.as_ptr().addr()) as u64,
        origin: item.origin,
    })
}

fn print(out: &mut Out, manifest: &Manifest<'_>) -> io::Result<()> {
    for (label, kind) in [
        ("Code", "executable"),
        ("Inputs", "input"),
        ("Weights", "weights"),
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
        section.rows(MOST_LISTED, rows);
        section.print(out)?;
    }
    Ok(())
}

fn describe(entry: &Entry<'_>) -> String {
    let origin = match &entry.origin {
        Origin::Executable {
            format, kernels, ..
        } => format!("{format}, {}", plural(kernels.len(), "kernel")),
        Origin::Step { target, file, .. } => match file {
            Some(file) => format!("{file} -> {target}"),
            None => target.to_string(),
        },
        Origin::File { .. } => "a whole embedded file".to_owned(),
    };
    match &entry.ty {
        Some(ty) => format!("{origin} as {ty}"),
        None => origin,
    }
}

fn note_external(found: &Found<'_>) {
    for file in (found.external.iter()).filter_map(|&id| found.run.objects.file(id)) {
        term::note(format_args!(
            "the weights in `{}` are not embedded; `halscope rewrite --embed-files` embeds them",
            file.path().unwrap_or_default()
        ));
    }
}
