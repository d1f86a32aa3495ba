//! The `arith` dialect.

use super::Call;
use crate::number::{Arithmetic, SIGMAS, codec, map, unsigned, wrap, zip};
use crate::{Format, Int, Lanes, Real, Result, Scalar, Unchecked};

pub(super) fn evaluate(call: &Call) -> Result<Vec<Lanes>> {
    use Lanes::{Int as Ints, Real as Reals};
    let result = match (call.name, call.operands) {
        ("select", [Ints(conditions), yes, no]) => Lanes::select(conditions, yes, no)?,
        ("bitcast", [a]) => bitcast(a, call.operand, call.result)?,
        ("cmpf", [Reals(a), Reals(b)]) => compare_floats(call, a, b)?.into(),
        ("addui_extended" | "mulsi_extended" | "mului_extended", [Ints(a), Ints(b)]) => {
            return extended(call.name, call.operand.bits()?, a, b);
        }
        (_, [Ints(a), Ints(b)]) => of_two_ints(call, a, b)?.into(),
        (_, [Reals(a), Reals(b)]) => of_two_floats(call, a, b)?.into(),
        (_, [Ints(a)]) => of_int(call, a)?,
        (_, [Reals(a)]) => of_float(call, a)?,
        _ => return Err(Unchecked::operation(call.op)),
    };
    Ok(vec![result])
}

fn of_two_floats(call: &Call, a: &[Real], b: &[Real]) -> Result<Vec<Real>> {
    let float = call.context.arithmetic(call.result.format()?);
    Ok(match call.name {
        "addf" => zip(a, b, |a, b| float.add(a, b)),
        "subf" => zip(a, b, |a, b| float.sub(a, b)),
        "mulf" => zip(a, b, |a, b| float.mul(a, b)),
        "divf" => zip(a, b, |a, b| float.div(a, b)),
        "remf" => zip(a, b, |a, b| float.rem(a, b)),
        "maximumf" => zip(a, b, Real::maximum),
        "minimumf" => zip(a, b, Real::minimum),
        "maxnumf" => zip(a, b, |a, b| without_nan(a, b, Real::maximum)),
        "minnumf" => zip(a, b, |a, b| without_nan(a, b, Real::minimum)),
        "scaling_extf" => zip(a, b, |a, scale| float.mul(a, scale)),
        "scaling_truncf" => zip(a, b, |a, scale| float.div(a, scale)),
        _ => return Err(Unchecked::operation(call.op)),
    })
}

#[inline]
fn without_nan(a: Real, b: Real, choose: impl Fn(Real, Real) -> Real) -> Real {
    let is_nan = |a: Real| a.value.is_nan() && !a.has_no_value();
    match (is_nan(a), is_nan(b)) {
        (true, _) => b,
        (_, true) => a,
        _ => choose(a, b),
    }
}

/// The entry of `all` that has the number of the comparison's predicate.
fn predicate<T: Copy>(call: &Call, all: &[T]) -> Result<T> {
    let number = call
        .op
        .attribute("predicate")
        .and_then(|n| n.as_count::<usize>());
    number
        .and_then(|n| all.get(n).copied())
        .ok_or(Unchecked::Mismatch)
}

fn compare_floats(call: &Call, a: &[Real], b: &[Real]) -> Result<Vec<Int>> {
    let (l, e, g, u) = (Real::LESS, Real::EQUAL, Real::GREATER, Real::UNORDERED);
    // In MLIR's order: false; oeq, ogt, oge, olt, ole, one; ord; the same six unordered; uno, true.
    let ordered = [e, g, g | e, l, l | e, l | g];
    let unordered = ordered.map(|relations| relations | u);
    let all = [
        &[0][..],
        &ordered,
        &[l | e | g],
        &unordered,
        &[u, l | e | g | u],
    ]
    .concat();
    let relations = predicate(call, &all)?;
    // Comparing a number with itself asks whether it is NaN, and its error does not count.
    if call.op.operand(0) == call.op.operand(1) {
        let plain = |a: Real| {
            if a.worst.is_finite() {
                Real::exact(a.value)
            } else {
                a
            }
        };
        return Ok(zip(a, b, |a, b| plain(a).compare(relations, plain(b))));
    }
    Ok(zip(a, b, |a, b| a.compare(relations, b)))
}

fn of_two_ints(call: &Call, a: &[Int], b: &[Int]) -> Result<Vec<Int>> {
    let (bits, result_bits) = (call.operand.bits()?, call.result.bits()?);
    let u = |a: i64| unsigned(a, bits);
    let shift = |b: i64| (u(b) < bits.into()).then_some(b as u32 & 63);
    // Dividing the least integer by -1 overflows.
    let quotient = |a: i64, b: i64| a.checked_div(b).filter(|&q| q == wrap(q, bits));
    let flags = call
        .op
        .attribute("overflowFlags")
        .and_then(|flags| flags.as_dialect());
    let has = |flag| {
        let mut texts = flags.iter().flat_map(|flags| flags.parameters.iter());
        texts.any(|(_, text)| text.as_str().is_some_and(|text| text.contains(flag)))
    };
    let (is_signed_exact, is_unsigned_exact) = (has("nsw"), has("nuw"));
    let wrapping = |a: i64, b: i64, exact: fn(i128, i128) -> i128| {
        let signed = exact(a.into(), b.into());
        let is_poison = (is_signed_exact && signed != wrap(signed as i64, bits).into())
            || (is_unsigned_exact && exact(u(a).into(), u(b).into()) >> bits != 0);
        (!is_poison).then_some(signed as i64)
    };
    macro_rules! each {
        ($function:expr) => {{
            let function = $function;
            let wrapped = |a: i64, b: i64| Some(wrap(function(a, b)?, result_bits));
            zip(a, b, |a, b| a.combine(b, wrapped))
        }};
    }
    Ok(match call.name {
        "addi" => each!(|a, b| wrapping(a, b, i128::wrapping_add)),
        "subi" => each!(|a, b| wrapping(a, b, i128::wrapping_sub)),
        "muli" => each!(|a, b| wrapping(a, b, i128::wrapping_mul)),
        "andi" => each!(|a: i64, b: i64| Some(a & b)),
        "ori" => each!(|a: i64, b: i64| Some(a | b)),
        "xori" => each!(|a: i64, b: i64| Some(a ^ b)),
        "maxsi" => each!(|a: i64, b| Some(a.max(b))),
        "minsi" => each!(|a: i64, b| Some(a.min(b))),
        "cmpi" => {
            let (l, e, g) = (Real::LESS, Real::EQUAL, Real::GREATER);
            // In MLIR's order: eq, ne, slt, sle, sgt, sge; ult, ule, ugt, uge.
            let signed = [e, l | g, l, l | e, g, g | e].map(|relations| (relations, true));
            let others = [l, l | e, g, g | e].map(|relations| (relations, false));
            let (relations, is_signed) = predicate(call, &[&signed[..], &others].concat())?;
            each!(|a: i64, b: i64| {
                let order = if is_signed {
                    a.cmp(&b)
                } else {
                    u(a).cmp(&u(b))
                };
                // The bits for less, equal and greater are in the order of `Ordering`.
                Some(i64::from(relations >> (order as i8 + 1) & 1))
            })
        }
        // The rarer operations share one loop and call a pointer, which keeps the code small.
        name => {
            let rare: &dyn Fn(i64, i64) -> Option<i64> = match name {
                "maxui" => &|a, b| Some(u(a).max(u(b)) as i64),
                "minui" => &|a, b| Some(u(a).min(u(b)) as i64),
                "divsi" => &quotient,
                "remsi" => &|a, b| (b != 0).then(|| a.wrapping_rem(b)),
                "divui" => &|a, b| Some(u(a).checked_div(u(b))? as i64),
                "remui" => &|a, b| Some(u(a).checked_rem(u(b))? as i64),
                "ceildivui" => &|a, b| (b != 0).then(|| u(a).div_ceil(u(b)) as i64),
                "ceildivsi" => &|a, b| Some(quotient(a, b)? + i64::from(a % b != 0 && a ^ b >= 0)),
                "floordivsi" => &|a, b| Some(quotient(a, b)? - i64::from(a % b != 0 && a ^ b < 0)),
                "shli" => {
                    &|a, b| shift(b).and_then(|_| wrapping(a, u(b) as i64, |a, b| a << (b & 63)))
                }
                "shrsi" => &|a, b| Some(a >> shift(b)?),
                "shrui" => &|a, b| Some((u(a) >> shift(b)?) as i64),
                "align" => &|a, b| Some(u(a).checked_next_multiple_of(u(b))? as i64),
                _ => return Err(Unchecked::operation(call.op)),
            };
            each!(rare)
        }
    })
}

/// The low half of a sum or a product, and the high one.
fn extended(name: &str, bits: u32, a: &[Int], b: &[Int]) -> Result<Vec<Lanes>> {
    let wide = |a: i64| i128::from(unsigned(a, bits));
    let full = |a: i64, b: i64| match name {
        "addui_extended" => wide(a) + wide(b),
        "mului_extended" => wide(a).wrapping_mul(wide(b)),
        _ => i128::from(a) * i128::from(b),
    };
    let half = |shift: u32, bits: u32| {
        let part = |a, b| Some(wrap((full(a, b) >> shift) as i64, bits));
        Lanes::from(zip(a, b, |a, b| a.combine(b, part)))
    };
    let high_bits = if name == "addui_extended" { 1 } else { bits };
    Ok(vec![half(0, bits), half(bits, high_bits)])
}

fn of_int(call: &Call, a: &[Int]) -> Result<Lanes> {
    let from = call.operand.bits()?;
    Ok(match (call.name, call.result) {
        ("extsi" | "trunci" | "index_cast", Scalar::Int(to)) => {
            map(a, |a| a.map(|a| Some(wrap(a, to))))
        }
        ("extui" | "index_castui", Scalar::Int(to)) => {
            map(a, |a| a.map(|a| Some(wrap(unsigned(a, from) as i64, to))))
        }
        ("sitofp", Scalar::Float(to)) => {
            let float = call.context.arithmetic(to);
            map(a, |a| to_float(&float, a, |a| a as f64))
        }
        ("uitofp", Scalar::Float(to)) => {
            let float = call.context.arithmetic(to);
            map(a, |a| to_float(&float, a, |a| unsigned(a, from) as f64))
        }
        _ => return Err(Unchecked::operation(call.op)),
    })
}

/// `function` must be monotone on either side of zero.
#[inline]
fn to_float(float: &Arithmetic, a: Int, function: impl Fn(i64) -> f64) -> Real {
    let one = |a: i64| float.convert(Real::exact(function(a)));
    match a.known() {
        Some(value) => one(value),
        None if a.is_undefined() => Real::UNDEFINED,
        None if a == Int::UNKNOWN => Real::UNKNOWN,
        None => [
            a.low,
            a.high,
            a.low.max(-1).min(a.high),
            a.low.max(0).min(a.high),
        ]
        .into_iter()
        .fold(one(a.value), |all, other| all.or(one(other), a.is_doubtful)),
    }
}

fn of_float(call: &Call, a: &[Real]) -> Result<Lanes> {
    Ok(match (call.name, call.result) {
        ("negf", _) => map(a, Real::negated),
        ("extf", _) => a.to_vec().into(),
        ("truncf" | "convertf", Scalar::Float(to)) => {
            let float = call.context.arithmetic(to);
            // Only the first rounding mode is to the nearest.
            let mode = call
                .op
                .attribute("roundingmode")
                .and_then(|mode| mode.as_integer());
            let twice = |a: Real| float.convert(float.convert(a));
            match mode.unwrap_or(0) {
                0 => map(a, |a| float.convert(a)),
                _ => map(a, twice),
            }
        }
        ("fptosi", Scalar::Int(bits)) => {
            let half = 2f64.powi(bits as i32 - 1);
            map(a, |a| to_int(a, -half..half, bits))
        }
        ("fptoui", Scalar::Int(bits)) => {
            let span = 2f64.powi(bits as i32);
            map(a, |a| to_int(a, 0.0..span, bits))
        }
        _ => return Err(Unchecked::operation(call.op)),
    })
}

/// A float outside `range` gives poison.
#[inline]
fn to_int(a: Real, range: std::ops::Range<f64>, bits: u32) -> Int {
    let one = |x: f64| match x.trunc() {
        x if !range.contains(&x) => Int::UNDEFINED,
        x if x < 0.0 => Int::exact(x as i64),
        x => Int::exact(wrap(x as u64 as i64, bits)),
    };
    if a.worst == 0.0 || a.is_undefined() {
        return one(a.value);
    }
    let (low, high) = (a.value - a.worst, a.value + a.worst);
    // An unsigned range that crosses the sign bit is no range of signed integers.
    if a.has_no_value() || one(low).value > one(high).value {
        return Int::UNKNOWN;
    }
    let typical = SIGMAS * a.variance.sqrt();
    let is_likely = one(a.value - typical) != one(a.value + typical);
    one(a.value)
        .or(one(low), is_likely)
        .or(one(high), is_likely)
}

/// The same bits under another type of the same width.
pub(super) fn bitcast(a: &Lanes, from: Scalar, to: Scalar) -> Result<Lanes> {
    let of_bits = |format: &Format, a: Int| {
        let one = |code: i64| Real::exact(codec::float_of(format, code as u64));
        match a.known() {
            Some(code) => one(code),
            None if a.is_undefined() => Real::UNDEFINED,
            None if (a.low < 0) != (a.high < 0) => Real::UNKNOWN,
            None => one(a.value)
                .or(one(a.low), a.is_doubtful)
                .or(one(a.high), a.is_doubtful),
        }
    };
    let bits_of = |format: &Format, a: Real, bits| {
        let one = |x: f64| Int::exact(wrap(codec::code_of(format, x) as i64, bits));
        match a {
            // The bits of a NaN are not kept.
            _ if a.value.is_nan() || a.has_unsure_sign() => Int::UNKNOWN,
            _ if a.worst == 0.0 => one(a.value),
            _ => one(a.value)
                .or(one(a.value - a.worst), true)
                .or(one(a.value + a.worst), true),
        }
    };
    Ok(match (from, to) {
        _ if from == to => a.clone(),
        (Scalar::Int(_), Scalar::Float(format)) => map(a.ints()?, |a| of_bits(&format, a)),
        (Scalar::Float(format), Scalar::Int(bits)) => {
            map(a.reals()?, |a| bits_of(&format, a, bits))
        }
        (Scalar::Float(from), Scalar::Float(to)) => map(a.reals()?, |a| {
            of_bits(&to, bits_of(&from, a, from.dtype.bits()))
        }),
        _ => return Err(Unchecked::Mismatch),
    })
}
