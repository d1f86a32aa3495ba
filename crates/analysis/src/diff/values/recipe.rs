//! What a kernel computes of one element, without its loops and layouts.

use foldhash::HashMap;
use halscope_ir::{Block, Op, Value};

use super::graph::digest;

/// A value in a kernel. Its operands are indices of earlier terms.
#[derive(Clone, Debug)]
pub(super) enum Term {
    /// It depends on no tensor.
    Constant,
    /// The dispatch's read with this index.
    Load(usize),
    /// A cast to a narrower float.
    Round(usize),
    /// Some elements of the tensors `from`, which the values `by` choose.
    Pick { from: Vec<usize>, by: Vec<usize> },
    /// A condition and two alternatives.
    Select([usize; 3]),
    /// An elementwise operation, by its name.
    Compute(String, Vec<usize>),
    /// An operation that combines many elements, by its name.
    Reduce(String, Vec<usize>),
}

/// The terms of one kernel.
#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub(super) terms: Vec<Term>,
    /// The term that each of the dispatch's writes stores.
    pub(super) stores: Vec<usize>,
    /// Whether it does more than move elements.
    pub(super) computes: bool,
    /// A digest of its operations on whole tensors, with their shapes and indexing maps.
    pub(super) loops: u64,
}

impl Recipe {
    /// Reads a kernel's `body`. `loads`, by their indices, and `stores` are the operations that make
    /// the dispatch's reads and writes.
    pub(super) fn of(body: Block<'_>, loads: &[usize], stores: &[Op<'_>]) -> Self {
        let mut reader = Reader {
            loads,
            terms: vec![Term::Constant],
            of_values: HashMap::default(),
        };
        body.ops().for_each(|op| reader.read(op));
        let stored = |store: &Op<'_>| store.operand(0).map_or(CONSTANT, |value| reader.get(value));
        let stores = Vec::from_iter(stores.iter().map(stored));
        let computed = computed(&reader.terms);
        Self {
            computes: stores.iter().any(|&term| computed[term]),
            loops: digest(Vec::from_iter(body.ops().filter_map(loops))),
            terms: reader.terms,
            stores,
        }
    }

    pub(super) fn reductions(&self) -> usize {
        let terms = self.terms.iter();
        terms
            .filter(|term| matches!(term, Term::Reduce(..)))
            .count()
    }
}

/// The first term of every recipe.
const CONSTANT: usize = 0;

struct Reader<'r> {
    loads: &'r [usize],
    terms: Vec<Term>,
    /// By the index of a value of the IR, its term. A tensor has that of its elements.
    of_values: HashMap<usize, usize>,
}

impl Reader<'_> {
    fn get(&self, value: Value<'_>) -> usize {
        (self.of_values.get(&value.index()).copied()).unwrap_or(CONSTANT)
    }

    fn push(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn load(&mut self, op: Op<'_>) -> Option<usize> {
        let read = self.loads.iter().position(|&load| load == op.index())?;
        Some(self.push(Term::Load(read)))
    }

    fn read(&mut self, op: Op<'_>) {
        let name = op.name();
        if let Some(body) = op.body(0).filter(|_| name.starts_with("linalg.")) {
            return self.read_structured(op, body);
        }
        let operands = self.operands(op);
        for result in op.results() {
            let pick = |count: usize| {
                let (from, by) = operands.split_at(count.min(operands.len()));
                let (from, by) = (from.to_vec(), by.to_vec());
                Term::Pick { from, by }
            };
            let numbered = || format!("{name} {}", result.position());
            let term = match (name, &operands[..]) {
                _ if name.ends_with("dispatch.tensor.load") => self.load(op).unwrap_or(CONSTANT),
                ("arith.constant" | "tensor.empty" | "tensor.dim" | "linalg.index", _) => CONSTANT,
                (_, &[first, ..]) if keeps_values(name) => first,
                ("arith.truncf", &[operand]) => self.push(Term::Round(operand)),
                ("arith.select", &[a, b, c]) => self.push(Term::Select([a, b, c])),
                ("tensor.extract" | "tensor.extract_slice" | "tensor.pad", _)
                | ("iree_linalg_ext.gather" | "iree_linalg_ext.map_store", _) => self.push(pick(1)),
                ("tensor.insert" | "tensor.insert_slice", _) => self.push(pick(2)),
                ("tensor.concat", _) => self.push(pick(operands.len())),
                _ if name == "linalg.softmax" || name.starts_with("iree_linalg_ext.") => {
                    self.push(Term::Reduce(numbered(), operands.clone()))
                }
                _ => self.push(Term::Compute(numbered(), operands.clone())),
            };
            self.of_values.insert(result.index(), term);
        }
    }

    /// The terms of an operation's operands, and then of all that its regions load or take from
    /// outside. What a loop or a branch does with those is not followed.
    fn operands(&mut self, op: Op<'_>) -> Vec<usize> {
        let mut terms = Vec::from_iter(op.operands().map(|value| self.get(value)));
        for inner in op.nested() {
            terms.extend(self.load(inner));
            let used = inner.operands().map(|value| self.get(value));
            terms.extend(used.filter(|&term| term != CONSTANT));
        }
        terms
    }

    /// A `linalg` operation: its body takes an element of each operand, those of the results last.
    fn read_structured(&mut self, op: Op<'_>, body: Block<'_>) {
        for (argument, operand) in body.arguments().zip(op.operands()) {
            self.of_values.insert(argument.index(), self.get(operand));
        }
        body.ops().for_each(|inner| self.read(inner));
        let inputs = op.operands().len().saturating_sub(op.results().len());
        let accumulates = (body.arguments().skip(inputs)).any(|out| out.uses().len() > 0);
        let yielded = body.terminator().into_iter().flat_map(Op::operands);
        for (result, value) in op.results().zip(yielded) {
            let term = match accumulates {
                true => self.push(Term::Reduce("reduce".into(), vec![self.get(value)])),
                false => self.get(value),
            };
            self.of_values.insert(result.index(), term);
        }
    }
}

/// Whether an operation gives the values of its first operand, in another shape, layout or width.
fn keeps_values(name: &str) -> bool {
    matches!(
        name,
        "tensor.expand_shape"
            | "tensor.collapse_shape"
            | "tensor.reshape"
            | "tensor.cast"
            | "linalg.pack"
            | "linalg.unpack"
            | "iree_encoding.set_encoding"
            | "iree_encoding.unset_encoding"
            | "util.optimization_barrier"
            | "arith.extf"
            | "arith.index_cast"
            | "arith.index_castui"
    )
}

/// For each term, whether it is more than some loaded elements in places that no data decides.
fn computed(terms: &[Term]) -> Vec<bool> {
    let (mut loaded, mut computed) = (Vec::new(), Vec::new());
    for term in terms {
        let any = |flags: &[bool], terms: &[usize]| terms.iter().any(|&at| flags[at]);
        let (is_loaded, is_computed) = match term {
            Term::Constant => (false, false),
            Term::Load(_) => (true, false),
            Term::Pick { from, by } => (
                any(&loaded, from) || any(&loaded, by),
                any(&computed, from) || any(&loaded, by),
            ),
            Term::Round(operand) => (loaded[*operand], true),
            Term::Select(operands) => (any(&loaded, operands), true),
            Term::Compute(_, operands) | Term::Reduce(_, operands) => {
                (any(&loaded, operands), true)
            }
        };
        loaded.push(is_loaded);
        computed.push(is_computed);
    }
    computed
}

/// A digest of how an operation on tensors orders their elements.
fn loops(op: Op<'_>) -> Option<u64> {
    let shape = &op.result(0)?.ty().as_tensor()?.shape;
    let order = ["indexing_maps", "permutation", "dimensions"].map(|name| op.attribute(name));
    (!matches!(op.name(), "arith.constant" | "tensor.empty"))
        .then(|| digest((op.name(), shape, format!("{order:?}"))))
}
