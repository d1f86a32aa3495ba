//! Saying where the wrong elements of a tensor lie, which is the clue to the cause: the last column
//! points at a remainder loop, one tile at a workgroup, and every other row at a stride.
//!
//! This is hard because any few elements have some pattern, and because a faulty kernel gets some
//! elements right by luck, as behind a ReLU. So the elements are projected onto each dimension. If
//! they fill most of the product of those projections, the projections are the description. If not,
//! only what chance is unlikely to have made is mentioned.

mod axis;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use self::axis::{Axis, Spread};

/// The least share of a block that must be wrong for the block to describe the elements.
const MIN_DENSITY: f64 = 0.5;
/// A regularity is mentioned if elements at random would show it less often than this.
const MAX_CHANCE: f64 = 1e-3;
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
            false => marked.exact_words(),
        };
        Self {
            is_vague: exact.is_none(),
            words: exact.unwrap_or_else(|| marked.rough_words(is_sample)),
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
    /// Words that say which elements are marked, apart from some that are right by luck.
    fn exact_words(&self) -> Option<String> {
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
        let spreads = Vec::from_iter(self.axes.iter().map(Axis::spread));
        if let Some(words) = self.block(&spreads) {
            return Some(words);
        }
        let irregular = spreads
            .iter()
            .filter(|&it| *it == Spread::Irregular)
            .count();
        let words = self.words(spreads.iter().map(Some))?;
        (irregular == 0 || count == product && spreads.len() > 1).then(|| format!("in {words}"))
    }

    /// Words for the regularities that chance does not explain.
    fn rough_words(&self, is_sample: bool) -> String {
        let covers = Vec::from_iter(self.axes.iter().map(|axis| {
            let (spread, size) = axis.cover();
            let share = size as f64 / axis.extent as f64;
            (share <= MIN_DENSITY && self.is_unlikely(share)).then_some(spread)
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
    fn block(&self, spreads: &[Spread]) -> Option<String> {
        let mut runs = Vec::new();
        for spread in spreads {
            match spread {
                Spread::All => {}
                Spread::Run(run) if run.end - run.start == 1 => {}
                Spread::Run(run) => runs.push(run),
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
    fn words<'a>(&self, spreads: impl Iterator<Item = Option<&'a Spread>>) -> Option<String> {
        let each =
            (self.axes.iter().zip(spreads).enumerate()).filter_map(|(at, (axis, spread))| {
                let (noun, of) = match (self.axes.len(), self.axes.len() - at) {
                    (1, _) => ("element", String::new()),
                    (_, 1) => ("column", String::new()),
                    (_, 2) => ("row", String::new()),
                    _ => ("slice", format!(" of dimension {}", axis.dimension)),
                };
                Some(spread?.words(noun, axis)? + &of)
            });
        Some(Vec::from_iter(each).join(" and ")).filter(|words| !words.is_empty())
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
