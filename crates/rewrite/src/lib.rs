//! Internal: captures in, captures out. Every pass streams to a [`halscope_capture::Writer`].

mod locate;
mod repair;
pub mod reshape;
mod upgrade;

pub use locate::{Located, Locator, Lost, Remap};
pub use repair::{Repair, repair};
pub use upgrade::{Unnamed, upgrade};
