//! What all parts of one evaluation share: its inputs, its options and what it has cost so far.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use halscope_ir::{Access, Op};

use crate::number::{Arithmetic, Reading};
use crate::{Dispatch, Format, IndexOutOfRange, Int, Observer, Options, Result, Unchecked};

/// The fixed cost in steps of one request for elements, however few they are.
const STEPS_PER_REQUEST: u64 = 32;

pub(crate) struct Context<'a> {
    pub(crate) dispatch: Dispatch<'a>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) options: Options,
    pub(crate) observer: Option<&'a dyn Observer>,
    pub(crate) reading: Reading,
    /// Whether every element of the results will be asked for.
    pub(crate) needs_all_elements: bool,
    /// Whether a matrix product was too large to cache, so that results are best asked for in
    /// tiles.
    pub(crate) wants_tiles: AtomicBool,
    steps: AtomicU64,
    memory: Arc<AtomicUsize>,
    /// Only the least is kept, so that the order of the threads does not decide which is reported.
    out_of_range: Mutex<Option<BadIndex>>,
}

/// The [`Op::index`] of an operation, the coordinates that it used, and the shape of their tensor.
type BadIndex = (usize, Vec<i64>, Vec<usize>);

/// Memory that counts against the limit until this is dropped.
pub(crate) struct Reservation {
    bytes: usize,
    of: Arc<AtomicUsize>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.of.fetch_sub(self.bytes, Relaxed);
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(dispatch: Dispatch<'a>, options: &Options) -> Result<Self> {
        Ok(Self {
            dispatch,
            accesses: dispatch.kernel.accesses(dispatch.constants)?,
            options: *options,
            observer: None,
            reading: Reading::Quick,
            needs_all_elements: options.sample.is_none(),
            wants_tiles: AtomicBool::new(false),
            steps: AtomicU64::new(0),
            memory: Arc::default(),
            out_of_range: Mutex::new(None),
        })
    }

    pub(crate) fn arithmetic(&self, format: Format) -> Arithmetic {
        Arithmetic::new(format, self.reading, self.options.allowances.library)
    }

    /// Counts work that is about to be done.
    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        let limit = self.options.limits.steps;
        self.afford(steps)?;
        let steps = (steps as u64).saturating_add(STEPS_PER_REQUEST);
        match self.steps.fetch_add(steps, Relaxed).saturating_add(steps) > limit {
            true => Err(Unchecked::Steps(limit)),
            false => Ok(()),
        }
    }

    /// Fails at once if work that will be counted piece by piece cannot be finished.
    pub(crate) fn afford(&self, steps: usize) -> Result<()> {
        match self.options.limits.steps {
            limit if steps as u64 > limit => Err(Unchecked::Steps(limit)),
            _ => Ok(()),
        }
    }

    /// Counts the memory of elements that are about to be held.
    pub(crate) fn reserve(&self, elements: usize) -> Result<Reservation> {
        let (limit, bytes) = (
            self.options.limits.memory,
            elements.saturating_mul(size_of::<Int>()),
        );
        let more = |held: usize| held.checked_add(bytes).filter(|&all| all <= limit);
        (self.memory.fetch_update(Relaxed, Relaxed, more)).map_err(|_| Unchecked::Memory(limit))?;
        Ok(Reservation {
            bytes,
            of: self.memory.clone(),
        })
    }

    /// Notes that an index of `op` left its tensor. Evaluation goes on, since a selection may still
    /// drop the element.
    pub(crate) fn note_out_of_range(&self, op: Op, index: &[i64], shape: &[usize]) {
        let mut least = (self.out_of_range.lock()).unwrap_or_else(PoisonError::into_inner);
        if (least.as_ref()).is_none_or(|(at, old, _)| (op.index(), index) < (*at, old)) {
            *least = Some((op.index(), index.to_vec(), shape.to_vec()));
        }
    }

    /// As [`note_out_of_range`](Self::note_out_of_range), where evaluation cannot go on.
    pub(crate) fn fail_out_of_range(&self, op: Op, index: &[i64], shape: &[usize]) -> Unchecked {
        self.note_out_of_range(op, index, shape);
        let (index, shape) = (index.to_vec(), shape.to_vec());
        IndexOutOfRange { op, index, shape }.into()
    }

    /// An index that was out of range, if any was.
    pub(crate) fn out_of_range(&self) -> Option<IndexOutOfRange<'a>> {
        let least = (self.out_of_range.lock()).unwrap_or_else(PoisonError::into_inner);
        let (op, index, shape) = least.clone()?;
        let op = self.dispatch.op(op);
        Some(IndexOutOfRange { op, index, shape })
    }
}
