//! Noticing an overflow while a dispatch is judged, and telling a harmless one.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use halscope_ir::{Op, Value};

use super::Observer;
use crate::{Lanes, Real};

/// Notices, at little cost, an infinity or a NaN that finite operands give. Only then is it worth
/// asking for the [ranges](crate::Dispatch::ranges).
#[derive(Debug, Default)]
pub struct OverflowAlarm(AtomicBool);

impl OverflowAlarm {
    /// Whether a value may have overflowed.
    pub fn has_rung(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Observer for OverflowAlarm {
    fn scalar(&self, op: Op, operands: &[&Lanes], results: &[&Lanes]) {
        let is_finite = |it: &Real| it.value.is_finite();
        if let Ok(reals) = results[0].reals()
            && !operands.is_empty()
            && !reals.iter().all(is_finite)
            && !is_in_sigmoid(op)
        {
            let operands = Vec::from_iter(operands.iter().filter_map(|it| it.reals().ok()));
            let starts_here = |lane: usize| {
                !is_finite(&reals[lane]) && operands.iter().all(|it| is_finite(&it[lane]))
            };
            self.0.fetch_or((0..reals.len()).any(starts_here), Relaxed);
        }
    }

    fn reduced(&self, _: Op, _: &[usize], _: Option<&Lanes>, results: Option<&Lanes>) {
        if let Some(Ok(reals)) = results.map(Lanes::reals) {
            self.0
                .fetch_or(reals.iter().any(|it| it.value.is_infinite()), Relaxed);
        }
    }
}

/// Whether `op` is the `exp` or the sum of `y / (c + exp(x))`, and is used for nothing else.
pub(super) fn is_in_sigmoid(op: Op<'_>) -> bool {
    let is_exp = |op: Op| op.name() == "math.exp";
    let is_divisor = |sum: Op| {
        let mut uses = sum.results().flat_map(Value::uses);
        sum.name() == "arith.addf"
            && sum.operands().any(is_constant)
            && sum.operands().filter_map(Value::producer).any(is_exp)
            && uses.all(|(user, position)| user.name() == "arith.divf" && position == 1)
    };
    let mut uses = op.results().flat_map(Value::uses);
    is_divisor(op) || (is_exp(op) && uses.all(|(user, _)| is_divisor(user)))
}

pub(super) fn is_constant(value: Value<'_>) -> bool {
    value
        .producer()
        .is_some_and(|op| op.name() == "arith.constant")
}
