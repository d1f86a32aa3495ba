//! Timing real captures. No test looks at how long anything took.

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use halscope_capture::{Capture, Payload, Writer};
use halscope_testkit::{Folder, Program, testdata, tool};

use crate::timing::{TimeSource, Timing, TimingOptions};
use crate::{Error, Options, Replay, Result};

const PASSES: usize = 2;

/// A counter that moves on in place, and an index made of it that is in bounds only the first time.
const COUNTER: &str = "
util.global private mutable @counter = dense<0> : tensor<1xi64>
func.func @main(%table: tensor<4xf32>) -> tensor<1xf32> {
  %stride = arith.constant dense<1099511627776> : tensor<1xi64>
  %old = util.global.load @counter : tensor<1xi64>
  %new = flow.dispatch.workgroups(%old) : (tensor<1xi64>) -> %old =
      (%c: !iree_tensor_ext.dispatch.tensor<readwrite:tensor<1xi64>>) {
    %by = arith.constant dense<1099511627776> : tensor<1xi64>
    %v = iree_tensor_ext.dispatch.tensor.load %c, offsets = [0], sizes = [1], strides = [1]
      : !iree_tensor_ext.dispatch.tensor<readwrite:tensor<1xi64>> -> tensor<1xi64>
    %w = arith.addi %v, %by : tensor<1xi64>
    iree_tensor_ext.dispatch.tensor.store %w, %c, offsets = [0], sizes = [1], strides = [1]
      : tensor<1xi64> -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<1xi64>>
    flow.return
  }
  util.global.store %new, @counter : tensor<1xi64>
  %at = arith.subi %new, %stride : tensor<1xi64>
  %empty = tensor.empty() : tensor<1xf32>
  %row = linalg.map ins(%at : tensor<1xi64>) outs(%empty : tensor<1xf32>) (%i: i64, %out: f32) {
    %index = arith.index_cast %i : i64 to index
    %value = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %value : f32
  }
  return %row : tensor<1xf32>
}";

/// Returns the timing, and the step of each of the capture's dispatches.
fn time(capture: &[u8], device: &str, runner: PathBuf) -> Result<(Timing, Vec<u64>)> {
    let scratch = Folder::default();
    let options = Options {
        runner: Some(runner),
        runner_arguments: Vec::new(),
        devices: vec![device.into()],
        ir: None,
        locator: Default::default(),
        original: None,
        timeout: None,
        scratch: scratch.path().into(),
        scratch_limit: u64::MAX,
        progress: Arc::new(|_| {}),
        release: Arc::new(|| {}),
        on_signal: |start| start().map(|_| Box::new(()) as _),
    };
    let replay = Replay::new(Capture::parse(capture).unwrap(), options)?;
    let timing = replay.time(&TimingOptions { passes: PASSES });
    assert_eq!(scratch.names(), [""; 0]);
    Ok((
        timing?,
        replay.program.dispatches().map(|d| d.step).collect(),
    ))
}

/// Checks that each pass has these dispatches within its whole.
#[track_caller]
fn assert_timed(timing: &Timing, source: TimeSource, steps: &[u64]) {
    assert_eq!(
        (timing.source, timing.passes.len()),
        (source, PASSES),
        "{:?}",
        timing.notes
    );
    let is_usual = |note: &String| note.contains("warm caches") || note.contains("too busy");
    assert!(timing.notes.iter().all(is_usual), "{:?}", timing.notes);
    for pass in &timing.passes {
        let dispatches = pass.steps.iter().filter(|step| step.dispatch.is_some());
        assert_eq!(Vec::from_iter(dispatches.map(|step| step.step)), steps);
        assert!((pass.steps.iter()).all(|step| step.start + step.nanoseconds <= pass.nanoseconds));
    }
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(testdata(format!("{name}.ireereplay"))).unwrap()
}

fn runner() -> PathBuf {
    tool("iree-run-replay")
}

fn script(folder: &Folder, name: &str, body: &str) -> PathBuf {
    let path = folder.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
    path
}

/// A runner that does `first`, beside an `iree-profile` that fails.
fn runner_without_profiler(folder: &Folder, first: &str) -> PathBuf {
    script(folder, "iree-profile", "echo unknown version; exit 1");
    let body = format!("{first}\nexec '{}' \"$@\"", runner().display());
    script(folder, "iree-run-replay", &body)
}

fn record(model: &Path, folder: &Folder) -> Vec<u8> {
    Program::new(tool("iree-compile"))
        .arg(model)
        .args(["--iree-hal-target-device=local", "-o", "model.vmfb"])
        .arg("--iree-hal-local-target-device-backends=llvm-cpu")
        .cwd(folder.path())
        .exits(0);
    Program::new(tool("iree-run-module"))
        .args([
            "--device=local-task",
            "--module=model.vmfb",
            "--input=4xf32=1",
        ])
        .arg("--device_replay_output=capture")
        .cwd(folder.path())
        .exits(0);
    fs::read(folder.join("capture")).unwrap()
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_profiler_times_every_dispatch_on_the_cpu() {
    for name in [
        "captures/loop-task",
        "captures/mlp-direct",
        "captures/mlp-v1",
        "captures/mlp-vmvx",
        "captures/params-all",
        "captures/twodev",
        "damaged/crash",
        "faults/failed-call",
    ] {
        for device in ["local-task", "local-sync"] {
            let (timing, steps) = time(&sample(name), device, runner()).unwrap();
            assert_timed(&timing, TimeSource::IreeProfile, &steps);
        }
    }
}

#[test]
#[ignore = "needs IREE's tools"]
fn a_dispatch_without_workgroups_shifts_no_other() {
    let bytes = sample("captures/mlp-task");
    let capture = Capture::parse(&bytes).unwrap();
    let mut writer = Writer::like(Cursor::new(Vec::new()), &capture).unwrap();
    for record in capture.records().map(Result::unwrap) {
        let mut payload = record.payload();
        if let Payload::Dispatch(dispatch) = &mut payload
            && dispatch.function == 1
        {
            dispatch.workgroup_count[0] = 0;
        }
        writer.write(&record.header(), &payload).unwrap();
    }
    let bytes = writer.finish().unwrap().into_inner();
    for device in ["local-task", "local-sync"] {
        let (mut timing, steps) = time(&bytes, device, runner()).unwrap();
        // Whether it has an event is the driver's choice.
        (timing.passes.iter_mut()).for_each(|pass| pass.steps.retain(|s| s.step != steps[1]));
        assert_timed(&timing, TimeSource::IreeProfile, &[steps[0], steps[2]]);
    }
}

#[test]
#[ignore = "needs IREE's tools"]
fn dispatches_are_repeated_where_the_profiler_fails_and_the_note_says_why() {
    let refuses = "case $* in *profiling*) echo no such flag; exit 1; esac";
    for (first, why) in [("", "unknown version"), (refuses, "no such flag")] {
        let folder = Folder::default();
        let runner = runner_without_profiler(&folder, first);
        let (timing, steps) = time(&sample("captures/loop-task"), "local-task", runner).unwrap();
        assert_timed(&timing, TimeSource::Repeated, &steps);
        assert!(timing.notes[0].contains(why) && timing.notes[0].contains("warm caches"));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn work_that_runs_again_starts_from_the_same_memory() {
    let folder = Folder::default();
    let capture = record(&folder.write("counter.mlir", COUNTER), &folder);
    for (runner, source) in [
        (runner(), TimeSource::IreeProfile),
        (runner_without_profiler(&folder, ""), TimeSource::Repeated),
    ] {
        let (timing, steps) = time(&capture, "local-task", runner).unwrap();
        assert_timed(&timing, source, &steps);
    }
}

#[test]
#[ignore = "needs IREE's tools"]
fn a_runner_that_is_killed_is_no_finding() {
    let folder = Folder::default();
    let runner = runner_without_profiler(&folder, "kill -s KILL $$");
    let error = time(&sample("captures/mlp"), "local-task", runner).unwrap_err();
    assert!(matches!(error, Error::Machine { .. }), "{error}");
}

mod with_vulkan {
    use super::*;

    #[test]
    #[ignore = "needs IREE's tools and a Vulkan device"]
    fn every_dispatch_is_timed_with_the_profiler_and_without() {
        let folder = Folder::default();
        for (runner, source) in [
            (runner(), TimeSource::IreeProfile),
            (runner_without_profiler(&folder, ""), TimeSource::Repeated),
        ] {
            let (timing, steps) = time(&sample("captures/mlp-vulkan"), "vulkan", runner).unwrap();
            assert_timed(&timing, source, &steps);
        }
    }
}
