//! A tensor that a dispatch wrote, whether the IR names it or it was guessed.

use std::ops::Range;

use halscope_analysis::Span;
use halscope_hash::{Digest, Fingerprinter};
use halscope_tensor::{DType, ShapedType, Stats};

use crate::tensors::{ALIGNMENT, Snapshot};
use crate::values::CHUNK;
use crate::{Region, Values};

/// The evidence for an element type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// The user gave it.
    Given,
    /// The compiler's IR gives it.
    Ir,
    /// A kernel's name gives it.
    #[default]
    Name,
    /// It was guessed from the values, and a name supports the guess: some kernel is named for this
    /// type, or the name of the kernel that wrote the tensor implies elements of this width.
    Values,
    /// It was guessed from the values, and no name supports the guess. It decides no verdict.
    ValuesAlone,
    /// The name gives this floating-point type, but the values look like small integers.
    Integers(DType),
}

impl Basis {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Ir => "ir",
            Self::Name => "name",
            Self::Values | Self::ValuesAlone | Self::Integers(_) => "values",
        }
    }
}

/// A tensor that a dispatch wrote.
#[derive(Clone, Debug)]
pub struct Write {
    /// The range from its first byte to its last.
    pub span: Span,
    /// Exactly where it is, if the IR says.
    pub region: Option<Region>,
    /// Its type, which is a guess unless there is a region.
    pub ty: ShapedType,
    /// The evidence for its element type.
    pub basis: Basis,
    /// Whether its shape is known from the IR, the kernel's name or the user. If not, it is flat and
    /// just spans the bytes that changed.
    pub is_shaped: bool,
    /// Whether the shape's dimensions may be in another order.
    pub may_be_transposed: bool,
    /// Its bytes. With a region, they are its elements in row-major order, however it is laid out.
    pub values: Values,
    /// The parts of `values` that were written. There are several if the write is scattered.
    pub(crate) parts: Vec<Range<usize>>,
    /// What was there before, if the dispatch may have left some of that.
    snapshot: Option<Snapshot>,
}

impl Write {
    /// The element at `index` in the whole tensor that the IR names, if it was saved.
    pub fn element(&self, index: u64) -> Option<f64> {
        let index = self.region.as_ref()?.index_in_rows(index)?;
        self.ty.dtype().get(&self.values, index as usize)
    }

    /// The whole tensor of type `ty` that starts at byte `start` of a snapshot.
    pub(crate) fn dense(snapshot: &Snapshot, start: usize, ty: ShapedType, basis: Basis) -> Self {
        let length = ty.byte_len() as usize;
        Self {
            span: Span {
                offset: snapshot.span.offset + start as u64,
                length: length as u64,
                ..snapshot.span
            },
            ty,
            basis,
            is_shaped: true,
            may_be_transposed: false,
            values: snapshot.after.slice(start..start + length),
            parts: std::iter::once(0..length).collect(),
            region: None,
            snapshot: Some(snapshot.clone()),
        }
    }

    /// A tensor that the IR names. `before` has its earlier elements if the dispatch writes only
    /// some. `given` is the user's type. If that has no shape, or one of another size, only its
    /// element type is used.
    pub(crate) fn exact(
        region: Region,
        values: Values,
        before: Option<Values>,
        given: Option<&ShapedType>,
    ) -> Self {
        let (span, own) = (region.hull(), region.ty());
        let retyped = given.map(|given| {
            let shaped = Some(given.clone()).filter(|given| !given.shape().is_empty());
            let in_own_shape = ShapedType::new(own.shape(), given.dtype());
            let mut types = shaped.into_iter().chain(in_own_shape);
            let fitting = types.find_map(|ty| ty.stored_in(own.byte_len()));
            fitting.unwrap_or_else(|| ShapedType::flat(given.dtype(), &values))
        });
        Self {
            span,
            region: Some(region),
            basis: given.map_or(Basis::Ir, |_| Basis::Given),
            ty: retyped.unwrap_or(own),
            is_shaped: true,
            may_be_transposed: false,
            parts: std::iter::once(0..values.len()).collect(),
            snapshot: before.map(|before| Snapshot {
                span,
                before,
                after: values.clone(),
            }),
            values,
        }
    }

    /// The ranges that hold it: those of its rows if it is some rows, and otherwise its span.
    pub(crate) fn spans(&self) -> Vec<Span> {
        (self.region.as_ref()).map_or_else(|| vec![self.span], Region::hulls)
    }

    /// How many separate ranges of the span changed. The statistics and the fingerprint leave out
    /// what is between them.
    pub fn ranges(&self) -> usize {
        self.parts.len()
    }

    /// The statistics of its elements.
    pub fn stats(&self) -> Stats {
        if self.ranges() == 1 {
            return self.values.tensor_stats(&self.ty);
        }
        let each = self.parts().map(|part| part.stats(self.ty.dtype()));
        each.fold(Stats::default(), Stats::merge)
    }

    /// The fingerprint of its bytes.
    pub fn fingerprint(&self) -> Digest {
        let mut fingerprinter = Fingerprinter::new();
        for part in self.parts() {
            part.pieces().for_each(|piece| fingerprinter.update(piece));
        }
        fingerprinter.finish()
    }

    /// Its elements and their type. Of a scattered write, those are the ranges that changed, flat.
    pub fn elements(&self) -> (Values, ShapedType) {
        if self.ranges() == 1 {
            return (self.values.clone(), self.ty.clone());
        }
        let mut bytes = Vec::new();
        self.parts().for_each(|part| bytes.extend_from_slice(&part));
        let ty = ShapedType::flat(self.ty.dtype(), &bytes);
        (bytes.into(), ty)
    }

    /// Writes its [elements](Self::elements) as a `.npy` file.
    pub fn write_npy(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        let (values, ty) = self.elements();
        values.write_npy(out, &ty)
    }

    /// What was in its place before the dispatch, unless the dispatch is known to write all of it.
    pub(crate) fn before(&self) -> Option<Values> {
        let (start, before) = (self.start(), &self.snapshot.as_ref()?.before);
        Some(before.slice(start..start + self.values.len()))
    }

    /// For a guessed write that may have come out short: `length` bytes from the aligned offset at
    /// or before its start, if they were saved and cover it.
    pub(crate) fn widened(&self, length: usize) -> Option<Values> {
        let start = self
            .start()
            .checked_sub(self.span.offset as usize % ALIGNMENT)?;
        let after = &(self.snapshot.as_ref().filter(|_| self.region.is_none())?).after;
        let fits = self.start() + self.values.len() <= start + length;
        (fits && start + length <= after.len()).then(|| after.slice(start..start + length))
    }

    /// Where it starts in its snapshot.
    pub(crate) fn start(&self) -> usize {
        let start = |snapshot: &Snapshot| (self.span.offset - snapshot.span.offset) as usize;
        self.snapshot.as_ref().map_or(0, start)
    }

    fn parts(&self) -> impl Iterator<Item = Values> {
        // As in `Values::pieces`, what has been read leaves resident memory.
        let mut released = 0;
        self.parts.iter().map(move |part| {
            if part.start - released > CHUNK {
                released = part.start;
                self.values.release();
            }
            self.values.slice(part.clone())
        })
    }
}
