//! Internal to halscope: the compiler's IR, and what one dispatch reads and writes.
//!
//! The input is IREE's phase `executable-sources` in MLIR's generic form. There each kernel still
//! works on whole tensors, and each dispatch has a site of its own in the host's code.
//!
//! [`Module::parse`] gives a tree of [`Op`]s that knows no dialect. [`Kernel`] and
//! [`Function`] interpret IREE's dialects on top of it. Nothing here knows a capture or starts a
//! process.

mod access;
mod affine;
mod attribute;
mod dialects;
mod excerpt;
mod function;
mod indexing;
mod integer;
mod kernel;
mod location;
mod parse;
mod standalone;
mod tree;
mod types;
mod uses;

pub use access::{Access, AccessKind, Cost, Rows, Unsupported};
pub use affine::{AffineExpr, AffineMap, AffineOperator};
pub use attribute::{Attribute, Constant, Dialect, Dictionary, Elements, Number};
pub use dialects::Mixed;
pub use function::{Function, HostTensor};
pub use integer::{Integers, unsigned, wrap};
pub use kernel::Kernel;
pub use location::Location;
pub use parse::ParseError;
pub use standalone::{NotStandalone, Port, Standalone};
pub use tree::{Block, Module, Op, Value};
pub use types::{Signedness, TensorType, Type};
