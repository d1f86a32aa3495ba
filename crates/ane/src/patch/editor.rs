//! A copy of the file, and a list of what was done to it.

use std::ops::Range;

use halscope_artifact::Spanned;

use super::{Result, unsupported};

/// One change to a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The bytes of the new file that it concerns.
    pub range: Range<usize>,
    /// What they are.
    pub what: String,
    /// The value before.
    pub old: String,
    /// The value after.
    pub new: String,
}

pub(super) struct Editor {
    pub(super) bytes: Vec<u8>,
    changes: Vec<Change>,
}

impl Editor {
    pub(super) fn new(file: &[u8]) -> Self {
        Self {
            bytes: file.to_vec(),
            changes: Vec::new(),
        }
    }

    /// A register as it is after the changes so far.
    pub(super) fn current(&self, register: Spanned<u32>) -> Spanned<u32> {
        let bytes = self.bytes[register.range()].try_into();
        register.map(|old| bytes.map_or(old, u32::from_le_bytes))
    }

    /// Sets a count or a size.
    pub(super) fn number(
        &mut self,
        what: impl Into<String>,
        field: Spanned<impl Into<u64>>,
        new: u64,
    ) -> Result<()> {
        self.set(what.into(), field.map(Into::into), new, |value| {
            value.to_string()
        })
    }

    /// Sets an address, an offset or a word of bits.
    pub(super) fn hex(
        &mut self,
        what: impl Into<String>,
        field: Spanned<impl Into<u64>>,
        new: u64,
    ) -> Result<()> {
        self.set(what.into(), field.map(Into::into), new, |value| {
            format!("{value:#x}")
        })
    }

    fn set(
        &mut self,
        what: String,
        field: Spanned<u64>,
        new: u64,
        show: fn(u64) -> String,
    ) -> Result<()> {
        let bytes = new.to_le_bytes();
        let (stored, rest) = bytes.split_at(field.len);
        if rest.iter().any(|&byte| byte != 0) {
            return Err(unsupported(format!(
                "{} does not fit the field at {:#x} ({what})",
                show(new),
                field.offset
            )));
        }
        self.bytes[field.range()].copy_from_slice(stored);
        self.record(Change {
            range: field.range(),
            what,
            old: show(field.value),
            new: show(new),
        });
        Ok(())
    }

    /// Lists a change that was made to [`Self::bytes`] directly, unless it changed nothing.
    pub(super) fn record(&mut self, change: Change) {
        if change.old != change.new {
            self.changes.push(change);
        }
    }

    pub(super) fn finish(mut self) -> (Vec<u8>, Vec<Change>) {
        self.changes.sort_by_key(|change| change.range.start);
        (self.bytes, self.changes)
    }
}
