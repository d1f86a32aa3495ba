//! From the times of one capture to its profile.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexMap;

use super::samples::{Samples, median_time};
use super::{
    Bound, KernelTime, LineTime, Peaks, Profile, ProfileOptions, TimedDispatch, TimedTransfer,
};
use crate::{Located, Replayer, SourceLine};

/// `chosen` says for each dispatch whether it is listed.
pub(super) fn profile(
    replayer: &Replayer,
    samples: &Samples,
    chosen: &[bool],
    options: &ProfileOptions,
) -> Profile {
    let starts = samples.starts();
    let start = |step: u64| starts.get(&step).copied().unwrap_or_default();
    let (mut dispatches, mut untimed) = (Vec::new(), Vec::new());
    let mut costs = HashMap::new();
    replayer.with(|replay| {
        for dispatch in (replay.program.dispatches()).filter(|it| chosen[it.index as usize]) {
            let Some(step) = samples.steps.get(&dispatch.step) else {
                untimed.push(replayer.place(dispatch.step));
                continue;
            };
            let cost = *(costs.entry((dispatch.kernel, dispatch.constants.clone())))
                .or_insert_with(|| replay.program.cost(&dispatch));
            dispatches.push(TimedDispatch {
                at: Located::new(replayer, &dispatch),
                nanoseconds: median_time(&step.durations),
                spread: step.spread(),
                operations: cost.operations,
                bytes: cost.bytes,
                start: start(dispatch.step),
            });
        }
    });
    let transfers = samples.steps.iter().filter(|(_, step)| !step.is_dispatch);
    let transfers = transfers.map(|(&step, times)| TimedTransfer {
        step,
        start: start(step),
        nanoseconds: median_time(&times.durations),
    });

    let mut notes = Vec::from_iter(samples.notes.iter().cloned());
    let has_work = dispatches.iter().any(|it| it.operations.is_some());
    let peaks = has_work
        .then(|| peaks(replayer, options, &mut notes))
        .flatten();
    let total = samples.total();
    let share = |set: &[&TimedDispatch]| {
        let part = |it: &&TimedDispatch| median_time(&samples.steps[&it.at.place.step].parts);
        set.iter().map(part).sum::<u64>() as f64 / total.max(1) as f64
    };
    let kernels = sets(&dispatches, |it| it.at.place.kernel.as_deref());
    let lines = sets(&dispatches, |it| {
        (it.at.source_line.as_ref()).map(|line| (&line.file, line.line))
    });
    let line = |set: Vec<&TimedDispatch>| {
        let mut lines = set.iter().filter_map(|it| it.at.source_line.as_ref());
        Some(LineTime {
            source_line: SourceLine {
                unsure: lines.clone().any(|line| line.unsure),
                ..lines.next()?.clone()
            },
            dispatches: set.len() as u64,
            nanoseconds: time(&set),
            share: share(&set),
        })
    };
    Profile {
        source: samples.source,
        total_nanoseconds: total,
        dispatch_nanoseconds: samples.dispatch_time(),
        transfer_nanoseconds: samples.transfer_time(),
        gap_nanoseconds: median_time(&samples.gaps),
        kernels: Vec::from_iter(kernels.map(|set| kernel(&set, share(&set), peaks))),
        lines: lines.filter_map(line).collect(),
        dispatches,
        untimed,
        peaks,
        notes,
        recorded_failure: replayer.recorded_failure(),
        transfers: transfers.collect(),
        turns: samples.turns(),
    }
}

/// The peaks that are given, and the device's for the rest.
fn peaks(replayer: &Replayer, options: &ProfileOptions, notes: &mut Vec<String>) -> Option<Peaks> {
    let (mut gflops, mut gbps) = (options.peak_gflops, options.peak_gbps);
    if options.measure_peaks && gflops.and(gbps).is_none() {
        let found = replayer.with(|replay| replay.peaks())?;
        let subject = match gflops.or(gbps) {
            Some(_) => "but for the one given, the peaks",
            None => "the peaks",
        };
        notes.push(format!("{subject} are {}", found.basis));
        gflops.get_or_insert(found.gflops);
        gbps.get_or_insert(found.gbps);
    }
    gflops
        .zip(gbps)
        .map(|(gflops, gbps)| Peaks { gflops, gbps })
}

/// The dispatches that have a key, in sets that share it, the longest first.
fn sets<'d, K: Hash + Eq>(
    dispatches: &'d [TimedDispatch],
    key: impl Fn(&'d TimedDispatch) -> Option<K>,
) -> impl Iterator<Item = Vec<&'d TimedDispatch>> {
    let mut sets = IndexMap::<K, Vec<_>>::new();
    for dispatch in dispatches {
        if let Some(key) = key(dispatch) {
            sets.entry(key).or_default().push(dispatch);
        }
    }
    sets.sort_by_cached_key(|_, set| Reverse(time(set)));
    sets.into_values()
}

fn time(set: &[&TimedDispatch]) -> u64 {
    set.iter().map(|it| it.nanoseconds).sum()
}

fn kernel(set: &[&TimedDispatch], share: f64, peaks: Option<Peaks>) -> KernelTime {
    let nanoseconds = time(set);
    let rate = |amount: fn(&TimedDispatch) -> Option<f64>| {
        let sum: f64 = set.iter().map(|it| amount(it)).sum::<Option<_>>()?;
        (nanoseconds > 0).then(|| sum / nanoseconds as f64)
    };
    let gflops = rate(|it| Some(it.operations? as f64));
    let gbps = rate(|it| Some(it.bytes? as f64));
    let bound = peaks.zip(gflops.zip(gbps)).map(|(peaks, (gflops, gbps))| {
        match (gflops / peaks.gflops, gbps / peaks.gbps) {
            (compute, memory) if compute > memory => (Bound::Compute, compute),
            (_, memory) => (Bound::Memory, memory),
        }
    });
    KernelTime {
        name: set[0].at.place.kernel.clone().unwrap_or_default(),
        dispatches: set.len() as u64,
        nanoseconds,
        share,
        spread: rate(|it| Some(it.spread * it.nanoseconds as f64)).unwrap_or_default(),
        source_line: set[0].at.source_line.clone(),
        gflops,
        gbps,
        bound_by: bound.map(|(bound, _)| bound),
        share_of_peak: bound.map(|(_, share)| share),
    }
}
