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
use crate::Kernel;

/// IR that fits one capture.
#[derive(Debug)]
pub struct Ir {
    /// There is at least one.
    parts: Vec<ModuleIr>,
    nodes: NodeNames,
    call: Option<Call>,
    coverage: Coverage,
}

/// The IR of one module. Two modules may give one name to different kernels.
#[derive(Debug)]
struct ModuleIr {
    module: Module,
    /// The ids of the executables that the module loads. None if it is the capture's only module.
    executables: Option<Vec<u64>>,
    host: Host,
    sites: Sites,
    /// By the record of a file read, the name of the parameter that it loads.
    parameters: HashMap<u64, String>,
    accesses: AccessCache,
}

impl ModuleIr {
    fn new(module: Module, executables: Option<Vec<u64>>, called: Option<&str>) -> Self {
        Self {
            host: Host::of(&module, called),
            module,
            executables,
            sites: Sites::default(),
            parameters: HashMap::default(),
            accesses: AccessCache::default(),
        }
    }

    fn loads(&self, executable: u64) -> bool {
        (self.executables.as_ref()).is_none_or(|ids| ids.contains(&executable))
    }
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
    /// Joins IR to a capture, unless it is of another build. This takes one pass over the capture.
    pub fn fit(
        module: Module,
        nodes: NodeNames,
        call: Option<Call>,
        capture: &Capture<'_>,
    ) -> Result<Self, Misfit> {
        let call = call.filter(|call| module.function(&call.function).is_some());
        let part = ModuleIr::new(module, None, call.as_ref().map(|call| &*call.function));
        Self::of_parts(vec![part], nodes, call, capture)
    }

    /// [`fit`](Self::fit) for several modules, each with the ids of its executables. None if there
    /// is no module.
    pub fn fit_each(
        modules: Vec<(Module, Vec<u64>)>,
        capture: &Capture<'_>,
    ) -> Result<Option<Self>, Misfit> {
        let part = |(module, executables)| ModuleIr::new(module, Some(executables), None);
        let parts = Vec::from_iter(modules.into_iter().map(part));
        let has_any = !parts.is_empty();
        (has_any.then(|| Self::of_parts(parts, NodeNames::default(), None, capture))).transpose()
    }

    fn of_parts(
        mut parts: Vec<ModuleIr>,
        nodes: NodeNames,
        call: Option<Call>,
        capture: &Capture<'_>,
    ) -> Result<Self, Misfit> {
        let (mut coverage, mut foreign) = (Coverage::default(), HashMap::default());
        for part in &mut parts {
            let fit = fit::fit(part, capture)?;
            part.parameters = parameters::names(&part.module, &fit.file_reads);
            (part.sites, foreign) = (fit.sites, fit.foreign);
            coverage.kernels += fit.coverage.kernels;
            coverage.covered += fit.coverage.covered;
        }
        foreign.retain(|_, executable| !parts.iter().any(|part| part.loads(*executable)));
        coverage.kernels += foreign.len() as u64;
        Ok(Self {
            parts,
            nodes,
            call,
            coverage,
        })
    }

    /// The parsed text of the first module. Only a recorded script has several.
    pub fn module(&self) -> &Module {
        &self.parts[0].module
    }

    /// The IR of one of the capture's kernels.
    pub fn kernel(&self, kernel: &Kernel<'_>) -> Option<halscope_ir::Kernel<'_>> {
        self.part_of(kernel)?.module.kernel(&kernel.name)
    }

    fn part_of(&self, kernel: &Kernel<'_>) -> Option<&ModuleIr> {
        self.parts.iter().find(|part| part.loads(kernel.executable))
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
        self.parts.iter().find_map(|part| {
            let site = &part.host.sites[part.sites.of_record(record)?];
            Some(part.module.op(site.op))
        })
    }

    /// The name of the parameter that the file read at `record` brings in.
    pub fn parameter(&self, record: u64) -> Option<&str> {
        (self.parts.iter()).find_map(|part| part.parameters.get(&record).map(String::as_str))
    }

    /// The function that submits the [first module](Self::module)'s last dispatch, if that is known.
    pub fn last_function(&self) -> Option<&str> {
        self.parts[0].sites.last_function.as_deref()
    }
}
