//! What one replay is to save, and how much of that fits in the scratch budget.

use halscope_analysis::Span;
use halscope_rewrite::{Moment, Probe};

use crate::tensors::UNWRITTEN;
use crate::{Error, Replay, Result};

/// About what one probe adds to the rewritten capture.
const PROBE_COST: u64 = 2048;
/// The runner takes about 2 KiB of memory for each probe, so this keeps it under 200 MiB. Fewer
/// would mean more windows, each of which replays from the start.
const MAX_PROBES: usize = 96 << 10;

/// Changes to a replay that must not change a correct program's results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variant {
    /// The byte that new allocations are filled with.
    pub(crate) poison: Option<u8>,
    /// Commands run one at a time, after this many swaps of unordered ones.
    pub(crate) swaps: Option<u64>,
    /// The bytes that are added to the end of those allocations, so that an overrun lands there.
    pub(crate) slack: u64,
}

impl Variant {
    /// The capture as it is.
    pub(crate) const RECORDED: Self = Self {
        poison: None,
        swaps: None,
        slack: 0,
    };
    /// With new allocations filled, so that memory which nothing has written can be recognised.
    pub(crate) const POISONED: Self = Self {
        poison: Some(UNWRITTEN),
        ..Self::RECORDED
    };
}

/// How far a replay goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Until {
    LastProbe,
    End,
}

/// One replay. Its probes are in execution order, and are named by their indices.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) probes: Vec<Probe>,
    pub(crate) variant: Variant,
    pub(crate) until: Until,
    /// The length of all that the probes save.
    pub(crate) saved_bytes: u64,
}

/// Where a saved range will be among a plan's values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Saved {
    pub(crate) span: Span,
    pub(crate) offset: u64,
}

impl Saved {
    /// Where `span` will be, if it lies within this range.
    pub(crate) fn part(&self, span: Span) -> Option<Self> {
        self.span.contains(&span).then(|| Self {
            span,
            offset: self.offset + (span.offset - self.span.offset),
        })
    }
}

/// Fills one window: as many probes as one replay has room for.
pub(crate) struct Planner<'r> {
    probes: Vec<Probe>,
    /// The checkpoints after the last probe.
    checkpoints: &'r [u64],
    saved_bytes: u64,
    scratch_limit: u64,
    capture_length: u64,
}

impl<'r> Planner<'r> {
    pub(crate) fn new(replay: &'r Replay<'_>) -> Self {
        Self {
            probes: Vec::new(),
            checkpoints: &replay.checkpoints,
            saved_bytes: 0,
            scratch_limit: replay.scratch_limit,
            capture_length: replay.capture.bytes().len() as u64,
        }
    }

    /// Whether this window has room for `step` to save `needed` more bytes. It is an error if not
    /// even an empty window has.
    pub(crate) fn has_room(&self, step: u64, needed: u64) -> Result<bool> {
        let limit = self.scratch_limit;
        if needed > limit {
            return Err(Error::ScratchLimit {
                step,
                needed,
                limit,
            });
        }
        // The rewritten capture takes scratch space too, but its own records count for half at most.
        let capture = self.capture_length.min(limit / 2) + PROBE_COST * self.probes.len() as u64;
        let fits = self.saved_bytes == 0 || self.saved_bytes + needed + capture <= limit;
        Ok(fits && self.probes.len() < MAX_PROBES)
    }

    /// Adds a probe at `moment`, after one at each checkpoint on the way, and returns its index.
    pub(crate) fn probe(&mut self, moment: Moment) -> usize {
        let passed = self.checkpoints.partition_point(|&at| at <= moment.step());
        let (passed, ahead) = self.checkpoints.split_at(passed);
        self.checkpoints = ahead;
        for moment in passed.iter().map(|&at| Moment::Before(at)).chain([moment]) {
            if self.probes.last().is_none_or(|last| last.moment != moment) {
                let saves = Vec::new();
                self.probes.push(Probe { moment, saves });
            }
        }
        self.probes.len() - 1
    }

    /// Adds a range to what the last probe saves.
    pub(crate) fn save(&mut self, span: Span) -> Saved {
        let offset = self.saved_bytes;
        let probe = self.probes.last_mut().expect("a probe precedes its saves");
        // The runner refuses to write no bytes.
        probe
            .saves
            .extend((span.length > 0).then_some((span, offset)));
        self.saved_bytes += span.length;
        Saved { span, offset }
    }

    pub(crate) fn finish(self, variant: Variant, until: Until) -> Plan {
        Plan {
            probes: self.probes,
            variant,
            until,
            saved_bytes: self.saved_bytes,
        }
    }
}
