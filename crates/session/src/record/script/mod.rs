//! From a Python program's calls of `iree.runtime` to a capture.
//!
//! This is hard because that runtime cannot record, and the program must run unchanged, with
//! whatever state it carries from call to call. So a watcher inside Python notes the calls in a
//! [journal], a [driver] makes them again under IREE's recorder, and a replay of the capture shows
//! whether it gives what the program got.

mod driver;
mod journal;
mod launch;
mod modules;
mod warning;

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};
use std::{env, fs};

use halscope_analysis::{Action, Event, Run, walk};
use halscope_capture::Capture;
use halscope_replay::Ending;
use halscope_replay::toolchain::{Invocation, Ran, Toolchain, ir_flags, python};
use halscope_rewrite::{StoredIr, StoredResult};

use self::driver::{Driver, Expected};
pub use self::journal::CallName;
use self::journal::Journal;
use self::modules::Modules;
pub use self::warning::Warning;
use super::raw::RawCapture;
use super::{Progress, RecordFailure, tool_failed};
use crate::ir::GivenIr;
use crate::replaying::on_signal;
use crate::{
    Error, Input, OutputFile, ReplayOptions, Result, Scratch, Session, Tool, ToolError, ToolPaths,
};

/// How to record a Python program.
#[derive(Clone, Debug, Default)]
pub struct ScriptOptions {
    /// The IR to store, for a program that loads one module and does not compile it.
    pub ir: Option<PathBuf>,
    /// Where IREE is. By default the runtime's programs are those of the program's `iree.runtime`.
    pub tools: ToolPaths,
    /// Replace the output if it exists.
    pub replace: bool,
}

/// The capture of a Python program.
#[derive(Clone, Debug)]
pub struct RecordedScript {
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// How many steps it has.
    pub steps: u64,
    /// How many of them are dispatches.
    pub dispatches: u64,
    /// How many of the program's calls it holds.
    pub calls: u64,
    /// The devices that it ran on.
    pub devices: Vec<String>,
    /// The modules whose tensors will be guessed.
    pub without_ir: Vec<String>,
    /// Whether a replay gave each of those calls' results as the program got it, bit for bit.
    pub is_faithful: bool,
    /// Where it falls short of the program.
    pub warnings: Vec<Warning>,
    /// How making the calls again went wrong, if it did.
    pub failure: Option<RecordFailure>,
}

/// A recording that is under way. Dropping it leaves nothing behind.
pub struct Recording {
    /// What to call the program in a message.
    name: String,
    journal: Scratch,
    output: OutputFile,
    given: Option<GivenIr>,
    tools: ToolPaths,
}

/// Runs `script` with `arguments`, and writes the capture of its calls to `path`.
///
/// A script that fails is no error if it made a call: that is written, and the answer says so.
pub fn record_script(
    script: &Path,
    arguments: &[OsString],
    path: &Path,
    options: &ScriptOptions,
    on_progress: &dyn Fn(Progress<'_>),
) -> Result<RecordedScript> {
    Input::open(script)?;
    let recording = Recording::start(Input::name(script), path, &[script], options)?;
    let python = python().ok_or(Error::NoPython)?;
    let ending = launch::run(&python, script, arguments, recording.journal())?;
    recording.finish(ending, on_progress)
}

impl Recording {
    /// Refuses all that can be refused before the program runs. `inputs` are never replaced.
    pub fn start(
        name: String,
        path: &Path,
        inputs: &[&Path],
        options: &ScriptOptions,
    ) -> Result<Self> {
        let read = |ir| GivenIr::read(ir, &options.tools);
        let given = options.ir.as_deref().map(read).transpose()?;
        let ir_files = given.iter().flat_map(|ir| &ir.files).map(PathBuf::as_path);
        let inputs = Vec::from_iter(inputs.iter().copied().chain(ir_files));
        let output = OutputFile::create(path, options.replace, &inputs)?;
        // The program may change its working folder.
        let journal = Scratch::inside(&absolute(env::temp_dir())?)?;
        fs::write(journal.path().join("ir-flags"), ir_flags().join("\n"))?;
        Ok(Self {
            name,
            journal,
            output: output.compressed_if_named_so()?,
            given,
            tools: options.tools.clone(),
        })
    }

    /// The folder for the watcher to write to.
    pub fn journal(&self) -> &Path {
        self.journal.path()
    }

    /// Makes the calls again and writes the capture. `ending` is how the program failed, if it did.
    pub fn finish(
        mut self,
        ending: Option<Ending>,
        on_progress: &dyn Fn(Progress<'_>),
    ) -> Result<RecordedScript> {
        let journal = Journal::read(self.journal())?;
        let mut warnings = Warning::of_left_out(&journal.left_out);
        let Some(context) = journal
            .calls
            .first()
            .and_then(|call| journal.contexts.get(&call.context))
        else {
            let why = (warnings.into_iter().next()).or(ending.map(Warning::ScriptFailed));
            return Err(Error::NoCalls {
                name: self.name,
                why: why.map(|why| why.to_string()),
            });
        };
        warnings.extend(ending.map(Warning::ScriptFailed));
        if self.tools.runner.is_none() && context.tools.join(Tool::RunModule.name()).exists() {
            self.tools.runner = Some(context.tools.clone());
        }
        let failed = |error| tool_failed(&self.name, error);

        on_progress(Progress::Started(Tool::RunModule));
        let toolchain = Toolchain::new(&self.tools, on_signal).map_err(failed)?;
        let modules = Modules::of(&journal, &toolchain)?;
        let driver = Driver::of(&journal.calls, &modules.names)?;
        let ran = call_again(&toolchain, &journal, &context.devices, &modules, &driver)
            .map_err(failed)?;
        if ran.failure.is_none() && !ran.remarks().is_empty() {
            on_progress(Progress::Printed(&ran.remarks()));
        }

        on_progress(Progress::Saving);
        if modules.are_several() && self.given.take().is_some() {
            let why = "it is not clear which of the script's modules the given IR is of";
            warnings.push(Warning::IrRefused(why.to_owned()));
        }
        let raw = RawCapture::open(&self.name, &ran, self.given.take())?;
        let capture = raw.session.capture()?;
        let (run, results) = results(&capture, &driver.expected);
        let (ir, without_ir) = match raw.session.given_ir() {
            Ok(Some(given)) => (given.clone(), Vec::new()),
            // The program has run by now, and its calls are worth keeping.
            Err(error) => {
                warnings.push(Warning::IrRefused(error.to_string()));
                modules.ir(&run.objects)?
            }
            Ok(None) => modules.ir(&run.objects)?,
        };
        // The capture is staged so that the check replays the same bytes that the user gets.
        let staged = toolchain.scratch("staged.ireereplay");
        let ir = StoredIr { results, ..ir }.encode()?;
        raw.write(Some(ir), &mut fs::File::create(&staged)?)?;
        let session = Session::open(&staged, &Default::default())?;
        warnings.extend(
            session
                .ir_fault()
                .map(|fault| Warning::IrRefused(fault.to_string())),
        );
        let mut is_faithful = false;
        if raw.is_complete() {
            let options = ReplayOptions {
                runner: self.tools.runner.clone(),
                devices: context.devices.clone(),
                ..Default::default()
            };
            let checked = check(&session, &options, &journal, &driver.expected);
            is_faithful = matches!(checked, Ok(None));
            warnings.extend(checked.unwrap_or_else(|why| Some(Warning::Unchecked(why))));
        }
        std::io::copy(&mut fs::File::open(&staged)?, &mut self.output)?;
        Ok(RecordedScript {
            size: self.output.commit()?,
            steps: raw.steps,
            dispatches: raw.dispatches,
            calls: journal.calls.len() as u64,
            devices: context.devices.clone(),
            without_ir,
            is_faithful,
            warnings,
            failure: raw.failure.clone(),
        })
    }
}

fn call_again(
    toolchain: &Toolchain,
    journal: &Journal,
    devices: &[String],
    modules: &Modules<'_>,
    driver: &Driver<'_>,
) -> Result<Ran, ToolError> {
    let source = toolchain.scratch("driver.vmasm");
    fs::write(&source, driver.text())?;
    let assembled = toolchain.assemble(&source)?;
    let files = Vec::from_iter(
        modules
            .files
            .iter()
            .chain([&assembled])
            .map(PathBuf::as_path),
    );
    let (mut invocation, mut embeds_archives) = (Invocation::default(), false);
    for archive in &journal.archives {
        let own = archive.path.as_ref().filter(|path| path.exists());
        embeds_archives |= own.is_none();
        let path = own.unwrap_or(&archive.copy).as_os_str();
        (invocation.parameters).push(OsString::from_iter([
            archive.scope.as_ref(),
            "=".as_ref(),
            path,
        ]));
    }
    let mut ran = toolchain.record(&files, Some("main"), devices, &invocation, embeds_archives)?;
    ran.log = driver::without_reads(&ran.log);
    Ok(ran)
}

/// Finds the buffer of each result: the staging buffers that the driver had the host read. Those that
/// a module reads for itself are told apart by being allocated on the queue.
fn results<'a>(capture: &Capture<'a>, expected: &[Expected<'_>]) -> (Run<'a>, Vec<StoredResult>) {
    let mut buffers = Vec::new();
    let run = walk(capture, |event, objects| {
        if let Event::Step(step) = event
            && let Action::HostRead { source } = step.action
            && (objects.buffer(source.buffer)).is_some_and(|it| it.staging && !it.queued)
        {
            buffers.push(source.buffer);
        }
    });
    buffers.dedup();
    let result = |(buffer, expected): (u64, &Expected<'_>)| StoredResult {
        buffer,
        ty: expected.ty.clone(),
    };
    (run, buffers.into_iter().zip(expected).map(result).collect())
}

/// Replays the capture, and compares each result with the program's. An error says why it cannot.
fn check(
    session: &Session,
    options: &ReplayOptions,
    journal: &Journal,
    expected: &[Expected<'_>],
) -> Result<Option<Warning>, String> {
    let replayer = session.replay(options).map_err(|error| match error {
        Error::Replay { error, .. } => error.to_string(),
        error => error.to_string(),
    })?;
    let (found, wanted) = (replayer.results().len(), expected.len());
    if found != wanted {
        return Err(format!(
            "it has {found} results, and the script got {wanted}"
        ));
    }
    let mut differing = Vec::new();
    replayer.with(|replay| -> Result<(), String> {
        for output in replay.results() {
            let output = output.map_err(|error| error.to_string())?;
            let mut checksum = flate2::Crc::new();
            output
                .values
                .pieces()
                .for_each(|piece| checksum.update(piece));
            if checksum.sum() != expected[output.index].checksum {
                differing.push(output.index);
            }
        }
        Ok(())
    })?;
    Ok(differing.first().map(|&result| {
        let call = expected[result].call;
        Warning::Differs {
            call: call.name.clone(),
            result,
            count: differing.len(),
            is_earlier: (journal.contexts.get(&call.context)).is_some_and(|it| it.is_earlier),
        }
    }))
}
