//! Naming the dispatch that departs, even if what it wrote resembles no layer.

use halscope_tensor::DType;

use super::case::{Case, WrittenAgain};
use super::matching::Matcher;
use super::pairing::{Pair, Pairing};
use super::{Departure, Findings, Work};
use crate::Result;
use crate::cause::Standing;

/// A departure by fewer roundings than this is faint, and gives way to a greater jump after it.
const MAX_FAINT_ROUNDINGS: f64 = 100.0;

/// `narrow` is the narrowest type that the kernels compute in. `is_finished` says that the program
/// ran to its end.
pub(super) fn judge(
    matcher: Matcher<'_>,
    work: &[Work],
    narrow: Option<DType>,
    is_finished: bool,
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
        is_by_position = !case.matcher.written[written]
            .similar_groups
            .contains(&group);
    }
    let Some(seen) = first else {
        return Ok(case.findings(None, is_finished));
    };

    // `layer_at` is the dispatch whose pair names the layer, since the culprit may have none.
    let (mut dispatch, mut layer_at, mut suspects) = (seen, seen, case.suspects(&[seen]));
    if let Some(earlier) = case.unrecognisable_before(seen, is_by_position) {
        (dispatch, layer_at, is_by_position) = (earlier.dispatch, earlier.dispatch, true);
        if let Some((written, group)) = earlier.partners {
            let pair = case.force(written, group, written_again)?;
            (pair.standing, layer_at) = (Standing::Differs, pair.dispatch);
        }
        match earlier.is_expected {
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
    Ok(case.findings(Some(departure), is_finished))
}

impl Case<'_> {
    /// The dispatch at which the error jumps most, unless one before it departs beyond doubt. It is
    /// marked as departing, and the pairs before it as agreeing.
    fn first_departing(&mut self) -> Option<usize> {
        let Pairing {
            pairs,
            diagnosis,
            precision,
            ..
        } = &mut self.pairing;
        let first = pairs.iter().find(|it| it.standing == Standing::Differs)?;
        let is_faint =
            first.found.difference.noise_level() < MAX_FAINT_ROUNDINGS * precision.rounding();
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
}
