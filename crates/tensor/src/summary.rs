//! Statistics and differences as the plain values that answers hold. Their fields are JSON keys.

use serde::{Serialize, Serializer};

use crate::{DType, Difference, ShapedType, Stats};

/// A float that is serialised as a string if it is not finite, since JSON has no such numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.is_finite() {
            true => serializer.serialize_f64(self.0),
            false => serializer.collect_str(&self.0),
        }
    }
}

impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A tensor's type and its [`Stats`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StatsSummary {
    /// The element type.
    pub dtype: DType,
    /// The extents, outermost first.
    pub shape: Vec<u64>,
    /// All elements.
    pub count: u64,
    /// The least finite element, if there is one.
    pub min: Option<Number>,
    /// The greatest finite element.
    pub max: Option<Number>,
    /// The mean of the finite elements.
    pub mean: Option<Number>,
    /// The elements that are NaN.
    pub nan: u64,
    /// The elements that are infinite.
    pub inf: u64,
    /// The elements that are zero.
    pub zero: u64,
}

impl StatsSummary {
    /// Sums up a tensor of type `ty`.
    pub fn new(ty: &ShapedType, stats: Stats) -> Self {
        Self {
            dtype: ty.dtype(),
            shape: ty.shape().to_vec(),
            count: stats.count,
            min: stats.min().map(Number),
            max: stats.max().map(Number),
            mean: stats.mean().map(Number),
            nan: stats.nan,
            inf: stats.inf,
            zero: stats.zero,
        }
    }
}

/// A tensor's type and its [`Difference`] from a reference.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DifferenceSummary {
    /// The element type.
    pub dtype: DType,
    /// The extents, outermost first.
    pub shape: Vec<u64>,
    /// The elements compared.
    pub count: u64,
    /// The elements beyond the tolerance.
    pub differing: u64,
    /// Their share, from 0 to 1.
    pub share: f64,
    /// The greatest absolute error.
    pub max_error: Number,
    /// The Euclidean norm of the error over that of the reference.
    pub relative_error: Number,
    /// The cosine similarity.
    pub cosine: Number,
    /// The signal-to-noise ratio in decibels.
    pub snr: Number,
    /// The worst element, unless all are equal.
    pub worst: Option<WorstElement>,
}

/// The element that is furthest beyond its tolerance, or nearest to that.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WorstElement {
    /// Its coordinates.
    pub index: Vec<u64>,
    /// The reference's value, or the real part of that.
    pub reference: Number,
    /// The tensor's value, or the real part of that.
    pub value: Number,
    /// The imaginary part of the reference's value, for complex types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_imag: Option<Number>,
    /// The imaginary part of the tensor's value, for complex types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_imag: Option<Number>,
}

impl DifferenceSummary {
    /// Sums up the difference of a tensor of type `ty`.
    pub fn new(difference: &Difference, ty: &ShapedType) -> Self {
        Self {
            dtype: ty.dtype(),
            shape: ty.shape().to_vec(),
            count: difference.count,
            differing: difference.beyond,
            share: difference.share(),
            max_error: Number(difference.max_error),
            relative_error: Number(difference.relative_error()),
            cosine: Number(difference.cosine()),
            snr: Number(difference.snr()),
            worst: difference.worst.map(|worst| WorstElement {
                index: ty.coordinates(worst.index),
                reference: Number(worst.reference),
                value: Number(worst.value),
                reference_imag: worst.imaginary.map(|[reference, _]| Number(reference)),
                value_imag: worst.imaginary.map(|[_, value]| Number(value)),
            }),
        }
    }

    /// Whether every element is within the tolerance.
    pub fn agrees(&self) -> bool {
        self.differing == 0
    }
}
