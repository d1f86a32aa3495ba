//! `halscope profile`. Times vary, so these assert structure, sums and gross differences.

use std::path::Path;

use halscope_testkit::{Folder, files_in, testdata};
use serde_json::{Value, json};

use super::programs::{LAYER_INPUTS, layers};
use super::{replay, sample, script};
use crate::record::{Recording, record};

fn profile(capture: &Path, flags: &[&str]) -> Value {
    let command = replay("profile", capture).args(["--json", "--repeat=2"]);
    command.args(flags).exits(0).json()
}

/// Also asserts that the parts sum to the whole, and come largest first.
fn against(a: &Path, b: &Path, flags: &[&str], code: i32) -> Value {
    let command = replay("profile", a).arg(b).arg("--json");
    let found = command.args(flags).exits(code).json();
    let changes = numbers(&found["changes"], "nanoseconds");
    assert!(changes.is_sorted_by_key(|change| -change.abs()), "{found}");
    let [a, b] = ["a", "b"].map(|side| found[side]["total_nanoseconds"].as_i64().unwrap());
    let rest = parts(&found, ["transfer", "gap", "noise"]);
    assert_eq!(changes.iter().sum::<i64>() + rest, b - a, "{found}");
    found
}

fn numbers(list: &Value, key: &str) -> Vec<i64> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].as_i64().unwrap()).collect()
}

fn parts(found: &Value, names: [&str; 3]) -> i64 {
    let part = |name| found[format!("{name}_nanoseconds")].as_i64().unwrap();
    names.map(part).iter().sum()
}

/// A product of this depth on line 3, and then a small dispatch.
fn product(depth: usize) -> Recording {
    let (x, w) = (format!("256x{depth}xf32"), format!("{depth}x256xf32"));
    let source = format!(
        "func.func @main(%x: tensor<{x}>, %w: tensor<{w}>) -> tensor<256x256xf32> {{
          %zero = arith.constant dense<0.0> : tensor<256x256xf32>
          %p = linalg.matmul ins(%x, %w : tensor<{x}>, tensor<{w}>)
            outs(%zero : tensor<256x256xf32>) -> tensor<256x256xf32>
          %q = util.optimization_barrier %p : tensor<256x256xf32>
          %r = arith.addf %q, %q : tensor<256x256xf32>
          return %r : tensor<256x256xf32>
        }}"
    );
    record(&source, &[&format!("{x}=1"), &format!("{w}=1")], &[])
}

#[test]
#[ignore = "needs IREE's runner"]
fn every_dispatch_is_timed_and_the_parts_sum_to_the_whole() {
    let found = profile(&sample("mlp"), &[]);
    assert_eq!(numbers(&found["dispatches"], "dispatch"), [0, 1, 2]);
    assert_eq!(found["untimed"], json!([]));
    let whole = parts(&found, ["dispatch", "transfer", "gap"]);
    assert_eq!(found["total_nanoseconds"], whole);

    let [dispatches, kernels] =
        ["dispatches", "kernels"].map(|it| numbers(&found[it], "nanoseconds"));
    assert!(dispatches.iter().all(|&time| time > 0), "{found}");
    assert_eq!(kernels.iter().sum::<i64>(), dispatches.iter().sum::<i64>());
    assert!(kernels.is_sorted_by_key(|time| -time), "{found}");
    let kernels = found["kernels"].as_array().unwrap().iter();
    assert!(kernels.map(|it| it["share"].as_f64().unwrap()).sum::<f64>() < 1.0 + 1e-9);

    let chosen = profile(&sample("mlp"), &["--dispatch", "1.."]);
    assert_eq!(numbers(&chosen["dispatches"], "dispatch"), [1, 2]);
    let text = replay("profile", sample("mlp")).arg("--repeat=1").exits(0);
    for part in ["transfers", "dispatch 2 (step", "IREE's profiler"] {
        assert!(text.stdout.contains(part), "{}", text.stdout);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_peaks_decide_what_bounds_a_kernel() {
    let recording = product(64);
    // The product has 21 operations for each byte.
    for (gflops, expected) in [("1", "compute"), ("100", "memory")] {
        let flags = ["--peak-gflops", gflops, "--peak-gbps=1", "--dispatch=0"];
        let found = profile(&recording.capture, &flags);
        assert_eq!(found["dispatches"][0]["operations"], 2 * 256 * 256 * 64);
        assert_eq!(found["dispatches"][0]["bytes"], 4 * 256 * (256 + 2 * 64));
        assert_eq!(found["kernels"][0]["bound_by"], expected);
        assert_eq!(found["lines"][0]["source_line"]["line"], 3);
    }
    for (peak, is_exceeded) in [("1e-9", true), ("1e9", false)] {
        let flags = ["--repeat=1", "--peak-gflops", peak, "--peak-gbps", peak];
        let text = replay("profile", &recording.capture).args(flags).exits(0);
        assert_eq!(text.stdout.contains("over 100%"), is_exceeded);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_thousand_times_the_work_is_named_first_and_fails_one_way() {
    let [light, heavy] = [2, 2048].map(product);
    let flags = ["--fail-above=5%", "--device=local-sync"];
    let found = against(&light.capture, &heavy.capture, &flags, 1);
    let first = &found["changes"][0];
    assert_eq!([&first["a"]["dispatch"], &first["b"]["dispatch"]], [0, 0]);
    assert_eq!(first["b"]["source_line"]["line"], 3);
    assert_eq!(first["changed"][0], "code");

    let command = replay("profile", &heavy.capture).arg(&light.capture);
    let text = command.args(flags).exits(0).stdout;
    for part in ["as fast", "other code", "main.mlir:3", "finds smaller ones"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_dispatch_that_is_fused_away_is_grouped_with_what_absorbs_it() {
    let [apart, fused] =
        [true, false].map(|it| record(&layers("arith.addf", it), &LAYER_INPUTS, &[]));
    let found = against(&apart.capture, &fused.capture, &["--repeat=2"], 0);
    let changes = found["changes"].as_array().unwrap();
    let removed = changes.iter().find(|it| it["b"].is_null()).unwrap();
    let group = Vec::from_iter(changes.iter().filter(|it| it["group"] == removed["group"]));
    assert_eq!(group.len(), 2, "{found}");
    assert!(group.iter().any(|it| it["b"]["dispatch"] == 0), "{found}");
    let is_fusion = |it: &&Value| it["changed"].as_array().unwrap().contains(&json!("fusion"));
    assert!(group.iter().all(is_fusion), "{found}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_substituted_executable_is_other_code() {
    let [light, heavy] = [1, 100_000].map(|count| {
        let source = format!(
            "func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {{
              %y = linalg.map ins(%x : tensor<64xf32>) outs(%x : tensor<64xf32>) (%in: f32, %out: f32) {{
                %c0 = arith.constant 0 : index
                %c1 = arith.constant 1 : index
                %n = arith.constant {count} : index
                %last = scf.for %i = %c0 to %n step %c1 iter_args(%v = %in) -> f32 {{
                  %next = arith.divf %in, %v : f32
                  scf.yield %next : f32
                }}
                linalg.yield %last : f32
              }}
              return %y : tensor<64xf32>
            }}"
        );
        record(&source, &["64xf32=3"], &[])
    });
    let parts = Folder::default();
    let extract = crate::halscope().arg("extract").arg(&heavy.capture);
    extract.arg("-o").arg(parts.path()).exits(0);
    let executable = files_in(parts.path(), ".so").remove(0);
    let flag = format!(
        "--replay_executable_substitution=all={}",
        executable.display()
    );
    let flags = [&flag, "--fail-above=5%", "--device=local-sync"];
    let found = against(&light.capture, &light.capture, &flags, 1);
    assert_eq!(found["changes"][0]["changed"], json!(["code"]));
}

#[test]
#[ignore = "needs IREE's runner"]
fn without_ir_an_extra_dispatch_is_added() {
    let found = against(&sample("mlp"), &sample("mlp-dt"), &["--repeat=2"], 0);
    let changes = found["changes"].as_array().unwrap();
    let added = changes.iter().find(|it| it["a"].is_null()).unwrap();
    assert!(added["nanoseconds"].as_i64().unwrap() > 0, "{found}");
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_runner_that_fails_is_quoted() {
    let folder = Folder::default();
    let runner = script(&folder, "echo out of luck >&2; exit 3");
    let command = replay("profile", sample("mlp")).env("HALSCOPE_RUNNER", runner);
    let stderr = command.exits(2).stderr;
    assert!(stderr.contains("out of luck"), "{stderr}");
}

#[test]
fn flags_of_the_other_mode_are_refused() {
    let capture = testdata("captures/mlp.ireereplay");
    let b = capture.to_str().unwrap();
    for (flags, named) in [
        (&["--fail-above=5%"][..], "<B>"),
        (&["--device-b=local-sync"], "second capture"),
        (&["--repeat=0"], "--repeat"),
        (&["--peak-gbps=0"], "positive"),
        (&[b, "--dispatch=0"], "--dispatch"),
        (&[b, "--fail-above=much"], "such as 5%"),
    ] {
        let command = crate::halscope().arg("profile").arg(&capture);
        let stderr = command.args(flags).exits(2).stderr;
        assert!(stderr.contains(named), "{flags:?}: {stderr}");
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn warm_turns_time_the_same_dispatches() {
    let found = profile(&sample("mlp"), &["--warm"]);
    assert_eq!(numbers(&found["dispatches"], "dispatch"), [0, 1, 2]);
    assert_eq!(found["source"], "iree_profile");
}
