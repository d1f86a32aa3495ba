//! What a comparison asks of each replay.

use halscope_tensor::ShapedType;

use crate::plan::Variant;
use crate::{Basis, Dispatch, Output, Replay, Result, Traced, Tracer};

pub(super) type Items<'s, T> = Box<dyn Iterator<Item = T> + 's>;

/// A replay without its capture's lifetime, so that two of them fit in one array.
pub(super) trait Side {
    fn kernel_names(&self) -> Items<'_, &str>;
    fn dispatches(&self) -> Items<'_, Dispatch>;
    /// Runs the capture, and yields the dispatches for whose index `chosen` is true.
    fn traced(&self, chosen: Vec<bool>, given: Option<&ShapedType>) -> Items<'_, Result<Traced>>;
    fn has_ir(&self, dispatch: u64) -> bool;
    /// How many terms the sums of a dispatch have.
    fn terms(&self, dispatch: u64) -> u64;
    fn outputs(&self) -> Items<'_, Result<Output>>;
    fn output_type(&self, output: &Output) -> (ShapedType, Basis);
    fn dispatch_count(&self) -> usize;
    fn output_count(&self) -> usize;
    fn readback_steps(&self) -> Items<'_, u64>;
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

    fn terms(&self, dispatch: u64) -> u64 {
        (self.program.dispatch(dispatch)).map_or(0, |each| self.program.cost(&each).terms)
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

    fn readback_steps(&self) -> Items<'_, u64> {
        Box::new(self.readbacks().iter().map(|read| read.step))
    }
}
