//! `halscope inspect`: what is in a compiled artifact, or in any file.

mod diff;
mod hex;
mod json;
mod range;
pub(crate) mod summary;
mod text;

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, bail};
use halscope_artifact::search::Pattern;
use halscope_session::inspect::{ByteRange, InspectOptions, Sink, Skipped, Subject, inspect};
use indicatif::ProgressBar;

use crate::Outcome;
use crate::files::ReadFlags;
use crate::term::{self, Out, plural, progress};

/// How many matches the text lists, unless --limit says otherwise.
const DEFAULT_MAX_LISTED: usize = 100;

/// Show what is in compiled artifacts: Apple's, IREE's, or any file
///
/// Reads .hwx files, Core ML weights, MIL, .mlmodelc and .mlpackage; IREE's .vmfb files and
/// executables, also inside a capture; and ELF, PTX, HSACO, SPIR-V and Metal code. A file's format
/// is told by its content. A file of unknown format shows its first 512 and last 64 bytes and the
/// scan. Nothing is executed.
///
/// Exits with 1 if a file is damaged, contradicts itself or cannot be read inside a folder, or if
/// --diff finds a difference.
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  halscope inspect testdata/executables/mlp-hip.vmfb")]
pub(crate) struct Args {
    /// Files and folders; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Show offsets, hex and ASCII, with the known fields labelled
    #[arg(long)]
    hex: bool,

    /// The bytes for --hex, --scan and --find: 0x100..0x200, 256+64, 4096.. or -64..
    ///
    /// The end is not included, and a negative offset counts from the end of the file. On its own,
    /// this implies --hex.
    #[arg(long, allow_hyphen_values = true, value_parser = range::parse_range)]
    range: Option<ByteRange>,

    /// Report blob markers (0xDEADBEEF), f32 1.0 and candidate dtype fields
    #[arg(long)]
    scan: bool,

    /// Search for a value: f16:1.5, u32:17, hex:efbeadde, str:ANEC (may be repeated)
    ///
    /// Any element type may stand before the colon. Numbers are little-endian; hex gives bytes in
    /// the order of the file. Matches may overlap.
    #[arg(long, value_name = "TYPE:VALUE")]
    find: Vec<Pattern>,

    /// Find values only at offsets that are multiples of N
    #[arg(long, value_name = "N", requires = "find", value_parser = clap::value_parser!(u32).range(1..))]
    align: Option<u32>,

    /// List at most N matches of --find, or runs of bytes for each change of --diff; 0 lists all
    /// [default: 100, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// Write the code and weights inside to DIR, as files that other tools take
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,

    /// Replace files that --extract finds in its way
    #[arg(long, requires = "extract")]
    force: bool,

    /// Name the fields and the unclaimed bytes that differ between two files or two folders
    #[arg(long, conflicts_with_all = ["hex", "range", "scan", "find", "extract"])]
    diff: bool,

    /// Print one JSON document
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadFlags,
}

impl Args {
    /// The arguments of a plain `halscope inspect PATH...`.
    pub(crate) fn plain(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            ..Self::default()
        }
    }

    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if self.diff || self.extract.is_some() {
            out.outlive_reader();
        }
        if self.diff {
            let [a, b] = &self.paths[..] else {
                bail!("--diff compares two paths, not {}", self.paths.len());
            };
            return diff::run(a, b, &self, out);
        }

        let search_bar = SearchBar::default();
        let mut printer = Printer {
            format: match self.json {
                true => Format::Json(json::Files::new(out)),
                false => Format::Text(text::Text::new(out)),
            },
            search_bar: &search_bar,
        };
        let on_searched = |done, total| search_bar.show(done, total);
        let inspection = inspect(&self.paths, &self.options(), &mut printer, &on_searched)?;

        if let Format::Json(files) = &mut printer.format {
            files.finish("skipped", &inspection.skipped)?;
        } else if inspection.files == 0 && inspection.skipped.is_empty() {
            term::note("there are no files to inspect");
        }
        if inspection.over_max_decompressed {
            term::note("--max-decompressed raises the limit on what a capture unpacks to");
        }
        if self.extract.is_some() && inspection.extracted == 0 {
            term::note("there is no code and there are no weights to extract");
        }
        if inspection.unreadable_paths > 0 {
            bail!(
                "{} could not be read",
                plural(inspection.unreadable_paths, "path")
            );
        }
        Ok(Outcome::found_if(inspection.has_errors))
    }

    fn options(&self) -> InspectOptions {
        let alignment = self.align.unwrap_or(1) as usize;
        InspectOptions {
            hex: self.hex,
            range: self.range,
            scan: self.scan,
            find: (self.find.iter().cloned())
                .map(|pattern| pattern.aligned(alignment))
                .collect(),
            max_listed: self.max_listed(),
            extract: self.extract.clone(),
            replace: self.force,
            max_decompressed: self.read.max_decompressed,
        }
    }

    fn max_listed(&self) -> usize {
        match self.limit {
            None if !self.json => DEFAULT_MAX_LISTED,
            None | Some(0) => usize::MAX,
            Some(limit) => limit,
        }
    }
}

struct Printer<'a> {
    format: Format<'a>,
    search_bar: &'a SearchBar,
}

enum Format<'a> {
    Text(text::Text<'a>),
    Json(json::Files<'a>),
}

impl Sink for Printer<'_> {
    fn file(&mut self, subject: &Subject<'_>) -> io::Result<()> {
        self.search_bar.clear();
        if subject.is_outside_range {
            let (path, length) = (subject.path.display(), subject.data.len());
            term::note(format_args!(
                "{path}: none of its {length} bytes are in the range"
            ));
        }
        match &mut self.format {
            Format::Text(text) => text.file(subject),
            Format::Json(files) => files.add(subject),
        }
    }

    fn skipped(&mut self, skipped: &Skipped) {
        warn_of_skipped(skipped);
    }
}

fn warn_of_skipped(Skipped { path, message }: &Skipped) {
    term::warn(format_args!("{path}: {message}"));
}

/// A progress bar that is there only while one file is searched.
#[derive(Default)]
struct SearchBar(Mutex<Option<ProgressBar>>);

impl SearchBar {
    fn show(&self, done: u64, total: u64) {
        if let Ok(mut bar) = self.0.lock() {
            bar.get_or_insert_with(|| progress::bytes("searching", total))
                .set_position(done);
        }
    }

    fn clear(&self) {
        if let Ok(mut bar) = self.0.lock() {
            *bar = None;
        }
    }
}
