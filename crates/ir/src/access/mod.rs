//! The tensors that one dispatch reads and writes.
//!
//! A kernel opens with arithmetic on its push constants, which gives each subspan of a binding its
//! offset and extents. Loads and stores then name slices of the subspans. That much is plain
//! evaluation. The hard part is that the IR works on values, and says more than the machine does:
//!
//! - A tensor may be loaded only to give a result its shape. That is no read (`need`).
//! - A scatter loads and stores its whole target, but touches a few rows (`rows`).
//! - A load in a loop has no one offset. It is widened to all that it could read.
//!
//! A store is never widened without rows, since that would show stale bytes as a result.

mod layout;
mod need;
mod rows;
mod slice;

use std::collections::HashMap;

use halscope_tensor::{View, ViewError};

use crate::integer::Integers;
use crate::{Block, Kernel, Op, Type, Value};
use need::{Need, Needs, SCATTER};
use rows::Finder;
pub use rows::Rows;
use slice::Slice;

/// A tensor that a dispatch reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Which of the dispatch's bindings holds it.
    pub binding: usize,
    /// Where it is, from the start of the binding.
    pub view: View,
    /// Whether it is read or written. A tensor that is updated in place has two accesses.
    pub kind: AccessKind,
    /// Whether some elements may be left alone, as by a gather or a scatter. Such a read may cover
    /// memory that nothing wrote, and such a write may leave an earlier one's values.
    pub is_partial: bool,
    /// The only slices that are touched, where another tensor names them.
    pub rows: Option<Rows>,
    /// The [`Op::index`] of the load or the store.
    pub op: usize,
}

/// What is done to a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// The kernel depends on its elements.
    Read,
    /// The kernel stores to it.
    Write,
}

/// Why the IR does not tell what a dispatch touches.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// The dispatch is of another build.
    #[error("it takes {expected} constants in the IR, but was given {found}")]
    Constants {
        /// In the IR.
        expected: usize,
        /// In the dispatch.
        found: usize,
    },
    /// It comes as object code, or has branches between blocks.
    #[error("the IR has no plain body for it")]
    NoBody,
    /// A capture names a kernel, but not its executable.
    #[error("several executables have a kernel of its name")]
    Ambiguous,
    /// An operation other than a load or a store of a tensor can reach a binding.
    #[error("it may reach memory through `{0}`")]
    Operation(String),
    /// The place depends on the workgroup, a loop or the data, or is negative.
    #[error("its constants do not give the place of a tensor")]
    UnknownPlace,
    /// The store may run many times, or never.
    #[error("it stores inside `{0}`")]
    NestedStore(String),
    /// The size of such an element in memory is not known.
    #[error("it has a tensor of {0}")]
    ElementType(String),
    /// The encoding is unknown, differs between targets, or has tiles of no fixed size.
    #[error("the IR does not give the layout of an encoded tensor")]
    Encoding,
    /// A slice leaves its tensor, or is too large.
    #[error(transparent)]
    View(#[from] ViewError),
    /// IREE would not accept the operation.
    #[error("its `{0}` is malformed")]
    Malformed(String),
}

impl Unsupported {
    fn malformed(op: Op) -> Self {
        Self::Malformed(op.name().into())
    }
}

impl Kernel<'_> {
    /// What a dispatch with these push constants reads and then what it writes, each in the order
    /// of the kernel's text.
    pub fn accesses(self, constants: &[u32]) -> Result<Vec<Access>, Unsupported> {
        let (expected, found) = (self.constant_count(), constants.len());
        if expected != found {
            return Err(Unsupported::Constants { expected, found });
        }
        if self.is_ambiguous() {
            return Err(Unsupported::Ambiguous);
        }
        let function = self.function().ok_or(Unsupported::NoBody)?;
        let mut walk = Walk {
            constants,
            binding_count: self.binding_count(),
            needs: Needs::of(function),
            integers: Integers::default(),
            subspans: HashMap::new(),
            shapes: HashMap::new(),
            reads: Vec::new(),
            writes: Vec::new(),
        };
        walk.block(function.body(0).ok_or(Unsupported::NoBody)?, None)?;
        walk.finish()
    }
}

/// One pass through a kernel, for one dispatch.
struct Walk<'a, 'm> {
    constants: &'a [u32],
    binding_count: usize,
    needs: Needs,
    integers: Integers,
    /// The binding and the whole tensor of each subspan, by its value.
    subspans: HashMap<usize, (usize, View)>,
    /// The shape of each loaded tensor, by its value.
    shapes: HashMap<usize, Vec<u64>>,
    reads: Vec<Found<'m>>,
    writes: Vec<Found<'m>>,
}

/// A load or a store, before its rows are known.
struct Found<'m> {
    access: Access,
    /// The value that is loaded or stored.
    tensor: Value<'m>,
    slice: Slice<'m>,
}

/// The name of an operation on a dispatch's tensors, without the dialect that IREE has changed.
fn dispatch_op(op: Op<'_>) -> Option<&str> {
    (op.name().strip_prefix("iree_tensor_ext.dispatch."))
        .or_else(|| op.name().strip_prefix("flow.dispatch."))
}

impl<'m> Walk<'_, 'm> {
    /// `within` is the nearest operation that need not run the block exactly once.
    fn block(&mut self, block: Block<'m>, within: Option<Op<'m>>) -> Result<(), Unsupported> {
        for op in block.ops() {
            match (op.name(), dispatch_op(op)) {
                ("hal.interface.constant.load", _) => self.constant(op),
                ("hal.interface.binding.subspan", _) => self.subspan(op)?,
                ("tensor.dim", _) => self.dimension(op),
                (_, Some("tensor.load")) => self.load(op, within)?,
                (_, Some("tensor.store")) => self.store(op, within)?,
                (name @ ("func.call" | "util.call"), _) => {
                    return Err(Unsupported::Operation(name.into()));
                }
                _ => self.other(op, within)?,
            }
        }
        Ok(())
    }

    fn other(&mut self, op: Op<'m>, within: Option<Op<'m>>) -> Result<(), Unsupported> {
        let condition = op.operand(0).filter(|_| op.name() == "scf.if");
        let Some(condition) = condition.and_then(|value| self.integers.get(value)) else {
            self.integers.evaluate(op);
            return (op.regions().flatten()).try_for_each(|block| self.block(block, Some(op)));
        };
        if let Some(taken) = op.body(usize::from(condition == 0)) {
            self.block(taken, within)?;
            let yielded = taken.terminator().into_iter().flat_map(Op::operands);
            for (result, value) in op.results().zip(yielded) {
                self.integers.set(result, self.integers.get(value));
            }
        }
        Ok(())
    }

    fn constant(&mut self, op: Op) {
        let ordinal = op.attribute("ordinal").and_then(|n| n.as_count::<usize>());
        if let (Some(result), Some(&value)) =
            (op.result(0), ordinal.and_then(|n| self.constants.get(n)))
        {
            self.integers.set(result, Some(value.into()));
        }
    }

    fn dimension(&mut self, op: Op) {
        let extent = || {
            let shape = self.shapes.get(&op.operand(0)?.index())?;
            Some(*shape.get(self.integers.size(op.operand(1)?)? as usize)? as i64)
        };
        if let Some(result) = op.result(0) {
            self.integers.set(result, extent());
        }
    }

    fn subspan(&mut self, op: Op<'m>) -> Result<(), Unsupported> {
        let malformed = || Unsupported::malformed(op);
        let result = op.result(0).ok_or_else(malformed)?;
        for (user, _) in result.uses() {
            if !matches!(dispatch_op(user), Some("tensor.load" | "tensor.store")) {
                return Err(Unsupported::Operation(user.name().into()));
            }
        }
        if result.uses().len() == 0 {
            return Ok(());
        }
        let tensor = match result.ty() {
            Type::Dialect(ty) => ty.first().and_then(|inner| inner.as_type()?.as_tensor()),
            _ => None,
        };
        let tensor = tensor.ok_or_else(malformed)?;
        let binding = (op.attribute("binding").and_then(|n| n.as_count()))
            .filter(|&binding| binding < self.binding_count)
            .ok_or_else(malformed)?;
        let [offset, extents] = op.operand_groups().ok_or_else(malformed)?;
        let offset = (offset.first()).map_or(Some(0), |&offset| self.integers.size(offset));
        let shape = self.integers.shape(&tensor.shape, &extents);
        let shape: Option<Vec<u64>> = shape.into_iter().collect();
        let (shape, offset) = shape.zip(offset).ok_or(Unsupported::UnknownPlace)?;
        let whole = tensor.view(&shape, offset)?;
        self.subspans.insert(result.index(), (binding, whole));
        Ok(())
    }

    fn load(&mut self, op: Op<'m>, within: Option<Op>) -> Result<(), Unsupported> {
        let (Some([subspan, _, offsets, sizes, steps]), Some(tensor)) =
            (op.operand_groups(), op.result(0))
        else {
            return Err(Unsupported::malformed(op));
        };
        let mut read = self.found(
            op,
            AccessKind::Read,
            &subspan,
            tensor,
            [offsets, sizes, steps],
        )?;
        let need = self.needs.get(tensor);
        if !read.slice.is_widened {
            let shape = read.access.view.ty().shape().to_vec();
            self.shapes.insert(tensor.index(), shape);
        }
        if need != Need::Nothing {
            read.access.is_partial |= need == Need::Part || within.is_some();
            self.reads.push(read);
        }
        Ok(())
    }

    fn store(&mut self, op: Op<'m>, within: Option<Op>) -> Result<(), Unsupported> {
        if let Some(outer) = within {
            return Err(Unsupported::NestedStore(outer.name().into()));
        }
        let (Some([_, subspan, _, offsets, sizes, steps]), Some(tensor)) =
            (op.operand_groups(), op.operand(0))
        else {
            return Err(Unsupported::malformed(op));
        };
        let write = self.found(
            op,
            AccessKind::Write,
            &subspan,
            tensor,
            [offsets, sizes, steps],
        )?;
        self.writes.push(write);
        Ok(())
    }

    fn found(
        &self,
        op: Op<'m>,
        kind: AccessKind,
        subspan: &[Value],
        tensor: Value<'m>,
        dynamic: [Vec<Value<'m>>; 3],
    ) -> Result<Found<'m>, Unsupported> {
        let (binding, whole) = (subspan.first())
            .and_then(|subspan| self.subspans.get(&subspan.index()))
            .ok_or(Unsupported::UnknownPlace)?;
        let (view, slice) = slice::take(op, whole, tensor, dynamic, &self.integers)?;
        let access = Access {
            binding: *binding,
            view,
            kind,
            is_partial: slice.is_widened,
            rows: None,
            op: op.index(),
        };
        Ok(Found {
            access,
            tensor,
            slice,
        })
    }

    fn finish(self) -> Result<Vec<Access>, Unsupported> {
        let loads = (self.reads.iter().enumerate())
            .filter(|(_, read)| !read.slice.is_widened)
            .map(|(place, read)| (read.tensor.index(), (place, read.access.view.ty().dtype())))
            .collect();
        let finder = Finder {
            integers: &self.integers,
            loads: &loads,
        };
        let mut accesses: Vec<Access> = self.reads.iter().map(|r| r.access.clone()).collect();
        // The scatters that leave all other rows where they are.
        let mut in_place = HashMap::new();
        for write in &self.writes {
            let mut access = write.access.clone();
            let original = need::before_updates(write.tensor);
            let same_place = (loads.get(&original.index()).map(|&(at, _)| &accesses[at]))
                .is_some_and(|read| (read.binding, &read.view) == (access.binding, &access.view));
            let is_empty = (original.producer()).is_some_and(|op| op.name() == "tensor.empty");
            access.is_partial |= same_place || is_empty;
            if write.slice.is_widened {
                access.rows = Some(write.slice.rows(finder).ok_or(Unsupported::UnknownPlace)?);
            } else if let Some(scatter) = write.tensor.producer().filter(|op| op.name() == SCATTER)
                && same_place
                && scatter.operands().last() == Some(original)
            {
                access.rows = finder.of_operand(scatter, scatter.operands().len() - 1);
                in_place.insert(scatter.index(), write.tensor.uses().len() == 1);
            }
            accesses.push(access);
        }
        for (access, read) in accesses.iter_mut().zip(&self.reads) {
            let mut of_uses = (read.tensor.uses())
                .filter(|&(op, position)| self.needs.of_operand(op, position) != Need::Nothing)
                .map(|(op, position)| {
                    let copies_all =
                        op.name() == SCATTER && in_place.get(&op.index()) != Some(&true);
                    finder.of_operand(op, position).filter(|_| !copies_all)
                });
            access.rows = match read.slice.is_widened {
                true => read.slice.rows(finder),
                false => (of_uses.next().flatten())
                    .filter(|first| of_uses.all(|other| other.as_ref() == Some(first))),
            };
        }
        // A row of a tiled tensor is no view.
        for access in accesses.iter_mut().filter(|a| a.view.tiling().is_some()) {
            access.rows = None;
        }
        Ok(accesses)
    }
}
