//! Judging what a dispatch wrote.
//!
//! All elements are first graded against the quick reading of the IR. That clears nearly all of a
//! right kernel's. The rest are *alarms*: they are evaluated again under each other reading, and
//! get their best grade (`alarms`).

mod alarms;
mod grade;
mod judgement;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::context::Context;
use crate::number::unsigned;
use crate::sample::Chosen;
use crate::stored::Stored;
use crate::tensor::{BLOCK, Tensor};
use crate::{Array, Dispatch, Lanes, Number, Observer, Options, Result, Unchecked};
use alarms::Readings;
use grade::Grade;
pub use judgement::{Counts, Finding, Judgement, Verdict};

/// The rows and the columns of a tile, where a matrix product is computed as it is judged.
const TILE: [usize; 2] = [128, 256];

impl<'a> Dispatch<'a> {
    /// Judges what the dispatch left in each write of its accesses.
    pub fn judge(&self, writes: &[Array], options: &Options) -> Result<Vec<Judgement>> {
        self.judge_observed(writes, options, None)
    }

    /// [`judge`](Self::judge), with an observer of the first evaluation of each element.
    pub fn judge_observed(
        &self,
        writes: &[Array],
        options: &Options,
        observer: Option<&dyn Observer>,
    ) -> Result<Vec<Judgement>> {
        let mut context = Context::new(*self, options)?;
        context.observer = observer;
        let context = Arc::new(context);
        if context.writes().count() != writes.len() {
            return Err(Unchecked::Arrays);
        }
        let mut readings = Readings::default();
        let mut judgements = Vec::new();
        let results = context.writes().zip(writes).zip(context.results()?);
        for (write, ((access, array), expected)) in results.enumerate() {
            let actual = Stored::new(access, array)?;
            let chosen = Chosen::of(&actual.shape, actual.saved(), options.sample);
            context.afford(chosen.len())?;
            let mut case = Case {
                grades: vec![Grade::Exact; chosen.len()],
                actual,
                chosen,
            };
            let mut worst = match case.chosen {
                Chosen::All(1..) if context.wants_tiles.load(Relaxed) => {
                    case.grade_tiles(&expected)?
                }
                _ => case.grade(&expected)?,
            };
            if let Some(first) = worst.filter(|worst| worst.grade >= Grade::Suspect) {
                worst = case.judge_alarms(&readings.of_write(*self, options, write)?, first)?;
            }
            let worst = worst.map(|worst| worst.finding);
            judgements.push(Judgement::new(
                case.chosen,
                case.grades,
                worst,
                context.out_of_range().map(Unchecked::from),
            ));
        }
        Ok(judgements)
    }
}

/// One result as the kernel wrote it.
struct Case<'a> {
    actual: Stored<'a>,
    chosen: Chosen,
    grades: Vec<Grade>,
}

/// The element that is farthest off so far.
#[derive(Clone, Copy)]
struct Worst {
    grade: Grade,
    excess: f64,
    finding: Finding,
}

/// The first of equals wins.
fn worse(a: Option<Worst>, b: Option<Worst>) -> Option<Worst> {
    let rank = |worst: Option<Worst>| worst.map(|worst| (worst.grade, worst.excess));
    if rank(b) > rank(a) { b } else { a }
}

impl Case<'_> {
    fn grade(&mut self, expected: &Tensor) -> Result<Option<Worst>> {
        let blocks = self
            .grades
            .par_chunks_mut(BLOCK)
            .enumerate()
            .map(|(block, grades)| {
                let (new, worst) = graded(&self.actual, expected, &self.chosen.block(block))?;
                grades.copy_from_slice(&new);
                Ok(worst)
            });
        blocks.try_reduce(|| None, |a, b| Ok(worse(a, b)))
    }

    /// As `grade`, for all elements. Asked for a row at a time, a product would read one of its
    /// factors again for each.
    fn grade_tiles(&mut self, expected: &Tensor) -> Result<Option<Worst>> {
        let [height, width] = TILE;
        // Trailing dimensions are merged into one row until that is as wide as a tile.
        let widen = |row: usize, extent: &usize| if row < width { row * extent } else { row };
        let row = self.actual.shape.iter().rev().fold(1, widen);
        let bands = self
            .grades
            .par_chunks_mut(height * row)
            .enumerate()
            .map(|(band, grades)| {
                let tiles = (0..row.div_ceil(width)).into_par_iter().map(|tile| {
                    let columns = tile * width..row.min((tile + 1) * width);
                    let starts = (0..grades.len())
                        .step_by(row)
                        .map(|start| band * height * row + start);
                    let indices =
                        starts.flat_map(|start| start + columns.start..start + columns.end);
                    let (new, worst) =
                        graded(&self.actual, expected, &indices.collect::<Vec<_>>())?;
                    Ok((columns, new, worst))
                });
                let mut worst = None;
                for (columns, new, of_tile) in tiles.collect::<Result<Vec<_>>>()? {
                    for (old, new) in grades.chunks_mut(row).zip(new.chunks(columns.len())) {
                        old[columns.clone()].copy_from_slice(new);
                    }
                    worst = worse(worst, of_tile);
                }
                Ok(worst)
            });
        bands.try_reduce(|| None, |a, b| Ok(worse(a, b)))
    }
}

fn graded(
    actual: &Stored,
    expected: &Tensor,
    indices: &[usize],
) -> Result<(Vec<Grade>, Option<Worst>)> {
    let (wanted, found) = (expected.at(indices)?, actual.elements(indices)?);
    let grades = grade::grades(actual.scalar(), &wanted, &found)?;
    let worst = worst_of(actual, indices, &grades, &wanted, &found);
    Ok((grades, worst))
}

fn worst_of(
    array: &Stored,
    indices: &[usize],
    grades: &[Grade],
    expected: &Lanes,
    actual: &Lanes,
) -> Option<Worst> {
    let is_off = |grade: &Grade| matches!(grade, Grade::Rounding | Grade::Suspect | Grade::Wrong);
    let grade = grades.iter().copied().filter(is_off).max()?;
    let lanes = (0..grades.len()).filter(|&lane| grades[lane] == grade);
    let (lane, error) = lanes
        .map(|lane| (lane, grade::error(expected, actual, lane)))
        .reduce(|a, b| if b.1.excess > a.1.excess { b } else { a })?;
    let number = |lanes: &Lanes| match (lanes.number(lane), array.scalar().bits()) {
        (Number::Int(value), Ok(bits)) if array.dtype.is_unsigned_integer() => {
            Number::Int(unsigned(value, bits) as i64)
        }
        (number, _) => number,
    };
    let finding = Finding {
        index: indices[lane],
        actual: number(actual),
        expected: number(expected),
        bound: error.bound,
        typical: error.typical,
    };
    Some(Worst {
        grade,
        excess: error.excess,
        finding,
    })
}
