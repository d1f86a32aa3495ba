//! One pass through a kernel, with the push constants of one dispatch.

use std::collections::HashMap;

use super::conversion::Conversion;
use super::need::{Need, Needs};
use super::slice::{self, Slice};
use super::{Access, AccessKind, Unsupported};
use crate::integer::Integers;
use crate::{Block, Op, TensorType, Type, Value};

pub(super) struct Walk<'a, 'm> {
    constants: &'a [u32],
    binding_count: usize,
    /// By the index of their value.
    subspans: HashMap<usize, Subspan<'m>>,
    /// The shape of each loaded tensor, by the index of its value.
    shapes: HashMap<usize, Vec<u64>>,
    pub(super) needs: Needs,
    pub(super) integers: Integers,
    pub(super) reads: Vec<Candidate<'m>>,
    pub(super) writes: Vec<Candidate<'m>>,
}

/// A tensor in a binding.
struct Subspan<'m> {
    binding: usize,
    ty: &'m TensorType,
    shape: Vec<u64>,
    offset: u64,
}

/// A load or a store, before its rows are known.
pub(super) struct Candidate<'m> {
    pub(super) access: Access,
    /// The value that `access.value` is the index of.
    pub(super) tensor: Value<'m>,
    pub(super) slice: Slice<'m>,
}

impl<'a, 'm> Walk<'a, 'm> {
    pub(super) fn through(
        function: Op<'m>,
        constants: &'a [u32],
        binding_count: usize,
    ) -> Result<Self, Unsupported> {
        let mut walk = Self {
            constants,
            binding_count,
            subspans: HashMap::new(),
            shapes: HashMap::new(),
            needs: Needs::of(function),
            integers: Integers::default(),
            reads: Vec::new(),
            writes: Vec::new(),
        };
        walk.block(function.body(0).ok_or(Unsupported::NoBody)?, None)?;
        Ok(walk)
    }

    /// `within` is the nearest operation that need not run the block exactly once.
    fn block(&mut self, block: Block<'m>, within: Option<Op<'m>>) -> Result<(), Unsupported> {
        for op in block.ops() {
            match (op.name(), op.dispatch_name()) {
                ("hal.interface.constant.load", _) => self.define(op, self.constant(op)),
                ("hal.interface.binding.subspan", _) => self.subspan(op)?,
                ("tensor.dim", _) => self.define(op, self.extent(op)),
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

    /// Any operation that is not matched by name. Of a branch whose condition is known, only the
    /// arm that is taken is walked.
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

    fn define(&mut self, op: Op, known: Option<i64>) {
        if let Some(result) = op.result(0) {
            self.integers.set(result, known);
        }
    }

    fn constant(&self, op: Op) -> Option<i64> {
        let ordinal: usize = op.attribute("ordinal")?.as_count()?;
        Some(i64::from(*self.constants.get(ordinal)?))
    }

    fn extent(&self, op: Op) -> Option<i64> {
        let shape = self.shapes.get(&op.operand(0)?.index())?;
        Some(*shape.get(self.integers.size(op.operand(1)?)? as usize)? as i64)
    }

    fn subspan(&mut self, op: Op<'m>) -> Result<(), Unsupported> {
        let malformed = || Unsupported::malformed(op);
        let result = op.result(0).ok_or_else(malformed)?;
        for (user, _) in result.uses() {
            if !matches!(user.dispatch_name(), Some("tensor.load" | "tensor.store")) {
                return Err(Unsupported::Operation(user.name().into()));
            }
        }
        if result.uses().len() == 0 {
            return Ok(());
        }
        let ty = match result.ty() {
            Type::Dialect(ty) => ty.first().and_then(|inner| inner.as_type()?.as_tensor()),
            _ => None,
        };
        let ty = ty.ok_or_else(malformed)?;
        let binding = (op.attribute("binding").and_then(|n| n.as_count()))
            .filter(|&binding| binding < self.binding_count)
            .ok_or_else(malformed)?;
        let [offset, extents] = op.operand_groups().ok_or_else(malformed)?;
        let offset = (offset.first()).map_or(Some(0), |&offset| self.integers.size(offset));
        let shape = self.integers.shape(&ty.shape, &extents);
        let shape: Option<Vec<u64>> = shape.into_iter().collect();
        let (shape, offset) = shape.zip(offset).ok_or(Unsupported::UnknownPlace)?;
        let subspan = Subspan {
            binding,
            ty,
            shape,
            offset,
        };
        self.subspans.insert(result.index(), subspan);
        Ok(())
    }

    fn load(&mut self, op: Op<'m>, within: Option<Op>) -> Result<(), Unsupported> {
        let malformed = || Unsupported::malformed(op);
        let [_, _, dynamic @ ..] = op.operand_groups::<5>().ok_or_else(malformed)?;
        let (subspan, tensor) = op.operand(0).zip(op.result(0)).ok_or_else(malformed)?;
        let mut read = self.candidate(op, AccessKind::Read, subspan, tensor, dynamic)?;
        if !read.slice.is_widened {
            let shape = read.access.view.ty().shape().to_vec();
            self.shapes.insert(read.tensor.index(), shape);
        }
        let need = self.needs.get(read.tensor);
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
        let malformed = || Unsupported::malformed(op);
        let [_, _, _, dynamic @ ..] = op.operand_groups::<6>().ok_or_else(malformed)?;
        let (tensor, subspan) = op.operand(0).zip(op.operand(1)).ok_or_else(malformed)?;
        let write = self.candidate(op, AccessKind::Write, subspan, tensor, dynamic)?;
        self.writes.push(write);
        Ok(())
    }

    fn candidate(
        &self,
        op: Op<'m>,
        kind: AccessKind,
        subspan: Value,
        mut tensor: Value<'m>,
        dynamic: [Vec<Value<'m>>; 3],
    ) -> Result<Candidate<'m>, Unsupported> {
        let subspan = (self.subspans.get(&subspan.index())).ok_or(Unsupported::UnknownPlace)?;
        let conversion = Conversion::of(tensor, kind);
        let truths = conversion.and_then(|each| each.truth_type(subspan.ty));
        let whole = (truths.as_ref().unwrap_or(subspan.ty)).view(&subspan.shape, subspan.offset)?;
        let (mut view, slice) = slice::view(op, &whole, tensor, dynamic, &self.integers)?;
        if let Some(conversion) = conversion {
            let recast = conversion.recast(&view, &self.integers);
            if let Some(recast) = recast.filter(|_| !slice.is_widened) {
                (view, tensor) = (recast, conversion.inner);
            } else if truths.is_some() {
                tensor = conversion.inner;
            }
        }
        let access = Access {
            binding: subspan.binding,
            view,
            kind,
            is_partial: slice.is_widened,
            rows: None,
            op: op.index(),
            value: tensor.index(),
        };
        Ok(Candidate {
            access,
            tensor,
            slice,
        })
    }
}
