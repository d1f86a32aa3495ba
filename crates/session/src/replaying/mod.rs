//! The questions that are answered by executing the capture.

mod bug_report;
mod explain;
mod grounds;
mod guesses;
mod isolate;
mod options;
mod run;
mod shake;
mod summary;
mod trace;
mod traced;
mod verify;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, io};

use halscope_analysis::{Action, Event, FailedCalls, Readback, Selector, interpret};
use halscope_replay::{Caveat, Cleanup, Failure, Options, Replay};
use halscope_rewrite::Locator;
use self_cell::self_cell;

pub use self::bug_report::{BugReport, Trial};
pub use self::explain::{
    Cause, ExplainOptions, ExplainedElement, Explanation, Hazard, Hazards, OperandElement,
    Operation, OutOfRange, Supplier, Term,
};
pub use self::grounds::mismatch_lines;
pub use self::guesses::Guesses;
pub use self::isolate::{DispatchChoice, Reproducer};
pub use self::options::ReplayOptions;
pub use self::run::{Run, RunError, RunOptions, RunResult};
pub use self::shake::{Shake, ShakeFinding};
pub use self::summary::{Located, Place, RunFailure, TensorLayout, TensorSummary};
pub use self::trace::{SearchVerdict, Trace, TraceOptions};
pub use self::traced::{HeldValues, ReadTensor, SearchHit, TracedDispatch, WrittenTensor};
pub use self::verify::{VerdictCounts, Verification, VerifiedDispatch, VerifyOptions};
use crate::{Damage, Error, ReplayError, Result, Session, cleanup};

self_cell!(
    struct OwnedReplay {
        owner: Session,
        #[not_covariant]
        dependent: Replay,
    }
);

/// A capture that is ready to run. Clones share it, and any thread may ask it questions.
#[derive(Clone)]
pub struct Replayer {
    replay: Arc<OwnedReplay>,
    /// Every path that a substitution may name.
    substitutes: Arc<[PathBuf]>,
    /// The id of each executable that is replaced. `None` stands for all.
    substituted: Arc<[Option<u64>]>,
    locator: Locator,
}

impl Session {
    /// Checks the capture, finds its files and the runner, and chooses devices. Nothing runs yet.
    pub fn replay(&self, options: &ReplayOptions) -> Result<Replayer> {
        let session = self.clone();
        let resolved = Options {
            runner: options.runner.clone(),
            runner_arguments: options.all_runner_arguments(),
            devices: options.devices.clone(),
            ir: self.ir()?,
            locator: self.locator(&options.remaps),
            original: self.plain_file(),
            timeout: options.timeout,
            scratch: env::temp_dir(),
            scratch_limit: options.scratch_limit,
            progress: (options.on_progress.clone()).unwrap_or_else(|| Arc::new(|_| {})),
            release: Arc::new(move || session.input().release(session.input())),
            on_signal,
        };
        let replay = OwnedReplay::try_new(self.clone(), |session| {
            Replay::new(session.capture()?, resolved).map_err(|error| Error::Replay {
                name: session.name(),
                error: Box::new(error),
            })
        })?;
        Ok(Replayer {
            replay: Arc::new(replay),
            substitutes: options.substitute_paths().collect(),
            substituted: options.substituted_ids().collect(),
            locator: self.locator(&options.remaps),
        })
    }
}

/// Registers a child process or scratch folder of `replay` for [`cleanup`], until the returned
/// guard is dropped.
pub(crate) fn on_signal(
    start: &mut dyn FnMut() -> io::Result<Cleanup>,
) -> io::Result<Box<dyn Send>> {
    let ((), guard) = cleanup::guarded(|| Ok(((), start()?)))?;
    Ok(Box::new(guard))
}

impl Replayer {
    /// Lends the replay, which borrows from the session.
    pub fn with<'s, T>(&'s self, ask: impl for<'a> FnOnce(&'s Replay<'a>) -> T) -> T {
        self.replay.with_dependent(|_, replay| ask(replay))
    }

    /// The capture.
    pub fn session(&self) -> &Session {
        self.replay.borrow_owner()
    }

    pub(crate) fn locator(&self) -> &Locator {
        &self.locator
    }

    /// Whether other code runs in place of this executable's.
    pub(crate) fn is_substituted(&self, executable: u64) -> bool {
        (self.substituted.iter()).any(|id| id.is_none_or(|id| id == executable))
    }

    /// The devices that it runs on.
    pub fn devices(&self) -> &[String] {
        self.with(|replay| &replay.devices[..])
    }

    /// The ways in which a replay departs from the capture.
    pub fn caveats(&self) -> &[Caveat] {
        self.with(|replay| &replay.caveats[..])
    }

    /// Whether the compiler's IR is known.
    pub fn has_ir(&self) -> bool {
        self.with(|replay| replay.program.ir().is_some())
    }

    /// How many steps are run.
    pub fn step_count(&self) -> u64 {
        self.with(|replay| replay.program.steps)
    }

    /// How many dispatches are run.
    pub fn dispatch_count(&self) -> u64 {
        self.with(|replay| replay.program.dispatch_count())
    }

    /// Where the host reads each of the program's results.
    pub fn results(&self) -> &[Readback] {
        self.with(|replay| replay.readbacks())
    }

    /// The failed call that ended the recording, if one did. A replay passes over it.
    pub fn recorded_failure(&self) -> Option<FailedCalls> {
        self.with(|replay| replay.program.run.failure())
    }

    /// All that is wrong with the file.
    pub fn damage(&self) -> Result<Vec<Damage>> {
        self.with(|replay| self.session().damage(replay.program.run.damage.as_ref()))
    }

    /// A warning for each way in which the file is damaged, and one if the recorded run failed.
    /// With any of these, what is replayed may not be the whole run.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let name = self.session().name();
        let damage = self.damage()?.into_iter().map(|it| format!("{name}: {it}"));
        let failure = self.recorded_failure().map(|it| format!("{name}: {it}"));
        Ok(damage.chain(failure).collect())
    }

    /// The files that no output may replace: the capture, its weights and substituted executables.
    pub fn inputs(&self) -> Vec<&Path> {
        let mut paths: Vec<&Path> = self.with(|replay| replay.external_files().collect());
        paths.push(self.session().path());
        paths.extend(self.substitutes.iter().map(PathBuf::as_path));
        paths
    }

    /// A step, with its index and kernel if it is a dispatch.
    pub fn place(&self, step: u64) -> Place {
        self.with(|replay| {
            let dispatch = replay.program.dispatch_at(step);
            Place {
                step,
                dispatch: dispatch.as_ref().map(|dispatch| dispatch.index),
                kernel: dispatch.map(|dispatch| replay.program.kernel_name(&dispatch).to_owned()),
            }
        })
    }

    /// A dispatch as its [`Place`], or `step 3 (copy b1[0..4] -> b2[0..4])`.
    pub fn step_text(&self, step: u64) -> String {
        let place = self.place(step);
        if place.dispatch.is_some() {
            return place.to_string();
        }
        let described = self.with(|replay| {
            let stopped = interpret(replay.capture(), |event, _| match event {
                Event::Step(found) if found.index == step => Err(describe(&found.action)),
                _ => Ok(()),
            });
            stopped.err()
        });
        described.map_or(place.to_string(), |action| format!("{place} ({action})"))
    }

    /// `the runner crashed (SIGSEGV) in dispatch 1 (step 7)  kernel main_dispatch_1`.
    fn failure_text(&self, failure: &Failure) -> String {
        match failure.step() {
            Some(step) => format!("the runner {} in {}", failure.ending, self.step_text(step)),
            None => failure.to_string(),
        }
    }

    /// The error of a replay that ended early, with the place that the runner died in.
    pub fn error(&self, error: ReplayError) -> Error {
        let name = self.session().name();
        let ReplayError::Failed(failure) = error else {
            let error = Box::new(error);
            return Error::Replay { name, error };
        };
        Error::RunnerDied {
            name,
            message: self.failure_text(&failure),
            ending: failure.ending,
            at: failure.step().map(|step| Box::new(self.place(step))),
            devices: self.devices().into(),
            log: failure.log,
        }
    }

    /// For each dispatch, whether `selector` chooses it. Choosing none is an error.
    pub(crate) fn choose(&self, selector: &Selector) -> Result<Vec<bool>> {
        let chosen = self.with(|replay| replay.program.select(replay.capture(), selector));
        self.ensure_chosen(chosen.iter().filter(|&&is| is).count(), selector)?;
        Ok(chosen)
    }

    /// It is an error if a selector has chosen no dispatch.
    pub fn ensure_chosen(&self, chosen: usize, selector: &Selector) -> Result<()> {
        if chosen > 0 || selector.is_everything() {
            return Ok(());
        }
        Err(Error::NothingChosen {
            name: self.session().name(),
            count: self.dispatch_count(),
            selector: Box::new(selector.clone()),
        })
    }

    /// It is an error to ask for operands without IR.
    pub fn ensure_operands_known(&self) -> Result<()> {
        let name = self.session().name();
        (self.has_ir().then_some(())).ok_or(Error::UnknownOperands { name })
    }

    /// Why a replay ended early. It has a place only if the program is to blame.
    pub fn failure(&self, error: &ReplayError) -> RunFailure {
        match error {
            ReplayError::Failed(failure) => self.program_failure(failure),
            other => RunFailure {
                message: other.to_string(),
                at: None,
            },
        }
    }

    /// A death of the runner that has repeated.
    pub(crate) fn program_failure(&self, failure: &Failure) -> RunFailure {
        RunFailure {
            message: self.failure_text(failure),
            at: failure.step().map(|step| self.place(step)),
        }
    }
}

impl fmt::Debug for Replayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Replayer").field(self.session()).finish()
    }
}

fn describe(action: &Action<'_, '_>) -> String {
    let spans: Vec<String> = action.spans().map(|span| span.to_string()).collect();
    let joint = match action {
        Action::Copy { .. } => " -> ",
        _ => " ",
    };
    format!("{} {}", action.kind().name(), spans.join(joint))
}
