//! The operations whose values do not fit a narrow type.

use halscope_reference::{Fit, Options, ValueRange};
use halscope_replay::{Replay, Traced};
use halscope_tensor::{DType, Number};
use serde::Serialize;

use super::Operation;
use crate::{Place, Replayer};

/// An operand has been rounded since it was computed, so the result that it came from may be this
/// much of its magnitude.
const MIN_SHARE_BEFORE_ROUNDING: f64 = 0.99;

/// What a run's values say about narrow types.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hazards {
    /// The type that all values were held against. Without one, only overflows of each operation's
    /// own type are looked for.
    pub narrow: Option<DType>,
    /// In execution order.
    pub hazards: Vec<Hazard>,
    /// Of the operations that fit `narrow`, the one with the least margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closest: Option<Hazard>,
    /// How many dispatches could not be held against `narrow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<u64>,
}

/// How the values of one operation in one dispatch fit a type.
#[derive(Clone, Debug, Serialize)]
pub struct Hazard {
    /// The dispatch.
    #[serde(flatten)]
    pub place: Place,
    /// The operation.
    #[serde(flatten)]
    pub operation: Operation,
    /// What becomes of its values.
    pub kind: Fit,
    /// The type.
    pub dtype: DType,
    /// Whether these are the values of an input or a constant that it takes, and not its results.
    pub of_operand: bool,
    /// The largest magnitude among them. Of an underflow, among those that vanish.
    pub largest: Number,
    /// The type's largest finite value. Of an underflow, its least above zero.
    pub limit: Number,
    /// The factor by which the values could grow, or for an underflow shrink. Under 1, they are
    /// beyond the limit.
    pub margin: Number,
    /// The share of them that is beyond it.
    pub share: f64,
}

impl Hazards {
    /// Reads a type that values can be held against.
    pub fn parse_narrow(text: &str) -> Result<DType, &'static str> {
        let is_narrow = |dtype: &DType| {
            dtype.is_float() && !dtype.is_complex() && (8..=32).contains(&dtype.bits())
        };
        (text.parse().ok().filter(is_narrow))
            .ok_or("expected f16, bf16, f32, or a type of 8 bits such as f8E4M3FN or f8E5M2")
    }

    pub(crate) fn new(narrow: Option<DType>) -> Self {
        Self {
            narrow,
            unmeasured: narrow.map(|_| 0),
            ..Self::default()
        }
    }

    /// Whether any value overflows.
    pub fn has_overflow(&self) -> bool {
        self.hazards.iter().any(|it| it.kind == Fit::Overflow)
    }

    /// Takes the next dispatch.
    pub(crate) fn add(
        &mut self,
        replayer: &Replayer,
        replay: &Replay<'_>,
        traced: &Traced,
        options: &Options,
    ) {
        let case = replay.case(traced).ok();
        let ranges = case
            .as_ref()
            .and_then(|case| case.dispatch().ranges(self.narrow, options).ok());
        let Some(ranges) = ranges else {
            self.unmeasured = self.unmeasured.map(|count| count + 1);
            return;
        };
        let hazard = |range: &ValueRange<'_>| Hazard {
            place: replayer.place(traced.dispatch.step),
            operation: Operation::of(replay, &traced.dispatch, range.op),
            kind: range.fit,
            dtype: range.dtype,
            of_operand: range.is_operand,
            largest: Number(range.largest),
            limit: Number(range.limit),
            margin: Number(range.margin()),
            share: range.share,
        };
        for range in &ranges {
            let is_closer = |closest: &Hazard| range.margin() < closest.margin.0;
            match range.fit {
                Fit::Fits
                    if self.narrow.is_some() && self.closest.as_ref().is_none_or(is_closer) =>
                {
                    self.closest = Some(hazard(range));
                }
                Fit::Fits => {}
                Fit::Underflow | Fit::Saturation if self.narrow.is_none() => {}
                // An operand that an earlier operation made too large is no news.
                Fit::Overflow if range.is_operand && self.has_overflow_of(range.largest) => {}
                _ => self.hazards.push(hazard(range)),
            }
        }
    }

    fn has_overflow_of(&self, magnitude: f64) -> bool {
        let is_as_large = |it: &Hazard| {
            it.kind == Fit::Overflow && it.largest.0 >= MIN_SHARE_BEFORE_ROUNDING * magnitude
        };
        self.hazards.iter().rev().any(is_as_large)
    }
}
