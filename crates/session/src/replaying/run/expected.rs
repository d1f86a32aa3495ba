//! A file of expected arrays, and comparing a result with one of them in bounded memory.

use std::borrow::Cow;
use std::path::Path;

use halscope_replay::Values;
use halscope_tensor::arrays::{self, Array, PIECE_ELEMENTS};
use halscope_tensor::{Difference, ShapedType, Tolerance};

use super::RunError;
use super::pairing::ExpectedArray;
use crate::Input;

pub(super) struct Expected<'a> {
    path: &'a Path,
    file: &'a Input,
    arrays: Vec<Array<'a>>,
    /// The type of each of `arrays`.
    pub(super) references: Vec<ExpectedArray>,
}

impl<'a> Expected<'a> {
    pub(super) fn read(path: &'a Path, file: &'a Input) -> Result<Self, RunError> {
        let unreadable = |source| RunError::Arrays {
            path: path.into(),
            source,
        };
        let arrays = arrays::list(file).map_err(unreadable)?;
        if arrays.is_empty() {
            return Err(RunError::NoArrays(path.into()));
        }
        let reference = |array: &Array<'_>| {
            Ok(ExpectedArray {
                name: array.name.clone(),
                ty: array.ty().map_err(unreadable)?,
                is_untyped: array.is_untyped(),
            })
        };
        let references = arrays
            .iter()
            .map(reference)
            .collect::<Result<_, RunError>>()?;
        Ok(Self {
            path,
            file,
            arrays,
            references,
        })
    }

    /// How far `values` are from the array at `index` when they are read as each of `types`.
    pub(super) fn differences(
        &self,
        index: usize,
        values: &Values,
        types: &[ShapedType],
        tolerance: Tolerance,
    ) -> Result<Vec<Difference>, RunError> {
        let reference = &self.references[index];
        let mut differences = vec![Difference::default(); types.len()];
        let mut start = 0;
        let compared = self.arrays[index].pieces(|piece| {
            let count = PIECE_ELEMENTS.min(reference.ty.count() as usize - start);
            for (ty, difference) in types.iter().zip(&mut differences) {
                let dtype = ty.dtype();
                let (piece_dtype, piece) = match reference.is_untyped {
                    true => (dtype, dtype.pack(piece)),
                    false => (reference.ty.dtype(), Cow::Borrowed(piece)),
                };
                let ours = (dtype, &values[start / 8 * dtype.bits() as usize..]);
                let next =
                    Difference::of_first(count, (piece_dtype, &piece), ours, tolerance, || {});
                *difference = difference.followed_by(next);
            }
            start += count;
            self.file.release(self.file);
            values.release();
        });
        let path = self.path.into();
        compared.map_err(|source| RunError::Arrays { path, source })?;
        Ok(differences)
    }
}
