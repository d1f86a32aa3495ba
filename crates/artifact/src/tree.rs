//! Collects fields and findings while a format is read.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;

use crate::{Error, Evidence, Field, Finding, Result, Spanned, Value};

type Name = Cow<'static, str>;

/// The fields and findings of a file that is being read.
///
/// Recording a value returns it, so a parser reads as a description of the layout, and whatever
/// was recorded before an error is kept.
#[derive(Debug, Default)]
pub struct Tree {
    fields: Vec<Field>,
    findings: Vec<Finding>,
    evidence: Evidence,
    recorded: usize,
    /// The bytes that [`charge`](Self::charge) still allows, if there is a limit.
    allowance: Option<usize>,
}

impl Tree {
    /// The most fields that are kept for one file. Later ones show as unclaimed bytes.
    pub(crate) const MAX_FIELDS: usize = 1 << 20;
    /// The most findings that are kept for one file.
    pub(crate) const MAX_FINDINGS: usize = 100;

    /// Runs `read` on a file of `len` bytes, with a limit on what it may [`charge`](Self::charge).
    pub(crate) fn limited<T>(&mut self, len: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.allowance.is_some() {
            return read(self);
        }
        self.allowance = Some(len.saturating_mul(16).saturating_add(1 << 20));
        let result = read(self);
        self.allowance = None;
        result
    }

    /// Accounts for following a pointer to `range`.
    ///
    /// Many entries can point at the same bytes, which would make the work grow as the square of
    /// the file's size. This fails once a [`limited`](Self::limited) file has been read many
    /// times over.
    pub(crate) fn charge(&mut self, range: Range<usize>) -> Result<()> {
        let Some(allowance) = &mut self.allowance else {
            return Ok(());
        };
        *allowance = allowance.saturating_sub(range.len());
        if *allowance == 0 {
            return Err(Error::at(
                range.start,
                "too many entries refer to the same bytes",
            ));
        }
        Ok(())
    }

    /// Records a field with any value.
    pub(crate) fn add(&mut self, name: impl Into<Name>, range: Range<usize>, value: Value) {
        self.push(name.into(), range, value, Vec::new());
    }

    /// Records bytes that are not decoded further.
    pub(crate) fn bytes(&mut self, name: impl Into<Name>, range: Range<usize>) {
        self.add(name, range, Value::Bytes);
    }

    /// Records a count or size.
    pub(crate) fn number<T: Copy + Into<u64>>(
        &mut self,
        name: impl Into<Name>,
        read: Spanned<T>,
    ) -> T {
        self.add(name, read.range(), Value::Number(read.value.into()));
        read.value
    }

    /// Records an address, offset or set of bits.
    pub(crate) fn hex<T: Copy + Into<u64>>(
        &mut self,
        name: impl Into<Name>,
        read: Spanned<T>,
    ) -> T {
        self.add(name, read.range(), Value::Hex(read.value.into()));
        read.value
    }

    /// Records a code with its meaning.
    pub(crate) fn named<T: Copy + Into<u64>>(
        &mut self,
        name: impl Into<Name>,
        read: Spanned<T>,
        meaning: impl Into<Name>,
    ) -> T {
        self.add(
            name,
            read.range(),
            Value::Named(read.value.into(), meaning.into()),
        );
        read.value
    }

    /// Records text.
    pub(crate) fn text(&mut self, name: impl Into<Name>, read: Spanned<String>) -> String {
        self.add(name, read.range(), Value::Text(read.value.clone()));
        read.value
    }

    /// Gathers what `read` records under one name.
    pub fn group<T>(&mut self, name: impl Into<Name>, read: impl FnOnce(&mut Self) -> T) -> T {
        let siblings = mem::take(&mut self.fields);
        let result = read(self);
        let children = mem::replace(&mut self.fields, siblings);
        let span = (children.iter().map(|child| child.range.clone()))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        if let Some(span) = span {
            self.push(name.into(), span, Value::Group, children);
        }
        result
    }

    /// Gives what `read` records this evidence. Fields are otherwise confirmed.
    pub(crate) fn with_evidence<T>(
        &mut self,
        evidence: Evidence,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = mem::replace(&mut self.evidence, evidence);
        let result = read(self);
        self.evidence = outer;
        result
    }

    /// Records a finding, or an [`Error`] as one.
    pub fn report(&mut self, finding: impl Into<Finding>) {
        let finding = finding.into();
        if let Some(overflow) = self.findings.get_mut(Self::MAX_FINDINGS) {
            overflow.severity = overflow.severity.max(finding.severity);
            return;
        }
        if self.findings.contains(&finding) {
            return;
        }
        if self.findings.len() < Self::MAX_FINDINGS {
            self.findings.push(finding);
        } else {
            let message = "further findings are not listed".into();
            self.findings.push(Finding { message, ..finding });
        }
    }

    /// Turns an error into a finding, so that reading can go on with the next part.
    pub(crate) fn recover<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// The top-level fields and the findings.
    pub fn finish(self) -> (Vec<Field>, Vec<Finding>) {
        (self.fields, self.findings)
    }

    fn push(&mut self, name: Name, range: Range<usize>, value: Value, children: Vec<Field>) {
        if self.recorded < Self::MAX_FIELDS || !children.is_empty() {
            self.recorded += 1;
            self.fields.push(Field {
                name,
                range,
                value,
                evidence: self.evidence,
                children,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reader;

    #[test]
    fn keeps_what_was_recorded_before_an_error() {
        let (file, mut tree) = (Reader::new(&[7, 0, 0, 0, 1]), Tree::default());
        let size = tree.group("header", |tree| {
            let count = tree.number("count", file.u32(0)?);
            Ok(count * tree.number("stride", file.u32(4)?))
        });
        assert_eq!(tree.recover(size), None);
        let (fields, findings) = tree.finish();
        assert_eq!((fields[0].children.len(), findings.len()), (1, 1));
    }
}
