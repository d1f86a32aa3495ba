//! The `math` dialect.

use super::Call;
use crate::number::{Arithmetic, Function, map, unsigned, wrap, zip};
use crate::{Int, Lanes, Real, Result, Unchecked};

pub(super) fn evaluate(call: &Call) -> Result<Lanes> {
    use Lanes::{Int as Ints, Real as Reals};
    if let Ok(bits) = call.operand.bits() {
        return of_ints(call, bits);
    }
    let float = call.context.arithmetic(call.operand.format()?);
    let test = |a: &[Real], test: &dyn Fn(f64) -> bool| map(a, |a| classify(a, test));
    Ok(match (call.name, call.operands) {
        ("absf", [Reals(a)]) => map(a, |a| a.with_value(a.value.abs())),
        ("floor", [Reals(a)]) => map(a, |a| a.stepped(f64::floor)),
        ("ceil", [Reals(a)]) => map(a, |a| a.stepped(f64::ceil)),
        ("trunc", [Reals(a)]) => map(a, |a| a.stepped(f64::trunc)),
        ("round", [Reals(a)]) => map(a, |a| a.stepped(f64::round)),
        ("roundeven", [Reals(a)]) => map(a, |a| a.stepped(f64::round_ties_even)),
        ("isnan", [Reals(a)]) => test(a, &f64::is_nan),
        ("isinf", [Reals(a)]) => test(a, &f64::is_infinite),
        ("isfinite", [Reals(a)]) => test(a, &f64::is_finite),
        ("isnormal", [Reals(a)]) => test(a, &|x| {
            x.is_finite() && x.abs() >= float.format.least_normal
        }),
        ("powf", [Reals(a), Reals(b)]) => zip(a, b, |a, b| float.pow(a, b)).into(),
        ("atan2", [Reals(a), Reals(b)]) => zip(a, b, |a, b| float.atan2(a, b)).into(),
        ("copysign", [Reals(a), Reals(b)]) => zip(a, b, copysign).into(),
        ("fpowi", [Reals(a), Ints(b)]) => zip(a, b, |a, b| whole_power(&float, a, b)).into(),
        // Some targets round the product too.
        ("fma", [Reals(a), Reals(b), Reals(c)]) => {
            zip(&zip(a, b, |a, b| float.mul(a, b)), c, |ab, c| {
                float.add(ab, c)
            })
            .into()
        }
        ("clampf", [Reals(a), Reals(low), Reals(high)]) => {
            zip(&zip(a, high, Real::minimum), low, Real::maximum).into()
        }
        (name, [Reals(a)]) => {
            let function = Function::named(name).ok_or_else(|| Unchecked::operation(call.op))?;
            map(a, |a| float.apply(&function, a))
        }
        _ => return Err(Unchecked::operation(call.op)),
    })
}

fn classify(a: Real, test: &dyn Fn(f64) -> bool) -> Int {
    let holds = test(a.value);
    let others = [a.value - a.worst, a.value + a.worst];
    match a.worst.is_infinite() || others.into_iter().any(|x| test(x) != holds) {
        true => Int::truth(holds).or(Int::truth(!holds), true),
        false => Int::truth(holds),
    }
}

pub(super) fn copysign(a: Real, sign: Real) -> Real {
    let signed = a.with_value(a.value.copysign(sign.value));
    match sign.has_unsure_sign() || sign.value.is_nan() {
        true => signed.or(signed.negated(), true),
        false => signed,
    }
}

/// The compiler multiplies small powers out. Larger ones may go through `powf`.
fn whole_power(float: &Arithmetic, a: Real, power: Int) -> Real {
    match power.known() {
        Some(0) => Real::exact(1.0),
        Some(1) => a,
        Some(2) => float.mul(a, a),
        Some(power) => float.pow(a, Real::exact(power as f64)),
        None => Real::UNKNOWN,
    }
}

fn of_ints(call: &Call, bits: u32) -> Result<Lanes> {
    let function: fn(i64, i64, u32) -> Option<i64> = match call.name {
        "absi" => |a, _, _| Some(a.wrapping_abs()),
        "ctlz" => |a, _, bits| Some((unsigned(a, bits).leading_zeros() + bits - 64).into()),
        "cttz" => |a, _, bits| Some(a.trailing_zeros().min(bits).into()),
        "ctpop" => |a, _, bits| Some(unsigned(a, bits).count_ones().into()),
        "ipowi" => |a, b, _| integer_power(a, b),
        _ => return Err(Unchecked::operation(call.op)),
    };
    let wrapped = |a, b| Some(wrap(function(a, b, bits)?, bits));
    Ok(match call.operands {
        [a] => map(a.ints()?, |a| a.map(|a| wrapped(a, 0))),
        [a, b] => zip(a.ints()?, b.ints()?, |a, b| a.combine(b, wrapped)).into(),
        _ => return Err(Unchecked::Mismatch),
    })
}

fn integer_power(base: i64, power: i64) -> Option<i64> {
    match (base, power) {
        (0, ..0) => None,
        (-1 | 1, ..0) => Some(if power % 2 == 0 { 1 } else { base }),
        (_, ..0) => Some(0),
        _ => Some((0..63).rev().fold(1, |result: i64, bit| {
            let factor = if power >> bit & 1 == 1 { base } else { 1 };
            result.wrapping_mul(result).wrapping_mul(factor)
        })),
    }
}
