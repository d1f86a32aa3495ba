//! Typing by kernels' names and by the bytes that changed.

use std::collections::HashSet;

use halscope_analysis::{Dispatch, Program, Readback, Span, SpanSet};
use halscope_tensor::{DType, ShapedType};

use super::result::type_of_result;
use super::{Basis, Hint, Snapshot, Write};
use crate::typing::{Operand, Typing};
use crate::{Replay, Traced};

/// Watches every writable binding whole, and guesses where the tensors are.
pub(crate) struct Guesser {
    /// What each kernel's name says, by the kernel's index.
    hints: Vec<Hint>,
    /// The element types that any kernel's name mentions.
    named_types: HashSet<DType>,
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

    /// Demotes a guess from the values that no name bears out. `writers` are the kernels that may
    /// have written the tensor.
    fn weigh(&self, basis: Basis, ty: &ShapedType, writers: &[usize]) -> Basis {
        let is_borne_out = self.named_types.contains(&ty.dtype())
            || (writers.iter()).any(|&kernel| self.hints[kernel].gives_width_of(ty));
        match basis {
            Basis::Values if !is_borne_out => Basis::ValuesAlone,
            _ => basis,
        }
    }
}

impl Replay<'_> {
    /// Where a dispatch that was seen to write nothing may have written unseen. Memory that is
    /// loaded as constants is not watched, since that would copy the weights at every dispatch.
    pub fn unwatched(&self, traced: &Traced) -> Vec<Span> {
        if !traced.writes.is_empty() || self.program.tensors(&traced.dispatch).is_some() {
            return Vec::new();
        }
        let mut watched = SpanSet::default();
        for span in self.program.writes(traced.dispatch.step) {
            watched.insert(span);
        }
        let objects = &self.program.run.objects;
        let compiled = objects.kernels()[traced.dispatch.kernel].compiled(objects);
        (traced.dispatch.bindings.iter().enumerate())
            .filter(|&(index, _)| compiled.and_then(|kernel| kernel.read_only(index)) != Some(true))
            .flat_map(|(_, &binding)| watched.gaps(binding))
            .collect()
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
            .map(|mut write| {
                write.basis = self.weigh(write.basis, &write.ty, &[dispatch.kernel]);
                write
            })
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
        let (ty, basis) = type_of_result(writers.map(|&kernel| &self.hints[kernel]), bytes);
        let basis = self.weigh(basis, &ty, &result.writers);
        (ty, basis)
    }
}
