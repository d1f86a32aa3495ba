//! An integer, which is a range where it came from a float near a boundary.

/// The most pairs of operands that are tried one by one.
const MAX_TRIED: u64 = 256;

/// The integers that a right kernel can get, sign-extended from their width: `true` is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    /// What exact arithmetic gives.
    pub value: i64,
    /// The least that is right.
    pub low: i64,
    /// The most that is right.
    pub high: i64,
    /// Whether typical errors can give another than `value`, and not only the worst.
    pub is_doubtful: bool,
}

impl Int {
    /// An integer that has a right value, of which nothing is known.
    pub const UNKNOWN: Self = Self {
        value: 0,
        low: i64::MIN,
        high: i64::MAX,
        is_doubtful: true,
    };

    /// An integer for which the IR allows any value. MLIR calls it poison.
    pub const UNDEFINED: Self = Self {
        low: i64::MAX,
        high: i64::MIN,
        ..Self::UNKNOWN
    };

    /// That integer and no other.
    #[inline]
    pub const fn exact(value: i64) -> Self {
        Self {
            value,
            low: value,
            high: value,
            is_doubtful: false,
        }
    }

    #[inline]
    pub(crate) fn truth(holds: bool) -> Self {
        Self::exact(-i64::from(holds))
    }

    /// Its value, if no other is right.
    #[inline]
    pub fn known(self) -> Option<i64> {
        (self.low == self.high).then_some(self.value)
    }

    /// Whether it is [`UNDEFINED`](Self::UNDEFINED).
    pub fn is_undefined(self) -> bool {
        self.low > self.high
    }

    /// This integer, with its range widened to cover `other`. If `is_likely`, typical errors can
    /// give `other` too.
    #[must_use]
    pub fn or(self, other: Self, is_likely: bool) -> Self {
        if self.is_undefined() || other.is_undefined() {
            return if self.is_undefined() {
                self
            } else {
                Self::UNKNOWN
            };
        }
        let differs = other.is_doubtful || other.value != self.value;
        Self {
            value: self.value,
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            is_doubtful: self.is_doubtful || (is_likely && differs),
        }
    }

    /// The result of `function`, which gives None for poison.
    #[inline]
    pub(crate) fn map(self, function: impl Fn(i64) -> Option<i64>) -> Self {
        self.combine(Self::exact(0), |a, _| function(a))
    }

    /// The result of `function`, which gives None for poison.
    #[inline]
    pub(crate) fn combine(self, other: Self, function: impl Fn(i64, i64) -> Option<i64>) -> Self {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => function(a, b).map_or(Self::UNDEFINED, Self::exact),
            _ => self.combine_ranges(other, &function),
        }
    }

    #[cold]
    fn combine_ranges(self, other: Self, function: &dyn Fn(i64, i64) -> Option<i64>) -> Self {
        if self.is_undefined() || other.is_undefined() {
            return Self::UNDEFINED;
        }
        if self.count().saturating_mul(other.count()) > MAX_TRIED {
            return Self::UNKNOWN;
        }
        let result = |a, b| function(a, b).map_or(Self::UNDEFINED, Self::exact);
        let mut all = result(self.value, other.value);
        for a in self.low..=self.high {
            for b in other.low..=other.high {
                let is_likely = (self.is_doubtful || a == self.value)
                    && (other.is_doubtful || b == other.value);
                all = all.or(result(a, b), is_likely);
            }
        }
        all
    }

    /// How many values are right.
    pub(crate) fn count(self) -> u64 {
        self.high.abs_diff(self.low).saturating_add(1)
    }
}
