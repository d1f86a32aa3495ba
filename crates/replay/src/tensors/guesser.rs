//! The guesses for one program: what its dispatches write and read, and the types of its results.

use std::collections::HashSet;

use halscope_analysis::{Dispatch, Program, Readback, Span};
use halscope_tensor::{DType, ShapedType};

use super::result::type_of_result;
use super::{Hint, Snapshot};
use crate::{Basis, Write};

/// Guesses from what the names of a program's kernels say.
pub(crate) struct Guesser {
    /// What each kernel's name says, by the kernel's index.
    hints: Vec<Hint>,
    /// The element types that any kernel's name mentions.
    named_types: HashSet<DType>,
}

/// A binding that a dispatch may read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    /// The binding's index.
    pub(crate) binding: usize,
    pub(crate) span: Span,
    /// Its element type, if the kernel's name suggests one.
    pub(crate) dtype: Option<DType>,
}

impl Guesser {
    pub(crate) fn new(program: &Program<'_>) -> Self {
        let kernels = program.run.objects.kernels().iter();
        let hints: Vec<_> = kernels.map(|kernel| Hint::of(&kernel.name)).collect();
        Self {
            named_types: hints.iter().flat_map(|hint| &hint.types).copied().collect(),
            hints,
        }
    }

    /// Demotes a guess from the values that no name supports. `writers` are the kernels that may
    /// have written the tensor.
    fn demote_unsupported(&self, basis: Basis, ty: &ShapedType, writers: &[usize]) -> Basis {
        let is_supported = self.named_types.contains(&ty.dtype())
            || (writers.iter()).any(|&kernel| self.hints[kernel].gives_width_of(ty));
        match basis {
            Basis::Values if !is_supported => Basis::ValuesAlone,
            _ => basis,
        }
    }

    /// The tensors that a dispatch wrote, given a snapshot of each range that it may write. `given`
    /// is the user's type. If that has no shape, only its element type is used.
    pub(crate) fn writes(
        &self,
        dispatch: &Dispatch,
        snapshots: &[Snapshot],
        given: Option<&ShapedType>,
    ) -> Vec<Write> {
        let named = &self.hints[dispatch.kernel];
        let given = given.map(|ty| Hint::given(ty, named));
        let hint = given.as_ref().unwrap_or(named);
        (snapshots.iter())
            .flat_map(|snapshot| snapshot.writes(dispatch, hint))
            .map(|mut write| {
                write.basis = self.demote_unsupported(write.basis, &write.ty, &[dispatch.kernel]);
                write
            })
            .collect()
    }

    /// The dispatch's distinct bindings, any of which it may read.
    pub(crate) fn operands(&self, dispatch: &Dispatch) -> Vec<Operand> {
        let (bindings, named) = (&dispatch.bindings, &self.hints[dispatch.kernel].types);
        let first_float = named.iter().copied().find(|dtype| dtype.is_float());
        (bindings.iter().enumerate())
            .filter(|&(binding, span)| !bindings[..binding].contains(span))
            .map(|(binding, &span)| Operand {
                binding,
                span,
                dtype: match named.len() == bindings.len() {
                    true => Some(named[binding]),
                    false => first_float,
                },
            })
            .collect()
    }

    /// A result's element type, if a kernel that may have written it is named for a tensor of
    /// exactly its size. This needs no replay.
    pub(crate) fn named_dtype(&self, result: &Readback) -> Option<DType> {
        let length = result.span.length;
        result.writers.iter().rev().find_map(|&kernel| {
            // A dynamic extent fits every type.
            let hint = Some(&self.hints[kernel]).filter(|hint| !hint.is_dynamic())?;
            let mut types = hint.candidates(hint.dtype()?, length as usize);
            Some(types.find(|ty| ty.byte_len() == length)?.dtype())
        })
    }

    /// The likely type of a result that has these bytes.
    pub(crate) fn result_type(&self, result: &Readback, bytes: &[u8]) -> (ShapedType, Basis) {
        let writers = result.writers.iter().rev();
        let (ty, basis) = type_of_result(writers.map(|&kernel| &self.hints[kernel]), bytes);
        let basis = self.demote_unsupported(basis, &ty, &result.writers);
        (ty, basis)
    }
}
