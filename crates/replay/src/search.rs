//! The search for the first NaN or infinity.

use std::cell::LazyCell;

use halscope_analysis::{Dispatch, Span};
use halscope_tensor::{DType, Stats};

use crate::tensors::{is_hardware_special, is_integer_nan, is_noise};
use crate::values::CHUNK;
use crate::{Basis, Read, Replay, Result, Values, Write};

/// The elements that are decoded together where statistics say that one is special.
const BLOCK: usize = 4096;

/// What to search for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Special {
    /// A NaN.
    Nan,
    /// An infinity of either sign.
    Inf,
    /// A positive infinity. Attention masks and the padding of a maximum are negative ones.
    #[serde(rename = "+inf")]
    PositiveInf,
}

/// The special values that a dispatch put in a tensor.
#[derive(Clone, Debug)]
pub struct Hit {
    /// How many there are.
    pub count: u64,
    /// The index of the first, in row-major order.
    pub first: u64,
    /// For each dimension, the least and the greatest coordinate among them.
    pub bounds: Vec<(u64, u64)>,
}

/// Special values that an operand held before its dispatch ran.
#[derive(Clone, Debug)]
pub struct Held {
    /// The index of the binding that it lies in.
    pub binding: usize,
    /// The operand, or without IR the whole binding.
    pub span: Span,
    /// The type that it was read as.
    pub dtype: DType,
    /// How many there were.
    pub count: u64,
    /// The first one's offset in the buffer.
    pub offset: u64,
}

/// The special values in a write that were not there before its dispatch.
struct Scan {
    hit: Hit,
    /// False if all of them are more likely ordinary values of another type, misread.
    is_real: bool,
}

impl Special {
    /// What a sentence calls it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Nan => "NaN",
            Self::Inf => "infinity",
            Self::PositiveInf => "positive infinity",
        }
    }

    /// Whether a tensor with these statistics may hold one.
    pub fn may_be_in(self, stats: &Stats) -> bool {
        match self {
            Self::Nan => stats.nan > 0,
            Self::Inf | Self::PositiveInf => stats.inf > 0,
        }
    }

    fn matches(self, value: f64) -> bool {
        match self {
            Self::Nan => value.is_nan(),
            Self::Inf => value.is_infinite(),
            Self::PositiveInf => value == f64::INFINITY,
        }
    }

    /// Calls `found` with the offset and the bytes of each.
    fn for_each(self, dtype: DType, bytes: &[u8], mut found: impl FnMut(usize, &[u8])) {
        let size = dtype.size();
        if !dtype.is_float() || !self.may_be_in(&Stats::of(dtype, bytes)) {
            return;
        }
        let mut values = [0.0; BLOCK];
        for (start, block) in (0..).step_by(BLOCK * size).zip(bytes.chunks(BLOCK * size)) {
            let count = dtype.decode(block, &mut values);
            for (index, value) in values[..count].iter().enumerate() {
                if self.matches(*value) {
                    found(start + index * size, &block[index * size..][..size]);
                }
            }
        }
    }
}

impl Write {
    /// The special values that the dispatch wrote here. A tensor of integers has none.
    pub fn find(&self, special: Special) -> Option<Hit> {
        let Scan { hit, is_real } = self.scan(special)?;
        (is_real && !self.is_inconclusive()).then_some(hit)
    }

    /// Whether it has new special values that [`find`](Self::find) passes over only because
    /// nothing but the values suggests its type.
    pub fn may_have(&self, special: Special) -> bool {
        self.is_inconclusive() && self.scan(special).is_some_and(|scan| scan.is_real)
    }

    /// Whether its type is too weak a guess to report special values in. Data of any type contains
    /// the pattern of a 16-bit NaN here and there, whereas a 32-bit one is no coincidence.
    fn is_inconclusive(&self) -> bool {
        self.basis == Basis::ValuesAlone && self.ty.dtype().size() <= 2
    }

    /// Whether it has new NaNs that [`find`](Self::find) passes over, as more likely other values
    /// of another type.
    pub fn has_false_nans(&self) -> bool {
        self.scan(Special::Nan).is_some_and(|scan| !scan.is_real)
    }

    fn scan(&self, special: Special) -> Option<Scan> {
        // Where the type is in doubt, only a NaN as hardware makes them counts.
        let is_doubtful = LazyCell::new(|| {
            let is_guess = self.basis == Basis::Values && !self.is_shaped;
            self.basis == Basis::ValuesAlone
                || is_guess && self.ty.dtype().size() == 2
                || is_noise(self.ty.dtype(), &self.values)
        });
        let (dtype, before) = (self.ty.dtype(), self.before());
        let mut hit: Option<Hit> = None;
        let mut is_real = special != Special::Nan || matches!(self.basis, Basis::Given | Basis::Ir);
        for (start, piece) in (0..).step_by(CHUNK).zip(self.values.pieces()) {
            special.for_each(dtype, piece, |offset, element| {
                let was_there = |before: &Values| before[start + offset..].starts_with(element);
                if before.as_ref().is_some_and(was_there) {
                    return;
                }
                is_real = is_real
                    || is_hardware_special(dtype, element)
                    || !(*is_doubtful || is_integer_nan(dtype, element));
                let index = ((start + offset) / dtype.size()) as u64;
                let hit = hit.get_or_insert_with(|| Hit {
                    count: 0,
                    first: index,
                    bounds: vec![(u64::MAX, 0); self.ty.shape().len()],
                });
                hit.count += 1;
                let mut rest = index;
                for (bound, extent) in hit.bounds.iter_mut().zip(self.ty.shape()).rev() {
                    *bound = (bound.0.min(rest % extent), bound.1.max(rest % extent));
                    rest /= extent;
                }
            });
        }
        Some(Scan { hit: hit?, is_real })
    }
}

impl Read {
    fn held(&self, special: Special) -> Option<Held> {
        let (dtype, mut count, mut first) = (self.ty.dtype(), 0, None);
        for (start, piece) in (0..).step_by(CHUNK).zip(self.values.pieces()) {
            special.for_each(dtype, piece, |offset, _| {
                first.get_or_insert(((start + offset) / dtype.size()) as u64);
                count += 1;
            });
        }
        Some(Held {
            binding: self.region.binding,
            span: self.region.hull(),
            dtype,
            count,
            offset: self.region.offset_of(first?),
        })
    }

    fn is_all_negative_inf(&self) -> bool {
        let mut values = self.ty.dtype().values(&self.values);
        values.all(|value| value == f64::NEG_INFINITY)
    }
}

impl Replay<'_> {
    /// Replays up to a dispatch, and says which of its operands hold special values already.
    /// `write` is the result in which one was found. Operands of unknown type are read as its type.
    pub fn held_before(
        &self,
        dispatch: &Dispatch,
        write: &Write,
        special: Special,
    ) -> Result<Vec<Held>> {
        if write.region.is_none() {
            return self.held_in_bindings(dispatch, write, special);
        }
        let mut reads = self.before_running(dispatch)?.reads.unwrap_or_default();
        // A maximum starts from a fill of -inf, which explains no +inf that takes its place.
        if special == Special::Inf && reads.len() > 1 && write.find(Special::PositiveInf).is_some()
        {
            reads.retain(|read| !read.is_all_negative_inf());
        }
        Ok(reads.iter().filter_map(|read| read.held(special)).collect())
    }

    fn held_in_bindings(
        &self,
        dispatch: &Dispatch,
        write: &Write,
        special: Special,
    ) -> Result<Vec<Held>> {
        let operands = self.guesser.operands(dispatch);
        let mut held: Vec<Option<Held>> = vec![None; operands.len()];
        let ranges = operands.iter().map(|operand| operand.span).collect();
        self.memory_before(dispatch.step, &ranges, |saved, bytes| {
            for (operand, held) in operands.iter().zip(&mut held) {
                let Some(common) = operand.span.intersection(&saved) else {
                    continue;
                };
                let known = operand.dtype.filter(|_| write.basis != Basis::Given);
                let dtype = known.unwrap_or(write.ty.dtype());
                let part = &bytes[saved.indices_of(&common)];
                special.for_each(dtype, part, |offset, element| {
                    if !is_integer_nan(dtype, element) {
                        let first = Held {
                            binding: operand.binding,
                            span: operand.span,
                            dtype,
                            count: 0,
                            offset: common.offset + offset as u64,
                        };
                        held.get_or_insert(first).count += 1;
                    }
                });
            }
            Ok(())
        })?;
        Ok(held.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use halscope_analysis::Selector;

    use super::*;
    use crate::scripted::{Script, chain, floats};

    #[test]
    fn only_new_nans_are_found_and_the_operand_that_held_one_is_named() {
        // Dispatch 1 makes a NaN in element 2. Dispatch 2 keeps it, and adds one in element 3.
        let script = Script::memory(|_, dispatches_done| match dispatches_done {
            0 => floats([1.0, 2.0, 3.0, 4.0]),
            1 => floats([1.5, 2.5, 3.5, 4.5]),
            2 => floats([0.7, 0.3, f32::NAN, 0.1]),
            _ => floats([0.9, 0.6, f32::NAN, f32::NAN]),
        });
        let capture = chain(3, true);
        let replay = script.replay(&capture, u64::MAX);
        let found: Vec<_> = (replay.trace(&Selector::default(), None))
            .map(|traced| {
                let traced = traced.unwrap();
                let (dispatch, write) = (&traced.dispatch, &traced.writes[0]);
                assert!(write.find(Special::Inf).is_none());
                let hit = write.find(Special::Nan)?;
                let held = replay.held_before(dispatch, write, Special::Nan).unwrap();
                let held: Vec<_> = held
                    .iter()
                    .map(|h| (h.binding, h.count, h.offset))
                    .collect();
                Some((hit.count, hit.first, held))
            })
            .collect();
        let expected = [None, Some((1, 2, vec![])), Some((1, 3, vec![(0, 1, 8)]))];
        assert_eq!(found, expected);
    }
}
