//! What an operation inside a kernel did.

use halscope_session::{Cause, Number};

use super::complex_text;
use crate::term::{Count, Float};

/// A number with about five digits.
pub(crate) fn short_number(number: Number) -> String {
    match number {
        Number::Float(value) => Float(value).to_string(),
        Number::Int(value) => value.to_string(),
        Number::Complex(re, im) => complex_text(&Float(re).to_string(), &Float(im).to_string()),
    }
}

/// ``the first is made by `math.sqrt` of -3.2, model.mlir:7``.
pub(crate) fn cause_text(cause: &Cause) -> String {
    match cause {
        Cause::Operation {
            operation,
            operands,
            terms,
            by_rounding,
        } => {
            let listed = Vec::from_iter(operands.iter().map(|&it| short_number(it)));
            let of = match (terms, &listed[..]) {
                (_, []) => String::new(),
                (Some(terms), _) if *terms > listed.len() => {
                    format!(
                        " of {} terms, of which the largest are {}",
                        Count(*terms as u64),
                        listed.join(", ")
                    )
                }
                _ => format!(" of {}", listed.join(" and ")),
            };
            let how = if *by_rounding {
                "can come from rounding errors in"
            } else {
                "is made by"
            };
            format!(
                "the first {how} `{}`{of}{}",
                operation.operation,
                operation.line_text()
            )
        }
        Cause::Operand { read, element } => {
            format!("the first is handed on from {element:?} of operand {read}")
        }
        Cause::Constant => "the first is a constant of the kernel".to_owned(),
        Cause::Kernel { expected } => {
            format!(
                "the IR makes none there, but {}, so the kernel is at fault",
                short_number(*expected)
            )
        }
        Cause::Unknown { reason } => format!("no operation can be named: {reason}"),
    }
}
