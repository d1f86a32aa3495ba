//! Why one capture takes longer than another.

use halscope_analysis::FailedCalls;
use halscope_analysis::diff::as_a_and_b;
use serde::Serialize;

use super::TimeSource;
use crate::Located;

/// The difference in time between A and B, in parts that sum to it. More time in B is positive.
///
/// Dispatches that overlap divide the time between them. B's times are without the machine's drift.
#[derive(Clone, Debug, Serialize)]
pub struct ProfileComparison {
    /// Each capture's whole.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub sides: [ProfiledSide; 2],
    /// The share of A's time by which B is slower, as far as that is more than noise.
    pub slowdown: f64,
    /// The kernels that have changed, by the size of the change.
    pub changes: Vec<Change>,
    /// The change in transfers, or 0 if it is within the noise.
    pub transfer_nanoseconds: i64,
    /// The change in gaps, likewise.
    pub gap_nanoseconds: i64,
    /// The rest of the difference.
    pub noise_nanoseconds: i64,
    /// The share by which a typical kernel must change to be found.
    pub resolution: f64,
    /// Sentences on how far the times can be trusted.
    pub notes: Vec<String>,
    /// The changes again, with those that belong together as one, by the size of their sum.
    #[serde(skip)]
    pub groups: Vec<Group>,
    /// The share by which most kernels are slower, if they have changed together.
    #[serde(skip)]
    pub uniform: Option<f64>,
    /// The least such share that would be found.
    #[serde(skip)]
    pub uniform_resolution: f64,
    /// How many runner processes were measured for each side.
    #[serde(skip)]
    pub turns: usize,
}

impl ProfileComparison {
    /// How much longer the whole takes in B, noise included.
    pub fn nanoseconds(&self) -> i64 {
        increase(self.sides.each_ref().map(|side| side.total_nanoseconds))
    }

    /// Whether B is slower by more than this share of A's time, counting only what is beyond noise.
    pub fn is_slower_by_more_than(&self, share: f64) -> bool {
        self.slowdown > share
    }
}

/// One of the two captures.
#[derive(Clone, Debug, Serialize)]
pub struct ProfiledSide {
    /// Where its times come from.
    pub source: TimeSource,
    /// Its whole run.
    pub total_nanoseconds: u64,
    /// The failed call that ended its recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
}

/// Dispatches of one kernel that take another time, or that only one side has.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// On each side that has them, the one that has changed most.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub places: [Option<Located>; 2],
    /// How much longer they take in B, together.
    pub nanoseconds: i64,
    /// How many they are.
    pub dispatches: u64,
    /// What differs besides the time. It is empty for the same launch of the same code.
    pub changed: Vec<Alteration>,
    /// A number that it shares with the other changes of work that is fused differently.
    pub group: usize,
    /// Their time on each side.
    #[serde(skip)]
    pub times: [u64; 2],
    /// The number of workgroups at each place, if the command gives it.
    #[serde(skip)]
    pub workgroups: [Option<[u32; 3]>; 2],
}

/// A way in which two dispatches differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Alteration {
    /// The kernel's code, or its executable if that cannot be told from the rest.
    Code,
    /// The number or size of the workgroups.
    Workgroups,
    /// How the work is divided into dispatches.
    Fusion,
}

/// One change, or several that together are the same work fused differently.
#[derive(Clone, Debug)]
pub struct Group {
    /// Indices into the changes.
    pub changes: Vec<usize>,
    /// Their time on each side.
    pub times: [u64; 2],
    /// Whether the times differ by more than noise. Work that is fused differently is listed even
    /// if they do not.
    pub is_beyond_noise: bool,
}

impl Group {
    /// How much longer it takes in B.
    pub fn nanoseconds(&self) -> i64 {
        increase(self.times)
    }
}

pub(super) fn increase([a, b]: [u64; 2]) -> i64 {
    b as i64 - a as i64
}
