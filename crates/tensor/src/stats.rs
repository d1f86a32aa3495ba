//! Minimum, maximum, mean and counts of special values, in one pass.

use rayon::prelude::*;

use crate::decode::{BLOCK, Float};
use crate::{DType, ShapedType};

/// The elements of one parallel job. Fixed, so that sums do not depend on the number of threads.
const JOB: usize = 256 * BLOCK;
/// How many running values are kept side by side, for the compiler to put in vector registers.
const LANES: usize = 16;

/// What a tensor holds. The minimum, maximum and mean are those of its finite elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    /// All elements.
    pub count: u64,
    /// The elements that are NaN.
    pub nan: u64,
    /// The elements that are infinite, of either sign.
    pub inf: u64,
    /// The elements that are zero, of either sign.
    pub zero: u64,
    min: f64,
    max: f64,
    sum: f64,
}

impl Default for Stats {
    fn default() -> Self {
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        Self {
            count: 0,
            nan: 0,
            inf: 0,
            zero: 0,
            min,
            max,
            sum: 0.0,
        }
    }
}

impl Stats {
    /// The statistics of every whole element of `bytes`, on all cores if there are many.
    pub fn of(dtype: DType, bytes: &[u8]) -> Self {
        Self::of_first(dtype, bytes, dtype.count_in(bytes.len()))
    }

    /// As [`of`](Self::of), but ignores what follows the tensor, such as a packed type's padding.
    pub fn of_tensor(ty: &ShapedType, bytes: &[u8]) -> Self {
        Self::of_first(ty.dtype(), bytes, ty.count() as usize)
    }

    /// The statistics of the elements of both.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            nan: self.nan + other.nan,
            inf: self.inf + other.inf,
            zero: self.zero + other.zero,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
        }
    }

    /// The number of finite elements.
    pub fn finite(&self) -> u64 {
        self.count - self.nan - self.inf
    }

    /// The least finite element, if there is one.
    pub fn min(&self) -> Option<f64> {
        (self.finite() > 0).then_some(self.min)
    }

    /// The greatest finite element, if there is one.
    pub fn max(&self) -> Option<f64> {
        (self.finite() > 0).then_some(self.max)
    }

    /// The mean of the finite elements, if there are any.
    pub fn mean(&self) -> Option<f64> {
        (self.finite() > 0).then(|| self.sum / self.finite() as f64)
    }

    /// As [`of`](Self::of), for no more than `count` elements.
    pub fn of_first(dtype: DType, bytes: &[u8], count: usize) -> Self {
        let count = count.min(dtype.count_in(bytes.len()));
        if count <= JOB {
            return job(dtype, bytes, count);
        }
        let jobs: Vec<Self> = (0..count.div_ceil(JOB))
            .into_par_iter()
            .map(|index| {
                let start = index * (JOB / BLOCK) * dtype.block_len();
                job(dtype, &bytes[start..], JOB.min(count - index * JOB))
            })
            .collect();
        jobs.into_iter().fold(Self::default(), Self::merge)
    }
}

/// Runs [`portable_job`] compiled for the widest vectors that this processor has.
#[allow(unsafe_code)]
fn job(dtype: DType, bytes: &[u8], count: usize) -> Stats {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn avx2_job(dtype: DType, bytes: &[u8], count: usize) -> Stats {
            portable_job(dtype, bytes, count)
        }
        // SAFETY: the processor has AVX2, as was just checked.
        return unsafe { avx2_job(dtype, bytes, count) };
    }
    portable_job(dtype, bytes, count)
}

#[inline(always)]
fn portable_job(dtype: DType, bytes: &[u8], count: usize) -> Stats {
    if dtype == DType::F32 || dtype.bits() <= 16 {
        blocks::<f32>(dtype, bytes, count)
    } else {
        blocks::<f64>(dtype, bytes, count)
    }
}

/// `T` must hold every value of `dtype`.
#[inline(always)]
fn blocks<T: Float>(dtype: DType, bytes: &[u8], count: usize) -> Stats {
    let mut stats = Stats::default();
    let mut values = [T::from(0.0); BLOCK];
    for (block, start) in bytes
        .chunks(dtype.block_len())
        .zip((0..count).step_by(BLOCK))
    {
        let values = &mut values[..BLOCK.min(count - start)];
        dtype.decode_to(block, values);
        stats = stats.merge(of_block(values));
    }
    stats
}

#[inline(always)]
fn of_block<T: Float>(values: &mut [T]) -> Stats {
    let stats = assuming_finite(values);
    // A NaN or an infinity spoils the sum, so a finite sum proves that there was none.
    if stats.sum.is_finite() {
        return stats;
    }
    let (mut kept, mut nan) = (0, 0);
    for index in 0..values.len() {
        let value: f64 = values[index].into();
        values[kept] = values[index];
        kept += usize::from(value.is_finite());
        nan += u64::from(value.is_nan());
    }
    let count = values.len() as u64;
    Stats {
        count,
        nan,
        inf: count - kept as u64 - nan,
        ..assuming_finite(&values[..kept])
    }
}

#[inline(always)]
fn assuming_finite<T: Float>(values: &[T]) -> Stats {
    let least = |a: T, b: T| if b < a { b } else { a };
    let greatest = |a: T, b: T| if b > a { b } else { a };
    let add = |sum: f64, value: T| sum + value.into();
    let mut stats = Stats {
        count: values.len() as u64,
        ..Stats::default()
    };
    stats.min = fold_lanes(values, f32::INFINITY.into(), least, least).into();
    stats.max = fold_lanes(values, f32::NEG_INFINITY.into(), greatest, greatest).into();
    stats.sum = fold_lanes(values, 0.0, add, |a, b| a + b);
    stats.zero = values
        .iter()
        .map(|&value| u32::from(value == 0.0.into()))
        .sum::<u32>()
        .into();
    stats
}

/// A fold in [`LANES`] independent chains. The compiler may not reorder floating-point
/// operations, so it vectorises a fold only when it is written this way.
#[inline(always)]
fn fold_lanes<T: Copy, A: Copy>(
    values: &[T],
    start: A,
    step: impl Fn(A, T) -> A,
    join: impl Fn(A, A) -> A,
) -> A {
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for row in rows {
        for (lane, &value) in lanes.iter_mut().zip(row) {
            *lane = step(*lane, value);
        }
    }
    let joined = lanes.into_iter().fold(start, join);
    rest.iter().copied().fold(joined, step)
}
