//! Why a dispatch, or one of its results, cannot be judged.

use halscope_ir::{Op, Unsupported};

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unchecked {
    /// The IR does not tell what the dispatch reads and writes.
    #[error(transparent)]
    Accesses(#[from] Unsupported),
    /// The operation is not known.
    #[error("`{0}` is not evaluated")]
    Operation(String),
    /// The operation is known, but not in this form.
    #[error("`{0}` is not evaluated {1}")]
    Form(String, &'static str),
    /// IREE would not accept the operation.
    #[error("its `{0}` is malformed")]
    Malformed(String),
    /// There is no arithmetic for this type.
    #[error("it computes on {0}")]
    Type(String),
    /// An operation was given another type or shape than it takes.
    #[error("its types or shapes do not agree")]
    Mismatch,
    /// An extent, an offset or a loop's bound is negative, undefined or not certain.
    #[error("an extent, an offset or a bound has no one valid value")]
    NoOneValue,
    /// The compiler left a constant's elements out of the text.
    #[error("the IR leaves out the elements of a constant")]
    ElidedConstant,
    /// The arrays that were given are not those of the kernel's accesses.
    #[error("its tensors were not all captured")]
    Arrays,
    /// See [`Limits::steps`](crate::Limits::steps).
    #[error("it takes more than {0} steps to evaluate")]
    Steps(u64),
    /// See [`Limits::memory`](crate::Limits::memory).
    #[error("it takes more than {} MiB to evaluate", .0 >> 20)]
    Memory(usize),
    /// The program is at fault, and whatever the kernel does is as right as anything else.
    #[error("`{operation}` has the index {coordinates:?}, outside a tensor of shape {shape:?}")]
    OutOfRange {
        /// Its name.
        operation: String,
        /// The index along each dimension.
        coordinates: Vec<i64>,
        /// The tensor's extents.
        shape: Vec<usize>,
    },
    /// Nearly any value would have passed.
    #[error("the error bounds of {elements} of {of} elements are as large as their values")]
    Unbounded {
        /// How many have such bounds.
        elements: u64,
        /// How many were looked at.
        of: u64,
    },
    /// Any value would have passed.
    #[error("the IR leaves the whole result undefined")]
    Undefined,
}

impl Unchecked {
    pub(crate) fn operation(op: Op) -> Self {
        Self::Operation(op.name().into())
    }

    /// `form` completes "is not evaluated", as "with a mask" does.
    pub(crate) fn form(op: Op, form: &'static str) -> Self {
        Self::Form(op.name().into(), form)
    }

    pub(crate) fn malformed(op: Op) -> Self {
        Self::Malformed(op.name().into())
    }
}
