//! How much of a tensor's contents a kernel depends on, and how much of one it defines.

use std::collections::HashMap;

use crate::{Op, Value};

pub(super) const GATHER: &str = "iree_linalg_ext.gather";
pub(super) const SCATTER: &str = "iree_linalg_ext.scatter";

/// How many operations are followed back from a value. Beyond that, the worst is assumed.
pub(super) const MAX_CHAIN: usize = 64;

/// How many of a tensor's elements a kernel depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// At most its shape matters.
    Nothing,
    /// Some elements may not matter.
    Part,
    All,
}

/// The need of each tensor in a kernel.
pub(super) struct Needs(HashMap<usize, Need>);

impl Needs {
    pub(super) fn of(function: Op) -> Self {
        let mut needs = Self(HashMap::new());
        // Backwards, so that all uses of an operation's results are seen before it is.
        for op in function.nested().rev() {
            for (position, operand) in op.operands().enumerate() {
                if operand.ty().as_tensor().is_some() {
                    let need = needs.of_operand(op, position).max(needs.get(operand));
                    needs.0.insert(operand.index(), need);
                }
            }
        }
        needs
    }

    pub(super) fn get(&self, tensor: Value) -> Need {
        *self.0.get(&tensor.index()).unwrap_or(&Need::Nothing)
    }

    pub(super) fn of_operand(&self, op: Op, position: usize) -> Need {
        let of_result = || op.result(0).map_or(Need::All, |result| self.get(result));
        match (op.name(), position) {
            ("tensor.dim", _) => Need::Nothing,
            (_, 0) if only_reshapes(op) => of_result(),
            ("tensor.extract_slice", 0) => of_result().min(Need::Part),
            ("tensor.extract" | GATHER | "iree_linalg_ext.map_load", 0) => Need::Part,
            _ if is_overwritten(op, position) => Need::Nothing,
            _ if updated_operand(op) == Some(position) => Need::Part,
            // A loop may overwrite what it starts from.
            ("scf.for" | "scf.forall" | "scf.while", _) => Need::Part,
            _ => Need::All,
        }
    }
}

/// Whether the result is the first operand's elements in their order.
pub(super) fn only_reshapes(op: Op) -> bool {
    matches!(
        op.name(),
        "tensor.cast"
            | "tensor.collapse_shape"
            | "tensor.expand_shape"
            | "tensor.reshape"
            | "iree_encoding.set_encoding"
            | "iree_encoding.unset_encoding"
    )
}

/// Whether the operand only gives a result its shape, as most `outs` do.
fn is_overwritten(op: Op, position: usize) -> bool {
    let count = op.operands().len();
    let is_out = position + op.results().len() >= count;
    match op.name() {
        "linalg.pack" | "linalg.unpack" | "linalg.softmax" => position == 1,
        "iree_linalg_ext.map_load" | "iree_linalg_ext.im2col" => position == 1,
        "iree_linalg_ext.attention" => is_out,
        // Without `ins` it sorts its `outs` in place.
        "iree_linalg_ext.sort" => is_out && count > op.results().len(),
        "iree_linalg_ext.map_store" => position == 1 && fills_its_output(op) == Some(true),
        // A fourth operand is a mask, which keeps some of the output.
        GATHER => is_out && count == 3,
        "iree_linalg_ext.scan" => {
            let is_inclusive = op.attribute("inclusive").and_then(|flag| flag.as_integer());
            position == 1 || (position == 2 && is_inclusive == Some(1))
        }
        name if name.starts_with("linalg.") && is_out => {
            let reaches_all = op.attribute("indexing_maps").is_none_or(|maps| {
                (maps
                    .as_array()
                    .and_then(|maps| maps.get(position)?.as_affine_map()))
                .is_some_and(|map| map.is_projected_permutation())
            });
            let ignores_old = op.body(0).is_some_and(|body| {
                (body.argument(position)).is_none_or(|old| old.uses().len() == 0)
            });
            reaches_all && ignores_old
        }
        _ => false,
    }
}

/// A `map_store` never stores two elements in one place. So it overwrites all of its output if
/// nothing is masked and the input has as many elements.
fn fills_its_output(map_store: Op) -> Option<bool> {
    let count = |position| {
        let shape = &map_store.operand(position)?.ty().as_tensor()?.shape;
        (shape.iter()).try_fold(1_u64, |count, &extent| count.checked_mul(extent?))
    };
    let mask = map_store.body(0)?.terminator()?.operands().last()?;
    let constant = mask.producer().filter(|op| op.name() == "arith.constant")?;
    Some(constant.attribute("value")?.as_integer()? != 0 && count(0)? == count(1)?)
}

/// The operand that becomes the result, with only some of its elements replaced.
pub(super) fn updated_operand(op: Op) -> Option<usize> {
    match op.name() {
        "tensor.insert" | "tensor.insert_slice" => Some(1),
        "iree_linalg_ext.map_store" => Some(1).filter(|&out| !is_overwritten(op, out)),
        SCATTER | GATHER => {
            (op.operands().len().checked_sub(1)).filter(|&last| !is_overwritten(op, last))
        }
        _ => None,
    }
}

/// The tensor of which `stored` is an updated copy, or else `stored` itself.
pub(super) fn before_updates(mut stored: Value) -> Value {
    for _ in 0..MAX_CHAIN {
        let earlier = stored.producer().and_then(|op| match only_reshapes(op) {
            true => op.operand(0),
            false => op.operand(updated_operand(op)?),
        });
        let Some(earlier) = earlier else { break };
        stored = earlier;
    }
    stored
}
