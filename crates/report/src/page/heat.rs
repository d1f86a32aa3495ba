//! A tensor reduced to a small picture.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use halscope_replay::HeatMap;
use halscope_tensor::ShapedType;
use serde::Serialize;

/// A tensor as a matrix whose rows are its last axis, cut into equal blocks.
#[derive(Debug, Serialize)]
pub(super) struct Heat {
    shape: Vec<u64>,
    /// The elements that are there, which may not fill the last row.
    count: usize,
    /// The places in row-major order of the first NaN and the first infinity.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_nan: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_inf: Option<usize>,
    rows: usize,
    columns: usize,
    /// The rows and columns of one block.
    block: [usize; 2],
    /// The bytes of a cell: 4 for f32, or 2 for bf16.
    width: usize,
    /// For each block its NaN, or else its value of the largest magnitude, so that a single bad
    /// element still shows.
    cells: String,
}

impl Heat {
    /// Takes at most `room` bytes, before base64. The `length` bytes come in `pieces` of whole elements,
    /// each of which is read once, so that it need not be in memory all at once.
    pub(super) fn of<'b>(
        ty: &ShapedType,
        length: usize,
        pieces: impl Iterator<Item = &'b [u8]>,
        room: usize,
    ) -> Option<Self> {
        let dtype = ty.dtype();
        let count = dtype.count_in(length).min(ty.count() as usize);
        if count == 0 {
            return None;
        }
        let mut axes = ty.shape().iter().filter(|&&extent| extent > 1);
        let columns = match (axes.next_back(), axes.next()) {
            (Some(&last), Some(_)) => last as usize,
            _ if count <= 32 => count,
            _ => count.isqrt().next_power_of_two(),
        };
        let rows = count.div_ceil(columns);
        let width = if rows * columns * 4 <= room { 4 } else { 2 };
        let block = block_size([rows, columns], (room / width).max(1));

        let across = columns.div_ceil(block[1]);
        let mut cells = vec![0.0_f64; rows.div_ceil(block[0]) * across];
        let mut values = (pieces.flat_map(|piece| dtype.values(piece)).take(count)).enumerate();
        let (mut first_nan, mut first_inf) = (None, None);
        for row in 0..rows {
            let line = &mut cells[row / block[0] * across..][..across];
            for (at, cell) in line.iter_mut().enumerate() {
                let length = block[1].min(columns - at * block[1]);
                for (index, value) in values.by_ref().take(length) {
                    if value.is_nan() || value.abs() > cell.abs() {
                        *cell = value;
                    }
                    if value.is_nan() {
                        first_nan.get_or_insert(index);
                    } else if value.is_infinite() {
                        first_inf.get_or_insert(index);
                    }
                }
            }
        }
        let encoded: Vec<u8> = (cells.into_iter())
            .flat_map(|cell| narrow(cell).to_le_bytes().into_iter().skip(4 - width))
            .collect();
        Some(Self {
            shape: ty.shape().to_vec(),
            count,
            first_nan,
            first_inf,
            rows,
            columns,
            block,
            width,
            cells: STANDARD.encode(encoded),
        })
    }

    /// How many elements are marked in each block of a tensor of this shape.
    pub(super) fn of_marks(shape: &[u64], marks: &HeatMap) -> Self {
        let count = shape.iter().product::<u64>() as usize;
        let columns = (shape.iter().rfind(|&&extent| extent > 1)).map_or(1, |&it| it as usize);
        let cells = (marks.counts.iter()).flat_map(|&marked| (marked as f32).to_le_bytes());
        Self {
            shape: shape.to_vec(),
            count,
            first_nan: None,
            first_inf: None,
            rows: count / columns,
            columns,
            block: marks.cell.map(|extent| extent as usize),
            width: 4,
            cells: STANDARD.encode(Vec::from_iter(cells)),
        }
    }

    /// The bytes that it adds to the page.
    pub(super) fn size(&self) -> usize {
        self.cells.len()
    }
}

/// The smallest blocks that leave at most `max_blocks` of them, in a grid as square as can be.
fn block_size(extents: [usize; 2], max_blocks: usize) -> [usize; 2] {
    let mut block = [1, 1];
    loop {
        let [down, across] = [0, 1].map(|axis| extents[axis].div_ceil(block[axis]));
        if down * across <= max_blocks {
            return block;
        }
        let axis = usize::from(across > down);
        block[axis] += block[axis].div_ceil(8);
    }
}

/// `value` as an f32 that stays NaN, infinite or finite even when it is cut down to bf16.
fn narrow(value: f64) -> f32 {
    match value {
        _ if value.is_nan() => f32::NAN,
        _ if value.is_finite() => (value as f32).clamp(f32::MIN, f32::MAX),
        _ => value as f32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heat(ty: &str, values: &[f32], room: usize) -> (Heat, Vec<f32>) {
        let bytes: Vec<_> = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        let heat = Heat::of(&ty.parse().unwrap(), bytes.len(), bytes.chunks(20), room).unwrap();
        let encoded = STANDARD.decode(&heat.cells).unwrap();
        assert!(encoded.len() <= room);
        let cells = encoded.chunks(heat.width).map(|cell| {
            let mut word = [0; 4];
            word[4 - heat.width..].copy_from_slice(cell);
            f32::from_le_bytes(word)
        });
        let cells = cells.collect();
        (heat, cells)
    }

    #[test]
    fn a_small_tensor_is_exact() {
        let values = [0.1, -2.0, 3.0, 4.0, 5.0, f32::INFINITY];
        let (heat, cells) = heat("1x2x3x1xf32", &values, 24);
        assert_eq!((heat.rows, heat.columns, heat.block), (2, 3, [1, 1]));
        assert_eq!((heat.first_nan, heat.first_inf), (None, Some(5)));
        assert_eq!(cells, values);
    }

    #[test]
    fn one_nan_and_one_outlier_survive_reduction() {
        let mut values = vec![1.0; 101 * 67];
        (values[0], values[101 * 67 - 1]) = (f32::NAN, -64.0);
        let (_, cells) = heat("101x67xf32", &values, 200);
        let [first, middle @ .., last] = &cells[..] else {
            panic!("too few cells");
        };
        assert!(first.is_nan() && middle.iter().all(|&cell| cell == 1.0));
        assert_eq!(*last, -64.0);
    }

    #[test]
    fn a_long_vector_is_folded() {
        let (heat, _) = heat("1000xf32", &[1.0; 1000], 1 << 20);
        assert_eq!((heat.rows, heat.columns), (32, 32));
    }
}
