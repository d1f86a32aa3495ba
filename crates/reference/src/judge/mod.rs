//! Judging what a dispatch wrote.
//!
//! All elements are first graded against the quick reading of the IR. That clears nearly all of a
//! right kernel's. The rest are evaluated again under each other reading, and get their best grade.

mod grade;
mod judgement;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::context::Context;
use crate::number::{Reading, unsigned};
use crate::sample::Chosen;
use crate::stored::Stored;
use crate::tensor::{BLOCK, Tensor};
use crate::{Array, Dispatch, Lanes, Number, Observer, Options, Result, Unchecked};
use grade::Grade;
pub use judgement::{Counts, Finding, Judgement, Verdict};

/// The readings under which an alarm is judged again.
const READINGS: [Reading; 4] = [
    Reading::Stated,
    Reading::Wide,
    Reading::Overflowing,
    Reading::Flushing,
];

/// Once so many alarms of a grade have stood under all readings, the others are believed.
const CONFIRMED: usize = 64;

/// The most elements that are judged again by one job.
const AGAIN: usize = 256;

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
        let mut others = Others {
            dispatch: *self,
            options,
            results: Vec::new(),
        };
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
            if worst.is_some_and(|worst| worst.grade >= Grade::Suspect) {
                worst = case.appeal(&others.results(write)?, worst)?;
            }
            let worst = worst.map(|worst| worst.finding);
            judgements.push(Judgement::new(
                case.chosen,
                case.grades,
                worst,
                context.wild_index(),
            ));
        }
        Ok(judgements)
    }
}

/// The results under the other readings, which are set up only if there is an alarm.
struct Others<'a, 'o> {
    dispatch: Dispatch<'a>,
    options: &'o Options,
    results: Vec<Vec<Tensor<'a>>>,
}

impl<'a> Others<'a, '_> {
    fn results(&mut self, write: usize) -> Result<Vec<Tensor<'a>>> {
        for reading in &READINGS[self.results.len()..] {
            let mut context = Context::new(self.dispatch, self.options)?;
            (context.reading, context.is_whole) = (*reading, false);
            self.results.push(Arc::new(context).results()?);
        }
        Ok(self
            .results
            .iter()
            .map(|results| results[write].clone())
            .collect())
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

    /// Judges the alarms again, the wrong ones first, and gives the worst element after that.
    fn appeal(&mut self, readings: &[Tensor], first: Option<Worst>) -> Result<Option<Worst>> {
        let mut worst = None;
        // The worst element goes first, since it is the one that is shown.
        let shown = first.map(|first| self.chosen.place_of(first.finding.index));
        for grade in [Grade::Wrong, Grade::Suspect] {
            let (mut next, mut confirmed, mut at_once) = (0, 0, CONFIRMED);
            let mut places: Vec<usize> = shown
                .into_iter()
                .filter(|&at| self.grades[at] == grade)
                .collect();
            while confirmed < CONFIRMED && next < self.grades.len() {
                let alarms = (next..self.grades.len()).filter(|&at| self.grades[at] == grade);
                let before = places.len();
                places.extend(alarms.take(at_once));
                next = if places.len() - before < at_once {
                    usize::MAX
                } else {
                    places[places.len() - 1] + 1
                };
                let again = places
                    .par_chunks(AGAIN)
                    .map(|places| self.regrade(readings, places));
                let again = again.collect::<Result<Vec<_>>>()?;
                worst = again.iter().fold(worst, |worst, each| worse(worst, each.1));
                for (at, new) in places
                    .drain(..)
                    .zip(again.into_iter().flat_map(|each| each.0))
                {
                    confirmed += usize::from(new >= grade);
                    self.grades[at] = new;
                }
                at_once = (2 * at_once).min(64 * AGAIN);
            }
            if confirmed >= CONFIRMED {
                break;
            }
        }
        Ok(worst)
    }

    fn regrade(
        &self,
        readings: &[Tensor],
        places: &[usize],
    ) -> Result<(Vec<Grade>, Option<Worst>)> {
        let indices: Vec<usize> = places.iter().map(|&at| self.chosen.get(at)).collect();
        let (scalar, found) = (self.actual.scalar(), self.actual.elements(&indices)?);
        let mut wanted = readings[0].at(&indices)?;
        let mut grades = grade::grades(scalar, &wanted, &found)?;
        for (reading, kind) in readings.iter().zip(READINGS).skip(1) {
            let lanes: Vec<usize> = (0..grades.len())
                .filter(|&lane| grades[lane] >= Grade::Suspect)
                .collect();
            let other = reading.at(&lanes.iter().map(|&lane| indices[lane]).collect::<Vec<_>>())?;
            for (at, grade) in grade::grades(scalar, &other, &found.take(&lanes))?
                .into_iter()
                .enumerate()
            {
                let numbers = [&wanted, &found].map(|all| all.number(lanes[at]));
                if kind == Reading::Wide && is_partly_wide(numbers, other.number(at)) {
                    grades[lanes[at]] = Grade::Rounding;
                } else if grade < grades[lanes[at]] {
                    grades[lanes[at]] = grade.max(Grade::Rounding);
                    wanted.put(&[lanes[at]], &other.take(&[at]))?;
                }
            }
        }
        let worst = worst_of(&self.actual, &indices, &grades, &wanted, &found);
        Ok((grades, worst))
    }
}

/// Overflows of both signs add up to NaN. But a product that is fused into the sum does not overflow
/// by itself, so the first infinity may stand.
fn is_partly_wide([stated, actual]: [Number; 2], wide: Number) -> bool {
    matches!([stated, actual, wide], [Number::Float(stated), Number::Float(actual), Number::Float(wide)]
        if stated.is_nan() && actual.is_infinite() && wide.is_finite())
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
    let (lane, [excess, bound, typical]) = lanes
        .map(|lane| (lane, grade::excess(expected, actual, lane)))
        .reduce(|a, b| if b.1[0] > a.1[0] { b } else { a })?;
    let number = |lanes: &Lanes| match (lanes.number(lane), array.scalar().bits()) {
        (Number::Int(value), Ok(bits)) if bits == 1 || array.dtype.name().starts_with('u') => {
            Number::Int(unsigned(value, bits) as i64)
        }
        (number, _) => number,
    };
    let finding = Finding {
        index: indices[lane],
        actual: number(actual),
        expected: number(expected),
        bound,
        typical,
    };
    Some(Worst {
        grade,
        excess,
        finding,
    })
}
