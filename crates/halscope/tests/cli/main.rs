//! Tests that run the real binary, one module for each command.

mod ane;
mod apple;
mod check;
mod compatibility;
mod conventions;
mod diff;
mod dump;
mod explain;
mod export;
mod extract;
mod files;
mod flow;
mod hash;
mod hash_bench;
mod help;
mod info;
mod inspect;
mod manual;
mod record;
mod repair;
mod replay;
mod report;
mod rewrite;
mod steps;
mod verify;

use halscope_testkit::Program;

/// The binary under test.
fn halscope() -> Program {
    Program::new(env!("CARGO_BIN_EXE_halscope"))
}
