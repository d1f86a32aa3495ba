//! The host's side of the IR: where it dispatches kernels, and in which order it can.

use std::ops::Range;

use foldhash::HashMap;
use halscope_ir::{Attribute, Block, Location, Module, Op, Value};

use super::order::Graph;

#[derive(Debug)]
pub(super) struct Host {
    /// In the order of the text.
    pub(super) sites: Vec<Site>,
    pub(super) regions: Vec<ExecutionRegion>,
    pub(super) graph: Graph,
    sites_by_kernel: HashMap<String, Vec<usize>>,
}

/// One `stream.cmd.dispatch`. A value that is known only at run time is None.
#[derive(Debug)]
pub(super) struct Site {
    /// Its [`Op::index`].
    pub(super) op: usize,
    pub(super) region: usize,
    pub(super) kernel: String,
    pub(super) constants: Vec<Option<u32>>,
    /// The length of each binding.
    pub(super) lengths: Vec<Option<u64>>,
    pub(super) location: Option<Location>,
}

/// One `stream.cmd.execute` that has dispatches. It becomes a command buffer.
#[derive(Debug)]
pub(super) struct ExecutionRegion {
    pub(super) sites: Range<usize>,
    /// Its node in the graph.
    pub(super) node: usize,
    /// The function that it is in, unless that is an initialiser.
    pub(super) function: Option<String>,
}

/// The nodes at which a function starts and ends.
type Ends = (usize, usize);

impl Host {
    /// `called` is the function that the application calls once, if it is known to do only that.
    pub(super) fn of(module: &Module, called: Option<&str>) -> Self {
        let mut host = Self {
            sites: Vec::new(),
            regions: Vec::new(),
            graph: Graph::new(),
            sites_by_kernel: HashMap::default(),
        };
        let is_host_function = |op: &Op| {
            matches!(op.name(), "util.func" | "func.func" | "util.initializer")
                && op.ancestors().all(|outer| outer.name() == "builtin.module")
                && op.nested().next().is_some()
        };
        let functions: Vec<(Op, Ends)> = (module.ops().filter(is_host_function))
            .map(|op| (op, (host.graph.add_point(), host.graph.add_point())))
            .collect();
        let callees = (functions.iter())
            .filter_map(|&(op, ends)| Some((op.symbol()?, ends)))
            .collect();

        // The initialisers run in turn, and then the application makes its calls.
        let (mut loaded, idle) = (Graph::START, host.graph.add_point());
        for &(op, (start, end)) in &functions {
            let visibility = op.attribute("sym_visibility").and_then(Attribute::as_str);
            if op.name() == "util.initializer" {
                host.graph.link(loaded, start);
                loaded = end;
            } else if called.is_some() {
                if op.symbol() == called {
                    host.graph.link(idle, start);
                }
            } else if visibility != Some("private") {
                host.graph.link(idle, start);
                host.graph.link(end, idle);
            }
            let mut walk = Walk {
                host: &mut host,
                callees: &callees,
                function: op.symbol(),
            };
            for blocks in op.regions() {
                walk.blocks(blocks, start, end);
            }
        }
        host.graph.link(loaded, idle);
        if called.is_none() {
            // It may load the module once more.
            host.graph.link(idle, Graph::START);
        }
        host
    }

    /// The sites that dispatch a kernel.
    pub(super) fn sites_of(&self, kernel: &str) -> &[usize] {
        self.sites_by_kernel.get(kernel).map_or(&[], Vec::as_slice)
    }
}

/// Adds one function to the graph.
struct Walk<'w, 'm> {
    host: &'w mut Host,
    callees: &'w HashMap<&'m str, Ends>,
    function: Option<&'m str>,
}

impl<'m> Walk<'_, 'm> {
    /// Adds the blocks of an operation's region, which is entered from `start` and leads to `end`.
    fn blocks(&mut self, blocks: impl Iterator<Item = Block<'m>>, start: usize, end: usize) {
        let blocks: Vec<Block> = blocks.collect();
        let nodes: HashMap<usize, usize> = (blocks.iter())
            .map(|block| (block.index(), self.host.graph.add_point()))
            .collect();
        let entry = blocks.first().map_or(end, |block| nodes[&block.index()]);
        self.host.graph.link(start, entry);
        for block in blocks {
            let last = (block.ops()).fold(nodes[&block.index()], |before, op| self.op(op, before));
            let targets: Vec<usize> = (block.terminator().into_iter().flat_map(Op::successors))
                .filter_map(|target| nodes.get(&target.index()).copied())
                .collect();
            if targets.is_empty() {
                self.host.graph.link(last, end);
            }
            (targets.into_iter()).for_each(|target| self.host.graph.link(last, target));
        }
    }

    /// Adds an operation that runs after the node `before`. Returns the node at which it ends.
    fn op(&mut self, op: Op<'m>, before: usize) -> usize {
        if op.name() == "stream.cmd.execute" {
            return self.execute(op, before);
        }
        let callee = (op.attribute("callee").and_then(symbol)).and_then(|f| self.callees.get(f));
        if let Some(&(start, end)) = callee {
            self.host.graph.link(before, start);
            return end;
        }
        if op.regions().next().is_none() {
            return before;
        }
        let after = self.host.graph.add_point();
        // A branch runs one of its regions. Any other operation may run each any number of times.
        let is_branch = matches!(op.name(), "scf.if" | "scf.index_switch");
        let start = if is_branch { before } else { after };
        if !is_branch {
            self.host.graph.link(before, after);
        }
        (op.regions()).for_each(|blocks| self.blocks(blocks, start, after));
        after
    }

    fn execute(&mut self, op: Op<'m>, before: usize) -> usize {
        let host = &mut *self.host;
        let (first, region) = (host.sites.len(), host.regions.len());
        for site in op.nested().filter_map(|op| Site::of(op, region)) {
            let same_kernel = host.sites_by_kernel.entry(site.kernel.clone());
            same_kernel.or_default().push(host.sites.len());
            host.sites.push(site);
        }
        if host.sites.len() == first {
            return before;
        }
        let node = host.graph.add_region(before);
        host.regions.push(ExecutionRegion {
            sites: first..host.sites.len(),
            node,
            function: self.function.map(str::to_owned),
        });
        node
    }
}

impl Site {
    fn of(op: Op<'_>, region: usize) -> Option<Self> {
        if op.name() != "stream.cmd.dispatch" {
            return None;
        }
        let [_workload, constants, _resources, _sizes, _offsets, lengths] = op.operand_groups()?;
        // The variants of an executable give its kernel one name.
        let kernel = symbol(op.attribute("entry_points")?.as_array()?.first()?)?;
        Some(Self {
            op: op.index(),
            region,
            kernel: kernel.to_owned(),
            constants: (constants
                .into_iter()
                .map(|value| Some(constant(value)? as u32)))
            .collect(),
            lengths: (lengths
                .into_iter()
                .map(|value| Some(constant(value)? as u64)))
            .collect(),
            location: op.location(),
        })
    }
}

/// `inner` of `@outer::@inner`.
fn symbol(attribute: &Attribute) -> Option<&str> {
    match attribute {
        Attribute::Symbol(path) => path.last().map(String::as_str),
        _ => None,
    }
}

pub(super) fn constant(value: Value<'_>) -> Option<i64> {
    let producer = value
        .producer()
        .filter(|op| op.name() == "arith.constant")?;
    producer.attribute("value")?.as_integer()
}
