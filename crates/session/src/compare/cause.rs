//! The pairs that a comparison points to.

use std::convert::identity;
use std::fmt;

use halscope_analysis::Dispatch;
use halscope_analysis::diff::as_a_and_b;
use halscope_tensor::Number;
use serde::Serialize;

use crate::{Place, Replayer, SourceLine};

/// A dispatch and the line that it comes from.
#[derive(Clone, Debug, Serialize)]
pub struct Located {
    /// The dispatch.
    #[serde(flatten)]
    pub place: Place,
    /// Its line, if the capture tells.
    pub source_line: Option<SourceLine>,
}

impl Located {
    pub(crate) fn new(replayer: &Replayer, dispatch: &Dispatch) -> Self {
        Self {
            place: replayer.place(dispatch.step),
            source_line: source_line(replayer, dispatch),
        }
    }
}

pub(super) fn source_line(replayer: &Replayer, dispatch: &Dispatch) -> Option<SourceLine> {
    replayer
        .with(|it| it.program.source(dispatch))
        .map(SourceLine::from)
}

/// `dispatch 17 (step 42)  kernel main_dispatch_9  model.mlir:31`.
impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.source_line.as_ref();
        write!(f, "{}", self.place.text(identity, line))
    }
}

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
