//! `compare` on small but whole models: each fault is found in one command with default flags, and
//! healthy runs pass. `scripts/models/hunts.py` has the cases, which it also runs on real models.

use halscope_testkit::{Folder, tool};

use crate::verify::models::script;

/// Compares `captures` with the model `good`: with a run, with saved layers, and with the model.
fn assert_found(good: &str, captures: usize) {
    let folder = Folder::default();
    let run = (script("hunts").arg(env!("CARGO_BIN_EXE_halscope")))
        .arg(folder.path())
        .args(["--small", "--good", good])
        .env("HALSCOPE_COMPILER", tool("iree-compile"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
        .exits(0);
    let rows = run.stdout.matches("| small-").count();
    assert_eq!(rows, captures, "{}", run.stdout);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_changed_epsilon_is_found_and_f16_and_tiling_pass() {
    assert_found("small-decoder", 4);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_overflow_in_f16_is_found() {
    assert_found("small-decoder-first", 2);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn wrong_padding_is_found_and_int8_passes() {
    assert_found("small-resnet", 3);
}
