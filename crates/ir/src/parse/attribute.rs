//! Attributes, and the parameters of a dialect's attributes and types.

use std::sync::Arc;

use super::{MAX_SMALL_LEN, Parsed, Parser, Problem};
use crate::attribute::Source;
use crate::{Attribute, Dialect, Dictionary, Elements, Type};

impl Parser<'_> {
    /// An operation's dictionary.
    pub(super) fn shared_dictionary(&mut self) -> Parsed<Dictionary> {
        let (start, mut ahead) = (self.cursor.start(), self.cursor);
        ahead.bracketed()?;
        let text = &ahead.text[start..ahead.at];
        if text.len() > MAX_SMALL_LEN {
            return self.dictionary();
        }
        if let Some(seen) = self.seen_dictionaries.get(text) {
            self.cursor = ahead;
            return Ok(seen.clone());
        }
        let dictionary = self.dictionary()?;
        self.seen_dictionaries.insert(text, dictionary.clone());
        Ok(dictionary)
    }

    fn dictionary(&mut self) -> Parsed<Dictionary> {
        self.cursor.expect("{")?;
        let entries = self.list("}", |this| {
            let name = this.cursor.name()?;
            let value = match this.cursor.eat("=") {
                true => this.attribute()?,
                false => Attribute::Unit,
            };
            Ok((name.into(), value))
        })?;
        Ok(Dictionary(entries.into()))
    }

    pub(super) fn attribute(&mut self) -> Parsed<Attribute> {
        self.nested(|this| match this.cursor.peek() {
            Some(b'{') => this.dictionary().map(Attribute::Dictionary),
            Some(b'[') => {
                this.cursor.expect("[")?;
                Ok(Attribute::Array(this.list("]", Self::attribute)?.into()))
            }
            Some(b'"') => {
                let string = this.cursor.string()?;
                this.trailing_type()?;
                Ok(Attribute::String(string.into()))
            }
            Some(b'@') => this.symbol(),
            Some(b'#') => {
                let attribute = this.alias_or_dialect("#")?;
                this.trailing_type()?;
                Ok(attribute)
            }
            Some(b'-' | b'0'..=b'9') => {
                let number = this.cursor.number()?;
                Ok(Attribute::Number(number, this.trailing_type()?))
            }
            _ => this.keyword_attribute(),
        })
    }

    fn keyword_attribute(&mut self) -> Parsed<Attribute> {
        let before = self.cursor;
        match self.cursor.word() {
            "unit" => Ok(Attribute::Unit),
            word @ ("true" | "false") => Ok(Attribute::Bool(word == "true")),
            "affine_map" => Ok(Attribute::AffineMap(Arc::new(self.affine_map()?))),
            "array" => {
                self.cursor.expect("<")?;
                self.ty()?;
                self.cursor.eat(":");
                Ok(Attribute::Array(self.list(">", Self::attribute)?.into()))
            }
            "dense" => {
                let literal = self.cursor.bracketed()?;
                if literal.len() > MAX_SMALL_LEN {
                    self.module.weights.push(before.at..self.cursor.at);
                }
                self.elements(Source::Literal(literal))
            }
            "dense_resource" => {
                self.cursor.expect("<")?;
                let name = self.cursor.name()?;
                self.cursor.expect(">")?;
                self.elements(Source::Resource(name))
            }
            "loc" => {
                self.cursor.bracketed()?;
                Ok(Attribute::Text(
                    before.text[before.at..self.cursor.at].into(),
                ))
            }
            word @ ("affine_set" | "strided" | "sparse" | "distinct") => {
                if self.cursor.peek() == Some(b'[') {
                    self.cursor.bracketed()?;
                }
                let dialect = self.opaque(word)?;
                self.trailing_type()?;
                Ok(Attribute::Dialect(Arc::new(dialect)))
            }
            _ => {
                self.cursor = before;
                self.ty().map(Attribute::Type)
            }
        }
    }

    fn elements(&mut self, source: Source) -> Parsed<Attribute> {
        self.cursor.expect(":")?;
        let ty = self.ty()?;
        Ok(Attribute::Elements(Arc::new(Elements { ty, source })))
    }

    fn symbol(&mut self) -> Parsed<Attribute> {
        let mut path = Vec::new();
        while path.is_empty() || self.cursor.eat("::") {
            self.cursor.expect("@")?;
            path.push(self.cursor.name()?);
        }
        Ok(Attribute::Symbol(path.into()))
    }

    fn trailing_type(&mut self) -> Parsed<Option<Arc<Type>>> {
        let mut ahead = self.cursor;
        if !ahead.eat(":") {
            return Ok(None);
        }
        self.cursor = ahead;
        self.ty().map(Some)
    }

    /// What follows `#` or `!`. A dialect's type comes as [`Attribute::Dialect`] too.
    pub(super) fn alias_or_dialect(&mut self, prefix: &'static str) -> Parsed<Attribute> {
        let offset = self.cursor.start();
        let name = self.cursor.prefixed(prefix)?;
        let has_parameters = self.cursor.rest().starts_with(b"<");
        if !has_parameters && !name.contains('.') {
            let Some((value, depth)) = self.aliases.get(name).cloned() else {
                return self.fail_at(offset, Problem::Undefined);
            };
            // The value takes the place of its name, which has been counted as a level.
            self.reach(depth - 1)?;
            return Ok(value);
        }
        let mut parameters = Vec::new();
        if has_parameters {
            let (mut ahead, weights) = (self.cursor, self.module.weights.len());
            let body = ahead.bracketed()?;
            self.cursor.at = body.start;
            parameters = match self.list(">", Self::parameter) {
                Ok(parameters) if self.cursor.at == ahead.at => parameters,
                _ => {
                    self.module.weights.truncate(weights);
                    vec![("".into(), Attribute::Text(ahead.text[body].into()))]
                }
            };
            self.cursor = ahead;
        }
        Ok(Attribute::Dialect(Arc::new(Dialect {
            name: name[1..].into(),
            parameters: Dictionary(parameters.into()),
        })))
    }

    fn parameter(&mut self) -> Parsed<(Box<str>, Attribute)> {
        let mut ahead = self.cursor;
        let mut name = ahead.word();
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic());
        if is_name && (ahead.eat("=") || ahead.eat(":")) {
            self.cursor = ahead;
        } else {
            name = "";
        }
        let (before, weights) = (self.cursor, self.module.weights.len());
        let value = match self.attribute() {
            Ok(value) if matches!(self.cursor.peek(), Some(b',' | b'>')) => value,
            _ => {
                self.cursor = before;
                self.module.weights.truncate(weights);
                Attribute::Text(self.cursor.any_item()?.into())
            }
        };
        Ok((name.into(), value))
    }

    /// A built-in attribute or type whose brackets, which are next, are kept as text.
    pub(super) fn opaque(&mut self, name: &str) -> Parsed<Dialect> {
        let body = &self.cursor.text[self.cursor.bracketed()?];
        Ok(Dialect {
            name: name.into(),
            parameters: Dictionary([("".into(), Attribute::Text(body.into()))].into()),
        })
    }
}
