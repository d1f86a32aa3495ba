//! Many scalars of one type, on which an operation works at once.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Int, Real, Scalar};
use crate::{Result, Unchecked};

/// The values of one scalar at many points, or some elements of a tensor.
#[derive(Clone, Debug, PartialEq)]
pub enum Lanes {
    /// Floats of any type.
    Real(Vec<Real>),
    /// Integers of any width.
    Int(Vec<Int>),
    /// Real and imaginary parts.
    Complex(Vec<[Real; 2]>),
}

/// A scalar without its errors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A float of any type.
    Float(f64),
    /// An integer of any width.
    Int(i64),
    /// A real and an imaginary part.
    Complex(f64, f64),
}

impl Number {
    /// Whether it is a NaN, or has one as a part.
    pub fn is_nan(self) -> bool {
        matches!(self, Self::Complex(_, imaginary) if imaginary.is_nan()) || self.real().is_nan()
    }

    /// Whether it is an infinity, or has one as a part.
    pub fn is_infinite(self) -> bool {
        self.magnitude().is_infinite()
    }

    pub(crate) fn real(self) -> f64 {
        match self {
            Self::Float(value) | Self::Complex(value, _) => value,
            Self::Int(value) => value as f64,
        }
    }

    pub(crate) fn magnitude(self) -> f64 {
        match self {
            Self::Complex(real, imaginary) => real.hypot(imaginary),
            _ => self.real().abs(),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let float = halscope_tensor::Number;
        match *self {
            Self::Float(value) => float(value).serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Complex(real, imaginary) => [real, imaginary].map(float).serialize(serializer),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Float(value) if f64::from(value as f32) == value => {
                write!(f, "{:?}", value as f32)
            }
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Complex(real, imaginary) => {
                write!(f, "({}, {})", Self::Float(real), Self::Float(imaginary))
            }
        }
    }
}

/// Evaluates `$body` with the vector of whichever variant.
macro_rules! with_vectors {
    ($lanes:expr, $vector:ident => $body:expr) => {
        match $lanes {
            Lanes::Real($vector) => $body,
            Lanes::Int($vector) => $body,
            Lanes::Complex($vector) => $body,
        }
    };
    ($a:expr, $b:expr, $x:ident, $y:ident => $body:expr) => {
        match ($a, $b) {
            (Lanes::Real($x), Lanes::Real($y)) => Ok($body),
            (Lanes::Int($x), Lanes::Int($y)) => Ok($body),
            (Lanes::Complex($x), Lanes::Complex($y)) => Ok($body),
            _ => Err(Unchecked::Mismatch),
        }
    };
}

macro_rules! conversions {
    ($($variant:ident, $element:ty, $(#[$doc:meta])* $slice:ident;)*) => {$(
        impl From<Vec<$element>> for Lanes {
            fn from(values: Vec<$element>) -> Self {
                Self::$variant(values)
            }
        }

        impl Lanes {
            $(#[$doc])*
            pub fn $slice(&self) -> Result<&[$element]> {
                match self {
                    Self::$variant(values) => Ok(values),
                    _ => Err(Unchecked::Mismatch),
                }
            }
        }
    )*};
}

conversions! {
    Real, Real, /** The floats that it holds. */ reals;
    Int, Int, /** The integers that it holds. */ ints;
    Complex, [Real; 2], /** The complex numbers that it holds. */ complexes;
}

/// `function` of each.
#[inline]
pub(crate) fn map<A: Copy, R>(all: &[A], function: impl Fn(A) -> R) -> Lanes
where
    Lanes: From<Vec<R>>,
{
    all.iter().map(|&a| function(a)).collect::<Vec<R>>().into()
}

/// `function` of each pair.
#[inline]
pub(crate) fn zip<A: Copy, B: Copy, R>(a: &[A], b: &[B], function: impl Fn(A, B) -> R) -> Vec<R> {
    a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect()
}

impl Lanes {
    pub(crate) fn undefined(scalar: Scalar, count: usize) -> Self {
        Self::filled(scalar, count, Real::UNDEFINED, Int::UNDEFINED)
    }

    pub(crate) fn unknown(scalar: Scalar, count: usize) -> Self {
        Self::filled(scalar, count, Real::UNKNOWN, Int::UNKNOWN)
    }

    fn filled(scalar: Scalar, count: usize, real: Real, int: Int) -> Self {
        match scalar {
            Scalar::Float(_) => vec![real; count].into(),
            Scalar::Int(_) => vec![int; count].into(),
            Scalar::Complex(_) => vec![[real; 2]; count].into(),
        }
    }

    /// How many scalars there are.
    pub fn len(&self) -> usize {
        with_vectors!(self, values => values.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of one.
    pub fn number(&self, lane: usize) -> Number {
        match self {
            Self::Real(values) => Number::Float(values[lane].value),
            Self::Int(values) => Number::Int(values[lane].value),
            Self::Complex(values) => Number::Complex(values[lane][0].value, values[lane][1].value),
        }
    }

    /// Those at `lanes`, in that order.
    #[must_use]
    pub fn take(&self, lanes: &[usize]) -> Self {
        with_vectors!(self, values => {
            Self::from(lanes.iter().map(|&lane| values[lane]).collect::<Vec<_>>())
        })
    }

    /// The first, `count` times.
    pub(crate) fn repeated(&self, count: usize) -> Self {
        with_vectors!(self, values => vec![values[0]; count].into())
    }

    /// Replaces those at `lanes` by `values`.
    pub(crate) fn put(&mut self, lanes: &[usize], values: &Self) -> Result<()> {
        with_vectors!(self, values, old, new => {
            lanes.iter().zip(new).for_each(|(&lane, &value)| old[lane] = value)
        })
    }

    /// Removes those from `lane` on, and gives them.
    pub(crate) fn split_off(&mut self, lane: usize) -> Self {
        with_vectors!(self, values => values.split_off(lane).into())
    }

    pub(crate) fn append(&mut self, more: Self) -> Result<()> {
        with_vectors!(self, more, values, more => values.extend(more))
    }

    /// Widens the errors at `lane`, so that the value at `other_lane` of `other` is accepted too.
    pub(crate) fn either(&mut self, lane: usize, other: &Self, other_lane: usize) -> Result<()> {
        with_vectors!(self, other, a, b => a[lane] = a[lane].or_else(b[other_lane], true))
    }

    /// For each condition the lane of `yes` or of `no`, or either if it is not certain.
    pub(crate) fn select(conditions: &[Int], yes: &Self, no: &Self) -> Result<Self> {
        with_vectors!(yes, no, yes, no => select(conditions, yes, no).into())
    }
}

trait Element: Copy {
    const POISON: Self;
    fn or_else(self, other: Self, is_likely: bool) -> Self;
}

impl Element for Real {
    const POISON: Self = Self::UNDEFINED;
    fn or_else(self, other: Self, is_likely: bool) -> Self {
        self.or(other, is_likely)
    }
}

impl Element for Int {
    const POISON: Self = Self::UNDEFINED;
    fn or_else(self, other: Self, is_likely: bool) -> Self {
        self.or(other, is_likely)
    }
}

impl Element for [Real; 2] {
    const POISON: Self = [Real::UNDEFINED; 2];
    fn or_else(self, other: Self, is_likely: bool) -> Self {
        [0, 1].map(|part| self[part].or(other[part], is_likely))
    }
}

fn select<T: Element>(conditions: &[Int], yes: &[T], no: &[T]) -> Vec<T> {
    let each = conditions.iter().zip(yes).zip(no);
    each.map(|((condition, &yes), &no)| {
        let (taken, other) = if condition.value != 0 {
            (yes, no)
        } else {
            (no, yes)
        };
        match condition.known() {
            Some(_) => taken,
            None if condition.is_undefined() => T::POISON,
            None => taken.or_else(other, condition.is_doubtful),
        }
    })
    .collect()
}
