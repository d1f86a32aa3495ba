//! How far two tensors are apart.

use rayon::prelude::*;

use crate::decode::magnitude;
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
    /// The absolute and the relative tolerance for elements of this type.
    pub fn of(self, dtype: DType) -> (f64, f64) {
        let default = match dtype.size() {
            _ if !dtype.is_float() => 0.0,
            4.. => 1e-4,
            _ => 1e-2,
        };
        (self.atol.unwrap_or(default), self.rtol.unwrap_or(default))
    }

    /// The same between two types: the coarser one's. Where they differ, the default also covers
    /// one rounding to either, which for 8 bits or fewer is more than the usual default.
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
    /// Sums over the elements that are finite on both sides.
    squared_error: f64,
    sums: [f64; 2],
    squares: [f64; 2],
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
        let tolerance = tolerance.between(sides.map(|(dtype, _)| dtype));
        let counts = sides.map(|(dtype, bytes)| dtype.count_in(bytes.len()));
        let count = count.min(counts[0]).min(counts[1]);
        let block = |index: usize| {
            let start = index * BLOCK;
            let sides =
                sides.map(|(dtype, bytes)| (dtype, &bytes[start / 8 * dtype.bits() as usize..]));
            let length = BLOCK.min(count - start);
            match sides.iter().any(|(dtype, _)| dtype.is_complex()) {
                true => Self::of_complex_block(sides, length, tolerance),
                false => Self::of_real_block(sides, length, tolerance),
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

    fn of_real_block(sides: [(DType, &[u8]); 2], length: usize, tolerance: (f64, f64)) -> Self {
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
            difference.add([a, b], error, tolerance);
        }
        difference
    }

    /// The error is the distance in the complex plane, as in `numpy.isclose`.
    fn of_complex_block(sides: [(DType, &[u8]); 2], length: usize, tolerance: (f64, f64)) -> Self {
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
            difference.add(magnitudes, error, tolerance);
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
    fn add(&mut self, [a, b]: [f64; 2], error: f64, (atol, rtol): (f64, f64)) {
        let index = self.count;
        self.count += 1;
        let mut allowed = 0.0;
        if a.is_finite() && b.is_finite() {
            self.squared_error += error * error;
            self.sums = [self.sums[0] + a, self.sums[1] + b];
            self.squares = [self.squares[0] + a * a, self.squares[1] + b * b];
            allowed = atol + rtol * a.abs();
        }
        if error == 0.0 {
            return;
        }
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
            squared_error: self.squared_error + next.squared_error,
            sums: [0, 1].map(|side| self.sums[side] + next.sums[side]),
            squares: [0, 1].map(|side| self.squares[side] + next.squares[side]),
        }
    }

    /// Whether every element is within the tolerance.
    pub fn agrees(&self) -> bool {
        self.beyond == 0
    }

    /// The share of the elements that are not, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.beyond as f64 / self.count.max(1) as f64
    }

    /// The Euclidean norm of the error over that of the reference, on the finite elements.
    pub fn relative_error(&self) -> f64 {
        match self.squared_error {
            0.0 => 0.0,
            error => (error / self.squares[0]).sqrt(),
        }
    }

    /// Whether the two seem to hold the same values in different places.
    pub fn is_rearrangement(&self) -> bool {
        const CLOSE: f64 = 1e-4;
        let scale = (self.squares[0] * self.count as f64).sqrt();
        self.max_error.is_finite()
            && self.relative_error() > 100.0 * CLOSE
            && (self.squares[0] - self.squares[1]).abs() <= CLOSE * self.squares[0]
            && (self.sums[0] - self.sums[1]).abs() <= CLOSE * scale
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
mod tests {
    use super::*;

    fn floats(reference: &[f32], values: &[f32]) -> Difference {
        let bytes = |floats: &[f32]| floats.iter().flat_map(|f| f.to_le_bytes()).collect();
        let (reference, values): (Vec<u8>, Vec<u8>) = (bytes(reference), bytes(values));
        let tolerance = Tolerance::default();
        Difference::of(
            (DType::F32, &reference),
            (DType::F32, &values),
            tolerance,
            || {},
        )
    }

    #[test]
    fn special_values_agree_only_with_their_like() {
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
        assert!(floats(&special, &special).worst.is_none());
        let found = floats(&special, &[1.0, f32::NEG_INFINITY, f32::NAN, f32::INFINITY]);
        assert_eq!((found.beyond, found.max_error), (4, f64::INFINITY));
    }

    #[test]
    fn the_worst_element_is_the_one_furthest_beyond_its_own_tolerance() {
        let mut reference = vec![0.0; 3 * BLOCK];
        reference[5] = 1e6;
        let mut values = reference.clone();
        (values[5], values[2 * BLOCK + 1]) = (1e6 + 8.0, 0.5);
        let found = floats(&reference, &values);
        assert_eq!((found.beyond, found.max_error), (1, 8.0));
        assert_eq!(found.worst.unwrap().index, 2 * BLOCK as u64 + 1);
    }

    #[test]
    fn complex_numbers_of_one_magnitude_can_differ() {
        let reference = [3.0, 4.0, 3.0, 4.0].map(f64::to_le_bytes).concat();
        let values = [3.0, 4.0, 3.0, -4.0].map(f32::to_le_bytes).concat();
        let sides = ((DType::C128, &*reference), (DType::C64, &*values));
        let found = Difference::of(sides.0, sides.1, Tolerance::default(), || {});
        assert_eq!((found.count, found.beyond, found.max_error), (2, 1, 8.0));
        let worst = found.worst.unwrap();
        assert_eq!((worst.index, worst.imaginary), (1, Some([4.0, -4.0])));
    }

    #[test]
    fn a_narrow_float_may_be_one_rounding_from_a_wider_reference() {
        // 4 and 0.5, and then padding.
        let values = (DType::F4E2M1FN, &[0x16, 0x77][..]);
        let beyond = |reference: [f32; 2]| {
            let bytes = reference.map(f32::to_le_bytes).concat();
            Difference::of((DType::F32, &bytes), values, Tolerance::default(), || {}).beyond
        };
        assert_eq!([beyond([4.9, 0.3]), beyond([6.0, 1.5])], [0, 2]);
    }

    #[test]
    fn integers_are_compared_exactly_however_large() {
        let [a, b] = [i64::MAX, i64::MAX - 1].map(i64::to_le_bytes);
        let found = Difference::of(
            (DType::I64, &a),
            (DType::I64, &b),
            Tolerance::default(),
            || {},
        );
        assert_eq!(found.beyond, 1);
    }
}
