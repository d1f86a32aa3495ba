//! One run of a kernel, and the questions that can be asked about it.

use std::sync::Arc;

use halscope_ir::{Access, AccessKind, Kernel, Unsupported};
use rayon::prelude::*;

use crate::context::Context;
use crate::frame::Frame;
use crate::number::{Reading, codec};
use crate::sample::Chosen;
use crate::stored::Stored;
use crate::tensor::{BLOCK, Tensor};
use crate::{Lanes, Observer, Options, Result, Unchecked, ops};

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
        let stored = |access: &Access| {
            let store = function.nested().find(|op| op.index() == access.op);
            ops::stored(&frame, store.ok_or(Unchecked::Mismatch)?, access)
        };
        self.writes().map(stored).collect()
    }
}

impl Dispatch<'_> {
    /// The bytes of each write as exact arithmetic gives them, rounded to their type. An element
    /// without a value is zero.
    pub fn expected(&self, options: &Options) -> Result<Vec<Vec<u8>>> {
        let mut context = Context::new(*self, options)?;
        context.is_whole = true;
        let context = Arc::new(context);
        let encoded = |(access, result): (&Access, Tensor)| {
            let ty = access.view.ty();
            // The bytes are the dispatch's own tensor, but its size may be no more than a claim.
            let _memory = context.reserve(ty.byte_len() as usize / 256)?;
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
        (context.is_whole, context.observer) = (false, observer);
        context.reading = Reading::Stated;
        let results = Arc::new(context).results()?;
        results.get(write).ok_or(Unchecked::Arrays)?.at(indices)
    }

    /// Shows `observer` the evaluation of all results, or of the sample.
    pub fn observe(&self, options: &Options, observer: &dyn Observer) -> Result<()> {
        self.observe_as(Reading::Quick, options, observer)
    }

    pub(crate) fn observe_as(
        &self,
        reading: Reading,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut context = Context::new(*self, options)?;
        (context.reading, context.observer) = (reading, Some(observer));
        let context = Arc::new(context);
        for (write, result) in context.writes().zip(context.results()?) {
            let chosen = Chosen::of(result.shape(), context.updated(write)?, options.sample);
            context.afford(chosen.len())?;
            (0..chosen.len().div_ceil(BLOCK))
                .into_par_iter()
                .try_for_each(|block| result.at(&chosen.block(block)).map(drop))?;
        }
        Ok(())
    }
}
