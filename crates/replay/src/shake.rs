//! Replaying under changes that must not matter.
//!
//! The baseline runs one command at a time in memory that is filled the same way each time, so
//! that each trial differs from it in one respect alone.

use std::borrow::Cow;
use std::collections::HashMap;

use halscope_hash::Digest;

use crate::replay::Variant;
use crate::tensors::{Snapshot, UNWRITTEN};
use crate::{Dispatch, Error, Failure, Readback, Replay, Result, Traced};

const BASELINE: Variant = Variant {
    poison: Some(UNWRITTEN),
    swaps: Some(0),
};

/// Zeros; NaNs and -1; and numbers that are large in every type, which no `max` swallows.
const POISONS: [u8; 3] = [0x00, 0xff, 0x77];

/// What shaking did and found.
#[derive(Debug)]
pub struct Shaken {
    /// The bugs, at most one of each kind.
    pub bugs: Vec<Bug>,
    /// How many results were watched.
    pub results: usize,
    /// Whether those were what the last dispatch wrote, because the host reads nothing.
    pub watched_last_dispatch: bool,
    /// How many groups of commands have no barrier between them.
    pub unordered_groups: usize,
}

/// A change that mattered.
#[derive(Debug)]
pub struct Bug {
    /// The change.
    pub kind: BugKind,
    /// The first result that changed, or how the runner died.
    pub effect: Result<usize, Failure>,
    /// The first dispatch that wrote something else, if one was seen to.
    pub first: Option<Dispatch>,
}

/// The kinds of [`Bug`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BugKind {
    /// The same replay gives different results.
    Nondeterminism,
    /// The results change when new allocations are filled with this byte.
    Uninitialised(u8),
    /// The results change when the commands of these two steps trade places.
    Race(u64, u64),
}

impl<'a> Replay<'a> {
    /// Shakes the capture. It is run `repeats` more times as it is.
    pub fn shake(&self, repeats: u32) -> Result<Shaken> {
        let program = &self.program;
        let last = (program.dispatch_count().checked_sub(1))
            .and_then(|last| program.dispatch(last))
            .filter(|_| program.results.is_empty());
        let reads = match &last {
            Some(last) => Cow::Owned(self.reads_of(last)?),
            None => Cow::Borrowed(&program.results[..]),
        };
        let shaker = Shaker {
            replay: self,
            baseline: fingerprints(self, &reads, BASELINE)?,
            reads: &reads,
        };
        let mut bugs = Vec::new();
        // If even the baseline wavers, no other trial can prove anything.
        bugs.extend(shaker.nondeterminism(BASELINE, 1)?);
        if bugs.is_empty() {
            bugs.extend(shaker.race()?);
            bugs.extend(shaker.uninitialised()?);
        }
        // Either of those explains why runs differ.
        if bugs.is_empty() {
            bugs.extend(shaker.nondeterminism(Variant::RECORDED, repeats)?);
        }
        // A kernel that wavers only now and then can pass for either.
        if bugs.iter().any(|bug| bug.kind != BugKind::Nondeterminism)
            && let Some(bug) = shaker.nondeterminism(BASELINE, repeats)?
        {
            bugs = vec![bug];
        }
        Ok(Shaken {
            bugs,
            results: reads.len(),
            watched_last_dispatch: last.is_some(),
            unordered_groups: self.unordered().groups(),
        })
    }

    fn reads_of(&self, dispatch: &Dispatch) -> Result<Vec<Readback>> {
        let read = |span| Readback {
            step: dispatch.step,
            span,
            writers: Vec::new(),
        };
        Ok(self.written_by(dispatch)?.into_iter().map(read).collect())
    }
}

fn fingerprints(replay: &Replay<'_>, reads: &[Readback], variant: Variant) -> Result<Vec<Digest>> {
    let outputs = replay.read_all(reads, variant);
    outputs
        .map(|output| Ok(output?.values.fingerprint()))
        .collect()
}

struct Shaker<'s, 'r, 'a> {
    replay: &'r Replay<'a>,
    reads: &'s [Readback],
    baseline: Vec<Digest>,
}

impl<'r> Shaker<'_, 'r, '_> {
    fn nondeterminism(&self, variant: Variant, repeats: u32) -> Result<Option<Bug>> {
        for _ in 0..repeats {
            if let Some(effect) = self.trial(variant)? {
                return self.bug(BugKind::Nondeterminism, effect, [BASELINE; 2]);
            }
        }
        Ok(None)
    }

    fn uninitialised(&self) -> Result<Option<Bug>> {
        for byte in POISONS {
            let variant = Variant {
                poison: Some(byte),
                ..BASELINE
            };
            if let Some(effect) = self.trial(variant)? {
                return self.bug(BugKind::Uninitialised(byte), effect, [BASELINE, variant]);
            }
        }
        Ok(None)
    }

    fn race(&self) -> Result<Option<Bug>> {
        let unordered = self.replay.unordered();
        let after = |swaps| Variant {
            swaps: Some(swaps),
            ..BASELINE
        };
        let (mut harmless, mut harmful) = (0, unordered.swaps());
        let reversed = (harmful > 0).then(|| self.trial(after(harmful)));
        let Some(mut effect) = reversed.transpose()?.flatten() else {
            return Ok(None);
        };
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            match self.trial(after(middle))? {
                Some(found) => (harmful, effect) = (middle, found),
                None => harmless = middle,
            }
        }
        let (first, second) = unordered.pair(harmless);
        let variants = [after(harmless), after(harmful)];
        self.bug(BugKind::Race(first, second), effect, variants)
    }

    /// Replays once, and says how that went differently from the baseline, if it did.
    fn trial(&self, variant: Variant) -> Result<Option<Result<usize, Failure>>> {
        match fingerprints(self.replay, self.reads, variant) {
            Ok(found) => Ok((found.iter().zip(&self.baseline))
                .position(|(a, b)| a != b)
                .map(Ok)),
            Err(Error::Failed(failure)) => Ok(Some(Err(failure))),
            Err(error) => Err(error),
        }
    }

    fn bug(
        &self,
        kind: BugKind,
        effect: Result<usize, Failure>,
        variants: [Variant; 2],
    ) -> Result<Option<Bug>> {
        let first = self.first_affected(variants)?;
        Ok(Some(Bug {
            kind,
            effect,
            first,
        }))
    }

    /// Traces under both variants, up to a dispatch that writes something else or dies.
    fn first_affected(&self, variants: [Variant; 2]) -> Result<Option<Dispatch>> {
        let program = &self.replay.program;
        let all = || vec![true; program.dispatch_count() as usize];
        let [ours, theirs] = variants.map(|variant| self.replay.trace_variant(all(), variant));
        // The two may take a pair of dispatches in opposite orders.
        let mut waiting: HashMap<u64, Traced> = HashMap::new();
        for traced in ours.zip(theirs).flat_map(|(ours, theirs)| [ours, theirs]) {
            let traced = match traced {
                Ok(traced) => traced,
                Err(Error::Failed(failure)) => {
                    return Ok(failure.step().and_then(|step| program.dispatch_at(step)));
                }
                Err(error) => return Err(error),
            };
            let Some(twin) = waiting.remove(&traced.dispatch.index) else {
                waiting.insert(traced.dispatch.index, traced);
                continue;
            };
            if (traced.snapshots.iter().zip(&twin.snapshots)).any(|(a, b)| wrote_otherwise(a, b)) {
                return Ok(Some(traced.dispatch));
            }
        }
        Ok(None)
    }
}

/// Whether a byte that changed on either side ended up different.
fn wrote_otherwise(a: &Snapshot, b: &Snapshot) -> bool {
    let [a, b] = [a, b].map(|side| side.before.pieces().zip(side.after.pieces()));
    a.zip(b).any(|((before_a, after_a), (before_b, after_b))| {
        let differs = |at: usize| {
            after_a[at] != after_b[at]
                && (before_a[at] != after_a[at] || before_b[at] != after_b[at])
        };
        after_a != after_b && (0..after_a.len()).any(differs)
    })
}
