//! Which dispatches do not compute what their IR says.

use std::iter;

use halscope_analysis::{FailedCalls, Selector};
use halscope_reference::{Allowances, Options, Sample, Verdict};
use halscope_replay::{Judged, Progress, Replay, Tracer};
use halscope_tensor::DType;
use serde::Serialize;

use super::explain::out_of_range;
use super::{Hazards, OutOfRange, Place, Replayer, RunFailure};
use crate::{Error, ReplayError, Result, SourceLine};

/// What to verify, and how strictly.
#[derive(Clone)]
pub struct VerifyOptions {
    /// The dispatches.
    pub selector: Selector,
    /// The verdicts that are findings, besides `wrong`.
    pub deny: Vec<Verdict>,
    /// Checks only so many elements of each result, and its edges.
    pub sample: Option<Sample>,
    /// The errors that are allowed beyond rounding. TF32 is allowed only on a device that has it.
    pub allowances: Allowances,
    /// How many bytes on either side of each result must stay as they are.
    pub guard: u64,
    /// Holds the values of every operation against this type too.
    pub narrow: Option<DType>,
    /// Told the step of each dispatch that has been judged.
    pub on_progress: Option<Progress>,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self {
            selector: Selector::default(),
            deny: Vec::new(),
            sample: None,
            allowances: Allowances {
                tf32: true,
                ..Allowances::default()
            },
            guard: 4096,
            narrow: None,
            on_progress: None,
        }
    }
}

/// The verdict on each chosen dispatch.
#[derive(Debug, Serialize)]
pub struct Verification {
    /// Whether the whole run was replayed, some dispatch was checked, and no fault was found.
    pub passes: bool,
    /// The first dispatch that is wrong, or has a verdict that is denied.
    pub first: Option<Place>,
    /// How many have each verdict.
    pub counts: VerdictCounts,
    /// In execution order. Those that the replay did not reach are `unchecked`.
    pub dispatches: Vec<VerifiedDispatch>,
    /// The operations whose values do not fit their own type, or the narrow one.
    #[serde(flatten)]
    pub hazards: Hazards,
    /// How many elements of each result were checked besides its edges, unless all were.
    pub sample: Option<usize>,
    /// How many elements had too wide a bound to be checked, in results that pass all the same.
    pub unbounded_elements: u64,
    /// Whether the file is damaged, so that the run may have had more dispatches.
    pub damaged: bool,
    /// The failed call that ended the recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
    /// Why the replay ended early, if it did.
    pub failure: Option<RunFailure>,
    /// The same, as an error.
    #[serde(skip)]
    pub error: Option<ReplayError>,
}

/// One dispatch and its verdict.
#[derive(Clone, Debug, Serialize)]
pub struct VerifiedDispatch {
    /// The dispatch.
    #[serde(flatten)]
    pub place: Place,
    /// The verdict, and its grounds.
    #[serde(flatten)]
    pub judged: Judged,
    /// The line that it was compiled from, unless it has passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_line: Option<SourceLine>,
    /// An index out of range, if that is why it has not passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_range: Option<OutOfRange>,
}

/// How many dispatches have each [`Verdict`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct VerdictCounts {
    /// Equal to the reference, rounded.
    pub exact: u64,
    /// Within the typical error.
    pub rounding: u64,
    /// Far beyond the typical error, but within the worst case.
    pub suspect: u64,
    /// Beyond the worst case, or written outside the results.
    pub wrong: u64,
    /// Not judged, in whole or in part.
    pub unchecked: u64,
}

impl VerdictCounts {
    fn add(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Exact => &mut self.exact,
            Verdict::Rounding => &mut self.rounding,
            Verdict::Suspect => &mut self.suspect,
            Verdict::Wrong => &mut self.wrong,
            Verdict::Unchecked => &mut self.unchecked,
        } += 1;
    }
}

impl Replayer {
    /// Judges each chosen dispatch against its IR, while the runner works ahead. A replay that ends
    /// early is a part of the answer, since the verdicts until then stand.
    pub fn verify(&self, options: &VerifyOptions) -> Result<Verification> {
        if !self.has_ir() {
            let name = self.session().name();
            return Err(Error::NothingToVerifyAgainst { name });
        }
        let chosen = self.choose(&options.selector)?;
        let mut answer = Verification {
            passes: false,
            first: None,
            counts: VerdictCounts::default(),
            dispatches: Vec::new(),
            hazards: Hazards::new(options.narrow),
            sample: options.sample.map(|sample| sample.count),
            unbounded_elements: 0,
            damaged: !self.damage()?.is_empty(),
            recorded_failure: self.recorded_failure(),
            failure: None,
            error: None,
        };
        self.with(|replay| {
            answer.error = self.judge_each(replay, options, &mut answer).err();
            answer.failure = answer.error.as_ref().map(|error| self.failure(error));
            if answer.failure.is_some() {
                self.add_unreached(replay, &chosen, &mut answer);
            }
        });
        let has_checked = answer.counts.unchecked < answer.dispatches.len() as u64;
        answer.passes = has_checked && answer.is_complete() && !answer.has_finding();
        Ok(answer)
    }

    fn judge_each(
        &self,
        replay: &Replay<'_>,
        options: &VerifyOptions,
        answer: &mut Verification,
    ) -> Result<(), ReplayError> {
        let reference = Options {
            allowances: options.allowances,
            sample: options.sample,
            ..Options::default()
        };
        let tracer = Tracer::new(replay, &options.selector, None);
        let mut tracer = tracer.with_reads(replay).guarded(options.guard);
        for traced in iter::from_fn(|| tracer.next(replay)) {
            let traced = traced?;
            let judged = replay.judge(&traced, &reference);
            let (verdict, place) = (judged.verdict, self.place(traced.dispatch.step));
            if verdict == Verdict::Wrong || options.deny.contains(&verdict) {
                answer.first.get_or_insert_with(|| place.clone());
            }
            let source = || replay.program.source(&traced.dispatch);
            let source = (verdict > Verdict::Rounding).then(source).flatten();
            let wild_index =
                (verdict > Verdict::Rounding).then(|| out_of_range(replay, &traced, &reference));
            if options.narrow.is_some() || judged.may_overflow {
                answer.hazards.add(self, replay, &traced, &reference);
            }
            answer.add(
                place,
                judged,
                source.map(SourceLine::from),
                wild_index.flatten(),
            );
            if let Some(on_progress) = &options.on_progress {
                on_progress(traced.dispatch.step);
            }
        }
        Ok(())
    }

    /// Adds the chosen dispatches that the replay did not reach, as unchecked. They are no findings
    /// even if that verdict is denied, since the machine may be why the replay ended.
    fn add_unreached(&self, replay: &Replay<'_>, chosen: &[bool], answer: &mut Verification) {
        let dispatches = (replay.program.dispatches()).filter(|it| chosen[it.index as usize]);
        let crashed = answer
            .failure
            .as_ref()
            .and_then(|it| Some(it.at.as_ref()?.step));
        for dispatch in dispatches.skip(answer.dispatches.len()) {
            let reason = match crashed == Some(dispatch.step) {
                true => "the runner died in it",
                false => "the replay ended before it",
            };
            let source = replay.program.source(&dispatch).map(SourceLine::from);
            let judged = Judged::unchecked(reason.into());
            let error = answer
                .error
                .as_ref()
                .filter(|_| crashed == Some(dispatch.step));
            let wild_index = error.and_then(|error| self.out_of_range_at(error));
            answer.add(self.place(dispatch.step), judged, source, wild_index);
        }
    }
}

impl Verification {
    fn add(
        &mut self,
        place: Place,
        judged: Judged,
        source_line: Option<SourceLine>,
        out_of_range: Option<OutOfRange>,
    ) {
        self.counts.add(judged.verdict);
        self.unbounded_elements += judged.unbounded;
        self.dispatches.push(VerifiedDispatch {
            place,
            judged,
            source_line,
            out_of_range,
        });
    }

    /// The first dispatch whose verdict is `wrong`.
    pub fn first_wrong(&self) -> Option<&VerifiedDispatch> {
        (self.dispatches.iter()).find(|it| it.judged.verdict == Verdict::Wrong)
    }

    /// Whether a dispatch uses an index out of range.
    pub fn has_wild_index(&self) -> bool {
        self.dispatches.iter().any(|it| it.out_of_range.is_some())
    }

    /// Whether a fault was found that may well be why a later kernel crashes.
    pub fn may_explain_failure(&self) -> bool {
        self.counts.wrong > 0 || self.has_wild_index()
    }

    /// Whether a verdict, an overflow or an index shows a fault.
    pub fn has_finding(&self) -> bool {
        self.first.is_some() || self.hazards.has_overflow() || self.has_wild_index()
    }

    /// Whether the chosen dispatches are known to be all that the recorded run had, and all ran.
    pub fn is_complete(&self) -> bool {
        !self.damaged && self.recorded_failure.is_none() && self.failure.is_none()
    }
}
