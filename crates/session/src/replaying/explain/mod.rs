//! What happens inside a kernel, operation by operation.
//!
//! `element` says how one element came about, `cause` which operation made a NaN or used a wild
//! index, and `hazard` which operations do not fit a narrow type.

mod cause;
mod element;
mod hazard;

use std::fmt;

use halscope_analysis::Dispatch;
use halscope_ir::Op;
use halscope_replay::Replay;
use serde::Serialize;

pub use self::cause::{Cause, OutOfRange};
pub(super) use self::cause::{IndexCheck, cause_of, out_of_range};
pub use self::element::{
    ExplainOptions, ExplainedElement, Explanation, OperandElement, Supplier, Term,
};
pub use self::hazard::{Hazard, Hazards};
use crate::SourceLine;

/// An operation inside a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Operation {
    /// Its name, such as `math.sqrt`.
    pub operation: String,
    /// Its line in this use of the kernel.
    pub source_line: Option<SourceLine>,
}

impl Operation {
    fn of(replay: &Replay<'_>, dispatch: &Dispatch, op: Op<'_>) -> Self {
        let program = &replay.program;
        let source = || {
            let ir = program.ir()?;
            let kernel = program.kernel_ir(dispatch)?;
            Some(program.source(dispatch)?.of_operation(ir, kernel, op))
        };
        Self {
            operation: op.name().to_owned(),
            source_line: source().map(SourceLine::from),
        }
    }

    /// `, model.mlir:7`, or nothing.
    pub fn line_text(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match &self.source_line {
            Some(line) => write!(f, ", {line}"),
            None => Ok(()),
        })
    }
}
