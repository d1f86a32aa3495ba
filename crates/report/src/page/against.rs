//! What comparing the capture with another one found.

use std::collections::{BTreeMap, BTreeSet};

use halscope_replay::Tolerance;
use halscope_session::compare::{Comparison, DispatchPair, Jump, Landmark, ResultPair, Verdict};
use halscope_session::{Place, Replayer, Result};
use halscope_tensor::{DType, DifferenceSummary, Number};
use serde::Serialize;

use super::measures::Measures;
use super::{MAX_ROWS, base_name};

/// The most notes on inputs that differ.
const MAX_NOTES: usize = 3;

/// The most results that are listed. Those that differ come first.
const MAX_RESULTS: usize = 100;

#[derive(Serialize)]
pub(super) struct Against {
    name: String,
    agrees: bool,
    verdict: Verdict,
    inputs_differ: bool,
    pub cause: Option<Jump>,
    /// The first step whose results differ.
    pub first: Option<u64>,
    pub first_unequal: Option<Landmark>,
    judged_as: Option<DType>,
    /// The step from which that type alone does as much harm as a fault.
    first_noisy: Option<u64>,
    /// `--atol` and `--rtol`, where they were given.
    given: [Option<f64>; 2],
    /// The same as they apply to each element type that was compared.
    tolerances: BTreeMap<&'static str, (f64, f64)>,
    /// How many pairs there are, and how many of them differ or have healed.
    paired: usize,
    differing: usize,
    healed: usize,
    dispatch_counts: [u64; 2],
    devices: [Vec<String>; 2],
    unpaired: [Vec<Unpaired>; 2],
    unpaired_count: usize,
    results: Vec<ResultPair>,
    result_count: usize,
    notes: Vec<String>,
    /// By A's step.
    #[serde(skip)]
    pub pairs: BTreeMap<u64, Vec<Pair>>,
}

#[derive(Serialize)]
struct Unpaired {
    #[serde(flatten)]
    place: Place,
    /// Whether it does more than pack, transpose or copy, if the IR tells.
    computes: Option<bool>,
}

/// One of A's dispatches against one of B's. There can be ten thousand, so what is usual is left out.
#[derive(Serialize)]
pub(super) struct Pair {
    /// B's step and dispatch.
    b: (u64, Option<u64>),
    /// B's kernel, if it is not A's.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(flatten)]
    unequal: Option<Box<Unequal>>,
}

#[derive(Serialize)]
struct Unequal {
    agrees: bool,
    healed: bool,
    transposed: bool,
    noise: Number,
    difference: DifferenceSummary,
}

/// The worst of some pairs.
#[derive(Serialize)]
pub(super) struct WorstError {
    /// The largest absolute difference. Absent if an element is finite on one side only.
    largest: Option<f64>,
    differs: bool,
}

impl Pair {
    fn new(pair: &DispatchPair) -> Self {
        let [a, b] = &pair.dispatches;
        let difference = pair.difference.clone();
        Self {
            b: (b.step, b.dispatch),
            kernel: b.kernel.clone().filter(|_| a.kernel != b.kernel),
            unequal: (difference.filter(|it| it.worst.is_some())).map(|difference| {
                Box::new(Unequal {
                    agrees: pair.agrees,
                    healed: pair.healed,
                    transposed: pair.transposed,
                    noise: pair.noise,
                    difference,
                })
            }),
        }
    }
}

impl WorstError {
    /// `None` if there are no pairs.
    pub(super) fn of<'p>(pairs: impl Iterator<Item = &'p Pair>) -> Option<Self> {
        let each = pairs.map(|pair| match &pair.unequal {
            Some(it) => Self {
                largest: Some(it.difference.max_error.0).filter(|error| error.is_finite()),
                differs: !it.agrees,
            },
            None => Self {
                largest: Some(0.0),
                differs: false,
            },
        });
        each.reduce(|a, b| Self {
            largest: a.largest.zip(b.largest).map(|(a, b)| a.max(b)),
            differs: a.differs || b.differs,
        })
    }
}

impl Measures {
    /// Adds what comparing the capture with `other` found, under `tolerance`.
    pub(super) fn add_comparison(
        &mut self,
        found: &Comparison,
        other: &Replayer,
        tolerance: Tolerance,
    ) -> Result<()> {
        let mut pairs = BTreeMap::<_, Vec<_>>::new();
        for pair in &found.pairs {
            (pairs.entry(pair.dispatches[0].step).or_default()).push(Pair::new(pair));
        }
        let differences = (found.pairs.iter().map(|pair| &pair.difference))
            .chain(found.results.iter().map(|result| &result.difference));
        let mut results = found.results.clone();
        results.sort_by_key(|result| result.agrees);
        results.truncate(MAX_RESULTS);
        let mut notes = found.notes(MAX_NOTES);
        notes.extend(other.damage()?.iter().map(|damage| format!("B: {damage}.")));
        self.against = Some(Against {
            name: base_name(other.session()),
            agrees: found.agrees,
            verdict: found.verdict,
            inputs_differ: !found.input_differences.is_empty(),
            cause: found.cause.clone(),
            first: found.first.as_ref().map(|place| place.step),
            first_unequal: found.first_unequal.clone(),
            judged_as: found.judged_as,
            first_noisy: (found.first_noisy_pair()).map(|pair| pair.dispatches[0].step),
            given: [tolerance.atol, tolerance.rtol],
            tolerances: (differences.flatten())
                .map(|it| (it.dtype.name(), tolerance.of(it.dtype)))
                .collect(),
            paired: found.pairs.len(),
            differing: found.pairs.iter().filter(|pair| !pair.agrees).count(),
            healed: found.pairs.iter().filter(|pair| pair.healed).count(),
            dispatch_counts: found.dispatch_counts,
            devices: found.devices.clone(),
            unpaired: [0, 1].map(|side| unpaired(found, side)),
            unpaired_count: found.unpaired.iter().map(Vec::len).sum(),
            results,
            result_count: found.results.len(),
            notes,
            pairs,
        });
        Ok(())
    }
}

fn unpaired(found: &Comparison, side: usize) -> Vec<Unpaired> {
    let computing = (found.coverage.as_ref())
        .map(|both| BTreeSet::from_iter(both[side].unpaired.iter().map(|place| place.step)));
    (found.unpaired[side].iter().take(MAX_ROWS))
        .map(|place| Unpaired {
            place: place.clone(),
            computes: computing.as_ref().map(|steps| steps.contains(&place.step)),
        })
        .collect()
}
