//! The parts that the answers of all replays share.

use std::convert::identity;
use std::fmt;

use halscope_analysis::Dispatch;
use halscope_hash::Digest;
use halscope_replay::{Basis, Region, Rows};
use halscope_tensor::{ShapedType, Stats, StatsSummary};
use serde::Serialize;

use crate::{Replayer, SourceLine, Span, as_text};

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

impl Place {
    /// `dispatch 17 (step 42)`, or `step 3`.
    pub fn indices(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.dispatch {
            Some(index) => write!(f, "dispatch {index} (step {})", self.step),
            None => write!(f, "step {}", self.step),
        })
    }

    /// `dispatch 17 (step 42)  kernel main_dispatch_9  model.mlir:31`, which is how every line shows
    /// a dispatch. Each part has its word, since the number in a kernel's name is neither index.
    ///
    /// `name` writes the kernel's name, so that a terminal can colour it.
    pub fn text<'a, Name: fmt::Display>(
        &'a self,
        name: impl Fn(&'a str) -> Name,
        line: Option<impl fmt::Display>,
    ) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "{}", self.indices())?;
            if let Some(kernel) = &self.kernel {
                write!(f, "  kernel {}", name(kernel))?;
            }
            line.iter().try_for_each(|line| write!(f, "  {line}"))
        })
    }
}

/// Its [text](Self::text), without a line.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.text(identity, None::<&str>))
    }
}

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
            source_line: replayer.source_line(dispatch),
        }
    }
}

impl Replayer {
    pub(crate) fn source_line(&self, dispatch: &Dispatch) -> Option<SourceLine> {
        self.with(|it| it.program.source(dispatch))
            .map(SourceLine::from)
    }
}

/// `dispatch 17 (step 42)  kernel main_dispatch_9  model.mlir:31`.
impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.source_line.as_ref();
        write!(f, "{}", self.place.text(identity, line))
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
