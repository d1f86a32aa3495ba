//! Locations, which are parsed only when they are asked for.

use super::cursor::Cursor;
use super::{MAX_DEPTH, Parsed, Problem};
use crate::tree::Span;
use crate::{Location, Module, Origin};

/// The most text of aliases that is read for one location. They can multiply it without end.
const MAX_ALIASED_LEN: usize = 1 << 20;

/// What the text inside a `loc()` says.
pub(crate) fn origin(module: &Module, span: &Span) -> Origin {
    let mut reader = Reader {
        module,
        aliased_len: 0,
    };
    let parsed = reader.origin(&mut Cursor::new(module.slice(span)), 0);
    parsed.unwrap_or(Origin::Unknown)
}

struct Reader<'m> {
    module: &'m Module,
    aliased_len: usize,
}

impl Reader<'_> {
    fn origin(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed<Origin> {
        if depth > MAX_DEPTH {
            return cursor.fail(Problem::TooDeep);
        }
        match cursor.peek() {
            Some(b'#') => {
                let Some(span) = self.module.aliases.get(cursor.prefixed("#")?) else {
                    return Ok(Origin::Unknown);
                };
                self.aliased_len += span.len();
                let mut definition = Cursor::new(self.module.slice(span));
                if self.aliased_len > MAX_ALIASED_LEN || !definition.eat("loc(") {
                    return Ok(Origin::Unknown);
                }
                // The far end of a long chain of calls is not worth losing the near one.
                let parsed = self.origin(&mut definition, depth + 1);
                Ok(parsed.unwrap_or(Origin::Unknown))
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
            cursor.peek();
            cursor.take_while(|byte| byte.is_ascii_digit() || byte == b':');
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
