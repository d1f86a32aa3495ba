//! The values of two captures of one program, dispatch by dispatch.
//!
//! If both have IR, `analysis` says which tensors are the same value of the model (`by_flow`).
//! Otherwise the pairs come from kernels' names, and must be borne out by the values (`by_name`).
//! Which of them differ, and where that comes from, is settled once all are measured (`verdicts`).

mod by_flow;
mod by_name;
mod by_value;
mod coverage;
mod order;
pub(crate) mod precision;
mod results;
mod side;
mod verdicts;

use halscope_analysis::diff::{Likeness, ValuePairing};
use halscope_analysis::unnumbered;
use halscope_tensor::{DType, ShapedType, dequantised};

pub use self::coverage::Coverage;
use self::precision::narrower_in_pairs;
pub use self::precision::{converted_inputs, narrower_type};
use self::side::{Items, Side};
use crate::cause::{Jump, Rule, Standing, Sureness};
use crate::{
    Basis, Difference, Dispatch, Error, Failure, Replay, Result, Tolerance, Traced, Values,
};

/// What two replays have in common, and what not. Arrays of two are A's and then B's.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The dispatches that were compared, in order.
    pub pairs: Vec<Pair>,
    /// The dispatches that have no counterpart, or whose tensors are not laid out like its.
    pub unpaired: [Vec<Dispatch>; 2],
    /// With IR, what was and was not compared of the dispatches that compute.
    pub coverage: Option<[Coverage; 2]>,
    /// The results.
    pub outputs: Vec<OutputPair>,
    /// The side whose runner died and ended the comparison, and how.
    pub failure: Option<(usize, Failure)>,
    /// The type whose rounding the values were judged by, in place of a tolerance.
    pub judged_as: Option<DType>,
    /// The index of the first pair that is not equal, and has not healed.
    pub first_unequal: Option<usize>,
    /// Whether a pair or a result differs and does not heal, so that `jump` is the cause.
    pub has_cause: bool,
    /// The greatest jump of the error, unless that is in a result. Its node is an index of a pair.
    pub jump: Option<Jump>,
}

/// A dispatch of A and its counterpart in B.
#[derive(Clone, Debug)]
pub struct Pair {
    /// A's and B's.
    pub dispatches: [Dispatch; 2],
    /// The tensor that differs most, or `None` if neither changed anything.
    pub worst: Option<TensorDifference>,
    /// Whether there are signs that the compilers divided the work around them differently.
    pub may_be_regrouped: bool,
    /// Whether it differs.
    pub standing: Standing,
}

/// A tensor of B against that of A.
#[derive(Clone, Debug)]
pub struct TensorDifference {
    /// The type of A's.
    pub ty: ShapedType,
    /// Whether B's had to be transposed to match it.
    pub is_transposed: bool,
    /// How far they are apart.
    pub difference: Difference,
    /// The element type that each is stored in.
    dtypes: [DType; 2],
    sureness: Sureness,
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
    /// Whether they are of one size and do not differ.
    pub agrees: bool,
}

impl Pair {
    /// The standing goes by these `tensors` alone, until `verdicts` has seen all the pairs.
    fn new(
        [a, b]: [&Traced; 2],
        tensors: impl IntoIterator<Item = TensorDifference>,
        rule: Rule,
    ) -> Self {
        let severity = |it: &TensorDifference| match rule {
            Rule::Noise(_) => (it.difference.noise_level(), 0.0),
            _ => (it.difference.share(), it.difference.max_error),
        };
        let worst =
            (tensors.into_iter()).reduce(|worst, next| match severity(&next) > severity(&worst) {
                true => next,
                false => worst,
            });
        let agrees = worst.as_ref().is_none_or(|it| rule.allows(&it.difference));
        Self {
            dispatches: [a.dispatch.clone(), b.dispatch.clone()],
            worst,
            may_be_regrouped: false,
            standing: if agrees {
                Standing::Agrees
            } else {
                Standing::Differs
            },
        }
    }

    /// Whether all that they wrote agrees, or heals.
    pub fn agrees(&self) -> bool {
        self.standing != Standing::Differs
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

/// How the user wants values to be read and judged.
#[derive(Clone, Copy)]
struct Reading<'r> {
    tolerance: Tolerance,
    given: Option<&'r ShapedType>,
    rule: Rule,
}

impl Reading<'_> {
    fn is_quantised(self) -> bool {
        matches!(self.rule, Rule::Noise(dtype) if dtype.is_quantised())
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
    let narrower = narrower_type(&a.program, &b.program);
    let rule = match narrower {
        _ if tolerance.is_given() => Rule::Given,
        Some(dtype) => Rule::Noise(dtype),
        None => Rule::Tolerance,
    };
    let reading = Reading {
        tolerance,
        given,
        rule,
    };
    let mut pairing = ValuePairing::new((&a.program, &a.capture), (&b.program, &b.capture), paired);
    if let Some(ValuePairing { pairs, .. }) = pairing.as_mut().filter(|_| reading.is_quantised()) {
        pairs.retain(|pair| pair.likeness != Likeness::Possible);
        pairs.extend(by_value::pairs(sides, pairs)?);
    }
    match &pairing {
        Some(pairing) => by_flow::compare(&mut comparison, sides, pairing, paired, reading)?,
        None => by_name::compare(&mut comparison, sides, paired, reading)?,
    }
    if comparison.failure.is_none() {
        results::compare(&mut comparison, sides, reading)?;
    }
    if pairing.is_none() && !have_same_kernels(sides) {
        by_name::unpair_regrouped(&mut comparison, &a.program);
    }

    let narrower = narrower.or_else(|| pairing.as_ref().and(narrower_in_pairs(&comparison.pairs)));
    comparison.judged_as = narrower.filter(|_| rule != Rule::Given);
    let judge = verdicts::Judge {
        a,
        work: pairing.as_ref().map(|pairing| &*pairing.work[0]),
        rule: comparison.judged_as.map_or(rule, Rule::Noise),
        narrower,
    };
    judge.settle(&mut comparison);
    comparison.coverage = pairing.map(|pairing| {
        [0, 1]
            .map(|side| coverage::account(&mut comparison, side, sides[side], &pairing.work[side]))
    });
    for unpaired in &mut comparison.unpaired {
        unpaired.sort_by_key(|dispatch| dispatch.index);
    }
    Ok(comparison)
}

/// Whether both dispatch kernels of the same names in the same order.
fn have_same_kernels(sides: [&dyn Side; 2]) -> bool {
    let [a, b] = sides.map(|side| side.kernel_names().map(unnumbered));
    a.eq(b)
}

/// The type to compare a tensor as. One that only its values suggest must decide nothing, and its
/// tolerance could hide any fault, so then the bytes are compared.
fn comparable_type(ty: &ShapedType, basis: Basis, bytes: &[u8]) -> ShapedType {
    match basis {
        Basis::ValuesAlone => ShapedType::flat(DType::I8, bytes),
        _ => ty.clone(),
    }
}

/// Quantised integers are compared with floats as the real numbers that they stand for.
fn measure(
    ty: &ShapedType,
    reference: &Values,
    (dtype, values): (DType, &Values),
    reading: Reading<'_>,
) -> TensorDifference {
    let release = || [reference, values].into_iter().for_each(Values::release);
    let (mut sides, dtypes) = (
        [(ty.dtype(), &**reference), (dtype, &**values)],
        [ty.dtype(), dtype],
    );
    let is_quantised = |&side: &usize| dtypes[side].is_quantised() && dtypes[1 - side].is_float();
    let reals;
    if let Some(side) = (0..2).find(is_quantised).filter(|_| reading.is_quantised()) {
        reals = dequantised(sides[1 - side], sides[side]);
        sides[side] = (DType::F32, &reals);
    }
    let count = ty.count() as usize;
    TensorDifference {
        ty: ShapedType::new(ty.shape(), sides[0].0).unwrap_or_else(|| ty.clone()),
        is_transposed: false,
        difference: Difference::of_first(count, sides[0], sides[1], reading.tolerance, release),
        dtypes,
        sureness: Sureness::Sure,
    }
}
