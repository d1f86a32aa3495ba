//! Naming the dispatch that departs, even if what it wrote resembles no layer.

use halscope_tensor::{DType, ShapedType};

use super::matching::{Matcher, Written};
use super::pairing::{Pair, Pairing};
use super::{Departure, Findings, Work};
use crate::cause::Standing;
use crate::{Result, Values};

/// A departure by fewer roundings than this gives way to a greater jump after it.
const FAINT: f64 = 100.0;
/// So few pairs are in the reference's order by chance too often.
pub(super) const MIN_PAIRS_IN_ORDER: usize = 3;

/// Gives once more the tensors that a dispatch wrote.
pub(super) type WrittenAgain<'w> = dyn FnMut(usize) -> Result<Vec<(ShapedType, Values)>> + 'w;

/// `narrow` is the narrowest type that the kernels compute in.
pub(super) fn judge(
    matcher: Matcher<'_>,
    work: &[Work],
    narrow: Option<DType>,
    written_again: &mut WrittenAgain<'_>,
) -> Result<Findings> {
    let pairing = Pairing::new(&matcher, work, narrow);
    let mut case = Case::new(matcher, pairing);
    let mut first = case.first_departing();
    let mut is_by_position = false;
    if first.is_none()
        && let Some((written, group)) = case.wrong_result().or_else(|| case.lost_tail())
    {
        case.force(written, group, written_again)?;
        case.pairing.judge(&case.matcher);
        first = case.first_departing();
        is_by_position = !case.matcher.written[written].likes.contains(&group);
    }
    let Some(seen) = first else {
        return Ok(case.findings(None));
    };

    let (mut dispatch, mut layer_at, mut suspects) = (seen, seen, case.suspects(&[seen]));
    if let Some(far) = case.far_off(seen, is_by_position) {
        (dispatch, layer_at, is_by_position) = (far.dispatch, far.dispatch, true);
        if let Some((written, group)) = far.partners {
            let pair = case.force(written, group, written_again)?;
            (pair.standing, layer_at) = (Standing::Differs, pair.dispatch);
        }
        match far.is_expected {
            true => suspects = case.suspects(&[dispatch]),
            false => {
                suspects.retain(|&other| other != dispatch);
                suspects.push(seen);
            }
        }
    }
    let layer = |pair: &Pair| case.matcher.groups[pair.found.group].layers[0];
    let departure = Departure {
        dispatch: dispatch as u64,
        layer: case.departing_pair(layer_at).map(layer),
        is_by_position,
        may_be_input: !case.matcher.has_same_inputs
            && (work[dispatch].reads_input || case.reached[dispatch].is_none()),
        suspects: suspects.iter().map(|&at| at as u64).collect(),
    };
    Ok(case.findings(Some(departure)))
}

/// All the evidence.
pub(super) struct Case<'c> {
    pub(super) matcher: Matcher<'c>,
    pub(super) pairing: Pairing<'c>,
    /// For each dispatch, whether it agrees or all that it wrote went into one that does.
    pub(super) is_cleared: Vec<bool>,
    /// For each dispatch, the latest layer that agrees on the way to it, or with it.
    pub(super) reached: Vec<Option<usize>>,
    /// Whether the values bear out the order of the layers.
    pub(super) is_in_order: bool,
}

impl<'c> Case<'c> {
    fn new(matcher: Matcher<'c>, pairing: Pairing<'c>) -> Self {
        let work = pairing.work;
        let (mut is_cleared, mut reached) = (vec![false; work.len()], vec![None; work.len()]);
        let (mut agreeing, mut out_of_order) = (0, 0);
        let mut pairs = pairing.pairs.iter().filter(|it| agrees(it)).peekable();
        for (dispatch, each) in work.iter().enumerate() {
            let before = each.sources.iter().filter_map(|&at| reached[at]).max();
            reached[dispatch] = before;
            while let Some(pair) = pairs.next_if(|it| it.dispatch == dispatch) {
                let layer = Some(matcher.groups[pair.found.group].layers[0]);
                (agreeing, out_of_order) =
                    (agreeing + 1, out_of_order + usize::from(layer < before));
                (is_cleared[dispatch], reached[dispatch]) = (true, reached[dispatch].max(layer));
            }
        }
        for dispatch in (0..work.len()).rev() {
            if is_cleared[dispatch] {
                (work[dispatch].sources.iter()).for_each(|&at| is_cleared[at] = true);
            }
        }
        let is_in_order = out_of_order * 20 <= agreeing
            && (matcher.reference.is_ordered || agreeing >= MIN_PAIRS_IN_ORDER);
        Self {
            matcher,
            pairing,
            is_cleared,
            reached,
            is_in_order,
        }
    }

    /// The dispatch that the shared rule blames, unless one before it departs beyond doubt.
    fn first_departing(&mut self) -> Option<usize> {
        let Pairing {
            pairs,
            diagnosis,
            precision,
            ..
        } = &mut self.pairing;
        let first = pairs.iter().find(|it| it.standing == Standing::Differs)?;
        let is_faint = first.found.difference.noise_level() < FAINT * precision.rounding();
        let jump = diagnosis
            .jump
            .map(|it| it.node)
            .filter(|_| !self.matcher.tolerance.is_given());
        let dispatch = jump
            .filter(|&at| at < first.dispatch || is_faint)
            .unwrap_or(first.dispatch);
        for pair in pairs
            .iter_mut()
            .filter(|it| it.dispatch < dispatch && it.is_evidence())
        {
            pair.standing = Standing::Agrees;
        }
        let own = pairs
            .iter_mut()
            .filter(|it| it.dispatch == dispatch && it.is_evidence());
        own.max_by(|a, b| a.found.error.total_cmp(&b.found.error))?
            .standing = Standing::Differs;
        Some(dispatch)
    }

    pub(super) fn departing_pair(&self, dispatch: usize) -> Option<&Pair> {
        let mut pairs = self.pairing.pairs.iter();
        pairs.find(|it| it.dispatch == dispatch && it.standing == Standing::Differs)
    }

    /// For each group, whether a dispatch is still to be found for it.
    pub(super) fn open_groups(&self) -> Vec<bool> {
        let mut is_open = Vec::from_iter(self.matcher.groups.iter().map(|it| !it.is_input));
        for pair in &self.pairing.pairs {
            let is_settled = pair.standing != Standing::Healed || self.is_cleared[pair.dispatch];
            is_open[pair.found.group] &= !is_settled;
        }
        is_open
    }

    /// Pairs a written tensor with a group, in place of any other pair that the group is in.
    fn force(
        &mut self,
        written: usize,
        group: usize,
        again: &mut WrittenAgain<'_>,
    ) -> Result<&mut Pair> {
        let Written {
            dispatch, position, ..
        } = self.matcher.written[written];
        let tensors = again(dispatch)?;
        // Without IR a tensor is what changed, which may be something else in another run.
        let ty = self.matcher.written[written].ty.clone();
        let bytes = tensors
            .get(position)
            .filter(|it| it.0 == ty)
            .map(|it| it.1.clone());
        let bytes = bytes.unwrap_or_else(|| vec![0; ty.byte_len() as usize].into());
        let found =
            (self.matcher).force(written, (&ty, &bytes), &self.pairing.work[dispatch], group);
        let pairs = &mut self.pairing.pairs;
        pairs.retain(|it| it.found.group != group);
        let at = pairs.partition_point(|it| it.dispatch <= dispatch);
        let pair = Pair {
            found,
            dispatch,
            is_ambiguous: false,
            is_named: false,
            standing: Standing::Agrees,
        };
        pairs.insert(at, pair);
        Ok(&mut pairs[at])
    }
}

pub(super) fn agrees(pair: &Pair) -> bool {
    pair.standing == Standing::Agrees && pair.is_evidence()
}
