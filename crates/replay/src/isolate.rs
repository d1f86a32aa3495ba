//! The memory that one dispatch starts from, and a capture of that dispatch alone.

use std::io::{self, Seek, Write};

use halscope_analysis::{Dispatch, Span, SpanSet};
use halscope_rewrite::{Isolator, Moment};

use crate::execute::Window;
use crate::plan::{Planner, Until, Variant};
use crate::tensors::{ALIGNMENT, UNWRITTEN};
use crate::values::CHUNK;
use crate::{Error, Failure, Replay, Result};

/// What a capture of one dispatch reads back, and what to expect of it.
#[derive(Debug)]
pub struct Isolated {
    /// The ranges, in the original capture, of the tensors that the dispatch changed. If it died
    /// or changed nothing, all that it could have changed.
    pub results: Vec<Span>,
    /// How the runner died in that very dispatch, if it did.
    pub failure: Option<Failure>,
}

impl Replay<'_> {
    /// Writes a capture of one dispatch, with the data that it had in the full run.
    pub fn isolate(&self, dispatch: &Dispatch, out: impl Write + Seek) -> Result<Isolated> {
        let (mut results, failure) = match self.written_by(dispatch) {
            Ok(written) => (written, None),
            Err(Error::Failed(failure)) if failure.step() == Some(dispatch.step) => {
                (Vec::new(), Some(failure))
            }
            Err(error) => return Err(error),
        };
        let written = self.typing.written_ranges(&self.program, dispatch);
        if results.is_empty() {
            results.clone_from(&written);
        }
        let bound = (dispatch.bindings.iter().copied()).chain(dispatch.workgroups_from);
        let bound: Vec<Span> = bound.collect::<SpanSet>().iter().collect();
        // A written range is kept too, since the dispatch may leave parts of it as they were.
        let operands = self.typing.operands(dispatch).into_iter();
        let used = (operands.map(|operand| operand.span))
            .chain(dispatch.workgroups_from)
            .chain(written);

        let mut isolator = Isolator::new(&self.capture, dispatch.step, &bound, UNWRITTEN, out)?;
        self.memory_before(dispatch.step, &used.collect(), |span, bytes| {
            isolator.load(span.buffer, span.offset, bytes)
        })?;
        isolator.finish(&results)?;
        Ok(Isolated { results, failure })
    }

    /// Replays up to a step, and shows `visit` what `ranges` hold then, piece by piece.
    pub(crate) fn memory_before(
        &self,
        step: u64,
        ranges: &SpanSet,
        mut visit: impl FnMut(Span, &[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let piece_length = (self.scratch_limit as usize).clamp(ALIGNMENT, CHUNK);
        let piece_length = piece_length - piece_length % ALIGNMENT;
        let pieces = ranges.iter().flat_map(|span| {
            let starts = (span.offset..span.end()).step_by(piece_length);
            starts.map(move |offset| Span {
                offset,
                length: (span.end() - offset).min(piece_length as u64),
                ..span
            })
        });
        let mut pieces = pieces.peekable();
        while pieces.peek().is_some() {
            let mut planner = Planner::new(self);
            let probe = planner.probe(Moment::Before(step));
            let mut saved = Vec::new();
            while let Some(&piece) = pieces.peek()
                && planner.has_room(step, piece.length)?
            {
                saved.push(planner.save(piece));
                pieces.next();
            }
            let plan = planner.finish(Variant::POISONED, Until::LastProbe);
            let mut window = Window::start(self, plan)?.wait_for(self, probe)?;
            for piece in saved {
                visit(piece.span, &window.values(piece))?;
            }
        }
        Ok(())
    }
}
