//! Internal: captures in, captures out. Every pass streams to a [`halscope_capture::Writer`].

mod repair;

pub use repair::{Repair, repair};
