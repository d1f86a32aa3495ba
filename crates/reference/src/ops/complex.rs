//! The `complex` dialect, by the textbook formulas.
//!
//! The compiler has several for each operation. They agree to a few roundings of the result's
//! magnitude, but not of its smaller part, so both parts get the errors of both.

use super::Call;
use super::math::copysign;
use crate::number::{Arithmetic, Function, map, zip};
use crate::{Lanes, Real, Result, Unchecked};

type Complex = [Real; 2];

const ZERO: Real = Real::exact(0.0);
const HALF: Real = Real::exact(0.5);
const ONE: Real = Real::exact(1.0);

pub(super) fn evaluate(call: &Call) -> Result<Lanes> {
    use Lanes::{Complex as Both, Real as Reals};
    let format = call
        .operand
        .format()
        .map_err(|_| Unchecked::operation(call.op))?;
    let c = Formulas(call.context.arithmetic(format));
    let one = |a: &[Complex], f: &dyn Fn(Complex) -> Complex| map(a, |a| with_shared_errors(f(a)));
    let two = |a: &[Complex], b: &[Complex], f: &dyn Fn(Complex, Complex) -> Complex| {
        Lanes::from(zip(a, b, |a, b| with_shared_errors(f(a, b))))
    };
    let equal = |a: Complex, b: Complex, flip: i64| {
        let [re, im] = [0, 1].map(|part| a[part].compare(Real::EQUAL, b[part]));
        re.combine(im, |re, im| Some(re & im ^ flip))
    };
    Ok(match (call.name, call.operands) {
        ("create", [Reals(re), Reals(im)]) => zip(re, im, |re, im| [re, im]).into(),
        ("re", [Both(a)]) => map(a, |[re, _]| re),
        ("im", [Both(a)]) => map(a, |[_, im]| im),
        ("neg", [Both(a)]) => map(a, |a| a.map(Real::negated)),
        ("conj", [Both(a)]) => map(a, |[re, im]| [re, im.negated()]),
        ("abs", [Both(a)]) => map(a, |[re, im]| c.0.hypot(re, im)),
        ("angle", [Both(a)]) => map(a, |[re, im]| c.0.atan2(im, re)),
        ("add", [Both(a), Both(b)]) => zip(a, b, |a, b| c.add(a, b)).into(),
        ("sub", [Both(a), Both(b)]) => zip(a, b, |a, b| c.add(a, b.map(Real::negated))).into(),
        ("mul", [Both(a), Both(b)]) => zip(a, b, |a, b| unknown_unless_finite(c.mul(a, b))).into(),
        ("eq", [Both(a), Both(b)]) => zip(a, b, |a, b| equal(a, b, 0)).into(),
        ("neq", [Both(a), Both(b)]) => zip(a, b, |a, b| equal(a, b, -1)).into(),
        ("div", [Both(a), Both(b)]) => two(a, b, &|a, b| c.div(a, b)),
        ("pow", [Both(a), Both(b)]) => two(a, b, &|a, b| c.exp(c.mul(b, c.log(a)))),
        ("exp", [Both(a)]) => one(a, &|a| c.exp(a)),
        ("expm1", [Both(a)]) => one(a, &|a| c.add(c.exp(a), [ONE.negated(), ZERO])),
        ("log", [Both(a)]) => one(a, &|a| c.log(a)),
        ("log1p", [Both(a)]) => one(a, &|a| c.log(c.add(a, [ONE, ZERO]))),
        ("sqrt", [Both(a)]) => one(a, &|a| c.sqrt(a)),
        ("rsqrt", [Both(a)]) => one(a, &|a| c.div([ONE, ZERO], c.sqrt(a))),
        ("sin", [Both(a)]) => one(a, &|a| c.sin(a)),
        ("cos", [Both(a)]) => one(a, &|a| c.cos(a)),
        ("tan", [Both(a)]) => one(a, &|a| c.div(c.sin(a), c.cos(a))),
        ("tanh", [Both(a)]) => one(a, &|[re, im]| {
            let [re, im] = c.div(c.sin([im.negated(), re]), c.cos([im.negated(), re]));
            [im, re.negated()]
        }),
        ("sign", [Both(a)]) => one(a, &|a| match a == [ZERO; 2] {
            true => a,
            false => a.map(|part| c.0.div(part, c.0.hypot(a[0], a[1]))),
        }),
        _ => return Err(Unchecked::operation(call.op)),
    })
}

/// The formulas differ in where they give infinities and where NaN.
fn unknown_unless_finite(a: Complex) -> Complex {
    let is_finite = a.iter().all(|part| part.value.is_finite());
    if is_finite { a } else { [Real::UNKNOWN; 2] }
}

fn with_shared_errors([re, im]: Complex) -> Complex {
    unknown_unless_finite([re, im].map(|part| Real {
        value: part.value,
        worst: re.worst + im.worst,
        variance: re.variance + im.variance,
    }))
}

struct Formulas(Arithmetic);

impl Formulas {
    fn real(&self, name: &str, a: Real) -> Real {
        Function::named(name).map_or(Real::UNKNOWN, |function| self.0.apply(&function, a))
    }

    fn add(&self, a: Complex, b: Complex) -> Complex {
        [0, 1].map(|part| self.0.add(a[part], b[part]))
    }

    fn mul(&self, [a, b]: Complex, [c, d]: Complex) -> Complex {
        let f = &self.0;
        [
            f.sub(f.mul(a, c), f.mul(b, d)),
            f.add(f.mul(a, d), f.mul(b, c)),
        ]
    }

    fn div(&self, a: Complex, [re, im]: Complex) -> Complex {
        let length = self.0.hypot(re, im);
        let over_length = |a: Complex| a.map(|part| self.0.div(part, length));
        over_length(self.mul(a, over_length([re, im.negated()])))
    }

    fn polar(&self, length: Real, angle: Real) -> Complex {
        ["cos", "sin"].map(|name| self.0.mul(length, self.real(name, angle)))
    }

    fn exp(&self, [re, im]: Complex) -> Complex {
        self.polar(self.0.exp(re), im)
    }

    fn log(&self, [re, im]: Complex) -> Complex {
        [self.real("log", self.0.hypot(re, im)), self.0.atan2(im, re)]
    }

    fn sqrt(&self, [re, im]: Complex) -> Complex {
        if [re, im] == [ZERO; 2] {
            return [ZERO, copysign(ZERO, im)];
        }
        let angle = self.0.mul(self.0.atan2(im, re), HALF);
        self.polar(self.real("sqrt", self.0.hypot(re, im)), angle)
    }

    fn product(&self, [re, im]: Complex, of_re: &str, of_im: &str) -> Real {
        self.0.mul(self.real(of_re, re), self.real(of_im, im))
    }

    fn sin(&self, a: Complex) -> Complex {
        [
            self.product(a, "sin", "cosh"),
            self.product(a, "cos", "sinh"),
        ]
    }

    fn cos(&self, a: Complex) -> Complex {
        [
            self.product(a, "cos", "cosh"),
            self.product(a, "sin", "sinh").negated(),
        ]
    }
}
