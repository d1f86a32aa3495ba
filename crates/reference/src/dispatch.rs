//! One run of a kernel, and the questions that can be asked about it.

use std::sync::Arc;

use halscope_ir::{Access, AccessKind, Kernel, Op, Unsupported};
use rayon::prelude::*;

use crate::context::Context;
use crate::frame::Frame;
use crate::number::{Reading, codec};
use crate::sample::Chosen;
use crate::stored::Stored;
use crate::tensor::{BLOCK, Tensor};
use crate::{Int, Lanes, Observer, Options, Result, Unchecked, ops};

/// A kernel with what it was given.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// Its IR.
    pub kernel: Kernel<'a>,
    /// The push constants.
    pub constants: &'a [u32],
    /// One for each read of [`Kernel::accesses`], as it was before the dispatch.
    pub reads: &'a [Array<'a>],
}

/// The elements of one access.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    /// In row-major order, without tiles or gaps.
    pub bytes: &'a [u8],
    /// The [coordinates](halscope_ir::Rows::coordinates) of the rows that `bytes` holds one after
    /// another, if it does not hold the whole tensor.
    pub rows: Option<&'a [Vec<u64>]>,
}

impl<'a> Array<'a> {
    /// A whole tensor.
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { bytes, rows: None }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn writes(&self) -> impl Iterator<Item = &Access> {
        (self.accesses.iter()).filter(|access| access.kind == AccessKind::Write)
    }

    /// The elements that `write` may change, if it updates some rows of a tensor in place and only
    /// those were saved. The whole tensor may be a cache of gigabytes.
    fn updated(&self, write: &Access) -> Result<Option<Vec<usize>>> {
        let mut reads = self.accesses.iter().zip(self.dispatch.reads);
        let target = reads.find(|(read, _)| {
            write.rows.is_some() && (read.binding, &read.view) == (write.binding, &write.view)
        });
        target.map_or(Ok(None), |(read, array)| {
            Ok(Stored::new(read, array)?.saved())
        })
    }

    /// Runs the kernel's top level, and gives the tensor of each write.
    pub(crate) fn results(self: &Arc<Self>) -> Result<Vec<Tensor<'a>>> {
        if self.dispatch.reads.len() + self.writes().count() != self.accesses.len() {
            return Err(Unchecked::Arrays);
        }
        let function = self.dispatch.kernel.function().ok_or(Unsupported::NoBody)?;
        let mut frame = Frame::new(self.clone(), 1);
        frame.run(function.body(0).ok_or(Unsupported::NoBody)?, Vec::new())?;
        let stored = |access: &Access| ops::stored(&frame, self.dispatch.op(access.op), access);
        self.writes().map(stored).collect()
    }

    /// Evaluates all results, or the sample, only for what is observed and noted on the way.
    pub(crate) fn evaluate(self: &Arc<Self>) -> Result<()> {
        for (write, result) in self.writes().zip(self.results()?) {
            let chosen = Chosen::of(result.shape(), self.updated(write)?, self.options.sample);
            self.afford(chosen.len())?;
            (0..chosen.len().div_ceil(BLOCK))
                .into_par_iter()
                .try_for_each(|block| result.at(&chosen.block(block)).map(drop))?;
        }
        Ok(())
    }
}

impl<'a> Dispatch<'a> {
    /// The bytes of each write as exact arithmetic gives them, rounded to their type. An element
    /// without a value is zero.
    pub fn expected(&self, options: &Options) -> Result<Vec<Vec<u8>>> {
        let mut context = Context::new(*self, options)?;
        context.needs_all_elements = true;
        let context = Arc::new(context);
        let encoded = |(access, result): (&Access, Tensor)| {
            let ty = access.view.ty();
            // A result is no intermediate tensor, so only an eighth of it counts against the limit.
            // That admits real results, and still stops a size that damaged IR merely claims.
            let _memory = context.reserve(ty.byte_len() as usize / 8 / size_of::<Int>())?;
            let all = Chosen::All(result.count());
            let blocks = (0..all.len().div_ceil(BLOCK))
                .into_par_iter()
                .map(|block| Ok(codec::encode(ty.dtype(), &result.at(&all.block(block))?)));
            Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
        };
        context
            .writes()
            .zip(context.results()?)
            .map(encoded)
            .collect()
    }

    /// Some elements of one write, by their flat indices. Only what they depend on is evaluated.
    pub fn elements(
        &self,
        write: usize,
        indices: &[usize],
        options: &Options,
        observer: Option<&dyn Observer>,
    ) -> Result<Lanes> {
        let mut context = Context::new(*self, options)?;
        (context.needs_all_elements, context.observer) = (false, observer);
        context.reading = Reading::Stated;
        let results = Arc::new(context).results()?;
        results.get(write).ok_or(Unchecked::Arrays)?.at(indices)
    }

    /// The operation that has this [`Op::index`].
    pub(crate) fn op(&self, index: usize) -> Op<'a> {
        self.kernel.module().op(index)
    }
}
