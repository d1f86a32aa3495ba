//! `--values` and `--against`: running the capture, and keeping what the page has room for.

use halscope_analysis::Selector;
use halscope_replay::{Comparison, Error, Special, Traced, Tracer};
use halscope_tensor::{ShapedType, Stats};

use crate::commands::compare;
use crate::replaying::Replaying;
use crate::term::{Count, plural};
use halscope_report::page::heat::Heat;
use halscope_report::page::measures::{Against, Difference, Values, Write, Written};

/// The bytes of heat maps that the dispatches share evenly, and the least and most for one.
const SHARED_ROOM: usize = 1_100_000;
const LEAST_ROOM: usize = 2 << 10;
const MOST_ROOM: usize = 32 << 10;

/// Once listed writes fill this much of the page, further dispatches have only their range.
const PAGE_ROOM: usize = 3_000_000;

/// About what a write takes without its heat map.
const WRITE_BYTES: usize = 256;

/// The most writes of one dispatch that are listed.
const MOST_WRITES: usize = 8;

/// The most notes of one kind.
const MOST_NOTES: usize = 3;

/// Traces every dispatch, and lists the writes of those that `selector` chooses. What came before
/// an error is kept.
pub(super) fn values(
    replay: &Replaying<'_>,
    selector: &Selector,
    given: Option<ShapedType>,
) -> (Values, Option<Error>) {
    let chosen = replay.with(|replay| replay.program.select(replay.capture(), selector));
    let share = SHARED_ROOM / chosen.iter().filter(|&&chosen| chosen).count().max(1);
    let (mut values, mut used) = (Values::default(), 0);
    let mut tracer = replay.with(|replay| Tracer::new(replay, &Selector::default(), given));
    while let Some(traced) = replay.with(|replay| tracer.next(replay)) {
        let traced = match traced {
            Ok(traced) => traced,
            Err(error) => {
                let why = match &error {
                    Error::Failed(failure) => replay.failure_text(failure),
                    other => other.to_string(),
                };
                (values.notes).push(format!("{why}, so later dispatches have none."));
                return (values, Some(error));
            }
        };
        let stats: Vec<Stats> = traced.writes.iter().map(|write| write.stats()).collect();
        let mut room = (chosen[traced.dispatch.index as usize] && used < PAGE_ROOM)
            .then_some(share.clamp(LEAST_ROOM, MOST_ROOM));
        for (special, first) in [
            (Special::Nan, &mut values.first_nan),
            (Special::Inf, &mut values.first_inf),
        ] {
            let mut suspects =
                (traced.writes.iter().zip(&stats)).filter(|(_, stats)| special.count(stats) > 0);
            if first.is_none() && suspects.any(|(write, _)| write.find(special).is_some()) {
                (*first, room) = (Some(traced.dispatch.step), Some(MOST_ROOM));
            }
        }
        let writes = room.map(|room| list(&traced, &stats, room));
        for write in writes.iter().flatten() {
            used += WRITE_BYTES + write.heat.as_ref().map_or(0, Heat::size);
        }
        let stats = stats.into_iter().fold(Stats::default(), Stats::merge);
        (values.dispatches).insert(traced.dispatch.step, Written { stats, writes });
    }
    (values, None)
}

/// A dispatch's writes, with those that hold a NaN or an infinity first.
fn list(traced: &Traced, stats: &[Stats], room: usize) -> Vec<Write> {
    let mut writes: Vec<_> = traced.writes.iter().zip(stats).collect();
    writes.sort_by_key(|(_, stats)| (stats.nan == 0, stats.inf == 0));
    writes.truncate(MOST_WRITES);
    let room = room / writes.len().max(1);
    (writes.into_iter())
        .map(|(write, &stats)| Write {
            span: write.span.into(),
            ty: write.ty.to_string(),
            range: stats.into(),
            note: halscope_session::write_note(write, &stats),
            heat: Heat::of(&write.ty, write.values.len(), write.values.pieces(), room),
        })
        .collect()
}

/// What comparing with the capture called `name` found.
pub(super) fn against(name: String, found: &Comparison, sides: [&Replaying<'_>; 2]) -> Against {
    let measured = found.pairs.iter().map(|pair| {
        let difference = pair.mismatch.as_ref().map(|mismatch| Difference {
            largest: Some(mismatch.difference.max_error).filter(|error| error.is_finite()),
            differing: mismatch.difference.beyond,
            count: mismatch.difference.count,
        });
        let equal = Difference {
            largest: Some(0.0),
            differing: 0,
            count: 0,
        };
        (pair.dispatches[0].step, difference.unwrap_or(equal))
    });
    Against {
        name,
        first: found.first().map(|pair| pair.dispatches[0].step),
        paired: found.pairs.len() as u64,
        agrees: compare::agrees(found, sides),
        notes: comparison_notes(found, sides),
        dispatches: measured.collect(),
    }
}

fn comparison_notes(found: &Comparison, sides: [&Replaying<'_>; 2]) -> Vec<String> {
    let inputs = (found.inputs.iter().take(MOST_NOTES))
        .map(|input| format!("the inputs differ: {}.", compare::input_text(input)));
    let mut notes: Vec<String> = inputs.collect();
    if let Some(damage) = sides[1].with(|replay| replay.program.run.damage.as_ref()) {
        notes.push(format!("B is damaged {damage}; it ran only that far."));
    }
    if let Some((side, failure)) = &found.failure {
        let why = sides[*side].failure_text(failure);
        notes.push(format!("{why} of {}, which ended it.", ["A", "B"][*side]));
    }
    let [ours, theirs] = found.unpaired.each_ref().map(Vec::len);
    if ours + theirs > 0 {
        notes.push(format!(
            "{} of A and {} of B could not be paired.",
            plural(ours, "dispatch"),
            Count(theirs as u64)
        ));
    }
    let [ours, theirs] = sides.map(|side| side.results().len());
    if ours != theirs {
        notes.push(format!("A has {}, and B {theirs}.", plural(ours, "result")));
    }
    let differing = found.outputs.iter().filter(|output| !output.agrees());
    notes.extend(differing.take(MOST_NOTES).map(|output| {
        let text = compare::output_text(output);
        format!("result {}, {text}.", output.indices[0])
    }));
    notes
}
