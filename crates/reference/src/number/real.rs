//! A floating-point number with its errors, and the operations that do not round.

use super::Int;

/// How many standard deviations still count as typical. Right kernels reach about 6.
pub(crate) const SIGMAS: f64 = 8.0;

/// A factor on a bound, for what it leaves out: products of errors, and rounding twice.
pub(crate) const MARGIN: f64 = 1.01;

/// What exact arithmetic gives, and how far from it a right kernel can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Real {
    /// The value. If it is not finite and has no error, the kernel's must be the same.
    pub value: f64,
    /// The largest error in any order of evaluation. If that is infinite, NaN is possible too.
    pub worst: f64,
    /// The square of the error's standard deviation.
    pub variance: f64,
}

impl Real {
    /// A number that has a right value, of which nothing is known.
    pub const UNKNOWN: Self = Self {
        value: f64::NAN,
        worst: f64::INFINITY,
        variance: f64::INFINITY,
    };

    /// A number for which the IR allows any value.
    pub const UNDEFINED: Self = Self {
        variance: 0.0,
        ..Self::UNKNOWN
    };

    /// A number without error.
    #[inline]
    pub const fn exact(value: f64) -> Self {
        Self {
            value,
            worst: 0.0,
            variance: 0.0,
        }
    }

    /// Whether it is [`UNKNOWN`](Self::UNKNOWN) or [`UNDEFINED`](Self::UNDEFINED).
    #[inline]
    pub fn has_no_value(self) -> bool {
        self.value.is_nan() && self.worst > 0.0
    }

    /// Whether it is [`UNDEFINED`](Self::UNDEFINED).
    pub fn is_undefined(self) -> bool {
        self.has_no_value() && self.variance == 0.0
    }

    /// The largest error that is still typical: several standard deviations.
    #[inline]
    pub fn typical(self) -> f64 {
        // The square of an error in f64 can vanish.
        match self.variance < f64::MIN_POSITIVE && self.worst < 1e-140 {
            true => self.worst,
            false => (SIGMAS * self.variance.sqrt()).min(self.worst),
        }
    }

    /// This number, with its worst error widened to cover `other`. If `is_likely`, so is its
    /// typical error.
    #[must_use]
    pub fn or(self, other: Self, is_likely: bool) -> Self {
        if self.has_no_value() {
            return self;
        }
        let is_same = self.value == other.value || (self.value.is_nan() && other.value.is_nan());
        let gap = match (self.value - other.value).abs() {
            _ if is_same => 0.0,
            gap if gap.is_nan() => f64::INFINITY,
            gap => gap,
        };
        let likely = (gap + other.typical()) / SIGMAS * MARGIN;
        let either = Self {
            value: self.value,
            worst: self.worst.max(gap + other.worst),
            variance: (self.variance).max(if is_likely { likely * likely } else { 0.0 }),
        };
        match either.value.is_finite() || either.worst == 0.0 {
            true => either,
            false => Self::UNKNOWN,
        }
    }

    /// Its negative.
    #[must_use]
    #[inline]
    pub fn negated(self) -> Self {
        self.with_value(-self.value)
    }

    /// Another value with the same errors.
    #[inline]
    pub(crate) fn with_value(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// The larger, or NaN if either is.
    #[must_use]
    #[inline]
    pub fn maximum(self, other: Self) -> Self {
        // 0 counts as more than -0, since a later division would show which was taken.
        let is_larger = self.value > other.value
            || (self.value == other.value && other.value.signum() <= self.value.signum());
        let (larger, smaller) = match is_larger || self.value.is_nan() {
            true => (self, other),
            false => (other, self),
        };
        if smaller.worst == 0.0 || larger.value.is_nan() {
            return larger;
        }
        let gap = larger.value - smaller.value;
        let is_close = gap * gap <= SIGMAS * SIGMAS * smaller.variance;
        Self {
            value: larger.value,
            worst: larger.worst.max(smaller.worst - gap),
            variance: (larger.variance).max(if is_close { smaller.variance } else { 0.0 }),
        }
    }

    /// The smaller, or NaN if either is.
    #[must_use]
    #[inline]
    pub fn minimum(self, other: Self) -> Self {
        self.negated().maximum(other.negated()).negated()
    }

    /// Whether it could have the other sign, or be zero.
    pub(crate) fn has_unsure_sign(self) -> bool {
        self.worst > 0.0 && self.worst >= self.value.abs()
    }

    /// The result of a function that rises in steps and does not round, such as `floor`.
    #[inline]
    pub(crate) fn stepped(self, function: impl Fn(f64) -> f64) -> Self {
        if self.worst == 0.0 || !self.value.is_finite() {
            return self.with_value(function(self.value));
        }
        let value = function(self.value);
        let jump =
            |by: f64| (function(self.value + by) - value).max(value - function(self.value - by));
        match jump(self.worst) {
            0.0 => Self::exact(value),
            worst => Self {
                value,
                worst,
                variance: (jump(self.typical()) / SIGMAS * MARGIN).powi(2),
            },
        }
    }

    /// Whether it stands to `other` in one of the relations whose bits are set in `relations`.
    #[inline]
    pub(crate) fn compare(self, relations: u8, other: Self) -> Int {
        let within = |error: f64| {
            let (a, b) = (self.value, other.value);
            let bit = |relation: u8, is_possible: bool| relation * u8::from(is_possible);
            bit(Self::LESS, a - error < b)
                | bit(Self::EQUAL, a == b || (a - b).abs() <= error)
                | bit(Self::GREATER, a + error > b)
                | bit(
                    Self::UNORDERED,
                    a.is_nan() || b.is_nan() || error.is_infinite(),
                )
        };
        let holds = within(0.0) & relations != 0;
        let can_differ = |error| within(error) & if holds { !relations } else { relations } != 0;
        if self.has_no_value() || other.has_no_value() {
            Int::truth(holds).or(Int::truth(!holds), true)
        } else if can_differ(self.worst + other.worst) {
            let is_likely = can_differ(self.typical() + other.typical());
            Int::truth(holds).or(Int::truth(!holds), is_likely)
        } else {
            Int::truth(holds)
        }
    }

    pub(crate) const LESS: u8 = 1;
    pub(crate) const EQUAL: u8 = 2;
    pub(crate) const GREATER: u8 = 4;
    pub(crate) const UNORDERED: u8 = 8;
}
