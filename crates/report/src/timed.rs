//! A profile by step, as the page and the trace both draw it.

use std::collections::BTreeMap;

use halscope_session::plural;
use halscope_session::profile::{Profile, TimeSource};

/// When a step ran, in nanoseconds from the start of the run.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub start: u64,
    pub end: u64,
    /// Only dispatches have one.
    pub spread: Option<f64>,
}

/// The steps that were timed.
pub(crate) type Intervals = BTreeMap<u64, Interval>;

pub(crate) fn intervals(profile: &Profile) -> Intervals {
    let interval = |start, nanoseconds, spread| Interval {
        start,
        end: start + nanoseconds,
        spread,
    };
    let dispatches = profile.dispatches.iter().map(|it| {
        let timed = interval(it.start, it.nanoseconds, Some(it.spread));
        (it.at.place.step, timed)
    });
    let transfers =
        (profile.transfers.iter()).map(|it| (it.step, interval(it.start, it.nanoseconds, None)));
    dispatches.chain(transfers).collect()
}

/// `medians of 7 turns, from IREE's profiler`.
pub(crate) fn source_text(profile: &Profile) -> String {
    let (turns, source) = (plural(profile.turns, "turn"), profile.source);
    match source {
        TimeSource::Repeated => format!("medians of {turns}, {source}, so with warm caches"),
        _ => format!("medians of {turns}, from {source}"),
    }
}
