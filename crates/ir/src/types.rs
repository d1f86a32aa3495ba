//! MLIR's types.

use std::sync::Arc;

use halscope_tensor::DType;

use crate::{Attribute, Dialect};

/// A type, with its aliases resolved.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// `index`.
    Index,
    /// `i32`, `si8` or `ui4`, by its bits.
    Integer(u32, Signedness),
    /// `f32`, `bf16` or `f8E4M3FN`, by that name.
    Float(Box<str>),
    /// `complex<f32>`, by the type of its parts.
    Complex(Arc<Type>),
    /// A ranked `tensor`.
    Tensor(TensorType),
    /// `(arguments) -> results`.
    Function(Vec<Arc<Type>>, Vec<Arc<Type>>),
    /// `!hal.buffer_view`, or a built-in type that kernels do not compute on, such as `memref`.
    Dialect(Dialect),
}

/// How an integer type says that its bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    /// Each operation decides.
    Signless,
    /// Two's complement.
    Signed,
    /// Never negative.
    Unsigned,
}

/// `tensor<4x?xf32, #encoding>`.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorType {
    /// The extents, outermost first. None stands for `?`.
    pub shape: Vec<Option<u64>>,
    /// The type of an element.
    pub element: Arc<Type>,
    /// How it is laid out in memory, unless that is row by row.
    pub encoding: Option<Attribute>,
}

impl Type {
    /// The tensor type that this is.
    pub fn as_tensor(&self) -> Option<&TensorType> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// The bits of an integer or an `index`.
    pub fn integer_bits(&self) -> Option<u32> {
        match self {
            Self::Index => Some(64),
            Self::Integer(bits, _) => Some(*bits),
            _ => None,
        }
    }

    /// A scalar type's name in MLIR.
    pub fn scalar_name(&self) -> Option<String> {
        Some(match self {
            Self::Index => "index".into(),
            Self::Integer(bits, Signedness::Signless) => format!("i{bits}"),
            Self::Integer(bits, Signedness::Signed) => format!("si{bits}"),
            Self::Integer(bits, Signedness::Unsigned) => format!("ui{bits}"),
            Self::Float(name) => name.to_string(),
            Self::Complex(part) => format!("complex<{}>", part.scalar_name()?),
            _ => return None,
        })
    }

    /// How IREE stores elements of this type in a tensor without an encoding. It packs only
    /// those of two or four bits.
    pub fn dtype(&self) -> Option<DType> {
        match self.scalar_name()?.parse().ok()? {
            DType::F6E2M3FN => Some(DType::UnpackedF6E2M3FN),
            DType::F6E3M2FN => Some(DType::UnpackedF6E3M2FN),
            dtype => (dtype.bits() > 1 && dtype.bits().is_power_of_two()).then_some(dtype),
        }
    }
}
