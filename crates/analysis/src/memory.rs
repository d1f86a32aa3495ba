//! How much memory is live, step by step.

use std::cmp::Reverse;

use crate::{Action, Buffer, Objects, Step};

/// The bytes that are allocated and not known to be released, on all devices together.
///
/// Only releases in queue order are recorded, so this is an upper bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    live: u128,
    peak: u128,
    peak_step: Option<u64>,
    releases: u64,
}

impl Memory {
    /// Takes the next step into account.
    #[inline]
    pub fn apply(&mut self, step: &Step<'_, '_>) {
        match step.action {
            Action::Allocate { buffer, .. } => {
                self.live += u128::from(buffer.length);
                if self.live > self.peak {
                    self.peak = self.live;
                    self.peak_step = Some(step.index);
                }
            }
            Action::Release { buffer } => {
                self.live -= u128::from(buffer.length);
                self.releases += 1;
            }
            _ => {}
        }
    }

    /// The bytes that are live now.
    pub fn live(&self) -> u64 {
        self.live.try_into().unwrap_or(u64::MAX)
    }

    /// The most that were live at once.
    pub fn peak(&self) -> u64 {
        self.peak.try_into().unwrap_or(u64::MAX)
    }

    /// The step that first reached the peak.
    pub fn peak_step(&self) -> Option<u64> {
        self.peak_step
    }

    /// Whether any release was recorded. IREE's `local-sync` driver records none.
    pub fn records_releases(&self) -> bool {
        self.releases > 0
    }

    /// How many buffers make the peak, and the `most` largest of them.
    pub fn buffers_at_peak(&self, objects: &Objects<'_>, most: usize) -> (u64, Vec<Buffer>) {
        let (mut count, mut largest) = (0, Vec::<Buffer>::new());
        let live = |buffer: &&Buffer| self.peak_step.is_some_and(|step| buffer.is_live_at(step));
        for buffer in objects.buffers().iter().filter(live) {
            count += 1;
            if largest.len() < most || largest.last().is_some_and(|last| last.size < buffer.size) {
                largest.push(*buffer);
                largest.sort_by_key(|buffer| Reverse(buffer.size));
                largest.truncate(most);
            }
        }
        (count, largest)
    }
}
