//! Finds a typed value in a file, on all cores and in bounded memory.
//!
//! A first pass counts the matches in each part of the file and keeps only the first few. A part
//! with more is searched again if the reader of [`Matches::offsets`] gets that far.

use std::ops::Range;
use std::str::FromStr;

use halscope_tensor::DType;
use memchr::memmem::Finder;
use rayon::prelude::*;

/// The bytes of one parallel job.
const JOB_SIZE: usize = 8 << 20;
/// How many bytes are searched at a time, so that each further pattern finds them in the cache.
const BLOCK_SIZE: usize = 64 << 10;
/// How many matches of one pattern a job remembers.
const MAX_KEPT: usize = 256;

/// Told of each part of the data once it has been searched, from any thread.
pub type Passed<'a> = &'a (dyn Fn(&[u8]) + Sync);

/// The bytes to look for.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    finder: Finder<'static>,
    /// The least distance between two matches.
    period: usize,
    alignment: usize,
}

impl Pattern {
    pub(crate) fn new(text: &str, bytes: &[u8]) -> Self {
        Self {
            text: text.into(),
            finder: Finder::new(bytes).into_owned(),
            period: period(bytes),
            alignment: 1,
        }
    }

    /// The same pattern, matching only at file offsets that are multiples of `alignment`.
    #[must_use]
    pub fn aligned(self, alignment: usize) -> Self {
        Self {
            alignment: alignment.max(1),
            ..self
        }
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes that it matches.
    pub fn bytes(&self) -> &[u8] {
        self.finder.needle()
    }

    /// The matches that start within `starts`, overlapping ones too.
    fn offsets(&self, data: &[u8], starts: Range<usize>) -> impl Iterator<Item = usize> {
        let data = &data[..data.len().min(starts.end + self.bytes().len() - 1)];
        let (mut from, mut last) = (starts.start, None);
        std::iter::from_fn(move || {
            loop {
                from = from.checked_next_multiple_of(self.alignment)?;
                let offset = (last.and_then(|last| self.repeat_of(data, last)))
                    .or_else(|| Some(from + self.finder.find(data.get(from..)?)?))?;
                (from, last) = (offset + 1, Some(offset));
                if offset.is_multiple_of(self.alignment) {
                    return Some(offset);
                }
            }
        })
    }

    /// The match one period after that at `offset`, if there is one. Only the bytes that the two do
    /// not share are compared, so a run of overlapping matches takes linear time.
    fn repeat_of(&self, data: &[u8], offset: usize) -> Option<usize> {
        let length = self.bytes().len();
        // Otherwise it is quicker to skip to the next aligned offset.
        let may_overlap = self.alignment < length;
        (may_overlap && data[offset + length..].starts_with(&self.bytes()[length - self.period..]))
            .then_some(offset + self.period)
    }

    /// Counts what [`offsets`](Self::offsets) yields, in a time that does not grow with the count.
    fn count(&self, data: &[u8], starts: Range<usize>) -> usize {
        const LANES: usize = 1024;
        let end = starts
            .end
            .min((data.len() + 1).saturating_sub(self.bytes().len()));
        let mut count = 0;
        for start in (starts.start..end).step_by(LANES) {
            let matches = &mut [1_u8; LANES][..LANES.min(end - start)];
            for (index, &wanted) in self.bytes().iter().enumerate() {
                for (matched, &byte) in matches.iter_mut().zip(&data[start + index..]) {
                    *matched &= u8::from(byte == wanted);
                }
            }
            count += usize::from(if self.alignment == 1 {
                matches
                    .iter()
                    .map(|&matched| u16::from(matched))
                    .sum::<u16>()
            } else {
                let first = (self.alignment - start % self.alignment) % self.alignment;
                matches
                    .iter()
                    .skip(first)
                    .step_by(self.alignment)
                    .map(|&m| u16::from(m))
                    .sum()
            });
        }
        count
    }
}

/// The least shift at which `bytes` match themselves where they overlap, as in Knuth-Morris-Pratt.
fn period(bytes: &[u8]) -> usize {
    // For each prefix, the length of the longest shorter one that it ends with.
    let (mut borders, mut border) = (vec![0; bytes.len()], 0);
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        while border > 0 && bytes[border] != byte {
            border = borders[border - 1];
        }
        border += usize::from(bytes[border] == byte);
        borders[at] = border;
    }
    bytes.len() - border
}

/// Takes `TYPE:VALUE` for any element type, `hex:` and bytes in file order, or `str:` and text.
impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str =
            "expected TYPE:VALUE, such as f16:1.5, u32:17, hex:efbeadde or str:ANEC";
        let (kind, value) = text.split_once(':').ok_or(EXPECTED)?;
        let bytes = match kind {
            "str" => value.as_bytes().to_vec(),
            "hex" => {
                parse_hex(value).ok_or("expected pairs of hex digits, such as hex:efbeadde")?
            }
            _ => {
                let dtype: DType = kind
                    .parse()
                    .map_err(|error| format!("{error}, hex or str"))?;
                if dtype.is_packed() {
                    return Err(format!("{dtype} values do not fill whole bytes; use hex:"));
                }
                dtype
                    .encode(value)
                    .ok_or_else(|| format!("{value:?} is not a value of {dtype}"))?
            }
        };
        if bytes.is_empty() {
            return Err("there is nothing to look for after the colon".into());
        }
        Ok(Self::new(text, &bytes))
    }
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.strip_prefix("0x").unwrap_or(text).chars();
    let digits = digits.filter(|&c| !c.is_whitespace() && c != ':' && c != '_');
    let digits: Vec<u32> = digits
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    let (pairs, odd) = digits.as_chunks();
    odd.is_empty().then(|| {
        pairs
            .iter()
            .map(|[high, low]| (high << 4 | low) as u8)
            .collect()
    })
}

/// How often something occurs, and the first places where it does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// All occurrences.
    pub count: usize,
    /// The file offsets of the first ones.
    pub first: Vec<usize>,
}

impl Tally {
    /// Adds the matches of `pattern` that start within `block`.
    pub(crate) fn search(&mut self, pattern: &Pattern, data: &[u8], block: Range<usize>) {
        /// After this many matches in a block, it is faster to count the rest than to visit them.
        const MAX_VISITED: usize = 64;
        /// Counting takes a pass for each byte of a pattern, so a longer one is always visited.
        const MAX_COUNTED_LEN: usize = 64;
        for (index, offset) in pattern.offsets(data, block.clone()).enumerate() {
            if self.first.len() < MAX_KEPT {
                self.first.push(offset);
            } else if index >= MAX_VISITED && pattern.bytes().len() <= MAX_COUNTED_LEN {
                self.count += pattern.count(data, offset..block.end);
                return;
            }
            self.count += 1;
        }
    }
}

/// Folds the blocks of each job of `range` into a state of its own, in parallel.
pub(crate) fn sweep<T: Default + Send>(
    data: &[u8],
    range: Range<usize>,
    passed: Passed<'_>,
    visit: impl Fn(&mut T, Range<usize>) + Sync,
) -> Vec<(Range<usize>, T)> {
    let run = |index| {
        let job =
            range.start + index * JOB_SIZE..range.end.min(range.start + (index + 1) * JOB_SIZE);
        let mut state = T::default();
        for start in job.clone().step_by(BLOCK_SIZE) {
            visit(&mut state, start..job.end.min(start + BLOCK_SIZE));
        }
        passed(&data[job.clone()]);
        (job, state)
    };
    match range.len().div_ceil(JOB_SIZE) {
        jobs @ ..=1 => (0..jobs).map(run).collect(),
        jobs => (0..jobs).into_par_iter().map(run).collect(),
    }
}

/// The places where a [`Pattern`] matches.
#[derive(Debug)]
pub struct Matches<'a> {
    pub(crate) data: &'a [u8],
    pub(crate) pattern: Pattern,
    pub(crate) jobs: Vec<(Range<usize>, Tally)>,
}

impl<'a> Matches<'a> {
    /// Finds the matches that lie wholly within `range` of `data`.
    pub fn find(data: &'a [u8], range: Range<usize>, pattern: Pattern, passed: Passed<'_>) -> Self {
        let data = &data[..range.end];
        let search = |tally: &mut Tally, block| tally.search(&pattern, data, block);
        let jobs = sweep(data, range, passed, search);
        Self {
            data,
            pattern,
            jobs,
        }
    }

    /// What was looked for.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.jobs.iter().map(|(_, tally)| tally.count).sum()
    }

    /// The file offset of each, in order.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        self.jobs.iter().flat_map(|(job, tally)| {
            let resume = tally
                .first
                .last()
                .filter(|_| tally.count > tally.first.len());
            let rest = resume.map(|last| self.pattern.offsets(self.data, last + 1..job.end));
            tally
                .first
                .iter()
                .copied()
                .chain(rest.into_iter().flatten())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find<'a>(data: &'a [u8], range: Range<usize>, text: &str, alignment: usize) -> Matches<'a> {
        let pattern = text.parse::<Pattern>().unwrap().aligned(alignment);
        Matches::find(data, range, pattern, &|_| {})
    }

    #[test]
    fn dense_and_overlapping_matches_equal_a_plain_search() {
        let data: Vec<u8> = (0..150_001_u32)
            .map(|i| u8::from(i.wrapping_mul(i) % 7 == 0))
            .collect();
        for (text, alignment) in [("u8:0", 1), ("u32:0", 1), ("u16:1", 4), ("hex:000001", 3)] {
            let matches = find(&data, 5..data.len(), text, alignment);
            let is_match = |&at: &usize| data[at..].starts_with(matches.pattern().bytes());
            let expected: Vec<_> = (5..data.len())
                .filter(|at| at % alignment == 0)
                .filter(is_match)
                .collect();
            assert!(expected.len() > MAX_KEPT && matches.offsets().eq(expected.iter().copied()));
            assert_eq!(matches.count(), expected.len(), "{text}");
        }
    }

    #[test]
    fn long_patterns_that_overlap_themselves_equal_a_plain_search() {
        for unit in ["a", "ab", "aab", "abaab"] {
            let runs = (0..300).map(|n| unit.repeat(n) + ["", "a", "b", "c"][n % 4]);
            let data = runs.collect::<String>().into_bytes();
            for (length, alignment) in [(7, 1), (101, 1), (101, 4), (70, 128)] {
                let needle = &unit.repeat(length)[..length];
                let matches = find(&data, 0..data.len(), &format!("str:{needle}"), alignment);
                let expected = (0..data.len())
                    .step_by(alignment)
                    .filter(|&at| data[at..].starts_with(needle.as_bytes()));
                assert!(matches.offsets().eq(expected.clone()), "{needle}");
                assert_eq!(matches.count(), expected.count(), "{needle}");
            }
        }
    }

    #[test]
    fn matches_cross_blocks_and_jobs_and_reach_the_last_byte() {
        let mut data = vec![0; JOB_SIZE + 100];
        let places = [0, BLOCK_SIZE - 1, JOB_SIZE - 2, data.len() - 3];
        places
            .iter()
            .for_each(|&at| data[at..at + 3].copy_from_slice(b"abc"));
        assert!(
            find(&data, 0..data.len(), "str:abc", 1)
                .offsets()
                .eq(places)
        );
        assert_eq!(find(&data, 1..data.len() - 1, "hex:61 62 63", 1).count(), 2);
    }

    #[test]
    fn bad_patterns_are_refused() {
        for text in [
            "17", "u8:256", "f16:x", "hex:abc", "hex:+1", "str:", "u4:1", "word:1",
        ] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
