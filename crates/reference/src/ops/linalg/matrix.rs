//! Dense matrices in `f64`, and the call of the matrix kernel.

use crate::{Result, Unchecked};

/// Some terms of some rows of one factor of a product, in row-major or column-major order.
pub(super) struct Matrix {
    pub(super) values: Vec<f64>,
    /// How far apart its rows are, and the terms of a row.
    pub(super) strides: [usize; 2],
}

impl Matrix {
    /// The sum of the squares of each row, which has `depth` terms.
    pub(super) fn squares_by_row(&self, depth: usize) -> Vec<f64> {
        if self.strides == [depth, 1] {
            return self.values.chunks(depth).map(sum_of_squares).collect();
        }
        let mut sums = vec![0.0; self.values.len() / depth];
        for column in self.values.chunks(sums.len()) {
            sums.iter_mut()
                .zip(column)
                .for_each(|(sum, x)| *sum += x * x);
        }
        sums
    }
}

/// It keeps several totals, so that it is vectorised.
fn sum_of_squares(row: &[f64]) -> f64 {
    let (groups, rest) = row.as_chunks::<8>();
    let totals = groups.iter().fold([0.0; 8], |totals, group| {
        std::array::from_fn(|lane| totals[lane] + group[lane] * group[lane])
    });
    totals.iter().sum::<f64>() + rest.iter().map(|x| x * x).sum::<f64>()
}

/// Adds the products of the rows of `a` with those of `b` to `totals`.
#[allow(unsafe_code)]
pub(super) fn multiply(
    [m, k, n]: [usize; 3],
    a: &Matrix,
    b: &Matrix,
    totals: &mut [f64],
) -> Result<()> {
    let fits = |matrix: &Matrix, rows| {
        matrix.values.len() == rows * k && [[k, 1], [1, rows]].contains(&matrix.strides)
    };
    if !fits(a, m) || !fits(b, n) || totals.len() != m * n {
        return Err(Unchecked::Mismatch);
    }
    let ([a_row, a_term], [b_row, b_term]) =
        (a.strides.map(|n| n as isize), b.strides.map(|n| n as isize));
    let (a, b, c) = (a.values.as_ptr(), b.values.as_ptr(), totals.as_mut_ptr());
    // SAFETY: each matrix is dense and has the size that is passed, as was just checked.
    unsafe {
        matrixmultiply::dgemm(
            m, k, n, 1.0, a, a_row, a_term, b, b_term, b_row, 1.0, c, n as isize, 1,
        )
    };
    Ok(())
}
