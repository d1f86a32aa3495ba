//! A measure of error that can be followed from one tensor to the next.
//!
//! Norms fail at that on real models. A few activations are thousands of times the rest and hold
//! all the energy, so a whole row can be wrong at 70 dB; and a mask of -3.4e38 outweighs
//! everything. Dividing each error by its own element fails too, since values near zero have no
//! correct digits. So each error is divided by its element's magnitude plus the tensor's typical
//! one. The level is the fourth root of the mean fourth power of those quotients. So one wrong row
//! in a thousand still gives a sixth of the level that a wholly wrong tensor would.

use crate::DType;

/// How many elements the typical magnitude is taken from.
const SAMPLES: usize = 256;
/// One sample in this many is left out as an outlier.
const SAMPLES_PER_OUTLIER: usize = 50;
/// The level is at least the worst element's quotient over this, so that a large tensor cannot hide
/// it.
const PEAK_DISCOUNT: f64 = 32.0;

/// Whether a value may be a score plus a mask. The mildest in use is -10000.
pub fn is_mask(value: f64) -> bool {
    value <= -9e3
}

/// Whether a value is so low that it can be nothing but a mask.
#[inline]
pub(crate) fn is_extreme_mask(value: f64) -> bool {
    value <= -1e8
}

/// The errors of a tensor's elements, each in proportion to its size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    /// The sum of the fourth powers of the quotients, and the largest quotient.
    powers: f64,
    peak: f64,
    /// Somewhere both sides have a mask, though not the same number.
    has_unlike_masks: bool,
    /// Somewhere only one side has a mask, or has overflowed to -inf.
    has_lone_mask: bool,
    /// Somewhere only one side has NaN or +inf.
    has_lone_special: bool,
}

impl Noise {
    /// Counts an element whose two values are `error` apart, which is more than 0.
    #[inline]
    pub(crate) fn add(&mut self, [a, b]: [f64; 2], error: f64, typical: f64) {
        let quotient = error / (a.abs().max(b.abs()) + typical);
        // A large error beside a mask is noted as a difference in masking, and not as noise.
        if quotient < 0.5 || (error.is_finite() && !is_mask(a.min(b))) {
            self.powers += (quotient * quotient) * (quotient * quotient);
            self.peak = self.peak.max(quotient);
        } else if [a, b].iter().any(|&v| v.is_nan() || v == f64::INFINITY) {
            self.has_lone_special = true;
        } else if is_mask(a.max(b)) && [a, b].iter().any(|&v| v.is_finite() && is_extreme_mask(v)) {
            self.has_unlike_masks = true;
        } else {
            self.has_lone_mask = true;
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            powers: self.powers + other.powers,
            peak: self.peak.max(other.peak),
            has_unlike_masks: self.has_unlike_masks || other.has_unlike_masks,
            has_lone_mask: self.has_lone_mask || other.has_lone_mask,
            has_lone_special: self.has_lone_special || other.has_lone_special,
        }
    }

    pub(crate) fn level(&self, count: u64) -> f64 {
        if self.is_unbounded() {
            return 1.0;
        }
        let mean = (self.powers / count.max(1) as f64).powf(0.25);
        mean.max(self.peak / PEAK_DISCOUNT).min(1.0)
    }

    /// Whether only one side has a NaN, an infinity or a mask somewhere.
    pub fn is_unbounded(&self) -> bool {
        self.has_lone_mask || self.has_lone_special
    }

    /// Whether only one side has NaN or +inf somewhere.
    pub fn has_lone_special(&self) -> bool {
        self.has_lone_special
    }

    /// Whether the sides are masked differently, and neither has a NaN or +inf of its own.
    pub fn has_masks(&self) -> bool {
        (self.has_lone_mask || self.has_unlike_masks) && !self.has_lone_special
    }
}

/// The mean magnitude of some of the first `count` elements, without zeros, masks and outliers.
/// Zeros alone give no scale, and then it is 1.
pub(crate) fn typical_magnitude(tensor: (DType, &[u8]), count: usize) -> f64 {
    let values = sample(tensor, count, SAMPLES).filter(|&value| !is_mask(value));
    let mut magnitudes = Vec::from_iter(values.map(f64::abs).filter(|value| value.is_normal()));
    magnitudes.sort_unstable_by(f64::total_cmp);
    magnitudes.truncate((magnitudes.len() - magnitudes.len().div_ceil(SAMPLES_PER_OUTLIER)).max(1));
    match magnitudes.len() {
        0 => 1.0,
        kept => magnitudes.iter().sum::<f64>() / kept as f64,
    }
}

/// The elements at the [`sample_places`] among a tensor's first `count`.
pub fn sample(
    (dtype, bytes): (DType, &[u8]),
    count: usize,
    most: usize,
) -> impl Iterator<Item = f64> {
    sample_places(count, most).filter_map(move |place| dtype.get(bytes, place))
}

/// Up to `most` scattered indices below `count`, which depend on nothing else.
pub fn sample_places(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    /// Steps of a large prime reach every row and column, whatever their lengths.
    const STEP: u64 = 2_654_435_761;
    (0..most.min(count) as u64).map(move |n| (n * STEP % count as u64) as usize)
}
