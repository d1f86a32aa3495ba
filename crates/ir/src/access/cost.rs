//! The arithmetic that one dispatch does, and the bytes that it touches.
//!
//! Both are what the IR asks for, not what the machine does: padding, recomputation and a second
//! read of an element are the kernel's own overhead, and should lower its achieved rate.
//!
//! One walk gives both, since both need to know how often each operation runs. That is unknown in
//! a loop or a branch that depends on the data, which matters only if something there counts.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::need::{self, GATHER, MAX_CHAIN, Need, Needs, SCATTER};
use super::shapes::{Shapes, product};
use super::{Access, AccessKind, Unsupported, slice};
use crate::{AffineExpr, Block, Kernel, Op, Type, Value};

/// For each element: the maximum, a difference, an exponential, the sum and a quotient.
const SOFTMAX_OPERATIONS: u64 = 5;

/// What a dispatch has to do. Each is None where the IR and the push constants do not decide it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Its sums, products, comparisons and functions of numbers, so 2MNK for a matrix product.
    /// Conversions, selections and arithmetic on indices are not counted.
    pub operations: Option<u64>,
    /// The bytes that it reads and those that it writes, each once. The rows of a gather or a
    /// scatter are taken to be different ones.
    pub bytes: Option<u64>,
    /// How many terms its reductions combine on the way to one element, as far as that is known:
    /// K for a matrix product. Each of them may round.
    pub terms: u64,
}

/// None where it is unknown, or overflows.
type Count = Option<u64>;

fn add(a: Count, b: Count) -> Count {
    a?.checked_add(b?)
}

fn multiply(a: Count, b: Count) -> Count {
    match (a, b) {
        (Some(0), _) | (_, Some(0)) => Some(0),
        _ => a?.checked_mul(b?),
    }
}

impl Kernel<'_> {
    /// The cost of a dispatch with these push constants.
    pub fn cost(self, constants: &[u32]) -> Result<Cost, Unsupported> {
        let accesses = self.accesses(constants)?;
        let (function, integers) = self.integers(constants)?;
        let tensor = |access: &Access| self.module.value(access.value);
        let updates = accesses
            .iter()
            .filter(|access| access.kind == AccessKind::Write && access.is_partial);
        let mut tally = Tally {
            shapes: Shapes::new(integers),
            needs: Needs::of(function),
            in_place: (updates.map(|access| need::before_updates(tensor(access)).index()))
                .collect(),
            origins: HashMap::new(),
            elements_read: HashMap::new(),
            operations: Some(0),
            terms: 0,
        };
        tally.block(function.body(0).ok_or(Unsupported::NoBody)?, Some(1));
        let bytes = accesses
            .iter()
            .map(|access| tally.bytes(access, tensor(access)));
        Ok(Cost {
            operations: tally.operations,
            bytes: bytes.fold(Some(0), add),
            terms: tally.terms,
        })
    }
}

/// The sums so far. Its maps and sets hold the [index](Value::index) of a tensor.
struct Tally {
    shapes: Shapes,
    needs: Needs,
    /// The tensors that are updated where they lie, and so are not copied.
    in_place: HashSet<usize>,
    /// The tensor of which each reshaped one is a view.
    origins: HashMap<usize, usize>,
    /// Summed over the uses of a tensor, so it may be more than there are.
    elements_read: HashMap<usize, Count>,
    operations: Count,
    terms: u64,
}

impl Tally {
    fn block(&mut self, block: Block, runs: Count) {
        for op in block.ops() {
            self.shapes.visit(op);
            self.operations = add(self.operations, multiply(runs, self.own_operations(op)));
            self.terms = self.terms.saturating_add(self.own_terms(op).unwrap_or(0));
            self.note_reads(op, runs);
            for (region, blocks) in op.regions().enumerate() {
                let runs = multiply(runs, self.runs_of_region(op, region));
                blocks.for_each(|block| self.block(block, runs));
            }
        }
    }

    /// The operations of one run of `op`, without those of its regions.
    fn own_operations(&self, op: Op) -> Count {
        let elements = || self.shapes.count(op.result(0)?);
        let has_tensors = || op.results().any(|value| value.ty().as_tensor().is_some());
        match op.name().split_once('.')? {
            // What follows from the push constants only places tensors.
            _ if op
                .result(0)
                .is_some_and(|n| self.shapes.integers.get(n).is_some()) =>
            {
                Some(0)
            }
            ("arith" | "math" | "complex", _) => multiply(elements(), Some(weight(op))),
            ("linalg", "softmax") => multiply(elements(), Some(SOFTMAX_OPERATIONS)),
            ("iree_linalg_ext", "attention" | "online_attention") => self.attention(op),
            ("linalg", "pack" | "unpack" | "index" | "yield") => Some(0),
            ("linalg", _) => op.body(0).map(|_| 0),
            ("iree_linalg_ext", "gather" | "im2col" | "index" | "yield") => Some(0),
            ("iree_linalg_ext", _) => op.body(0).map(|_| 0),
            ("tensor" | "scf" | "iree_encoding" | "iree_tensor_ext" | "flow" | "util", _) => {
                Some(0)
            }
            _ => (!has_tensors()).then_some(0),
        }
    }

    /// The length of the reduction in `op`, if it has one.
    fn own_terms(&self, op: Op) -> Count {
        if matches!(op.name(), "linalg.softmax" | "iree_linalg_ext.scan") {
            let axis: usize = op.attribute("dimension")?.as_count()?;
            return self.shapes.of(op.operand(0)?)?.get(axis).copied();
        }
        let (maps, loops) = (op.indexing_maps()?, self.loops(op)?);
        let output = op.operands().len().checked_sub(op.results().len())?;
        let kept = counters(&maps.get(output)?.results);
        let reduced = |operand: usize| {
            let all = counters(&maps.get(operand)?.results);
            points(&(&all - &kept), &loops)
        };
        match op.name() {
            // The query is summed for the scores, and then the values are.
            "iree_linalg_ext.attention" | "iree_linalg_ext.online_attention" => {
                add(reduced(0), reduced(2))
            }
            _ => (0..output).filter_map(reduced).max().filter(|&it| it > 1),
        }
    }

    /// How often a region runs in one run of `op`.
    fn runs_of_region(&self, op: Op, region: usize) -> Count {
        let integers = &self.shapes.integers;
        let trips = |from: u64, to: u64, step: u64| {
            (step > 0).then(|| to.saturating_sub(from).div_ceil(step))
        };
        match op.name().split_once('.')? {
            ("linalg", _) => product(self.loops(op)?),
            ("iree_linalg_ext", "scatter" | "scan" | "arg_compare") => {
                self.shapes.count(op.operand(0)?)
            }
            // These regions compute places, or change a score in passing.
            ("iree_linalg_ext", "map_load" | "map_store" | "attention" | "online_attention") => {
                Some(0)
            }
            ("tensor", "generate") => self.shapes.count(op.result(0)?),
            ("scf", "if") => Some(u64::from(
                usize::from(integers.get(op.operand(0)?)? == 0) == region,
            )),
            ("scf", "for") => {
                let [from, to, step] =
                    [0, 1, 2].map(|position| integers.size(op.operand(position)?));
                trips(from?, to?, step?)
            }
            ("scf", "forall") => {
                let [from, to, step, _] = op.operand_groups()?;
                let from = slice::numbers(op, "staticLowerBound", &from, integers)?;
                let to = slice::numbers(op, "staticUpperBound", &to, integers)?;
                let step = slice::numbers(op, "staticStep", &step, integers)?;
                let loops = from.into_iter().zip(to).zip(step);
                (loops.map(|((from, to), step)| trips(from, to, step))).fold(Some(1), multiply)
            }
            ("scf", "forall.in_parallel") => Some(1),
            _ => None,
        }
    }

    /// The extent of each loop of a structured operation.
    fn loops(&self, op: Op) -> Option<Vec<u64>> {
        let maps = op.indexing_maps()?;
        let mut extents = HashMap::new();
        for (map, operand) in maps.iter().zip(op.operands()) {
            for (result, extent) in map
                .results
                .iter()
                .zip(self.shapes.of(operand).unwrap_or_default())
            {
                if let AffineExpr::Input(counter) = result {
                    extents.insert(*counter, extent);
                }
            }
        }
        (0..maps.first()?.dimensions)
            .map(|counter| extents.remove(&counter))
            .collect()
    }

    /// Two matrix products, and the softmax between them.
    fn attention(&self, op: Op) -> Count {
        let (maps, loops) = (op.indexing_maps()?, self.loops(op)?);
        let of = |operand: usize| Some(counters(&maps.get(operand)?.results));
        let output = op.operands().len().checked_sub(op.results().len())?;
        let (query, key, value, output) = (of(0)?, of(1)?, of(2)?, of(output)?);
        let (first, second) = (&query | &key, &value | &output);
        let scores = multiply(
            points(&(&first & &second), &loops),
            Some(SOFTMAX_OPERATIONS),
        );
        add(
            multiply(
                add(points(&first, &loops), points(&second, &loops)),
                Some(2),
            ),
            scores,
        )
    }

    fn note_reads(&mut self, op: Op, runs: Count) {
        for (position, operand) in op.operands().enumerate() {
            if operand.ty().as_tensor().is_none()
                || self.needs.of_operand(op, position) == Need::Nothing
            {
                continue;
            }
            let origin = *self
                .origins
                .get(&operand.index())
                .unwrap_or(&operand.index());
            if let Some(view) = op
                .result(0)
                .filter(|_| position == 0 && need::only_reshapes(op))
            {
                self.origins.insert(view.index(), origin);
                continue;
            }
            let is_in_place =
                self.in_place.contains(&origin) && need::updated_operand(op) == Some(position);
            let elements = match is_in_place {
                true => self.old_elements(op),
                false => self.elements_taken(op, position),
            };
            let sum = self.elements_read.entry(origin).or_insert(Some(0));
            *sum = add(*sum, multiply(runs, elements));
        }
    }

    /// How many elements of an operand one run of `op` reads.
    fn elements_taken(&self, op: Op, position: usize) -> Count {
        let shape = self.shapes.of(op.operand(position)?);
        match (op.name(), position) {
            (
                "tensor.extract" | "tensor.extract_slice" | GATHER | "iree_linalg_ext.map_load",
                0,
            ) => self.shapes.count(op.result(0)?),
            _ => {
                let Some((maps, loops)) = op.indexing_maps().zip(self.loops(op)) else {
                    return product(shape?);
                };
                // A window that is smaller than its stride leaves elements out.
                let reached = |(result, extent): (&AffineExpr, u64)| {
                    Some(points(&counters([result]), &loops)?.min(extent))
                };
                (maps.get(position)?.results.iter().zip(shape?).map(reached))
                    .fold(Some(1), multiply)
            }
        }
    }

    /// How many elements of its target an update reads. Only a scatter that combines them does.
    fn old_elements(&self, update: Op) -> Count {
        let old = update.body(0).and_then(|body| body.argument(1));
        match update.name() == SCATTER && old.is_some_and(|old| old.uses().len() > 0) {
            true => self.shapes.count(update.operand(0)?),
            false => Some(0),
        }
    }

    /// How many elements are new in a tensor that is stored over part of another.
    fn new_elements(&self, mut stored: Value) -> Count {
        let original = need::before_updates(stored);
        let mut sum = Some(0);
        for _ in 0..MAX_CHAIN {
            let Some(op) = stored.producer().filter(|_| stored != original) else {
                break;
            };
            let updated = need::updated_operand(op);
            if updated.is_some() {
                let new = if op.name() == GATHER {
                    stored
                } else {
                    op.operand(0)?
                };
                sum = add(sum, self.shapes.count(new));
            }
            stored = op.operand(updated.unwrap_or(0))?;
        }
        // Without any update, the write is partial only because its offset is unknown, and every
        // stored element is new.
        sum.filter(|&sum| sum > 0)
            .or_else(|| sum.and(self.shapes.count(stored)))
    }

    fn bytes(&self, access: &Access, tensor: Value) -> Count {
        let (view, all) = (&access.view, access.view.ty().count());
        let elements = match access.kind {
            AccessKind::Read => *self.elements_read.get(&tensor.index()).unwrap_or(&Some(0)),
            AccessKind::Write if access.is_partial => self.new_elements(tensor),
            AccessKind::Write => None,
        };
        let elements = elements.or((!access.is_partial).then_some(all))?;
        Some(match view.tiling() {
            _ if elements < all => {
                (elements.checked_mul(view.ty().dtype().bits().into())?).div_ceil(8)
            }
            Some(_) => view.hull().end - view.hull().start,
            None => view.ty().byte_len(),
        })
    }
}

/// The operations that an operation on numbers counts as, for each element.
fn weight(op: Op) -> u64 {
    let is_index = |value: Value| matches!(value.ty(), Type::Index);
    match op.name().split_once('.').unwrap_or_default() {
        _ if op.operands().chain(op.results()).any(is_index) => 0,
        (_, "constant" | "select" | "bitcast" | "create" | "re" | "im") => 0,
        ("arith", "extf" | "extsi" | "extui" | "truncf" | "trunci") => 0,
        ("arith", "sitofp" | "uitofp" | "fptosi" | "fptoui") => 0,
        ("math", "fma") | ("complex", "add" | "sub") => 2,
        ("complex", "mul") => 6,
        _ => 1,
    }
}

/// The loop counters on which the expressions depend.
fn counters<'e>(expressions: impl IntoIterator<Item = &'e AffineExpr>) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(expressions));
    while let Some(expression) = pending.pop() {
        match expression {
            AffineExpr::Input(counter) => found.extend([*counter]),
            AffineExpr::Constant(_) => {}
            AffineExpr::Binary(_, sides) => pending.extend(sides.iter()),
        }
    }
    found
}

/// How many points the loops of these counters have together. `loops` has the extent of every loop.
fn points(counters: &BTreeSet<usize>, loops: &[u64]) -> Count {
    (counters.iter().map(|&counter| loops.get(counter).copied())).fold(Some(1), multiply)
}
