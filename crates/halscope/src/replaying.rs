//! What the commands that execute a capture share: the runner's flags, and its failures.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{OsStringValueParser, TypedValueParser};
use halscope_analysis::{Action, Event, interpret};
use halscope_replay::{Caveat, Dispatch, Ending, Error, Failure, Kill, Options, Replay, Runner};
use halscope_rewrite::Remap;
use indicatif::ProgressBar;
use serde::Serialize;

use crate::files::{CaptureFile, Scratch};
use crate::term::{self, Out, parse_size, progress};
use crate::{Outcome, interrupt};

const REMAP: &str = "--replay_file_remap=";
const SUBSTITUTION: &str = "--replay_executable_substitution=";

/// How a capture is run.
#[derive(clap::Args)]
#[command(next_help_heading = "Runner", about = None, long_about = None)]
pub(crate) struct RunnerFlags {
    /// IREE's iree-run-replay [default: the one beside halscope, or on PATH]
    #[arg(
        long,
        value_name = "PATH",
        env = "HALSCOPE_RUNNER",
        hide_env_values = true
    )]
    runner: Option<OsString>,
    /// The device, such as local-sync or cuda://1; once for all of the capture's, or once for each
    /// [default: by the executables' formats]
    #[arg(long, value_name = "URI")]
    device: Vec<String>,
    /// Stop a replay that takes longer than this: 30, 1.5s, 500ms or 2m
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The most to keep in TMPDIR; what does not fit is saved by further replays
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = parse_size)]
    scratch_limit: u64,
    /// Where an external file, or a folder of them, has moved
    #[arg(
        long = "remap",
        visible_alias = "replay_file_remap",
        value_name = "OLD=NEW"
    )]
    #[arg(value_parser = OsStringValueParser::new().try_map(Remap::parse))]
    file_remap: Vec<Remap>,
    /// Replace an executable, or all, as the runner does; of two captures, in the second only
    #[arg(long = "replay_executable_substitution", value_name = "ID=PATH")]
    substitution: Vec<OsString>,
    /// Further flags for the runner
    #[arg(last = true, value_name = "RUNNER FLAGS")]
    runner_flags: Vec<OsString>,
}

/// What differs for the second of two captures.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Runner", about = None, long_about = None)]
pub(crate) struct OtherFlags {
    /// The device of the second capture, in place of --device
    #[arg(long, value_name = "URI")]
    device_b: Vec<String>,
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let units = [
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("", 1.0),
    ];
    let seconds = units.iter().find_map(|(unit, scale)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    });
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a time such as 30, 1.5s, 500ms or 2m")
}

impl RunnerFlags {
    /// Checks a capture and gets it ready to run.
    pub(crate) fn prepare<'a>(&self, file: &'a CaptureFile) -> Result<Replaying<'a>> {
        Replaying::new(file, |scratch| self.options(file, scratch))
    }

    /// Gets two captures ready to run side by side, each with half of the scratch space.
    pub(crate) fn prepare_pair<'a>(
        &self,
        a: &'a CaptureFile,
        b: &'a CaptureFile,
        other: &OtherFlags,
    ) -> Result<(Replaying<'a>, Replaying<'a>)> {
        let halved = |file, scratch: &Path| {
            let mut options = self.options(file, scratch)?;
            options.scratch_limit /= 2;
            anyhow::Ok(options)
        };
        let first = Replaying::new(a, |scratch| {
            let mut options = halved(a, scratch)?;
            (options.flags).retain(|flag| value_of(flag, SUBSTITUTION).is_none());
            Ok(options)
        })?;
        let mut second = Replaying::new(b, |scratch| {
            let mut options = halved(b, scratch)?;
            if !other.device_b.is_empty() {
                options.devices = other.device_b.clone();
            }
            Ok(options)
        })?;
        second.replay.progress = Box::new(|_| {});
        Ok((first, second))
    }

    /// Whether an executable is replaced.
    pub(crate) fn substitutes(&self) -> bool {
        let mut flags = self.runner_flags.iter();
        !self.substitution.is_empty() || flags.any(|flag| value_of(flag, SUBSTITUTION).is_some())
    }

    fn options(&self, file: &CaptureFile, scratch: &Path) -> Result<Options> {
        const INSTALL: &str = "`pip install iree-base-runtime` installs it";
        let given = self.runner.as_deref().filter(|path| !path.is_empty());
        let given = given.map(Path::new);
        let Some(runner) = Runner::find(given, guard) else {
            match given {
                Some(path) => bail!("the runner {} is not there; {INSTALL}", path.display()),
                None => bail!(
                    "IREE's iree-run-replay is neither beside halscope nor on PATH; {INSTALL}, \
                     and --runner or HALSCOPE_RUNNER names one elsewhere"
                ),
            }
        };
        let mut options = Options {
            runner,
            devices: self.device.clone(),
            flags: Vec::new(),
            locator: file.locator(&self.file_remap),
            original: plain_file(file),
            timeout: self.timeout,
            scratch: scratch.to_owned(),
            scratch_limit: self.scratch_limit,
        };
        for substitution in &self.substitution {
            let parts = [SUBSTITUTION.as_ref(), substitution.as_os_str()];
            options.flags.push(parts.into_iter().collect());
        }
        // The rewriting depends on these two, so they are not left to the runner.
        for flag in &self.runner_flags {
            if let Some(remap) = value_of(flag, REMAP) {
                let remap = Remap::parse(remap.to_owned()).map_err(|why| anyhow!("{REMAP}: {why}"));
                options.locator.remaps.push(remap?);
            } else if let Some(device) = value_of(flag, "--device=") {
                options.devices.push(device.to_string_lossy().into_owned());
            } else {
                options.flags.push(flag.clone());
            }
        }
        Ok(options)
    }
}

/// The capture's own path, unless it came from a pipe or was compressed.
fn plain_file(capture: &CaptureFile) -> Option<PathBuf> {
    let path = Some(capture.path()).filter(|&path| path != "-")?;
    let path = path.canonicalize().ok().filter(|path| path.is_file())?;
    let (mut file, mut magic) = (File::open(&path).ok()?, [0; 4]);
    file.read_exact(&mut magic).ok()?;
    let is_whole = file.metadata().ok()?.len() == capture.input().len() as u64;
    (is_whole && capture.input().starts_with(&magic)).then_some(path)
}

fn value_of<'f>(flag: &'f OsStr, start: &str) -> Option<&'f OsStr> {
    let value = flag.as_bytes().strip_prefix(start.as_bytes());
    value.map(OsStr::from_bytes)
}

fn guard(start: &mut dyn FnMut() -> io::Result<Kill>) -> io::Result<Box<dyn std::any::Any>> {
    let ((), guard) = interrupt::guarded(|| Ok(((), start()?)))?;
    Ok(Box::new(guard))
}

/// A [`Replay`] with its scratch folder and its progress bar.
pub(crate) struct Replaying<'a> {
    replay: Replay<'a>,
    file: &'a CaptureFile,
    bar: ProgressBar,
    _scratch: Scratch,
}

impl<'a> Deref for Replaying<'a> {
    type Target = Replay<'a>;

    fn deref(&self) -> &Replay<'a> {
        &self.replay
    }
}

impl<'a> Replaying<'a> {
    fn new(file: &'a CaptureFile, options: impl FnOnce(&Path) -> Result<Options>) -> Result<Self> {
        let capture = file.capture()?;
        let scratch = Scratch::inside(&env::temp_dir()).context("TMPDIR is unusable")?;
        let mut replay = Replay::new(capture, options(scratch.path())?)
            .map_err(|error| anyhow!("{}: {error}", file.name()))?;
        for caveat in &replay.caveats {
            match caveat {
                Caveat::FileUnverified(path) => term::note(format_args!(
                    "{} has been copied or changed since it was recorded; it has the same length, \
                     and is used as it is",
                    path.display()
                )),
                Caveat::FileNotWritten(path) => term::note(format_args!(
                    "the capture writes to {}; those writes go to a scratch copy",
                    path.display()
                )),
            }
        }
        let bar = progress::items("replaying step", replay.program.steps);
        let shown = bar.clone();
        replay.progress = Box::new(move |step| shown.set_position(step));
        replay.release = Box::new(|| file.input().release(file.input()));
        Ok(Self {
            replay,
            file,
            bar,
            _scratch: scratch,
        })
    }

    /// Shows what has been printed so far, if someone is watching.
    pub(crate) fn show(&self, out: &mut Out) -> io::Result<()> {
        match io::stdout().is_terminal() {
            true => self.bar.suspend(|| out.flush()),
            false => Ok(()),
        }
    }

    /// The paths that an output must not replace.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        self.external_files().chain([self.file.path()]).collect()
    }

    /// Takes the progress bar away.
    pub(crate) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Ends a command: says what is wrong with the file, and then why the replay stopped, if it did.
    pub(crate) fn finish(&self, out: &mut Out, error: Option<Error>) -> Result<Outcome> {
        self.clear();
        let damage = self.program.run.damage.as_ref();
        let outcome = self.file.report_damage(out, damage)?;
        error.map_or(Ok(outcome), |error| Err(self.explain(error)))
    }

    /// The message for an error, which names the step that a runner died in.
    pub(crate) fn explain(&self, error: Error) -> anyhow::Error {
        self.clear();
        let name = self.file.name();
        let Error::Failed(failure) = error else {
            return anyhow::Error::from(error).context(name);
        };
        for line in failure.log.lines().filter(|line| !line.trim().is_empty()) {
            term::note(format_args!("the runner says: {line}"));
        }
        let way_out = match (failure.ending, failure.step()) {
            (Ending::Status(_), None) => format!(
                "; it ran on {}, and --device chooses another device",
                self.devices.join(" and ")
            ),
            _ => String::new(),
        };
        anyhow!("{name}: {}{way_out}", self.failure_text(&failure))
    }

    /// `the runner crashed (SIGSEGV) in step 7, dispatch 1 (main_dispatch_1)`.
    pub(crate) fn failure_text(&self, failure: &Failure) -> String {
        match failure.step() {
            Some(step) => format!("the runner {} in {}", failure.ending, self.step_text(step)),
            None => failure.to_string(),
        }
    }

    /// `step 7, dispatch 1 (main_dispatch_1)`, or `step 3 (copy b1[0..4] -> b2[0..4])`.
    pub(crate) fn step_text(&self, step: u64) -> String {
        if let Some(dispatch) = self.program.dispatch_at(step) {
            let name = self.program.kernel_name(&dispatch);
            return format!("step {step}, dispatch {} ({name})", dispatch.index);
        }
        let described = interpret(self.capture(), |event, _| match event {
            Event::Step(found) if found.index == step => {
                let spans: Vec<String> = found.action.spans().map(|s| s.to_string()).collect();
                let joint = if let Action::Copy { .. } = found.action {
                    " -> "
                } else {
                    " "
                };
                Err(format!(
                    " ({} {})",
                    found.action.kind().name(),
                    spans.join(joint)
                ))
            }
            _ => Ok(()),
        });
        format!("step {step}{}", described.err().unwrap_or_default())
    }

    pub(crate) fn dispatch_json(&self, dispatch: &Dispatch) -> DispatchJson<'_> {
        DispatchJson {
            step: dispatch.step,
            dispatch: Some(dispatch.index),
            kernel: Some(self.program.kernel_name(dispatch)),
        }
    }

    /// The same for a step that need not be a dispatch.
    pub(crate) fn step_json(&self, step: u64) -> DispatchJson<'_> {
        let other = DispatchJson {
            step,
            dispatch: None,
            kernel: None,
        };
        (self.program.dispatch_at(step)).map_or(other, |dispatch| self.dispatch_json(&dispatch))
    }

    pub(crate) fn failure_json(&self, failure: &Failure) -> FailureJson<'_> {
        FailureJson {
            message: self.failure_text(failure),
            at: failure.step().map(|step| self.step_json(step)),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct DispatchJson<'r> {
    step: u64,
    dispatch: Option<u64>,
    kernel: Option<&'r str>,
}

#[derive(Serialize)]
pub(crate) struct FailureJson<'r> {
    message: String,
    at: Option<DispatchJson<'r>>,
}

/// What the help of every command that executes a capture ends with, before its example.
pub(crate) fn after_help(example: &str) -> String {
    format!(
        "A capture is a program: this command runs its machine code with your rights. Run only \
         captures that you trust.\n\nExample:\n  halscope {example}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_times_as_people_type_them() {
        for (text, milliseconds) in [
            ("30", 30_000),
            ("1.5s", 1500),
            ("250ms", 250),
            ("2m", 120_000),
        ] {
            assert_eq!(
                parse_duration(text),
                Ok(Duration::from_millis(milliseconds))
            );
        }
        for bad in ["", "0", "-1", "nan", "1d"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }
}
