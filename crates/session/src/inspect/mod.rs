//! What is in a compiled artifact, or in any file.
//!
//! These answers are the exception that borrows. A search can have more matches than fit in memory,
//! so each file is handed to a [`Sink`] while it is open, and its lists are made as they are read.

mod capture;
pub mod diff;
mod extract;
mod range;
pub mod report;
mod subject;
mod walk;

use std::io;
use std::path::{Path, PathBuf};

use halscope_artifact::search::Pattern;
use halscope_artifact::{Artifact, FileData, Folder, Severity};
use serde::Serialize;

pub use self::capture::parse_capture;
use self::extract::Extraction;
pub use self::range::{ByteRange, End, Offset};
use self::subject::File;
pub use self::subject::Subject;
use self::walk::{Entry, Kind};
use crate::{Input, OnProgress, Result};

/// What to find out about each file, besides what its format says.
#[derive(Clone, Debug)]
pub struct InspectOptions {
    /// Give the bytes, with the known fields labelled.
    pub hex: bool,
    /// The bytes to give or to search. On its own, it implies `hex`.
    pub range: Option<ByteRange>,
    /// Look for blob markers, f32 1.0 and candidate dtype fields.
    pub scan: bool,
    /// Values to search for.
    pub find: Vec<Pattern>,
    /// How many matches of each value are listed.
    pub max_listed: usize,
    /// A folder to write the code and weights to.
    pub extract: Option<PathBuf>,
    /// Replace files that exist in that folder.
    pub replace: bool,
    /// A gzip or zstd capture that unpacks to more bytes than this is not read.
    pub max_decompressed: u64,
}

/// Takes each file in turn.
pub trait Sink {
    /// A file or a bundle has been read.
    fn file(&mut self, subject: &Subject<'_>) -> io::Result<()>;
    /// A path has been passed over.
    fn skipped(&mut self, skipped: &Skipped);
}

/// A path that was passed over.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// The path.
    pub path: String,
    /// Why it was passed over.
    pub message: String,
}

impl Skipped {
    fn new(path: &Path, message: String) -> Self {
        let path = path.display().to_string();
        Self { path, message }
    }

    fn unreadable(path: &Path, error: &dyn std::error::Error) -> Self {
        match error.source() {
            Some(cause) => Self::unreadable(path, cause),
            None => Self::new(path, format!("cannot be read: {error}")),
        }
    }
}

/// What is known once the last file has gone by.
#[derive(Debug, Default)]
pub struct Inspection {
    /// How many files and bundles were read.
    pub files: u64,
    /// Whether one is damaged, contradicts itself or cannot be read.
    pub has_errors: bool,
    /// The paths that were passed over.
    pub skipped: Vec<Skipped>,
    /// How many of the paths that were named could not be read.
    pub unreadable_paths: u64,
    /// Whether a capture was passed over for what it unpacks to.
    pub over_max_decompressed: bool,
    /// How many files were extracted.
    pub extracted: u64,
}

/// Reads the files at `paths`, and all that is in the folders among them.
pub fn inspect(
    paths: &[PathBuf],
    options: &InspectOptions,
    sink: &mut dyn Sink,
    on_searched: OnProgress<'_>,
) -> Result<Inspection> {
    let entries: Vec<_> = paths.iter().flat_map(|path| walk::walk(path)).collect();
    let extraction = (options.extract.as_deref())
        .map(|folder| Extraction::new(folder, options.replace, &entries))
        .transpose()?;
    let mut visit = Visit {
        options,
        sink,
        on_searched,
        extraction,
        extracted_bundle_depth: None,
        inspection: Inspection::default(),
    };
    for (index, entry) in entries.iter().enumerate() {
        visit.entry(entry, &entries[index + 1..])?;
    }
    visit.extraction.map(Extraction::commit).transpose()?;
    Ok(visit.inspection)
}

/// The state of one run over the files.
struct Visit<'a> {
    options: &'a InspectOptions,
    sink: &'a mut dyn Sink,
    on_searched: OnProgress<'a>,
    extraction: Option<Extraction>,
    /// Set within a bundle whose parts were extracted, and so stand in for those of its members.
    extracted_bundle_depth: Option<usize>,
    inspection: Inspection,
}

impl Visit<'_> {
    /// `following` are the entries after this one, which start with a folder's members.
    fn entry(&mut self, entry: &Entry, following: &[Entry]) -> Result<()> {
        (self.extracted_bundle_depth).take_if(|depth| entry.depth <= *depth);
        match &entry.kind {
            Kind::Folder => return self.folder(entry, following),
            Kind::File { .. } => match File::open(&entry.path, self.options.max_decompressed) {
                Ok(file) => return self.file(entry, &file),
                Err(error) => {
                    self.inspection.over_max_decompressed |=
                        matches!(error, crate::Error::DecompressedTooLarge { .. });
                    self.unreadable(entry, &error);
                }
            },
            Kind::Unreadable(error) => self.unreadable(entry, error),
            Kind::Skipped(reason) => self.skip(Skipped::new(&entry.path, reason.clone())),
        }
        Ok(())
    }

    fn folder(&mut self, entry: &Entry, following: &[Entry]) -> Result<()> {
        let load = |path: &_| (Input::open(path).map(FileData::new)).map_err(io::Error::other);
        let Some(bundle) = Artifact::parse_bundle(&Folder::with_loader(&entry.path, load)) else {
            return Ok(());
        };
        let members = (following.iter()).take_while(|member| member.depth > entry.depth);
        let sizes = members.map(|member| match member.kind {
            Kind::File { size } => size,
            _ => 0,
        });
        let mut subject = Subject::bundle(&entry.path, sizes.sum(), &bundle);
        self.deliver(&mut subject)?;
        if !subject.extracted.is_empty() {
            self.extracted_bundle_depth = Some(entry.depth);
        }
        Ok(())
    }

    fn file(&mut self, entry: &Entry, file: &File) -> Result<()> {
        let artifact = file.parse();
        let (options, on_searched) = (self.options, self.on_searched);
        let mut subject = Subject::file(&entry.path, file, artifact.as_ref(), options, on_searched);
        self.deliver(&mut subject)
    }

    fn deliver(&mut self, subject: &mut Subject<'_>) -> Result<()> {
        if let (Some(extraction), Some(artifact)) = (&mut self.extraction, subject.artifact)
            && self.extracted_bundle_depth.is_none()
        {
            subject.extracted = extraction.add(subject.path, artifact)?;
        }
        self.inspection.files += 1;
        self.inspection.extracted += subject.extracted.len() as u64;
        self.inspection.has_errors |=
            (subject.findings().iter()).any(|finding| finding.severity == Severity::Error);
        Ok(self.sink.file(subject)?)
    }

    fn unreadable(&mut self, entry: &Entry, error: &dyn std::error::Error) {
        self.inspection.has_errors = true;
        self.inspection.unreadable_paths += u64::from(entry.depth == 0);
        self.skip(Skipped::unreadable(&entry.path, error));
    }

    fn skip(&mut self, skipped: Skipped) {
        self.sink.skipped(&skipped);
        self.inspection.skipped.push(skipped);
    }
}
