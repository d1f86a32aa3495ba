//! Internal: records in, steps out, and the analyses that read steps.
//!
//! A record is what the file holds. A step is one thing that happened to memory, in execution
//! order, with command buffers unrolled, slots resolved and the kernel named. The one
//! [`Interpreter`] turns records into [`Event`]s, and everything else here consumes those.
//! What needs the steps out of order asks the [`Program`], which is resolved from those events.

mod align;
pub mod check;
pub mod diff;
mod event;
mod executable;
mod extent;
pub mod external;
mod file_bytes;
mod finding;
mod flow;
pub mod hal;
mod interpret;
mod ir;
mod memory;
mod name;
mod objects;
pub mod overview;
mod program;
mod provenance;
mod select;
mod span;
mod span_set;
mod traffic;

pub use align::{Alignment, Match, align};
pub use event::{Action, Event, Launch, Step, StepKind, Submission, hex};
pub use executable::{Executable, Kernel};
pub use extent::Extent;
pub use file_bytes::FileBytes;
pub use finding::{Code, Finding, Place, Severity};
pub use flow::{DataFlow, Flow, Writer, downstream_of, upstream_of};
pub use interpret::{FailedCalls, Interpreter, Run, interpret, is_inert, last_id, walk};
pub use ir::{Call, Coverage, Ir, Misfit, NodeNames, Source, Tensor, Tensors};
pub use memory::Memory;
pub use name::unnumbered;
pub use objects::{Buffer, CommandBuffer, File, Objects};
pub use program::{Dispatch, Program, Readback, TENSOR_ALIGNMENT};
pub use provenance::{Origin, Provenance};
pub use select::{Indices, KernelGlob, Selector};
pub use span::{Span, join_spans};
pub use span_set::SpanSet;
pub use traffic::{Crossing, Role, Supply, Traffic};
