//! One file or bundle, with all that was asked about it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use halscope_artifact::scan::Scan;
use halscope_artifact::search::{Matches, Passed};
use halscope_artifact::{Artifact, FieldMap, Finding};

use super::{InspectOptions, parse_capture};
use crate::files::{is_plain_capture, unpack};
use crate::{Damage, Error, Input, OnProgress, Result};

/// How much of the start and of the end of an unknown file is shown.
const HEAD: usize = 512;
const TAIL: usize = 64;

/// A shorter search is over too soon for progress or resident memory to matter.
const MIN_LONG_SEARCH: usize = 64 << 20;

/// An open file.
pub(super) struct File {
    /// Its bytes; for a compressed capture, those of the capture.
    pub(super) data: Input,
    /// What went wrong in decompressing it.
    pub(super) damage: Option<Damage>,
    /// Its size as it is stored.
    size: usize,
    decompressed: bool,
}

impl File {
    pub(super) fn open(path: &Path, max_decompressed: u64) -> Result<Self> {
        let stored = Input::open(path)?;
        let size = stored.len();
        let unpacked =
            (!is_plain_capture(&stored)).then(|| unpack(path, &*stored, None, max_decompressed));
        let (data, damage, decompressed) = match unpacked {
            None | Some(Err(Error::NotACapture { .. })) => (stored, None, false),
            Some(Ok(unpacked)) => (unpacked.input, unpacked.damage, true),
            Some(Err(error)) => return Err(error),
        };
        Ok(Self {
            data,
            damage,
            size,
            decompressed,
        })
    }

    pub(super) fn parse(&self) -> Option<Artifact<'_>> {
        let mut artifact = parse_capture(&self.data).or_else(|| Artifact::parse(&self.data))?;
        let finding = |damage: &Damage| Finding::error(self.data.len(), damage.to_string());
        artifact.findings.extend(self.damage.as_ref().map(finding));
        Some(artifact)
    }

    /// Runs `search` over `len` bytes, giving back pages as it goes.
    fn search<T>(
        &self,
        len: usize,
        on_searched: OnProgress<'_>,
        search: impl FnOnce(Passed<'_>) -> T,
    ) -> T {
        if len < MIN_LONG_SEARCH {
            return search(&|_| {});
        }
        let done = AtomicU64::new(0);
        search(&|part| {
            self.data.release(part);
            let before = done.fetch_add(part.len() as u64, Ordering::Relaxed);
            on_searched(before + part.len() as u64, len as u64);
        })
    }
}

/// What is known of one file or bundle.
pub struct Subject<'a> {
    /// Its path.
    pub path: &'a Path,
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// Whether it is a compressed capture, so that offsets are those after decompression.
    pub decompressed: bool,
    /// Its bytes, which a bundle has none of.
    pub data: &'a [u8],
    /// `None` if the format is unknown.
    pub artifact: Option<&'a Artifact<'a>>,
    /// Whether a range was given that holds none of its bytes.
    pub is_outside_range: bool,
    /// The bytes to show with their fields.
    pub hex: Option<Range<usize>>,
    /// The start and the end of an unknown file.
    pub excerpts: Vec<Range<usize>>,
    /// What a scan found, if one was asked for or the format is unknown.
    pub scan: Option<Scan<'a>>,
    /// The matches of each value that was searched for.
    pub found: Vec<Matches<'a>>,
    /// How many matches of each value are listed.
    pub max_listed: usize,
    /// The paths that its extracted parts will have.
    pub extracted: Vec<PathBuf>,
    map: OnceCell<FieldMap<'a>>,
}

impl<'a> Subject<'a> {
    pub(super) fn bundle(path: &'a Path, size: u64, artifact: &'a Artifact<'a>) -> Self {
        Self::unsearched(path, size, Some(artifact))
    }

    pub(super) fn file(
        path: &'a Path,
        file: &'a File,
        artifact: Option<&'a Artifact<'a>>,
        options: &InspectOptions,
        on_searched: OnProgress<'_>,
    ) -> Self {
        let (data, len) = (&*file.data, file.data.len());
        let range = options.range.map_or(0..len, |range| range.within(len));
        let searches = options.scan || !options.find.is_empty();
        let hex = options.hex || options.range.is_some() && !searches;
        let wants_overview =
            artifact.is_none() && !hex && !searches && options.extract.is_none() && len > 0;
        let excerpts = [0..len.min(HEAD), len.saturating_sub(TAIL).max(HEAD)..len];
        let scan = || {
            let scan = |passed: Passed<'_>| Scan::run(data, range.clone(), passed);
            file.search(range.len(), on_searched, scan)
        };
        let found = options.find.iter().map(|pattern| {
            file.search(range.len(), on_searched, |passed| {
                Matches::find(data, range.clone(), pattern.clone(), passed)
            })
        });
        Self {
            decompressed: file.decompressed,
            data,
            hex: hex.then(|| range.clone()),
            excerpts: excerpts
                .into_iter()
                .filter(|range| wants_overview && !range.is_empty())
                .collect(),
            scan: (options.scan || wants_overview).then(scan),
            found: found.collect(),
            max_listed: options.max_listed,
            is_outside_range: options.range.is_some() && range.is_empty(),
            ..Self::unsearched(path, file.size as u64, artifact)
        }
    }

    fn unsearched(path: &'a Path, size: u64, artifact: Option<&'a Artifact<'a>>) -> Self {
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
            max_listed: 0,
            is_outside_range: false,
            extracted: Vec::new(),
            map: OnceCell::new(),
        }
    }

    /// What is wrong with it.
    pub fn findings(&self) -> &[Finding] {
        self.artifact.map_or(&[], |artifact| &artifact.findings)
    }

    /// Which field claims each byte.
    pub fn map(&self) -> &FieldMap<'a> {
        let fields = self.artifact.map_or(&[][..], |artifact| &artifact.fields);
        self.map
            .get_or_init(|| FieldMap::new(fields, self.data.len()))
    }

    /// The `len` bytes at `offset`, and a few on each side.
    pub fn around(&self, offset: usize, len: usize) -> Range<usize> {
        const CONTEXT: usize = 8;
        offset.saturating_sub(CONTEXT)..self.data.len().min(offset + len + CONTEXT)
    }

    /// The `u32` that a scan found at `offset`.
    pub fn word(&self, offset: usize) -> u32 {
        self.data[offset..]
            .first_chunk()
            .map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }
}
