//! Tensors that a kernel computes on in one type, and loads or stores in another.
//!
//! The compiler binds truth values as bytes, and it fuses a `bitcast` into the kernel next to it.
//! The type that tells what the bits mean is the one on the inner side of that conversion.

use halscope_tensor::View;

use super::AccessKind;
use crate::integer::Integers;
use crate::{Op, TensorType, Value};

/// An operation that changes the type of a whole tensor next to a load or a store, but no bit.
#[derive(Clone, Copy)]
pub(super) struct Conversion<'m> {
    op: Op<'m>,
    /// Its result after a load, and its operand before a store.
    pub(super) inner: Value<'m>,
}

impl<'m> Conversion<'m> {
    /// The conversion of `outer`, which is loaded or stored.
    pub(super) fn of(outer: Value<'m>, kind: AccessKind) -> Option<Self> {
        let (op, inner, truth_cast) = match kind {
            AccessKind::Read => {
                let (op, _) = outer.uses().next().filter(|_| outer.uses().len() == 1)?;
                (op, op.result(0)?, "arith.trunci")
            }
            AccessKind::Write => {
                let op = outer.producer()?;
                (op, op.operand(0)?, "arith.extui")
            }
        };
        let bits = |value: Value| value.ty().as_tensor()?.element.integer_bits();
        let converts = match op.name() {
            name if name == truth_cast => (bits(outer), bits(inner)) == (Some(8), Some(1)),
            // A kernel that only copies computes on neither type.
            "iree_tensor_ext.bitcast" => {
                let moves = |op: Op| op.dispatch_name().is_some();
                match kind {
                    AccessKind::Read => !inner.uses().any(|(user, _)| moves(user)),
                    AccessKind::Write => !inner.producer().is_some_and(moves),
                }
            }
            _ => false,
        };
        converts.then_some(Self { op, inner })
    }

    /// If this converts between bytes and truth values: the type `stored`, with `i1` elements.
    pub(super) fn truth_type(self, stored: &TensorType) -> Option<TensorType> {
        let element = self.inner.ty().as_tensor()?.element.clone();
        self.op.name().starts_with("arith.").then(|| TensorType {
            element,
            ..stored.clone()
        })
    }

    /// If this is a bitcast: the bytes of `outer` viewed as the inner type. None if they have gaps.
    pub(super) fn recast(self, outer: &View, integers: &Integers) -> Option<View> {
        let [_, of_operand, of_result] = self.op.operand_groups()?;
        let is_result = self.inner.producer() == Some(self.op);
        let extents = if is_result { of_result } else { of_operand };
        let ty = self.inner.ty().as_tensor()?;
        let shape: Option<Vec<u64>> = integers.shape(&ty.shape, &extents).into_iter().collect();
        let inner = ty.view(&shape?, outer.hull().start).ok()?;
        (outer.is_dense() && inner.hull() == outer.hull()).then_some(inner)
    }
}
