//! The arrays that a dispatch read and wrote.

use std::collections::HashMap;

use halscope_ir::Access;
use halscope_tensor::DType;

use crate::number::{Arithmetic, Reading, codec};
use crate::tensor::{ElementSource, count_of};
use crate::{Array, Lanes, Observer, Result, Scalar, Unchecked};

/// The elements of an access, decoded as they are asked for.
pub(crate) struct Stored<'a> {
    pub(crate) dtype: DType,
    pub(crate) shape: Vec<usize>,
    bytes: &'a [u8],
    rows: Option<SavedRows>,
}

/// The rows that an array holds, one after another, if it is not the whole tensor.
struct SavedRows {
    /// The elements before, along and after the indexed dimensions.
    extents: [usize; 3],
    /// The position of each row's first element, by its flat index along those dimensions.
    starts: HashMap<usize, usize>,
}

impl<'a> Stored<'a> {
    pub(crate) fn new(access: &Access, array: &Array<'a>) -> Result<Self> {
        let ty = access.view.ty();
        let shape: Vec<usize> = ty.shape().iter().map(|&extent| extent as usize).collect();
        let (held, mut needed) = (ty.dtype().count_in(array.bytes.len()), count_of(&shape)?);
        let mut rows = None;
        if let Some(coordinates) = array.rows {
            let saved =
                SavedRows::new(access, &shape, coordinates, held).ok_or(Unchecked::Arrays)?;
            needed = (saved.extents[0] * saved.extents[2]).saturating_mul(coordinates.len());
            rows = Some(saved);
        }
        let stored = Self {
            dtype: ty.dtype(),
            shape,
            bytes: array.bytes,
            rows,
        };
        (held >= needed).then_some(stored).ok_or(Unchecked::Arrays)
    }

    pub(crate) fn scalar(&self) -> Scalar {
        Scalar::stored_as(self.dtype)
    }

    /// The indices of the elements that it holds, in order, unless it holds all.
    pub(crate) fn saved(&self) -> Option<Vec<usize>> {
        let rows = self.rows.as_ref()?;
        let [before, along, after] = rows.extents;
        let mut indices: Vec<usize> = (rows.starts.keys())
            .flat_map(|row| (0..before).map(move |outer| (outer * along + row) * after))
            .flat_map(|start| start..start + after)
            .collect();
        indices.sort_unstable();
        Some(indices)
    }

    /// An element of a row that was not saved is unknown.
    pub(crate) fn elements(&self, indices: &[usize]) -> Result<Lanes> {
        let Some(rows) = &self.rows else {
            return Ok(codec::decode(self.dtype, self.bytes, indices));
        };
        let (lanes, positions): (Vec<usize>, Vec<usize>) = (indices.iter().enumerate())
            .filter_map(|(lane, &index)| Some((lane, rows.position(index)?)))
            .unzip();
        let mut elements = Lanes::unknown(self.scalar(), indices.len());
        elements.put(&lanes, &codec::decode(self.dtype, self.bytes, &positions))?;
        Ok(elements)
    }

    /// A row-major matrix of the elements at `major[i] + minor[j]`, with integers taken as signed.
    /// None if the array is complex, or holds only some rows.
    pub(crate) fn table(&self, major: &[i64], minor: &[i64]) -> Option<Vec<f64>> {
        if self.rows.is_some() || self.dtype.is_complex() {
            return None;
        }
        let is_run = minor.windows(2).all(|pair| pair[1] == pair[0] + 1);
        let mut table = Vec::with_capacity(major.len() * minor.len());
        for start in major {
            let first = (start + minor.first()?) as usize;
            if is_run {
                let positions = first..first + minor.len();
                codec::extend_floats(&mut table, self.dtype, self.bytes, positions, |x| x);
            } else {
                let positions = minor.iter().map(|offset| (start + offset) as usize);
                codec::extend_floats(&mut table, self.dtype, self.bytes, positions, |x| x);
            }
        }
        Some(table)
    }
}

impl SavedRows {
    fn new(access: &Access, shape: &[usize], rows: &[Vec<u64>], held: usize) -> Option<Self> {
        let dimensions = access.rows.as_ref()?.dimensions.clone();
        let indexed = shape.get(dimensions.clone())?;
        let parts = [
            &shape[..dimensions.start],
            indexed,
            &shape[dimensions.end..],
        ];
        let extents = parts.map(|part| part.iter().product::<usize>());
        // A row of a packed type may be padded to whole bytes.
        let dtype = access.view.ty().dtype();
        let length = extents[0] * extents[2];
        let padded = length.checked_next_multiple_of(dtype.count_in(1).max(1))?;
        let pitch = if padded.checked_mul(rows.len())? <= held {
            padded
        } else {
            length
        };
        let start = |(place, row): (usize, &Vec<u64>)| {
            let flat = row.iter().zip(indexed).try_fold(0, |flat, (&at, &extent)| {
                (at < extent as u64).then(|| flat * extent + at as usize)
            });
            Some((flat.filter(|_| row.len() == indexed.len())?, place * pitch))
        };
        let starts = rows.iter().enumerate().map(start).collect::<Option<_>>()?;
        Some(Self { extents, starts })
    }

    fn position(&self, index: usize) -> Option<usize> {
        let [_, along, after] = self.extents;
        let start = self.starts.get(&(index / after % along))?;
        Some(start + index / after / along * after + index % after)
    }
}

/// An array as an input of the kernel.
pub(crate) struct Read<'a> {
    pub(crate) array: Stored<'a>,
    pub(crate) access: usize,
    pub(crate) arithmetic: Option<Arithmetic>,
    pub(crate) observer: Option<&'a dyn Observer>,
}

impl ElementSource for Read<'_> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        let mut elements = self.array.elements(indices)?;
        if let (Some(arithmetic), Lanes::Real(reals)) = (&self.arithmetic, &mut elements)
            && arithmetic.reading == Reading::Flushing
        {
            reals
                .iter_mut()
                .for_each(|a| a.value = arithmetic.given(a.value).value);
        }
        if let Some(observer) = self.observer {
            observer.read(self.access, indices, &elements);
        }
        Ok(elements)
    }

    fn as_stored(&self) -> Option<&Stored<'_>> {
        Some(&self.array)
    }
}
