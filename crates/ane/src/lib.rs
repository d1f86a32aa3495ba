//! Internal to halscope: writes MIL for the Apple Neural Engine, compiles it with Apple's compiler,
//! and changes the types of a compiled program's ports.

pub mod compile;
pub mod matmul;
pub mod patch;
