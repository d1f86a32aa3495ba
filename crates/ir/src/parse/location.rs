//! Locations, which are parsed only when they are asked for.

use super::cursor::Cursor;
use super::{MAX_DEPTH, Parsed, Problem};
use crate::tree::Span;
use crate::{Location, Module, Origin};

/// The most parts of one location that are read. Aliases can multiply them without end.
const MAX_PARTS: usize = 1024;

/// What the text inside a `loc()` says.
pub(crate) fn origin(module: &Module, span: &Span) -> Origin {
    let mut reader = Reader { module, parts: 0 };
    let parsed = reader.origin(&mut Cursor::new(module.slice(span)), 0);
    parsed.unwrap_or(Origin::Unknown)
}

struct Reader<'m> {
    module: &'m Module,
    parts: usize,
}

impl Reader<'_> {
    fn origin(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed<Origin> {
        self.parts += 1;
        if depth > MAX_DEPTH || self.parts > MAX_PARTS {
            return skip(cursor).map(|()| Origin::Unknown);
        }
        match cursor.peek() {
            Some(b'#') => {
                let Some(span) = self.module.aliases.get(cursor.prefixed("#")?) else {
                    return Ok(Origin::Unknown);
                };
                let mut definition = Cursor::new(self.module.slice(span));
                definition.expect("loc(")?;
                self.origin(&mut definition, depth + 1)
            }
            Some(b'"') => self.file_or_name(cursor, depth),
            _ => match cursor.word() {
                "unknown" => Ok(Origin::Unknown),
                "callsite" => {
                    cursor.expect("(")?;
                    let callee = Box::new(self.origin(cursor, depth + 1)?);
                    cursor.expect("at")?;
                    let caller = Box::new(self.origin(cursor, depth + 1)?);
                    cursor.expect(")")?;
                    Ok(Origin::CallSite { callee, caller })
                }
                "fused" => {
                    if cursor.peek() == Some(b'<') {
                        cursor.bracketed()?;
                    }
                    cursor.expect("[")?;
                    let mut parts = Vec::new();
                    while cursor.next_item(parts.is_empty(), "]")? {
                        parts.push(self.origin(cursor, depth + 1)?);
                    }
                    Ok(Origin::Fused(parts))
                }
                _ => cursor.fail(Problem::Expected("a location")),
            },
        }
    }

    /// `"file":1:2`, `"file":1:2 to 3:4`, `"name"` or `"name"(location)`
    fn file_or_name(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed<Origin> {
        let text = cursor.string()?;
        if !cursor.eat(":") {
            let mut inner = Origin::Unknown;
            if cursor.eat("(") {
                inner = self.origin(cursor, depth + 1)?;
                cursor.expect(")")?;
            }
            return Ok(Origin::Name(text, Box::new(inner)));
        }
        let line = cursor.count()?;
        let column = if cursor.eat(":") { cursor.count()? } else { 0 };
        if cursor.eat("to") {
            skip_numbers(cursor);
        }
        // Line 0 stands for the file as a whole.
        Ok(match line {
            0 => Origin::Unknown,
            _ => Origin::File(Location {
                file: text,
                line,
                column,
            }),
        })
    }
}

/// Passes over one location without looking inside it.
fn skip(cursor: &mut Cursor) -> Parsed<()> {
    match cursor.peek() {
        Some(b'"') => drop(cursor.quoted()?),
        Some(b'#') => drop(cursor.prefixed("#")?),
        _ => drop(cursor.word()),
    }
    skip_numbers(cursor);
    if cursor.eat("to") {
        skip_numbers(cursor);
    }
    while let Some(b'(' | b'<' | b'[') = cursor.peek() {
        cursor.bracketed()?;
    }
    Ok(())
}

fn skip_numbers(cursor: &mut Cursor) {
    cursor.peek();
    cursor.take_while(|byte| byte.is_ascii_digit() || byte == b':');
}
