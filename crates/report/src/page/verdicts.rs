//! What verifying the dispatches found.

use std::collections::BTreeMap;
use std::ops::Range;

use halscope_session::{
    Fit, Hazard, Verdict, VerdictCounts, Verification, VerifiedDispatch, mismatch_lines,
};
use serde::Serialize;

use super::Measures;
use super::heat::Heat;

/// Once grounds fill this much of the page, further dispatches have only their verdict.
const MAX_GROUND_BYTES: usize = 1_000_000;

/// The most sentences of one kind about one dispatch.
const MAX_GROUNDS: usize = 8;

/// How many wrong dispatches are kept in full in a long capture, whatever else is.
const MAX_LANDMARKS: usize = 16;

#[derive(Serialize)]
pub(super) struct Verdicts {
    counts: VerdictCounts,
    /// The first step with each verdict.
    first: BTreeMap<Verdict, u64>,
    first_overflow: Option<u64>,
    first_wild_index: Option<u64>,
    unbounded_elements: u64,
    /// Whether the run was all there, and was replayed to its end.
    complete: bool,
    failure: Option<String>,
    #[serde(skip)]
    dispatches: BTreeMap<u64, (Verdict, Vec<Ground>)>,
}

/// One reason for a verdict.
#[derive(Serialize)]
pub(super) struct Ground {
    lines: Vec<String>,
    /// How many elements are wrong or suspect in each block of a result.
    heat: Option<Heat>,
}

impl Ground {
    fn remark(line: String) -> Self {
        Self {
            lines: vec![line],
            heat: None,
        }
    }

    fn size(&self) -> usize {
        self.lines.iter().map(String::len).sum::<usize>() + self.heat.as_ref().map_or(0, Heat::size)
    }
}

impl Measures {
    /// Adds the verdicts, with as many of their grounds as there is room for, the gravest first.
    pub(super) fn add_verdicts(&mut self, found: &Verification) {
        let mut overflows = BTreeMap::<u64, Vec<&Hazard>>::new();
        for hazard in (found.hazards.hazards.iter()).filter(|it| it.kind == Fit::Overflow) {
            overflows.entry(hazard.place.step).or_default().push(hazard);
        }
        let mut gravest_first = Vec::from_iter(&found.dispatches);
        gravest_first.sort_by_key(|it| std::cmp::Reverse(it.judged.verdict));
        let (mut first, mut dispatches, mut bytes) = (BTreeMap::new(), BTreeMap::new(), 0);
        for dispatch in gravest_first {
            let (step, verdict) = (dispatch.place.step, dispatch.judged.verdict);
            let is_first = *first.entry(verdict).or_insert(step) == step;
            let grounds = match is_first || bytes < MAX_GROUND_BYTES {
                true => grounds(dispatch, overflows.get(&step).map_or(&[], |it| it)),
                false => Vec::new(),
            };
            bytes += grounds.iter().map(Ground::size).sum::<usize>();
            dispatches.insert(step, (verdict, grounds));
        }
        let wild = (found.dispatches.iter()).find(|it| it.out_of_range.is_some());
        self.verify = Some(Verdicts {
            counts: found.counts,
            first,
            first_overflow: overflows.into_keys().next(),
            first_wild_index: wild.map(|it| it.place.step),
            unbounded_elements: found.unbounded_elements,
            complete: found.is_complete(),
            failure: found.failure.as_ref().map(|it| it.message.clone()),
            dispatches,
        });
    }
}

fn grounds(dispatch: &VerifiedDispatch, overflows: &[&Hazard]) -> Vec<Ground> {
    let mismatches = dispatch.judged.mismatches.iter().map(|it| Ground {
        lines: mismatch_lines(it).into(),
        heat: Some(Heat::of_marks(&it.shape, &it.pattern.map)),
    });
    let remarks = dispatch.remarks().into_iter().take(MAX_GROUNDS);
    let overflows = (overflows.iter().take(MAX_GROUNDS)).map(|it| it.overflow_text());
    (mismatches.take(MAX_GROUNDS))
        .chain(remarks.chain(overflows).map(Ground::remark))
        .collect()
}

impl Verdicts {
    pub(super) fn landmarks(&self) -> impl Iterator<Item = u64> {
        let wrong = (self.dispatches.iter()).filter(|(_, (verdict, _))| *verdict == Verdict::Wrong);
        let doubted = self.first.range(Verdict::Unchecked..);
        (wrong.map(|(&step, _)| step).take(MAX_LANDMARKS))
            .chain(doubted.map(|(_, &step)| step))
            .chain(self.first_overflow)
            .chain(self.first_wild_index)
    }

    /// How many of some steps have each verdict.
    pub(super) fn within(&self, steps: Range<u64>) -> BTreeMap<Verdict, u64> {
        let mut counts = BTreeMap::new();
        for (_, (verdict, _)) in self.dispatches.range(steps) {
            *counts.entry(*verdict).or_default() += 1;
        }
        counts
    }

    pub(super) fn grounds(&self, step: u64) -> &[Ground] {
        (self.dispatches.get(&step)).map_or(&[], |(_, grounds)| grounds)
    }
}
