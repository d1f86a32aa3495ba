//! A field tree laid flat over its file: which field each byte belongs to.

use std::cmp::Reverse;
use std::ops::Range;

use crate::{Field, Value};

/// A field that claims bytes, with the groups above it.
#[derive(Clone, Debug)]
pub struct Claim<'a> {
    /// The names from the root to the field, joined by ` / `.
    pub path: String,
    /// The field.
    pub field: &'a Field,
}

/// A stretch of a file that belongs to one field, or to none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// Its bytes.
    pub range: Range<usize>,
    /// The index of the innermost claim that covers it. `None` makes it a gap.
    pub owner: Option<usize>,
}

/// The fields of a file by offset.
#[derive(Debug)]
pub struct FieldMap<'a> {
    claims: Vec<Claim<'a>>,
    spans: Vec<Span>,
}

impl<'a> FieldMap<'a> {
    /// Lays `fields` over a file of `len` bytes. With no fields, the whole file is one gap.
    pub fn new(fields: &'a [Field], len: usize) -> Self {
        let mut claims = Vec::new();
        collect(fields, "", len, &mut claims);
        claims.sort_by_key(|claim| (claim.field.range.start, Reverse(claim.field.range.end)));

        let (mut spans, mut open, mut at) = (Vec::new(), Vec::<usize>::new(), 0);
        let starts = claims.iter().map(|claim| claim.field.range.start);
        for (index, start) in starts.chain([len]).enumerate() {
            while at < start {
                let owner = open.last().copied();
                let end = owner.map_or(start, |owner| claims[owner].field.range.end.min(start));
                if end > at {
                    spans.push(Span {
                        range: at..end,
                        owner,
                    });
                    at = end;
                } else {
                    open.pop();
                }
            }
            open.push(index);
        }
        Self { claims, spans }
    }

    /// Every field that claims bytes, by offset, the wider first where two start together.
    pub fn claims(&self) -> &[Claim<'a>] {
        &self.claims
    }

    /// Spans that cover the file exactly once, in order.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The spans from the one that holds `offset` onwards.
    pub fn spans_from(&self, offset: usize) -> &[Span] {
        &self.spans[self.spans.partition_point(|span| span.range.end <= offset)..]
    }

    /// The innermost field that holds `offset`.
    pub fn at(&self, offset: usize) -> Option<&Claim<'a>> {
        Some(&self.claims[self.spans_from(offset).first()?.owner?])
    }

    /// The ranges that no field claims.
    pub fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans
            .iter()
            .filter(|span| span.owner.is_none())
            .map(|span| span.range.clone())
    }
}

fn collect<'a>(fields: &'a [Field], prefix: &str, len: usize, claims: &mut Vec<Claim<'a>>) {
    // A group's name is repeated in the path of each of its fields.
    const MAX_NAME: usize = 120;
    for field in fields {
        let path = format!("{prefix}{:.MAX_NAME$}", field.name);
        if field.value == Value::Group {
            collect(&field.children, &format!("{path} / "), len, claims);
        } else if !field.range.is_empty() && field.range.end <= len {
            claims.push(Claim { path, field });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tree;

    #[test]
    fn inner_fields_own_their_bytes_and_the_rest_are_gaps() {
        let mut tree = Tree::default();
        tree.group("section", |tree| {
            tree.bytes("name", 4..6);
            tree.bytes("data", 2..10);
        });
        tree.bytes("straddler", 8..12);
        let (fields, _) = tree.finish();
        let map = FieldMap::new(&fields, 14);
        let owners = [0, 2, 5, 6, 9, 13].map(|offset| map.at(offset).map_or("", |at| &at.path));
        let (data, name) = ("section / data", "section / name");
        assert_eq!(owners, ["", data, name, data, "straddler", ""]);
        assert_eq!(map.gaps().collect::<Vec<_>>(), [0..2, 12..14]);
    }
}
