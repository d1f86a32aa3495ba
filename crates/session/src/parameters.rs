//! The names that weights have in their parameter archives.
//!
//! An IREE archive has an index of names. If the archive is missing or of another format, the names
//! come from the IR.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::sync::Arc;

use halscope_analysis::{File, Ir, external};
use halscope_rewrite::Locator;
use halscope_tensor::irpa::{self, Storage};

use crate::{Input, Result, Session};

/// The bytes and the name of each parameter of an archive, by offset.
type Index = Vec<(Range<u64>, String)>;

/// Reads the index of each archive when it is first asked about.
pub(crate) struct Parameters {
    locator: Locator,
    ir: Option<Arc<Ir>>,
    by_file: HashMap<u64, Index>,
}

impl Parameters {
    pub(crate) fn new(session: &Session) -> Result<Self> {
        Ok(Self {
            locator: session.locator(&[]),
            ir: session.ir()?,
            by_file: HashMap::new(),
        })
    }

    /// The parameter that holds these bytes of a file, which are among those that `record` reads.
    pub(crate) fn name(
        &mut self,
        record: u64,
        file: &File<'_>,
        bytes: Range<u64>,
    ) -> Option<String> {
        (self.name_in_archive(file, bytes))
            .or_else(|| Some(self.ir.as_ref()?.parameter(record)?.to_owned()))
    }

    fn name_in_archive(&mut self, file: &File<'_>, bytes: Range<u64>) -> Option<String> {
        let index = (self.by_file.entry(file.id))
            .or_insert_with(|| read_index(file, &self.locator).unwrap_or_default());
        let later = index.partition_point(|(range, _)| range.start <= bytes.start);
        let (range, name) = &index[later.checked_sub(1)?];
        (bytes.end <= range.end).then(|| name.clone())
    }
}

fn read_index(file: &File<'_>, locator: &Locator) -> Option<Index> {
    match file.contents() {
        Some(contents) => index_of(contents),
        None => {
            let path = locator.path(&file.object);
            external::verify_length(&file.object, &path).ok()?;
            index_of(&Input::map(&fs::File::open(path).ok()?)?)
        }
    }
}

fn index_of(archive: &[u8]) -> Option<Index> {
    let mut index: Index = (irpa::index(archive).ok()?.into_iter())
        .filter_map(|parameter| match parameter.storage {
            Storage::Data { offset, .. } if parameter.len > 0 => {
                Some((offset..offset + parameter.len, parameter.name.into_owned()))
            }
            _ => None,
        })
        .collect();
    index.sort_by_key(|(range, _)| range.start);
    Some(index)
}
