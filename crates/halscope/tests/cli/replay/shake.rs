//! `halscope shake`.

use std::fs;
use std::path::Path;

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, testdata, tool};
use serde_json::{Value, json};

use super::programs::TASK;
use super::{cpu_samples, replay, sample, script};

fn only_finding(capture: &Path, flags: &[&str]) -> Value {
    let found = replay("shake", capture)
        .arg("--json")
        .args(flags)
        .exits(1)
        .json();
    assert_eq!(found["findings"].as_array().unwrap().len(), 1, "{found}");
    found["findings"][0].clone()
}

#[test]
#[ignore = "needs IREE's runner"]
fn correct_captures_stay_the_same() {
    for capture in cpu_samples() {
        let found = replay("shake", &capture).arg("--json").exits(0).json();
        assert_eq!(found["findings"], json!([]), "{capture:?}");
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_missing_barrier_is_a_race_between_its_two_sides() {
    let found = only_finding(&testdata("damaged/barrier-removed.ireereplay"), &[]);
    assert_eq!(found["code"], "race");
    assert_eq!(
        [&found["pair"][0]["dispatch"], &found["pair"][1]["dispatch"]],
        [0, 1]
    );
    assert_eq!(found["first"]["dispatch"], 1);
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_pair_is_picked_out_of_many_harmless_commands() {
    let mut builder = Builder::default();
    let [source, target] = [(); 2].map(|()| builder.allocate(64));
    builder.host_write(source, 0, &[1; 64]);
    let commands = builder.begin(true, 0);
    for slot in 0..7 {
        match slot {
            5 => builder.copy(commands, range(source, 8, 4), range(target, 0, 4)),
            _ => builder.fill(commands, range(source, 4 * slot, 4), 7),
        }
    }
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.host_read(target, 0, 4);
    let folder = Folder::default();
    let found = only_finding(&folder.write("c.ireereplay", builder.finish()), &[]);
    assert_eq!(
        [&found["pair"][0]["step"], &found["pair"][1]["step"]],
        [3 + 2, 3 + 5]
    );
    assert_eq!(found["first"], Value::Null);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_read_of_memory_that_nothing_wrote_is_traced_to_its_dispatch() {
    let source = "func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %square = arith.mulf %x, %x : tensor<8x8xf32>
      %apart = util.optimization_barrier %square : tensor<8x8xf32>
      %garbage = flow.tensor.alloca : tensor<8x8xf32>
      %r = linalg.matmul ins(%apart, %x : tensor<8x8xf32>, tensor<8x8xf32>)
        outs(%garbage : tensor<8x8xf32>) -> tensor<8x8xf32>
      return %r : tensor<8x8xf32>
    }";
    let found = only_finding(&TASK.record(source, &["8x8xf32=2"]).capture, &[]);
    assert_eq!(found["code"], "uninitialised-memory");
    assert_eq!(found["first"]["dispatch"], 1);
}

#[test]
#[ignore = "needs IREE's runner"]
fn results_that_waver_are_nondeterminism() {
    // A runner that changes a weight before each replay stands in for a kernel that wavers.
    let folder = Folder::default();
    let weights = folder.write(
        "params.irpa",
        fs::read(testdata("captures/params.irpa")).unwrap(),
    );
    let capture = folder.write("c.ireereplay", fs::read(sample("params-ref")).unwrap());
    let lines = format!(
        "printf %04d $(($$ % 10000)) | tr 0-9 A-J |\n\
         dd of='{}' bs=1 seek=768 conv=notrunc 2>/dev/null\nexec '{}' \"$@\"\n",
        weights.display(),
        tool("iree-run-replay").display()
    );
    let runner = script(&folder, &lines);
    let found = only_finding(&capture, &["--runner", runner.to_str().unwrap()]);
    assert_eq!(found["code"], "nondeterminism");
}
