//! What differs between two files, by field.
//!
//! Fields are paired by their paths and not by their offsets, so one longer name does not make
//! everything after it differ. A gap is paired with the gap that follows the same field.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use crate::{FieldMap, Value};

/// One of the two files.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// Its bytes.
    pub data: &'a [u8],
    /// Its fields.
    pub map: &'a FieldMap<'a>,
}

/// A field or gap that differs, or that only one file has.
#[derive(Debug)]
pub struct Change<'a> {
    /// What it is.
    pub subject: Subject<'a>,
    /// How it is in the first file.
    pub a: Option<Side<'a>>,
    /// How it is in the second.
    pub b: Option<Side<'a>>,
}

/// What a [`Change`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject<'a> {
    /// The field with this path.
    Field(&'a str),
    /// Bytes that no field claims.
    Gap {
        /// The path of the field before them, unless they start the file.
        after: Option<&'a str>,
    },
}

/// A field or gap in one file.
#[derive(Debug)]
pub struct Side<'a> {
    /// Its file offset.
    pub offset: usize,
    /// Its bytes.
    pub bytes: &'a [u8],
    /// What they mean, unless they are a gap or not decoded.
    pub value: Option<&'a Value>,
    /// The parts of `bytes` that are compared: those that no inner field claims.
    own: Vec<Range<usize>>,
}

/// The changes from `a` to `b`: in the order of `a`, then what only `b` has.
pub fn changes<'a>(a: File<'a>, b: File<'a>) -> Vec<Change<'a>> {
    let mut unpaired: HashMap<_, VecDeque<_>> = HashMap::new();
    for (subject, side) in sides(b) {
        unpaired.entry(subject).or_default().push_back(side);
    }
    let paired = sides(a).into_iter().map(|(subject, side)| {
        let b = unpaired.get_mut(&subject).and_then(VecDeque::pop_front);
        Change {
            subject,
            a: Some(side),
            b,
        }
    });
    let mut changes: Vec<_> = paired.filter(Change::differs).collect();
    let only_in_b = unpaired.into_iter().flat_map(|(subject, sides)| {
        sides.into_iter().map(move |side| Change {
            subject,
            a: None,
            b: Some(side),
        })
    });
    let mut only_in_b: Vec<_> = only_in_b.filter(Change::differs).collect();
    only_in_b.sort_by_key(|change| (change.b.as_ref().map(|b| b.offset), change.subject.path()));
    changes.extend(only_in_b);
    changes
}

/// Every field and gap of a file, by offset.
fn sides(File { data, map }: File<'_>) -> Vec<(Subject<'_>, Side<'_>)> {
    let side = |range: &Range<usize>, value| Side {
        offset: range.start,
        bytes: &data[range.clone()],
        value,
        own: Vec::new(),
    };
    let fields = map.claims().iter().map(|claim| {
        let value = Some(&claim.field.value).filter(|value| **value != Value::Bytes);
        (Subject::Field(&claim.path), side(&claim.field.range, value))
    });
    let mut sides: Vec<_> = fields.collect();
    let mut after = None;
    for span in map.spans() {
        let index = span.owner.unwrap_or_else(|| {
            sides.push((Subject::Gap { after }, side(&span.range, None)));
            sides.len() - 1
        });
        let (subject, side) = &mut sides[index];
        side.own
            .push(span.range.start - side.offset..span.range.end - side.offset);
        after = subject.path();
    }
    sides.sort_by_key(|(_, side)| side.offset);
    sides
}

impl<'a> Subject<'a> {
    /// The path of the field, or of the field before the gap.
    pub(crate) fn path(self) -> Option<&'a str> {
        match self {
            Self::Field(path) => Some(path),
            Self::Gap { after } => after,
        }
    }
}

impl Change<'_> {
    /// The runs of bytes that differ, counted from the start of both sides, as far as both go.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.a.iter().zip(&self.b).flat_map(|(a, b)| {
            let shared = a.bytes.len().min(b.bytes.len());
            a.own.iter().flat_map(move |own| {
                let end = own.end.min(shared);
                runs(&a.bytes[..end], &b.bytes[..end], own.start.min(end))
            })
        })
    }

    /// The number of bytes in all the [`runs`](Self::runs).
    pub fn differing_bytes(&self) -> usize {
        self.runs().map(|run| run.len()).sum()
    }

    fn differs(&self) -> bool {
        match (&self.a, &self.b) {
            (Some(a), Some(b)) => {
                a.value != b.value || a.bytes.len() != b.bytes.len() || self.runs().next().is_some()
            }
            // Padding comes and goes as fields move.
            (Some(only), None) | (None, Some(only)) => {
                matches!(self.subject, Subject::Field(_))
                    || only.bytes.iter().any(|&byte| byte != 0)
            }
            (None, None) => false,
        }
    }
}

/// The runs of unequal bytes, from `at` on, in two slices of one length.
fn runs<'a>(a: &'a [u8], b: &'a [u8], mut at: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    const STRIDE: usize = 256;
    let pairs = move |from: usize| a[from..].iter().zip(&b[from..]);
    std::iter::from_fn(move || {
        let strides = a[at..]
            .chunks_exact(STRIDE)
            .zip(b[at..].chunks_exact(STRIDE));
        at += STRIDE * strides.take_while(|(a, b)| a == b).count();
        let start = at + pairs(at).position(|(a, b)| a != b)?;
        at = start + pairs(start).take_while(|(a, b)| a != b).count();
        Some(start..at)
    })
}
