//! The values of arguments and attributes, as they were written.

use halscope_tensor::DType;

use super::Type;

/// `name = value`
#[derive(Debug, Clone, PartialEq)]
pub struct Binding {
    /// The parameter or attribute.
    pub name: String,
    /// Where the name is.
    pub at: usize,
    /// What it is given.
    pub value: Value,
}

/// A value and its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Value {
    /// Where it starts.
    pub at: usize,
    /// What it is.
    pub form: Form,
}

/// The ways to write a value. The parser takes any of them anywhere.
#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    /// The name of a variable, or one of `true`, `false`, `inf` and `nan`.
    Word(String),
    /// A number without a point or an exponent.
    Integer(i128),
    /// Any other number.
    Float(f64),
    /// `"text"`
    String(String),
    /// `[a, b]`
    List(Vec<Value>),
    /// `(a, b)`
    Tuple(Vec<Value>),
    /// `{a, b}`: a dictionary, or one of its pairs.
    Braces(Vec<Value>),
    /// `type(a)`
    Typed(Box<Type>, Box<[Value]>),
    /// `BLOBFILE(…)`, by its index in [`Program::references`](super::Program::references).
    Blob(usize),
    /// The elements of a tensor in a protobuf, as it stores them.
    Packed(DType, Box<[u8]>),
}

impl Value {
    /// The value inside `type(…)`; any other value is itself.
    pub(crate) fn untyped(&self) -> &Self {
        match &self.form {
            Form::Typed(_, values) if values.len() == 1 => values[0].untyped(),
            _ => self,
        }
    }

    pub(crate) fn string(&self) -> Option<&str> {
        match &self.untyped().form {
            Form::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn unsigned(&self) -> Option<u64> {
        match self.untyped().form {
            Form::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// What stands between brackets of any kind.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.untyped().form {
            Form::List(items) | Form::Tuple(items) | Form::Braces(items) => items,
            _ => &[],
        }
    }

    /// The items that are pairs of a string and a value.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.items().iter().filter_map(Self::entry)
    }

    pub(crate) fn entry(&self) -> Option<(&str, &Self)> {
        match self.items() {
            [key, value] => Some((key.string()?, value)),
            _ => None,
        }
    }
}
