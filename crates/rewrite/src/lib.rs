//! Internal: captures in, captures out. Every pass writes through the one emitter in `emit`.

mod emit;
mod excerpt;
mod isolate;
mod locate;
mod order;
mod repair;
pub mod reshape;
mod stored_ir;
mod tap;
mod upgrade;

pub use isolate::Isolator;
pub use locate::{Located, Locator, Lost, Remap};
pub use order::{Order, Unordered};
pub use repair::{Repair, repair};
pub use stored_ir::{
    MAX_IR_BYTES, StoredIr, StoredIrError, StoredModule, StoredResult, copy_with_ir,
};
pub use tap::{Bursts, Moment, Probe, Redirect, Repeat, Tap};
pub use upgrade::{Unnamed, upgrade};
