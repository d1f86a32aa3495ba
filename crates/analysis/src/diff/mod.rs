//! What changed in meaning between two captures.
//!
//! Each capture is read into a [`Side`]. Kernels are paired by name and code, steps by alignment,
//! and buffers by the steps that use them, so that no id is ever compared. In every `[T; 2]` the
//! first capture comes first.
//!
//! `compare` starts from the same pairs: see [`Diff::dispatch_pairs`]. With IR, [`ValuePairing`]
//! refines them into pairs of tensors.

mod data;
mod fields;
mod kernels;
mod matcher;
mod pairing;
mod preloaded;
mod reader;
mod side;
mod values;

use foldhash::HashSet;
use halscope_hash::Digest;
use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeStruct, Serializer};

pub use data::{DataComparison, DataDifference};
pub use fields::{Field, Value};
pub use kernels::{KernelPair, KernelUse, Launched};
pub use reader::{Fingerprints, TooLong};
pub use side::{Side, StepOutline};
pub use values::{Likeness, Obstacle, TensorId, TensorPair, ValuePairing, Work};

use crate::StepKind;
use pairing::Pairing;
use side::{Detail, PairedBy};

/// Serialises something of each capture as an object with the keys `a` and `b`.
pub fn as_a_and_b<T: Serialize, S: Serializer>(
    [a, b]: &[T; 2],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_struct("Sides", 2)?;
    object.serialize_field("a", a)?;
    object.serialize_field("b", b)?;
    object.end()
}

/// The differences between two captures.
#[derive(Debug)]
pub struct Diff<'a> {
    /// The captures.
    pub sides: [Side<'a>; 2],
    /// The steps that are added, removed or changed, in order.
    pub steps: Vec<Change>,
    pairing: Pairing,
    /// Every kernel and its counterpart, by their places in each side's list.
    kernel_places: Vec<[Option<usize>; 2]>,
    /// For each kernel of each side, a number that it shares with its counterpart alone.
    kernel_pairs: [Vec<usize>; 2],
}

/// A step that only one side has, or a pair of steps that differ.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    steps: [Option<u32>; 2],
    /// Whether it is only in how memory is laid out, while work is added or removed elsewhere:
    /// most likely an effect, then, and not a cause.
    pub incidental: bool,
}

impl<'a> Diff<'a> {
    /// Compares two captures.
    pub fn new(sides: [Side<'a>; 2]) -> Self {
        let kernel_places = kernels::pair(sides.each_ref());
        let mut kernel_pairs = (sides.each_ref()).map(|side| vec![0; side.kernels.list.len()]);
        for (number, places) in kernel_places.iter().enumerate() {
            for (numbers, place) in kernel_pairs.iter_mut().zip(places) {
                place.inspect(|&place| numbers[place] = number);
            }
        }
        let mut diff = Self {
            pairing: Pairing::new(sides.each_ref(), &kernel_pairs),
            sides,
            steps: Vec::new(),
            kernel_places,
            kernel_pairs,
        };
        diff.steps = diff.changes();
        diff
    }

    /// The kernels that are added, removed or changed, or dispatched more or less often.
    pub fn kernels(&self) -> impl Iterator<Item = KernelPair<'_>> {
        let pair = |places: &[Option<usize>; 2]| {
            KernelPair([0, 1].map(|side| Some(&self.sides[side].kernels.list[places[side]?])))
        };
        (self.kernel_places.iter().map(pair)).filter(KernelPair::differs)
    }

    /// The index of each dispatch that has a counterpart, and that counterpart's. Both rise.
    pub fn dispatch_pairs(&self) -> impl Iterator<Item = [u64; 2]> {
        let [a, b] = &self.sides;
        (0..a.rows.len()).filter_map(|step| {
            let index = a.dispatch_index(step)?;
            Some([index, b.dispatch_index(self.pairing.steps.of(0, step)?)?])
        })
    }

    /// Whether the two mean the same.
    pub fn is_empty(&self) -> bool {
        let [a, b] = &self.sides;
        let failure = |side: &Side<'_>| side.run.failure().map(|f| (f.operation, f.status));
        self.steps.is_empty()
            && self.kernels().next().is_none()
            && !self.executables_differ()
            && a.targets() == b.targets()
            && a.faults == b.faults
            && failure(a) == failure(b)
            && self.peak_memory().is_none_or(|[a, b]| a == b)
    }

    /// Whether the executables that are dispatched differ in any byte. Kernels that are the same
    /// can be in executables that differ in constants, helpers or debug information.
    pub fn executables_differ(&self) -> bool {
        self.sides[0].kernels.executables != self.sides[1].kernels.executables
    }

    /// Whether releases are compared, which they are unless only one side records any.
    pub fn compares_releases(&self) -> bool {
        self.sides[0].memory.records_releases() == self.sides[1].memory.records_releases()
    }

    /// The most memory that is live at once, if that can be compared.
    pub fn peak_memory(&self) -> Option<[u64; 2]> {
        (self.compares_releases()).then(|| self.sides.each_ref().map(|side| side.memory.peak()))
    }

    /// The step on each side.
    pub fn outlines(&self, change: &Change) -> [Option<StepOutline>; 2] {
        [0, 1].map(|side| Some(self.sides[side].outline(change.steps[side]? as usize)))
    }

    /// What differs, if both sides have the step.
    pub fn fields(&self, change: &Change) -> Vec<Field> {
        match change.steps {
            [Some(a), Some(b)] => self.compare([a as usize, b as usize]),
            _ => Vec::new(),
        }
    }

    /// The changes that are not incidental, each with how many there are like it: the same
    /// change to the same kernel or kind of transfer, as a loop or a model's layers repeat it.
    pub fn distinct(&self) -> Vec<(Change, u64)> {
        let mut found = IndexMap::<_, _, foldhash::fast::RandomState>::default();
        for change in self.steps.iter().filter(|change| !change.incidental) {
            let subjects = self.outlines(change).map(|step| {
                step.map(|step| (step.kind, step.kernel, step.span.map(|span| span.length)))
            });
            let mut fields = self.fields(change);
            if !fields.iter().all(|field| field.layout) {
                fields.retain(|field| !field.layout);
            }
            for value in fields.iter_mut().flat_map(|field| &mut field.values) {
                match value {
                    Value::Span(span) => span.buffer = 0,
                    Value::Step(step) => *step = 0,
                    _ => {}
                }
            }
            found.entry((subjects, fields)).or_insert((*change, 0)).1 += 1;
        }
        found.into_values().collect()
    }

    /// The changes in inputs and weights: other bytes in the same place, or bytes that the other
    /// side has nowhere.
    pub fn data(&self) -> Vec<Change> {
        let known: [HashSet<Digest>; 2] = self.sides.each_ref().map(|side| {
            let fingerprints = side.operations.iter().map(|o| match o.detail {
                Detail::Data { fingerprint, .. } => fingerprint,
                _ => None,
            });
            fingerprints.flatten().collect()
        });
        let supplied =
            |step: Option<StepOutline>| step.and_then(|s| Some((s.role?, s.fingerprint)));
        let is_data = |change: &&Change| match self.outlines(change).map(supplied) {
            [None, None] => false,
            [Some((_, Some(only))), None] => !known[1].contains(&only),
            [None, Some((_, Some(only)))] => !known[0].contains(&only),
            [Some(_), Some(_)] => (self.fields(change).iter())
                .any(|field| matches!(field.name, "fingerprint" | "file_digest")),
            _ => true,
        };
        self.steps.iter().filter(is_data).copied().collect()
    }

    fn changes(&self) -> Vec<Change> {
        let compares_releases = self.compares_releases();
        let (mut changes, mut work_differs) = (Vec::new(), false);
        for (side, rows) in self
            .sides
            .each_ref()
            .map(|side| &side.rows)
            .into_iter()
            .enumerate()
        {
            for (step, row) in rows.iter().enumerate() {
                let mut steps = [None; 2];
                steps[side] = Some(step as u32);
                let incidental = match self.pairing.steps.of(side, step) {
                    Some(_) if side == 1 => continue,
                    Some(partner) => {
                        let fields = self.compare([step, partner]);
                        if fields.is_empty() {
                            continue;
                        }
                        steps[1] = Some(partner as u32);
                        fields.iter().all(|field| field.layout)
                    }
                    None => {
                        let kind = self.sides[side].operation(step).kind;
                        if row.paired_by == PairedBy::Nothing
                            || (kind == StepKind::Release && !compares_releases)
                        {
                            continue;
                        }
                        work_differs |=
                            row.paired_by != PairedBy::Buffer && kind != StepKind::HostRead;
                        row.paired_by == PairedBy::Buffer
                    }
                };
                changes.push(Change { steps, incidental });
            }
        }
        for change in &mut changes {
            change.incidental &= work_differs;
        }
        // Between two pairs of work, what is removed comes before what is added.
        changes.sort_by_key(|change| {
            let side = usize::from(change.steps[0].is_none());
            let step = change.steps[side].unwrap_or(0) as usize;
            let is_work = self.sides[side].rows[step].paired_by == PairedBy::Order;
            let closes = is_work && !change.steps.contains(&None);
            (self.pairing.progress[side][step], closes)
        });
        changes
    }
}
