//! The integer arithmetic that gives offsets, extents and indices.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{AffineMap, Op, Value};

/// What an operation on scalar integers computes. Values are kept sign-extended to 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IntegerOp {
    kind: Kind,
    operand_bits: u32,
    result_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Constant(i64),
    SignExtend,
    ZeroExtend,
    Select,
    /// By the number of `arith.cmpi`'s predicate.
    Compare(i64),
    /// By its place in [`SIGNED`].
    Signed(usize),
    /// By its place in [`UNSIGNED`].
    Unsigned(usize),
    /// The least of the map's results, of which `affine.apply` has one.
    AffineMin(Arc<AffineMap>),
    AffineMax(Arc<AffineMap>),
}

/// An operation's name, and its result unless that is undefined.
type Binary<T> = (&'static str, fn(T, T) -> Option<T>);

const SIGNED: [Binary<i64>; 13] = [
    ("arith.addi", |a, b| Some(a.wrapping_add(b))),
    ("arith.subi", |a, b| Some(a.wrapping_sub(b))),
    ("arith.muli", |a, b| Some(a.wrapping_mul(b))),
    ("arith.andi", |a, b| Some(a & b)),
    ("arith.ori", |a, b| Some(a | b)),
    ("arith.xori", |a, b| Some(a ^ b)),
    ("arith.minsi", |a, b| Some(a.min(b))),
    ("arith.maxsi", |a, b| Some(a.max(b))),
    ("arith.divsi", i64::checked_div),
    ("arith.remsi", i64::checked_rem),
    ("arith.shrsi", |a, b| a.checked_shr(b.try_into().ok()?)),
    ("arith.floordivsi", |a, b| {
        Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
    }),
    ("arith.ceildivsi", |a, b| {
        Some(a.checked_div(b)? + i64::from(a % b != 0 && (a < 0) == (b < 0)))
    }),
];

const UNSIGNED: [Binary<u64>; 8] = [
    ("arith.minui", |a, b| Some(a.min(b))),
    ("arith.maxui", |a, b| Some(a.max(b))),
    ("arith.divui", u64::checked_div),
    ("arith.remui", u64::checked_rem),
    ("arith.shli", |a, b| a.checked_shl(b.try_into().ok()?)),
    ("arith.shrui", |a, b| a.checked_shr(b.try_into().ok()?)),
    ("arith.ceildivui", |a, b| (b > 0).then(|| a.div_ceil(b))),
    ("util.align", u64::checked_next_multiple_of),
];

/// The width of a value that is a scalar integer of at most 64 bits.
fn bits_of(value: Value) -> Option<u32> {
    (value.ty().integer_bits()).filter(|bits| (1..=64).contains(bits))
}

/// The low `bits` of `value`, sign-extended. `bits` is from 1 to 64.
#[inline]
pub fn wrap(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

/// The low `bits` of `value`, zero-extended. `bits` is from 1 to 64.
#[inline]
pub fn unsigned(value: i64, bits: u32) -> u64 {
    value as u64 & u64::MAX >> (64 - bits)
}

/// The operand that `value` equals, if it is the result of a [hint](Op::is_hint).
pub(crate) fn passed_through(value: Value) -> Option<Value> {
    let hint = value.producer().filter(|op| op.is_hint())?;
    hint.operand(value.position())
}

impl IntegerOp {
    pub(crate) fn of(op: Op) -> Option<Self> {
        let result_bits = bits_of(op.result(0)?)?;
        let map = || op.attribute("map")?.as_affine_map().cloned();
        let kind = match op.name() {
            "arith.constant" => Kind::Constant(op.attribute("value")?.as_integer()?),
            "arith.extsi" | "arith.trunci" | "arith.index_cast" => Kind::SignExtend,
            "arith.extui" | "arith.index_castui" => Kind::ZeroExtend,
            "arith.select" => Kind::Select,
            "arith.cmpi" => Kind::Compare(op.attribute("predicate")?.as_integer()?),
            "affine.apply" | "affine.min" => Kind::AffineMin(map()?),
            "affine.max" => Kind::AffineMax(map()?),
            name => match SIGNED.iter().position(|each| each.0 == name) {
                Some(place) => Kind::Signed(place),
                None => Kind::Unsigned(UNSIGNED.iter().position(|each| each.0 == name)?),
            },
        };
        Some(Self {
            kind,
            operand_bits: op.operand(0).map_or(Some(result_bits), bits_of)?,
            result_bits,
        })
    }

    /// None if the result is undefined.
    pub(crate) fn apply(&self, operands: &[i64]) -> Option<i64> {
        let unsigned = |value: i64| unsigned(value, self.operand_bits);
        let results = |map: &AffineMap| -> Option<Vec<i64>> {
            (map.results.iter().map(|each| each.evaluate(operands))).collect()
        };
        let result = match (&self.kind, operands) {
            (&Kind::Constant(value), []) | (Kind::SignExtend, &[value]) => value,
            (Kind::ZeroExtend, &[a]) => unsigned(a) as i64,
            (Kind::Select, &[0, _, value] | &[_, value, _]) => value,
            (&Kind::Signed(place), &[a, b]) => SIGNED[place].1(a, b)?,
            (&Kind::Unsigned(place), &[a, b]) => {
                UNSIGNED[place].1(unsigned(a), unsigned(b))? as i64
            }
            (Kind::Compare(predicate), &[a, b]) => {
                let order = match predicate {
                    ..6 => a.cmp(&b),
                    _ => unsigned(a).cmp(&unsigned(b)),
                };
                i64::from(match predicate {
                    0 => order.is_eq(),
                    1 => order.is_ne(),
                    2 | 6 => order.is_lt(),
                    3 | 7 => order.is_le(),
                    4 | 8 => order.is_gt(),
                    5 | 9 => order.is_ge(),
                    _ => return None,
                })
            }
            (Kind::AffineMin(map), _) => results(map)?.into_iter().min()?,
            (Kind::AffineMax(map), _) => results(map)?.into_iter().max()?,
            _ => return None,
        };
        Some(wrap(result, self.result_bits))
    }
}

/// The scalar integers whose values are known so far.
#[derive(Debug, Default)]
pub struct Integers(HashMap<usize, i64>);

impl Integers {
    /// The value, sign-extended from its width.
    pub fn get(&self, value: Value) -> Option<i64> {
        self.0.get(&value.index()).copied()
    }

    /// An offset or an extent.
    pub fn size(&self, value: Value) -> Option<u64> {
        self.get(value)?.try_into().ok()
    }

    pub(crate) fn set(&mut self, value: Value, known: Option<i64>) {
        if let (Some(known), Some(bits)) = (known, bits_of(value)) {
            self.0.insert(value.index(), wrap(known, bits));
        }
    }

    /// Learns the results of `op`, if they follow from what is known.
    pub fn evaluate(&mut self, op: Op) {
        for result in op.results() {
            let known = match passed_through(result) {
                Some(operand) => self.get(operand),
                None if result.position() == 0 => self.compute(op),
                None => None,
            };
            self.set(result, known);
        }
    }

    fn compute(&self, op: Op) -> Option<i64> {
        let operands: Option<Vec<i64>> = op.operands().map(|value| self.get(value)).collect();
        let operands = operands?;
        IntegerOp::of(op)?.apply(&operands)
    }

    /// `shape` with the values of `dynamic` in place of its `?`s.
    pub(crate) fn shape(&self, shape: &[Option<u64>], dynamic: &[Value]) -> Vec<Option<u64>> {
        let mut dynamic = dynamic.iter();
        (shape.iter())
            .map(|extent| extent.or_else(|| self.size(*dynamic.next()?)))
            .collect()
    }
}
