//! The values of two captures of one program, dispatch by dispatch.
//!
//! If both have IR, `analysis` says which tensors are the same value of the model (`by_flow`).
//! Otherwise the pairs come from kernels' names, and must be borne out by the values (`by_name`).

mod by_flow;
mod by_name;
mod order;
mod results;

use halscope_analysis::diff::ValuePairing;
use halscope_analysis::unnumbered;
use halscope_tensor::{DType, ShapedType};

pub use self::by_flow::Coverage;
use crate::plan::Variant;
use crate::{
    Basis, Difference, Dispatch, Error, Failure, Output, Replay, Result, Tolerance, Traced, Tracer,
    Values,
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
    /// Whether B's had to be transposed to match it.
    pub is_transposed: bool,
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

/// How the user wants values to be read and judged.
#[derive(Clone, Copy)]
struct Reading<'r> {
    tolerance: Tolerance,
    given: Option<&'r ShapedType>,
}

type Items<'s, T> = Box<dyn Iterator<Item = T> + 's>;

/// A replay without its capture's lifetime, so that two of them fit in one array.
trait Side {
    fn kernel_names(&self) -> Items<'_, &str>;
    fn dispatches(&self) -> Items<'_, Dispatch>;
    fn traced(&self, chosen: Vec<bool>, given: Option<&ShapedType>) -> Items<'_, Result<Traced>>;
    fn has_ir(&self, dispatch: u64) -> bool;
    fn outputs(&self) -> Items<'_, Result<Output>>;
    fn output_type(&self, output: &Output) -> (ShapedType, Basis);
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

    fn traced(&self, chosen: Vec<bool>, given: Option<&ShapedType>) -> Items<'_, Result<Traced>> {
        let mut tracer = Tracer::of(chosen, Variant::POISONED).with_given(given.cloned());
        Box::new(std::iter::from_fn(move || tracer.next(self)))
    }

    fn has_ir(&self, dispatch: u64) -> bool {
        (self.program.dispatch(dispatch)).is_some_and(|each| self.program.tensors(&each).is_some())
    }

    fn outputs(&self) -> Items<'_, Result<Output>> {
        Box::new(self.results())
    }

    fn output_type(&self, output: &Output) -> (ShapedType, Basis) {
        self.type_of(output)
    }

    fn dispatch_count(&self) -> usize {
        self.program.dispatch_count() as usize
    }

    fn output_count(&self) -> usize {
        self.readbacks().len()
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
    let reading = Reading { tolerance, given };
    let pairing = ValuePairing::new((&a.program, &a.capture), (&b.program, &b.capture), paired);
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

/// The tensor that differs most.
fn worst(tensors: impl IntoIterator<Item = TensorDifference>) -> Option<TensorDifference> {
    let severity = |m: &TensorDifference| (m.difference.share(), m.difference.max_error);
    (tensors.into_iter()).reduce(|worst, next| match severity(&next) > severity(&worst) {
        true => next,
        false => worst,
    })
}

/// The type to compare a tensor as. One that only its values suggest must decide nothing, and its
/// tolerance could hide any fault, so then the bytes are compared.
fn comparable_type(ty: &ShapedType, basis: Basis, bytes: &[u8]) -> ShapedType {
    match basis {
        Basis::ValuesAlone => ShapedType::flat(DType::I8, bytes),
        _ => ty.clone(),
    }
}

fn measure(
    ty: &ShapedType,
    reference: &Values,
    (dtype, values): (DType, &Values),
    tolerance: Tolerance,
) -> TensorDifference {
    let release = || [reference, values].into_iter().for_each(Values::release);
    let (count, ours) = (ty.count() as usize, (ty.dtype(), &**reference));
    TensorDifference {
        ty: ty.clone(),
        is_transposed: false,
        difference: Difference::of_first(count, ours, (dtype, values), tolerance, release),
    }
}
