//! Which operations and reads a value of the IR can have come from.
//!
//! Slices, reshapes, gathers and the arguments of regions only move values, and an observer is not
//! told of them. So they are looked through here, in the text.

use std::collections::HashSet;

use halscope_ir::{Access, AccessKind, Op, Value};

/// The operations on tensors that compute without a region that says how.
const OPAQUE: [&str; 5] = ["softmax", "attention", "online_attention", "fft", "scan"];

/// Something of which an observer is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Supplier {
    /// By its index.
    Op(usize),
    /// By the index of its access.
    Read(usize),
}

#[derive(Default)]
pub(super) struct Suppliers<'a> {
    pub(super) all: HashSet<Supplier>,
    /// The nearest operation on the way that changes values, perhaps without showing how.
    pub(super) opaque: Option<Op<'a>>,
    pub(super) has_constant: bool,
}

impl<'a> Suppliers<'a> {
    pub(super) fn of(values: impl IntoIterator<Item = Value<'a>>, accesses: &[Access]) -> Self {
        let (mut found, mut seen) = (Self::default(), HashSet::new());
        let mut unvisited = Vec::from_iter(values);
        while let Some(value) = unvisited.pop() {
            let is_loaded = |it: &Access| it.kind == AccessKind::Read && it.value == value.index();
            if !seen.insert(value.index()) {
                continue;
            } else if let Some(read) = accesses.iter().position(is_loaded) {
                found.all.insert(Supplier::Read(read));
            } else if let Some(op) = value.producer() {
                found.visit_result(op, value, &mut unvisited);
            } else if let Some(owner) = value.block().map(|block| block.owner()) {
                match is_linalg(owner) {
                    true => {
                        // The argument of a result is also what the term before has left.
                        let inputs = owner.operands().len().saturating_sub(owner.results().len());
                        let result = value.position().checked_sub(inputs);
                        unvisited.extend(result.and_then(|it| yielded(owner).nth(it)));
                        unvisited.extend(owner.operand(value.position()));
                    }
                    false => unvisited.extend(owner.operands().chain(yielded(owner))),
                }
            }
        }
        found
    }

    fn visit_result(&mut self, op: Op<'a>, result: Value<'a>, unvisited: &mut Vec<Value<'a>>) {
        let is_opaque = (op.name().split_once('.')).is_some_and(|(_, name)| OPAQUE.contains(&name));
        let is_arithmetic = ["arith.", "math.", "complex."]
            .iter()
            .any(|it| op.name().starts_with(it));
        if op.name() == "arith.constant" {
            self.has_constant = true;
        } else if is_opaque {
            self.all.insert(Supplier::Op(op.index()));
            self.opaque.get_or_insert(op);
        } else if op.body(0).is_some() && is_linalg(op) {
            unvisited.extend(yielded(op).nth(result.position()));
        } else if op.body(0).is_some() || (result.ty().as_tensor().is_some() && !is_arithmetic) {
            unvisited.extend(op.operands().chain(yielded(op)));
        } else {
            self.all.insert(Supplier::Op(op.index()));
        }
    }
}

fn is_linalg(op: Op<'_>) -> bool {
    op.name().starts_with("linalg.")
}

fn yielded(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    let terminators = op
        .regions()
        .flatten()
        .filter_map(|block| block.terminator());
    terminators.flat_map(Op::operands)
}
