//! One file or bundle, with all that the flags asked to know about it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use halscope_artifact::scan::Scan;
use halscope_artifact::search::{Matches, Passed};
use halscope_artifact::{Artifact, FieldMap, Finding};

use super::{Args, capture};
use crate::term::{self, progress};
use halscope_session::{Damage, Input, decompress_capture};

/// How much of the start and of the end of an unknown file is shown.
const HEAD: usize = 512;
const TAIL: usize = 64;

/// An open file.
pub(super) struct File {
    /// Its bytes; for a compressed capture, those of the capture.
    pub(super) data: Input,
    /// Its size as it is stored.
    size: usize,
    decompressed: bool,
    /// Why decompression stopped early, if it did.
    broken_stream: Option<Damage>,
}

impl File {
    pub(super) fn open(path: &Path, args: &Args) -> Result<Self> {
        let stored = Input::open(path)?;
        let (size, unpacked) = (
            stored.len(),
            decompress_capture(path, &stored, args.read.max_decompressed)?,
        );
        let decompressed = unpacked.is_some();
        let (data, broken_stream) = unpacked.unwrap_or((stored, None));
        Ok(Self {
            data,
            size,
            decompressed,
            broken_stream,
        })
    }

    pub(super) fn parse(&self) -> Option<Artifact<'_>> {
        let mut artifact = capture::parse(&self.data).or_else(|| Artifact::parse(&self.data))?;
        if let Some(error) = &self.broken_stream {
            let message = error.to_string();
            artifact
                .findings
                .push(Finding::error(self.data.len(), message));
        }
        Some(artifact)
    }

    /// Runs `search` over `len` bytes with a progress bar, giving back pages as it goes.
    fn search<T>(&self, len: usize, search: impl FnOnce(Passed<'_>) -> T) -> T {
        const LARGE: usize = 64 << 20;
        if len < LARGE {
            return search(&|_| {});
        }
        let bar = progress::bytes("searching", len as u64);
        search(&|part| {
            self.data.release(part);
            bar.inc(part.len() as u64);
        })
    }
}

/// What a printer is given.
pub(super) struct Subject<'a> {
    pub(super) path: &'a Path,
    pub(super) size: u64,
    pub(super) decompressed: bool,
    /// Empty for a bundle.
    pub(super) data: &'a [u8],
    /// `None` if the format is unknown.
    pub(super) artifact: Option<&'a Artifact<'a>>,
    /// The bytes that `--hex` asks for.
    pub(super) hex: Option<Range<usize>>,
    /// The start and the end of an unknown file.
    pub(super) excerpts: Vec<Range<usize>>,
    pub(super) scan: Option<Scan<'a>>,
    pub(super) found: Vec<Matches<'a>>,
    /// How many matches of each pattern are listed.
    pub(super) limit: usize,
    map: OnceCell<FieldMap<'a>>,
}

impl<'a> Subject<'a> {
    pub(super) fn bundle(path: &'a Path, size: u64, artifact: &'a Artifact<'a>) -> Self {
        Self::bare(path, size, Some(artifact))
    }

    pub(super) fn file(
        path: &'a Path,
        file: &'a File,
        artifact: Option<&'a Artifact<'a>>,
        args: &Args,
    ) -> Self {
        let (data, len) = (&*file.data, file.data.len());
        let range = args.range.map_or(0..len, |range| range.within(len));
        if args.range.is_some() && range.is_empty() {
            term::note(format_args!(
                "{}: none of its {len} bytes are in the range",
                path.display()
            ));
        }
        let searches = args.scan || !args.find.is_empty();
        let hex = args.hex || args.range.is_some() && !searches;
        let plain = artifact.is_none() && !hex && !searches && args.extract.is_none() && len > 0;
        let excerpts = [0..len.min(HEAD), len.saturating_sub(TAIL).max(HEAD)..len];
        let scan = || file.search(range.len(), |passed| Scan::run(data, range.clone(), passed));
        let found = args.find.iter().map(|pattern| {
            let pattern = pattern.clone().aligned(args.align.unwrap_or(1) as usize);
            file.search(range.len(), |passed| {
                Matches::find(data, range.clone(), pattern, passed)
            })
        });
        Self {
            decompressed: file.decompressed,
            data,
            hex: hex.then(|| range.clone()),
            excerpts: excerpts
                .into_iter()
                .filter(|range| plain && !range.is_empty())
                .collect(),
            scan: (args.scan || plain).then(scan),
            found: found.collect(),
            limit: args.limit(),
            ..Self::bare(path, file.size as u64, artifact)
        }
    }

    fn bare(path: &'a Path, size: u64, artifact: Option<&'a Artifact<'a>>) -> Self {
        Self {
            path,
            size,
            decompressed: false,
            data: &[],
            artifact,
            hex: None,
            excerpts: Vec::new(),
            scan: None,
            found: Vec::new(),
            limit: 0,
            map: OnceCell::new(),
        }
    }

    pub(super) fn findings(&self) -> &[Finding] {
        self.artifact.map_or(&[], |artifact| &artifact.findings)
    }

    pub(super) fn map(&self) -> &FieldMap<'a> {
        let fields = self.artifact.map_or(&[][..], |artifact| &artifact.fields);
        self.map
            .get_or_init(|| FieldMap::new(fields, self.data.len()))
    }

    /// The `len` bytes at `offset`, and a few on each side.
    pub(super) fn around(&self, offset: usize, len: usize) -> Range<usize> {
        const CONTEXT: usize = 8;
        offset.saturating_sub(CONTEXT)..self.data.len().min(offset + len + CONTEXT)
    }

    /// The `u32` that a scan found at `offset`.
    pub(super) fn word(&self, offset: usize) -> u32 {
        self.data[offset..]
            .first_chunk()
            .map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }
}
