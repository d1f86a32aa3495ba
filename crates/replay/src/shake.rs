//! Replaying under changes that must not matter.
//!
//! This is hard because a run that goes differently proves nothing by itself: the cause may be the
//! change, a nondeterministic kernel, or the machine. So the baseline runs one command at a time in
//! memory that is filled the same way each time, and each trial differs from it in one respect. A
//! change is blamed only if the run without it matches the baseline once more and the run with it
//! differs once more. Nondeterminism takes two odd runs, and one alone is an error.

use std::borrow::Cow;
use std::collections::HashMap;

use halscope_analysis::{Dispatch, Readback};
use halscope_hash::Digest;

use crate::plan::Variant;
use crate::tensors::{Snapshot, UNWRITTEN};
use crate::{Error, Failure, Replay, Result, Traced, Tracer, Write};

const BASELINE: Variant = Variant {
    poison: Some(UNWRITTEN),
    swaps: Some(0),
    slack: 0,
};

/// Zeros; NaNs and -1; and numbers that are large in every type, which no `max` swallows.
const POISONS: [u8; 3] = [0x00, 0xff, 0x77];

/// After one odd run, a second is looked for in at least this many more.
const MIN_RETRIES: u32 = 16;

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

/// A change that mattered, twice.
#[derive(Debug)]
pub struct Bug {
    /// The change.
    pub kind: BugKind,
    /// What it did.
    pub effect: Effect,
    /// The step of the first dispatch that wrote something else, if one was seen to.
    pub first_affected: Option<u64>,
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

/// How a run differed from the baseline.
#[derive(Clone, Debug)]
pub enum Effect {
    /// This is the first result that changed.
    Changed(usize),
    /// The runner died.
    Died(Failure),
}

impl Replay<'_> {
    /// Shakes the capture. It is run `repeats` more times as it is.
    pub fn shake(&self, repeats: u32) -> Result<Shaken> {
        let program = &self.program;
        let last = (program.dispatch_count().checked_sub(1))
            .filter(|_| program.results.is_empty())
            .and_then(|index| program.dispatch(index));
        let reads = match &last {
            Some(last) => Cow::Owned(self.as_results(last)?),
            None => Cow::Borrowed(self.readbacks()),
        };
        let baseline = fingerprints(self, &reads, BASELINE)?;
        let mut shaker = Shaker {
            replay: self,
            reads: &reads,
            repeats,
            tally: HashMap::from([(Some(baseline.clone()), 1)]),
            baseline,
        };
        Ok(Shaken {
            bugs: shaker.bugs()?,
            results: reads.len(),
            watched_last_dispatch: last.is_some(),
            unordered_groups: self.unordered().groups(),
        })
    }

    /// What a dispatch writes, as if the host read it back.
    fn as_results(&self, dispatch: &Dispatch) -> Result<Vec<Readback>> {
        let read = |span| Readback {
            step: dispatch.step,
            span,
            writers: Vec::new(),
        };
        let writes = self.written_by(dispatch)?;
        Ok(writes.iter().flat_map(Write::spans).map(read).collect())
    }
}

fn fingerprints(replay: &Replay<'_>, reads: &[Readback], variant: Variant) -> Result<Vec<Digest>> {
    (replay.read_all(reads, variant))
        .map(|output| Ok(output?.values.fingerprint()))
        .collect()
}

/// The fingerprints of a run's results, or `None` if it died.
type Outcome = Option<Vec<Digest>>;

/// A run that went differently from the baseline.
struct Deviation {
    outcome: Outcome,
    effect: Effect,
}

/// A change that seemed to matter once.
struct Suspicion {
    kind: BugKind,
    /// The variants without the change and with it.
    variants: [Variant; 2],
    seen: Deviation,
}

struct Shaker<'s, 'a> {
    replay: &'s Replay<'a>,
    reads: &'s [Readback],
    repeats: u32,
    baseline: Vec<Digest>,
    /// How often each outcome occurred, among the runs that no change explains.
    tally: HashMap<Outcome, usize>,
}

impl Shaker<'_, '_> {
    fn bugs(&mut self) -> Result<Vec<Bug>> {
        // If even the baseline varies, no other trial can prove anything.
        if let Some(odd) = self.repeat(BASELINE, 1)? {
            return self.nondeterminism(BASELINE, odd);
        }
        let suspicions = Vec::from_iter(self.race()?.into_iter().chain(self.uninitialised()?));
        for Suspicion { variants, seen, .. } in &suspicions {
            let [without, with] = *variants;
            if let Some(odd) = self.repeat(without, 1)? {
                return self.nondeterminism(without, odd);
            }
            if self.trial(with)?.is_none() {
                *self.tally.entry(seen.outcome.clone()).or_default() += 1;
                return self.nondeterminism(with, seen.effect.clone());
            }
        }
        // A race or uninitialised memory would explain why plain runs differ. But a kernel that
        // varies only now and then can pass for either, so the baseline is repeated in their place.
        let variant = match suspicions.is_empty() {
            true => Variant::RECORDED,
            false => BASELINE,
        };
        if let Some(odd) = self.repeat(variant, self.repeats)? {
            return self.nondeterminism(variant, odd);
        }
        (suspicions.into_iter())
            .map(|found| self.bug(found.kind, found.seen.effect, found.variants))
            .collect()
    }

    /// Follows up one odd run of `variant`. The odd one may have been the baseline itself, so runs
    /// are counted against the commonest outcome.
    fn nondeterminism(&mut self, variant: Variant, effect: Effect) -> Result<Vec<Bug>> {
        let runs = |shaker: &Self| shaker.tally.values().sum::<usize>();
        for _ in 0..self.repeats.max(MIN_RETRIES) {
            self.repeat(variant, 1)?;
            let commonest = self.tally.values().max().copied().unwrap_or_default();
            if runs(self) - commonest >= 2 {
                let bug = self.bug(BugKind::Nondeterminism, effect, [BASELINE; 2])?;
                return Ok(vec![bug]);
            }
        }
        Err(Error::OneOddRun { runs: runs(self) })
    }

    fn uninitialised(&self) -> Result<Option<Suspicion>> {
        for byte in POISONS {
            let variant = Variant {
                poison: Some(byte),
                ..BASELINE
            };
            if let Some(seen) = self.trial(variant)? {
                return Ok(Some(Suspicion {
                    kind: BugKind::Uninitialised(byte),
                    variants: [BASELINE, variant],
                    seen,
                }));
            }
        }
        Ok(None)
    }

    /// Reverses all unordered commands, and if that matters, bisects down to one swap.
    fn race(&self) -> Result<Option<Suspicion>> {
        let unordered = self.replay.unordered();
        let after = |swaps| Variant {
            swaps: Some(swaps),
            ..BASELINE
        };
        let (mut harmless, mut harmful) = (0, unordered.swaps());
        let reversed = (harmful > 0).then(|| self.trial(after(harmful)));
        let Some(mut seen) = reversed.transpose()?.flatten() else {
            return Ok(None);
        };
        while harmful - harmless > 1 {
            let middle = harmless.midpoint(harmful);
            match self.trial(after(middle))? {
                Some(deviation) => (harmful, seen) = (middle, deviation),
                None => harmless = middle,
            }
        }
        let (first, second) = unordered.pair(harmless);
        Ok(Some(Suspicion {
            kind: BugKind::Race(first, second),
            variants: [after(harmless), after(harmful)],
            seen,
        }))
    }

    /// Runs a variant that should match the baseline, up to the first run that does not.
    fn repeat(&mut self, variant: Variant, times: u32) -> Result<Option<Effect>> {
        for _ in 0..times {
            let (outcome, effect) = match self.trial(variant)? {
                Some(Deviation { outcome, effect }) => (outcome, Some(effect)),
                None => (Some(self.baseline.clone()), None),
            };
            *self.tally.entry(outcome).or_default() += 1;
            if effect.is_some() {
                return Ok(effect);
            }
        }
        Ok(None)
    }

    /// Replays once, and says how that went differently from the baseline, if it did.
    fn trial(&self, variant: Variant) -> Result<Option<Deviation>> {
        match fingerprints(self.replay, self.reads, variant) {
            Ok(found) => {
                let changed = (found.iter().zip(&self.baseline)).position(|(a, b)| a != b);
                Ok(changed.map(|index| Deviation {
                    outcome: Some(found),
                    effect: Effect::Changed(index),
                }))
            }
            Err(Error::Failed(failure)) => {
                // A machine that has broken down since the start fails the baseline as well.
                fingerprints(self.replay, self.reads, BASELINE)?;
                Ok(Some(Deviation {
                    outcome: None,
                    effect: Effect::Died(failure),
                }))
            }
            Err(error) => Err(error),
        }
    }

    fn bug(&self, kind: BugKind, effect: Effect, variants: [Variant; 2]) -> Result<Bug> {
        Ok(Bug {
            kind,
            effect,
            first_affected: self.first_affected(variants)?,
        })
    }

    /// Traces under both variants, up to a dispatch that writes something else or dies.
    fn first_affected(&self, variants: [Variant; 2]) -> Result<Option<u64>> {
        let program = &self.replay.program;
        let all = || vec![true; program.dispatch_count() as usize];
        let mut tracers = variants.map(|variant| Tracer::of(all(), variant));
        // The two may take a pair of dispatches in opposite orders.
        let mut waiting: HashMap<u64, Traced> = HashMap::new();
        for side in [0, 1].into_iter().cycle() {
            let traced = match tracers[side].next(self.replay) {
                None => break,
                Some(Err(Error::Failed(failure))) => {
                    return Ok((failure.step()).filter(|&at| program.dispatch_at(at).is_some()));
                }
                Some(traced) => traced?,
            };
            let step = traced.dispatch.step;
            let Some(twin) = waiting.remove(&step) else {
                waiting.insert(step, traced);
                continue;
            };
            let mut pairs = traced.snapshots.iter().zip(&twin.snapshots);
            let mut exact = (traced.writes.iter().zip(&twin.writes))
                .filter(|(write, _)| write.region.is_some());
            if pairs.any(|(a, b)| wrote_differently(a, b))
                || exact.any(|(a, b)| a.values.pieces().ne(b.values.pieces()))
            {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }
}

/// Whether a byte that changed on either side ended up different.
fn wrote_differently(a: &Snapshot, b: &Snapshot) -> bool {
    let [a, b] = [a, b].map(|side| side.before.pieces().zip(side.after.pieces()));
    a.zip(b).any(|((before_a, after_a), (before_b, after_b))| {
        let differs = |at: usize| {
            after_a[at] != after_b[at]
                && (before_a[at] != after_a[at] || before_b[at] != after_b[at])
        };
        after_a != after_b && (0..after_a.len()).any(differs)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Ending;
    use crate::scripted::{CRASH, FIRST_DISPATCH, Run, Script, chain, counting};

    /// Four dispatches with no barrier between them.
    fn shake(script: &Script) -> Result<Vec<(BugKind, Option<u64>)>> {
        let bugs = script.replay(&chain(4, false), u64::MAX).shake(3)?.bugs;
        Ok(bugs.iter().map(|b| (b.kind, b.first_affected)).collect())
    }

    /// The runs for which `is_odd` holds write other values from the last dispatch on.
    fn odd_when(is_odd: impl Fn(Run<'_>) -> bool + Send + Sync + 'static) -> Script {
        Script::memory(move |run, done| counting(done + u64::from(done == 4 && is_odd(run))))
    }

    #[test]
    fn each_change_that_matters_is_named() {
        assert_eq!(shake(&Script::default()).unwrap(), []);

        let found = shake(&odd_when(|run| run.plan.variant.poison == Some(0xff))).unwrap();
        let last = Some(FIRST_DISPATCH + 3);
        assert_eq!(found, [(BugKind::Uninitialised(0xff), last)]);

        // The second swap exchanges the first dispatch and the third.
        let found = shake(&odd_when(|run| run.plan.variant.swaps >= Some(2))).unwrap();
        assert_eq!(
            found[0].0,
            BugKind::Race(FIRST_DISPATCH, FIRST_DISPATCH + 2)
        );

        for period in 2..6 {
            let found = shake(&odd_when(move |run| run.number % period == 1)).unwrap();
            assert_eq!(found[0].0, BugKind::Nondeterminism, "{period}");
        }
    }

    #[test]
    fn a_crash_under_one_fill_is_a_finding() {
        let script = Script::deaths(|run| {
            (run.plan.variant.poison == Some(0x77)).then_some((FIRST_DISPATCH + 1, CRASH))
        });
        let expected = (BugKind::Uninitialised(0x77), Some(FIRST_DISPATCH + 1));
        assert_eq!(shake(&script).unwrap(), [expected]);
    }

    #[test]
    fn no_single_mishap_is_a_finding_whichever_run_it_hits() {
        let healthy = Script::default();
        shake(&healthy).unwrap();
        for hit in 0..healthy.plans().len() {
            let altered = shake(&odd_when(move |run| run.number == hit));
            assert!(matches!(altered, Err(Error::OneOddRun { .. })), "{hit}");

            let once = move |run: Run<'_>| (run.number == hit).then_some((FIRST_DISPATCH, CRASH));
            let crashed = shake(&Script::deaths(once));
            assert!(matches!(crashed, Err(Error::Unrepeated { .. })), "{hit}");

            let for_good =
                move |run: Run<'_>| (run.number >= hit).then_some((0, Ending::Status(1)));
            assert!(shake(&Script::deaths(for_good)).is_err(), "{hit}");
        }
    }
}
