//! Tests that run the real binary, one module for each command.

mod ane;
mod apple;
mod conventions;
mod hash;
mod hash_bench;
mod inspect;

use halscope_testkit::Program;

/// The binary under test.
fn halscope() -> Program {
    Program::new(env!("CARGO_BIN_EXE_halscope"))
}
