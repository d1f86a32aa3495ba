//! Locations, which are parsed only when they are asked for.

use super::cursor::Cursor;
use super::{MAX_DEPTH, Parsed, Problem};
use crate::tree::Span;
use crate::{Location, Module};

/// The most text of aliases that is read for one location. Aliases that use one another
/// several times would otherwise expand exponentially.
const MAX_ALIASED_LEN: usize = 1 << 20;

/// The first place that the text inside a `loc()` names.
pub(crate) fn location(module: &Module, span: &Span) -> Option<Location> {
    let mut reader = Reader {
        module,
        aliased_len: 0,
    };
    reader
        .location(&mut Cursor::new(module.slice(span)), 0)
        .ok()?
}

struct Reader<'m> {
    module: &'m Module,
    aliased_len: usize,
}

impl Reader<'_> {
    fn location(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed<Option<Location>> {
        if depth > MAX_DEPTH {
            return cursor.fail(Problem::TooDeep);
        }
        match cursor.peek() {
            Some(b'#') => {
                let Some(span) = self.module.aliases.get(cursor.prefixed("#")?) else {
                    return Ok(None);
                };
                self.aliased_len += span.len();
                let mut definition = Cursor::new(self.module.slice(span));
                if self.aliased_len > MAX_ALIASED_LEN || !definition.eat("loc(") {
                    return Ok(None);
                }
                // The far end of a long chain of calls is not worth losing the near one.
                let parsed = self.location(&mut definition, depth + 1);
                Ok(parsed.unwrap_or(None))
            }
            Some(b'"') => self.file_or_name(cursor, depth),
            _ => match cursor.word() {
                "unknown" => Ok(None),
                "callsite" => {
                    cursor.expect("(")?;
                    let callee = self.location(cursor, depth + 1)?;
                    cursor.expect("at")?;
                    let caller = self.location(cursor, depth + 1)?;
                    cursor.expect(")")?;
                    Ok(callee.or(caller))
                }
                "fused" => {
                    if cursor.peek() == Some(b'<') {
                        cursor.bracketed()?;
                    }
                    cursor.expect("[")?;
                    let mut parts = Vec::new();
                    while cursor.next_item(parts.is_empty(), "]")? {
                        parts.push(self.location(cursor, depth + 1)?);
                    }
                    Ok(parts.into_iter().flatten().next())
                }
                _ => cursor.fail(Problem::Expected("a location")),
            },
        }
    }

    /// `"file":1:2`, `"file":1:2 to 3:4`, `"name"` or `"name"(location)`
    fn file_or_name(&mut self, cursor: &mut Cursor, depth: usize) -> Parsed<Option<Location>> {
        let text = cursor.string()?;
        if !cursor.eat(":") {
            let mut inner = None;
            if cursor.eat("(") {
                inner = self.location(cursor, depth + 1)?;
                cursor.expect(")")?;
            }
            return Ok(inner);
        }
        let line = cursor.count()?;
        let column = if cursor.eat(":") { cursor.count()? } else { 0 };
        if cursor.eat("to") {
            cursor.peek();
            cursor.take_while(|byte| byte.is_ascii_digit() || byte == b':');
        }
        // Line 0 stands for the file as a whole.
        Ok((line > 0).then_some(Location {
            file: text,
            line,
            column,
        }))
    }
}
