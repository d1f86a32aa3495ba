//! Allocations that pile up from one iteration to the next.
//!
//! An iteration is a scope that is entered again. Only queue allocations count, since the release
//! of any other is never recorded.

use std::collections::HashMap;

use super::Findings;
use crate::{Action, Code, Event, Finding, Objects};

/// How many iterations in a row must each leave more behind than the one before.
const MIN_RISES: u64 = 2;

#[derive(Debug, Default)]
pub(super) struct Leaks {
    /// Bytes of queue allocations that are live.
    live: u128,
    releases: u64,
    steps: u64,
    scopes: HashMap<Vec<u8>, Growth>,
}

/// The latest streak of a scope's iterations that each ended with more bytes live than the last.
#[derive(Clone, Copy, Debug)]
struct Growth {
    rises: u64,
    /// The step count and the live bytes when the streak began.
    since: (u64, u128),
    /// The live bytes after the latest iteration.
    live: u128,
}

impl Leaks {
    #[inline]
    pub(super) fn event(&mut self, event: Event<'_, '_>) {
        match event {
            Event::Step(step) => {
                self.steps = step.index + 1;
                match step.action {
                    Action::Allocate { buffer, .. } if step.submission.is_some() => {
                        self.live += u128::from(buffer.length);
                    }
                    Action::Release { buffer } => {
                        self.live = self.live.saturating_sub(buffer.length.into());
                        self.releases += 1;
                    }
                    _ => {}
                }
            }
            Event::ScopeEnd(name) => self.end_iteration(name),
            _ => {}
        }
    }

    fn end_iteration(&mut self, name: &[u8]) {
        let fresh = Growth {
            rises: 0,
            since: (self.steps, self.live),
            live: self.live,
        };
        match self.scopes.get_mut(name) {
            Some(growth) if self.live > growth.live => {
                growth.rises += 1;
                growth.live = self.live;
            }
            Some(growth) => *growth = fresh,
            None => drop(self.scopes.insert(name.to_vec(), fresh)),
        }
    }

    pub(super) fn finish(self, objects: &Objects<'_>, findings: &mut Findings) {
        let worst = (self.scopes.iter())
            .filter(|(_, growth)| self.releases > 0 && growth.rises >= MIN_RISES)
            .max_by_key(|&(name, growth)| (growth.rises, name));
        let Some((name, growth)) = worst else { return };
        let (since, before) = growth.since;
        let kept = (objects.buffers().iter().rev())
            .filter(|buffer| {
                buffer.queued && buffer.allocated >= since && buffer.released.is_none()
            })
            .max_by_key(|buffer| buffer.size);
        let Some(kept) = kept else { return };
        let message = format!(
            "each of {} iterations of scope `{}` leaves about {} more bytes allocated, such as the \
             {} of buffer {}; that is harmless if they are results that the host drops, which is \
             not recorded",
            growth.rises + 1,
            String::from_utf8_lossy(name),
            (growth.live - before) / u128::from(growth.rises),
            kept.size,
            kept.id,
        );
        findings.add(Finding::new(Code::Leak, kept.allocation(), message));
    }
}
