//! Which dispatches of two captures do the same work.
//!
//! This is hard because time must be counted exactly once, while `compare` pairs tensors and may
//! leave a dispatch in several pairs or in none. So the likeliest pairs are taken one to one. A
//! dispatch that is left over then joins the pair that writes the same value, or else the pair that
//! reads its results if the other side has fused it away. The rest are added or removed work.

use std::cmp::Reverse;

use halscope_analysis::diff::{Launched, Likeness, ValuePairing, Work};
use halscope_analysis::unnumbered;

use crate::diff::{FileFingerprints, align};
use crate::{Replayer, Result};

/// A dispatch, with what may explain a change in its time.
pub(super) struct Member<'r> {
    pub(super) step: u64,
    pub(super) kernel: &'r str,
    pub(super) launched: Option<Launched>,
    /// Whether the code that runs is not the capture's.
    pub(super) is_substituted: bool,
}

/// The indices of the dispatches that do one piece of work on each side. The first of each side
/// are counterparts. A side has none if the work is added or removed.
pub(super) type Piece = [Vec<usize>; 2];

/// A dispatch of each side, and whether they are known to write the same value.
type Candidate = ([usize; 2], bool);

/// Each side's dispatches by index, and the pieces, which have every dispatch once.
pub(super) fn pair(sides: [&Replayer; 2]) -> Result<([Vec<Member<'_>>; 2], Vec<Piece>)> {
    let mut files = sides.map(|side| FileFingerprints::new(side.session(), side.locator().clone()));
    let diff = align(sides.map(Replayer::session), &mut files)?;
    let members = [0, 1].map(|side| {
        sides[side].with(|replay| {
            let kernels = replay.program.run.objects.kernels();
            let member = |dispatch: halscope_analysis::Dispatch| Member {
                step: dispatch.step,
                kernel: replay.program.kernel_name(&dispatch),
                launched: diff.sides[side].launched(dispatch.step),
                is_substituted: sides[side].is_substituted(kernels[dispatch.kernel].executable),
            };
            Vec::from_iter(replay.program.dispatches().map(member))
        })
    });
    let stems = (members.each_ref())
        .map(|members| Vec::from_iter(members.iter().map(|it| unnumbered(it.kernel))));
    let counts = members.each_ref().map(Vec::len);
    if stems[0] == stems[1] {
        let pieces = (0..counts[0]).map(|index| [vec![index], vec![index]]);
        return Ok((members, pieces.collect()));
    }

    let aligned = Vec::from_iter(diff.dispatch_pairs());
    let by_flow = sides[0].with(|a| {
        sides[1].with(|b| {
            ValuePairing::new(
                (&a.program, a.capture()),
                (&b.program, b.capture()),
                &aligned,
            )
        })
    });
    let aligned = aligned.iter().map(|pair| pair.map(|index| index as usize));
    let pieces = match &by_flow {
        Some(by_flow) => {
            let have_same_stem = |[a, b]: [usize; 2]| stems[0][a] == stems[1][b];
            let pairs = candidates(by_flow, aligned, have_same_stem);
            gather(counts, pairs, by_flow.work.each_ref().map(Vec::as_slice))
        }
        None => gather(counts, aligned.map(|it| (it, false)).collect(), [&[], &[]]),
    };
    Ok((members, pieces))
}

/// The pairs of dispatches that may correspond, the likeliest first.
fn candidates(
    by_flow: &ValuePairing,
    aligned: impl Iterator<Item = [usize; 2]>,
    have_same_stem: impl Fn([usize; 2]) -> bool,
) -> Vec<Candidate> {
    let by_tensors = by_flow.pairs.iter().map(|pair| {
        let is_sure = by_flow.is_in_step || pair.likeness >= Likeness::SameValue;
        (pair.tensors.map(|it| it.dispatch as usize), is_sure)
    });
    let mut found = Vec::from_iter(by_tensors.chain(aligned.map(|pair| (pair, false))));
    found.retain(|&([a, b], is_sure)| {
        let (Some(a), Some(b)) = (by_flow.work[0].get(a), by_flow.work[1].get(b)) else {
            return false;
        };
        a.computes == b.computes && (is_sure || !(a.is_fused_in_other() || b.is_fused_in_other()))
    });
    found.sort_by_key(|&(pair, is_sure)| Reverse((is_sure, have_same_stem(pair))));
    found
}

/// Makes pieces of `counts` dispatches. `work` is empty without IR.
fn gather(counts: [usize; 2], candidates: Vec<Candidate>, work: [&[Work]; 2]) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut piece_of = counts.map(|count| vec![None; count]);
    for &([a, b], _) in &candidates {
        // A torn capture runs fewer dispatches than it holds.
        if piece_of[0].get(a) == Some(&None) && piece_of[1].get(b) == Some(&None) {
            (piece_of[0][a], piece_of[1][b]) = (Some(pieces.len()), Some(pieces.len()));
            pieces.push([vec![a], vec![b]]);
        }
    }
    // One dispatch may write the values of two, as when a norm takes over a product's residual.
    for (pair, _) in candidates.into_iter().filter(|&(_, is_sure)| is_sure) {
        for (side, other) in [(0, 1), (1, 0)] {
            if let Some(&Some(piece)) = piece_of[other].get(pair[other])
                && piece_of[side].get(pair[side]) == Some(&None)
                && work[side][pair[side]].computes
            {
                piece_of[side][pair[side]] = Some(piece);
                pieces[piece][side].push(pair[side]);
            }
        }
    }
    for (side, piece_of) in piece_of.iter_mut().enumerate() {
        let work = work[side];
        let is_part = |index: usize| !work[index].computes || work[index].is_fused_in_other();
        let mut joins = piece_of.clone();
        // Backwards, so that a chain of such dispatches joins one piece: that of its first reader.
        for (index, reader) in work.iter().enumerate().rev() {
            for source in reader.sources.iter().map(|&source| source as usize) {
                if piece_of[source].is_none() && is_part(source) {
                    joins[source] = joins[index].or(joins[source]);
                }
            }
        }
        for (index, paired) in piece_of.iter().enumerate() {
            if paired.is_some() {
                continue;
            }
            // What only unpacks a result of the program has no reader.
            let of_source = || {
                let unpacks = work.get(index).filter(|work| !work.computes)?;
                joins[*unpacks.sources.last()? as usize]
            };
            let piece = joins[index].or_else(of_source).unwrap_or_else(|| {
                pieces.push(Piece::default());
                pieces.len() - 1
            });
            pieces[piece][side].push(index);
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use halscope_analysis::diff::Obstacle;

    use super::*;

    fn work(computes: bool, is_fused_in_other: bool, sources: &[u64]) -> Work {
        Work {
            computes,
            obstacle: is_fused_in_other.then_some(Obstacle::FusedInOther { dispatch: None }),
            sources: sources.to_vec(),
        }
    }

    #[test]
    fn parts_join_the_pair_that_they_serve_and_new_work_stands_alone() {
        let product = [work(true, false, &[])];
        let packed = [
            work(false, false, &[]),
            work(true, true, &[0]),
            work(true, false, &[1]),
            work(false, false, &[2]),
            work(true, false, &[2]),
        ];
        assert_eq!(
            gather(
                [1, 5],
                vec![([0, 2], true), ([0, 3], true)],
                [&product, &packed]
            ),
            [[vec![0], vec![2, 0, 1, 3]], [vec![], vec![4]]]
        );
    }

    #[test]
    fn a_product_is_not_removed_when_the_norm_after_it_takes_its_residual() {
        let (product, norm) = (work(true, false, &[]), work(true, false, &[0, 1]));
        let with_residual = [product, work(true, true, &[0]), norm];
        let bare = [work(true, true, &[]), work(true, false, &[0])];
        let pairs = vec![([2, 1], true), ([0, 1], true)];
        assert_eq!(
            gather([3, 2], pairs, [&with_residual, &bare]),
            [[vec![2, 0, 1], vec![1, 0]]]
        );
    }

    #[test]
    fn without_ir_what_is_left_is_added_or_removed() {
        assert_eq!(
            gather([2, 2], vec![([1, 0], false), ([7, 1], false)], [&[], &[]]),
            [[vec![1], vec![0]], [vec![0], vec![]], [vec![], vec![1]]]
        );
    }
}
