//! What each dispatch is to the model, as far as that is known without its values.

use std::collections::{BTreeSet, HashMap};

use halscope_analysis::diff::ValuePairing;
use halscope_analysis::{Role, downstream_of, unnumbered};
use halscope_tensor::ShapedType;

use crate::Replay;

/// One dispatch's place in the data flow, and what its kernel is like.
#[derive(Clone, Debug, Default)]
pub(super) struct Work {
    /// The dispatches that wrote what it reads. Without IR, that is taken to be the one before it.
    pub(super) sources: Vec<usize>,
    /// Whether it does more than pack, transpose or copy.
    pub(super) computes: bool,
    /// Whether it is computed from the capture's inputs, and not from weights alone.
    pub(super) depends_on_inputs: bool,
    /// Whether it is the first dispatch to read some input.
    pub(super) reads_input: bool,
    /// Whether no dispatch reads what it writes, which makes that a result.
    pub(super) writes_result: bool,
    /// How many elements each of its operands has.
    pub(super) operand_counts: Vec<u64>,
    /// How many terms its sums have.
    pub(super) terms: u64,
    /// Its kernel's index.
    pub(super) kernel: usize,
    /// That kernel's name without its number, which it shares with kernels that are much like it.
    pub(super) family: String,
    /// The name of the ONNX node that it is centred on.
    pub(super) node: Option<String>,
}

impl Work {
    /// Of each dispatch.
    pub(super) fn of(replay: &Replay<'_>) -> Vec<Self> {
        let (program, capture) = (&replay.program, &replay.capture);
        let inputs = program.supplies().filter(|it| it.role == Role::Input);
        let inputs = Vec::from_iter(inputs.map(|it| it.step));
        let varying = (program.ir()).map(|ir| downstream_of(capture, ir, &inputs));
        let flow = program.data_flow(capture);
        // Pairing the program with itself is what reads its kernels' IR.
        let known = ValuePairing::new((program, capture), (program, capture), &[]);

        let mut unread = BTreeSet::from_iter(inputs.iter().copied());
        let mut all: Vec<Self> = Vec::new();
        for (index, dispatch) in program.dispatches().enumerate() {
            let known = known.as_ref().map(|it| &it.work[0][index]);
            let sources = match known {
                Some(known) => known.sources.iter().map(|&at| at as usize).collect(),
                None => Vec::from_iter(index.checked_sub(1)),
            };
            sources.iter().for_each(|&at| all[at].writes_result = false);
            let writers = flow.writers(dispatch.step).iter().flatten();
            let operands = program.tensors(&dispatch).unwrap_or_default().reads;
            let source = program.source(&dispatch).filter(|it| it.is_certain);
            all.push(Self {
                sources,
                computes: known.is_none_or(|it| it.computes),
                depends_on_inputs: inputs.is_empty()
                    || (varying.as_ref()).is_none_or(|it| it[dispatch.step as usize]),
                reads_input: writers.filter(|it| unread.remove(&it.step)).count() > 0,
                writes_result: true,
                operand_counts: operands.iter().map(|it| it.view.ty().count()).collect(),
                terms: program.cost(&dispatch).terms,
                kernel: dispatch.kernel,
                family: unnumbered(program.kernel_name(&dispatch)).into_owned(),
                node: source.and_then(|it| it.node),
            });
        }
        all
    }
}

/// Whether one of two dispatches is computed from the other.
pub(super) fn are_chained(work: &[Work], [a, b]: [usize; 2]) -> bool {
    let mut open = BTreeSet::from([a.max(b)]);
    while let Some(at) = open.pop_last() {
        if at <= a.min(b) {
            return at == a.min(b);
        }
        open.extend(&work[at].sources);
    }
    false
}

impl<'a> Replay<'a> {
    /// The bytes of each input, with the type as which a dispatch reads all of them if the IR says.
    pub fn inputs(&self) -> Vec<(&'a [u8], Option<ShapedType>)> {
        let supplies = self.program.supplies().filter(|it| it.role == Role::Input);
        let supplies = Vec::from_iter(supplies.filter_map(|it| Some((it.target, it.bytes?))));
        let mut types: HashMap<_, _> = supplies.iter().map(|(span, _)| (*span, None)).collect();
        let tensors = (self.program.dispatches()).filter_map(|it| self.program.tensors(&it));
        for read in tensors
            .flat_map(|it| it.reads)
            .filter(|it| it.view.is_dense())
        {
            if let Some(ty) = types.get_mut(&read.hull()) {
                ty.get_or_insert_with(|| read.view.ty().clone());
            }
        }
        let typed = supplies
            .iter()
            .map(|(span, bytes)| (*bytes, types[span].clone()));
        typed.collect()
    }
}
