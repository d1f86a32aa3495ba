//! Saying where the wrong elements of a tensor lie, which is the clue to the cause: the last column
//! points at a remainder loop, one tile at a workgroup, and every other row at a stride.
//!
//! This is hard because any few elements have some pattern, and because a faulty kernel gets some
//! elements right by luck, as behind a ReLU. So the elements are projected onto each dimension. If
//! they fill most of the product of those projections, the projections are the description. If not,
//! only what chance is unlikely to have made is mentioned.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

/// The least share of a block that must be wrong for the block to describe the elements.
const MIN_DENSITY: f64 = 0.5;
/// A regularity is mentioned if elements at random would show it less often than this.
const MAX_CHANCE: f64 = 1e-3;
/// The most coordinates along one dimension that are listed.
const MAX_LISTED: usize = 4;
const MAX_MAP_ROWS: u64 = 64;
const MAX_MAP_COLUMNS: u64 = 64;

/// Where some elements lie in a tensor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pattern {
    /// In words, such as `in the last column`.
    #[serde(rename = "where")]
    pub words: String,
    /// For each dimension, the half-open range that holds them all.
    pub bounds: Vec<[u64; 2]>,
    /// A picture of them.
    #[serde(skip)]
    pub map: HeatMap,
    /// Whether the words leave open which elements they are.
    #[serde(skip)]
    pub is_vague: bool,
}

/// A tensor as a small grid. Its last dimension runs across, and all others down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeatMap {
    /// How many cells are in a row.
    pub columns: usize,
    /// How many rows and how many columns of the tensor one cell stands for.
    pub cell: [u64; 2],
    /// Row by row, how many of a cell's elements are marked.
    pub counts: Vec<u32>,
}

/// A dimension of more than one element, and which of its coordinates are marked.
struct Axis {
    dimension: usize,
    extent: u64,
    bits: Vec<u64>,
}

/// The marked coordinates of an [`Axis`].
#[derive(Debug, PartialEq, Eq)]
enum Along {
    /// All, or most without any regularity.
    All,
    Run(Range<u64>),
    /// Runs of `length` that start `period` apart, from `start` to the dimension's end.
    Periodic {
        start: u64,
        length: u64,
        period: u64,
    },
    Listed(Vec<u64>),
    Irregular,
}

impl Pattern {
    /// The pattern of one or more elements, given by their ascending row-major indices. With
    /// `is_sample`, only some elements were looked at.
    pub(crate) fn of(shape: &[u64], indices: impl Iterator<Item = u64>, is_sample: bool) -> Self {
        let axes = (shape.iter().enumerate()).filter(|&(_, &extent)| extent > 1);
        let mut axes = Vec::from_iter(axes.map(|(dimension, &extent)| Axis {
            dimension,
            extent,
            bits: vec![0; extent.div_ceil(64) as usize],
        }));
        let (total, width) = (
            shape.iter().product(),
            axes.last().map_or(1, |it| it.extent),
        );
        let height = axes.iter().nth_back(1).map_or(1, |it| it.extent);
        let mut map = HeatMap::new(total / width, width);
        let (mut count, mut first, mut last) = (0, None, 0);
        // Whether any is left of the diagonal, on it, and right of it.
        let mut sides = [false; 3];
        for index in indices {
            (count, first, last) = (count + 1, first.or(Some(index)), index);
            let (row, column) = (index / width, index % width);
            map.mark(row, column);
            sides[(column.cmp(&(row % height)) as isize + 1) as usize] = true;
            let mut rest = index;
            for axis in axes.iter_mut().rev() {
                axis.mark(rest % axis.extent);
                rest /= axis.extent;
            }
        }
        let mut bounds = vec![[0, 1]; shape.len()];
        for axis in &axes {
            let hull = axis.hull();
            bounds[axis.dimension] = [hull.start, hull.end];
        }
        let marked = Marked {
            axes,
            bounds: &bounds,
            total,
            count,
            hull: first.unwrap_or_default()..last + 1,
            sides: (height == width).then_some(sides),
        };
        let exact = match is_sample {
            true => None,
            false => marked.exactly(),
        };
        Self {
            is_vague: exact.is_none(),
            words: exact.unwrap_or_else(|| marked.roughly(is_sample)),
            bounds,
            map,
        }
    }
}

impl HeatMap {
    fn new(rows: u64, columns: u64) -> Self {
        let cell = [
            rows.div_ceil(MAX_MAP_ROWS),
            columns.div_ceil(MAX_MAP_COLUMNS),
        ];
        let columns = columns.div_ceil(cell[1]) as usize;
        Self {
            columns,
            cell,
            counts: vec![0; rows.div_ceil(cell[0]) as usize * columns],
        }
    }

    fn mark(&mut self, row: u64, column: u64) {
        let at = (row / self.cell[0]) as usize * self.columns + (column / self.cell[1]) as usize;
        self.counts[at] = self.counts[at].saturating_add(1);
    }
}

impl Axis {
    fn mark(&mut self, at: u64) {
        self.bits[(at / 64) as usize] |= 1 << (at % 64);
    }

    fn marked(&self) -> impl Iterator<Item = u64> {
        let words = (0..)
            .step_by(64)
            .zip(&self.bits)
            .filter(|(_, word)| **word != 0);
        words.flat_map(|(base, word)| {
            let bits = (0..64).filter(move |bit| word >> bit & 1 == 1);
            bits.map(move |bit| base + bit)
        })
    }

    fn count(&self) -> u64 {
        self.bits.iter().map(|it| u64::from(it.count_ones())).sum()
    }

    fn hull(&self) -> Range<u64> {
        self.marked().next().unwrap_or(0)..self.marked().last().map_or(0, |last| last + 1)
    }

    fn along(&self) -> Along {
        let (count, hull) = (self.count(), self.hull());
        if count == self.extent {
            return Along::All;
        } else if count == hull.end - hull.start {
            return Along::Run(hull);
        }
        let start = hull.start;
        let in_first_run = (start..).zip(self.marked()).take_while(|(a, b)| a == b);
        let length = in_first_run.count() as u64;
        let period = self.marked().nth(length as usize).unwrap_or(hull.end) - start;
        let periodic = (start..self.extent).filter(|at| (at - start) % period < length);
        // Any two coordinates have a period.
        let repeats = count > 2 * length || start < period && self.extent == 2 * period;
        if repeats && periodic.eq(self.marked()) {
            Along::Periodic {
                start,
                length,
                period,
            }
        } else if count <= MAX_LISTED as u64 {
            Along::Listed(self.marked().collect())
        } else if count as f64 > self.extent as f64 * MIN_DENSITY {
            Along::All
        } else {
            Along::Irregular
        }
    }

    /// The least run, or run of every so many, that holds the marked coordinates, and its size.
    fn cover(&self) -> (Along, u64) {
        let hull = self.hull();
        let period = self
            .marked()
            .fold(0, |gcd, at| greatest_divisor(gcd, at - hull.start))
            .max(1);
        let (start, length) = (hull.start % period, 1);
        let (in_period, in_run) = (
            (self.extent - start).div_ceil(period),
            hull.end - hull.start,
        );
        if self.count() <= 2 || in_run <= in_period {
            return (Along::Run(hull), in_run);
        }
        let periodic = Along::Periodic {
            start,
            length,
            period,
        };
        (periodic, in_period)
    }
}

fn greatest_divisor(a: u64, b: u64) -> u64 {
    if b == 0 {
        a
    } else {
        greatest_divisor(b, a % b)
    }
}

/// All that is known of the marked elements.
struct Marked<'a> {
    axes: Vec<Axis>,
    bounds: &'a [[u64; 2]],
    /// The tensor's elements.
    total: u64,
    count: u64,
    /// From the first one's index to the last one's.
    hull: Range<u64>,
    /// In square matrices: whether any is left of the diagonal, on it, and right of it.
    sides: Option<[bool; 3]>,
}

impl Marked<'_> {
    /// Words that say which elements they are, but for some that are right by luck.
    fn exactly(&self) -> Option<String> {
        let Self { count, total, .. } = *self;
        let is_run = count == self.hull.end - self.hull.start;
        let product: u64 = self.axes.iter().map(Axis::count).product();
        if count == total {
            return Some("everywhere".into());
        } else if count == 1 {
            return Some(match self.hull.start {
                0 => "the first element".into(),
                at if at == total - 1 => "the last element".into(),
                _ => format!("the element at {}", Block(self.bounds)),
            });
        } else if is_run && (count < product || self.axes.len() == 1) {
            return Some(match self.hull.clone() {
                Range { start: 0, .. } => format!("the first {count} elements"),
                Range { end, .. } if end == total => format!("the last {count} elements"),
                run => format!("one run, elements {run:?} in row-major order"),
            });
        } else if let Some(words) = self.triangle() {
            return Some(words.into());
        } else if (count as f64) <= product as f64 * MIN_DENSITY {
            return None;
        }
        let along = Vec::from_iter(self.axes.iter().map(Axis::along));
        if let Some(words) = self.block(&along) {
            return Some(words);
        }
        let irregular = along.iter().filter(|&it| *it == Along::Irregular).count();
        let words = self.words(along.iter().map(Some))?;
        (irregular == 0 || count == product && along.len() > 1).then(|| format!("in {words}"))
    }

    /// Words for the regularities that chance does not explain.
    fn roughly(&self, is_sample: bool) -> String {
        let covers = Vec::from_iter(self.axes.iter().map(|axis| {
            let (along, size) = axis.cover();
            let share = size as f64 / axis.extent as f64;
            (share <= MIN_DENSITY && self.is_unlikely(share)).then_some(along)
        }));
        let is_dense = self.count as f64 > self.total as f64 * MIN_DENSITY;
        match (self.words(covers.iter().map(Option::as_ref)), is_sample) {
            (Some(words), true) => format!("within {words}"),
            (Some(words), false) => format!("scattered within {words}"),
            (None, true) => "in no pattern that the sample shows".into(),
            (None, false) if is_dense => "all over".into(),
            (None, false) => "scattered".into(),
        }
    }

    /// Whether elements at random would hardly all fall into this share of the tensor.
    fn is_unlikely(&self, share: f64) -> bool {
        share.powf(self.count as f64 - 1.0) < MAX_CHANCE
    }

    fn triangle(&self) -> Option<&'static str> {
        let side = self.axes.last()?.extent;
        let [.., rows, columns] = &self.axes[..] else {
            return None;
        };
        // A corner or a column lies on one side too.
        if rows.count().min(columns.count()) + 1 < side {
            return None;
        }
        let (words, share) = match self.sides? {
            [false, true, false] => ("on the diagonal", 1.0 / side as f64),
            [true, false, false] => ("below the diagonal", 0.5),
            [true, true, false] => ("on and below the diagonal", 0.5),
            [false, false, true] => ("above the diagonal", 0.5),
            [false, true, true] => ("on and above the diagonal", 0.5),
            _ => return None,
        };
        self.is_unlikely(share).then_some(words)
    }

    /// Words for a block that is cut off along two or more dimensions.
    fn block(&self, along: &[Along]) -> Option<String> {
        let mut runs = Vec::new();
        for along in along {
            match along {
                Along::All => {}
                Along::Run(run) if run.end - run.start == 1 => {}
                Along::Run(run) => runs.push(run),
                _ => return None,
            }
        }
        let lengths = runs.iter().map(|run| (run.end - run.start).to_string());
        let is_tile = (runs.iter()).all(|run| run.start.is_multiple_of(run.end - run.start));
        let (size, block) = (Vec::from_iter(lengths).join("x"), Block(self.bounds));
        (runs.len() > 1).then(|| match is_tile {
            true => format!("in one tile of {size}, {block}"),
            false => format!("in one block, {block}"),
        })
    }

    /// `rows 2..4 and the last column`. None if no dimension is restricted.
    fn words<'a>(&self, along: impl Iterator<Item = Option<&'a Along>>) -> Option<String> {
        let each = (self.axes.iter().zip(along).enumerate()).filter_map(|(at, (axis, along))| {
            let (noun, of) = match (self.axes.len(), self.axes.len() - at) {
                (1, _) => ("element", String::new()),
                (_, 1) => ("column", String::new()),
                (_, 2) => ("row", String::new()),
                _ => ("slice", format!(" of dimension {}", axis.dimension)),
            };
            Some(along?.words(noun, axis)? + &of)
        });
        Some(Vec::from_iter(each).join(" and ")).filter(|words| !words.is_empty())
    }
}

impl Along {
    fn words(&self, noun: &str, axis: &Axis) -> Option<String> {
        Some(match *self {
            Self::All => return None,
            Self::Run(Range { start, end }) => match (end - start, start, axis.extent - end) {
                (1, 0, _) => format!("the first {noun}"),
                (1, _, 0) => format!("the last {noun}"),
                (1, ..) => format!("{noun} {start}"),
                (count, 0, _) => format!("the first {count} {noun}s"),
                (count, _, 0) => format!("the last {count} {noun}s"),
                _ => format!("{noun}s {start}..{end}"),
            },
            Self::Periodic {
                start,
                length,
                period,
            } => match (length, period) {
                (1, 2) => format!("every other {noun} from {start}"),
                _ => format!("{length} of every {period} {noun}s from {start}"),
            },
            Self::Listed(ref listed) => format!("{noun}s {listed:?}"),
            Self::Irregular => format!("{} {noun}s within {:?}", axis.count(), axis.hull()),
        })
    }
}

/// `[3, 0..8]`.
struct Block<'a>(&'a [[u64; 2]]);

impl fmt::Display for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|&[start, end]| match end - start {
            1 => start.to_string(),
            _ => format!("{start}..{end}"),
        });
        write!(f, "[{}]", Vec::from_iter(each).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(shape: &[u64], is_sample: bool, is_marked: impl Fn(u64, u64) -> bool) -> Pattern {
        let width = shape.last().copied().unwrap_or(1);
        let indices = (0..shape.iter().product()).filter(|at| is_marked(at / width, at % width));
        Pattern::of(shape, indices, is_sample)
    }

    /// True for about one in `odds`, with no regularity.
    fn by_chance(row: u64, column: u64, odds: u64) -> bool {
        let mixed = (row << 32 | column).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32).is_multiple_of(odds)
    }

    #[test]
    fn patterns_of_a_matrix_are_named() {
        type IsMarked = fn(u64, u64) -> bool;
        let cases: [(IsMarked, &str); 19] = [
            (|_, _| true, "everywhere"),
            (|r, c| (r, c) == (5, 3), "the element at [0, 5, 3]"),
            (|r, c| (r, c) == (31, 31), "the last element"),
            (|_, c| c == 31, "in the last column"),
            (|r, c| c == 31 && r % 7 != 3, "in the last column"),
            (|r, _| r >= 29, "in the last 3 rows"),
            (|r, _| r % 2 == 1, "in every other row from 1"),
            (|_, c| c % 8 >= 6, "in 2 of every 8 columns from 6"),
            (|r, _| r == 3 || r == 20, "in rows [3, 20]"),
            (|r, c| r == 2 && c < 4, "in row 2 and the first 4 columns"),
            (|r, c| r * 32 + c >= 980, "the last 44 elements"),
            (|r, c| r == c, "on the diagonal"),
            (|r, c| r < c, "above the diagonal"),
            (
                |r, c| r / 8 == 1 && c / 4 == 3,
                "in one tile of 8x4, [0, 8..16, 12..16]",
            ),
            (
                |r, c| (3..8).contains(&r) && c < 3,
                "in one block, [0, 3..8, 0..3]",
            ),
            (|r, c| by_chance(r, c, 20), "scattered"),
            (|r, c| !by_chance(r, c, 20), "all over"),
            (
                |r, c| r >= 24 && by_chance(r, c, 5),
                "scattered within the last 8 rows",
            ),
            (
                |r, c| c % 2 == 0 && by_chance(r, c, 5),
                "scattered within every other column from 0",
            ),
        ];
        for (is_marked, words) in cases {
            assert_eq!(pattern(&[1, 32, 32], false, is_marked).words, words);
        }
    }

    #[test]
    fn other_ranks_have_their_own_words() {
        let words = |shape, is_marked: fn(u64, u64) -> bool| pattern(shape, false, is_marked).words;
        assert_eq!(words(&[], |_, _| true), "everywhere");
        assert_eq!(words(&[100], |_, c| c >= 96), "the last 4 elements");
        let odd = words(&[100], |_, c| c % 2 == 1);
        assert_eq!(odd, "in every other element from 1");
        assert_eq!(words(&[1000], |r, c| by_chance(r, c, 9)), "scattered");
        let slice = words(&[3, 4, 5], |r, _| r / 4 == 1);
        assert_eq!(slice, "in slice 1 of dimension 0");
    }

    #[test]
    fn a_sample_shows_only_what_chance_does_not_explain() {
        let column = pattern(&[512, 64], true, |r, c| c == 63 && by_chance(r, c, 40));
        assert_eq!(column.words, "within the last column");
        let two = pattern(&[512, 64], true, |r, c| {
            (r, c) == (3, 4) || (r, c) == (90, 9)
        });
        assert_eq!(two.words, "in no pattern that the sample shows");
    }

    #[test]
    fn the_map_counts_each_element_in_its_cell() {
        let map = pattern(&[2, 65, 130], false, |_, c| c == 129).map;
        assert_eq!((map.cell, map.columns), ([3, 3], 44));
        assert_eq!(map.counts.iter().sum::<u32>(), 130);
        assert_eq!(map.counts[42..45], [0, 3, 0]);
    }
}
