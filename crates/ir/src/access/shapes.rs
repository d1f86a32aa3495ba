//! The extents of the tensors inside a kernel, for the push constants of one dispatch.

use std::collections::HashMap;

use crate::{Integers, Op, Value};

/// What is known of the operations that have been [visited](Self::visit), in the order of the text.
pub(super) struct Shapes {
    pub(super) integers: Integers,
    /// Those whose type has a `?`, by the index of their value.
    dynamic: HashMap<usize, Vec<u64>>,
}

pub(super) fn product(extents: impl IntoIterator<Item = u64>) -> Option<u64> {
    extents.into_iter().try_fold(1, u64::checked_mul)
}

impl Shapes {
    pub(super) fn new(integers: Integers) -> Self {
        let dynamic = HashMap::new();
        Self { integers, dynamic }
    }

    /// A scalar has no extents.
    pub(super) fn of(&self, value: Value) -> Option<Vec<u64>> {
        let declared = value.ty().as_tensor().map_or(&[][..], |ty| &ty.shape);
        let fixed: Option<Vec<u64>> = declared.iter().copied().collect();
        fixed.or_else(|| self.dynamic.get(&value.index()).cloned())
    }

    /// How many elements it has.
    pub(super) fn count(&self, value: Value) -> Option<u64> {
        product(self.of(value)?)
    }

    pub(super) fn visit(&mut self, op: Op) {
        self.integers.evaluate(op);
        for result in op.results() {
            if op.name() == "tensor.dim" {
                self.integers.set(result, self.extent(op));
            } else if let Some(ty) = result.ty().as_tensor()
                && ty.shape.contains(&None)
                && let Some(shape) = self.infer(op, result)
                && shape.len() == ty.shape.len()
            {
                self.dynamic.insert(result.index(), shape);
            }
        }
    }

    fn extent(&self, op: Op) -> Option<i64> {
        let dimension = self.integers.size(op.operand(1)?)? as usize;
        (*self.of(op.operand(0)?)?.get(dimension)?).try_into().ok()
    }

    fn infer(&self, op: Op, result: Value) -> Option<Vec<u64>> {
        let declared = &result.ty().as_tensor()?.shape;
        let given =
            |extents: &[Value]| self.integers.shape(declared, extents).into_iter().collect();
        let operands = Vec::from_iter(op.operands());
        match op.name().split_once('.')? {
            _ if op.dispatch_name() == Some("tensor.load") => given(&op.operand_groups::<5>()?[3]),
            ("tensor", "extract_slice") => given(&op.operand_groups::<4>()?[2]),
            ("tensor", "empty" | "generate") => given(&operands),
            ("tensor", "expand_shape" | "splat") => given(operands.get(1..)?),
            ("iree_tensor_ext", "bitcast") => given(&op.operand_groups::<3>()?[2]),
            ("tensor", "collapse_shape") => self.collapsed(op),
            ("tensor", "insert" | "insert_slice") => self.of(op.operand(1)?),
            ("tensor", "cast" | "bitcast") | ("iree_encoding", _) => self.of(op.operand(0)?),
            ("arith" | "math" | "complex", _) => self.of(*operands.last()?),
            ("linalg", "pack" | "unpack") => self.of(op.operand(1)?),
            // Each result is like its `outs`, which are the last operands.
            ("linalg" | "iree_linalg_ext", _) | ("scf", "for" | "forall") => {
                let first = operands.len().checked_sub(op.results().len())?;
                self.of(operands[first + result.position()])
            }
            _ => None,
        }
    }

    fn collapsed(&self, op: Op) -> Option<Vec<u64>> {
        let mut extents = self.of(op.operand(0)?)?.into_iter();
        let groups = op.attribute("reassociation")?.as_array()?.iter();
        (groups.map(|group| product(extents.by_ref().take(group.as_array()?.len())))).collect()
    }
}
