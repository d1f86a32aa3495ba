//! Reading untyped memory as tensors, for dispatches that have no IR.
//!
//! This is hard because a capture holds no types. A binding is often a whole scratch buffer, so a
//! tensor shows only as the bytes that changed, with a hole wherever a value stayed the same. A
//! kernel's name gives the loops and types of its main operation, and not what was fused after it.
//! And any bytes are some number in every type. So all that is found here is a guess, each guess
//! says what it rests on ([`Basis`]), and the weakest decides no verdict. The cure for a wrong guess
//! is the IR, not another rule.

mod changes;
mod fit;
mod guess;
mod guesser;
mod hint;
mod parts;
mod result;
mod several;

use std::ops::Range;

use halscope_analysis::Span;
use halscope_hash::{Digest, Fingerprinter};
use halscope_tensor::{DType, ShapedType, Stats};

pub(crate) use self::changes::Snapshot;
pub(crate) use self::guess::{is_hardware_special, is_integer_nan, is_noise};
pub(crate) use self::guesser::Guesser;
pub(crate) use self::hint::Hint;
use crate::Values;
pub use halscope_tensor::{Difference, Tolerance, Worst};

/// What IREE's compiler aligns tensors to.
pub(crate) const ALIGNMENT: usize = halscope_analysis::TENSOR_ALIGNMENT as usize;

/// The byte that new allocations are filled with, so that even a write of zeros shows. Repeated,
/// it is a small finite number in every floating-point type.
pub(crate) const UNWRITTEN: u8 = 0x0d;

/// What an element type rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// The user gave it.
    Given,
    /// A kernel's name gives it.
    #[default]
    Name,
    /// It was guessed from the values. Some kernel's name mentions it, or its own gives its width.
    Values,
    /// It was guessed from the values, and no name bears it out. It decides no verdict.
    ValuesAlone,
    /// The name gives this floating-point type, but the values look like small integers.
    Integers(DType),
}

impl Basis {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Given => "given",
            Self::Name => "name",
            Self::Values | Self::ValuesAlone | Self::Integers(_) => "values",
        }
    }
}

/// A tensor that a dispatch changed.
#[derive(Clone, Debug)]
pub struct Write {
    /// Where it is.
    pub span: Span,
    /// Its likely type.
    pub ty: ShapedType,
    /// What the element type rests on.
    pub basis: Basis,
    /// Whether the shape is the name's or the user's. If not, it is flat and just spans the changes.
    pub is_shaped: bool,
    /// Whether the shape's dimensions may be in another order.
    pub may_be_transposed: bool,
    /// Its bytes.
    pub values: Values,
    /// The parts of `values` that count. There are several if the write is scattered.
    parts: Vec<Range<usize>>,
    snapshot: Snapshot,
}

impl Write {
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
            snapshot: snapshot.clone(),
        }
    }

    /// How many separate ranges of the span changed. The statistics and the fingerprint leave out
    /// what is between them.
    pub fn ranges(&self) -> usize {
        self.parts.len()
    }

    /// The statistics of its elements.
    pub fn stats(&self) -> Stats {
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

    /// Writes it as a `.npy` file. Of a scattered write, that holds the ranges that changed, flat.
    pub fn write_npy(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        if self.ranges() == 1 {
            return self.values.write_npy(out, &self.ty);
        }
        let mut bytes = Vec::new();
        self.parts().for_each(|part| bytes.extend_from_slice(&part));
        halscope_tensor::npy::write(out, &ShapedType::flat(self.ty.dtype(), &bytes), &bytes)
    }

    /// What was in its place before the dispatch.
    pub(crate) fn before(&self) -> Values {
        let start = self.start();
        self.snapshot.before.slice(start..start + self.values.len())
    }

    /// `length` bytes from the aligned offset at or before its start, if they were saved.
    pub(crate) fn widened(&self, length: usize) -> Option<Values> {
        let start = self
            .start()
            .checked_sub(self.span.offset as usize % ALIGNMENT)?;
        let after = &self.snapshot.after;
        let fits = self.start() + self.values.len() <= start + length;
        (fits && start + length <= after.len()).then(|| after.slice(start..start + length))
    }

    /// Where it starts in its snapshot.
    pub(crate) fn start(&self) -> usize {
        (self.span.offset - self.snapshot.span.offset) as usize
    }

    fn parts(&self) -> impl Iterator<Item = Values> {
        let mut released = 0;
        self.parts.iter().map(move |part| {
            if part.start - released > crate::values::CHUNK {
                released = part.start;
                self.values.release();
            }
            self.values.slice(part.clone())
        })
    }
}
