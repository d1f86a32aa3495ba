//! The tensors that one dispatch reads and writes.
//!
//! A kernel opens with arithmetic on its push constants, which gives each subspan of a binding its
//! offset and extents. Loads and stores then name slices of the subspans. That much is plain
//! evaluation. The hard part is that the IR works on values, and says more than the machine does:
//!
//! - A tensor may be loaded only to give a result its shape. That is no read (`need`).
//! - A scatter loads and stores its whole target, but touches a few rows (`sparse`, `rows`).
//! - A load in a loop has no one offset. It is widened to all that it could read (`slice`).
//! - Truth values and some packed types are loaded and stored as bytes (`conversion`).
//!
//! A store is widened only if its rows can be found, or else stale bytes would pass for a result.

mod conversion;
mod cost;
mod layout;
mod need;
mod rows;
mod shapes;
mod slice;
mod sparse;
mod walk;

use halscope_tensor::{View, ViewError};

use crate::{Integers, Kernel, Op};
pub use cost::Cost;
pub use rows::Rows;
use walk::Walk;

/// A tensor that a dispatch reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Which of the dispatch's bindings holds it.
    pub binding: usize,
    /// Where it is, from the start of the binding.
    pub view: View,
    /// Whether it is read or written. A tensor that is updated in place has two accesses.
    pub kind: AccessKind,
    /// Whether some elements may be left alone, as by a gather or a scatter. Such a read may cover
    /// memory that nothing wrote, and such a write may leave an earlier one's values.
    pub is_partial: bool,
    /// The only slices that are touched, where another tensor names them.
    pub rows: Option<Rows>,
    /// The [`Op::index`] of the load or the store.
    pub op: usize,
    /// The [`Value::index`](crate::Value::index) of the tensor that is loaded or stored, or of its
    /// conversion if `view` has the element type of that.
    pub value: usize,
}

/// What is done to a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// The kernel depends on its elements.
    Read,
    /// The kernel stores to it.
    Write,
}

/// Why the IR does not tell what a dispatch touches.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// The dispatch is of another build.
    #[error("it takes {expected} constants in the IR, but was given {found}")]
    Constants {
        /// In the IR.
        expected: usize,
        /// In the dispatch.
        found: usize,
    },
    /// It comes as object code, or has branches between blocks.
    #[error("the IR has no plain body for it")]
    NoBody,
    /// A capture names a kernel, but not its executable.
    #[error("several executables have a kernel of its name")]
    Ambiguous,
    /// An operation other than a load or a store of a tensor can reach a binding.
    #[error("it may reach memory through `{0}`")]
    Operation(String),
    /// The place depends on the workgroup, a loop or the data, or is negative.
    #[error("its constants do not give the place of a tensor")]
    UnknownPlace,
    /// The store may run many times, or never.
    #[error("it stores inside `{0}`")]
    NestedStore(String),
    /// The size of such an element in memory is not known.
    #[error("it has a tensor of {0}")]
    ElementType(String),
    /// The encoding is unknown, differs between targets, or has tiles of no fixed size.
    #[error("the IR does not give the layout of an encoded tensor")]
    Encoding,
    /// A slice leaves its tensor, or is too large.
    #[error(transparent)]
    View(#[from] ViewError),
    /// IREE would not accept the operation.
    #[error("its `{0}` is malformed")]
    Malformed(String),
}

impl Unsupported {
    pub(crate) fn malformed(op: Op) -> Self {
        Self::Malformed(op.name().into())
    }
}

impl<'m> Kernel<'m> {
    /// Its function, and the values of those of its integers that these push constants decide.
    pub(crate) fn integers(self, constants: &[u32]) -> Result<(Op<'m>, Integers), Unsupported> {
        let function = self.function().ok_or(Unsupported::NoBody)?;
        let walk = Walk::through(function, constants, self.binding_count())?;
        Ok((function, walk.integers))
    }

    /// What a dispatch with these push constants reads and then what it writes, each in the order
    /// of the kernel's text.
    pub fn accesses(self, constants: &[u32]) -> Result<Vec<Access>, Unsupported> {
        let (expected, found) = (self.constant_count(), constants.len());
        if expected != found {
            return Err(Unsupported::Constants { expected, found });
        }
        if self.is_ambiguous() {
            return Err(Unsupported::Ambiguous);
        }
        let function = self.function().ok_or(Unsupported::NoBody)?;
        sparse::narrow(&Walk::through(function, constants, self.binding_count())?)
    }
}
