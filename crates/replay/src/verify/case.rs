//! One traced dispatch, in the terms of the reference.

use halscope_ir::Kernel;
use halscope_reference::{self as reference, Array};

use crate::{Region, Replay, Traced};

/// A kernel, what it was given, and what it wrote.
pub struct Case<'a> {
    /// Its IR.
    pub kernel: Kernel<'a>,
    /// The push constants.
    pub constants: &'a [u32],
    /// The operands, as they were before it ran.
    pub reads: Vec<Array<'a>>,
    /// The results, as the device computed them.
    pub writes: Vec<Array<'a>>,
}

impl Case<'_> {
    /// What the reference evaluates.
    pub fn dispatch(&self) -> reference::Dispatch<'_> {
        reference::Dispatch {
            kernel: self.kernel,
            constants: self.constants,
            reads: &self.reads,
        }
    }
}

impl Replay<'_> {
    /// A dispatch that was traced [with its reads](crate::Tracer::with_reads), or the reason why
    /// the IR does not say what it computes.
    pub fn case<'a>(&'a self, traced: &'a Traced) -> Result<Case<'a>, String> {
        let dispatch = &traced.dispatch;
        let kernel = self
            .program
            .kernel_ir(dispatch)
            .ok_or("the IR lacks its kernel")?;
        let Some(reads) = &traced.reads else {
            return Err(match kernel.accesses(&dispatch.constants) {
                Err(unsupported) => unsupported.to_string(),
                Ok(_) => "one of its tensors does not fit its binding".into(),
            });
        };
        let writes = (traced.writes.iter())
            .filter_map(|write| Some(array(write.region.as_ref()?, &write.values)));
        Ok(Case {
            kernel,
            constants: &dispatch.constants,
            reads: Vec::from_iter(reads.iter().map(|read| array(&read.region, &read.values))),
            writes: writes.collect(),
        })
    }
}

fn array<'a>(region: &'a Region, bytes: &'a [u8]) -> Array<'a> {
    let rows = region.rows.as_ref().map(|rows| &rows.indices[..]);
    Array { bytes, rows }
}
