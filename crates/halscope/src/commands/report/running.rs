//! `--values` and `--against`: running the capture, and keeping what the page has room for.

use halscope_analysis::Selector;
use halscope_replay::{Error, Special, Traced, Tracer};
use halscope_session::compare::Comparison;
use halscope_tensor::{ShapedType, Stats};

use crate::replaying::Replaying;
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
pub(super) fn against(name: String, found: &Comparison, b: &Replaying<'_>) -> Against {
    let measured = found.pairs.iter().map(|pair| {
        let difference = pair.difference.as_ref().map(|found| Difference {
            largest: Some(found.max_error.0).filter(|error| error.is_finite()),
            differing: found.differing,
            count: found.count,
        });
        let equal = Difference {
            largest: Some(0.0),
            differing: 0,
            count: 0,
        };
        (pair.dispatches[0].step, difference.unwrap_or(equal))
    });
    let mut notes = found.notes(MOST_NOTES);
    if let Some(damage) = b.with(|replay| replay.program.run.damage.as_ref()) {
        notes.push(format!("B is damaged {damage}; it ran only that far."));
    }
    Against {
        name,
        first: found.first.as_ref().map(|place| place.step),
        paired: found.pairs.len() as u64,
        agrees: found.agrees,
        notes,
        dispatches: measured.collect(),
    }
}
