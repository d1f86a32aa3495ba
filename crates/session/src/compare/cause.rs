//! The pairs that a comparison points to.

use halscope_analysis::diff::as_a_and_b;
use halscope_tensor::Number;
use serde::Serialize;

use crate::Located;

/// One of the pairs.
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

/// The pair that is furthest off, for how far off the values are that it is computed from.
#[derive(Clone, Debug, Serialize)]
pub struct Jump {
    /// Which it is.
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
