//! One compared value, reduced to the few facts that decide whether it differs.

use halscope_tensor::{DType, Difference};

/// A tensor whose noise is at most this many roundings is right, even if an element is beyond the
/// default tolerance. That happens to an element near zero in a tensor of large ones.
const MAX_ROUNDINGS: f64 = 4.0;
/// Floats of 32 bits or more hold long sums, so they are allowed this much noise in any case.
const MAX_NOISE_OF_WIDE_SUMS: f64 = 4e-6;

/// What the rule needs to know of a [`Difference`].
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub(super) noise: f64,
    pub(super) is_equal: bool,
    pub(super) is_within_tolerance: bool,
    pub(super) has_masks: bool,
    pub(super) is_real: bool,
    pub(super) rounding: f64,
    pub(super) sureness: Sureness,
}

/// How sure it is that two tensors should be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sureness {
    /// They must be. Only a difference in masks can heal.
    Sure,
    /// The sides may divide the work differently, so a gross difference does not count if it vanishes.
    Likely,
    /// Only their values paired them, so no difference counts unless it goes further.
    Guessed,
}

impl Measure {
    /// Of a tensor whose elements are of `dtype` in the reference.
    pub fn new(difference: &Difference, dtype: DType, sureness: Sureness) -> Self {
        // A NaN that a later kernel swallows is still a fault.
        let is_special = difference.noise.has_lone_special();
        Self {
            noise: difference.noise_level(),
            is_equal: difference.worst.is_none(),
            is_within_tolerance: difference.agrees(),
            has_masks: difference.noise.has_masks(),
            is_real: dtype.is_float(),
            rounding: if dtype.is_float() {
                dtype.rounding()
            } else {
                0.0
            },
            sureness: if is_special { Sureness::Sure } else { sureness },
        }
    }

    /// The same for a value that was computed in `dtype` on one side, whatever it is stored in.
    #[must_use]
    pub fn computed_in(self, dtype: DType) -> Self {
        Self {
            rounding: self.rounding.max(dtype.rounding()),
            ..self
        }
    }

    pub(super) fn is_mere_rounding(self) -> bool {
        // Floats of 8 bits or fewer have so few values that a few roundings can be anything.
        let is_fine = self.is_real && self.rounding <= DType::BF16.rounding();
        is_fine
            && !self.has_masks
            && self.noise <= (self.rounding * MAX_ROUNDINGS).max(MAX_NOISE_OF_WIDE_SUMS)
    }
}
