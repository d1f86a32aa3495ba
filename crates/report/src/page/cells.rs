//! The steps as cells: one step in full, or in a long capture a group that is only counted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use halscope_analysis::{Action, Memory, Objects, Selector, Step, StepKind};
use halscope_session::StepReader;
use serde::Serialize;
use serde_json::Value;

use super::html::embed;
use super::involved::Involved;
use super::ir::add_flow;
use super::measures::{Measured, Measures};

/// A capture with more steps than this keeps this many in full, besides its landmarks.
const MAX_STEPS: u64 = 20_000;

/// The most JSON for those steps, and for the landmarks. Names and binding lists can be long.
const MAX_STEP_BYTES: usize = 10_000_000;
const MAX_LANDMARK_BYTES: usize = 2_000_000;

/// How many steps on either side of a finding, the peak and the like are kept with it.
const CONTEXT: u64 = 16;

/// About how many groups a long capture is cut into.
const GROUPS: u64 = 4096;

/// A group names this many kernels, and counts the dispatches of the others together.
const MAX_KERNELS_IN_A_GROUP: usize = 24;

/// The steps from `start` up to `end`.
#[derive(Serialize)]
pub(super) struct Cell<'o> {
    start: u64,
    end: u64,
    /// The most bytes that are live after one of them.
    live: u64,
    /// The first step with that many, if it is not `start`.
    #[serde(skip_serializing_if = "Option::is_none")]
    live_step: Option<u64>,
    /// How many steps there are of each device, kind and row of the kernel table.
    parts: Vec<(u64, &'static str, Option<usize>, u64)>,
    /// The step as the session gives it, if this is one step in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<Value>,
    /// Whether each binding is read-only, as far as the executable tells.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    read_only: Vec<Option<bool>>,
    /// Of a group, the buffers that its steps involve.
    #[serde(skip_serializing_if = "Option::is_none")]
    buffers: Option<Involved>,
    #[serde(flatten)]
    measured: Measured<'o>,
}

impl Cell<'_> {
    pub(super) fn is_in_full(&self) -> bool {
        self.step.is_some()
    }
}

pub(super) struct Cells<'o> {
    cells: Vec<Cell<'o>>,
    /// The counts of the last cell, while it is a group that can grow.
    group: BTreeMap<(u64, StepKind, Option<usize>), u64>,
    memory: Memory,
    steps: u64,
    selector: &'o Selector,
    /// From the first to the last step that the selector chooses, if it asks for any.
    pub chosen: Option<Range<u64>>,
    landmarks: BTreeSet<u64>,
    steps_left: u64,
    step_bytes: usize,
    landmark_bytes: usize,
}

impl<'o> Cells<'o> {
    /// Prepares for a capture of `steps` steps. If that is too many, `selector` says which to
    /// keep in full besides those near `landmarks`; by default it is the first and the last.
    pub(super) fn new(steps: u64, selector: &'o Selector, landmarks: BTreeSet<u64>) -> Self {
        Self {
            cells: Vec::new(),
            group: BTreeMap::new(),
            memory: Memory::default(),
            steps,
            selector,
            chosen: None,
            landmarks,
            steps_left: MAX_STEPS,
            step_bytes: MAX_STEP_BYTES,
            landmark_bytes: MAX_LANDMARK_BYTES,
        }
    }

    pub(super) fn steps_in_a_group(&self) -> u64 {
        self.steps.div_ceil(GROUPS).max(1)
    }

    /// Takes the next step. `kernel` is its row in the table, and whether it is that row's first.
    pub(super) fn add<'a>(
        &mut self,
        step: &Step<'_, 'a>,
        objects: &Objects<'a>,
        reader: &StepReader<'_>,
        kernel: Option<(usize, bool)>,
    ) {
        self.memory.apply(step);
        let live = self.memory.live();
        let json = self.in_full(
            step,
            objects,
            reader,
            kernel.is_some_and(|(_, first)| first),
        );
        let kept = json.is_some();
        if kept || step.index.is_multiple_of(self.steps_in_a_group()) {
            self.close_group();
        }
        match self.cells.last_mut().filter(|_| !self.group.is_empty()) {
            Some(group) => {
                group.end += 1;
                if live > group.live {
                    (group.live, group.live_step) = (live, Some(step.index));
                }
            }
            None => self.cells.push(Cell {
                start: step.index,
                end: step.index + 1,
                live,
                live_step: None,
                parts: Vec::new(),
                step: json,
                read_only: if kept {
                    read_only(step, objects)
                } else {
                    Vec::new()
                },
                buffers: (!kept).then(Involved::default),
                measured: Measured::default(),
            }),
        }
        if let Some(buffers) = self.cells.last_mut().and_then(|cell| cell.buffers.as_mut()) {
            (step.action.spans()).for_each(|span| buffers.add(step.index, span.buffer));
        }
        if !self.selector.is_everything() && self.selector.matches(step) {
            self.chosen.get_or_insert(step.index..0).end = step.index + 1;
        }
        let part = (step.device, step.action.kind(), kernel.map(|(row, _)| row));
        *self.group.entry(part).or_default() += 1;
        if kept {
            self.close_group();
        }
    }

    pub(super) fn finish(mut self, measures: &'o Measures) -> Vec<Cell<'o>> {
        self.close_group();
        for cell in &mut self.cells {
            cell.measured = measures.within(cell.start..cell.end, cell.is_in_full());
        }
        self.cells
    }

    /// The step's JSON, if it is to be kept and there is room.
    fn in_full<'a>(
        &mut self,
        step: &Step<'_, 'a>,
        objects: &Objects<'a>,
        reader: &StepReader<'_>,
        first_of_kernel: bool,
    ) -> Option<Value> {
        let near = step.index.saturating_sub(CONTEXT)..=step.index + CONTEXT;
        let chosen = if self.steps <= MAX_STEPS || self.selector.is_everything() {
            step.index < MAX_STEPS / 2 || self.steps - step.index <= MAX_STEPS / 2
        } else {
            self.selector.matches(step)
        };
        let room = if chosen && self.steps_left > 0 && self.step_bytes > 0 {
            self.steps_left -= 1;
            &mut self.step_bytes
        } else if self.landmark_bytes > 0
            && (first_of_kernel || self.landmarks.range(near).next().is_some())
        {
            &mut self.landmark_bytes
        } else {
            return None;
        };
        let mut json = serde_json::to_value(reader.describe(step, objects)).ok()?;
        add_flow(&mut json, reader);
        *room = room.saturating_sub(embed(&json).ok()?.len());
        (*room > 0).then_some(json)
    }

    fn close_group(&mut self) {
        let Some(cell) = self.cells.last_mut().filter(|_| !self.group.is_empty()) else {
            return;
        };
        let mut named: Vec<_> = self
            .group
            .extract_if(.., |part, _| part.2.is_some())
            .collect();
        named.sort_by_key(|&(_, count)| Reverse(count));
        for ((device, kind, _), count) in named.split_off(MAX_KERNELS_IN_A_GROUP.min(named.len())) {
            *self.group.entry((device, kind, None)).or_default() += count;
        }
        cell.parts = (named.into_iter().chain(std::mem::take(&mut self.group)))
            .map(|((device, kind, kernel), count)| (device, kind.name(), kernel, count))
            .collect();
    }
}

fn read_only<'a>(step: &Step<'_, 'a>, objects: &Objects<'a>) -> Vec<Option<bool>> {
    let Action::Dispatch(launch) = &step.action else {
        return Vec::new();
    };
    let bindings = launch
        .kernel
        .compiled(objects)
        .and_then(|kernel| kernel.bindings.as_ref());
    (bindings
        .into_iter()
        .flatten()
        .copied()
        .take(launch.bindings.len()))
    .collect()
}
