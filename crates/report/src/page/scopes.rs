//! Scopes as bars over the steps.

use serde::Serialize;

/// Scopes nested deeper than this are not drawn.
const MAX_LEVELS: usize = 6;

/// With more scopes than this, neighbours that are shorter than a group of steps are merged.
const MAX_SCOPES: u64 = 20_000;

/// One scope, or a run of short ones.
#[derive(Serialize)]
pub(super) struct Bar {
    /// Where the name is among the overview's scopes, unless the merged ones differ in name.
    name: Option<usize>,
    start: u64,
    end: u64,
    count: u64,
}

pub(super) struct Scopes {
    /// The bars at each depth, in order. Scopes without steps have none.
    pub levels: Vec<Vec<Bar>>,
    /// The name and first step of each open scope.
    open: Vec<(Option<usize>, u64)>,
    /// A bar takes in the scopes that follow for as long as it stays within this many steps.
    merge_within: u64,
}

impl Scopes {
    pub(super) fn new(count: u64, steps_in_a_group: u64) -> Self {
        Self {
            levels: Vec::new(),
            open: Vec::new(),
            merge_within: if count > MAX_SCOPES {
                steps_in_a_group
            } else {
                0
            },
        }
    }

    pub(super) fn begin(&mut self, name: Option<usize>, step: u64) {
        self.open.push((name, step));
    }

    /// Closes the innermost scope before `end`.
    pub(super) fn end(&mut self, end: u64) {
        let Some((name, start)) = self.open.pop() else {
            return;
        };
        let depth = self.open.len();
        if start == end || depth >= MAX_LEVELS {
            return;
        }
        if self.levels.len() <= depth {
            self.levels.resize_with(depth + 1, Vec::new);
        }
        match self.levels[depth].last_mut() {
            Some(last) if end - last.start <= self.merge_within => {
                last.name = name.filter(|_| last.name == name);
                last.end = end;
                last.count += 1;
            }
            _ => self.levels[depth].push(Bar {
                name,
                start,
                end,
                count: 1,
            }),
        }
    }

    /// Closes what a capture that stops short leaves open.
    pub(super) fn end_all(&mut self, end: u64) {
        while !self.open.is_empty() {
            self.end(end);
        }
    }
}
