//! The operation that made a NaN or an infinity, or that used an index out of range.

use std::collections::HashMap;

use halscope_analysis::Dispatch;
use halscope_reference::{Node, Number, Options, Source, Verdict, has_indexing};
use halscope_replay::{Replay, Traced, Tracer};
use serde::Serialize;

use super::Operation;
use crate::{ReplayError, Replayer};

/// Why an element is a NaN or an infinity, by the kernel's IR.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Cause {
    /// An operation made it from values that were not NaN or infinite.
    Operation {
        /// The operation.
        #[serde(flatten)]
        operation: Operation,
        /// Its operands, or the largest terms if it reduces many.
        operands: Vec<Number>,
        /// How many terms it reduces.
        terms: Option<usize>,
        /// Whether exact arithmetic makes none, but the rounding errors of the operands can.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        by_rounding: bool,
    },
    /// It is handed on from an operand of the dispatch.
    Operand {
        /// The index among the dispatch's reads.
        read: usize,
        /// The coordinates in that.
        element: Vec<u64>,
    },
    /// It is a constant of the kernel.
    Constant,
    /// The IR makes none, so the kernel is at fault.
    Kernel {
        /// What the IR gives.
        expected: Number,
    },
    /// The IR does not tell.
    Unknown {
        /// Why not.
        reason: String,
    },
}

/// An index that lies outside its tensor.
#[derive(Clone, Debug, Serialize)]
pub struct OutOfRange {
    /// The operation that uses it.
    #[serde(flatten)]
    pub operation: Operation,
    /// The coordinates.
    pub index: Vec<i64>,
    /// The extents that they should be within.
    pub shape: Vec<usize>,
}

/// The cause of the special value at `index` among the traced elements of a write.
pub(crate) fn cause_of(
    replay: &Replay<'_>,
    dispatch: &Dispatch,
    write: usize,
    index: u64,
) -> Cause {
    let traced = replay.traced_with_reads(dispatch);
    (traced.map_err(|error| error.to_string()))
        .and_then(|traced| find_cause(replay, &traced, write, index))
        .unwrap_or_else(|reason| Cause::Unknown { reason })
}

fn find_cause(
    replay: &Replay<'_>,
    traced: &Traced,
    write: usize,
    index: u64,
) -> Result<Cause, String> {
    let (case, options) = (replay.case(traced)?, Options::default());
    let region = traced.writes[write].region.as_ref().expect("it has IR");
    let index = region.index_in_whole(index);
    let actual = traced.writes[write].element(index);
    let derivation = case.dispatch().derive(write, index as usize, &options);
    let derivation = derivation.map_err(|why| why.to_string())?;
    let expected = derivation.result().value;
    let is_same_special = |node: &Node| match actual.is_some_and(f64::is_nan) {
        true => node.value.is_nan(),
        false => node.value.is_infinite(),
    };
    let made = derivation.first_with(is_same_special);
    let Some(birth) = made.or_else(|| derivation.first_with(|node| node.bound.is_infinite()))
    else {
        let judgements = case.dispatch().judge(&case.writes, &options);
        let judgements = judgements.map_err(|why| why.to_string())?;
        return match judgements[write]
            .alarms()
            .any(|it| it == (index as usize, Verdict::Wrong))
        {
            true => Ok(Cause::Kernel { expected }),
            false => Err(format!(
                "the IR gives {expected}, but some order of evaluation may overflow"
            )),
        };
    };
    Ok(match birth.source {
        Source::Operation { op, terms } => Cause::Operation {
            operation: Operation::of(replay, &traced.dispatch, op),
            operands: birth
                .operands
                .iter()
                .map(|&it| derivation.nodes[it].value)
                .collect(),
            terms,
            by_rounding: made.is_none(),
        },
        Source::Read { read, index } => {
            let reads = traced.reads.as_ref().expect("it has a case");
            let element = reads[read].region.view.ty().coordinates(index as u64);
            Cause::Operand { read, element }
        }
        Source::Constant => Cause::Constant,
        Source::Unknown => return Err("it could not be followed through the kernel".into()),
    })
}

/// The first index out of range that a dispatch uses. The caller must know that the results
/// are in doubt, since a kernel may also read at a wild index and then select another value.
pub(crate) fn out_of_range(
    replay: &Replay<'_>,
    traced: &Traced,
    options: &Options,
) -> Option<OutOfRange> {
    let case = replay.case(traced).ok()?;
    let found = case.dispatch().out_of_range(options)?;
    Some(OutOfRange {
        operation: Operation::of(replay, &traced.dispatch, found.op),
        index: found.index,
        shape: found.shape,
    })
}

impl Replayer {
    /// If the runner died in a dispatch: the first index out of range in its operands, which
    /// another replay saves before it runs.
    pub fn out_of_range_at(&self, error: &ReplayError) -> Option<OutOfRange> {
        let ReplayError::Failed(failure) = error else {
            return None;
        };
        self.with(|replay| {
            let dispatch = replay.program.dispatch_at(failure.step()?)?;
            computes_indices(replay, &dispatch).then_some(())?;
            out_of_range(
                replay,
                &replay.before_running(&dispatch).ok()?,
                &Options::default(),
            )
        })
    }
}

fn computes_indices(replay: &Replay<'_>, dispatch: &Dispatch) -> bool {
    (replay.program.kernel_ir(dispatch)).is_some_and(has_indexing)
}

/// Goes along with a trace, and saves the operands of the few dispatches that compute indices.
pub(crate) struct IndexCheck {
    /// By dispatch index.
    chosen: Vec<bool>,
    tracer: Tracer,
}

impl IndexCheck {
    /// `chosen` are the dispatches of that trace.
    pub(crate) fn new(replay: &Replay<'_>, mut chosen: Vec<bool>) -> Self {
        let mut by_kernel = HashMap::new();
        for (dispatch, is_chosen) in replay.program.dispatches().zip(&mut chosen) {
            *is_chosen &= *by_kernel
                .entry(dispatch.kernel)
                .or_insert_with(|| computes_indices(replay, &dispatch));
        }
        Self {
            tracer: Tracer::of_chosen(chosen.clone()).with_reads(replay),
            chosen,
        }
    }

    /// Must be asked of each dispatch of the trace in turn.
    pub(crate) fn check(
        &mut self,
        replay: &Replay<'_>,
        dispatch: &Dispatch,
    ) -> Result<Option<OutOfRange>, ReplayError> {
        if !self.chosen[dispatch.index as usize] {
            return Ok(None);
        }
        let traced = match self.tracer.next(replay) {
            // The trace itself needs no room for operands, and must not fail for want of it.
            None | Some(Err(ReplayError::ScratchLimit { .. })) => return Ok(None),
            Some(traced) => traced?,
        };
        let matters =
            |_: &OutOfRange| replay.judge(&traced, &Options::default()).verdict > Verdict::Rounding;
        Ok(out_of_range(replay, &traced, &Options::default()).filter(matters))
    }
}
