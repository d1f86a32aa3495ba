//! The pairs that a comparison points to.

use halscope_analysis::diff::as_a_and_b;
use halscope_tensor::Number;
use serde::Serialize;

use crate::Located;

/// A pair of dispatches that marks a point of interest, with its source lines.
#[derive(Clone, Debug, Serialize)]
pub struct Landmark {
    /// A's dispatch.
    #[serde(flatten)]
    pub a: Located,
    /// B's.
    pub b: Located,
    /// Its index among the pairs.
    pub pair: usize,
}

/// The pair whose noise is the greatest multiple of the noise of its operands.
#[derive(Clone, Debug, Serialize)]
pub struct Jump {
    /// The pair.
    #[serde(flatten)]
    pub at: Landmark,
    /// Its [noise](halscope_tensor::Difference::noise_level).
    pub noise: Number,
    /// The greatest noise of all that it is computed from.
    pub noise_before: Number,
    /// With IR, the unpaired dispatches that lead to it, in which the error may arise instead.
    #[serde(serialize_with = "as_a_and_b")]
    pub suspects: [Vec<Located>; 2],
}
