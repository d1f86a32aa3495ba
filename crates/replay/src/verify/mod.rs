//! Judging a dispatch against its kernel's IR, on the operands that it really got.
//!
//! This is hard because a difference proves little. A correct kernel may round differently from the
//! IR, and passes on any errors in its operands. So each dispatch is judged alone, from its
//! traced operands and within the reference's bounds, and what the reference cannot evaluate is
//! counted as unchecked.
//!
//! `case` hands a traced dispatch to the reference, and `pattern` describes where the rejected
//! elements lie.

mod case;
mod pattern;

use halscope_analysis::Dispatch;
use halscope_reference::{Judgement, Number, Options, OverflowAlarm, Verdict};
use halscope_tensor::{self as tensor, DType, ShapedType};
use serde::Serialize;

pub use self::case::Case;
pub use self::pattern::{HeatMap, Pattern};
use crate::{Replay, Stray, Traced, devices};

/// The verdict on one dispatch, and its grounds.
#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    /// The worst verdict on any of its results, or `wrong` if it wrote outside them.
    pub verdict: Verdict,
    /// Why some or all of its elements could not be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The results that are suspect or wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
    /// What it changed beside its results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<Stray>,
    /// Whether finite operands gave an infinity or a NaN anywhere inside it.
    #[serde(skip)]
    pub may_overflow: bool,
    /// How many elements had too wide a bound to be checked, in results that pass all the same.
    #[serde(skip)]
    pub unbounded: u64,
}

/// A result of which some elements are suspect or wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Mismatch {
    /// Its index among the dispatch's writes.
    pub write: usize,
    /// Its element type.
    pub dtype: DType,
    /// Its shape. Of a scatter's target this is the whole, though only some rows are checked.
    pub shape: Vec<u64>,
    /// How many elements were checked.
    pub checked: u64,
    /// How many of those are beyond the worst case.
    pub wrong: u64,
    /// How many others are far beyond the typical error.
    pub suspect: u64,
    /// Where the wrong and the suspect elements lie.
    #[serde(flatten)]
    pub pattern: Pattern,
    /// The one that is furthest beyond what is allowed.
    pub worst: WorstElement,
}

/// An element that is not what the IR computes.
#[derive(Clone, Debug, Serialize)]
pub struct WorstElement {
    /// Its coordinates.
    pub index: Vec<u64>,
    /// What the kernel wrote.
    pub value: Number,
    /// What the reference gives.
    pub expected: Number,
    /// The greatest error that any order of evaluation could have.
    pub bound: tensor::Number,
    /// The error that is typical.
    pub typical: tensor::Number,
}

impl Judged {
    /// The verdict on a dispatch of which nothing is known.
    pub fn unchecked(reason: String) -> Self {
        Self {
            verdict: Verdict::Unchecked,
            reason: Some(reason),
            mismatches: Vec::new(),
            strays: Vec::new(),
            may_overflow: false,
            unbounded: 0,
        }
    }
}

impl Replay<'_> {
    /// Judges a dispatch that was traced [with its reads](crate::Tracer::with_reads).
    pub fn judge(&self, traced: &Traced, options: &Options) -> Judged {
        let options = self.options_for(&traced.dispatch, options);
        let alarm = OverflowAlarm::default();
        let judgements = self.case(traced).and_then(|case| {
            (case
                .dispatch()
                .judge_observed(&case.writes, &options, Some(&alarm)))
            .map_err(|why| why.to_string())
        });
        let mut judged = judgements.map_or_else(Judged::unchecked, |judgements| {
            let regions = traced.writes.iter().filter_map(|it| it.region.as_ref());
            let mismatches = (judgements.iter().zip(regions).enumerate()).filter_map(
                |(write, (judgement, region))| {
                    Mismatch::of(write, region.view.ty(), judgement, &options)
                },
            );
            let passed = (judgements.iter()).filter(|it| it.verdict <= Verdict::Rounding);
            Judged {
                verdict: (judgements.iter().map(|it| it.verdict).max()).unwrap_or(Verdict::Exact),
                reason: (judgements.iter()).find_map(|it| Some(it.reason.as_ref()?.to_string())),
                mismatches: mismatches.collect(),
                may_overflow: alarm.has_rung(),
                strays: Vec::new(),
                unbounded: passed.map(|it| it.counts.unchecked).sum(),
            }
        });
        if !traced.strays.is_empty() {
            (judged.verdict, judged.strays) = (Verdict::Wrong, traced.strays.clone());
        }
        judged
    }

    /// `options`, with TF32 allowed only if this dispatch runs on CUDA.
    pub fn options_for(&self, dispatch: &Dispatch, options: &Options) -> Options {
        let objects = &self.program.run.objects;
        let executable = objects.executable(objects.kernels()[dispatch.kernel].executable);
        let mut options = *options;
        options.allowances.tf32 &= executable.and_then(|it| it.gpu_driver()) == Some(devices::CUDA);
        options
    }
}

impl Mismatch {
    fn of(write: usize, ty: &ShapedType, judgement: &Judgement, options: &Options) -> Option<Self> {
        let is_alarm = judgement.verdict >= Verdict::Suspect;
        let worst = judgement.worst.as_ref().filter(|_| is_alarm)?;
        let counts = &judgement.counts;
        let is_sample = options.sample.is_some() && counts.total() < ty.count();
        let alarms = judgement.alarms().map(|(index, _)| index as u64);
        Some(Self {
            write,
            dtype: ty.dtype(),
            shape: ty.shape().to_vec(),
            checked: counts.total() - counts.unchecked,
            wrong: counts.wrong,
            suspect: counts.suspect,
            pattern: Pattern::of(ty.shape(), alarms, is_sample),
            worst: WorstElement {
                index: ty.coordinates(worst.index as u64),
                value: worst.actual,
                expected: worst.expected,
                bound: tensor::Number(worst.bound),
                typical: tensor::Number(worst.typical),
            },
        })
    }
}
