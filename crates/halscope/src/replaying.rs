//! What the commands that execute a capture share: the runner's flags, and its failures.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::ops::Deref;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use halscope_replay::{Dispatch, Progress};
use halscope_rewrite::Remap;
use halscope_session::{DispatchChoice, ReplayError, ReplayOptions, Replayer};
use indicatif::ProgressBar;

use crate::Outcome;
use crate::files::{CaptureFile, named_program};
use crate::term::{self, Out, parse_size, progress};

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

/// One dispatch of a capture.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct DispatchFlags {
    /// The dispatch, by its index among the dispatches, from 0
    #[arg(long, value_name = "N", required_unless_present = "step")]
    dispatch: Option<u64>,
    /// The dispatch, by its index among the steps
    #[arg(long, value_name = "N", conflicts_with = "dispatch")]
    step: Option<u64>,
}

impl DispatchFlags {
    pub(crate) fn resolve(&self, replay: &Replaying) -> Result<Dispatch> {
        let choice =
            (self.dispatch.map(DispatchChoice::Index)).or(self.step.map(DispatchChoice::Step));
        Ok(replay.dispatch(choice.expect("clap requires one of the two"))?)
    }
}

/// What differs for the second of two captures.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Runner", about = None, long_about = None)]
pub(crate) struct OtherFlags {
    /// The device of the second capture, in place of --device
    #[arg(long, value_name = "URI")]
    pub(crate) device_b: Vec<String>,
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
    /// The flags that are a mistake where nothing is run. The runner's path may come from the
    /// environment, so it is not among them.
    pub(crate) const OF_RUNNING: [&str; 6] = [
        "device",
        "timeout",
        "scratch_limit",
        "file_remap",
        "substitution",
        "runner_flags",
    ];

    /// Checks a capture and gets it ready to run.
    pub(crate) fn prepare(&self, file: &CaptureFile) -> Result<Replaying> {
        Replaying::new(file, self.options()?, progress::items("replaying step", 0))
    }

    /// [`prepare`](Self::prepare), for a command that is slower than the runner. The bar does not
    /// follow the runner, but the steps that are passed to the returned callback.
    pub(crate) fn prepare_followed(
        &self,
        file: &CaptureFile,
        label: &'static str,
    ) -> Result<(Replaying, Progress)> {
        let mut replaying = Replaying::new(file, self.options()?, ProgressBar::hidden())?;
        replaying.bar = progress::items(label, replaying.step_count());
        let shown = replaying.bar.clone();
        Ok((replaying, Arc::new(move |step| shown.set_position(step))))
    }

    /// Gets two captures ready to run side by side, each with half of the scratch space.
    pub(crate) fn prepare_pair(
        &self,
        a: &CaptureFile,
        b: &CaptureFile,
        other: &OtherFlags,
    ) -> Result<(Replaying, Replaying)> {
        let [first, second] = self.options()?.for_pair(&other.device_b);
        Ok((
            Replaying::new(a, first, progress::items("replaying step", 0))?,
            Replaying::new(b, second, ProgressBar::hidden())?,
        ))
    }

    /// Where the runner is said to be.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        named_program(self.runner.as_deref())
    }

    /// Whether an executable is replaced.
    pub(crate) fn substitutes(&self) -> bool {
        (self.options()).is_ok_and(|options| !options.substitutions.is_empty())
    }

    fn options(&self) -> Result<ReplayOptions> {
        let mut options = ReplayOptions {
            runner: self.path(),
            devices: self.device.clone(),
            remaps: self.file_remap.clone(),
            substitutions: self.substitution.clone(),
            timeout: self.timeout,
            scratch_limit: self.scratch_limit,
            ..Default::default()
        };
        for flag in &self.runner_flags {
            (options.add_runner_argument(flag)).map_err(anyhow::Error::msg)?;
        }
        Ok(options)
    }
}

/// A [`Replayer`] with its progress bar.
pub(crate) struct Replaying {
    replayer: Replayer,
    bar: ProgressBar,
}

impl Deref for Replaying {
    type Target = Replayer;

    fn deref(&self) -> &Replayer {
        &self.replayer
    }
}

impl Replaying {
    fn new(file: &CaptureFile, mut options: ReplayOptions, bar: ProgressBar) -> Result<Self> {
        let shown = bar.clone();
        options.on_progress = Some(Arc::new(move |step| shown.set_position(step)));
        let replayer = file.replay(&options)?;
        replayer.caveats().iter().for_each(term::note);
        bar.set_length(replayer.step_count());
        Ok(Self { replayer, bar })
    }

    /// Shows what has been printed so far, if someone is watching.
    pub(crate) fn show(&self, out: &mut Out) -> io::Result<()> {
        match io::stdout().is_terminal() {
            true => self.bar.suspend(|| out.flush()),
            false => Ok(()),
        }
    }

    /// Takes the progress bar away.
    pub(crate) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Ends a command: says what is wrong with the file and the recorded run, and then why the
    /// replay stopped, if it did.
    pub(crate) fn finish(&self, out: &mut Out, error: Option<ReplayError>) -> Result<Outcome> {
        self.clear();
        out.flush()?;
        let warnings = self.warnings()?;
        warnings.iter().for_each(term::warn);
        match error {
            Some(error) => Err(self.error(error).into()),
            None => Ok(Outcome::found_if(!warnings.is_empty())),
        }
    }

    /// Takes the progress bar away, now that there is an answer or an error.
    pub(crate) fn settle<T>(&self, answer: halscope_session::Result<T>) -> Result<T> {
        self.clear();
        Ok(answer?)
    }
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
