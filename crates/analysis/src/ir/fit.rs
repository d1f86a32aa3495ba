//! Whether IR is of the build that a capture recorded.
//!
//! This is hard because a contradiction has two possible causes. IR of another build would give
//! tensors that look right and are not, so it must be refused. But the capture may be faulty, and
//! then `check` needs the IR to report that. The buffers tell the two apart: a faulty dispatch has
//! as much memory as the IR allots, and only binds it wrongly.
//!
//! Workgroups are no evidence, since the compiler chooses them after this phase.

use foldhash::{HashMap, HashSet};
use halscope_capture::Capture;

use super::host::Site;
use super::parameters::FileReads;
use super::sites::{Completeness, Matcher, RecordedDispatch, Sites};
use super::{Coverage, ModuleIr};
use crate::name::numbered_stem;
use crate::{Action, Event, Launch, Objects, Span, Step, Submission, walk};

/// IR is of another build than a capture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is of another build: the kernel `{kernel}` does not fit, since {reason}")]
pub struct Misfit {
    /// The first kernel that shows it.
    pub kernel: String,
    /// What the two disagree on.
    pub reason: String,
}

/// What the pass over a capture finds out about IR that fits.
pub(super) struct Fit {
    pub(super) sites: Sites,
    pub(super) coverage: Coverage,
    pub(super) file_reads: FileReads,
    /// By index, the executable of each kernel that is dispatched and is of another module.
    pub(super) foreign: HashMap<usize, u64>,
}

pub(super) fn fit(ir: &ModuleIr, capture: &Capture<'_>) -> Result<Fit, Misfit> {
    let mut fitter = Fitter {
        ir,
        matcher: Matcher::new(&ir.host),
        batches: HashMap::default(),
        open: None,
        kernels: HashMap::default(),
        foreign: HashMap::default(),
        first_kernel: None,
        file_reads: FileReads::default(),
        misfit: None,
        misfit_unless_isolated: None,
        completeness: Completeness::Whole,
    };
    let run = walk(capture, |event, objects| match event {
        _ if fitter.misfit.is_some() => {}
        Event::Submit(submission) => fitter.submit(submission),
        Event::Step(step) => fitter.step(step, objects),
        Event::Complete(submission) => fitter.complete(submission, objects),
        _ => {}
    });
    let completeness = match fitter.completeness {
        Completeness::MaybeIsolated if run.dispatches > 1 => Completeness::MaybeCut,
        completeness => completeness,
    };
    let unless_isolated =
        (fitter.misfit_unless_isolated).filter(|_| completeness != Completeness::MaybeIsolated);
    if let Some(misfit) = unless_isolated.or(fitter.misfit) {
        return Err(misfit);
    }
    let is_in_ir = |name: &String| ir.module.kernel(name).is_some();
    if let Some(kernel) = (fitter.first_kernel).filter(|_| !fitter.kernels.keys().any(is_in_ir)) {
        let reason = "the IR has neither it nor any other kernel that is dispatched".to_owned();
        return Err(Misfit { kernel, reason });
    }
    let coverage = Coverage {
        kernels: fitter.kernels.len() as u64,
        covered: fitter
            .kernels
            .values()
            .filter(|&&is_covered| is_covered)
            .count() as u64,
    };
    Ok(Fit {
        sites: fitter.matcher.finish(completeness),
        coverage,
        file_reads: fitter.file_reads,
        foreign: fitter.foreign,
    })
}

struct Fitter<'i> {
    ir: &'i ModuleIr,
    matcher: Matcher<'i>,
    /// By command buffer that has been submitted, its batch. None if it has no dispatches.
    batches: HashMap<u64, Option<usize>>,
    /// The dispatches of the submission under way, if that is the first of its command buffer.
    open: Option<(Vec<RecordedDispatch>, Vec<BindingFacts>)>,
    /// By name, whether the IR gives the tensors of each of the kernel's dispatches.
    kernels: HashMap<String, bool>,
    foreign: HashMap<usize, u64>,
    first_kernel: Option<String>,
    file_reads: FileReads,
    misfit: Option<Misfit>,
    /// The first contradiction in the lengths of bindings. It does not count for an isolated
    /// dispatch, whose bindings have been trimmed.
    misfit_unless_isolated: Option<Misfit>,
    /// What the capture would be if it ended here.
    completeness: Completeness,
}

/// What it takes to tell a dispatch that is faulty from one of another build.
struct BindingFacts {
    /// For each binding, the bytes from its start to the end of its buffer.
    room: Vec<u64>,
    /// Whether `check` has a finding about its bindings.
    is_faulty: bool,
}

impl Fitter<'_> {
    fn submit(&mut self, submission: &Submission<'_>) {
        let known = (submission.command_buffer).and_then(|id| self.batches.get(&id));
        self.open = known.is_none().then(Default::default);
        if let Some(&Some(batch)) = known {
            self.matcher.repeat(batch);
            self.completeness = Completeness::Whole;
        }
    }

    fn step<'a>(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) {
        if self.completeness == Completeness::MaybeCut {
            self.completeness = Completeness::Whole;
        }
        if let Action::FileRead { file, target, .. } = step.action {
            (self.file_reads.entry(file).or_default()).push((step.record, target.length));
        }
        let (Action::Dispatch(launch), Some(_)) = (step.action, &self.open) else {
            return;
        };
        if !self.ir.loads(launch.kernel.executable) {
            (self.foreign).insert(launch.kernel.index, launch.kernel.executable);
            return;
        }
        let size = |span: &Span| objects.buffer(span.buffer).map(|buffer| buffer.size);
        let room = |span: &Span| size(span).map_or(u64::MAX, |n| n.saturating_sub(span.offset));
        let is_outside =
            |span: &Span| span.length > 0 && size(span) < Some(span.end()) || span.buffer == 0;
        let command = RecordedDispatch {
            record: step.record,
            kernel: launch.kernel.name.to_string(),
            constants: launch.constants().collect(),
            lengths: launch.bindings.iter().map(|span| span.length).collect(),
        };
        let overrun = self.ir.overrun(&launch);
        let bindings = BindingFacts {
            room: launch.bindings.iter().map(room).collect(),
            is_faulty: overrun.is_some() || launch.bindings.iter().any(is_outside),
        };
        let kernel = &command.kernel;
        // Without sites, only a kernel's static sizes say how large its buffers should be.
        let too_large = overrun.filter(|overrun| {
            command.constants.is_empty()
                && self.ir.host.sites_of(kernel).is_empty()
                && overrun.access.view.hull().end > bindings.room[overrun.access.binding]
        });
        let reason = (self.kernel_misfit(&launch, objects))
            .or(too_large.map(|overrun| format!("in the IR it {overrun}")));
        if let Some(reason) = reason {
            let kernel = kernel.clone();
            self.misfit = Some(Misfit { kernel, reason });
        }
        let is_covered = self.ir.accesses(kernel, &command.constants).is_some();
        *self.kernels.entry(kernel.clone()).or_insert(true) &= is_covered;
        self.first_kernel.get_or_insert_with(|| kernel.clone());
        self.open
            .get_or_insert_default()
            .extend([(command, bindings)]);
    }

    fn complete(&mut self, submission: &Submission<'_>, objects: &Objects<'_>) {
        let Some((commands, bindings)) = self.open.take() else {
            return;
        };
        let mut batch = None;
        if !commands.is_empty() {
            batch = Some(self.matcher.add(commands));
            self.compare_with_sites(&bindings);
            let has_slots = (submission.command_buffer)
                .and_then(|id| objects.command_buffer(id))
                .is_some_and(|commands| commands.object.binding_capacity > 0);
            self.completeness = match batch == Some(0) && !has_slots {
                true => Completeness::MaybeIsolated,
                false => Completeness::MaybeCut,
            };
        }
        (self.batches).extend(submission.command_buffer.map(|id| (id, batch)));
    }

    /// Why the launched kernel is not the IR's: it has other arguments there, or another name.
    fn kernel_misfit(&self, launch: &Launch<'_, '_>, objects: &Objects<'_>) -> Option<String> {
        let name = &*launch.kernel.name;
        let Some(kernel) = self.ir.module.kernel(name) else {
            let is_new = !self.kernels.contains_key(name);
            let sibling = is_new.then(|| self.sibling(name, objects)).flatten()?;
            return Some(format!("the IR has `{sibling}` in its place"));
        };
        let in_ir = (kernel.binding_count(), kernel.constant_count());
        let given = (launch.bindings.len(), launch.constants().count());
        // A dispatch that only contradicts its own executable is a fault of the capture.
        let declared = (launch.kernel.function).map(|function| {
            (
                function.binding_count.into(),
                function.constant_count.into(),
            )
        });
        (given != in_ir && declared != Some(in_ir)).then(|| {
            format!(
                "it takes {} bindings and {} constants, and in the IR {} and {}",
                given.0, given.1, in_ir.0, in_ir.1
            )
        })
    }

    /// The kernel that has the same number in the IR as `name`, and that the capture does not load.
    fn sibling(&self, name: &str, objects: &Objects<'_>) -> Option<String> {
        let number = numbered_stem(name)?;
        let loaded: HashSet<&str> = objects.kernels().iter().map(|k| &*k.name).collect();
        (self.ir.module.kernels().map(|kernel| kernel.name()))
            .find(|other| numbered_stem(other) == Some(number) && !loaded.contains(other))
            .map(str::to_owned)
    }

    /// Notes a misfit if the IR dispatches a kernel of the new batch, but nowhere with the recorded
    /// constants and lengths.
    fn compare_with_sites(&mut self, bindings: &[BindingFacts]) {
        let host = &self.ir.host;
        for (command, bindings) in self.matcher.unmatched().iter().zip(bindings) {
            let sites = (host.sites_of(&command.kernel).iter()).map(|&site| &host.sites[site]);
            // A wrong number of bindings or constants is for `kernel_misfit` to judge.
            let sites = sites.filter(|site| {
                site.lengths.len() == command.lengths.len()
                    && site.constants.len() == command.constants.len()
            });
            let has_room = |site: &Site| {
                let mut lengths = site.lengths.iter().zip(&bindings.room);
                lengths.all(|(&length, &room)| length <= Some(room))
            };
            if sites.clone().next().is_none()
                || sites.clone().any(|site| command.is_from(site))
                || bindings.is_faulty && sites.clone().any(has_room)
            {
                continue;
            }
            let (slot, given) = match sites.clone().any(|site| command.has_constants_of(site)) {
                true => (
                    &mut self.misfit_unless_isolated,
                    format!("bindings of {:?} bytes", command.lengths),
                ),
                false => (
                    &mut self.misfit,
                    format!("the constants {:?}", command.constants),
                ),
            };
            slot.get_or_insert_with(|| Misfit {
                kernel: command.kernel.clone(),
                reason: format!("it is dispatched with {given}, and nowhere so in the IR"),
            });
            if self.misfit.is_some() {
                return;
            }
        }
    }
}
