//! `verify`: one fault blames one kernel, and what was not checked never counts as right.

mod bug_report;
pub(crate) mod models;
mod planted;
mod suite;
mod unfinished;
mod with_corpus;

use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::{Folder, Program, testdata};
use serde_json::{Value, json};

use crate::record::with_iree;

fn verify(capture: impl AsRef<Path>) -> Program {
    with_iree("verify").arg(capture.as_ref())
}

/// A real miscompile in dispatch 0, whose result dispatch 2 reads.
fn int4() -> PathBuf {
    testdata("ir/int4.ireereplay")
}

/// Each dispatch's verdict, with `exact` and `rounding` both as `right`.
fn verdicts(answer: &Value) -> Vec<&str> {
    let dispatches = answer["dispatches"].as_array().unwrap().iter();
    let each = dispatches.map(|dispatch| match dispatch["verdict"].as_str().unwrap() {
        "exact" | "rounding" => "right",
        other => other,
    });
    each.collect()
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_kernel_is_blamed_and_not_those_that_inherit_its_error() {
    let answer = verify(int4()).arg("--json").exits(1).json();
    let kernel = "main_dispatch_0_elementwise_transpose_6x7_i4xi8";
    let first = json!({"step": 5, "dispatch": 0, "kernel": kernel});
    assert_eq!(answer["first"], first);
    assert_eq!(verdicts(&answer), ["wrong", "right", "right"]);
    assert_eq!(answer["dispatches"][0]["source_line"]["file"], "int4.mlir");
    let keys = Vec::from_iter(answer["dispatches"][1].as_object().unwrap().keys());
    assert_eq!(keys.len(), 4, "{keys:?}");

    // The model's weights: 6 rows of 7, with the low half of each byte first.
    let stored = [
        16, 50, 84, 118, 33, 67, 101, 7, 49, 83, 117, 38, 4, 98, 20, 55, 113, 36, 99, 80, 23,
    ];
    let worst = &answer["dispatches"][0]["mismatches"][0]["worst"];
    let [row, column] = [0, 1].map(|d| worst["index"][d].as_u64().unwrap() as usize);
    let nibble = column * 7 + row;
    assert_eq!(
        worst["expected"],
        stored[nibble / 2] >> (nibble % 2 * 4) & 15
    );
    assert_ne!(worst["value"], worst["expected"]);
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_selector_chooses_dispatches() {
    let chosen = |flags: [&str; 2]| verify(int4()).args(flags).arg("--json");
    let answer = chosen(["--dispatch", "1.."]).exits(0).json();
    assert_eq!(verdicts(&answer), ["right", "right"]);
    assert_eq!(answer["first"], Value::Null);
    let refusal = chosen(["--kernel", "none"]).exits(2).stderr;
    assert!(refusal.contains("matches none of its 3 dispatches"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn small_windows_give_the_same_verdicts() {
    let answer = |flags: &[&str]| verify(int4()).arg("--json").args(flags).exits(1).json();
    assert_eq!(answer(&["--scratch-limit=10KiB"]), answer(&[]));
}

#[test]
#[ignore = "needs IREE's runner"]
fn without_ir_it_says_how_to_get_some() {
    let run = verify(testdata("captures/mlp.ireereplay")).exits(2);
    assert!(run.stdout.is_empty());
    assert!(run.stderr.contains("halscope record") && run.stderr.contains("--ir"));
}

#[test]
#[ignore = "needs IREE's runner"]
fn what_cannot_be_evaluated_is_counted_and_can_be_denied() {
    let ir = fs::read_to_string(testdata("ir/mlp.mlir")).unwrap();
    let folder = Folder::default();
    let ir = folder.write(
        "ir.mlir",
        ir.replacen("arith.maximumf", "vendor.mystery", 1),
    );
    let command = || (verify(testdata("captures/mlp.ireereplay")).arg("--ir")).arg(&ir);

    let text = command().exits(0).stdout;
    assert!(text.lines().next().unwrap().contains("1 unchecked"));
    assert!(text.contains("vendor.mystery"), "{text}");
    command().args(["--deny", "suspect"]).exits(0);
    let denied = command().args(["--deny", "unchecked", "--json"]);
    let answer = denied.exits(1).json();
    assert_eq!(verdicts(&answer), ["unchecked", "right", "right"]);
    assert_eq!(answer["first"]["dispatch"], 0);
    let nothing_checked = command().args(["--dispatch=0", "--json"]);
    assert_eq!(nothing_checked.exits(0).json()["passes"], false);
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_fault_that_blames_no_kernel_does_not_pass() {
    let json = |name: &str| verify(testdata(format!("ir/{name}.ireereplay"))).arg("--json");
    assert_eq!(json("v1").exits(0).json()["passes"], true);
    for name in ["norm-f16", "wild-index"] {
        let answer = json(name).exits(1).json();
        assert_eq!(
            json!([answer["passes"], answer["first"]]),
            json!([false, null])
        );
    }
}
