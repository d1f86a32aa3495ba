//! How far two tensors are apart.

use halscope_tensor::DType;
use rayon::prelude::*;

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
}

/// The element that is furthest beyond its tolerance, or nearest to that.
#[derive(Clone, Copy, Debug)]
pub struct Worst {
    /// Its place in row-major order.
    pub index: u64,
    /// The reference's value.
    pub reference: f64,
    /// The other's.
    pub value: f64,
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
    pub(crate) fn of(
        (reference_type, reference): (DType, &[u8]),
        (dtype, values): (DType, &[u8]),
        tolerance: Tolerance,
        release: impl Fn(),
    ) -> Self {
        let coarser = [reference_type, dtype].map(|dtype| tolerance.of(dtype));
        let (atol, rtol) = (
            coarser[0].0.max(coarser[1].0),
            coarser[0].1.max(coarser[1].1),
        );
        let count = (reference_type.count_in(reference.len())).min(dtype.count_in(values.len()));
        let block = |index: usize| {
            let start = index * BLOCK;
            let bytes = |dtype: DType| start / 8 * dtype.bits() as usize;
            let (a, b) = (&reference[bytes(reference_type)..], &values[bytes(dtype)..]);
            let (mut decoded_a, mut decoded_b) = ([0.0; BLOCK], [0.0; BLOCK]);
            let length = BLOCK.min(count - start);
            reference_type.decode(a, &mut decoded_a[..length]);
            dtype.decode(b, &mut decoded_b[..length]);
            // Wide integers can differ by less than their decoding shows.
            let is_wide = dtype == reference_type && matches!(dtype, DType::I64 | DType::U64);
            let mut difference = Self::default();
            for at in 0..length {
                let hidden = is_wide && a[at * 8..][..8] != b[at * 8..][..8];
                let pair = (decoded_a[at], decoded_b[at]);
                difference.add((start + at) as u64, pair, hidden, (atol, rtol));
            }
            difference
        };
        let blocks = count.div_ceil(BLOCK);
        let batches = (0..blocks).step_by(BATCH).map(|first| {
            if first > 0 {
                release();
            }
            let batch = (first..blocks.min(first + BATCH)).into_par_iter();
            batch.map(block).collect::<Vec<_>>()
        });
        batches.flatten().fold(Self::default(), Self::merge)
    }

    #[inline]
    fn add(&mut self, index: u64, (a, b): (f64, f64), hidden: bool, (atol, rtol): (f64, f64)) {
        self.count += 1;
        let (error, allowed) = if a.is_finite() && b.is_finite() {
            let error = (a - b).abs().max(f64::from(u8::from(hidden)));
            self.squared_error += error * error;
            self.sums = [self.sums[0] + a, self.sums[1] + b];
            self.squares = [self.squares[0] + a * a, self.squares[1] + b * b];
            (error, atol + rtol * a.abs())
        } else if a == b || (a.is_nan() && b.is_nan()) {
            return;
        } else {
            (f64::INFINITY, 0.0)
        };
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
                excess,
            });
        }
    }

    fn merge(self, next: Self) -> Self {
        let worst = match (self.worst, next.worst) {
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
    pub(crate) fn is_rearrangement(&self) -> bool {
        const CLOSE: f64 = 1e-4;
        let scale = (self.squares[0] * self.count as f64).sqrt();
        self.max_error.is_finite()
            && self.relative_error() > 100.0 * CLOSE
            && (self.squares[0] - self.squares[1]).abs() <= CLOSE * self.squares[0]
            && (self.sums[0] - self.sums[1]).abs() <= CLOSE * scale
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
