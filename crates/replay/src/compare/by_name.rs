//! Comparing dispatches without IR.
//!
//! The pairs come from `diff`, which goes by names and code. A name does not promise the same
//! tensor, though: one compiler fuses what the other leaves to the next dispatch, or lays a tensor
//! out in tiles. So the values must bear a pair out. If they do not, its dispatches are reported
//! as unpaired, not as a difference.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;

use halscope_analysis::align;
use halscope_tensor::ShapedType;

use super::{Comparison, Pair, Reading, Side, TensorDifference, comparable_type, measure};
use crate::tensors::{ALIGNMENT, Hint};
use crate::{Basis, Program, Result, Traced, Write};

/// How many unpaired dispatches after a pair are tried in its place.
const MAX_STAND_INS: usize = 4;

/// Takes apart the pairs that differ only because two compilers fused differently.
///
/// A pair is marked as possibly regrouped if it is beside an unpaired dispatch, or if the next pair
/// agrees again. It is taken apart if, in addition, the results agree, or if that agreeing pair
/// waits for this one alone.
pub(super) fn unpair_regrouped(comparison: &mut Comparison, a: &Program<'_>) {
    let outputs = &comparison.outputs;
    let results_agree = !outputs.is_empty() && outputs.iter().all(|output| output.agrees);
    let mut unpaired = (comparison.unpaired.each_ref())
        .map(|side| HashSet::<u64>::from_iter(side.iter().map(|dispatch| dispatch.index)));
    let mut pairs = mem::take(&mut comparison.pairs).into_iter().peekable();
    while let Some(mut pair) = pairs.next() {
        let ours = &pair.dispatches[0];
        let next_agrees = pairs.peek().is_some_and(|next| {
            next.dispatches[0].index == ours.index + 1 && next.worst.is_some() && next.agrees()
        });
        let is_beside_unpaired = (pair.dispatches.iter().zip(&unpaired)).any(|(it, unpaired)| {
            unpaired.contains(&(it.index + 1)) || unpaired.contains(&it.index.wrapping_sub(1))
        });
        pair.may_be_regrouped = is_beside_unpaired || next_agrees;
        let is_regrouped =
            (pair.may_be_regrouped && results_agree) || (next_agrees && !a.is_unordered(ours.step));
        if pair.agrees() || !is_regrouped {
            comparison.pairs.push(pair);
            continue;
        }
        for (side, dispatch) in pair.dispatches.into_iter().enumerate() {
            unpaired[side].insert(dispatch.index);
            comparison.unpaired[side].push(dispatch);
        }
    }
}

/// Between the given pairs, also tries the dispatches that have the same operation and shape, as
/// when only the element types or the tiling differ.
fn with_pairs_by_shape(paired: &[[u64; 2]], names: &[Vec<&str>; 2]) -> Vec<[usize; 2]> {
    let outlines = |side: usize, range: Range<usize>| -> Vec<_> {
        let hints = names[side][range].iter().map(|name| Hint::of(name));
        hints.map(|hint| (hint.operation, hint.shapes)).collect()
    };
    let ends = names.each_ref().map(Vec::len);
    // A torn capture runs fewer dispatches than it holds.
    let paired = (paired.iter().map(|pair| pair.map(|index| index as usize)))
        .take_while(|pair| pair[0] < ends[0] && pair[1] < ends[1]);
    let (mut pairs, mut from) = (Vec::new(), [0, 0]);
    for to in paired.chain([ends]) {
        if from[0] < to[0] && from[1] < to[1] {
            let [ours, theirs] = [0, 1].map(|side| outlines(side, from[side]..to[side]));
            // A name that gives no shape says too little, unless the two run in step.
            let in_step = ours.len() == theirs.len();
            let by_outline = align(&ours, &theirs);
            let alike = (by_outline.pairs()).filter(|&(a, _)| in_step || !ours[a].1.is_empty());
            pairs.extend(alike.map(|(a, b)| [from[0] + a, from[1] + b]));
        }
        pairs.extend((to != ends).then_some(to));
        from = to.map(|index| index + 1);
    }
    pairs
}

pub(super) fn compare(
    comparison: &mut Comparison,
    programs: [&dyn Side; 2],
    paired: &[[u64; 2]],
    reading: Reading<'_>,
) -> Result<()> {
    let names = programs.map(|side| Vec::from_iter(side.kernel_names()));
    let aligned = with_pairs_by_shape(paired, &names);
    let mut tracers =
        programs.map(|side| side.traced(vec![true; side.dispatch_count()], reading.given));
    let ends = programs.map(Side::dispatch_count);
    let is_restructured = ends.iter().any(|&end| end != aligned.len());
    let mut taken = [0; 2];
    for (at, indices) in aligned.iter().enumerate() {
        let next = aligned.get(at + 1).unwrap_or(&ends);
        // For each side: the paired dispatch, and the first few unpaired ones after it.
        let mut traced = [Vec::new(), Vec::new()];
        for side in 0..2 {
            for index in taken[side]..next[side] {
                let Some(item) = comparison.unless_dead(side, tracers[side].next())? else {
                    return Ok(());
                };
                if (indices[side]..=indices[side] + MAX_STAND_INS).contains(&index) {
                    traced[side].push(item);
                } else {
                    comparison.unpaired[side].push(item.dispatch);
                }
            }
        }
        taken = *next;

        let [ours, theirs] = &traced;
        let direct = pair(&ours[0], &theirs[0], reading);
        // What one compiler fused in, the other may have left to a dispatch that follows.
        let stand_in = || {
            let later_b = theirs[1..].iter().map(|theirs| (&ours[0], theirs));
            let later_a = ours[1..].iter().map(|ours| (ours, &theirs[0]));
            let mut pairs = later_b
                .chain(later_a)
                .filter_map(|(a, b)| pair(a, b, reading));
            pairs.find(|p| p.agrees() && p.worst.is_some())
        };
        let is_rearranged = |pair: &Pair| {
            let tensor = pair.worst.as_ref();
            is_restructured && tensor.is_some_and(|m| m.difference.is_rearrangement())
        };
        let chosen = match direct {
            Some(pair) if pair.agrees() => Some(pair),
            direct => stand_in().or(direct.filter(|pair| !is_rearranged(pair))),
        };
        for (side, traced) in traced.iter().enumerate() {
            let paired = chosen.as_ref().map(|pair| pair.dispatches[side].index);
            let rest = traced.iter().filter(|t| Some(t.dispatch.index) != paired);
            comparison.unpaired[side].extend(rest.map(|t| t.dispatch.clone()));
        }
        comparison.pairs.extend(chosen);
    }
    for side in 0..2 {
        comparison.unpaired[side].extend(programs[side].dispatches().skip(taken[side]));
    }
    Ok(())
}

/// Compares what two dispatches wrote, unless the tensors cannot be matched.
pub(super) fn pair(a: &Traced, b: &Traced, reading: Reading<'_>) -> Option<Pair> {
    let matched = (a.writes.iter().zip(&b.writes)).map(|(a, b)| match_writes(a, b, reading));
    let matched: Option<Vec<TensorDifference>> = (a.writes.len() == b.writes.len())
        .then(|| matched.collect())
        .flatten();
    let tensors = matched.or_else(|| match_in_place(a, b, reading))?;
    Some(Pair::new([a, b], tensors, reading.rule))
}

fn match_writes(a: &Write, b: &Write, reading: Reading<'_>) -> Option<TensorDifference> {
    let (dtype, other) = (a.ty.dtype(), b.ty.dtype());
    if let Some(doubtful) = [a, b].iter().position(|w| w.basis == Basis::ValuesAlone) {
        let other = [b, a][doubtful];
        let ty = comparable_type(&other.ty, other.basis, &other.values);
        return (a.values.len() == b.values.len())
            .then(|| measure(&ty, &a.values, (ty.dtype(), &b.values), reading));
    }
    if a.ty.count() == b.ty.count() {
        return Some(measure(&a.ty, &a.values, (other, &b.values), reading));
    }
    // Unless a name gives the extent, values that stayed the same at one end shorten a write.
    let shorter = if a.values.len() < b.values.len() {
        a
    } else {
        b
    };
    if shorter.is_shaped || dtype != other {
        return None;
    }
    let reach = |write: &Write| write.values.len() + write.span.offset as usize % ALIGNMENT;
    let length = reach(a).max(reach(b));
    let (ours, theirs) = (a.widened(length)?, b.widened(length)?);
    let ty = ShapedType::flat(dtype, &ours);
    Some(measure(&ty, &ours, (dtype, &theirs), reading))
}

/// Where both dispatches were given the same layout, compares what either wrote with the same
/// place on the other side. That catches a kernel which writes less than it should.
fn match_in_place(a: &Traced, b: &Traced, reading: Reading<'_>) -> Option<Vec<TensorDifference>> {
    let layout = |traced: &Traced| {
        let lengths: Vec<u64> = traced.snapshots.iter().map(|s| s.span.length).collect();
        (lengths, traced.dispatch.constants.clone())
    };
    // What has IR is watched by the tensor, and has no snapshots.
    if layout(a) != layout(b) || a.snapshots.is_empty() {
        return None;
    }
    let tensors = [a, b].into_iter().flat_map(|side| {
        side.writes.iter().filter_map(|write| {
            let at = (side.snapshots.iter()).position(|s| s.span.contains(&write.span))?;
            let range = write.start()..write.start() + write.values.len();
            let [ours, theirs] = [a, b].map(|side| side.snapshots[at].after.slice(range.clone()));
            let ty = comparable_type(&write.ty, write.basis, &ours);
            Some(measure(&ty, &ours, (ty.dtype(), &theirs), reading))
        })
    });
    Some(tensors.collect())
}
