//! A capture at a glance: everything that `info` shows, from one pass.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use halscope_capture::{Capture, Version};
use indexmap::IndexMap;

use crate::check::{Checker, FileCheck, Findings};
use crate::{
    Action, Code, Crossing, Event, Ir, Kernel, Memory, Objects, Role, Run, Span, Step, StepKind,
    Traffic, walk,
};

/// How many distinct host writes and host reads are listed.
const MAX_LISTED: usize = 64;

/// The kinds of transfer that devices make, in the order in which they are shown.
pub const TRANSFERS: [StepKind; 5] = {
    use StepKind::{Copy, FileRead, FileWrite, Fill, Update};
    [Copy, Fill, Update, FileRead, FileWrite]
};

/// What a capture holds and does.
#[derive(Debug)]
pub struct Overview<'a> {
    /// Its objects and totals.
    pub run: Run<'a>,
    /// What its steps add up to.
    pub activity: Activity<'a>,
    /// How many bytes follow the last intact record.
    pub unreadable: u64,
    /// What is wrong with it. External files are not opened for this.
    pub findings: Findings,
    version: Version,
}

impl<'a> Overview<'a> {
    /// Follows the capture once. Payload data is skipped, not read.
    pub fn of(capture: &Capture<'a>) -> Self {
        Self::with_ir(capture, None)
    }

    /// [`of`](Self::of), with the findings that need the IR.
    pub fn with_ir(capture: &Capture<'a>, ir: Option<&Ir>) -> Self {
        let (mut activity, mut checker) = (Activity::default(), Checker::with_ir(ir));
        let run = walk(capture, |event, objects| {
            activity.event(event, objects);
            checker.event(event, objects);
        });
        Self {
            unreadable: run.unreadable_bytes(capture),
            version: capture.version(),
            findings: checker.finish(capture, &run, FileCheck::Metadata),
            run,
            activity,
        }
    }

    /// The kernels that ran and how often, most dispatched first. Those of one name count as one.
    pub fn kernels(&self) -> Vec<(&Kernel<'a>, u64)> {
        let mut by_name = IndexMap::new();
        for (kernel, &count) in (self.run.objects.kernels().iter()).zip(&self.activity.dispatches) {
            if count > 0 {
                by_name.entry(&kernel.name).or_insert((kernel, 0)).1 += count;
            }
        }
        let mut kernels: Vec<_> = by_name.into_values().collect();
        kernels.sort_by_key(|&(_, count)| Reverse(count));
        kernels
    }

    /// Why IREE's runner would not get through the capture as it is, on this machine.
    pub fn obstacles(&self) -> Vec<(ObstacleKind, String)> {
        use ObstacleKind as Kind;
        let findings = &self.findings;
        let error = findings.errors().find(|error| error.code.stops_replay());
        let file = (findings.kept.iter())
            .find(|finding| matches!(finding.code, Code::MissingFile | Code::ChangedFile));
        let when = |holds: bool, kind, message: &str| holds.then(|| (kind, message.to_owned()));
        [
            when(
                self.run.damage.is_some(),
                Kind::Damaged,
                "the file is damaged",
            ),
            when(
                self.version.major == 1,
                Kind::OldFormat,
                "no released IREE reads format 1.0",
            ),
            when(
                self.run.objects.devices().is_empty(),
                Kind::NoDevice,
                "it has no device",
            ),
            error.map(|error| (Kind::Error, error.to_string())),
            file.map(|finding| (Kind::File, finding.message.clone())),
            when(
                self.has_files_on_vulkan(),
                Kind::FileOnVulkan,
                "on Vulkan, IREE's runner reads no external file",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn has_files_on_vulkan(&self) -> bool {
        let objects = &self.run.objects;
        let mut formats = objects.executables().iter().map(|e| e.prepare.format);
        formats.len() > 0
            && formats.all(|format| format.starts_with(b"vulkan-"))
            && objects.files().iter().any(|file| file.is_external())
            && self.activity.total(StepKind::FileRead).count > 0
    }
}

/// The kinds of reason why a capture cannot be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObstacleKind {
    /// Its records stop being readable.
    Damaged,
    /// It is of format 1.0.
    OldFormat,
    /// It creates no device.
    NoDevice,
    /// The checks find an error.
    Error,
    /// An external file is missing or has changed.
    File,
    /// It reads an external file on Vulkan.
    FileOnVulkan,
}

/// What a capture's steps add up to.
#[derive(Debug, Default)]
pub struct Activity<'a> {
    /// Live and peak memory.
    pub memory: Memory,
    /// How many steps of each kind there are, and the bytes that they move or allocate.
    kinds: BTreeMap<StepKind, Total>,
    /// The scopes by name, in order of appearance.
    pub scopes: IndexMap<&'a [u8], ScopeTotal>,
    /// What the host writes or sends as updates, apart from constants.
    pub inputs: HostAccess,
    /// What the host puts in buffers that are declared constant.
    pub constants: Total,
    /// What the host reads.
    pub host_reads: HostAccess,
    /// Dispatches by kernel index.
    dispatches: Vec<u64>,
    /// Where in `scopes` the open ones are.
    open: Vec<usize>,
    traffic: Traffic<'a>,
}

/// A number of steps and of their bytes.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Total {
    /// The steps.
    pub count: u64,
    /// The bytes.
    pub bytes: u64,
}

impl Total {
    pub(crate) fn add(&mut self, bytes: u64) {
        self.count += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// The host's writes, or its reads.
#[derive(Debug, Default)]
pub struct HostAccess {
    /// All of them.
    pub total: Total,
    /// The first distinct ranges, each with its first step.
    pub ranges: IndexMap<Span, u64>,
}

impl HostAccess {
    fn add(&mut self, span: Span, step: u64) {
        self.total.add(span.length);
        if self.ranges.len() < MAX_LISTED {
            self.ranges.entry(span).or_insert(step);
        }
    }
}

/// What happens in the scopes of one name, apart from scopes within them.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScopeTotal {
    /// How often one is entered.
    pub count: u64,
    /// The steps.
    pub steps: u64,
    /// The dispatches among them.
    pub dispatches: u64,
}

impl<'a> Activity<'a> {
    /// The total for one kind of step.
    pub fn total(&self, kind: StepKind) -> Total {
        self.kinds.get(&kind).copied().unwrap_or_default()
    }

    /// The totals for the kinds of transfer that the devices make.
    pub fn transfers(&self) -> impl Iterator<Item = (StepKind, Total)> {
        TRANSFERS
            .into_iter()
            .filter_map(|kind| Some((kind, *self.kinds.get(&kind)?)))
    }

    #[inline]
    fn event(&mut self, event: Event<'_, 'a>, objects: &Objects<'a>) {
        match event {
            Event::Step(step) => self.step(step, objects),
            Event::ScopeBegin(name) => {
                let scope = self.scopes.entry(name);
                self.open.push(scope.index());
                scope.or_default().count += 1;
            }
            Event::ScopeEnd(_) => drop(self.open.pop()),
            _ => {}
        }
    }

    fn step(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) {
        self.memory.apply(step);
        let kind = step.action.kind();
        let moved = (step.action.spans().next()).filter(|_| kind != StepKind::Dispatch);
        let total = self.kinds.entry(kind).or_default();
        total.add(moved.map_or(0, |span| span.length));
        if let Some(&innermost) = self.open.last() {
            let scope = &mut self.scopes[innermost];
            scope.steps += 1;
            scope.dispatches += u64::from(kind == StepKind::Dispatch);
        }
        let supply = self.traffic.step(step, objects).and_then(Crossing::supply);
        match supply.filter(|supply| supply.file.is_none()) {
            Some(input) if input.role == Role::Input => self.inputs.add(input.target, input.step),
            Some(weights) => self.constants.add(weights.target.length),
            None => {}
        }
        match step.action {
            Action::HostRead { source } => self.host_reads.add(source, step.index),
            Action::Dispatch(launch) => {
                let kernel = launch.kernel.index;
                if kernel >= self.dispatches.len() {
                    self.dispatches.resize(kernel + 1, 0);
                }
                self.dispatches[kernel] += 1;
            }
            _ => {}
        }
    }
}
