//! A shape with an element type.

use std::fmt;
use std::str::FromStr;

use crate::{DType, ParseError};

/// The type of a dense tensor, written `4x8xf32`. Its size in bits fits in 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShapedType {
    shape: Vec<u64>,
    dtype: DType,
}

impl ShapedType {
    /// Returns `None` if the tensor would be too large to count. An empty shape is a scalar.
    pub fn new(shape: impl Into<Vec<u64>>, dtype: DType) -> Option<Self> {
        let shape = shape.into();
        shape.iter().try_fold(u64::from(dtype.bits()), |bits, &n| {
            bits.checked_mul(n.max(1))
        })?;
        Some(Self { shape, dtype })
    }

    /// The one-dimensional tensor of all the whole elements in `bytes`.
    pub fn flat(dtype: DType, bytes: &[u8]) -> Self {
        Self {
            shape: vec![dtype.count_in(bytes.len()) as u64],
            dtype,
        }
    }

    /// The extents, outermost first.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The bytes that the elements take.
    pub fn byte_len(&self) -> u64 {
        (self.count() * u64::from(self.dtype.bits())).div_ceil(8)
    }

    /// The type that a tensor declared as `self` has when it takes exactly `len` bytes. That is
    /// `self`, but for the element types that are stored both packed and a byte each.
    pub fn stored_in(&self, len: u64) -> Option<Self> {
        let other = match self.dtype {
            DType::I1 => DType::PackedI1,
            DType::F6E2M3FN => DType::UnpackedF6E2M3FN,
            DType::F6E3M2FN => DType::UnpackedF6E3M2FN,
            dtype => dtype,
        };
        ([self.dtype, other].into_iter())
            .filter_map(|dtype| Self::new(&*self.shape, dtype))
            .find(|ty| ty.byte_len() == len)
    }

    /// The coordinates of the element at `index` in row-major order.
    pub fn coordinates(&self, mut index: u64) -> Vec<u64> {
        let mut coordinates = self.shape.clone();
        for coordinate in coordinates.iter_mut().rev() {
            let extent = (*coordinate).max(1);
            (index, *coordinate) = (index / extent, index % extent);
        }
        coordinates
    }

    /// The index in row-major order of the element at `coordinates`, if there is one.
    pub fn index(&self, coordinates: &[u64]) -> Option<u64> {
        let mut along = coordinates.iter().zip(&self.shape);
        let index = along.try_fold(0, |index, (at, n)| (at < n).then(|| index * n + at));
        index.filter(|_| coordinates.len() == self.shape.len())
    }
}

impl fmt::Display for ShapedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: String = self
            .shape
            .iter()
            .map(|extent| format!("{extent}x"))
            .collect();
        f.pad(&(extents + self.dtype.name()))
    }
}

/// Takes `4x8xf32`, `tensor<4x8xf32>`, and a bare `f32` for a scalar.
impl FromStr for ShapedType {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let too_large = || ParseError::TooLarge(text.into());
        let inner = text
            .strip_prefix("tensor<")
            .and_then(|rest| rest.strip_suffix('>'));
        let mut rest = inner.unwrap_or(text);
        let mut shape = Vec::new();
        while let Some((extent, after)) = rest.split_once('x')
            && !extent.is_empty()
            && extent.bytes().all(|byte| byte.is_ascii_digit())
        {
            shape.push(extent.parse().map_err(|_| too_large())?);
            rest = after;
        }
        Self::new(shape, rest.parse()?).ok_or_else(too_large)
    }
}
