//! The commands that execute a capture, against IREE's own results and NumPy's.

mod as_iree;
mod compare;
mod compare_cause;
mod compare_ir;
pub(crate) mod compare_reference;
mod exact;
mod expect;
mod hunts;
mod isolate;
mod library;
mod machine;
mod profile;
mod profile_cuda;
mod programs;
mod recordings;
mod run;
mod runner;
mod shake;
mod trace;
mod types;
mod with_corpus;
mod with_vulkan;

use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::{Folder, Program, files_in, testdata, tool};
use serde_json::Value;

/// A command on a capture, with the pinned runner.
fn replay(command: &str, capture: impl AsRef<Path>) -> Program {
    let halscope = super::halscope().env("HALSCOPE_RUNNER", tool("iree-run-replay"));
    halscope.arg(command).arg(capture.as_ref())
}

fn sample(name: &str) -> PathBuf {
    testdata(format!("captures/{name}.ireereplay"))
}

/// The samples that run on any x86-64 CPU.
fn cpu_samples() -> Vec<PathBuf> {
    let mut samples = files_in(testdata("captures"), ".ireereplay");
    samples.retain(|path| {
        !["-cuda", "-vulkan"]
            .iter()
            .any(|gpu| name_of(path).ends_with(gpu))
    });
    samples
}

fn name_of(capture: &Path) -> &str {
    capture.file_stem().unwrap().to_str().unwrap()
}

/// The elements of a `.npy` file of version 1.
fn npy_data(path: impl AsRef<Path>) -> Vec<u8> {
    let file = fs::read(path).unwrap();
    file[10 + usize::from(u16::from_le_bytes([file[8], file[9]]))..].to_vec()
}

/// The bytes of each result of a capture.
fn results(capture: &Path, flags: &[&str]) -> Vec<Vec<u8>> {
    let folder = Folder::default();
    let command = replay("run", capture).arg("-o").arg(folder.path());
    command.args(flags).exits(0);
    let read = |name| fs::read(folder.join(name)).unwrap();
    folder.names().into_iter().map(read).collect()
}

fn trace(capture: &Path, flags: &[&str]) -> Vec<Value> {
    let command = replay("trace", capture).arg("--json");
    command.args(flags).exits(0).json_lines()
}

/// The last line of a search that finds something.
fn search(capture: &Path, sought: &str) -> Value {
    let command = replay("trace", capture).args(["--json", "--stop-at", sought]);
    command.exits(1).json_lines().pop().unwrap()
}

/// Writes a copy of a capture with the first occurrence of some bytes replaced.
pub(crate) fn patched(folder: &Folder, capture: &Path, old: &[u8], new: &[u8]) -> PathBuf {
    let mut bytes = fs::read(capture).unwrap();
    let at = bytes.windows(old.len()).position(|found| found == old);
    bytes[at.unwrap()..][..new.len()].copy_from_slice(new);
    folder.write("patched.ireereplay", bytes)
}

/// Writes a shell script. A child does it, since a file that any of this process's threads has
/// open for writing while another forks cannot be executed.
pub(crate) fn script(folder: &Folder, lines: &str) -> PathBuf {
    let shell = Program::new("sh").args(["-c", "cat > runner && chmod +x runner"]);
    let text = format!("#!/bin/sh\n{lines}\n");
    shell.cwd(folder.path()).stdin(text).exits(0);
    folder.join("runner")
}
