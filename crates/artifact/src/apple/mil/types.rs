//! MIL's types.

use std::fmt;

use halscope_tensor::DType;

use crate::apple::join;

/// The length of an axis; `None` if it is not known until run time.
pub type Extent = Option<u64>;

/// A type.
#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// A tensor. A scalar is one of rank 0, however it was written.
    Tensor {
        /// The element type in MIL's spelling, such as `fp16`.
        element: String,
        /// The extents.
        shape: Vec<Extent>,
    },
    /// Any other type, such as `list<T, ?>`, `state<T>` or `tensor_buffer<fp16, shape=[4]>`.
    Compound {
        /// The word before the angle brackets.
        name: String,
        /// What stands between them.
        arguments: Vec<Type>,
    },
    /// A named list among the arguments of a compound type, such as `strides=[4, 1]`.
    Extents {
        /// The word before the equals sign.
        name: String,
        /// The numbers.
        extents: Vec<Extent>,
    },
    /// Any other argument of a compound type that is no type itself, such as a length.
    Setting(String),
}

impl Type {
    /// The length of a list.
    pub(crate) fn length(length: Extent) -> Self {
        Self::Setting(extent_text(length))
    }

    /// The element type in MIL's spelling and the shape of a tensor, or of the tensor that a state
    /// or a tensor buffer holds.
    pub fn contents(&self) -> Option<(&str, &[Extent])> {
        match self {
            Self::Tensor { element, shape } => Some((element, shape)),
            Self::Compound { name, arguments } if name == "state" => arguments.first()?.contents(),
            Self::Compound { name, arguments } if name == "tensor_buffer" => {
                let shape = arguments.iter().find_map(|argument| match argument {
                    Self::Extents { name, extents } if name == "shape" => Some(extents),
                    _ => None,
                });
                Some((arguments.first()?.contents()?.0, shape?))
            }
            _ => None,
        }
    }

    /// As [`contents`](Self::contents), with the element type as MLIR spells it.
    pub(crate) fn tensor(&self) -> Option<(&str, &[Extent])> {
        self.contents()
            .map(|(element, shape)| (mlir_name(element), shape))
    }
}

fn mlir_name(element: &str) -> &str {
    element.parse().map_or(element, |dtype: DType| dtype.name())
}

/// Prints a tensor as `1x?x8xf16`, like every other part of halscope.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor { element, shape } => {
                shape
                    .iter()
                    .try_for_each(|&extent| write!(f, "{}x", extent_text(extent)))?;
                f.write_str(mlir_name(element))
            }
            Self::Compound { name, arguments } => write!(f, "{name}<{}>", join(arguments, ", ")),
            Self::Extents { name, extents } => write!(f, "{name}={}", shape_text(extents)),
            Self::Setting(text) => f.write_str(text),
        }
    }
}

/// `[1, ?, 8]`
pub fn shape_text(shape: &[Option<impl fmt::Display + Copy>]) -> String {
    format!(
        "[{}]",
        join(shape.iter().map(|&extent| extent_text(extent)), ", ")
    )
}

/// `8` or `?`
pub fn extent_text(extent: Option<impl fmt::Display>) -> String {
    extent.map_or_else(|| "?".to_owned(), |extent| extent.to_string())
}
