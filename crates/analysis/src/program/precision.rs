//! The narrow types that a program computes in.

use std::collections::BTreeSet;

use halscope_ir::{Op, Value};
use halscope_tensor::DType;

use super::Program;

impl Program<'_> {
    /// The floats of fewer than 32 bits and the quantised integers that its kernels compute with,
    /// even where they store none. It is empty without IR.
    pub fn narrow_types(&self) -> BTreeSet<DType> {
        let kernels = self.run.objects.kernels();
        let dispatched = BTreeSet::from_iter(self.dispatched_kernels());
        let function = |kernel: usize| self.ir()?.kernel(&kernels[kernel])?.function();
        let ops = dispatched
            .into_iter()
            .filter_map(function)
            .flat_map(Op::nested);
        ops.filter_map(narrow_operand).collect()
    }
}

fn narrow_operand(op: Op<'_>) -> Option<DType> {
    // Truth values are stored in bytes too, but those are never widened as numbers.
    let widens = matches!(
        op.name(),
        "arith.extsi" | "arith.extui" | "arith.sitofp" | "arith.uitofp"
    );
    let element = |value: Value<'_>| match value.ty().as_tensor() {
        Some(tensor) => tensor.element.dtype(),
        None => value.ty().dtype(),
    };
    let is_narrow = |dtype: &DType| dtype.is_narrow_float() || (widens && dtype.is_quantised());
    op.operands().filter_map(element).find(is_narrow)
}
