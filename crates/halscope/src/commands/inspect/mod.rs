//! `halscope inspect`: what is in a compiled artifact, or in any file.

mod capture;
mod diff;
mod extract;
mod hex;
mod json;
mod range;
mod subject;
pub(crate) mod summary;
mod text;
mod walk;

use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail};
use halscope_artifact::search::Pattern;
use halscope_artifact::{Artifact, FileData, Folder, Severity};

use self::extract::Extraction;
use self::range::ByteRange;
use self::subject::{File, Subject};
use self::walk::{Entry, Kind};
use crate::Outcome;
use crate::files::{Input, ReadOptions};
use crate::term::{self, Out, plural};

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
    #[arg(long, allow_hyphen_values = true)]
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
    read: ReadOptions,
}

/// Takes each file in turn and shows it.
trait Printer {
    fn file(&mut self, subject: &Subject<'_>, extracted: &[PathBuf]) -> io::Result<()>;
    fn finish(&mut self, problems: &[Problem]) -> io::Result<()>;
}

/// Something that was passed over.
struct Problem {
    path: PathBuf,
    message: String,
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
        let entries: Vec<_> = self
            .paths
            .iter()
            .flat_map(|path| walk::walk(path))
            .collect();
        let extraction = self
            .extract
            .as_deref()
            .map(|to| Extraction::new(to, self.force, &entries));
        let mut visit = Visit {
            args: &self,
            extraction: extraction.transpose()?,
            printer: match self.json {
                true => Box::new(json::Json::new(out)),
                false => Box::new(text::Text::new(out)),
            },
            outcome: Outcome::Clean,
            problems: Vec::new(),
            unread_arguments: 0,
            extracted_bundle: None,
        };
        for (index, entry) in entries.iter().enumerate() {
            visit.entry(entry, &entries[index + 1..])?;
        }
        visit.finish()
    }

    fn limit(&self) -> usize {
        match self.limit {
            None if !self.json => 100,
            None | Some(0) => usize::MAX,
            Some(limit) => limit,
        }
    }
}

/// The state of one run over the files.
struct Visit<'a> {
    args: &'a Args,
    printer: Box<dyn Printer + 'a>,
    extraction: Option<Extraction>,
    outcome: Outcome,
    problems: Vec<Problem>,
    unread_arguments: usize,
    /// The bundle being walked, if its parts stand in for those of its members.
    extracted_bundle: Option<&'a Entry>,
}

impl<'a> Visit<'a> {
    /// `following` are the entries after this one, which start with a folder's members.
    fn entry(&mut self, entry: &'a Entry, following: &[Entry]) -> Result<()> {
        self.extracted_bundle
            .take_if(|bundle| entry.depth <= bundle.depth);
        match &entry.kind {
            Kind::Folder => return self.folder(entry, following),
            Kind::File { .. } => match File::open(&entry.path, self.args) {
                Ok(file) => return self.file(entry, &file),
                Err(error) => self.unreadable(entry, error.root_cause().to_string()),
            },
            Kind::Unreadable(error) => self.unreadable(entry, error.to_string()),
            Kind::Skipped(reason) => self.pass(entry, reason.clone()),
        }
        Ok(())
    }

    fn folder(&mut self, entry: &'a Entry, following: &[Entry]) -> Result<()> {
        let load = |path: &_| {
            Input::open(path)
                .map(FileData::new)
                .map_err(io::Error::other)
        };
        let Some(bundle) = Artifact::parse_bundle(&Folder::with_loader(&entry.path, load)) else {
            return Ok(());
        };
        let members = following
            .iter()
            .take_while(|member| member.depth > entry.depth);
        let size = members.map(|member| {
            if let Kind::File { size } = member.kind {
                size
            } else {
                0
            }
        });
        if self.show(&Subject::bundle(&entry.path, size.sum(), &bundle))? > 0 {
            self.extracted_bundle = Some(entry);
        }
        Ok(())
    }

    fn file(&mut self, entry: &Entry, file: &File) -> Result<()> {
        let artifact = file.parse();
        self.show(&Subject::file(
            &entry.path,
            file,
            artifact.as_ref(),
            self.args,
        ))
        .map(drop)
    }

    /// Returns how many parts were extracted.
    fn show(&mut self, subject: &Subject<'_>) -> Result<usize> {
        let extracted = match (
            &mut self.extraction,
            subject.artifact,
            self.extracted_bundle,
        ) {
            (Some(extraction), Some(artifact), None) => extraction.add(subject.path, artifact)?,
            _ => Vec::new(),
        };
        if subject
            .findings()
            .iter()
            .any(|finding| finding.severity == Severity::Error)
        {
            self.outcome = Outcome::Found;
        }
        self.printer.file(subject, &extracted)?;
        Ok(extracted.len())
    }

    fn unreadable(&mut self, entry: &Entry, reason: String) {
        self.outcome = Outcome::Found;
        self.unread_arguments += usize::from(entry.depth == 0);
        self.pass(entry, format!("cannot be read: {reason}"));
    }

    fn pass(&mut self, entry: &Entry, message: String) {
        term::warn(format_args!("{}: {message}", entry.path.display()));
        self.problems.push(Problem {
            path: entry.path.clone(),
            message,
        });
    }

    fn finish(mut self) -> Result<Outcome> {
        self.printer.finish(&self.problems)?;
        self.extraction.map(Extraction::commit).transpose()?;
        if self.unread_arguments > 0 {
            bail!(
                "{} could not be read",
                plural(self.unread_arguments, "path")
            );
        }
        Ok(self.outcome)
    }
}
