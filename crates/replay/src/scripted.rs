//! An executor for unit tests, which need no IREE.

use std::io::Write as _;
use std::sync::{Arc, Mutex};

use halscope_analysis::Program;
use halscope_capture::Capture;
use halscope_rewrite::Moment;
use halscope_testkit::capture::{Builder, UNORDERED, range};

use crate::execute::{Execution, Executor, Stopped};
use crate::plan::Plan;
use crate::tensors::Guesser;
use crate::{Ending, Replay, Result, Values};

pub(crate) const TENSOR_LENGTH: u64 = 16;
/// The step of a [`chain`]'s first dispatch, which follows an allocation.
pub(crate) const FIRST_DISPATCH: u64 = 1;
pub(crate) const CRASH: Ending = Ending::Signal(signal_hook::consts::SIGSEGV);

/// A capture whose dispatches all rewrite one `4xf32`, which the host then reads.
pub(crate) fn chain(dispatches: u64, with_barriers: bool) -> Vec<u8> {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("main_dispatch_0_elementwise_4_f32", 0, 1)]);
    let buffer = builder.allocate(TENSOR_LENGTH);
    let commands = builder.begin(true, 0);
    for _ in 0..dispatches {
        let binding = range(buffer, 0, TENSOR_LENGTH);
        builder.dispatch(commands, (executable, 0), &[], &[binding]);
        if with_barriers {
            builder.barrier(commands);
        }
    }
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.host_read(buffer, 0, TENSOR_LENGTH);
    builder.finish()
}

pub(crate) fn floats(values: [f32; 4]) -> Vec<u8> {
    values.map(f32::to_le_bytes).concat()
}

/// What the tensor holds after so many dispatches, unless a script says otherwise.
pub(crate) fn counting(dispatches_done: u64) -> Vec<u8> {
    floats([dispatches_done as f32; 4])
}

/// One execution, as a script sees it.
#[derive(Clone, Copy)]
pub(crate) struct Run<'p> {
    /// How many came before it.
    pub(crate) number: usize,
    pub(crate) plan: &'p Plan,
}

type Memory = dyn Fn(Run<'_>, u64) -> Vec<u8> + Send + Sync;
type Deaths = dyn Fn(Run<'_>) -> Option<(u64, Ending)> + Send + Sync;

/// Says what each execution of a [`chain`] computes and where it dies, and keeps the plans.
#[derive(Clone)]
pub(crate) struct Script {
    memory: Arc<Memory>,
    deaths: Arc<Deaths>,
    plans: Arc<Mutex<Vec<Plan>>>,
}

impl Default for Script {
    fn default() -> Self {
        Self::memory(|_, dispatches_done| counting(dispatches_done))
    }
}

impl Script {
    /// `memory` gives the tensor's bytes after a number of dispatches.
    pub(crate) fn memory(memory: impl Fn(Run<'_>, u64) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self {
            memory: Arc::new(memory),
            deaths: Arc::new(|_| None),
            plans: Arc::default(),
        }
    }

    /// `deaths` gives the step that a run dies in, and how.
    pub(crate) fn deaths(
        deaths: impl Fn(Run<'_>) -> Option<(u64, Ending)> + Send + Sync + 'static,
    ) -> Self {
        Self {
            deaths: Arc::new(deaths),
            ..Self::default()
        }
    }

    pub(crate) fn plans(&self) -> Vec<Plan> {
        self.plans.lock().unwrap().clone()
    }

    pub(crate) fn replay<'a>(&self, capture: &'a [u8], scratch_limit: u64) -> Replay<'a> {
        let capture = Capture::parse(capture).unwrap();
        let program = Program::of(&capture);
        assert_eq!(program.blocker, None);
        Replay {
            guesser: Guesser::new(&program),
            program,
            devices: vec!["script".into()],
            caveats: Vec::new(),
            release: Arc::new(|| {}),
            capture,
            files: Default::default(),
            scratch_limit,
            checkpoints: Vec::new(),
            unordered: Default::default(),
            original: None,
            returned: Default::default(),
            timing_method: Default::default(),
            executor: Box::new(self.clone()),
        }
    }
}

impl Executor for Script {
    fn start(&self, replay: &Replay<'_>, plan: &Plan) -> Result<Box<dyn Execution>> {
        let mut plans = self.plans.lock().unwrap();
        let number = plans.len();
        plans.push(plan.clone());
        let run = Run { number, plan };
        let (death, order) = ((self.deaths)(run), replay.order(plan.variant));
        let position = |step| {
            (0..)
                .find(|&at| order.step_in_place_of(at) == step)
                .unwrap()
        };

        // A file of no bytes cannot be mapped.
        let mut file = tempfile::tempfile()?;
        file.set_len(plan.saved_bytes + 1)?;
        let mut stopped = None;
        for (probes_passed, probe) in plan.probes.iter().enumerate() {
            let steps_done = match probe.moment {
                Moment::Before(step) => position(step),
                Moment::After(step) => position(step) + 1,
            };
            if let Some((_, ending)) = death.filter(|&(step, _)| position(step) < steps_done) {
                stopped = Some(Stopped {
                    ending,
                    probes_passed,
                    log: String::new(),
                });
                break;
            }
            let dispatches_done = steps_done.saturating_sub(FIRST_DISPATCH);
            let memory = (self.memory)(run, dispatches_done.min(replay.program.dispatch_count()));
            for (span, _) in &probe.saves {
                file.write_all(&memory[span.offset as usize..span.end() as usize])?;
            }
        }
        let values = Values::map(&file)?;
        Ok(Box::new(Finished { values, stopped }))
    }
}

struct Finished {
    values: Values,
    stopped: Option<Stopped>,
}

impl Execution for Finished {
    fn wait(&mut self, probe: Option<usize>) -> Result<Option<Stopped>> {
        let is_short = |stopped: &Stopped| probe.is_none_or(|p| p >= stopped.probes_passed);
        Ok(self.stopped.clone().filter(is_short))
    }

    fn values(&self) -> &Values {
        &self.values
    }
}
