//! The interpreter. It runs a scalar region for many elements at once, one in each *lane*, so that
//! the cost of interpreting is shared. A kernel's top level runs on one lane.

use std::collections::HashMap;
use std::sync::Arc;

use halscope_ir::{Block, Op, Type, Value};

use crate::context::Context;
use crate::tensor::Tensor;
use crate::{Int, Lanes, Result, Unchecked, ops};

/// What a value of the IR stands for.
#[derive(Clone)]
pub(crate) enum Item<'a> {
    /// A scalar in each lane, or one for all.
    Scalars(Arc<Lanes>),
    Tensor(Tensor<'a>),
}

impl From<Lanes> for Item<'_> {
    fn from(lanes: Lanes) -> Self {
        Self::Scalars(Arc::new(lanes))
    }
}

impl From<i64> for Item<'_> {
    fn from(integer: i64) -> Self {
        Lanes::Int(vec![Int::exact(integer)]).into()
    }
}

impl<'a> From<Tensor<'a>> for Item<'a> {
    fn from(tensor: Tensor<'a>) -> Self {
        Self::Tensor(tensor)
    }
}

impl<'a> Item<'a> {
    pub(crate) fn into_tensor(self) -> Result<Tensor<'a>> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            Self::Scalars(_) => Err(Unchecked::Mismatch),
        }
    }

    /// The elements of a tensor at `indices`, or a scalar for each.
    pub(crate) fn at(&self, indices: &[usize]) -> Result<Arc<Lanes>> {
        match self {
            Self::Tensor(tensor) => Ok(Arc::new(tensor.at(indices)?)),
            scalars => scalars.clone().into_scalars(indices.len()),
        }
    }

    /// The scalar in each of so many lanes.
    pub(crate) fn into_scalars(self, lanes: usize) -> Result<Arc<Lanes>> {
        match self {
            Self::Scalars(scalars) if scalars.len() == lanes => Ok(scalars),
            Self::Scalars(one) if one.len() == 1 => Ok(Arc::new(one.repeated(lanes))),
            _ => Err(Unchecked::Mismatch),
        }
    }
}

/// The values that are defined so far.
#[derive(Clone)]
pub(crate) struct Frame<'a> {
    pub(crate) context: Arc<Context<'a>>,
    pub(crate) lanes: usize,
    /// By [`Value::index`].
    values: HashMap<usize, Item<'a>>,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(context: Arc<Context<'a>>, lanes: usize) -> Self {
        Self {
            context,
            lanes,
            values: HashMap::new(),
        }
    }

    pub(crate) fn get(&self, value: Value) -> Result<Item<'a>> {
        (self.values.get(&value.index()).cloned()).ok_or(Unchecked::Mismatch)
    }

    pub(crate) fn set(&mut self, value: Value, item: Item<'a>) {
        self.values.insert(value.index(), item);
    }

    pub(crate) fn tensor(&self, value: Value) -> Result<Tensor<'a>> {
        self.get(value)?.into_tensor()
    }

    /// The scalar in each lane.
    pub(crate) fn scalars(&self, value: Value) -> Result<Arc<Lanes>> {
        self.get(value)?.into_scalars(self.lanes)
    }

    /// An integer that is certain, and the same in all lanes.
    pub(crate) fn integer(&self, value: Value) -> Result<i64> {
        let Item::Scalars(scalars) = self.get(value)? else {
            return Err(Unchecked::Mismatch);
        };
        match scalars.ints()? {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => first.known(),
            _ => None,
        }
        .ok_or(Unchecked::NoOneValue)
    }

    /// The shape of a tensor type, with the values of `dynamic` in place of its `?`s.
    pub(crate) fn shape(&self, ty: &Type, dynamic: &[Value]) -> Result<Vec<usize>> {
        let mut dynamic = dynamic.iter();
        let extent = |extent: &Option<u64>| {
            let extent = match *extent {
                Some(extent) => extent as i64,
                None => self.integer(*dynamic.next().ok_or(Unchecked::Mismatch)?)?,
            };
            usize::try_from(extent).map_err(|_| Unchecked::NoOneValue)
        };
        let tensor = ty.as_tensor().ok_or(Unchecked::Mismatch)?;
        tensor.shape.iter().map(extent).collect()
    }

    /// Runs a block, and gives the operands of its terminator.
    pub(crate) fn run(
        &mut self,
        block: Block<'a>,
        arguments: Vec<Item<'a>>,
    ) -> Result<Vec<Item<'a>>> {
        let terminator = (block.terminator())
            .filter(|_| block.arguments().len() == arguments.len())
            .ok_or_else(|| Unchecked::malformed(block.owner()))?;
        self.context.spend(0)?;
        for (argument, item) in block.arguments().zip(arguments) {
            self.set(argument, item);
        }
        for op in block.ops().filter(|&op| op != terminator) {
            self.step(op)?;
        }
        terminator.operands().map(|value| self.get(value)).collect()
    }

    /// Evaluates one operation, and defines its results.
    pub(crate) fn step(&mut self, op: Op<'a>) -> Result<()> {
        self.context.spend(self.lanes)?;
        let results = ops::evaluate(self, op).map_err(|reason| match reason {
            Unchecked::Mismatch => Unchecked::malformed(op),
            reason => reason,
        })?;
        if results.len() != op.results().len() {
            return Err(Unchecked::malformed(op));
        }
        for (result, item) in op.results().zip(results) {
            let item = match item {
                Item::Tensor(tensor) => tensor.with_operand_depth(self.operand_depth(op))?.into(),
                scalars => scalars,
            };
            self.set(result, item);
        }
        if let Some(observer) = self.context.observer
            && let Ok(results) = self.all_scalars(op.results())
            && !results.is_empty()
        {
            // The tensor of a `tensor.extract` is left out.
            let operands = op.operands().filter_map(|value| self.scalars(value).ok());
            let operands: Vec<_> = operands.collect();
            observer.scalar(op, &borrowed(&operands), &borrowed(&results));
        }
        Ok(())
    }

    /// The scalars of each of `values`.
    pub(crate) fn all_scalars<'v>(
        &self,
        values: impl Iterator<Item = Value<'v>>,
    ) -> Result<Vec<Arc<Lanes>>> {
        values.map(|value| self.scalars(value)).collect()
    }

    /// The greatest depth among the tensors that `op` or its regions use.
    fn operand_depth(&self, op: Op) -> usize {
        let used = op.operands().chain(op.nested().flat_map(Op::operands));
        let depths = used.filter_map(|value| Some(self.tensor(value).ok()?.depth()));
        depths.max().unwrap_or(0)
    }

    /// A block with the values that it uses from around it, to be run later.
    pub(crate) fn region(&self, block: Block<'a>) -> Result<Region<'a>> {
        let mut outer = Self::new(self.context.clone(), 1);
        for value in block.owner().nested().flat_map(Op::operands) {
            if let Ok(item) = self.get(value) {
                outer.set(value, item);
            }
        }
        Ok(Region { block, outer })
    }
}

pub(crate) fn borrowed(all: &[Arc<Lanes>]) -> Vec<&Lanes> {
    all.iter().map(|lanes| &**lanes).collect()
}

/// A block of scalar operations, with the values that it uses from around it.
#[derive(Clone)]
pub(crate) struct Region<'a> {
    pub(crate) block: Block<'a>,
    outer: Frame<'a>,
}

impl<'a> Region<'a> {
    /// A frame in which its operations can run.
    pub(crate) fn frame(&self, lanes: usize) -> Frame<'a> {
        Frame {
            lanes,
            ..self.outer.clone()
        }
    }

    /// What it yields in each lane.
    pub(crate) fn run(&self, lanes: usize, arguments: Vec<Lanes>) -> Result<Vec<Lanes>> {
        let arguments = arguments.into_iter().map(Item::from).collect();
        let yielded = self.frame(lanes).run(self.block, arguments)?;
        let owned = |item: Item| item.into_scalars(lanes).map(Arc::unwrap_or_clone);
        yielded.into_iter().map(owned).collect()
    }
}
