//! `halscope rewrite`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use halscope_rewrite::Remap;
use halscope_rewrite::reshape::{Fate, FileOutcome};
use halscope_session::{RewriteOptions, Stripped};

use crate::Outcome;
use crate::files::{CaptureFile, CompilerFlag, ReadFlags};
use crate::term::{self, Out, Size, plural};

/// Write a smaller, shorter, self-contained or shareable copy of a capture
///
/// The flags combine, and every step that is kept keeps its number.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    halscope rewrite testdata/captures/params-all.ireereplay --compact -o small.ireereplay")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Where to write the new capture; a name that ends in .zst is compressed
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Drop what replay never uses: failed calls, queries and second copies of data
    #[arg(long)]
    compact: bool,
    /// Make the capture self-contained, with the ranges that it reads from external files
    #[arg(long)]
    embed_files: bool,
    /// Point at an external file, or a folder of them, that has moved; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    #[arg(value_parser = OsStringValueParser::new().try_map(Remap::parse))]
    remap: Vec<Remap>,
    /// Keep this step, and cut off what follows it
    #[arg(long, value_name = "STEP")]
    until: Option<u64>,
    /// Zero inputs and weights and remove paths and the IR, for a public bug report
    #[arg(long)]
    strip_data: bool,
    /// Store the compiler's IR: an executable-sources file, or a folder of phases or of dumped
    /// sources
    #[arg(long, value_name = "PATH", conflicts_with = "strip_data")]
    attach_ir: Option<PathBuf>,
    /// Turn format 1.0 into 2.0, which today's IREE runs
    #[arg(long)]
    upgrade: bool,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    compiler: CompilerFlag,
    #[command(flatten)]
    read: ReadFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let (ir, tools) = (self.attach_ir.as_deref(), self.compiler.tools());
        let file = CaptureFile::open_with_ir(&self.file, self.read, ir, tools)?;
        let options = RewriteOptions {
            compact: self.compact,
            embed_files: self.embed_files,
            remaps: self.remap,
            until: self.until,
            strip_data: self.strip_data,
            attach_ir: ir.is_some(),
            upgrade: self.upgrade,
            replace: self.force,
        };
        let progress = file.progress("planning");
        let rewritten = file.rewrite(&self.out, &options, &file.follow_writing(&progress))?;
        drop(progress);

        let outcome = file.warn_of_damage(out, &rewritten.salvage.damage)?;
        super::repair::report_changes(&rewritten.salvage);
        rewritten.files.iter().for_each(report_file);
        rewritten.stripped.iter().for_each(report_stripping);
        match (rewritten.input_version.major, options.upgrade) {
            (1, false) => term::note("today's IREE needs format 2.0, which --upgrade makes"),
            (2, true) => term::note("the capture was of format 2.0 already"),
            _ => {}
        }
        term::note(format_args!(
            "wrote {} ({}, from {}): {} in {}",
            self.out.display(),
            Size(rewritten.size),
            Size(rewritten.input_size),
            plural(rewritten.steps, "step"),
            plural(rewritten.records, "record"),
        ));
        Ok(outcome)
    }
}

fn report_file(file: &FileOutcome) {
    let (recorded, path) = (file.recorded.display(), file.path.display());
    match file.fate {
        Fate::Kept => return,
        Fate::Remapped => term::note(format_args!("`{recorded}` is now `{path}`")),
        Fate::Stripped => term::note(format_args!("`{recorded}` now reads as zeros")),
        Fate::Embedded { bytes, overwritten } => {
            term::note(format_args!("embedded {} of `{path}`", Size(bytes)));
            if overwritten {
                term::warn(format_args!(
                    "the capture overwrites bytes of `{path}` that it has read; they are embedded \
                     as they are now, which may be as that run left them"
                ));
            }
        }
    }
    if file.written && file.fate != Fate::Remapped {
        term::note(format_args!(
            "writes to `{recorded}` now stay in the runner's memory"
        ));
    }
    if file.identity_differs {
        term::warn(format_args!(
            "`{path}` is a copy of the recorded file or has changed, and with no digest in the \
             capture only its length could be checked"
        ));
    }
}

fn report_stripping(stripped: &Stripped) {
    term::note(format_args!(
        "zeroed {} of inputs and weights, and removed the paths of files",
        Size(stripped.zeroed)
    ));
    if stripped.dropped_ir {
        term::note("dropped the compiler's IR");
    }
    term::note("sizes, scope names, push constants and fill patterns stay");
    if stripped.executables == 0 {
        return;
    }
    term::warn(format_args!(
        "whatever is inside executables stays: the code and names of {}, any constants that the \
         compiler put there (small weights can be), and any debug information or source text",
        plural(stripped.kernels, "kernel"),
    ));
    const MAX_SHOWN: usize = 5;
    let paths = &stripped.source_paths;
    if !paths.is_empty() {
        let shown = paths[..paths.len().min(MAX_SHOWN)].join("`, `");
        let rest = match paths.len().saturating_sub(MAX_SHOWN) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        term::warn(format_args!(
            "so {} too: `{shown}`{rest}",
            match paths.len() {
                1 => "this source path stays",
                _ => "these source paths stay",
            }
        ));
    }
}
