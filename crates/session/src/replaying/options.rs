//! How to execute a capture.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use halscope_replay::Progress;
use halscope_rewrite::Remap;

/// The runner's own flags, up to their values.
const DEVICE: &str = "--device=";
const REMAP: &str = "--replay_file_remap=";
const SUBSTITUTION: &str = "--replay_executable_substitution=";

/// How to execute a capture.
#[derive(Clone)]
pub struct ReplayOptions {
    /// IREE's `iree-run-replay`, or its folder. By default it is beside this program or on `PATH`.
    pub runner: Option<PathBuf>,
    /// A device for each of the capture's, or one for all, or none to go by its executables.
    pub devices: Vec<String>,
    /// Where external files have moved.
    pub remaps: Vec<Remap>,
    /// Executables to replace, each spelt `ID=PATH` as the runner takes it.
    pub substitutions: Vec<OsString>,
    /// Further arguments for the runner.
    pub runner_arguments: Vec<OsString>,
    /// How long one execution of the runner may take.
    pub timeout: Option<Duration>,
    /// The most bytes to keep in `TMPDIR`. What does not fit is saved by further replays.
    pub scratch_limit: u64,
    /// Told each step that a runner is seen to reach.
    pub on_progress: Option<Progress>,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self {
            runner: None,
            devices: Vec::new(),
            remaps: Vec::new(),
            substitutions: Vec::new(),
            runner_arguments: Vec::new(),
            timeout: None,
            scratch_limit: 2 << 30,
            on_progress: None,
        }
    }
}

impl ReplayOptions {
    /// Adds a flag that is meant for the runner. A device, a remap or a substitution goes into its
    /// own field, since halscope must act on it too.
    pub fn add_runner_argument(&mut self, argument: &OsStr) -> Result<(), String> {
        let value_of = |flag: &str| {
            let value = argument.as_bytes().strip_prefix(flag.as_bytes());
            value.map(OsStr::from_bytes)
        };
        if let Some(remap) = value_of(REMAP) {
            let remap = Remap::parse(remap.to_owned()).map_err(|why| format!("{REMAP}: {why}"));
            self.remaps.push(remap?);
        } else if let Some(device) = value_of(DEVICE) {
            self.devices.push(device.to_string_lossy().into_owned());
        } else if let Some(substitution) = value_of(SUBSTITUTION) {
            self.substitutions.push(substitution.to_owned());
        } else {
            self.runner_arguments.push(argument.to_owned());
        }
        Ok(())
    }

    /// The options of two captures that run side by side, each with half of the scratch space.
    /// Only the second has the substitutions, and it runs on `devices_b` if there are any.
    pub fn for_pair(mut self, devices_b: &[String]) -> [Self; 2] {
        self.scratch_limit /= 2;
        let first = Self {
            substitutions: Vec::new(),
            ..self.clone()
        };
        if !devices_b.is_empty() {
            self.devices = devices_b.to_vec();
        }
        [first, self]
    }

    /// The substitutions and the further arguments, as the runner takes them.
    pub(super) fn all_runner_arguments(&self) -> Vec<OsString> {
        let flag = |value: &OsString| OsString::from_iter([OsStr::new(SUBSTITUTION), value]);
        let substitutions = self.substitutions.iter().map(flag);
        substitutions.chain(self.runner_arguments.clone()).collect()
    }

    /// Every path that a substitution may name.
    pub(super) fn substitute_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.substitutions.iter().filter_map(|value| {
            let path = value.as_bytes().splitn(2, |&byte| byte == b'=').nth(1)?;
            Some(OsStr::from_bytes(path).into())
        })
    }

    /// The id of each executable that is replaced. `None` stands for all.
    pub(super) fn substituted_ids(&self) -> impl Iterator<Item = Option<u64>> {
        self.substitutions.iter().map(|value| {
            let text = value.to_string_lossy();
            text.split(['=', '@']).next()?.parse().ok()
        })
    }
}
