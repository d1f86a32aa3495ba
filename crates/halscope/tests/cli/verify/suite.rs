//! No alarm on the varied functions of `testdata/ir/suite/`, and few kernels unchecked.

use halscope_testkit::{Folder, Suite};

use super::{verdicts, verify};

fn assert_right(file: &str, flags: &[&str]) {
    let (suite, folder) = (Suite::record(file, flags), Folder::default());
    let ir = folder.write("ir.mlir", &suite.ir);
    let command = verify(&suite.capture).arg("--ir").arg(ir);
    let answer = command.args(["--json", "--deny=suspect"]).exits(0).json();
    let verdicts = verdicts(&answer);
    let unchecked = verdicts.iter().filter(|&&each| each == "unchecked").count();
    assert!(verdicts.len() > 20, "{answer:#}");
    assert!(unchecked * 20 < verdicts.len(), "{answer:#}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn elementwise() {
    assert_right("elementwise", &[]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn movement() {
    assert_right("movement", &[]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn choices() {
    assert_right("choices", &[]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn reductions_that_are_tiled_and_split() {
    assert_right("reductions", Suite::TILED_AND_SPLIT);
}

/// IREE 3.14 gets this wrong on a CPU, and right on VMVX.
#[test]
#[ignore = "needs IREE's compiler and runner"]
fn attention_that_masks_by_position_is_miscompiled() {
    let (suite, folder) = (Suite::record("causal", &[]), Folder::default());
    let ir = folder.write("ir.mlir", &suite.ir);
    let command = verify(&suite.capture).arg("--ir").arg(ir);
    assert_eq!(verdicts(&command.arg("--json").exits(1).json()), ["wrong"]);
}
