//! From changed bytes to tensors.
//!
//! Changes have holes wherever a value stayed the same, at a tensor's ends too. The kernel's name
//! says how large its result should be, and memory that nothing has written says where it is not.

use std::ops::Range;

use halscope_analysis::Span;
use halscope_tensor::{DType, ShapedType};

use super::changes::join;
use super::guess::{self, ANY};
use super::{ALIGNMENT, Basis, Hint, Snapshot, UNWRITTEN, Write};
use crate::Dispatch;

/// Changes that are closer than this are one tensor, unless nothing has written what is between.
const WIDEST_HOLE: usize = 4096;
/// More separate ranges than this are one scattered write.
const MOST_TENSORS: usize = 8;
/// The element types that a fused cast may give.
const CASTS: [DType; 8] = [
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
    /// The tensors that `dispatch` wrote here.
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
        let (mut groups, mut is_solid) = (Vec::new(), true);
        for run in &runs {
            join(&mut groups, run.clone(), |hole| {
                let is_written = !fitter.is_unwritten(hole.start..hole.end);
                is_solid &= is_written;
                is_written && hole.len() < WIDEST_HOLE
            });
        }
        if is_solid && let Some(write) = fitter.whole(&hull, groups.len() == 1) {
            return vec![write];
        }
        if groups.len() > MOST_TENSORS {
            return vec![fitter.scattered(&hull, &groups)];
        }
        groups
            .iter()
            .flat_map(|group| fitter.group(group))
            .collect()
    }
}

struct Fitter<'s> {
    snapshot: &'s Snapshot,
    dispatch: &'s Dispatch,
    hint: &'s Hint,
}

impl Fitter<'_> {
    /// The changes as one tensor of the type that the name gives, even if few of its bytes changed.
    fn whole(&self, changed: &Range<usize>, is_dense: bool) -> Option<Write> {
        let dtype = self.hint.dtype()?;
        let close = self.close(changed, dtype).filter(|_| is_dense);
        close
            .or_else(|| self.cast(changed).filter(|_| is_dense))
            .or_else(|| {
                let ty = self.hint.candidates(dtype, changed.len()).next()?;
                let is_most = 2 * changed.len() as u64 > ty.byte_len();
                let start = self.place(changed, &ty, is_most)?;
                (self.hint.operation.is_some() || self.hint.is_given || is_most)
                    .then(|| self.write(start, ty, self.basis()))
            })
    }

    /// One stretch of changes as one tensor, or as several results of one shape side by side.
    fn group(&self, changed: &Range<usize>) -> Vec<Write> {
        let named = self.hint.dtype();
        let one = named.and_then(|dtype| self.close(changed, dtype));
        let several = || {
            let mut candidates = self.hint.candidates(named?, changed.len());
            candidates.find_map(|ty| {
                let size = usize::try_from(ty.byte_len()).ok()?;
                let stride = size.checked_next_multiple_of(ALIGNMENT)?;
                let start = self.align_down(changed.start, ALIGNMENT);
                let count = Some((changed.end - start).div_ceil(stride));
                let count = count.filter(|count| (2..=3).contains(count))?;
                let end = start + (count - 1) * stride + size;
                let fits = changed.end <= end && end <= self.snapshot.after.len();
                let each = |n| self.write(start + n * stride, ty.clone(), self.basis());
                (fits && end - changed.end < 8).then(|| (0..count).map(each).collect())
            })
        };
        (one.or_else(|| self.cast(changed)).map(|write| vec![write]))
            .or_else(several)
            .unwrap_or_else(|| vec![self.flat(changed, changed)])
    }

    /// A tensor in one of the name's shapes, nearly all of which changed.
    fn close(&self, changed: &Range<usize>, dtype: DType) -> Option<Write> {
        let mut candidates = self.hint.candidates(dtype, changed.len());
        candidates.find_map(|ty| {
            let start = self
                .place(changed, &ty, true)
                .filter(|_| is_close(changed, &ty))?;
            Some(self.write(start, ty, self.basis()))
        })
    }

    /// The name's shape with elements of another width, if the values bear that out.
    fn cast(&self, changed: &Range<usize>) -> Option<Write> {
        let named = self.hint.dtype().filter(|_| !self.hint.is_given)?;
        let fit = |dtype: DType| {
            let ty = self.hint.candidates(dtype, 0).next()?;
            let start = self.place(changed, &ty, true)?;
            (dtype.size() != named.size() && is_close(changed, &ty)).then_some((start, ty))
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

    /// The changes as they are, widened to whole elements. All of `solid` was written.
    fn flat(&self, changed: &Range<usize>, solid: &Range<usize>) -> Write {
        let after = &self.snapshot.after;
        let sample = &after[self.align_down(solid.start, 8)..solid.end];
        let whole = |dtype: &DType| {
            self.widen(changed, *dtype)
                .len()
                .is_multiple_of(dtype.size())
        };
        let (dtype, basis) = match self.hint.dtype().filter(whole) {
            Some(dtype) => (dtype, self.basis()),
            None => {
                let guessed = guess::likeliest(ANY.into_iter().filter(whole), sample);
                (guessed.unwrap_or(DType::I8), Basis::Values)
            }
        };
        let range = self.widen(changed, dtype);
        let ty = ShapedType::flat(dtype, &after[range.clone()]);
        Write {
            is_shaped: false,
            ..self.write(range.start, ty, basis)
        }
    }

    fn scattered(&self, hull: &Range<usize>, groups: &[Range<usize>]) -> Write {
        let mut write = self.flat(hull, &groups[0]);
        let start = (write.span.offset - self.snapshot.span.offset) as usize;
        let widened = groups
            .iter()
            .map(|group| self.widen(group, write.ty.dtype()));
        write.parts = (widened.map(|part| part.start - start..part.end - start)).collect();
        write
    }

    /// Where a tensor that covers the changes starts. Offsets that the dispatch was given come
    /// first; `may_guess` allows the nearest aligned one too.
    fn place(&self, changed: &Range<usize>, ty: &ShapedType, may_guess: bool) -> Option<usize> {
        let span = self.snapshot.span;
        let size = usize::try_from(ty.byte_len()).ok()?;
        let fits = |&start: &usize| {
            let end = start.saturating_add(size);
            let covers = start <= changed.start && changed.end <= end;
            covers
                && end <= self.snapshot.after.len()
                && !self.is_unwritten(start..changed.start.min(start + 8))
                && !self.is_unwritten(changed.end.max(end.saturating_sub(8))..end)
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

    fn write(&self, start: usize, ty: ShapedType, basis: Basis) -> Write {
        let range = start..start + ty.byte_len() as usize;
        let values = self.snapshot.after.slice(range.clone());
        let integers = guess::disguised_integers(ty.dtype(), &values)
            .filter(|_| basis != Basis::Given)
            .and_then(|dtype| ShapedType::new(ty.shape(), dtype));
        Write {
            span: Span {
                offset: self.snapshot.span.offset + start as u64,
                length: range.len() as u64,
                ..self.snapshot.span
            },
            basis: match integers {
                Some(_) if basis == Basis::Name => Basis::Integers(ty.dtype()),
                _ => basis,
            },
            ty: integers.unwrap_or(ty),
            is_shaped: true,
            parts: std::iter::once(0..range.len()).collect(),
            values,
            snapshot: self.snapshot.clone(),
        }
    }

    fn basis(&self) -> Basis {
        match self.hint.is_given {
            true => Basis::Given,
            false => Basis::Name,
        }
    }

    /// Whether a range, which is long enough to tell, is as its allocation left it.
    fn is_unwritten(&self, range: Range<usize>) -> bool {
        let bytes = self.snapshot.after.get(range).unwrap_or_default();
        bytes.len() >= 4 && bytes.iter().take(ALIGNMENT).all(|&byte| byte == UNWRITTEN)
    }

    fn widen(&self, range: &Range<usize>, dtype: DType) -> Range<usize> {
        let start = self.align_down(range.start, dtype.size());
        let end = start + (range.end - start).next_multiple_of(dtype.size());
        start..end.min(self.snapshot.after.len())
    }

    /// Alignment is counted from the start of the buffer.
    fn align_down(&self, at: usize, alignment: usize) -> usize {
        at.saturating_sub((self.snapshot.span.offset as usize + at) % alignment)
    }
}

/// Whether the changes span all of the tensor but an eighth at most.
fn is_close(changed: &Range<usize>, ty: &ShapedType) -> bool {
    changed.len() as u64 + ty.byte_len() / 8 >= ty.byte_len()
}

/// The likely type of a result, from the hints of the kernels that may have written it.
pub(crate) fn type_of_result<'h>(
    hints: impl Iterator<Item = &'h Hint>,
    bytes: &[u8],
) -> (ShapedType, Basis) {
    let divides = |dtype: &DType| bytes.len().is_multiple_of(dtype.size());
    let (mut sized, mut named) = (Vec::new(), Vec::new());
    for (hint, dtype) in hints.filter_map(|hint| Some((hint, hint.dtype().filter(divides)?))) {
        let mut candidates = hint.candidates(dtype, bytes.len());
        sized.extend(candidates.find(|ty| ty.byte_len() == bytes.len() as u64));
        named.push(ShapedType::flat(dtype, bytes));
    }
    let offered = if sized.is_empty() { named } else { sized };
    let chosen = guess::likeliest(offered.iter().map(ShapedType::dtype), bytes);
    let (ty, basis) = match offered.into_iter().find(|ty| Some(ty.dtype()) == chosen) {
        Some(ty) => (ty, Basis::Name),
        None => {
            let guessed = guess::likeliest(ANY.into_iter().filter(divides), bytes);
            let dtype = guessed.unwrap_or(DType::I8);
            (ShapedType::flat(dtype, bytes), Basis::Values)
        }
    };
    let integers = guess::disguised_integers(ty.dtype(), bytes);
    match integers.and_then(|dtype| ShapedType::new(ty.shape(), dtype)) {
        Some(integers) => (integers, Basis::Values),
        None => (ty, basis),
    }
}
