//! Reading quantised integers as the real numbers that they stand for.
//!
//! Their scale and zero point are constants somewhere in a kernel, often folded into others. So
//! both are fitted to the reference, which leaves a wrong scale to show in the next tensor.

use crate::DType;

/// `integers` as `f32` bytes, under the scale and zero point that bring them closest to `reals`.
/// IREE's bytes have no sign, so they are read in the way that fits better.
pub fn dequantised(reals: (DType, &[u8]), (dtype, integers): (DType, &[u8])) -> Vec<u8> {
    let fit = |dtype: DType| {
        let points = dtype.values(integers).zip(reals.0.values(reals.1));
        (dtype, Line::through(points))
    };
    let unsigned = (dtype == DType::I8).then(|| fit(DType::U8));
    let signed = fit(dtype);
    let better = unsigned.filter(|(_, line)| line.explained > signed.1.explained);
    let (dtype, line) = better.unwrap_or(signed);
    let values = dtype.values(integers).map(|x| line.slope * x + line.offset);
    values.flat_map(|y| (y as f32).to_le_bytes()).collect()
}

/// The least-squares line through some points, with a slope that is not negative.
struct Line {
    slope: f64,
    offset: f64,
    /// The explained sum of squares: the larger, the better the fit.
    explained: f64,
}

impl Line {
    fn through(points: impl Iterator<Item = (f64, f64)>) -> Self {
        let [mut n, mut x, mut y, mut xx, mut xy] = [0.0; 5];
        for (px, py) in points.filter(|(_, y)| y.is_finite()) {
            [n, x, y, xx, xy] = [n + 1.0, x + px, y + py, xx + px * px, xy + px * py];
        }
        let n = f64::max(n, 1.0);
        let (spread, covariance) = (xx - x * x / n, xy - x * y / n);
        let slope = if spread > 0.0 {
            covariance.max(0.0) / spread
        } else {
            0.0
        };
        Self {
            slope,
            offset: (y - slope * x) / n,
            explained: slope * covariance,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scale_zero_point_and_sign_are_found() {
        let reals = [-1.0_f32, 0.0, 49.0, 99.0].map(f32::to_le_bytes).concat();
        for integers in [
            [0, 2, 100, 200],
            [-100_i8, -98, 0, 100].map(i8::cast_unsigned),
        ] {
            assert_eq!(
                dequantised((DType::F32, &reals), (DType::I8, &integers)),
                reals
            );
        }
    }
}
