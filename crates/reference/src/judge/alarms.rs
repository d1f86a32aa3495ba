//! Judging again the elements that the quick reading found suspect or wrong.
//!
//! This is far slower than the first pass, and a broken kernel may have millions of such alarms. So
//! it stops as soon as enough have been confirmed to settle the verdict.

use std::sync::Arc;

use rayon::prelude::*;

use super::grade::{self, Grade};
use super::{Case, Worst, worse, worst_of};
use crate::context::Context;
use crate::number::Reading;
use crate::tensor::Tensor;
use crate::{Dispatch, Number, Options, Result};

/// The readings under which an alarm is judged again. The first replaces the quick one, and each
/// other can only improve on it.
const READINGS: [Reading; 4] = [
    Reading::Stated,
    Reading::Wide,
    Reading::Overflowing,
    Reading::Flushing,
];

/// Once so many alarms of a grade have stood under all readings, the others keep their first grade.
const ENOUGH_CONFIRMED: usize = 64;

/// How many alarms one parallel job judges.
const ALARMS_PER_JOB: usize = 256;

/// Each round judges twice as many alarms as the last, up to this.
const MAX_ALARMS_PER_ROUND: usize = 64 * ALARMS_PER_JOB;

/// A dispatch's results under each of [`READINGS`]. They are set up only if there is an alarm.
#[derive(Default)]
pub(super) struct Readings<'a>(Vec<Vec<Tensor<'a>>>);

impl<'a> Readings<'a> {
    /// The tensor of one write under each reading.
    pub(super) fn of_write(
        &mut self,
        dispatch: Dispatch<'a>,
        options: &Options,
        write: usize,
    ) -> Result<Vec<Tensor<'a>>> {
        for &reading in &READINGS[self.0.len()..] {
            let mut context = Context::new(dispatch, options)?;
            (context.reading, context.needs_all_elements) = (reading, false);
            self.0.push(Arc::new(context).results()?);
        }
        Ok(self
            .0
            .iter()
            .map(|results| results[write].clone())
            .collect())
    }
}

impl Case<'_> {
    /// Judges the alarms again, the wrong ones first, and gives the worst element after that.
    /// `first` is the worst element of the first pass.
    pub(super) fn judge_alarms(
        &mut self,
        readings: &[Tensor],
        first: Worst,
    ) -> Result<Option<Worst>> {
        let mut worst = None;
        let shown = self.chosen.place_of(first.finding.index);
        for grade in [Grade::Wrong, Grade::Suspect] {
            let (mut next, mut confirmed, mut round) = (0, 0, ENOUGH_CONFIRMED);
            // The worst element goes first, since it is the one that is shown.
            let mut places = Vec::from_iter((self.grades[shown] == grade).then_some(shown));
            while confirmed < ENOUGH_CONFIRMED && next < self.grades.len() {
                let mut unseen = next..self.grades.len();
                let alarms = unseen.by_ref().filter(|&at| self.grades[at] == grade);
                places.extend(alarms.take(round));
                next = unseen.start;

                let jobs = places
                    .par_chunks(ALARMS_PER_JOB)
                    .map(|places| self.regrade(readings, places));
                let (grades, worsts): (Vec<_>, Vec<_>) = jobs.collect::<Result<_>>()?;
                worst = worsts.into_iter().fold(worst, worse);
                for (at, new) in places.drain(..).zip(grades.into_iter().flatten()) {
                    confirmed += usize::from(new >= grade);
                    self.grades[at] = new;
                }
                round = (2 * round).min(MAX_ALARMS_PER_ROUND);
            }
            if confirmed >= ENOUGH_CONFIRMED {
                break;
            }
        }
        Ok(worst)
    }

    /// The best grade under any reading of each element at `places`, and the worst of those
    /// elements.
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

/// Overflows of both signs add up to NaN. But a product that is fused into the sum does not
/// overflow by itself, so the first infinity may stand.
fn is_partly_wide([stated, actual]: [Number; 2], wide: Number) -> bool {
    matches!([stated, actual, wide], [Number::Float(stated), Number::Float(actual), Number::Float(wide)]
        if stated.is_nan() && actual.is_infinite() && wide.is_finite())
}
