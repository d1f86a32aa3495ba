//! Types.

use std::sync::Arc;

use super::{Parsed, Parser, Problem};
use crate::{Attribute, Dialect, Dictionary, Signedness, TensorType, Type};

/// Many values share a type, so work that follows its rank must be bounded.
const MAX_RANK: usize = 64;

impl Parser<'_> {
    /// The type of a value.
    pub(super) fn shared_type(&mut self) -> Parsed<Arc<Type>> {
        if self.cursor.peek() == Some(b'(') {
            return self.ty();
        }
        let (start, mut ahead) = (self.cursor.at, self.cursor);
        if ahead.prefixed("!").is_err() {
            ahead.word();
        }
        if ahead.rest().starts_with(b"<") {
            ahead.bracketed()?;
        }
        let text = &ahead.text[start..ahead.at];
        if let Some(seen) = self.seen_types.get(text) {
            self.cursor = ahead;
            return Ok(seen.clone());
        }
        let ty = self.ty()?;
        if self.cursor.at == ahead.at {
            self.seen_types.insert(text, ty.clone());
        }
        Ok(ty)
    }

    pub(super) fn ty(&mut self) -> Parsed<Arc<Type>> {
        self.nested(|this| match this.cursor.peek() {
            Some(b'!') => match this.alias_or_dialect("!")? {
                Attribute::Type(ty) => Ok(ty),
                Attribute::Dialect(dialect) => {
                    Ok(Arc::new(Type::Dialect(Arc::unwrap_or_clone(dialect))))
                }
                _ => this.cursor.fail(Problem::Expected("the alias of a type")),
            },
            Some(b'(') => this.function_type().map(Arc::new),
            _ => this.keyword_type().map(Arc::new),
        })
    }

    fn function_type(&mut self) -> Parsed<Type> {
        self.cursor.expect("(")?;
        let arguments = self.list(")", Self::ty)?;
        self.cursor.expect("->")?;
        let results = match self.cursor.eat("(") {
            true => self.list(")", Self::ty)?,
            false => vec![self.ty()?],
        };
        Ok(Type::Function(arguments, results))
    }

    fn keyword_type(&mut self) -> Parsed<Type> {
        let offset = self.cursor.start();
        match self.cursor.word() {
            "complex" => {
                self.cursor.expect("<")?;
                let part = self.ty()?;
                self.cursor.expect(">")?;
                Ok(Type::Complex(part))
            }
            "tensor" if !self.cursor.rest().starts_with(b"<*") => self.tensor(),
            word @ ("tensor" | "memref" | "vector" | "tuple") => {
                self.opaque(word).map(Type::Dialect)
            }
            "none" if !self.cursor.rest().starts_with(b">") => Ok(Type::Dialect(Dialect {
                name: "none".into(),
                parameters: Dictionary::default(),
            })),
            word => match scalar(word) {
                Some(ty) => Ok(ty),
                None => self.fail_at(offset, Problem::Expected("a type")),
            },
        }
    }

    fn tensor(&mut self) -> Parsed<Type> {
        self.cursor.expect("<")?;
        let mut shape = Vec::new();
        while let Some(b'?' | b'0'..=b'9') = self.cursor.peek() {
            if shape.len() == MAX_RANK {
                return self.cursor.fail(Problem::Expected("fewer dimensions"));
            }
            shape.push(match self.cursor.eat("?") {
                true => None,
                false => Some(self.cursor.count()?),
            });
            self.cursor.expect("x")?;
        }
        let element = self.ty()?;
        let encoding = match self.cursor.eat(",") {
            true => Some(self.attribute()?),
            false => None,
        };
        self.cursor.expect(">")?;
        Ok(Type::Tensor(TensorType {
            shape,
            element,
            encoding,
        }))
    }
}

fn scalar(word: &str) -> Option<Type> {
    let (kind, rest) = word.split_at(
        word.find(|c: char| c.is_ascii_digit())
            .unwrap_or(word.len()),
    );
    let signedness = match kind {
        "index" if rest.is_empty() => return Some(Type::Index),
        "f" | "bf" | "tf" if !rest.is_empty() => return Some(Type::Float(word.into())),
        "i" => Signedness::Signless,
        "si" => Signedness::Signed,
        "ui" => Signedness::Unsigned,
        _ => return None,
    };
    Some(Type::Integer(rest.parse().ok()?, signedness))
}
