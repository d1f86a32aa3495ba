//! Tracing the capture, and keeping as much of the values as the page has room for.

use halscope_analysis::Selector;
use halscope_replay::Special;
use halscope_session::{Guesses, ReplayError, Replayer, Result, TraceOptions, WrittenTensor};
use halscope_tensor::{ShapedType, Stats};

use super::heat::Heat;
use super::measures::{Measures, Values, Write, Written};

/// The bytes of heat maps that the dispatches share evenly, and the least and most for one.
const SHARED_HEAT_BYTES: usize = 1_100_000;
const MIN_HEAT_BYTES: usize = 2 << 10;
const MAX_HEAT_BYTES: usize = 32 << 10;

/// Once listed writes fill this much of the page, further dispatches have only their range.
const MAX_LISTED_BYTES: usize = 3_000_000;

/// About what a write takes without its heat map.
const BYTES_PER_WRITE: usize = 256;

/// The most writes of one dispatch that are listed.
const MAX_WRITES: usize = 8;

impl Measures {
    /// Traces every dispatch, and lists the writes of those that `selector` chooses.
    ///
    /// # Errors
    ///
    /// If the replay ends early. What came before is kept, and the page says why there is no more.
    pub(super) fn add_values(
        &mut self,
        replayer: &Replayer,
        selector: &Selector,
        given: Option<ShapedType>,
    ) -> Result<(), ReplayError> {
        let chosen = replayer.with(|replay| replay.program.select(replay.capture(), selector));
        let share = SHARED_HEAT_BYTES / chosen.iter().filter(|&&chosen| chosen).count().max(1);
        let values = self.values.insert(Values::default());
        let (mut listed_bytes, mut guesses) = (0, Guesses::default());
        let trace = replayer.trace(&TraceOptions {
            given,
            ..TraceOptions::default()
        });
        for (traced, is_chosen) in trace.zip(chosen) {
            let traced = traced.inspect_err(|error| {
                let why = replayer.failure(error).message;
                (values.notes).push(format!("{why}, so later dispatches have none."));
            })?;
            guesses.add(&traced, &[Special::Nan, Special::Inf]);
            let (step, writes) = (traced.place.step, &traced.writes);
            let mut room = (is_chosen && listed_bytes < MAX_LISTED_BYTES)
                .then_some(share.clamp(MIN_HEAT_BYTES, MAX_HEAT_BYTES));
            for (special, first) in [
                (Special::Nan, &mut values.first_nan),
                (Special::Inf, &mut values.first_inf),
            ] {
                let is_new_in = |write: &WrittenTensor| {
                    special.may_be_in(&write.stats) && write.tensor.find(special).is_some()
                };
                if first.is_none() && writes.iter().any(is_new_in) {
                    (*first, room) = (Some(step), Some(MAX_HEAT_BYTES));
                }
            }
            let written = Written {
                stats: (writes.iter().map(|write| write.stats))
                    .fold(Stats::default(), Stats::merge),
                writes: room.map(|room| list(writes, room)),
            };
            for write in written.writes.iter().flatten() {
                listed_bytes += BYTES_PER_WRITE + write.heat.as_ref().map_or(0, Heat::size);
            }
            values.dispatches.insert(step, written);
        }
        if let Some((place, _)) = &guesses.first_suspect {
            values.notes.push(format!(
                "{place} may write a NaN or an infinity, but only the values suggest its type."
            ));
        }
        if guesses.unwatched > 0 {
            let note = "some dispatches may have written into constants, which are not watched.";
            values.notes.push(note.to_owned());
        }
        // Without a note, the page would say that there is no NaN.
        if values.first_nan.is_none() && values.notes.is_empty() && guesses.leave_doubt() {
            let note = "no NaN is seen, but a tensor whose type is guessed may hide one.";
            values.notes.push(note.to_owned());
        }
        Ok(())
    }
}

/// A dispatch's writes, with those that hold a NaN or an infinity first. Their heat maps share
/// `room` bytes.
fn list(writes: &[WrittenTensor], room: usize) -> Vec<Write> {
    let mut writes = Vec::from_iter(writes);
    writes.sort_by_key(|write| (write.stats.nan == 0, write.stats.inf == 0));
    writes.truncate(MAX_WRITES);
    let room = room / writes.len().max(1);
    (writes.into_iter())
        .map(
            |WrittenTensor {
                 tensor,
                 stats,
                 note,
                 ..
             }| Write {
                span: tensor.span,
                ty: tensor.ty.to_string(),
                range: (*stats).into(),
                note: note.clone(),
                // Between the ranges of a scattered write lies our own fill.
                heat: (tensor.ranges() == 1)
                    .then(|| {
                        Heat::of(
                            &tensor.ty,
                            tensor.values.len(),
                            tensor.values.pieces(),
                            room,
                        )
                    })
                    .flatten(),
            },
        )
        .collect()
}
