//! Types as the check sees them.

use std::fmt;

use halscope_artifact::apple::mil::{Type, shape_text};

use super::spelling::{nearest, short};
use super::{Code, Fault};

/// Far above the 5 of Core ML, and low enough that work on a shape takes constant time.
const MAX_DECLARED_RANK: usize = 32;
/// Shapes are tensors of `int32`.
const MAX_EXTENT: u64 = i32::MAX as u64;

const ELEMENTS: [&str; 22] = [
    "bool",
    "string",
    "fp16",
    "fp32",
    "fp64",
    "bf16",
    "fp8e4m3fn",
    "fp8e5m2",
    "int4",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint1",
    "uint2",
    "uint3",
    "uint4",
    "uint6",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
];

/// The length of an axis, if it is known. It is signed and wide, so that no sum or product of
/// extents and arguments overflows.
pub(super) type Extent = Option<i128>;

/// The type of a tensor. A scalar is one of rank 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Tensor<'a> {
    pub(super) element: &'a str,
    pub(super) shape: Vec<Extent>,
}

/// What a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Tensor,
    /// A tensor that keeps its value from one run of the function to the next.
    State,
    /// A tensor with strides of its own.
    Buffer,
    List,
    /// A tensor of unknown rank, or a value whose fault has been reported. No rule applies to it.
    Unknown,
    Other,
}

impl Kind {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Tensor | Self::Unknown => "a tensor",
            Self::State => "a state",
            Self::Buffer => "a tensor_buffer",
            Self::List => "a list",
            Self::Other => "a value of another kind",
        }
    }
}

/// The kind of `ty`, and the tensor that it is or holds.
pub(super) fn resolve(ty: &Type, at: usize) -> Result<(Kind, Tensor<'_>), Fault> {
    let fault = |message| Fault::new(Code::BadType, at, message);
    let kind = match ty {
        Type::Tensor { .. } => Kind::Tensor,
        Type::Compound { name, .. } => match name.as_str() {
            "state" => Kind::State,
            "tensor_buffer" => Kind::Buffer,
            "list" => Kind::List,
            "tensor" => Kind::Unknown,
            "dict" | "tuple" | "pixel_buffer" | "circular_buffer" => Kind::Other,
            _ => {
                let known = ["tensor", "state", "list", "dict", "tuple", "tensor_buffer"];
                let fault = fault(format!("there is no type `{}`", short(name)));
                return Err(fault.suggest(nearest(name, known.into_iter())));
            }
        },
        _ => Kind::Unknown,
    };
    let Some((element, shape)) = ty.contents() else {
        let kind = if matches!(kind, Kind::State | Kind::Buffer) {
            Kind::Unknown
        } else {
            kind
        };
        return Ok((kind, Tensor::default()));
    };
    if !ELEMENTS.contains(&element) {
        let fault = fault(format!("there is no element type `{}`", short(element)));
        let respelt = element.replace("float", "fp");
        return Err(fault.suggest(nearest(&respelt, ELEMENTS.into_iter())));
    }
    if shape.len() > MAX_DECLARED_RANK {
        return Err(
            fault(format!("a tensor cannot have {} axes", shape.len())).help("use at most 5")
        );
    }
    if let Some(extent) = shape.iter().flatten().find(|&&extent| extent > MAX_EXTENT) {
        return Err(fault(format!("the extent {extent} does not fit int32")).help("split the axis"));
    }
    let shape = shape.iter().map(|extent| extent.map(i128::from)).collect();
    Ok((kind, Tensor { element, shape }))
}

impl Tensor<'_> {
    pub(super) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The extent `back` axes before the last; `None` too if there is no such axis.
    pub(super) fn extent_from_end(&self, back: usize) -> Extent {
        self.shape.iter().rev().nth(back).copied().flatten()
    }

    pub(super) fn is_float(&self) -> bool {
        self.element.contains("fp") || self.element == "bf16"
    }

    /// The same element type in another shape.
    pub(super) fn with_shape(&self, shape: Vec<Extent>) -> Self {
        Self { shape, ..*self }
    }

    /// Whether the two could be one type once all extents are known.
    pub(super) fn agrees_with(&self, other: &Tensor<'_>) -> bool {
        self.element == other.element && shapes_agree(&self.shape, &other.shape)
    }
}

pub(super) fn extents_agree(a: Extent, b: Extent) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

pub(super) fn shapes_agree(a: &[Extent], b: &[Extent]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| extents_agree(a, b))
}

/// The number of elements, if it is known.
pub(super) fn volume(shape: &[Extent]) -> Extent {
    (shape.iter()).try_fold(1_i128, |volume, &extent| volume.checked_mul(extent?))
}

/// As MIL writes it, so that it can be pasted.
impl fmt::Display for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rank() {
            0 => f.write_str(self.element),
            _ => write!(f, "tensor<{}, {}>", self.element, shape_text(&self.shape)),
        }
    }
}
