//! Measuring the hash kernels with each setting, and checking every digest.
//!
//! `plan` chooses the settings for a device, `sweep` fits them into the time allowed, and `measure`
//! times one of them.

mod measure;
mod plan;
mod report;
mod shape;
mod sweep;

pub use self::measure::{Measurement, Memory, Setting, Workload, best, fastest, group_by};
pub use self::plan::{Plan, Request};
pub use self::report::Report;
pub use self::shape::Shape;
pub use self::sweep::{CutShort, Failure, deadline};
