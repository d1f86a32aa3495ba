//! What running the capture showed, by step.

use std::collections::BTreeMap;
use std::ops::Range;

use halscope_session::{Error, Span, Verdict};
use halscope_tensor::Stats;
use serde::Serialize;

use super::against::{Against, Pair, WorstError};
use super::heat::Heat;
use super::layers::Layers;
use super::time::{Stretch, Time};
use super::verdicts::{Ground, Verdicts};

/// What running the capture showed. By default it was not run.
#[derive(Default, Serialize)]
pub struct Measures {
    pub(super) values: Option<Values>,
    pub(super) against: Option<Against>,
    pub(super) time: Option<Time>,
    pub(super) verify: Option<Verdicts>,
    pub(super) reference: Option<Layers>,
    /// What was asked for and is not there, and why.
    pub(super) missing: Vec<(&'static str, String)>,
    /// What the runs add to [`Summary::faults`](super::Summary::faults).
    #[serde(skip)]
    pub(super) faults: Vec<String>,
    /// Why the first run that failed did so. The page can still be written.
    #[serde(skip)]
    pub stopped: Option<Error>,
}

#[derive(Default, Serialize)]
pub(super) struct Values {
    pub first_nan: Option<u64>,
    pub first_inf: Option<u64>,
    /// Why the values are incomplete, if they are.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub dispatches: BTreeMap<u64, Written>,
}

/// What one dispatch wrote.
pub(super) struct Written {
    /// Over all of its writes, even those that are not listed.
    pub stats: Stats,
    /// Absent where the page has no room for them.
    pub writes: Option<Vec<Write>>,
}

#[derive(Serialize)]
pub(super) struct Write {
    #[serde(flatten)]
    pub span: Span,
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(flatten)]
    pub range: ValueRange,
    pub note: Option<String>,
    pub heat: Option<Heat>,
}

#[derive(Serialize)]
pub(super) struct ValueRange {
    min: Option<f64>,
    max: Option<f64>,
    mean: Option<f64>,
    count: u64,
    nan: u64,
    inf: u64,
}

impl From<Stats> for ValueRange {
    fn from(stats: Stats) -> Self {
        Self {
            min: stats.min(),
            max: stats.max(),
            mean: stats.mean(),
            count: stats.count,
            nan: stats.nan,
            inf: stats.inf,
        }
    }
}

/// What was measured in one cell.
#[derive(Default, Serialize)]
pub(super) struct Measured<'m> {
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<ValueRange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    writes: Option<&'m [Write]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<WorstError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairs: Option<&'m [Pair]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<Stretch>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    verdicts: BTreeMap<Verdict, u64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    grounds: &'m [Ground],
}

impl Measures {
    /// The steps where something first goes wrong.
    pub(super) fn landmarks(&self) -> impl Iterator<Item = u64> {
        let (values, against) = (self.values.as_ref(), self.against.as_ref());
        [
            values.and_then(|values| values.first_nan),
            values.and_then(|values| values.first_inf),
            against.and_then(|against| against.first),
            against.and_then(|against| Some(against.cause.as_ref()?.at.a.place.step)),
            against.and_then(|against| Some(against.first_unequal.as_ref()?.a.place.step)),
            self.time.as_ref().and_then(|time| time.longest),
            self.reference.as_ref().and_then(|layers| layers.first),
        ]
        .into_iter()
        .flatten()
        .chain(self.verify.iter().flat_map(Verdicts::landmarks))
    }

    /// Sums up some steps. `in_full` asks for the first one's writes, pairs and grounds as well.
    pub(super) fn within(&self, steps: Range<u64>, in_full: bool) -> Measured<'_> {
        let written = || (self.values.iter()).flat_map(|v| v.dispatches.range(steps.clone()));
        let pairs = || (self.against.iter()).flat_map(|a| a.pairs.range(steps.clone()));
        let verify = self.verify.as_ref();
        Measured {
            range: (written()
                .map(|(_, written)| written.stats)
                .reduce(Stats::merge))
            .filter(|stats| stats.count > 0)
            .map(ValueRange::from),
            writes: (written().next().filter(|_| in_full))
                .and_then(|(_, written)| written.writes.as_deref()),
            error: WorstError::of(pairs().flat_map(|(_, pairs)| pairs)),
            pairs: (pairs().next().filter(|_| in_full)).map(|(_, pairs)| &pairs[..]),
            time: (self.time.as_ref()).and_then(|time| time.within(steps.clone())),
            verdicts: verify
                .map(|it| it.within(steps.clone()))
                .unwrap_or_default(),
            grounds: (verify.filter(|_| in_full)).map_or(&[], |it| it.grounds(steps.start)),
        }
    }
}
