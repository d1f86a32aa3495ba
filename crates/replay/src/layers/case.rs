//! The evidence that the blame and the findings are drawn from.

use halscope_tensor::ShapedType;

use super::matching::{Matcher, Written};
use super::pairing::{Pair, Pairing};
use crate::cause::Standing;
use crate::{Result, Values};

/// Fewer pairs than this are too often in the reference's order by chance.
pub(super) const MIN_PAIRS_IN_ORDER: usize = 3;
/// The layers count as ordered if at most one agreeing pair in this many is out of order.
const MIN_PAIRS_PER_INVERSION: usize = 20;

/// Runs the capture again, and returns the tensors that the dispatch with this index wrote.
pub(super) type WrittenAgain<'w> = dyn FnMut(usize) -> Result<Vec<(ShapedType, Values)>> + 'w;

/// The judged pairs, and what they say of each dispatch.
pub(super) struct Case<'c> {
    pub(super) matcher: Matcher<'c>,
    pub(super) pairing: Pairing<'c>,
    /// For each dispatch, whether it agrees with a layer, or a later agreement shows that it is right.
    pub(super) is_cleared: Vec<bool>,
    /// For each dispatch, the latest layer that agrees with it or with a dispatch that leads to it.
    pub(super) reached: Vec<Option<usize>>,
    /// Whether the values bear out the order of the layers.
    pub(super) is_in_order: bool,
}

impl<'c> Case<'c> {
    pub(super) fn new(matcher: Matcher<'c>, pairing: Pairing<'c>) -> Self {
        let work = pairing.work;
        let mut reached = vec![None; work.len()];
        let (mut agreeing, mut out_of_order) = (0, 0);
        let mut pairs = pairing
            .pairs
            .iter()
            .filter(|it| it.is_sure_agreement())
            .peekable();
        for (dispatch, each) in work.iter().enumerate() {
            let before = each.sources.iter().filter_map(|&at| reached[at]).max();
            reached[dispatch] = before;
            while let Some(pair) = pairs.next_if(|it| it.dispatch == dispatch) {
                let layer = Some(matcher.groups[pair.found.group].layers[0]);
                (agreeing, out_of_order) =
                    (agreeing + 1, out_of_order + usize::from(layer < before));
                reached[dispatch] = reached[dispatch].max(layer);
            }
        }
        let is_cleared = cleared_dispatches(&matcher, &pairing);
        let is_in_order = out_of_order * MIN_PAIRS_PER_INVERSION <= agreeing
            && (matcher.reference.is_ordered || agreeing >= MIN_PAIRS_IN_ORDER);
        Self {
            matcher,
            pairing,
            is_cleared,
            reached,
            is_in_order,
        }
    }

    /// The latest layer that agrees with any dispatch.
    pub(super) fn latest_agreeing(&self) -> Option<usize> {
        self.reached.iter().copied().max().flatten()
    }

    /// The pair in which this dispatch departs.
    pub(super) fn departing_pair(&self, dispatch: usize) -> Option<&Pair> {
        let mut pairs = self.pairing.pairs.iter();
        pairs.find(|it| it.dispatch == dispatch && it.standing == Standing::Differs)
    }

    /// For each group, whether a dispatch is still to be found for it.
    pub(super) fn open_groups(&self) -> Vec<bool> {
        let mut is_open = Vec::from_iter(self.matcher.groups.iter().map(|it| !it.is_input));
        for pair in &self.pairing.pairs {
            let is_settled = !pair.is_dismissed() || self.is_cleared[pair.dispatch];
            is_open[pair.found.group] &= !is_settled;
        }
        is_open
    }

    /// Pairs a written tensor with a group, in place of any other pair that the group is in.
    pub(super) fn force(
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

/// For each dispatch, whether it agrees or leads to one that does. An index, such as an argmax, is
/// often right though the floats that it came from are wrong, so it clears only work on integers.
fn cleared_dispatches(matcher: &Matcher<'_>, pairing: &Pairing<'_>) -> Vec<bool> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum ClearedBy {
        Nothing,
        Integers,
        RealNumbers,
    }
    let work = pairing.work;
    let mut writes_floats = vec![false; work.len()];
    for tensor in &matcher.written {
        writes_floats[tensor.dispatch] |= tensor.ty.dtype().is_float();
    }
    let mut cleared_by = vec![ClearedBy::Nothing; work.len()];
    for pair in pairing.pairs.iter().filter(|it| it.is_sure_agreement()) {
        let dtype = matcher.reference.layers[pair.found.layer].ty.dtype();
        let evidence = match dtype.stands_for_reals() {
            true => ClearedBy::RealNumbers,
            false => ClearedBy::Integers,
        };
        cleared_by[pair.dispatch] = cleared_by[pair.dispatch].max(evidence);
    }
    for dispatch in (0..work.len()).rev() {
        let evidence = cleared_by[dispatch];
        for &source in &work[dispatch].sources {
            if evidence == ClearedBy::RealNumbers || !writes_floats[source] {
                cleared_by[source] = cleared_by[source].max(evidence);
            }
        }
    }
    Vec::from_iter(cleared_by.iter().map(|&it| it != ClearedBy::Nothing))
}
