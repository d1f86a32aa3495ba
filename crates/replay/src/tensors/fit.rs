//! From changed bytes to tensors.
//!
//! Changes have holes wherever a value stayed the same, at a tensor's ends too. The kernel's name
//! says how large its result should be, and memory that nothing has written says where it is not.

use std::ops::Range;

use halscope_tensor::{DType, ShapedType};

use super::changes::join;
use super::guess::{self, COMMON_TYPES};
use super::{ALIGNMENT, Hint, Snapshot, UNWRITTEN, parts};
use crate::{Basis, Dispatch, Write};

/// Changes that are closer than this are one tensor, unless nothing has written what is between.
const MAX_HOLE: usize = 4096;
/// More separate ranges than this are one scattered write.
const MAX_TENSORS: usize = 8;
/// The bytes of the widest element that is guessed.
pub(super) const MAX_ELEMENT_SIZE: usize = 8;
/// The element types that a fused cast may give.
pub(super) const CASTS: [DType; 8] = [
    DType::F32,
    DType::I32,
    DType::BF16,
    DType::F16,
    DType::I16,
    DType::I64,
    DType::F64,
    DType::I8,
];

impl Snapshot {
    /// The tensors that `dispatch` wrote here. The readings of the changes are tried from the most
    /// specific to the least.
    pub(crate) fn writes(&self, dispatch: &Dispatch, hint: &Hint) -> Vec<Write> {
        let runs = self.changes();
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return Vec::new();
        };
        let hull = first.start..last.end;
        let fitter = Fitter {
            snapshot: self,
            dispatch,
            hint,
        };
        let corrected = hint.with_fused_cast(&self.after[fitter.widen(&hull, DType::F32)]);
        let fitter = Fitter {
            hint: corrected.as_ref().unwrap_or(hint),
            ..fitter
        };
        // A group is a stretch of changes with only small holes.
        let (mut groups, mut is_all_written) = (Vec::new(), true);
        for run in &runs {
            join(&mut groups, run.clone(), |hole| {
                let is_written = !fitter.is_unwritten(hole.start..hole.end);
                is_all_written &= is_written;
                is_written && hole.len() < MAX_HOLE
            });
        }
        if let Some(writes) = fitter.several_dynamic(&hull, &groups) {
            return writes;
        }
        if is_all_written && let Some(write) = fitter.as_named(&hull, groups.len() == 1) {
            return vec![write];
        }
        if let Some(writes) = fitter.several(&hull, &groups) {
            return writes;
        }
        if groups.len() > MAX_TENSORS {
            return vec![fitter.scattered(&hull, &groups)];
        }
        groups
            .iter()
            .flat_map(|group| fitter.one_group(group))
            .collect()
    }
}

/// Places tensors over the changes in one snapshot.
pub(super) struct Fitter<'s> {
    pub(super) snapshot: &'s Snapshot,
    dispatch: &'s Dispatch,
    pub(super) hint: &'s Hint,
}

impl Fitter<'_> {
    /// The changes as one tensor of the type that the name gives, even if few of its bytes changed.
    fn as_named(&self, changed: &Range<usize>, is_dense: bool) -> Option<Write> {
        let dtype = self.hint.dtype()?;
        (is_dense.then(|| self.filled_shape(changed)).flatten()).or_else(|| {
            let ty = self.hint.candidates(dtype, changed.len()).next()?;
            let fills_half = 2 * changed.len() as u64 > ty.byte_len();
            let start = self.place(changed, &ty, fills_half)?;
            (self.hint.operation.is_some() || self.hint.basis == Basis::Given || fills_half)
                .then(|| self.write(start, ty, self.hint.basis))
        })
    }

    /// One stretch of changes as one tensor, or as several results side by side.
    fn one_group(&self, changed: &Range<usize>) -> Vec<Write> {
        (self.filled_shape(changed).map(|write| vec![write]))
            .or_else(|| self.several(changed, std::slice::from_ref(changed)))
            .unwrap_or_else(|| vec![self.flat(changed, changed)])
    }

    /// A tensor in one of the name's shapes that the changes nearly fill. Its type is the name's
    /// last one, or else an earlier one (a kernel may have several results), or else a cast's.
    fn filled_shape(&self, changed: &Range<usize>) -> Option<Write> {
        let (&last, earlier) = self.hint.types.split_last()?;
        let other = |&dtype: &DType| {
            let write = self.nearly_filled(changed, dtype)?;
            let score = |dtype| guess::plausibility(dtype, &write.values);
            (dtype.size() != last.size() && score(dtype) >= score(last)).then_some(write)
        };
        (self.nearly_filled(changed, last))
            .or_else(|| earlier.iter().rev().find_map(other))
            .or_else(|| self.cast(changed))
    }

    /// A tensor of `dtype` in one of the name's shapes, if the changes nearly fill it.
    fn nearly_filled(&self, changed: &Range<usize>, dtype: DType) -> Option<Write> {
        let mut candidates = self.hint.candidates(dtype, changed.len());
        candidates.find_map(|ty| {
            let start = self
                .place(changed, &ty, true)
                .filter(|_| nearly_fills(changed, &ty))?;
            Some(self.write(start, ty, self.hint.basis))
        })
    }

    /// The name's shape with elements of another width, if the values support that.
    fn cast(&self, changed: &Range<usize>) -> Option<Write> {
        let named = self
            .hint
            .dtype()
            .filter(|_| self.hint.basis == Basis::Name)?;
        let fit = |dtype: DType| {
            let ty = self.hint.candidates(dtype, 0).next()?;
            let start = self.place(changed, &ty, true)?;
            (dtype.size() != named.size() && nearly_fills(changed, &ty)).then_some((start, ty))
        };
        let (start, ty) = CASTS.into_iter().find_map(fit)?;
        let bytes = &self.snapshot.after[start..][..ty.byte_len() as usize];
        let rivals = CASTS.into_iter().filter(|d| d.size() == ty.dtype().size());
        // The named type stays in the running wherever it could have made these changes.
        let shape = self.hint.candidates(named, 0).next()?;
        let could_be =
            ty.byte_len() > shape.byte_len() || self.place(changed, &shape, true).is_some();
        let candidates = could_be.then_some(named).into_iter().chain(rivals);
        let (start, ty) = fit(guess::likeliest(candidates, bytes)?)?;
        Some(self.write(start, ty, Basis::Values))
    }

    /// The changes as a flat tensor, widened to whole elements. If the type must be guessed, that
    /// is done from `solid`, a part of them without large holes.
    fn flat(&self, changed: &Range<usize>, solid: &Range<usize>) -> Write {
        let after = &self.snapshot.after;
        let sample = parts::written_sample(
            &after[self.align_down(solid.start, MAX_ELEMENT_SIZE)..solid.end],
        );
        let is_fill = |range: Range<usize>, min_length: usize| {
            range.len() >= min_length && after[range].iter().all(|&byte| byte == UNWRITTEN)
        };
        let has_whole_elements = |dtype: &DType| {
            let range = self.widen(changed, *dtype);
            range.len().is_multiple_of(dtype.size())
                // Widening must not take in unwritten bytes. An element's lowest byte may equal
                // the fill by chance, but its highest hardly ever does.
                && !is_fill(range.start..changed.start, 2)
                && !is_fill(changed.end..range.end, 1)
        };
        let (dtype, basis) = match self.hint.dtype().filter(has_whole_elements) {
            Some(dtype) => (dtype, self.hint.basis),
            None => {
                let guessed =
                    guess::likeliest(COMMON_TYPES.into_iter().filter(has_whole_elements), &sample);
                (guessed.unwrap_or(DType::I8), Basis::Values)
            }
        };
        let range = self.widen(changed, dtype);
        let ty = ShapedType::flat(dtype, &after[range.clone()]);
        let mut write = self.write(range.start, ty, basis);
        let before = &self.snapshot.before[range.start..][..write.values.len()];
        write.parts = parts::written_ranges(before, &write.values, dtype.size());
        (write.is_shaped, write.may_be_transposed) = (false, false);
        write
    }

    /// Many separate stretches of changes as one flat write that leaves out what lies between.
    fn scattered(&self, hull: &Range<usize>, groups: &[Range<usize>]) -> Write {
        let mut write = self.flat(hull, &groups[0]);
        let start = (write.span.offset - self.snapshot.span.offset) as usize;
        let widened = groups
            .iter()
            .map(|group| self.widen(group, write.ty.dtype()));
        write.parts = (widened.map(|part| part.start - start..part.end - start)).collect();
        write
    }

    /// Where a tensor that covers the changes starts. The start of a binding is tried first, alone
    /// and with each push constant as an offset. `may_guess` allows the nearest aligned place too.
    fn place(&self, changed: &Range<usize>, ty: &ShapedType, may_guess: bool) -> Option<usize> {
        let span = self.snapshot.span;
        let size = usize::try_from(ty.byte_len()).ok()?;
        let fits = |&start: &usize| {
            let end = start.saturating_add(size);
            let covers = start <= changed.start && changed.end <= end;
            covers
                && end <= self.snapshot.after.len()
                && !self.is_unwritten(start..changed.start.min(start + MAX_ELEMENT_SIZE))
                && !self.is_unwritten(changed.end.max(end.saturating_sub(MAX_ELEMENT_SIZE))..end)
        };
        let bindings = self.dispatch.bindings.iter();
        let given = (bindings.filter(|binding| binding.overlaps(&span))).flat_map(|binding| {
            let constants = self.dispatch.constants.iter().map(|&c| u64::from(c));
            let offsets = constants.filter(|c| c.is_multiple_of(ALIGNMENT as u64));
            (offsets.chain([0])).filter_map(|c| (binding.offset + c).checked_sub(span.offset))
        });
        let guesses = [ALIGNMENT, ty.dtype().size()].map(|to| self.align_down(changed.start, to));
        (given.map(|start| start as usize).filter(fits).max())
            .or_else(|| guesses.into_iter().filter(|_| may_guess).find(fits))
    }

    pub(super) fn write(&self, start: usize, ty: ShapedType, basis: Basis) -> Write {
        let range = start..start + ty.byte_len() as usize;
        let values = self.snapshot.after.slice(range);
        let integers = guess::disguised_integers(ty.dtype(), &values)
            .filter(|_| basis != Basis::Given)
            .and_then(|dtype| ShapedType::new(ty.shape(), dtype));
        let basis = match integers {
            Some(_) if basis == Basis::Name => Basis::Integers(ty.dtype()),
            _ => basis,
        };
        let mut write = Write::dense(self.snapshot, start, integers.unwrap_or(ty), basis);
        write.may_be_transposed = self.hint.transposes;
        write
    }

    /// Whether a range starts with the fill of new allocations, for too long to be a coincidence.
    pub(super) fn is_unwritten(&self, range: Range<usize>) -> bool {
        let bytes = self.snapshot.after.get(range).unwrap_or_default();
        bytes.len() >= parts::MIN_FILL_LENGTH
            && bytes.iter().take(ALIGNMENT).all(|&byte| byte == UNWRITTEN)
    }

    fn widen(&self, range: &Range<usize>, dtype: DType) -> Range<usize> {
        let start = self.align_down(range.start, dtype.size());
        let end = start + (range.end - start).next_multiple_of(dtype.size());
        start..end.min(self.snapshot.after.len())
    }

    /// Alignment is counted from the start of the buffer.
    pub(super) fn align_down(&self, at: usize, alignment: usize) -> usize {
        at.saturating_sub((self.snapshot.span.offset as usize + at) % alignment)
    }
}

/// Whether the changes span all of the tensor but an eighth at most.
fn nearly_fills(changed: &Range<usize>, ty: &ShapedType) -> bool {
    changed.len() as u64 + ty.byte_len() / 8 >= ty.byte_len()
}
