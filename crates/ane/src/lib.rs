//! Internal to halscope: checks and writes MIL for the Apple Neural Engine, compiles it with Apple's
//! compiler, and changes the types of a compiled program's ports.

pub mod check;
pub mod compile;
pub mod matmul;
pub mod patch;
