//! The bytes that need not be saved, because a copy of them is at hand already.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use halscope_analysis::{Role, Span, Supply};
use rangemap::RangeMap;

use crate::plan::Saved;
use crate::{Replay, Values};

/// The saved ranges that nothing has overwritten since, by buffer, the latest last.
#[derive(Default)]
pub(super) struct Copies(HashMap<u64, Vec<Saved>>);

impl Copies {
    const MAX_PER_BUFFER: usize = 64;

    pub(super) fn find(&self, span: Span) -> Option<Saved> {
        let mut copies = self.0.get(&span.buffer)?.iter();
        copies.find_map(|copy| copy.part(span))
    }

    pub(super) fn forget(&mut self, span: Span) {
        if let Some(copies) = self.0.get_mut(&span.buffer) {
            copies.retain(|copy| !copy.span.overlaps(&span));
        }
    }

    pub(super) fn insert(&mut self, copy: Saved) {
        let copies = self.0.entry(copy.span.buffer).or_default();
        if copies.len() == Self::MAX_PER_BUFFER {
            copies.remove(0);
        }
        copies.push(copy);
    }
}

/// The weights that are still as they were loaded, and so can be read from their files.
#[derive(Default)]
pub(super) struct IntactWeights {
    /// By step, the range that it loads and the bytes of the file that go there.
    loads: HashMap<u64, (Span, Values)>,
    /// By buffer and offset, the step whose load nothing has overwritten.
    intact: RangeMap<(u64, u64), u64>,
}

impl IntactWeights {
    /// Finds the loads of weights. Those from a file that cannot be mapped, or that the capture
    /// writes to, are left out.
    pub(super) fn of(replay: &Replay<'_>) -> Self {
        let mut files: HashMap<&Path, Option<Values>> = HashMap::new();
        let mut load = |supply: Supply<'_>| {
            let (path, start) = match supply.bytes {
                Some(bytes) if bytes.len() as u64 != supply.target.length => return None,
                Some(bytes) => {
                    let capture = replay.capture.bytes().as_ptr().addr();
                    let start = bytes.as_ptr().addr().checked_sub(capture)?;
                    (replay.original.as_deref()?, start)
                }
                None => {
                    let (file, offset) = supply.file?;
                    (&**replay.files.read_only.get(&file)?, offset as usize)
                }
            };
            let map = || File::open(path).and_then(|file| Values::map(&file)).ok();
            let file = files.entry(path).or_insert_with(map).as_ref()?;
            let end = start.checked_add(supply.target.length as usize)?;
            (start < end && end <= file.len()).then(|| file.slice(start..end))
        };
        let weights = (replay.program.supplies()).filter(|supply| supply.role == Role::Weights);
        let loads =
            weights.filter_map(|supply| Some((supply.step, (supply.target, load(supply)?))));
        Self {
            loads: loads.collect(),
            intact: RangeMap::new(),
        }
    }

    /// Takes in the next step, and the ranges that it may change.
    pub(super) fn step(&mut self, step: u64, changed: &[Span]) {
        let addresses = |span: &Span| (span.buffer, span.offset)..(span.buffer, span.end());
        for span in changed.iter().filter(|span| span.length > 0) {
            self.intact.remove(addresses(span));
        }
        if let Some((target, _)) = self.loads.get(&step) {
            self.intact.insert(addresses(target), step);
        }
    }

    pub(super) fn find(&self, span: Span) -> Option<Values> {
        let (range, step) = self.intact.get_key_value(&(span.buffer, span.offset))?;
        let (target, bytes) = &self.loads[step];
        (span.end() <= range.end.1).then(|| bytes.slice(target.indices_of(&span)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_found_only_between_its_load_and_its_overwriting() {
        let of = |start, end| Span::between(1, start, end);
        let mut weights = IntactWeights::default();
        let bytes = Values::from(Vec::from_iter(0..8));
        weights.loads.insert(3, (of(8, 16), bytes));
        let found = |weights: &IntactWeights, span| weights.find(span).map(|bytes| bytes.to_vec());
        assert_eq!(found(&weights, of(9, 11)), None);
        weights.step(3, &[of(8, 16)]);
        assert_eq!(found(&weights, of(9, 11)), Some(vec![1, 2]));
        assert_eq!(found(&weights, of(15, 17)), None);
        weights.step(4, &[of(10, 12)]);
        assert_eq!(found(&weights, of(9, 11)), None);
        assert_eq!(found(&weights, of(12, 14)), Some(vec![4, 5]));
    }
}
