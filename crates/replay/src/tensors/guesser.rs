//! Typing by kernels' names and by the bytes that changed.

use halscope_analysis::{Dispatch, Program, Readback, Span};
use halscope_tensor::{DType, ShapedType};

use super::result::type_of_result;
use super::{Basis, Hint, Snapshot, Write};
use crate::typing::{Operand, Typing};

/// Watches every writable binding whole, and guesses where the tensors are.
pub(crate) struct Guesser {
    /// What each kernel's name says, by the kernel's index.
    hints: Vec<Hint>,
}

impl Guesser {
    pub(crate) fn new(program: &Program<'_>) -> Self {
        let kernels = program.run.objects.kernels().iter();
        Self {
            hints: kernels.map(|kernel| Hint::of(&kernel.name)).collect(),
        }
    }
}

impl Typing for Guesser {
    fn written_ranges(&self, program: &Program<'_>, dispatch: &Dispatch) -> Vec<Span> {
        program.writes(dispatch.step)
    }

    fn writes(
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
            .collect()
    }

    fn operands(&self, dispatch: &Dispatch) -> Vec<Operand> {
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

    fn named_dtype(&self, result: &Readback) -> Option<DType> {
        let length = result.span.length;
        result.writers.iter().rev().find_map(|&kernel| {
            // A dynamic extent fits every type.
            let hint = Some(&self.hints[kernel]).filter(|hint| !hint.is_dynamic())?;
            let mut types = hint.candidates(hint.dtype()?, length as usize);
            Some(types.find(|ty| ty.byte_len() == length)?.dtype())
        })
    }

    fn result_type(&self, result: &Readback, bytes: &[u8]) -> (ShapedType, Basis) {
        let writers = result.writers.iter().rev();
        type_of_result(writers.map(|&kernel| &self.hints[kernel]), bytes)
    }
}
