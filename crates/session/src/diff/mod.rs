//! What changed in meaning between two captures. In every `[T; 2]` the first capture comes first.

mod fingerprints;

use std::fmt;
use std::sync::Arc;

use halscope_analysis::Ir;
use halscope_analysis::diff::{self, Change, KernelPair, Side, as_a_and_b};
pub use halscope_analysis::diff::{Field, StepOutline, Value};
use halscope_analysis::{FailedCalls, Role, StepKind};
use halscope_rewrite::Remap;
use serde::{Serialize, Serializer};

pub(crate) use self::fingerprints::FileFingerprints;
use crate::{Damage, Error, Result, Session, SourceLine};

/// The names of the two captures in a sentence.
pub const SIDE_NAMES: [&str; 2] = ["A", "B"];

/// The differences between two captures.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// Whether nothing differs in what could be compared.
    pub equal: bool,
    /// The totals of each capture.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub sides: [Totals; 2],
    /// False if only one capture records releases.
    pub releases_compared: bool,
    /// Whether the dispatched executables differ in any byte.
    pub executables_differ: bool,
    /// The kernels that are added, removed or changed, or dispatched more or less often.
    pub kernels: Vec<KernelChange>,
    /// The inputs and weights that differ.
    pub data: Vec<DataChange>,
    /// The steps that differ.
    pub steps: StepChanges,
    /// Sentences on what was left out.
    pub notes: Vec<String>,
}

impl Diff {
    /// Whether all weights could be read, so that `equal` holds for the whole captures.
    pub fn is_complete(&self) -> bool {
        self.sides.iter().all(|side| side.unread_weights == 0)
    }
}

/// One capture of a [`Diff`].
#[derive(Clone, Debug, Serialize)]
pub struct Totals {
    /// Its [name](Session::name).
    pub path: String,
    /// How many steps it executes.
    pub steps: u64,
    /// How many of those are dispatches.
    pub dispatches: u64,
    /// The formats of the executables that it dispatches.
    pub formats: Vec<String>,
    /// The most memory that is live at once, if releases are compared.
    pub peak_bytes: Option<u64>,
    /// How many of its records cannot mean what they say, or wait for what has not happened.
    pub faults: u64,
    /// How many steps load weights that could not be read, and so were not compared.
    pub unread_weights: u64,
    /// The failed call that ended its recording.
    pub recorded_failure: Option<FailedCalls>,
    /// Whether it records any release.
    #[serde(skip)]
    pub records_releases: bool,
    /// What is wrong with its file.
    #[serde(skip)]
    pub damage: Vec<Damage>,
}

/// Which captures have a kernel, a step or data that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Only the second.
    Added,
    /// Only the first.
    Removed,
    /// Both.
    Changed,
}

impl ChangeKind {
    fn of<T>(sides: &[Option<T>; 2]) -> Self {
        match sides {
            [None, _] => Self::Added,
            [_, None] => Self::Removed,
            _ => Self::Changed,
        }
    }
}

/// A kernel that differs.
#[derive(Clone, Debug, Serialize)]
pub struct KernelChange {
    /// Which captures have it.
    pub change: ChangeKind,
    /// Whether its code differs, or its executable if it has no code of its own.
    pub code_changed: bool,
    /// Whether its name differs in more than running numbers.
    #[serde(skip)]
    pub renamed: bool,
    /// The kernel in each capture.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub sides: [Option<KernelSide>; 2],
}

/// A kernel in one capture.
#[derive(Clone, Debug, Serialize)]
pub struct KernelSide {
    /// Its name.
    pub name: Arc<str>,
    /// How often it is dispatched.
    pub dispatches: u64,
    /// The bytes of its own code, unless that cannot be told from the rest of its executable.
    pub code_size: Option<u64>,
    /// Where it comes from.
    pub source_line: Option<SourceLine>,
}

impl KernelChange {
    /// How often each capture dispatches it.
    pub fn dispatches(&self) -> [u64; 2] {
        (self.sides.each_ref()).map(|side| side.as_ref().map_or(0, |kernel| kernel.dispatches))
    }

    /// Whether both captures have it, but do not dispatch it equally often.
    pub fn dispatch_count_changed(&self) -> bool {
        matches!(&self.sides, [Some(a), Some(b)] if a.dispatches != b.dispatches)
    }

    fn new(pair: KernelPair<'_>, diff: &diff::Diff<'_>, irs: [Option<&Ir>; 2]) -> Self {
        let sides = [0, 1].map(|side| {
            let (kernel, objects) = (pair.0[side]?, &diff.sides[side].run.objects);
            Some(KernelSide {
                name: kernel.name.clone(),
                dispatches: kernel.dispatches,
                code_size: kernel.code_size,
                source_line: SourceLine::of_first_use(
                    &objects.kernels()[kernel.index],
                    objects,
                    irs[side],
                ),
            })
        });
        Self {
            change: ChangeKind::of(&sides),
            code_changed: pair.code_differs(),
            renamed: pair.is_renamed(),
            sides,
        }
    }
}

/// An input or weights that differ.
#[derive(Clone, Debug, Serialize)]
pub struct DataChange {
    /// Which captures have it.
    pub change: ChangeKind,
    /// What it is to the program.
    pub kind: Option<Role>,
    /// The step that brings it in.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub sides: [Option<StepOutline>; 2],
}

impl DataChange {
    fn new(change: &Change, diff: &diff::Diff<'_>) -> Self {
        let sides = diff.outlines(change);
        Self {
            change: ChangeKind::of(&sides),
            kind: sides.iter().flatten().find_map(|step| step.role),
            sides,
        }
    }
}

/// A step that differs.
#[derive(Clone, Debug, Serialize)]
pub struct StepChange {
    /// Which captures have it.
    pub change: ChangeKind,
    /// What it does.
    pub kind: Option<StepKind>,
    /// Whether only the layout of memory differs, most likely as an effect of another change.
    pub incidental: bool,
    /// The step in each capture.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub sides: [Option<StepOutline>; 2],
    /// What differs, if both have it.
    pub fields: Vec<Field>,
}

impl StepChange {
    fn new(change: &Change, diff: &diff::Diff<'_>) -> Self {
        let sides = diff.outlines(change);
        Self {
            change: ChangeKind::of(&sides),
            kind: sides.iter().flatten().next().map(|step| step.kind),
            incidental: change.incidental,
            sides,
            fields: diff.fields(change),
        }
    }
}

type Aligned<'a> = diff::Diff<'a>;

self_cell::self_cell! {
    struct AlignedCaptures {
        owner: [Session; 2],
        #[not_covariant]
        dependent: Aligned,
    }
}

/// The steps that differ, in order. There can be millions, so each is made when it is asked for.
/// This keeps both captures open.
#[derive(Clone)]
pub struct StepChanges(Arc<AlignedCaptures>);

impl StepChanges {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.with_dependent(|_, diff| diff.steps.len())
    }

    /// All of them.
    pub fn iter(&self) -> impl Iterator<Item = StepChange> + Send + use<> {
        let aligned = self.0.clone();
        (0..self.count())
            .map(move |at| aligned.with_dependent(|_, diff| StepChange::new(&diff.steps[at], diff)))
    }

    /// Those that are not incidental, each with how many there are like it: the same change to the
    /// same kernel or kind of transfer, as a loop or a model's layers repeat it.
    pub fn distinct(&self) -> Vec<(StepChange, u64)> {
        self.0.with_dependent(|_, diff| {
            let describe = |(change, times)| (StepChange::new(&change, diff), times);
            diff.distinct().into_iter().map(describe).collect()
        })
    }
}

impl Serialize for StepChanges {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl fmt::Debug for StepChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Session {
    /// Says what changed in meaning from this capture to `other`, without running either.
    /// `remaps` say where external files have moved.
    pub fn diff(&self, other: &Self, remaps: &[Remap]) -> Result<Diff> {
        let mut files = [self, other].map(|s| FileFingerprints::new(s, s.locator(remaps)));
        let aligned = AlignedCaptures::try_new([self.clone(), other.clone()], |sessions| {
            align(sessions.each_ref(), &mut files)
        })?;
        let steps = StepChanges(Arc::new(aligned));
        let irs = [self.ir()?, other.ir()?];
        let irs = irs.each_ref().map(Option::as_deref);
        steps.0.with_dependent(|sessions, diff| {
            let sides = [
                totals(&sessions[0], diff, 0)?,
                totals(&sessions[1], diff, 1)?,
            ];
            Ok(Diff {
                equal: diff.is_empty(),
                releases_compared: diff.compares_releases(),
                executables_differ: diff.executables_differ(),
                kernels: diff
                    .kernels()
                    .map(|k| KernelChange::new(k, diff, irs))
                    .collect(),
                data: diff
                    .data()
                    .iter()
                    .map(|c| DataChange::new(c, diff))
                    .collect(),
                steps: steps.clone(),
                notes: notes(&sides, files.map(FileFingerprints::into_notes)),
                sides,
            })
        })
    }
}

/// Reads two captures side by side, and pairs their kernels, steps and buffers.
pub(crate) fn align<'a>(
    [a, b]: [&'a Session; 2],
    [files_a, files_b]: &mut [FileFingerprints; 2],
) -> Result<diff::Diff<'a>> {
    let read = |session: &'a Session, files| {
        Side::read(&session.capture()?, files).map_err(|error| Error::TooLongToCompare {
            name: session.name(),
            error,
        })
    };
    let (a, b) = rayon::join(|| read(a, files_a), || read(b, files_b));
    Ok(diff::Diff::new([a?, b?]))
}

fn totals(session: &Session, diff: &diff::Diff<'_>, index: usize) -> Result<Totals> {
    let side = &diff.sides[index];
    Ok(Totals {
        path: session.name(),
        steps: side.run.steps,
        dispatches: side.run.dispatches,
        formats: side.targets().to_vec(),
        peak_bytes: diff.peak_memory().map(|peaks| peaks[index]),
        faults: side.faults,
        unread_weights: side.unread_weights(),
        recorded_failure: side.run.failure(),
        records_releases: side.memory.records_releases(),
        damage: session.damage(side.run.damage.as_ref())?,
    })
}

fn notes(sides: &[Totals; 2], mut own_notes: [Vec<String>; 2]) -> Vec<String> {
    let mut notes = Vec::new();
    if sides[0].records_releases != sides[1].records_releases {
        notes.push(format!(
            "{} records no releases, so releases and peak memory are left out",
            SIDE_NAMES[usize::from(sides[0].records_releases)]
        ));
    }
    for (own, side) in own_notes.iter_mut().zip(sides) {
        own.extend(side.recorded_failure.map(|failure| failure.to_string()));
    }
    let [a, b] = &own_notes;
    notes.extend(a.iter().map(|note| match b.contains(note) {
        true => format!("in both, {note}"),
        false => format!("in A, {note}"),
    }));
    let only_b = b.iter().filter(|note| !a.contains(note));
    notes.extend(only_b.map(|note| format!("in B, {note}")));
    notes
}
