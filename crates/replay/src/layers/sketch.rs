//! A few numbers that stand for a tensor, so that most pairs need never be compared.

use halscope_tensor::{DType, is_mask};

/// How many elements are decoded at a time. It is a whole number of bytes in every type.
const BLOCK: usize = 4096;
/// How many elements of a tensor are kept.
const SAMPLES: usize = 256;
/// The correlation below which two tensors have nothing in common.
const MIN_CORRELATION: f64 = 0.5;
/// By how many standard errors a correlation must exceed that of chance.
const MIN_SIGNIFICANCE: f64 = 5.0;
/// Tensors that are this close are alike even if they are too short or too even to correlate.
const MAX_CLOSE_MISFIT: f64 = 0.01;
/// The misfit of two tensors that have nothing in common.
const UNRELATED_MISFIT: f64 = 0.6;

/// Fewer elements can resemble others by chance.
pub(super) const MIN_TELLING_COUNT: usize = 8;

/// Whether a value is an ordinary number, and no NaN, infinity or mask.
pub(super) fn is_ordinary(value: f64) -> bool {
    !is_mask(value) && value < f64::INFINITY
}

/// Statistics of a tensor that do not depend on the order of its elements.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sketch {
    /// A hash that is equal for tensors of the same values.
    pub(super) digest: u64,
    /// Whether it has nothing but zeros, ones and masks, as many tensors do by chance.
    pub(super) is_plain: bool,
    /// Whether it has NaN or +inf.
    pub(super) has_special: bool,
    mean: f64,
    deviation: f64,
    magnitude: f64,
    extremes: [f64; 2],
}

impl Sketch {
    pub(super) fn of((dtype, bytes): (DType, &[u8]), count: usize) -> Self {
        let mut sketch = Self {
            is_plain: true,
            extremes: [f64::INFINITY, f64::NEG_INFINITY],
            ..Self::default()
        };
        let (mut block, mut ordinary, mut squares) = (vec![0.0; BLOCK.min(count)], 0.0, 0.0);
        for start in (0..count).step_by(BLOCK) {
            let rest = &bytes[start / 8 * dtype.bits() as usize..];
            let length = dtype.decode(rest, &mut block[..BLOCK.min(count - start)]);
            for &value in &block[..length] {
                // The sum of well-mixed bits is a hash that ignores the order.
                let mixed =
                    (value.to_bits() ^ value.to_bits() >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                sketch.digest = sketch.digest.wrapping_add(mixed ^ mixed >> 32);
                if is_ordinary(value) {
                    (ordinary, squares) = (ordinary + 1.0, squares + value * value);
                    sketch.mean += value;
                    sketch.magnitude += value.abs();
                    let [low, high] = sketch.extremes;
                    sketch.extremes = [low.min(value), high.max(value)];
                    sketch.is_plain &= value == 0.0 || value == 1.0;
                } else {
                    sketch.has_special |= value.is_nan() || value > 0.0;
                    sketch.is_plain &= dtype.is_float();
                }
            }
        }
        let ordinary = f64::max(ordinary, 1.0);
        (sketch.mean, sketch.magnitude) = (sketch.mean / ordinary, sketch.magnitude / ordinary);
        sketch.deviation = (squares / ordinary - sketch.mean.powi(2)).max(0.0).sqrt();
        sketch
    }

    /// From 0 for the same distribution of values, to about 1 for very different ones.
    pub(super) fn distance(&self, other: &Self) -> f64 {
        let gap = (self.mean - other.mean).abs()
            + (self.deviation - other.deviation).abs()
            + (self.magnitude - other.magnitude).abs();
        let size = self.deviation + other.deviation + self.magnitude + other.magnitude;
        gap / size.max(f64::MIN_POSITIVE)
    }

    /// The same, if one of them has yet to be scaled and shifted.
    pub(super) fn distance_unscaled(&self, other: &Self) -> f64 {
        let spread = |it: &Self| it.extremes.map(|end| (end - it.mean) / it.deviation);
        let (ours, theirs) = (spread(self), spread(other));
        let gap = (ours[0] - theirs[0]).abs() + (ours[1] - theirs[1]).abs();
        (gap / (ours[1] - ours[0])).min(1.0)
    }

    pub(super) fn is_zero(&self) -> bool {
        self.extremes == [0.0; 2]
    }

    /// Whether both have the same greatest or least value, as a tensor and a shifted copy do.
    /// Whole numbers prove nothing, since activations saturate at them.
    pub(super) fn shares_an_extreme(&self, other: &Self) -> bool {
        let mut ends = self.extremes.iter().zip(other.extremes);
        ends.any(|(a, b)| (a - a.round()).abs() > 1e-3 && (a - b).abs() <= 1e-5 * a.abs())
    }
}

/// The places from which a tensor of `count` elements is sampled.
pub(super) fn sample_places(count: usize) -> impl Iterator<Item = usize> + Clone {
    halscope_tensor::sample_places(count, SAMPLES)
}

/// The elements at `places`.
pub(super) fn elements(
    (dtype, bytes): (DType, &[u8]),
    places: impl Iterator<Item = usize>,
) -> Vec<f64> {
    Vec::from_iter(places.map(|place| dtype.get(bytes, place).unwrap_or(f64::NAN)))
}

/// How samples of a layer and of a written tensor fit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    /// From 0 if they are equal, to about 0.6 if they have nothing in common.
    pub(super) misfit: f64,
    /// Whether they have more in common than chance would give them.
    pub(super) is_alike: bool,
    /// The misfit where the written tensor is not zero. An overflow in a norm makes whole rows zero.
    pub(super) nonzero_misfit: f64,
}

impl Fit {
    /// With `is_scaled`, `written` has yet to be scaled and shifted. Only ordinary numbers count,
    /// so that a tensor that overflows in places is still known by the rest.
    pub(super) fn of(layer: &[f64], written: &[f64], is_scaled: bool) -> Self {
        let pairs = layer.iter().copied().zip(written.iter().copied());
        let pairs = pairs.filter(|&(a, b)| is_ordinary(a) && is_ordinary(b));
        let (count, sum) =
            (pairs.clone()).fold((0.0, 0.0), |(n, sum), (a, _)| (n + 1.0, sum + a.abs()));
        if count == 0.0 {
            let is_same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
            let is_alike = layer.iter().zip(written).all(is_same);
            let misfit = f64::from(u8::from(!is_alike));
            return Self {
                misfit,
                is_alike,
                nonzero_misfit: misfit,
            };
        }
        let typical = f64::max(sum / count, f64::MIN_POSITIVE);
        // A few huge activations, which neighbouring layers share, must not outweigh the rest.
        let squashed = |value: f64| match is_scaled {
            true => value,
            false => value / (value.abs() + typical),
        };
        let [mut x, mut y, mut xx, mut yy, mut xy, mut errors] = [0.0; 6];
        let (mut nonzero, mut nonzero_errors) = (0.0, 0.0);
        for (a, b) in pairs {
            let share = (a - b) / (a.abs().max(b.abs()) + typical);
            if b != 0.0 {
                (nonzero, nonzero_errors) = (nonzero + 1.0, nonzero_errors + share * share);
            }
            let (a, b) = (squashed(a), squashed(b));
            [x, y, xx, yy, xy] = [x + a, y + b, xx + a * a, yy + b * b, xy + a * b];
            errors += share * share;
        }
        let spreads = [xx - x * x / count, yy - y * y / count];
        let correlation = match spreads[0] > 1e-9 * xx && spreads[1] > 1e-9 * yy {
            true => ((xy - x * y / count) / (spreads[0] * spreads[1]).sqrt()).clamp(0.0, 1.0),
            false => 0.0,
        };
        let misfit = match is_scaled {
            true => UNRELATED_MISFIT * (1.0 - correlation * correlation).sqrt(),
            false => (errors / count).sqrt(),
        };
        let nonzero_misfit = misfit.min((nonzero_errors / nonzero).sqrt());
        let is_close = misfit < MAX_CLOSE_MISFIT
            || (nonzero_misfit < MAX_CLOSE_MISFIT && nonzero >= MIN_TELLING_COUNT as f64);
        // By Fisher's transformation, this is the correlation in standard errors.
        let significance = correlation.atanh() * (count - 3.0).sqrt();
        Self {
            misfit,
            is_alike: (correlation > MIN_CORRELATION && significance > MIN_SIGNIFICANCE)
                || (is_close && !is_scaled),
            nonzero_misfit,
        }
    }
}
