//! The memory that one dispatch starts from, and a capture of that dispatch alone.

use std::io::{self, Seek, Write};

use halscope_analysis::{Span, SpanSet};
use halscope_rewrite::{Isolator, Moment};

use crate::process::Plan;
use crate::replay::Variant;
use crate::tensors::{ALIGNMENT, UNWRITTEN};
use crate::values::CHUNK;
use crate::{Dispatch, Error, Failure, Replay, Result};

impl Replay<'_> {
    /// Writes a capture of one dispatch, with the data that it had in the full run. Its results
    /// are the tensors that the dispatch changed, whose ranges are returned.
    ///
    /// If the runner dies in that very dispatch, the capture is written all the same, and the
    /// failure is returned too. Its results are then all that the dispatch could have changed.
    pub fn isolate(
        &self,
        dispatch: &Dispatch,
        out: impl Write + Seek,
    ) -> Result<(Vec<Span>, Option<Failure>)> {
        let (mut results, failure) = match self.written_by(dispatch) {
            Ok(written) => (written, None),
            Err(Error::Failed(failure)) if failure.step() == Some(dispatch.step) => {
                (Vec::new(), Some(failure))
            }
            Err(error) => return Err(error),
        };
        if results.is_empty() {
            results = self.program.writes(dispatch.step);
        }
        let memory = memory_of(dispatch);
        let mut isolator = Isolator::new(&self.capture, dispatch.step, &memory, UNWRITTEN, out)?;
        self.memory_before(dispatch, |span, bytes| {
            isolator.load(span.buffer, span.offset, bytes)
        })?;
        isolator.finish(&results)?;
        Ok((results, failure))
    }

    /// Replays up to a dispatch, and shows `visit` all the memory that it uses, piece by piece.
    pub(crate) fn memory_before(
        &self,
        dispatch: &Dispatch,
        mut visit: impl FnMut(Span, &[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let most = (self.options.scratch_limit as usize).clamp(ALIGNMENT, CHUNK);
        let most = most - most % ALIGNMENT;
        let pieces = memory_of(dispatch).into_iter().flat_map(|span| {
            let starts = (span.offset..span.end()).step_by(most);
            starts.map(move |at| Span::between(span.buffer, at, span.end().min(at + most as u64)))
        });
        let mut pieces = pieces.peekable();
        while pieces.peek().is_some() {
            let mut plan = Plan::new(self);
            let mark = plan.mark(Moment::Before(dispatch.step));
            let mut saved = Vec::new();
            while let Some(&piece) = pieces.peek()
                && plan.has_room(dispatch.step, piece.length)?
            {
                saved.push(plan.save(piece));
                pieces.next();
            }
            let mut running = plan.start(Variant::MARKED, true)?;
            running.wait(mark)?;
            for piece in saved {
                visit(piece.span, &running.values(piece))?;
            }
        }
        Ok(())
    }
}

fn memory_of(dispatch: &Dispatch) -> Vec<Span> {
    let used = (dispatch.bindings.iter().copied()).chain(dispatch.workgroups_from);
    used.collect::<SpanSet>().iter().collect()
}
