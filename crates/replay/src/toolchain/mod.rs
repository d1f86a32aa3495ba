//! IREE's tools for making a capture: the ONNX importer, the compiler and the recorder.
//!
//! They run in the caller's working folder and get the model's path as it was given, because the
//! compiler writes that path into the executable. All that they make goes to a scratch folder,
//! which ends with the [`Toolchain`], as does a tool that is still running.

mod compile;
mod flags;
mod invocation;
mod onnx;
mod onnx_layers;
mod reproduce;
mod run;
mod target;

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{env, thread};

pub use self::compile::{Compilation, Compiled, ir_flags, phase_files, unmerged_file};
pub use self::invocation::{Invocation, Spelling};
pub use self::onnx::{Imported, ModelInput};
pub use self::onnx_layers::{OnnxInput, OnnxLayers};
pub use self::reproduce::target_flags;
pub use self::run::Ran;
pub use self::target::Target;
use crate::runner::{Supervisor, find};
use crate::{Ending, Error, OnSignal};

/// How long to wait for the status of a tool that has closed its output.
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// Why a tool did not do its work.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum ToolError {
    #[error("IREE's {} is neither beside this program nor on PATH", .0.name())]
    Missing(Tool),
    #[error("the program {} is not there", .0.display())]
    NotThere(PathBuf),
    #[error("{} {ending}{}", tool.name(), buried_error(log).unwrap_or_default())]
    Failed {
        tool: Tool,
        ending: Ending,
        /// All that it printed.
        log: String,
    },
    #[error("the run {ending} before its first dispatch, so no capture is written")]
    NothingRecorded {
        ending: Ending,
        /// All that the runtime printed.
        log: String,
    },
    #[error("it is compiled already, so the compiler's flags would change nothing")]
    CompiledAlready,
    #[error("halscope knows no target to compile for the device `{0}`")]
    UnknownDevice(String),
    #[error("this machine shows no AMD GPU, so its architecture is not known")]
    NoAmdGpu,
    #[error("ONNX Runtime cannot run it: {0}")]
    OnnxRuntime(String),
    #[error(transparent)]
    Process(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl ToolError {
    /// All that the tool printed, if one failed.
    pub fn log(&self) -> &str {
        match self {
            Self::Failed { log, .. } | Self::NothingRecorded { log, .. } => log,
            _ => "",
        }
    }
}

/// The first diagnostic of a log that fills more than a screen, to end a message with. It would
/// scroll away, since the compiler prints the whole kernel after it.
fn buried_error(log: &str) -> Option<String> {
    const SCREEN_LINES: usize = 24;
    const MAX_CHARACTERS: usize = 300;
    log.lines().nth(SCREEN_LINES)?;
    let (place, what) = log.lines().find_map(|line| line.split_once(": error: "))?;
    let whole = format!(", first at {place}: {what}");
    Some(whole.chars().take(MAX_CHARACTERS).collect())
}

type Result<T> = std::result::Result<T, ToolError>;

/// One of IREE's programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named after its program")]
pub enum Tool {
    ImportOnnx,
    Compile,
    Opt,
    RunModule,
    AsModule,
}

impl Tool {
    /// The name of its file.
    pub fn name(self) -> &'static str {
        match self {
            Self::ImportOnnx => "iree-import-onnx",
            Self::Compile => "iree-compile",
            Self::Opt => "iree-opt",
            Self::RunModule => "iree-run-module",
            Self::AsModule => "iree-as-module",
        }
    }
}

/// Where IREE is. By default each tool is beside this program or on `PATH`.
#[derive(Clone, Debug, Default)]
pub struct ToolPaths {
    /// `iree-compile`, or its folder. The other tools are looked for beside it first.
    pub compiler: Option<PathBuf>,
    /// `iree-run-replay`, or its folder. `iree-run-module` is looked for beside it first.
    pub runner: Option<PathBuf>,
}

impl ToolPaths {
    /// Where a tool is.
    pub fn find(&self, tool: Tool) -> Result<PathBuf> {
        let compiler = || named(Tool::Compile.name(), self.compiler.as_deref());
        let neighbours = match tool {
            Tool::RunModule | Tool::AsModule => [
                named(find::RUNNER, self.runner.as_deref())?,
                compiler().ok().flatten(),
            ],
            _ => [compiler()?, None],
        };
        let found = match (tool, neighbours) {
            (Tool::Compile, [Some(compiler), _]) => Some(compiler),
            (_, neighbours) => (neighbours.iter().flatten())
                .map(|neighbour| neighbour.with_file_name(tool.name()))
                .find(|beside| find::is_executable(beside))
                .or_else(|| find::program(tool.name(), None)),
        };
        let path = found.ok_or(ToolError::Missing(tool))?;
        Ok(find::behind_launcher(tool.name(), &path).unwrap_or(path))
    }
}

/// The Python of the environment that this program is installed in, or else the one on `PATH`.
pub fn python() -> Option<PathBuf> {
    let folder = find::own_folders().first()?;
    let names = ["python3", "python"];
    let beside = (names.iter().map(|name| folder.join(name))).find(|it| find::is_executable(it));
    beside.or_else(|| names.iter().find_map(|name| find::program(name, None)))
}

/// How a program failed, if it did.
pub fn failure_of(status: ExitStatus) -> Option<Ending> {
    let exited = Ending::Status(status.code().unwrap_or_default());
    (!status.success()).then(|| status.signal().map_or(exited, Ending::Signal))
}

/// The program `name`, if the user said where it is.
fn named(name: &str, given: Option<&Path>) -> Result<Option<PathBuf>> {
    let locate = |given| find::program(name, Some(given)).ok_or(ToolError::NotThere(given.into()));
    given.map(locate).transpose()
}

/// A flag such as `--module=` with its value, which need not be UTF-8.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([name.as_ref(), value.as_ref()])
}

/// Runs the tools, one at a time.
pub struct Toolchain {
    paths: ToolPaths,
    supervisor: Supervisor,
}

/// How a tool ended, and all that it printed.
struct Exit {
    failure: Option<Ending>,
    log: String,
}

impl Exit {
    /// What a tool printed that had to succeed and write `output`.
    fn made(self, tool: Tool, output: &Path) -> Result<String> {
        let Self { failure, log } = self;
        match failure.or_else(|| (!output.exists()).then_some(Ending::Status(0))) {
            Some(ending) => Err(ToolError::Failed { tool, ending, log }),
            None => Ok(log),
        }
    }
}

/// A tool that has been started, and what it has printed so far.
struct Running {
    output: PipeReader,
    log: Vec<u8>,
}

impl Running {
    /// Whether the tool has closed its output. This does not wait.
    fn has_ended(&mut self) -> io::Result<bool> {
        match self.output.read_to_end(&mut self.log) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
            read => read.map(|_| true),
        }
    }
}

impl Toolchain {
    /// Makes the scratch folder, in `TMPDIR`.
    pub fn new(paths: &ToolPaths, on_signal: OnSignal) -> Result<Self> {
        Ok(Self {
            paths: paths.clone(),
            supervisor: Supervisor::new(&env::temp_dir(), on_signal)?,
        })
    }

    /// The path of a scratch file.
    pub fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.supervisor.folder().join(name)
    }

    fn command(&self, tool: Tool) -> Result<Command> {
        self.paths.find(tool).map(Command::new)
    }

    fn execute(&self, command: Command) -> Result<Exit> {
        self.wait(self.start(command)?)
    }

    fn start(&self, command: Command) -> Result<Running> {
        let path = command.get_program().into();
        let spawned = self.supervisor.spawn(command);
        Ok(Running {
            output: spawned.map_err(|error| Error::Spawn { path, error })?,
            log: Vec::new(),
        })
    }

    fn wait(
        &self,
        Running {
            mut output,
            mut log,
        }: Running,
    ) -> Result<Exit> {
        rustix::io::ioctl_fionbio(&output, false).map_err(io::Error::from)?;
        output.read_to_end(&mut log)?;
        let status = loop {
            match self.supervisor.status()? {
                Some(status) => break status,
                None => thread::sleep(POLL_INTERVAL),
            }
        };
        Ok(Exit {
            failure: failure_of(status),
            log: String::from_utf8_lossy(&log).into_owned(),
        })
    }

    /// Runs a tool that must succeed and write `output`, and returns what it printed.
    fn make(&self, tool: Tool, command: Command, output: &Path) -> Result<String> {
        self.execute(command)?.made(tool, output)
    }
}
