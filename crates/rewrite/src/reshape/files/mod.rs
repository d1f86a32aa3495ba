//! What becomes of external files, and of the transfers to and from them.
//!
//! Usually each read carries its own bytes, as it does when the recorder captures ranges. But the
//! runner then refuses any write to that file and any empty read, and a range that is read many times
//! would be stored many times. In those cases the ranges that are used are packed into a small inline
//! file, and the transfers are pointed there.

mod apply;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use halscope_analysis::{File, external};
use halscope_capture::payload::FileObject;
use indexmap::IndexMap;
use rangemap::RangeSet;

pub(super) use self::apply::{Streamed, unvalidated};
use super::survey::{Survey, Transfer};
use super::{Error, Options};
use crate::excerpt::Excerpt;
use crate::{Located, Locator};

/// How many bytes of room a capture may be given for what it writes to external files.
pub const MAX_BLANK_BYTES: u64 = 1 << 30;

/// A packed range keeps its offset modulo this, for drivers that copy aligned data only.
const ALIGNMENT: u64 = 64;

/// One external file, and what is done with it.
#[derive(Clone, Debug, serde::Serialize)]
pub struct FileOutcome {
    /// The path in the input.
    pub recorded: PathBuf,
    /// Where it is today.
    pub path: PathBuf,
    /// Whether it is used although nothing but its length vouches for it.
    pub identity_differs: bool,
    /// What becomes of it.
    pub fate: Fate,
    /// Whether the capture writes to it.
    pub written: bool,
}

/// What becomes of an external file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// The output names it as the input does.
    Kept,
    /// The output names it where it was found.
    Remapped,
    /// The output holds what is read from it.
    Embedded {
        /// How many bytes that is.
        bytes: u64,
        /// Whether the capture overwrites some of them after reading them.
        overwritten: bool,
    },
    /// The output reads zeros in its place.
    Stripped,
}

/// What a file is in the output.
#[derive(Debug)]
enum Import {
    Moved(Located),
    /// Nothing is opened: each read has its own bytes.
    Ranges,
    Packed {
        /// The access bits of all the imports that it stands for.
        access: u32,
        contents: Excerpt,
    },
}

/// What a transfer is in the output.
#[derive(Debug)]
enum Edit {
    Embed { path: Arc<Path>, length: u64 },
    Zero,
    Redirect { file: u64, offset: u64 },
}

#[derive(Debug, Default)]
pub(super) struct Files {
    /// By the file's id.
    imports: HashMap<u64, Import>,
    /// By the record of the transfer.
    edits: HashMap<u64, Edit>,
    /// The room given so far to bytes that do not come from disk.
    blank: u64,
    pub(super) outcomes: Vec<FileOutcome>,
}

/// The imports of one file on disk, and all of their transfers in order.
#[derive(Default)]
struct Usage<'s, 'a> {
    imports: IndexMap<u64, &'s File<'a>>,
    transfers: Vec<&'s Transfer>,
}

impl Files {
    pub(super) fn plan(survey: &Survey<'_>, options: &Options) -> Result<Self, Error> {
        let mut files = Self::default();
        for usage in usages(survey, &options.locator) {
            let (fate, found) = if options.strip_data {
                files.strip(&usage)?
            } else if options.embed_files {
                files.embed(&usage, &options.locator)?
            } else {
                files.remap(&usage, &options.locator)?
            };
            let first = &usage.imports[0].object;
            files.outcomes.push(FileOutcome {
                recorded: external::path(first).to_owned(),
                identity_differs: found.as_ref().is_some_and(|found| found.identity_differs),
                path: found.map_or_else(|| options.locator.path(first), |found| found.path),
                fate,
                written: usage.is_written(),
            });
        }
        Ok(files)
    }

    fn remap(&mut self, usage: &Usage<'_, '_>, locator: &Locator) -> Planned {
        let mut last: Option<(FileObject<'_>, Located)> = None;
        for file in usage.imports.values() {
            if !(locator.remaps.iter()).any(|remap| remap.matches(&file.object)) {
                continue;
            }
            // A digest takes long to check, and a file may be imported once for each device.
            let found = match last {
                Some((object, found)) if object == file.object => found,
                _ => locator.locate(&file.object)?,
            };
            self.imports.insert(file.id, Import::Moved(found.clone()));
            last = Some((file.object, found));
        }
        Ok(last.map_or((Fate::Kept, None), |(_, found)| {
            (Fate::Remapped, Some(found))
        }))
    }

    fn strip(&mut self, usage: &Usage<'_, '_>) -> Planned {
        self.imports
            .extend(usage.imports.keys().map(|&id| (id, Import::Ranges)));
        if usage.is_written() {
            self.pack(usage, None)?;
        } else {
            self.edits
                .extend(usage.transfers.iter().map(|read| (read.record, Edit::Zero)));
        }
        Ok((Fate::Stripped, None))
    }

    fn embed(&mut self, usage: &Usage<'_, '_>, locator: &Locator) -> Planned {
        // What the capture has itself written need not be on disk, nor need the file at all.
        let (mut needed, mut known) = (RangeSet::new(), RangeSet::new());
        let (mut source, mut overwritten) = (None, false);
        for transfer in usage
            .transfers
            .iter()
            .filter(|transfer| !transfer.range.is_empty())
        {
            if transfer.writes {
                overwritten |= needed.overlaps(&transfer.range);
                known.insert(transfer.range.clone());
                continue;
            }
            for gap in known.gaps(&transfer.range) {
                let file = &source.get_or_insert(usage.imports[&transfer.file]).object;
                if gap.end > file.length {
                    let (record, path) = (transfer.record, external::path(file).to_owned());
                    return Err(Error::PastEnd { record, path });
                }
                needed.insert(gap);
            }
            known.insert(transfer.range.clone());
        }
        let found = source
            .map(|file| locator.locate(&file.object))
            .transpose()?;
        let path = found
            .as_ref()
            .map(|found| Arc::<Path>::from(found.path.as_path()));

        self.imports
            .extend(usage.imports.keys().map(|&id| (id, Import::Ranges)));
        let bytes = total(needed.iter());
        let reads = || usage.transfers.iter().map(|transfer| &transfer.range);
        if usage.is_written() || reads().any(Range::is_empty) || total(reads()) / 2 > bytes {
            self.pack(usage, path.map(|path| (path, &needed)))?;
        } else if let Some(path) = path {
            for read in &usage.transfers {
                let length = read.range.end - read.range.start;
                let path = path.clone();
                self.edits.insert(read.record, Edit::Embed { path, length });
            }
        }
        Ok((Fate::Embedded { bytes, overwritten }, found))
    }

    /// Makes the first import an inline file of the ranges that are used. It holds zeros, except
    /// in the ranges that `contents` takes from a file on disk.
    fn pack(
        &mut self,
        usage: &Usage<'_, '_>,
        contents: Option<(Arc<Path>, &RangeSet<u64>)>,
    ) -> Result<(), Error> {
        let ranges = usage
            .transfers
            .iter()
            .map(|transfer| transfer.range.clone());
        let used: RangeSet<u64> = ranges.filter(|range| !range.is_empty()).collect();
        let from_disk = (contents.as_ref()).map_or(0, |(_, needed)| total(needed.iter()));
        self.blank = self.blank.saturating_add(total(used.iter()) - from_disk);
        if self.blank > MAX_BLANK_BYTES {
            return Err(Error::WritesTooMuch);
        }

        let (mut starts, mut length) = (HashMap::new(), 0);
        for range in used.iter() {
            length += range.start.wrapping_sub(length) % ALIGNMENT;
            starts.insert(range.start, length);
            length += range.end - range.start;
        }
        let packed = |range: &Range<u64>| match used.get(&range.start) {
            Some(around) => starts[&around.start] + (range.start - around.start),
            None => 0,
        };
        let file = usage.imports[0].id;
        for transfer in &usage.transfers {
            let offset = packed(&transfer.range);
            self.edits
                .insert(transfer.record, Edit::Redirect { file, offset });
        }
        // The runner cannot import an empty file.
        let length = length.max(1);
        let contents = contents.map_or(Excerpt::zeros(length), |(path, needed)| {
            let pieces = needed.iter().map(|range| (packed(range), range.clone()));
            Excerpt::of(&path, length, pieces.collect())
        });
        let import = Import::Packed {
            access: (usage.imports.values()).fold(0, |access, file| access | file.object.access),
            contents,
        };
        self.imports.insert(file, import);
        Ok(())
    }
}

/// A file's fate, and where it was found if it had to be looked for.
type Planned = Result<(Fate, Option<Located>), Error>;

impl Usage<'_, '_> {
    fn is_written(&self) -> bool {
        self.transfers.iter().any(|transfer| transfer.writes)
    }
}

/// What is written through one import of a file can be read through another, so they go together.
fn usages<'s, 'a>(survey: &'s Survey<'a>, locator: &Locator) -> Vec<Usage<'s, 'a>> {
    let mut usages = IndexMap::<PathBuf, Usage<'_, '_>>::new();
    let mut positions = HashMap::new();
    for file in survey
        .objects()
        .files()
        .iter()
        .filter(|file| file.is_external())
    {
        let path = locator.path(&file.object);
        let entry = usages.entry(path.canonicalize().unwrap_or(path));
        positions.insert(file.id, entry.index());
        entry.or_default().imports.insert(file.id, file);
    }
    for transfer in &survey.transfers {
        usages[positions[&transfer.file]].transfers.push(transfer);
    }
    usages.into_values().collect()
}

fn total<'r>(ranges: impl Iterator<Item = &'r Range<u64>>) -> u64 {
    ranges.fold(0, |sum, range| sum.saturating_add(range.end - range.start))
}

/// Refuses a remap that applies to none of `files`: it is most likely mistyped.
pub(super) fn check_remaps(locator: &Locator, files: &[File<'_>]) -> Result<(), Error> {
    let external = || files.iter().filter(|file| file.is_external());
    let Some(unused) =
        (locator.remaps.iter()).find(|remap| !external().any(|file| remap.matches(&file.object)))
    else {
        return Ok(());
    };
    let paths: BTreeSet<_> = external().filter_map(File::path).collect();
    Err(Error::UnusedRemap {
        remap: unused.text().to_string_lossy().into_owned(),
        paths: paths.into_iter().map(String::from).collect(),
    })
}
