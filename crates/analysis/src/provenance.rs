//! Which step computed or supplied one element, however often it has been copied since.

use foldhash::HashMap;
use halscope_capture::Capture;

use crate::{Action, Event, Program, Span, StepKind, walk};

/// The steps that write memory without being dispatches.
#[derive(Debug)]
pub struct Provenance {
    transfers: HashMap<u64, Transfer>,
}

#[derive(Debug)]
struct Transfer {
    kind: StepKind,
    record: u64,
    target: Span,
    /// Of a copy.
    source: Option<Span>,
}

/// Where some bits come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The step that last wrote them, copies aside.
    pub step: u64,
    /// What kind of step that is.
    pub kind: StepKind,
    /// The copies that brought them from there, latest first.
    pub copies: Vec<u64>,
    /// The index of that dispatch's write, and of the element in it, if the IR says.
    pub element: Option<(usize, u64)>,
    /// The name of the weights, if the step loads some.
    pub parameter: Option<String>,
    /// The buffer and the bit at which the step wrote them.
    pub place: (u64, u64),
}

impl Provenance {
    /// Takes one pass over the capture.
    pub fn of(capture: &Capture<'_>) -> Self {
        let mut transfers = HashMap::default();
        walk(capture, |event, _| {
            if let Event::Step(step) = event
                && let Some(target) = step.action.target()
            {
                let transfer = Transfer {
                    kind: step.action.kind(),
                    record: step.record,
                    target,
                    source: (step.action.source())
                        .filter(|_| matches!(step.action, Action::Copy { .. })),
                };
                transfers.insert(step.index, transfer);
            }
        });
        Self { transfers }
    }

    /// The origin of a buffer's bit as it is before the step `before`. None if nothing wrote it.
    pub fn origin(
        &self,
        program: &Program<'_>,
        before: u64,
        (mut buffer, mut bit): (u64, u64),
    ) -> Option<Origin> {
        let mut copies = Vec::new();
        for step in (0..before).rev() {
            let holds = |span: &Span| {
                span.buffer == buffer && (span.offset..span.end()).contains(&(bit / 8))
            };
            let (kind, element, parameter) = match self.transfers.get(&step) {
                Some(transfer) if !holds(&transfer.target) => continue,
                Some(Transfer {
                    target,
                    source: Some(source),
                    ..
                }) => {
                    bit = (bit - target.offset * 8).checked_add(source.offset.checked_mul(8)?)?;
                    buffer = source.buffer;
                    copies.push(step);
                    continue;
                }
                Some(transfer) => {
                    let parameter = program.ir().and_then(|ir| ir.parameter(transfer.record));
                    (transfer.kind, None, parameter.map(str::to_owned))
                }
                None if !program.writes(step).iter().any(holds) => continue,
                None => {
                    let Some(dispatch) = program.dispatch_at(step) else {
                        continue;
                    };
                    let tensors = program.tensors(&dispatch);
                    let writes = tensors.iter().flat_map(|it| it.writes.iter().enumerate());
                    let element = (writes.filter(|(_, write)| write.buffer == buffer))
                        .find_map(|(number, write)| Some((number, write.view.index_at(bit)?)));
                    // The bit lies between the rows of a strided result.
                    if tensors.is_some() && element.is_none() {
                        continue;
                    }
                    (StepKind::Dispatch, element, None)
                }
            };
            return Some(Origin {
                step,
                kind,
                copies,
                element,
                parameter,
                place: (buffer, bit),
            });
        }
        None
    }
}
