//! Values that do not fit `fp16`.
//!
//! Whether a program overflows depends on its inputs, which are not known. So these rules name
//! the few patterns that overflow on ordinary data, and follow bounds just far enough to keep
//! quiet about the forms that guard against it, such as `exp(x - reduce_max(x))`.

use std::collections::{HashMap, HashSet};

use super::call::{Call, Operand};
use super::tensor::volume;
use super::{Code, Fault};

const FP16_MAX: f64 = 65504.0;
/// From here on a value rounds to infinity.
const FP16_OVERFLOW: f64 = 65520.0;
/// The engine's output stage overflows here, below the limit of `fp16`.
const MATMUL_OVERFLOW: f64 = 32768.0;
/// Above this the engine's `softplus` gives 0.
const SOFTPLUS_MAX: f64 = 10.4;

/// What is known of the elements of a value.
#[derive(Clone, Copy)]
struct Facts {
    least: f64,
    greatest: f64,
    /// Whether a constant has put -inf into it.
    is_masked: bool,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Softmax,
    Squares,
    /// The `reduce_max` of the value that is defined at this place.
    MaxOf(usize),
    Other,
}

impl Facts {
    const UNKNOWN: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);

    const fn between(least: f64, greatest: f64) -> Self {
        Self {
            least,
            greatest,
            is_masked: false,
            origin: Origin::Other,
        }
    }

    fn magnitude(self) -> f64 {
        self.greatest.max(-self.least)
    }

    fn squared(self) -> Self {
        Self {
            origin: Origin::Squares,
            ..Self::between(0.0, self.magnitude().powi(2))
        }
    }

    /// The bounds of `combine(a, b)` for any element of each value. It must be monotonic in both.
    fn combined(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        let corners = [self.least, self.greatest]
            .map(|a| [other.least, other.greatest].map(|b| combine(a, b)));
        let corners = corners.as_flattened().iter().copied();
        Self::between(
            corners.clone().fold(f64::NAN, f64::min),
            corners.fold(f64::NAN, f64::max),
        )
    }
}

/// The facts of one function's values, by where they are defined.
#[derive(Default)]
pub(super) struct Ranges<'a> {
    facts: HashMap<usize, Facts>,
    /// The names of the constants that overflow.
    overflowing: HashMap<usize, &'a str>,
    reported: HashSet<usize>,
}

impl<'a> Ranges<'a> {
    fn facts_of(&self, operand: &Operand<'_>) -> Facts {
        match operand.contents.range {
            Some(range) => Facts {
                is_masked: range.min <= -FP16_OVERFLOW,
                ..Facts::between(range.min, range.max)
            },
            None => self
                .facts
                .get(&operand.at)
                .copied()
                .unwrap_or(Facts::UNKNOWN),
        }
    }

    fn facts(&self, call: &Call<'_>, name: &str) -> Facts {
        call.operand(name)
            .map_or(Facts::UNKNOWN, |it| self.facts_of(it))
    }

    /// Learns the facts of the results of `call`. Returns its faults, each with the name of the
    /// operation that has it: a constant's fault shows only where the constant is used.
    pub(super) fn check(&mut self, call: &Call<'a>) -> Vec<(&'a str, Fault)> {
        let name = call.operation.name();
        if call.kind() == "const" {
            let results = call.results.iter().filter(|it| overflow(it).is_some());
            self.overflowing
                .extend(results.map(|result| (result.at, name)));
            return Vec::new();
        }
        let mut faults = Vec::new();
        for operand in call
            .all_operands()
            .filter(|it| !is_infinite_on_purpose(call, it))
        {
            // A literal belongs to the operation that it is written in.
            if overflow(operand).is_some() {
                self.overflowing.entry(operand.at).or_insert(name);
            }
            faults.extend(self.overflow_of(operand));
        }
        if call
            .all_operands()
            .any(|it| it.tensor.element == "fp16" && !it.is_constant)
        {
            let fault = self.risky_pattern(call);
            faults.extend(fault.map(|fault| (name, fault)));
        }
        if let Some(facts) = self.result(call) {
            self.facts
                .extend(call.results.iter().map(|result| (result.at, facts)));
        }
        faults
    }

    /// The fault of a constant that overflows, with its name, the first time that it is asked for.
    pub(super) fn overflow_of(&mut self, constant: &Operand<'_>) -> Option<(&'a str, Fault)> {
        let value = overflow(constant).filter(|_| self.reported.insert(constant.at))?;
        let message = match value.is_finite() {
            true => format!("a constant holds {value:e}, which is infinite in fp16"),
            false => format!("a constant holds {value}"),
        };
        let name = self.overflowing.get(&constant.at)?;
        Some((name, Fault::new(Code::WeightOverflow, constant.at, message)))
    }

    fn risky_pattern(&self, call: &Call<'_>) -> Option<Fault> {
        let (kind, x) = (call.kind(), self.facts(call, "x"));
        let fault = |code, message: String| Some(Fault::new(code, call.operation.at, message));
        let above = |limit: f64, outcome: &str| {
            let message = format!(
                "`{kind}` gives {outcome} for values above {limit:.2}, and nothing bounds `x`"
            );
            fault(Code::ExpOverflow, message).filter(|_| x.greatest > limit)
        };
        match kind {
            "softmax" | "scaled_dot_product_attention"
                if x.is_masked || self.facts(call, "attn_mask").is_masked =>
            {
                fault(
                    Code::InfiniteMask,
                    format!("a mask of -inf reaches `{kind}`, which then gives wrong results"),
                )
            }
            "log" if x.origin == Origin::Softmax => fault(
                Code::LogOfSoftmax,
                "`log` of a softmax is -inf wherever that rounds to 0".into(),
            ),
            "exp" => above(FP16_MAX.ln(), "inf"),
            "exp2" => above(FP16_MAX.log2(), "inf"),
            "softplus" => above(SOFTPLUS_MAX, "0")
                .map(|it| it.help("compute relu(x) + log(1 + exp(-abs(x)))")),
            "reduce_log_sum_exp" => above((FP16_MAX / reduced_count(call)).ln(), "0"),
            "reduce_sum" | "reduce_mean" | "reduce_sum_square" | "reduce_l2_norm" => {
                let squares = if matches!(kind, "reduce_sum" | "reduce_mean") {
                    x
                } else {
                    x.squared()
                };
                let terms = if kind == "reduce_mean" {
                    1.0
                } else {
                    reduced_count(call)
                };
                let limit = (FP16_MAX / terms).sqrt();
                fault(
                    Code::SquareOverflow,
                    format!(
                        "`{kind}` of squares is infinite for values of about {limit:.1} and more"
                    ),
                )
                .filter(|_| {
                    squares.origin == Origin::Squares && squares.greatest * terms > FP16_MAX
                })
            }
            "matmul" | "linear" | "conv" => self.product(call, x),
            _ => None,
        }
    }

    /// For an input with the same value everywhere, the mean result is that value, times the mean
    /// weight, times the length of each sum. At least one result is as large as that mean.
    fn product(&self, call: &Call<'_>, x: Facts) -> Option<Fault> {
        let weight = call.operand("weight").or(call.operand("y"))?;
        let length = match call.kind() {
            "matmul" if !call.flag("transpose_y", false).ok()? => weight.tensor.extent_from_end(1),
            "matmul" => weight.tensor.extent_from_end(0),
            _ => volume(weight.tensor.shape.get(1..)?),
        };
        let input = Some(x.magnitude())
            .filter(|it| it.is_finite())
            .unwrap_or(1.0);
        let sum = weight.contents.range?.mean.abs() * length? as f64 * input;
        (sum >= MATMUL_OVERFLOW).then(|| {
            let message = format!(
                "inputs of {input} make `{}` sum to {sum:.0}, and the Neural Engine overflows at {MATMUL_OVERFLOW}",
                call.kind()
            );
            Fault::new(Code::MatmulOverflow, call.operation.at, message)
        })
    }

    /// `None` if nothing is known.
    fn result(&self, call: &Call<'_>) -> Option<Facts> {
        let [x, y] = ["x", "y"].map(|name| self.facts(call, name));
        let place = |name| call.operand(name).map(|operand| operand.at);
        let with_origin = |origin, facts| Facts { origin, ..facts };
        Some(match call.kind() {
            "identity" | "cast" | "reshape" | "reshape_like" | "transpose" | "expand_dims"
            | "squeeze" | "tile" | "flatten2d" | "slice_by_index" | "slice_by_size" | "split"
            | "gather" | "gather_along_axis" => x,
            "softmax" => with_origin(Origin::Softmax, Facts::between(0.0, 1.0)),
            "sigmoid" | "sigmoid_hard" => Facts::between(0.0, 1.0),
            "tanh" | "sin" | "cos" | "erf" | "softsign" | "sign" | "l2_norm" => {
                Facts::between(-1.0, 1.0)
            }
            "relu" => Facts::between(0.0, x.greatest.max(0.0)),
            "relu6" => Facts::between(0.0, 6.0),
            "abs" => Facts::between(0.0, x.magnitude()),
            "clip" => {
                let (alpha, beta) = (self.facts(call, "alpha"), self.facts(call, "beta"));
                x.combined(alpha, f64::max).combined(beta, f64::min)
            }
            "maximum" => x.combined(y, f64::max),
            "minimum" => x.combined(y, f64::min),
            "reduce_max" => with_origin(Origin::MaxOf(place("x")?), x),
            "sub" if Some(y.origin) == place("x").map(Origin::MaxOf) => Facts {
                is_masked: x.is_masked,
                ..Facts::between(f64::NEG_INFINITY, 0.0)
            },
            "square" => x.squared(),
            "mul" if place("x") == place("y") => x.squared(),
            "pow" if (y.least, y.greatest) == (2.0, 2.0) => x.squared(),
            "add" | "sub" | "mul" | "real_div" => {
                let bounds = match call.kind() {
                    "add" => x.combined(y, |a, b| a + b),
                    "sub" => x.combined(y, |a, b| a - b),
                    "mul" => x.combined(y, |a, b| a * b),
                    _ if y.least > 0.0 || y.greatest < 0.0 => x.combined(y, |a, b| a / b),
                    _ => Facts::UNKNOWN,
                };
                Facts {
                    is_masked: x.is_masked || y.is_masked,
                    ..bounds
                }
            }
            "select" | "fill" | "fill_like" => Facts {
                is_masked: call.all_operands().any(|it| self.facts_of(it).is_masked),
                ..Facts::UNKNOWN
            },
            _ => return None,
        })
    }
}

/// The element of a constant that `fp16` cannot hold, if it has one.
fn overflow(constant: &Operand<'_>) -> Option<f64> {
    let range = constant.contents.range?;
    let extreme = [range.max, range.min]
        .into_iter()
        .find(|it| it.abs() >= FP16_OVERFLOW);
    range.has_nan.then_some(f64::NAN).or(extreme)
}

/// Whether `operand` is infinite as a bound, or is the -inf of a mask. `infinite-mask` reports a
/// mask only if it reaches a softmax.
fn is_infinite_on_purpose(call: &Call<'_>, operand: &Operand<'_>) -> bool {
    let Some(value) = overflow(operand).filter(|value| !value.is_nan()) else {
        return false;
    };
    match call.kind() {
        "clip" | "clamped_relu" | "threshold" | "maximum" | "minimum" | "equal" | "not_equal"
        | "less" | "less_equal" | "greater" | "greater_equal" => true,
        "add" | "select" | "fill" | "fill_like" | "pad" | "scaled_dot_product_attention" => {
            value == f64::NEG_INFINITY
        }
        _ => false,
    }
}

/// How many elements a reduction takes for each of its results, or 1 if that is not known.
fn reduced_count(call: &Call<'_>) -> f64 {
    let count = || {
        let (x, result) = (call.optional("x")?, &call.results.first()?.tensor);
        volume(&x.shape)?.checked_div(volume(&result.shape)?)
    };
    count().unwrap_or(1).max(1) as f64
}
