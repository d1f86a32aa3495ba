//! The compiler's IR, joined to a capture.
//!
//! A capture has a kernel's name, push constants and bindings for each dispatch. The IR says which
//! tensors those stand for, and which line of the model asked for them. Nothing in either file
//! shows that they come from one build, so an [`Ir`] exists only once [`Ir::fit`] has found no
//! sign that they don't.

mod fit;
mod host;
mod order;
mod parameters;
mod sites;
mod source;
mod tensors;

use std::collections::BTreeMap;

use foldhash::HashMap;
use halscope_capture::Capture;
use halscope_ir::{Module, Op};

pub use self::fit::Misfit;
use self::host::Host;
use self::sites::Sites;
pub use self::source::Source;
use self::tensors::AccessCache;
pub use self::tensors::{Tensor, Tensors};

/// IR that fits one capture.
#[derive(Debug)]
pub struct Ir {
    module: Module,
    nodes: NodeNames,
    call: Option<Call>,
    host: Host,
    sites: Sites,
    coverage: Coverage,
    /// By record.
    parameters: HashMap<u64, String>,
    accesses: AccessCache,
}

/// The names that an imported model gave to its operations.
#[derive(Clone, Debug, Default)]
pub struct NodeNames {
    /// What locations call the imported text.
    pub file: String,
    /// The node on each line of that text.
    pub by_line: BTreeMap<u32, String>,
}

/// The one call of a function that a capture holds. Only whoever made the call knows this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// The function.
    pub function: String,
    /// The shape of each tensor that it returned, by its place among all that it returned.
    pub result_shapes: BTreeMap<usize, Vec<u64>>,
}

/// How much of a capture its IR describes. Kernels of one name count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Coverage {
    /// The kernels that are dispatched.
    pub kernels: u64,
    /// Those whose tensors the IR gives. The tensors of the others are guessed.
    pub covered: u64,
}

impl Ir {
    /// Joins IR to a capture in one pass over that, unless it is of another build.
    pub fn fit(
        module: Module,
        nodes: NodeNames,
        call: Option<Call>,
        capture: &Capture<'_>,
    ) -> Result<Self, Misfit> {
        let call = call.filter(|call| module.function(&call.function).is_some());
        let mut ir = Self {
            host: Host::of(&module, call.as_ref().map(|call| &*call.function)),
            module,
            nodes,
            call,
            sites: Sites::default(),
            coverage: Coverage::default(),
            parameters: HashMap::default(),
            accesses: AccessCache::default(),
        };
        let fit = fit::fit(&ir, capture)?;
        ir.parameters = parameters::names(&ir.module, &fit.file_reads);
        (ir.sites, ir.coverage) = (fit.sites, fit.coverage);
        Ok(ir)
    }

    /// The parsed text.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The call that the capture holds, if that is known.
    pub fn call(&self) -> Option<&Call> {
        self.call.as_ref()
    }

    /// How many of the capture's kernels it describes.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// The `stream.cmd.dispatch` of the command at `record`, if its line is certain.
    pub fn site(&self, record: u64) -> Option<Op<'_>> {
        Some(
            self.module
                .op(self.host.sites[self.sites.of_record(record)?].op),
        )
    }

    /// The name of the parameter that the file read at `record` brings in.
    pub fn parameter(&self, record: u64) -> Option<&str> {
        self.parameters.get(&record).map(String::as_str)
    }

    /// The function that submits the capture's last dispatch, if that is known.
    pub fn last_function(&self) -> Option<&str> {
        self.sites.last_function.as_deref()
    }
}
