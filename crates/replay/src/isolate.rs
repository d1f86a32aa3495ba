//! The memory that one dispatch starts from, and a capture of that dispatch alone.

use std::io::{self, Seek, Write};

use halscope_analysis::{Dispatch, Span, SpanSet, Tensors};
use halscope_rewrite::{Isolator, Moment, StoredIr};

use crate::execute::Window;
use crate::plan::{Planner, Until, Variant};
use crate::region::joined_spans;
use crate::tensors::{ALIGNMENT, UNWRITTEN};
use crate::values::CHUNK;
use crate::{Error, Failure, Region, Replay, Result};

/// About the bytes of the records that load one range. A smaller gap is cheaper to keep.
const LOAD_COST: u64 = 1024;
/// The most ranges of one tensor that are loaded. Beyond that, its smallest gaps are loaded too.
const MAX_RANGES_OF_TENSOR: usize = 1 << 16;

/// What a capture of one dispatch reads back, and what to expect of it.
#[derive(Debug)]
pub struct Isolated {
    /// The ranges, in the original capture, of the tensors that the dispatch wrote. If it has no
    /// IR and died or changed nothing, all that it could have changed.
    pub results: Vec<Span>,
    /// How the runner died in that very dispatch, if it did.
    pub failure: Option<Failure>,
}

impl Replay<'_> {
    /// Writes a capture of one dispatch, with the data that it had in the full run.
    pub fn isolate(&self, dispatch: &Dispatch, out: impl Write + Seek) -> Result<Isolated> {
        let (mut results, failure) = match self.written_by(dispatch) {
            Ok(written) => (written.iter().flat_map(crate::Write::spans).collect(), None),
            Err(Error::Failed(failure)) if failure.step() == Some(dispatch.step) => {
                (Vec::new(), Some(failure))
            }
            Err(error) => return Err(error),
        };
        let bound = (dispatch.bindings.iter().copied()).chain(dispatch.workgroups_from);
        let bound: Vec<Span> = bound.collect::<SpanSet>().iter().collect();
        let (used, written) = match self.program.tensors(dispatch) {
            Some(tensors) => self.exact_ranges(dispatch, &tensors)?,
            None => self.guessed_ranges(dispatch),
        };
        if results.is_empty() {
            results = written;
        }
        let used = used.into_iter().chain(dispatch.workgroups_from).collect();

        let ir = self
            .stored_ir_of(dispatch)
            .map(|ir| ir.encode())
            .transpose()?;
        let (capture, ir) = (&self.capture, ir.as_deref());
        let mut isolator = Isolator::new(capture, dispatch.step, &bound, UNWRITTEN, ir, out)?;
        self.memory_before(dispatch.step, &used, |span, bytes| {
            isolator.load(span.buffer, span.offset, bytes)
        })?;
        isolator.finish(&results)?;
        Ok(Isolated { results, failure })
    }

    /// All elements of each tensor that a dispatch reads, even if it picks only some rows. The
    /// dispatch itself is not run.
    pub fn whole_operands(&self, dispatch: &Dispatch, tensors: &Tensors) -> Result<Vec<Vec<u8>>> {
        let hulls = Vec::from_iter(tensors.reads.iter().map(|read| Region::whole(read).hull()));
        let mut memory = Vec::from_iter(hulls.iter().map(|hull| vec![0; hull.length as usize]));
        let ranges = hulls.iter().copied().collect();
        self.memory_before(dispatch.step, &ranges, |piece, bytes| {
            for (hull, memory) in hulls.iter().zip(&mut memory) {
                if let Some(common) = hull.intersection(&piece) {
                    memory[hull.indices_of(&common)]
                        .copy_from_slice(&bytes[piece.indices_of(&common)]);
                }
            }
            Ok(())
        })?;
        let elements = (tensors.reads.iter().zip(memory))
            .map(|(read, hull)| read.view.gather(&hull).into_owned());
        Ok(elements.collect())
    }

    /// The ranges whose bytes a dispatch depends on, and those that it writes.
    fn exact_ranges(
        &self,
        dispatch: &Dispatch,
        tensors: &Tensors,
    ) -> Result<(Vec<Span>, Vec<Span>)> {
        let [reads, writes] = self.regions_of(dispatch, tensors)?;
        // What a partial write leaves as it was is read back with the rest.
        let kept = (writes.iter().zip(&tensors.writes)).filter(|(_, write)| write.is_partial);
        let used = reads.iter().chain(kept.map(|(region, _)| region));
        let used = used.flat_map(|region| {
            let views = region.views();
            let each = MAX_RANGES_OF_TENSOR / views.len();
            let ranges = views.iter().flat_map(|view| view.merged_ranges(each));
            joined_spans(region.buffer, ranges, LOAD_COST)
        });
        Ok((
            used.collect(),
            writes.iter().flat_map(Region::hulls).collect(),
        ))
    }

    /// [`exact_ranges`](Self::exact_ranges) without IR: all bindings. A written range is kept too, since parts of it may stay as they were.
    fn guessed_ranges(&self, dispatch: &Dispatch) -> (Vec<Span>, Vec<Span>) {
        let written = self.program.writes(dispatch.step);
        let operands = self.guesser.operands(dispatch).into_iter();
        let used = operands.map(|operand| operand.span).chain(written.clone());
        (used.collect(), written)
    }

    /// The IR of a dispatch's kernel alone, at the line of that dispatch.
    fn stored_ir_of(&self, dispatch: &Dispatch) -> Option<StoredIr> {
        let ir = self.program.ir()?;
        let kernel = self.program.kernel_ir(dispatch)?;
        let site = ir.site(dispatch.record);
        let mut stored = StoredIr {
            text: site.map_or_else(|| kernel.excerpt(), |site| kernel.excerpt_at(site)),
            ..StoredIr::default()
        };
        if let Some(source) = self.program.source(dispatch)
            && let Some(node) = source.node
        {
            stored.source_name = source.file;
            stored.node_names.insert(source.line, node);
        }
        Some(stored)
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
