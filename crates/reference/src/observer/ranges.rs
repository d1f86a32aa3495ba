//! How large each operation's values are, against the range of a type.
//!
//! Not every value that leaves the range is a fault. A mask is meant to be as low as can be, and
//! the `exp` of a sigmoid may overflow, since the quotient is zero either way. Some values vanish
//! in nearly every product, so that counts only if most do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use halscope_ir::{Op, Value};
use halscope_tensor::DType;
use serde::Serialize;

use super::overflow::{OverflowAlarm, is_constant, is_in_sigmoid};
use super::{Observer, is_shown, named_by};
use crate::context::Context;
use crate::number::Reading;
use crate::{Dispatch, Format, Lanes, Options, Result, Scalar, Unchecked};

/// In a type with the range of `f32`, values beyond this stand for infinity, scaled or not.
const SENTINEL: f64 = 1e35;
/// How far, relative to it, a mask of the lowest finite number moves when a score is added.
const MASK_DRIFT: f64 = 0.02;

/// What becomes of an operation's values in a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    /// They are within its range.
    Fits,
    /// Some are too large.
    Overflow,
    /// Some are too large, but only in the divisor of a sigmoid, which does no harm.
    Saturation,
    /// Most of those that are not zero become zero.
    Underflow,
}

/// The values of one operation in one dispatch.
#[derive(Clone, Debug)]
pub struct ValueRange<'a> {
    /// The operation.
    pub op: Op<'a>,
    /// Whether these are the values of an operand that no scalar operation computes.
    pub is_operand: bool,
    /// The type that they are held against.
    pub dtype: DType,
    /// What becomes of them.
    pub fit: Fit,
    /// The largest magnitude. Of an underflow, among those that vanish.
    pub largest: f64,
    /// The type's largest finite value. Of an underflow, its least above zero.
    pub limit: f64,
    /// The share that is beyond the limit. Of an underflow, zeros do not count.
    pub share: f64,
}

impl ValueRange<'_> {
    /// The factor by which the values could grow, or in an underflow shrink.
    pub fn margin(&self) -> f64 {
        match self.fit {
            Fit::Underflow => self.largest / self.limit,
            _ => self.limit / self.largest,
        }
    }
}

/// Counts of one operation's values against the range of `format`.
#[derive(Clone, Copy)]
struct Tally {
    format: Format,
    largest: f64,
    largest_vanishing: f64,
    all: u64,
    nonzero: u64,
    overflowing: u64,
    vanishing: u64,
}

impl Tally {
    fn new(format: Format) -> Self {
        Self {
            format,
            largest: 0.0,
            largest_vanishing: 0.0,
            all: 0,
            nonzero: 0,
            overflowing: 0,
            vanishing: 0,
        }
    }

    /// The least number of the type above zero.
    fn least(&self) -> f64 {
        2.0 * self.format.least_normal * self.format.unit
    }

    fn of(format: Format, values: impl Iterator<Item = f64>) -> Self {
        let mut tally = Self::new(format);
        let (too_large, too_small) = (format.overflow_threshold(), tally.least() / 2.0);
        for size in values.map(f64::abs) {
            tally.all += 1;
            tally.nonzero += u64::from(size > 0.0);
            tally.overflowing += u64::from(size >= too_large);
            tally.largest = tally.largest.max(size);
            if size > 0.0 && size <= too_small {
                tally.vanishing += 1;
                tally.largest_vanishing = tally.largest_vanishing.max(size);
            }
        }
        tally
    }

    fn merge(&mut self, other: &Self) {
        self.largest = self.largest.max(other.largest);
        self.largest_vanishing = self.largest_vanishing.max(other.largest_vanishing);
        self.all += other.all;
        self.nonzero += other.nonzero;
        self.overflowing += other.overflowing;
        self.vanishing += other.vanishing;
    }

    fn range<'a>(&self, op: Op<'a>, operand: Option<Value<'a>>) -> ValueRange<'a> {
        // The tail of an exponential is meant to vanish.
        let has_tail = matches!(op.name(), "math.exp" | "math.exp2" | "linalg.softmax");
        let needed = if has_tail {
            self.nonzero
        } else {
            self.nonzero / 2 + 1
        };
        let vanishes = self.vanishing >= needed.max(1) && operand.is_none_or(is_constant);
        let is_harmless =
            operand.is_none() && self.format.overflow_value().is_infinite() && is_in_sigmoid(op);
        let fit = match self.overflowing {
            0 if vanishes => Fit::Underflow,
            0 => Fit::Fits,
            _ if is_harmless => Fit::Saturation,
            _ => Fit::Overflow,
        };
        let (largest, limit, beyond, of) = match fit {
            Fit::Underflow => (
                self.largest_vanishing,
                self.least(),
                self.vanishing,
                self.nonzero,
            ),
            _ => (
                self.largest,
                self.format.largest,
                self.overflowing,
                self.all,
            ),
        };
        ValueRange {
            op: named_by(op),
            is_operand: operand.is_some(),
            dtype: self.format.dtype,
            fit,
            largest,
            limit,
            share: beyond as f64 / of as f64,
        }
    }
}

fn format_of(value: Value<'_>) -> Option<Format> {
    match Scalar::of(value.ty()) {
        Ok(Scalar::Float(format)) => Some(format),
        _ => None,
    }
}

/// The observer that tallies the values.
struct Survey {
    /// The type that all values are held against, in place of their own.
    narrow: Option<Format>,
    alarm: OverflowAlarm,
    /// By the index of an operation, and the position of an operand or else [`RESULT`].
    tallies: Mutex<BTreeMap<(usize, usize), Tally>>,
}

/// The position under which an operation's result is tallied.
const RESULT: usize = usize::MAX;

impl Survey {
    fn add(&self, op: Op, position: usize, tally: Tally) {
        if tally.all > 0 {
            let mut tallies = self.tallies.lock().unwrap_or_else(PoisonError::into_inner);
            let entry = tallies.entry((op.index(), position));
            entry.and_modify(|it| it.merge(&tally)).or_insert(tally);
        }
    }

    /// Whether a value of the type `own` is a mask, on its way into the type `target`.
    fn is_mask(&self, value: f64, own: Format, target: Format) -> bool {
        let lowest = -own.largest * (1.0 - MASK_DRIFT);
        value <= lowest
            || (self.narrow.is_some() && value <= -SENTINEL)
            // A mask of a narrow type that was widened for the sum.
            || (self.narrow.is_none() && (value / target.largest + 1.0).abs() <= MASK_DRIFT)
    }

    /// Whether a result that no masked operand explains is to be counted.
    fn counts(&self, value: f64) -> bool {
        value.is_finite() && !(self.narrow.is_some() && value <= -SENTINEL)
    }
}

impl Observer for Survey {
    fn scalar(&self, op: Op, operands: &[&Lanes], results: &[&Lanes]) {
        self.alarm.scalar(op, operands, results);
        let values = op
            .operands()
            .enumerate()
            .filter(|&(_, it)| is_shown(op, it));
        let floats = values
            .zip(operands)
            .filter_map(|((position, value), lanes)| {
                Some((position, value, format_of(value)?, lanes.reals().ok()?))
            });
        let floats = Vec::from_iter(floats);
        if let Some(narrow) = self.narrow {
            for &(position, value, own, reals) in &floats {
                if value.producer().is_none() || is_constant(value) {
                    let values = reals.iter().map(|it| it.value);
                    let is_data = |&it: &f64| it.abs() < SENTINEL && !self.is_mask(it, own, narrow);
                    self.add(op, position, Tally::of(narrow, values.filter(is_data)));
                }
            }
        }
        let (Some(own), Ok(reals)) = (op.result(0).and_then(format_of), results[0].reals()) else {
            return;
        };
        if op.name() == "arith.constant" {
            return;
        }
        let target = self.narrow.unwrap_or(own);
        let counted = reals.iter().enumerate().filter(|&(lane, result)| {
            let mut operands = floats
                .iter()
                .map(|&(.., format, reals)| (reals[lane].value, format));
            let is_mask = |(value, format)| self.is_mask(value, format, target);
            match result.value {
                value if value < 0.0 && operands.clone().any(is_mask) => false,
                // It is too large even for the reference, unless this is a pole.
                f64::INFINITY => {
                    !floats.is_empty() && operands.all(|(it, _)| it.is_finite() && it != 0.0)
                }
                value => self.counts(value),
            }
        });
        self.add(
            op,
            RESULT,
            Tally::of(target, counted.map(|(_, it)| it.value)),
        );
    }

    fn reduced(&self, op: Op, elements: &[usize], terms: Option<&Lanes>, results: Option<&Lanes>) {
        self.alarm.reduced(op, elements, terms, results);
        if let (Some(own), Some(Ok(reals))) =
            (op.result(0).and_then(format_of), results.map(Lanes::reals))
        {
            let values = reals
                .iter()
                .map(|it| it.value)
                .filter(|&it| self.counts(it));
            self.add(op, RESULT, Tally::of(self.narrow.unwrap_or(own), values));
        }
    }
}

impl<'a> Dispatch<'a> {
    /// The values of each operation on floats, in the order of the text, as they are if nothing
    /// overflows. They are held against `narrow`, or else against the operation's own type. Of a
    /// matrix product only the sums are seen.
    pub fn ranges(&self, narrow: Option<DType>, options: &Options) -> Result<Vec<ValueRange<'a>>> {
        let survey_as = |reading| {
            let survey = Survey {
                narrow: narrow.and_then(Format::of),
                alarm: OverflowAlarm::default(),
                tallies: Mutex::default(),
            };
            let mut context = Context::new(*self, options)?;
            context.reading = reading;
            context.observer = Some(&survey);
            Arc::new(context).evaluate()?;
            Ok::<_, Unchecked>(survey)
        };
        // Only the quick reading has matrix kernels, so it is tried first where no overflow is
        // expected. If there is one, the wide reading shows how large the values really are.
        let quick = narrow.map(|_| survey_as(Reading::Quick)).transpose()?;
        let survey = quick
            .filter(|it| !it.alarm.has_rung())
            .map_or_else(|| survey_as(Reading::Wide), Ok)?;
        let tallies = survey
            .tallies
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let ranges = tallies.iter().map(|(&(op, position), tally)| {
            let op = self.op(op);
            tally.range(op, op.operand(position))
        });
        Ok(ranges.collect())
    }
}
