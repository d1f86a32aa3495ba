//! What each dispatch wrote, and which wrote the first NaN or infinity.

use std::collections::HashMap;

use halscope_analysis::{Dispatch, Selector};
use halscope_replay::{Basis, Special, Traced, Tracer};
use halscope_tensor::ShapedType;

use super::explain::{IndexCheck, cause_of};
use super::{Guesses, HeldValues, ReadTensor, Replayer, SearchHit, TracedDispatch, WrittenTensor};
use crate::{Action, Error, ReplayError, Result, SourceLine, StepsOptions};

/// What to trace.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    /// The dispatches.
    pub selector: Selector,
    /// Reads all writes as this element type, and in this shape unless it is a scalar's.
    pub given: Option<ShapedType>,
    /// Gives the operands too, of the dispatches that have IR.
    pub reads: bool,
    /// Ends the trace at the first dispatch that writes one of these. If there are any, and IR,
    /// an index out of range ends it too.
    pub stop_at: Vec<Special>,
}

/// Yields dispatches in execution order while the runner works ahead. An error or a
/// [`SearchHit`] is the last item. Dropping it stops the runner.
pub struct Trace {
    tracer: Tracer,
    replayer: Replayer,
    stop_at: Vec<Special>,
    parameters: ParameterNames,
    indices: Option<IndexCheck>,
    guesses: Guesses,
    is_found: bool,
    ending: Ending,
}

/// Why a trace has no more dispatches, once it has none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    WithoutError,
    /// The runner died, and the program is to blame.
    ProgramFailed,
    OtherError,
}

/// What a search for [`TraceOptions::stop_at`] has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchVerdict {
    /// A dispatch writes a sought value, or uses an index out of range.
    Found,
    /// No dispatch that was traced does.
    Absent,
    /// None was seen to, but a guessed type or an unwatched write may hide one.
    Unproved,
}

/// By step and operand, the names of the weights that dispatches read.
type ParameterNames = HashMap<(u64, usize), String>;

impl Replayer {
    /// Traces the chosen dispatches. Nothing runs until the first is asked for.
    pub fn trace(&self, options: &TraceOptions) -> Trace {
        let tracer = self.with(|replay| {
            let tracer = Tracer::new(replay, &options.selector, options.given.clone());
            match options.reads {
                true => tracer.with_reads(replay),
                false => tracer,
            }
        });
        let indices = (self.has_ir() && !options.stop_at.is_empty()).then(|| {
            self.with(|replay| {
                IndexCheck::new(
                    replay,
                    replay.program.select(replay.capture(), &options.selector),
                )
            })
        });
        Trace {
            tracer,
            indices,
            guesses: Guesses::default(),
            is_found: false,
            ending: Ending::WithoutError,
            replayer: self.clone(),
            stop_at: options.stop_at.clone(),
            parameters: match options.reads {
                true => self.parameter_names(&options.selector),
                false => ParameterNames::new(),
            },
        }
    }

    fn parameter_names(&self, selector: &Selector) -> ParameterNames {
        let mut names = ParameterNames::new();
        if self.with(|replay| replay.program.files_read.is_empty()) {
            return names;
        }
        let chosen = StepsOptions {
            selector: selector.clone(),
            ..StepsOptions::default()
        };
        // Only a bad file header or bad IR could fail this, and there would be no replay of those.
        let _ = self.session().for_each_step(&chosen, |step| {
            if let Action::Dispatch(dispatch) = step.action {
                let reads = dispatch.reads.into_iter().flatten().enumerate();
                names.extend(reads.filter_map(|(at, it)| Some(((step.index, at), it.parameter?))));
            }
            Ok::<_, Error>(())
        });
        names
    }
}

impl Trace {
    /// How many dispatches are still to come, unless a hit or an error ends the trace first.
    pub fn remaining(&self) -> usize {
        self.tracer.remaining()
    }

    /// What the trace so far could not be sure of.
    pub fn guesses(&self) -> &Guesses {
        &self.guesses
    }

    /// The verdict of the search, once the trace has ended. There is none if nothing was sought,
    /// or if an error came first.
    pub fn verdict(&self) -> Option<SearchVerdict> {
        match self.ending {
            _ if self.is_found => Some(SearchVerdict::Found),
            _ if self.stop_at.is_empty() => None,
            Ending::ProgramFailed | Ending::OtherError => None,
            Ending::WithoutError if self.guesses.leave_doubt() => Some(SearchVerdict::Unproved),
            Ending::WithoutError => Some(SearchVerdict::Absent),
        }
    }

    /// Whether an error kept back tensors that the program computes. The program's own crash does
    /// not, since nothing is computed after it.
    pub fn is_incomplete(&self) -> bool {
        self.ending == Ending::OtherError
    }

    fn answer(&mut self, traced: Traced) -> Result<TracedDispatch, ReplayError> {
        let unwatched = self.replayer.with(|replay| replay.unwatched(&traced));
        let writes: Vec<_> = traced.writes.into_iter().map(WrittenTensor::new).collect();
        let check = |it: &mut IndexCheck| {
            self.replayer
                .with(|replay| it.check(replay, &traced.dispatch))
        };
        let out_of_range = self.indices.as_mut().map(check).transpose()?.flatten();
        let stop = self.search(&traced.dispatch, &writes)?;
        if out_of_range.is_some() {
            self.tracer.stop();
        }
        let step = traced.dispatch.step;
        let named = |(at, read)| ReadTensor::new(read, self.parameters.remove(&(step, at)));
        let reads = (traced.reads).map(|reads| reads.into_iter().enumerate().map(named).collect());
        Ok(TracedDispatch {
            place: self.replayer.place(step),
            reads,
            writes,
            unwatched,
            stop,
            out_of_range,
            recorded_failure: (self.replayer.recorded_failure()).filter(|_| self.remaining() == 0),
        })
    }

    fn search(
        &mut self,
        dispatch: &Dispatch,
        writes: &[WrittenTensor],
    ) -> Result<Option<SearchHit>, ReplayError> {
        let found = self.stop_at.iter().find_map(|&special| {
            let mut writes =
                (writes.iter().enumerate()).filter(|(_, w)| special.may_be_in(&w.stats));
            writes.find_map(|(index, write)| Some((special, index, write.tensor.find(special)?)))
        });
        let Some((special, index, hit)) = found else {
            return Ok(None);
        };
        self.tracer.stop();
        self.indices = None;
        let tensor = &writes[index].tensor;
        self.replayer.with(|replay| {
            let held = replay.held_before(dispatch, tensor, special)?;
            let held = held.into_iter().map(|held| HeldValues {
                binding: held.binding,
                span: held.span,
                dtype: held.dtype.name(),
                count: held.count,
                offset: held.offset,
            });
            let source = replay.program.source(dispatch);
            let line = |is_from_ir| {
                let source = source.clone().filter(|it| it.is_from_ir == is_from_ir);
                source.map(SourceLine::from)
            };
            Ok(Some(SearchHit {
                at: special,
                write: index,
                count: hit.count,
                first: tensor.ty.coordinates(hit.first),
                bounds: (hit.bounds.iter().map(|&(low, high)| [low, high + 1])).collect(),
                held: held.collect(),
                source_line: line(true),
                kernel_line: line(false),
                cause: (tensor.basis == Basis::Ir)
                    .then(|| cause_of(replay, dispatch, index, hit.first)),
            }))
        })
    }
}

impl Iterator for Trace {
    type Item = Result<TracedDispatch, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        let traced = self.replayer.with(|replay| self.tracer.next(replay))?;
        let answer = traced.and_then(|traced| self.answer(traced));
        match &answer {
            Ok(traced) => {
                self.guesses.add(traced, &self.stop_at);
                self.is_found |= traced.stop.is_some() || traced.out_of_range.is_some();
            }
            Err(ReplayError::Failed(_)) => self.ending = Ending::ProgramFailed,
            Err(_) => self.ending = Ending::OtherError,
        }
        Some(answer)
    }
}
