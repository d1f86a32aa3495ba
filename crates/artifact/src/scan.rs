//! One pass over any file for what usually gives away a tensor's type.

use std::ops::Range;

use halscope_tensor::DType::{self, F16, F32, I32};

use crate::Reader;
use crate::apple::blob;
use crate::search::{Matches, Passed, Pattern, Tally, sweep};

/// How many places are kept for the things that are too common to list.
const MAX_LISTED: usize = 5;

/// A number by which one of Apple's formats names an element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeCode {
    /// The number, stored as a `u32`.
    pub code: u32,
    /// The type that it stands for.
    pub dtype: DType,
    /// The format that uses it: `blob`, `hwx` or `e5`.
    pub numbering: &'static str,
}

const fn code(numbering: &'static str, dtype: DType, code: u32) -> TypeCode {
    TypeCode {
        code,
        dtype,
        numbering,
    }
}

/// The formats number the types differently, so a scan for one finds nothing in another.
const CODES: [TypeCode; 9] = [
    code("blob", F16, 1),
    code("blob", F32, 2),
    code("blob", I32, 14),
    code("hwx", F16, 5),
    code("hwx", F32, 6),
    code("hwx", I32, 17),
    code("e5", F16, 3),
    code("e5", F32, 4),
    code("e5", I32, 7),
];
const HIGHEST_CODE: u32 = 17;

/// What a scan found.
#[derive(Debug)]
pub struct Scan<'a> {
    /// Every `0xDEADBEEF`, with which each record of a weight blob starts.
    pub markers: Matches<'a>,
    /// The `f32` 1.0, at any alignment.
    pub ones: Tally,
    /// The aligned `u32`s that equal a type's code. Most are some other small number.
    pub codes: Vec<(TypeCode, Tally)>,
    /// The type field of each thing that is shaped like the port record of a `.hwx`.
    pub ports: Tally,
}

#[derive(Default)]
struct Job {
    markers: Tally,
    ones: Tally,
    /// By value.
    small_words: [Tally; HIGHEST_CODE as usize + 1],
    ports: Tally,
}

impl<'a> Scan<'a> {
    /// The most port records whose places are kept.
    const MAX_PORTS: usize = 1000;

    /// Scans `range` of `data`.
    pub fn run(data: &'a [u8], range: Range<usize>, passed: Passed<'_>) -> Self {
        let data = &data[..range.end];
        let marker = Pattern::new("0xDEADBEEF", &blob::MARKER.to_le_bytes());
        let one = Pattern::new("f32:1.0", &1_f32.to_le_bytes());
        let jobs = sweep(data, range, passed, |job: &mut Job, block| {
            job.markers.search(&marker, data, block.clone());
            job.ones.search(&one, data, block.clone());
            job.search_words(data, block);
        });
        let total = |limit, of: &dyn Fn(&Job) -> &Tally| {
            let tallies = || jobs.iter().map(|(_, job)| of(job));
            Tally {
                count: tallies().map(|tally| tally.count).sum(),
                first: tallies()
                    .flat_map(|tally| &tally.first)
                    .copied()
                    .take(limit)
                    .collect(),
            }
        };
        let of_code =
            |code: TypeCode| total(MAX_LISTED, &|job| &job.small_words[code.code as usize]);
        Self {
            ones: total(MAX_LISTED, &|job| &job.ones),
            codes: CODES
                .into_iter()
                .map(|code| (code, of_code(code)))
                .collect(),
            ports: total(Self::MAX_PORTS, &|job| &job.ports),
            markers: Matches {
                data,
                pattern: marker,
                jobs: jobs
                    .into_iter()
                    .map(|(range, job)| (range, job.markers))
                    .collect(),
            },
        }
    }
}

/// The type that `code` stands for in the port record of a `.hwx`, if it is one of the usual three.
pub fn port_type(code: u32) -> Option<DType> {
    CODES
        .iter()
        .find(|known| known.numbering == "hwx" && known.code == code)
        .map(|known| known.dtype)
}

impl Job {
    fn search_words(&mut self, data: &[u8], block: Range<usize>) {
        const ROW: usize = 64;
        let is_small = |word: &[u8; 4]| u32::from_le_bytes(*word).wrapping_sub(1) < HIGHEST_CODE;
        let start = block.start.next_multiple_of(4);
        let words = data
            .get(start..data.len().min(block.end + 3))
            .unwrap_or_default()
            .as_chunks()
            .0;
        for (row, at) in words.chunks(ROW).zip((start..).step_by(4 * ROW)) {
            // No early exit, so that this is vectorised. Most rows of most files end here.
            if !row.iter().fold(false, |any, word| any | is_small(word)) {
                continue;
            }
            for (word, at) in row
                .iter()
                .zip((at..).step_by(4))
                .filter(|(word, _)| is_small(word))
            {
                note(&mut self.small_words[usize::from(word[0])], at, MAX_LISTED);
                if word[0] == 4
                    && let Some(field) = port_type_field(data, at)
                {
                    note(&mut self.ports, field, Scan::MAX_PORTS);
                }
            }
        }
    }
}

fn note(tally: &mut Tally, offset: usize, limit: usize) {
    if tally.count < limit {
        tally.first.push(offset);
    }
    tally.count += 1;
}

/// If the load command of kind 4 at `at` describes a port, the offset of its element type.
fn port_type_field(data: &[u8], at: usize) -> Option<usize> {
    let record = Reader::new(data.get(at..at + 0x28)?);
    let word = |at| record.u32(at).map_or(0, |word| word.value);
    let is_port = word(0x08) == 3
        && word(0x10) == 3
        && matches!(word(0x14), 1 | 2)
        && word(0x04) >= 0x88
        && word(0x04).is_multiple_of(8);
    is_port.then_some(at + 0x24)
}
