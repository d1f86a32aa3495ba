//! MLIR's attributes.

use std::sync::Arc;

use crate::tree::Span;
use crate::{AffineMap, Module, Type, parse};

/// An attribute, with its aliases resolved. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// A name in a dictionary that has no value.
    Unit,
    /// `true` or `false`.
    Bool(bool),
    /// `3 : i32`. Without a type it is an `i64` or an `f64`.
    Number(Number, Option<Arc<Type>>),
    /// A string, with its escapes undone.
    String(Arc<str>),
    /// `@outer::@inner`.
    Symbol(Arc<[String]>),
    /// A type.
    Type(Arc<Type>),
    /// `[a, b]` or `array<i64: 1, 2>`.
    Array(Arc<[Attribute]>),
    /// `{name = a}`.
    Dictionary(Dictionary),
    /// `affine_map<(d0) -> (d0)>`.
    AffineMap(Arc<AffineMap>),
    /// A constant tensor.
    Elements(Arc<Elements>),
    /// `#linalg.iterator_type<parallel>`, or a rare built-in attribute such as `affine_set`.
    Dialect(Arc<Dialect>),
    /// Something in a dialect's own syntax, such as that `parallel`, or a location.
    Text(Arc<str>),
}

/// A number as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// In decimal, without a point.
    Integer(i128),
    /// In decimal. It stands for the nearest value of its type.
    Float(f64),
    /// In hexadecimal: the bits of a value of its type. Infinities and NaN are written so.
    Bits(u128),
}

/// Named attributes, in the order of the text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dictionary(pub(crate) Arc<[(Box<str>, Attribute)]>);

/// A dialect's type or attribute, `name<parameter, key = parameter>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dialect {
    /// Its name without the `#` or `!`.
    pub name: Box<str>,
    /// Its parameters, under the word before their `=` or `:`, or else under the empty name.
    pub parameters: Dictionary,
}

/// A constant tensor, whose elements are read only when [`Module::constant`] is asked.
#[derive(Clone, Debug, PartialEq)]
pub struct Elements {
    /// Its type.
    pub ty: Arc<Type>,
    pub(crate) source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// What is inside `dense<>`.
    Literal(Span),
    Resource(String),
}

/// The elements of a constant tensor in row-major order. If there is only one, all are equal.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A complex element is two numbers, and `true` is 1.
    Numbers(Vec<Number>),
    /// Little-endian, as MLIR keeps them in memory.
    Bytes(Vec<u8>),
}

impl Module {
    /// The elements of one of this module's constants. None if they were elided, or are no numbers.
    pub fn constant(&self, elements: &Elements) -> Option<Constant> {
        /// A resource opens with its alignment.
        const RESOURCE_HEADER_LEN: usize = 4;
        match &elements.source {
            Source::Literal(span) => match self.slice(span).trim() {
                quoted if quoted.starts_with('"') => hex_bytes(quoted).map(Constant::Bytes),
                list => parse::numbers(list).map(Constant::Numbers),
            },
            Source::Resource(name) => {
                let bytes = hex_bytes(self.slice(self.resources.get(name)?))?;
                Some(Constant::Bytes(bytes.get(RESOURCE_HEADER_LEN..)?.to_vec()))
            }
        }
    }
}

fn hex_bytes(quoted: &str) -> Option<Vec<u8>> {
    hex::decode(quoted.strip_prefix("\"0x")?.strip_suffix('"')?).ok()
}

impl Dictionary {
    /// The first entry of that name.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.iter().find(|entry| entry.0 == name).map(|e| e.1)
    }

    /// The names and their values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attribute)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }
}

impl Dialect {
    /// Its first parameter.
    pub fn first(&self) -> Option<&Attribute> {
        Some(self.parameters.iter().next()?.1)
    }
}

impl Attribute {
    /// The low 64 bits of an integer. `true` is 1.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some(i64::from(*value)),
            Self::Number(Number::Integer(value), _) => Some(*value as i64),
            Self::Number(Number::Bits(bits), ty) => {
                let is_integer = ty.as_ref().is_none_or(|ty| ty.integer_bits().is_some());
                is_integer.then_some(*bits as i64)
            }
            _ => None,
        }
    }

    /// An array of integers.
    pub fn as_integers(&self) -> Option<Vec<i64>> {
        self.as_array()?.iter().map(Self::as_integer).collect()
    }

    /// An integer that fits in `T`, such as a position or an extent.
    pub fn as_count<T: TryFrom<i64>>(&self) -> Option<T> {
        T::try_from(self.as_integer()?).ok()
    }

    /// A string, or a dialect's own text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// An array.
    pub fn as_array(&self) -> Option<&[Attribute]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// A type.
    pub fn as_type(&self) -> Option<&Type> {
        match self {
            Self::Type(ty) => Some(ty),
            _ => None,
        }
    }

    /// An affine map.
    pub fn as_affine_map(&self) -> Option<&Arc<AffineMap>> {
        match self {
            Self::AffineMap(map) => Some(map),
            _ => None,
        }
    }

    /// A dialect's attribute.
    pub fn as_dialect(&self) -> Option<&Dialect> {
        match self {
            Self::Dialect(dialect) => Some(dialect),
            _ => None,
        }
    }

    /// An entry of a dictionary, or a named parameter of a dialect's attribute.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        match self {
            Self::Dictionary(entries) => entries.get(name),
            Self::Dialect(dialect) => dialect.parameters.get(name),
            _ => None,
        }
    }
}
