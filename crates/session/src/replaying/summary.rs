//! The parts that the answers of all replays share.

use std::fmt;

use halscope_hash::Digest;
use halscope_replay::{Basis, Region, Rows};
use halscope_tensor::{ShapedType, Stats, StatsSummary};
use serde::Serialize;

use crate::{Span, as_text};

/// A step of the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// Its index among the steps.
    pub step: u64,
    /// Its index among the dispatches, if it is one.
    pub dispatch: Option<u64>,
    /// Its kernel's name, likewise.
    pub kernel: Option<String>,
}

/// `step 7, dispatch 1 (main_dispatch_1)`, or `step 3`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {}", self.step)?;
        match (self.dispatch, &self.kernel) {
            (Some(index), Some(kernel)) => write!(f, ", dispatch {index} ({kernel})"),
            _ => Ok(()),
        }
    }
}

/// Why a replay ended early.
#[derive(Clone, Debug, Serialize)]
pub struct RunFailure {
    /// What happened.
    pub message: String,
    /// The step that the runner died in, if one is to blame.
    pub at: Option<Place>,
}

/// A tensor in a buffer, without its elements.
#[derive(Clone, Debug, Serialize)]
pub struct TensorSummary {
    /// Where it is.
    #[serde(flatten)]
    pub span: Span,
    /// Its type and statistics.
    #[serde(flatten)]
    pub elements: StatsSummary,
    /// What its element type rests on.
    pub dtype_from: &'static str,
    /// The fingerprint of its bytes.
    #[serde(serialize_with = "as_text")]
    pub fingerprint: Digest,
    /// Where it has been saved, if it has.
    pub path: Option<String>,
}

impl TensorSummary {
    /// The summary of a tensor that has not been saved.
    pub fn new(
        span: Span,
        ty: &ShapedType,
        basis: Basis,
        stats: Stats,
        fingerprint: Digest,
    ) -> Self {
        Self {
            span,
            elements: StatsSummary::new(ty, stats),
            dtype_from: basis.name(),
            fingerprint,
            path: None,
        }
    }
}

/// How a tensor that the IR names lies in its range.
#[derive(Clone, Debug, Serialize)]
pub struct TensorLayout {
    /// The distance in elements between neighbours along each dimension, unless it is tiled. Of
    /// some rows, these are the whole tensor's.
    pub strides: Option<Vec<u64>>,
    /// Which rows it is of a larger tensor, if an index tensor chose them.
    pub rows: Option<Rows>,
}

impl TensorLayout {
    pub(super) fn of(region: &Region) -> Self {
        Self {
            strides: region.view.strides().map(<[u64]>::to_vec),
            rows: region.rows.clone(),
        }
    }
}
