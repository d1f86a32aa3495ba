//! How far two tensors are apart.

use rayon::prelude::*;

use crate::decode::magnitude;
use crate::noise::{Noise, is_extreme_mask, typical_magnitude};
use crate::{DType, minifloat};

/// The elements that one thread decodes at a time. It is a whole number of bytes in every type.
const BLOCK: usize = 4096;
/// The blocks between two releases of mapped pages.
const BATCH: usize = 1024;

/// A value agrees with its reference if `|value - reference| <= atol + rtol * |reference|`.
/// NaNs agree with NaNs, and infinities with their like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// The absolute tolerance, or `None` for the default of the element type.
    pub atol: Option<f64>,
    /// The relative tolerance, likewise.
    pub rtol: Option<f64>,
}

impl Tolerance {
    /// Whether the user has set either part.
    pub fn is_given(self) -> bool {
        self.atol.is_some() || self.rtol.is_some()
    }

    /// The absolute and the relative tolerance for elements of this type.
    pub fn of(self, dtype: DType) -> (f64, f64) {
        let default = match dtype.size() {
            _ if !dtype.is_float() => 0.0,
            4.. => 1e-4,
            _ => 1e-2,
        };
        (self.atol.unwrap_or(default), self.rtol.unwrap_or(default))
    }

    /// The tolerances for comparing two types, which default to those of the coarser. If the types
    /// differ, the defaults also cover one rounding to either, which matters for 8 bits or fewer.
    fn between(self, types: [DType; 2]) -> (f64, f64) {
        let [a, b] = types.map(|dtype| {
            let (atol, rtol) = Self::default().of(dtype);
            let rounding = minifloat::rounding_error(dtype).filter(|_| types[0] != types[1]);
            let (absolute, relative) = rounding.unwrap_or_default();
            (atol.max(absolute), rtol.max(relative))
        });
        (
            self.atol.unwrap_or(a.0.max(b.0)),
            self.rtol.unwrap_or(a.1.max(b.1)),
        )
    }
}

/// The element that is furthest beyond its tolerance, or nearest to that.
#[derive(Clone, Copy, Debug)]
pub struct Worst {
    /// Its place in row-major order.
    pub index: u64,
    /// The reference's value, or the real part of that.
    pub reference: f64,
    /// The tensor's value, or the real part of that.
    pub value: f64,
    /// The imaginary parts of `reference` and `value`, if either type is complex.
    pub imaginary: Option<[f64; 2]>,
    /// Its error over its tolerance.
    excess: f64,
}

/// A tensor against its reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Difference {
    /// The elements compared.
    pub count: u64,
    /// Those beyond the tolerance.
    pub beyond: u64,
    /// The worst, unless all are equal.
    pub worst: Option<Worst>,
    /// The greatest absolute error. It is infinite where only one side is finite.
    pub max_error: f64,
    /// The error by a measure that outliers and masks do not drown.
    pub noise: Noise,
    /// The elements that are finite on both sides, without extreme masks such as -3.4e38.
    plain: Sums,
    /// Those masks. They are summed apart, since their squares would drown all others.
    masks: Sums,
}

/// Sums over some elements. Arrays are the reference's and then the tensor's.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    squared_error: f64,
    values: [f64; 2],
    squares: [f64; 2],
}

impl Sums {
    #[inline]
    fn of([a, b]: [f64; 2], error: f64) -> Self {
        Self {
            squared_error: error * error,
            values: [a, b],
            squares: [a * a, b * b],
        }
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        Self {
            squared_error: self.squared_error + other.squared_error,
            values: add(self.values, other.values),
            squares: add(self.squares, other.squares),
        }
    }
}

/// What each element's error is held against.
#[derive(Clone, Copy)]
struct Scales {
    atol: f64,
    rtol: f64,
    typical: f64,
}

impl Difference {
    /// Compares as many elements as both have. `release` is called every few megabytes.
    pub fn of(
        reference: (DType, &[u8]),
        values: (DType, &[u8]),
        tolerance: Tolerance,
        release: impl Fn(),
    ) -> Self {
        Self::of_first(usize::MAX, reference, values, tolerance, release)
    }

    /// The same for no more than `count` elements, which leaves out a packed type's padding.
    pub fn of_first(
        count: usize,
        reference: (DType, &[u8]),
        values: (DType, &[u8]),
        tolerance: Tolerance,
        release: impl Fn(),
    ) -> Self {
        let sides = [reference, values];
        let (atol, rtol) = tolerance.between(sides.map(|(dtype, _)| dtype));
        let counts = sides.map(|(dtype, bytes)| dtype.count_in(bytes.len()));
        let count = count.min(counts[0]).min(counts[1]);
        let typical = typical_magnitude(reference, count);
        let scales = Scales {
            atol,
            rtol,
            typical,
        };
        let block = |index: usize| {
            let start = index * BLOCK;
            let sides =
                sides.map(|(dtype, bytes)| (dtype, &bytes[start / 8 * dtype.bits() as usize..]));
            let length = BLOCK.min(count - start);
            match sides.iter().any(|(dtype, _)| dtype.is_complex()) {
                true => Self::of_complex_block(sides, length, scales),
                false => Self::of_real_block(sides, length, scales),
            }
        };
        let blocks = count.div_ceil(BLOCK);
        let batches = (0..blocks).step_by(BATCH).map(|first| {
            if first > 0 {
                release();
            }
            let batch = (first..blocks.min(first + BATCH)).into_par_iter();
            batch.map(block).collect::<Vec<_>>()
        });
        batches.flatten().fold(Self::default(), Self::followed_by)
    }

    fn of_real_block(sides: [(DType, &[u8]); 2], length: usize, scales: Scales) -> Self {
        let [(reference_type, reference), (dtype, values)] = sides;
        let (mut decoded_a, mut decoded_b) = ([0.0; BLOCK], [0.0; BLOCK]);
        reference_type.decode(reference, &mut decoded_a[..length]);
        dtype.decode(values, &mut decoded_b[..length]);
        // Wide integers can differ by less than their decoding shows.
        let is_wide = dtype == reference_type && matches!(dtype, DType::I64 | DType::U64);
        let mut difference = Self::default();
        for at in 0..length {
            let (a, b) = (decoded_a[at], decoded_b[at]);
            let bits_differ = is_wide && reference[at * 8..][..8] != values[at * 8..][..8];
            let error = distance(a, b).max(f64::from(u8::from(bits_differ)));
            difference.add([a, b], error, scales);
        }
        difference
    }

    /// The error is the distance in the complex plane, as in `numpy.isclose`.
    fn of_complex_block(sides: [(DType, &[u8]); 2], length: usize, scales: Scales) -> Self {
        let [reference, values] = sides.map(|(dtype, bytes)| {
            let mut numbers = vec![[0.0; 2]; length];
            if dtype.is_complex() {
                dtype.part().decode(bytes, numbers.as_flattened_mut());
            } else {
                let reals = numbers.iter_mut().zip(dtype.values(bytes));
                reals.for_each(|(number, real)| number[0] = real);
            }
            numbers
        });
        let mut difference = Self::default();
        for (&a, &b) in reference.iter().zip(&values) {
            let magnitudes = [a, b].map(magnitude);
            let error = match magnitudes.iter().all(|magnitude| magnitude.is_nan()) {
                true => 0.0,
                false => distance(a[0], b[0]).hypot(distance(a[1], b[1])),
            };
            difference.add(magnitudes, error, scales);
        }
        if let Some(worst) = &mut difference.worst {
            let [a, b] = [&reference, &values].map(|side| side[worst.index as usize]);
            (worst.reference, worst.value) = (a[0], b[0]);
            worst.imaginary = Some([a[1], b[1]]);
        }
        difference
    }

    /// Counts the next element, given the reference's value, its own, and their distance.
    #[inline]
    fn add(&mut self, [a, b]: [f64; 2], error: f64, scales: Scales) {
        let index = self.count;
        self.count += 1;
        let mut allowed = 0.0;
        if a.is_finite() && b.is_finite() {
            match is_extreme_mask(a) || is_extreme_mask(b) {
                true => self.masks = self.masks.plus(Sums::of([a, b], error)),
                false => self.plain = self.plain.plus(Sums::of([a, b], error)),
            }
            allowed = scales.atol + scales.rtol * a.abs();
        }
        if error == 0.0 {
            return;
        }
        self.noise.add([a, b], error, scales.typical);
        self.beyond += u64::from(error > allowed);
        self.max_error = self.max_error.max(error);
        let excess = error / allowed.max(1e-30);
        if self.worst.is_none_or(|worst| excess > worst.excess) {
            self.worst = Some(Worst {
                index,
                reference: a,
                value: b,
                imaginary: None,
                excess,
            });
        }
    }

    /// The difference of a tensor whose first elements gave `self`, and whose others gave `next`.
    #[must_use]
    pub fn followed_by(self, next: Self) -> Self {
        let next_worst = next.worst.map(|worst| Worst {
            index: self.count + worst.index,
            ..worst
        });
        let worst = match (self.worst, next_worst) {
            (Some(first), Some(second)) if second.excess > first.excess => Some(second),
            (first, second) => first.or(second),
        };
        Self {
            count: self.count + next.count,
            beyond: self.beyond + next.beyond,
            worst,
            max_error: self.max_error.max(next.max_error),
            noise: self.noise.plus(next.noise),
            plain: self.plain.plus(next.plain),
            masks: self.masks.plus(next.masks),
        }
    }

    /// Whether every element is within the tolerance.
    pub fn agrees(&self) -> bool {
        self.beyond == 0
    }

    /// The share of the elements that are beyond the tolerance, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.beyond as f64 / self.count.max(1) as f64
    }

    /// The Euclidean norm of the error over that of the reference, on the finite elements.
    pub fn relative_error(&self) -> f64 {
        let all = self.plain.plus(self.masks);
        match all.squared_error {
            0.0 => 0.0,
            error => (error / all.squares[0]).sqrt(),
        }
    }

    /// The cosine of the angle between the two, without the masks that they share. It is 0 if only
    /// one is all zeros, or has a NaN, an infinity or a mask somewhere.
    pub fn cosine(&self) -> f64 {
        let Sums {
            squared_error,
            squares: [a, b],
            ..
        } = self.plain;
        match squared_error {
            _ if self.noise.is_unbounded() => 0.0,
            0.0 => 1.0,
            _ if a == 0.0 || b == 0.0 => 0.0,
            _ => ((a + b - squared_error) / (2.0 * a.sqrt() * b.sqrt())).clamp(-1.0, 1.0),
        }
    }

    /// The reference's power over the error's in decibels, without the masks that they share. It is
    /// infinite if they are equal.
    pub fn snr(&self) -> f64 {
        match self.plain.squared_error {
            _ if self.noise.is_unbounded() => f64::NEG_INFINITY,
            0.0 => f64::INFINITY,
            error => 10.0 * (self.plain.squares[0] / error).log10(),
        }
    }

    /// The typical error of an element in proportion to its size, which is 0 for equal tensors,
    /// about 0.6 for unrelated ones, and at most 1. See [`Noise`].
    pub fn noise_level(&self) -> f64 {
        self.noise.level(self.count)
    }

    /// Whether the two seem to hold the same values in different places: they differ, but have the
    /// same sum and sum of squares.
    pub fn is_rearrangement(&self) -> bool {
        /// How closely the sums and the sums of squares must agree, relative to their size.
        const CLOSE: f64 = 1e-4;
        /// Below this relative error, the sums would agree wherever the values were.
        const MIN_ERROR: f64 = 100.0 * CLOSE;
        let Sums {
            values, squares, ..
        } = self.plain.plus(self.masks);
        let scale = (squares[0] * self.count as f64).sqrt();
        self.max_error.is_finite()
            && self.relative_error() > MIN_ERROR
            && (squares[0] - squares[1]).abs() <= CLOSE * squares[0]
            && (values[0] - values[1]).abs() <= CLOSE * scale
    }
}

/// A value that is not finite is at no distance from its like, and infinitely far from all else.
#[inline]
fn distance(a: f64, b: f64) -> f64 {
    if a.is_finite() && b.is_finite() {
        (a - b).abs()
    } else if a == b || (a.is_nan() && b.is_nan()) {
        0.0
    } else {
        f64::INFINITY
    }
}

#[cfg(test)]
mod tests;
