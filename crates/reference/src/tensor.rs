//! Tensors as functions from indices to elements.
//!
//! Nothing is computed until it is asked for. A chain of elementwise operations therefore runs
//! block by block in the cache, and a sample costs only what its elements depend on.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::context::{Context, Reservation};
use crate::stored::Stored;
use crate::{Lanes, Result, Scalar, Unchecked};

/// How many elements are asked for at a time: few enough to stay in the second-level cache.
pub(crate) const BLOCK: usize = 2048;

/// The longest chain of tensors that ask one another. A longer one could overflow the stack.
const MAX_DEPTH: usize = 48;

/// Where a tensor's elements come from. Indices are flat, row-major and in range.
pub(crate) trait ElementSource: Send + Sync {
    fn at(&self, indices: &[usize]) -> Result<Lanes>;

    /// All elements, if there is a faster way to them than block by block.
    fn all(&self) -> Option<Result<Lanes>> {
        None
    }

    /// About how many steps an element takes, beyond those of its operands.
    fn cost(&self) -> usize {
        1
    }

    /// The array of the dispatch that this is.
    fn as_stored(&self) -> Option<&Stored<'_>> {
        None
    }
}

struct Computed<F>(F);

impl<F: Fn(&[usize]) -> Result<Lanes> + Send + Sync> ElementSource for Computed<F> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        self.0(indices)
    }
}

struct Dense {
    elements: Lanes,
    _memory: Reservation,
}

impl ElementSource for Dense {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        Ok(self.elements.take(indices))
    }
}

#[derive(Clone)]
pub(crate) struct Tensor<'a> {
    context: Arc<Context<'a>>,
    source: Arc<dyn ElementSource + 'a>,
    scalar: Scalar,
    shape: Arc<[usize]>,
    count: usize,
    /// How many tensors deep a request for its elements goes, which is 0 if they are in memory.
    /// None until the interpreter has worked that out.
    depth: Option<usize>,
}

/// The number of elements of a shape. It fails unless the product of the extents that are not zero
/// fits in an `i64`, so that no stride can overflow.
pub(crate) fn count_of(shape: &[usize]) -> Result<usize> {
    let product = |count: i64, &extent: &usize| count.checked_mul(extent.max(1).try_into().ok()?);
    let count = shape
        .iter()
        .try_fold(1, product)
        .ok_or(Unchecked::NoOneValue)?;
    Ok(if shape.contains(&0) {
        0
    } else {
        count as usize
    })
}

/// How far apart the elements are along each dimension.
pub(crate) fn strides_of(shape: &[usize]) -> Vec<usize> {
    let mut strides = vec![1; shape.len()];
    for d in (1..shape.len()).rev() {
        strides[d - 1] = strides[d] * shape[d];
    }
    strides
}

/// The different values of `indices` in order, and where each index is among them.
pub(crate) fn distinct(indices: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut values = indices.to_vec();
    values.dedup();
    values.sort_unstable();
    values.dedup();
    let place = |index| values.partition_point(|value| value < index);
    let places = indices.iter().map(place).collect();
    (values, places)
}

impl<'a> Context<'a> {
    pub(crate) fn tensor(
        self: &Arc<Self>,
        scalar: Scalar,
        shape: impl AsRef<[usize]>,
        source: impl ElementSource + 'a,
    ) -> Result<Tensor<'a>> {
        Ok(Tensor {
            context: self.clone(),
            source: Arc::new(source),
            scalar,
            count: count_of(shape.as_ref())?,
            shape: shape.as_ref().into(),
            depth: None,
        })
    }

    /// A tensor that calls `elements` with the indices that are asked for, always at least one.
    pub(crate) fn lazy(
        self: &Arc<Self>,
        scalar: Scalar,
        shape: impl AsRef<[usize]>,
        elements: impl Fn(&[usize]) -> Result<Lanes> + Send + Sync + 'a,
    ) -> Result<Tensor<'a>> {
        self.tensor(scalar, shape, Computed(elements))
    }

    pub(crate) fn dense(
        self: &Arc<Self>,
        scalar: Scalar,
        shape: impl AsRef<[usize]>,
        elements: Lanes,
    ) -> Result<Tensor<'a>> {
        if elements.len() != count_of(shape.as_ref())? {
            return Err(Unchecked::Mismatch);
        }
        let _memory = self.reserve(elements.len())?;
        let mut tensor = self.tensor(scalar, shape, Dense { elements, _memory })?;
        tensor.depth = Some(0);
        Ok(tensor)
    }

    pub(crate) fn undefined(
        self: &Arc<Self>,
        scalar: Scalar,
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<'a>> {
        self.lazy(scalar, shape, move |indices| {
            Ok(Lanes::undefined(scalar, indices.len()))
        })
    }
}

impl<'a> Tensor<'a> {
    pub(crate) fn scalar(&self) -> Scalar {
        self.scalar
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn as_stored(&self) -> Option<&Stored<'_>> {
        self.source.as_stored()
    }

    /// The elements at flat, row-major indices.
    pub(crate) fn at(&self, indices: &[usize]) -> Result<Lanes> {
        self.context.spend(indices.len())?;
        let elements = match indices.iter().copied().reduce(usize::max) {
            None => Lanes::undefined(self.scalar, 0),
            Some(last) if last < self.count => self.source.at(indices)?,
            Some(_) => return Err(Unchecked::Mismatch),
        };
        (elements.len() == indices.len())
            .then_some(elements)
            .ok_or(Unchecked::Mismatch)
    }

    /// Every element, computed on all cores.
    pub(crate) fn all(&self) -> Result<Lanes> {
        let _memory = self.context.reserve(self.count)?;
        if let Some(all) = self.source.all() {
            return all;
        }
        self.context
            .afford(self.count.saturating_mul(self.source.cost()))?;
        let block = (BLOCK * 16 / self.source.cost().max(1)).clamp(16, BLOCK);
        self.all_by(block)
    }

    fn all_by(&self, block: usize) -> Result<Lanes> {
        self.scalar
            .assemble(self.count, self.count.div_ceil(block), |job| {
                let indices: Vec<usize> =
                    (job * block..self.count.min((job + 1) * block)).collect();
                Ok((self.at(&indices)?, indices))
            })
    }

    /// The same elements in the same order under another shape.
    pub(crate) fn reshaped(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        if count_of(shape.as_ref())? != self.count {
            return Err(Unchecked::Mismatch);
        }
        Ok(Self {
            shape: shape.as_ref().into(),
            ..self.clone()
        })
    }

    /// The same tensor with its elements computed once, if all will be needed and there is room.
    pub(crate) fn cached(self) -> Result<Self> {
        if self.is_worth_caching() {
            self.computed()
        } else {
            Ok(self)
        }
    }

    /// As [`cached`](Self::cached), for a tensor in which one element costs as much as its whole
    /// block, such as a row of a softmax. Short blocks are not cached, since a usual request spans
    /// several and so wastes little.
    pub(crate) fn cached_in_blocks_of(self, block: usize) -> Result<Self> {
        match block > BLOCK / 4 && self.is_worth_caching() {
            true => self
                .context
                .dense(self.scalar, self.shape(), self.all_by(block)?),
            false => Ok(self),
        }
    }

    pub(crate) fn is_worth_caching(&self) -> bool {
        // As much again stays free for the operations that cannot do without memory.
        let has_room = self.context.reserve(self.count.saturating_mul(2)).is_ok();
        self.context.needs_all_elements && has_room && self.depth != Some(0)
    }

    fn computed(&self) -> Result<Self> {
        self.context.dense(self.scalar, self.shape(), self.all()?)
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth.unwrap_or(0)
    }

    /// Sets its depth to one more than its operands', unless it is set. A tensor that would be too
    /// deep is computed now, which cuts the chain.
    pub(crate) fn with_operand_depth(mut self, depth: usize) -> Result<Self> {
        match *self.depth.get_or_insert(depth + 1) > MAX_DEPTH {
            true => self.computed(),
            false => Ok(self),
        }
    }
}

impl Scalar {
    /// Runs `jobs` jobs on all cores, and gathers `count` elements from them. Each job gives some
    /// elements and their indices.
    pub(crate) fn assemble(
        self,
        count: usize,
        jobs: usize,
        job: impl Fn(usize) -> Result<(Lanes, Vec<usize>)> + Sync,
    ) -> Result<Lanes> {
        let all = Mutex::new(Lanes::undefined(self, count));
        (0..jobs).into_par_iter().try_for_each(|number| {
            let (elements, indices) = job(number)?;
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.put(&indices, &elements)
        })?;
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
