//! The values of two captures of one program, dispatch by dispatch.
//!
//! The pairs come from `diff`, which goes by names and code. A name does not promise the same
//! tensor, though: one compiler fuses what the other leaves to the next dispatch, or lays a tensor
//! out in tiles. So the values decide whether a pair stands, and a pair that does not is reported
//! as unpaired, not as a difference.

use std::mem;
use std::ops::Range;

use halscope_analysis::{Selector, align, unnumbered};
use halscope_tensor::{DType, ShapedType};

use crate::tensors::{ALIGNMENT, Hint};
use crate::{
    Difference, Dispatch, Error, Failure, Output, Program, Replay, Result, Tolerance, Traced,
    Values, Write,
};

/// How many unpaired dispatches after a pair are tried in its place.
const MAX_STAND_INS: usize = 4;

/// What two replays have in common, and what not. Arrays of two are A's and then B's.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The dispatches that were compared, in order.
    pub pairs: Vec<Pair>,
    /// The dispatches that have no counterpart, or whose tensors are not laid out like its.
    pub unpaired: [Vec<Dispatch>; 2],
    /// The results.
    pub outputs: Vec<OutputPair>,
    /// The side whose runner died and ended the comparison, and how.
    pub failure: Option<(usize, Failure)>,
}

/// A dispatch of A and its counterpart in B.
#[derive(Clone, Debug)]
pub struct Pair {
    /// The two.
    pub dispatches: [Dispatch; 2],
    /// The tensor that differs most, or `None` if neither changed anything.
    pub worst: Option<TensorDifference>,
    /// Whether there are signs that the compilers divided the work around them differently.
    pub may_be_regrouped: bool,
}

/// A tensor of B against that of A.
#[derive(Clone, Debug)]
pub struct TensorDifference {
    /// The type of A's.
    pub ty: ShapedType,
    /// How far they are apart.
    pub difference: Difference,
}

/// A result of A and that of B. They are paired from the last.
#[derive(Clone, Debug)]
pub struct OutputPair {
    /// Their places among the results.
    pub indices: [usize; 2],
    /// Their lengths.
    pub lengths: [u64; 2],
    /// `None` if they have different numbers of elements.
    pub tensor: Option<TensorDifference>,
}

impl Pair {
    /// Whether all that they wrote is within the tolerance.
    pub fn agrees(&self) -> bool {
        (self.worst.as_ref()).is_none_or(|tensor| tensor.difference.agrees())
    }
}

impl OutputPair {
    /// Whether they are of one size and within the tolerance.
    pub fn agrees(&self) -> bool {
        (self.tensor.as_ref()).is_some_and(|tensor| tensor.difference.agrees())
    }
}

impl Comparison {
    /// Takes the next item of one side. The death of its runner is noted, and ends the items.
    fn unless_dead<T>(&mut self, side: usize, item: Option<Result<T>>) -> Result<Option<T>> {
        match item.transpose() {
            Err(Error::Failed(failure)) => {
                self.failure.get_or_insert((side, failure));
                Ok(None)
            }
            item => item,
        }
    }
}

type Items<'s, T> = Box<dyn Iterator<Item = T> + 's>;

/// A replay without its capture's lifetime, so that two of them fit in one array.
trait Side {
    fn kernel_names(&self) -> Items<'_, &str>;
    fn dispatches(&self) -> Items<'_, Dispatch>;
    fn traced(&self, given: Option<&ShapedType>) -> Items<'_, Result<Traced>>;
    fn outputs(&self) -> Items<'_, Result<Output>>;
    fn output_type(&self, output: &Output) -> ShapedType;
    fn dispatch_count(&self) -> usize;
    fn output_count(&self) -> usize;
}

impl Side for Replay<'_> {
    fn kernel_names(&self) -> Items<'_, &str> {
        let kernels = self.program.run.objects.kernels();
        Box::new(self.program.dispatched_kernels().map(|k| &*kernels[k].name))
    }

    fn dispatches(&self) -> Items<'_, Dispatch> {
        Box::new(self.program.dispatches())
    }

    fn traced(&self, given: Option<&ShapedType>) -> Items<'_, Result<Traced>> {
        Box::new(self.trace(&Selector::default(), given.cloned()))
    }

    fn outputs(&self) -> Items<'_, Result<Output>> {
        Box::new(self.results())
    }

    fn output_type(&self, output: &Output) -> ShapedType {
        self.type_of(output).0
    }

    fn dispatch_count(&self) -> usize {
        self.program.dispatch_count() as usize
    }

    fn output_count(&self) -> usize {
        self.program.results.len()
    }
}

/// Runs both replays side by side. `paired` has the indices of the dispatches that correspond,
/// rising on both sides. `given` overrides the guessed types of writes and results.
pub fn compare(
    a: &Replay<'_>,
    b: &Replay<'_>,
    paired: &[[u64; 2]],
    tolerance: Tolerance,
    given: Option<&ShapedType>,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let sides: [&dyn Side; 2] = [a, b];
    let names = sides.map(|side| Vec::from_iter(side.kernel_names()));
    let aligned = with_pairs_by_shape(paired, &names);
    compare_dispatches(&mut comparison, sides, &aligned, given, tolerance)?;
    if comparison.failure.is_none() {
        compare_outputs(&mut comparison, sides, tolerance, given)?;
    }
    let [stems_a, stems_b] = (names.each_ref()).map(|names| names.iter().copied().map(unnumbered));
    if stems_a.ne(stems_b) {
        unpair_regrouped(&mut comparison, &a.program);
    }
    for unpaired in &mut comparison.unpaired {
        unpaired.sort_by_key(|dispatch| dispatch.index);
    }
    Ok(comparison)
}

/// Where two compilers fused differently, a pair can stand for two computations. That may be so if
/// it is beside an unpaired dispatch, or if the next one agrees again. It is taken to be so if the
/// results agree, or if that next dispatch waits for this one alone.
fn unpair_regrouped(comparison: &mut Comparison, a: &Program<'_>) {
    let outputs = &comparison.outputs;
    let results_agree = !outputs.is_empty() && outputs.iter().all(OutputPair::agrees);
    let mut pairs = mem::take(&mut comparison.pairs).into_iter().peekable();
    while let Some(mut pair) = pairs.next() {
        let ours = &pair.dispatches[0];
        let next_agrees = pairs.peek().is_some_and(|next| {
            next.dispatches[0].index == ours.index + 1 && next.worst.is_some() && next.agrees()
        });
        pair.may_be_regrouped |= next_agrees;
        let is_regrouped =
            (pair.may_be_regrouped && results_agree) || (next_agrees && !a.is_unordered(ours.step));
        if pair.agrees() || !is_regrouped {
            comparison.pairs.push(pair);
            continue;
        }
        for (unpaired, dispatch) in comparison.unpaired.iter_mut().zip(pair.dispatches) {
            unpaired.push(dispatch);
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

fn compare_dispatches(
    comparison: &mut Comparison,
    programs: [&dyn Side; 2],
    aligned: &[[usize; 2]],
    given: Option<&ShapedType>,
    tolerance: Tolerance,
) -> Result<()> {
    let mut tracers = programs.map(|side| side.traced(given));
    let ends = programs.map(Side::dispatch_count);
    let is_restructured = ends.iter().any(|&end| end != aligned.len());
    let mut taken = [0; 2];
    for (at, indices) in aligned.iter().enumerate() {
        let next = aligned.get(at + 1).unwrap_or(&ends);
        let borders_gap = (0..2).any(|s| taken[s] < indices[s] || indices[s] + 1 < next[s]);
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
        let direct = pair(&ours[0], &theirs[0], tolerance);
        // What one compiler fused in, the other may have left to a dispatch that follows.
        let stand_in = || {
            let later_b = theirs[1..].iter().map(|theirs| (&ours[0], theirs));
            let later_a = ours[1..].iter().map(|ours| (ours, &theirs[0]));
            let mut pairs = later_b
                .chain(later_a)
                .filter_map(|(a, b)| pair(a, b, tolerance));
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
        comparison.pairs.extend(chosen.map(|pair| Pair {
            may_be_regrouped: borders_gap,
            ..pair
        }));
    }
    for side in 0..2 {
        comparison.unpaired[side].extend(programs[side].dispatches().skip(taken[side]));
    }
    Ok(())
}

/// Compares what two dispatches wrote, unless the tensors cannot be matched.
fn pair(a: &Traced, b: &Traced, tolerance: Tolerance) -> Option<Pair> {
    let matched = (a.writes.iter().zip(&b.writes)).map(|(a, b)| match_writes(a, b, tolerance));
    let matched: Option<Vec<TensorDifference>> = (a.writes.len() == b.writes.len())
        .then(|| matched.collect())
        .flatten();
    let tensors = matched.or_else(|| match_in_place(a, b, tolerance))?;
    let severity = |m: &TensorDifference| (m.difference.share(), m.difference.max_error);
    let worst = (tensors.into_iter()).reduce(|worst, next| {
        if severity(&next) > severity(&worst) {
            next
        } else {
            worst
        }
    });
    Some(Pair {
        dispatches: [a.dispatch.clone(), b.dispatch.clone()],
        worst,
        may_be_regrouped: false,
    })
}

fn match_writes(a: &Write, b: &Write, tolerance: Tolerance) -> Option<TensorDifference> {
    let (dtype, other) = (a.ty.dtype(), b.ty.dtype());
    if a.ty.count() == b.ty.count() {
        return Some(measure(&a.ty, &a.values, (other, &b.values), tolerance));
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
    Some(measure(&ty, &ours, (dtype, &theirs), tolerance))
}

/// Where both dispatches were given the same layout, compares what either wrote with the same
/// place on the other side. That catches a kernel which writes less than it should.
fn match_in_place(a: &Traced, b: &Traced, tolerance: Tolerance) -> Option<Vec<TensorDifference>> {
    let layout = |traced: &Traced| {
        let lengths: Vec<u64> = traced.snapshots.iter().map(|s| s.span.length).collect();
        (lengths, traced.dispatch.constants.clone())
    };
    if layout(a) != layout(b) {
        return None;
    }
    let tensors = [a, b].into_iter().flat_map(|side| {
        side.writes.iter().filter_map(|write| {
            let at = (side.snapshots.iter()).position(|s| s.span.contains(&write.span))?;
            let range = write.start()..write.start() + write.values.len();
            let [ours, theirs] = [a, b].map(|side| side.snapshots[at].after.slice(range.clone()));
            Some(measure(
                &write.ty,
                &ours,
                (write.ty.dtype(), &theirs),
                tolerance,
            ))
        })
    });
    Some(tensors.collect())
}

fn measure(
    ty: &ShapedType,
    reference: &Values,
    (dtype, values): (DType, &Values),
    tolerance: Tolerance,
) -> TensorDifference {
    let release = || [reference, values].into_iter().for_each(Values::release);
    TensorDifference {
        ty: ty.clone(),
        difference: Difference::of((ty.dtype(), reference), (dtype, values), tolerance, release),
    }
}

fn compare_outputs(
    comparison: &mut Comparison,
    replays: [&dyn Side; 2],
    tolerance: Tolerance,
    given: Option<&ShapedType>,
) -> Result<()> {
    let counts = replays.map(Side::output_count);
    let common = counts[0].min(counts[1]);
    let [mut ours, mut theirs] = [0, 1].map(|side| {
        let is_early = move |index| index < counts[side] - common;
        (replays[side].outputs())
            .filter(move |item| !item.as_ref().is_ok_and(|o| is_early(o.index)))
    });
    for _ in 0..common {
        let (Some(a), Some(b)) = (
            comparison.unless_dead(0, ours.next())?,
            comparison.unless_dead(1, theirs.next())?,
        ) else {
            break;
        };
        let [ty, other] = [(replays[0], &a), (replays[1], &b)].map(|(replay, output)| {
            let ty = replay.output_type(output);
            let dtype = given.map(ShapedType::dtype).filter(|&dtype| {
                dtype != ty.dtype() && output.values.len().is_multiple_of(dtype.size())
            });
            dtype.map_or(ty, |dtype| ShapedType::flat(dtype, &output.values))
        });
        let (ty, dtype) = match a.values.len() == b.values.len() {
            // Zeros are of any type.
            true if a.values.pieces().flatten().all(|&byte| byte == 0) => {
                (&other, Some(other.dtype()))
            }
            true => (&ty, Some(ty.dtype())),
            false => (&ty, (ty.count() == other.count()).then(|| other.dtype())),
        };
        comparison.outputs.push(OutputPair {
            indices: [a.index, b.index],
            lengths: [a.read.span.length, b.read.span.length],
            tensor: dtype.map(|dtype| measure(ty, &a.values, (dtype, &b.values), tolerance)),
        });
    }
    Ok(())
}
