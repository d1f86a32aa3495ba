//! The grounds of a verdict in words, which `verify` and the report's page both show.

use std::fmt;

use halscope_replay::{Mismatch, Side, Stray};
use halscope_tensor::{DType, ShapedType};

use super::{Hazard, OutOfRange, VerifiedDispatch};
use crate::{Count, Fit, Float, Number, Verdict, complex_text, element_text, percent, plural};

impl VerifiedDispatch {
    /// The grounds of its verdict other than its mismatches, a sentence each.
    pub fn remarks(&self) -> Vec<String> {
        let judged = &self.judged;
        let reason = judged.reason.as_ref().map(|reason| match judged.verdict {
            Verdict::Unchecked => reason.clone(),
            _ => format!("not all was checked: {reason}"),
        });
        let out_of_range = self.out_of_range.as_ref().map(OutOfRange::to_string);
        (judged.strays.iter().map(stray_text))
            .chain(out_of_range.or(reason))
            .collect()
    }
}

/// How many elements are wrong and where, and the worst of them.
pub fn mismatch_lines(mismatch: &Mismatch) -> [String; 2] {
    let Mismatch { write, checked, .. } = *mismatch;
    let ty = ShapedType::new(&mismatch.shape[..], mismatch.dtype).expect("it was a tensor's");
    let (count, verdict, others) = match (mismatch.wrong, mismatch.suspect) {
        (0, suspect) => (suspect, Verdict::Suspect, String::new()),
        (wrong, 0) => (wrong, Verdict::Wrong, String::new()),
        (wrong, suspect) => (
            wrong,
            Verdict::Wrong,
            format!(" and {} suspect", Count(suspect)),
        ),
    };
    let noun = match checked == ty.count() {
        true => "element",
        false => "checked element",
    };
    let extent = format!(
        "result {write}, {ty}: {} of {} {verdict} ({}){others}, {}",
        Count(count),
        plural(checked, noun),
        percent(count as f64 / checked as f64),
        mismatch.pattern.words,
    );
    let worst = &mismatch.worst;
    let [value, expected] = [worst.value, worst.expected].map(|it| number_text(it, mismatch.dtype));
    let allowed = match (worst.bound.0, verdict) {
        (0.0, _) => " exactly".to_owned(),
        (bound, _) if !bound.is_finite() && verdict == Verdict::Wrong => String::new(),
        (bound, Verdict::Wrong) => format!(" ± {bound:.1e}"),
        (bound, _) => format!(" ± {bound:.1e}, and typically ± {:.1e}", worst.typical.0),
    };
    let index = &worst.index;
    [
        extent,
        format!("the worst, at {index:?}, is {value} where the IR gives {expected}{allowed}"),
    ]
}

fn number_text(number: Number, dtype: DType) -> String {
    match number {
        Number::Float(value) => element_text(value, dtype),
        Number::Complex(re, im) => complex_text(&element_text(re, dtype), &element_text(im, dtype)),
        Number::Int(value) => value.to_string(),
    }
}

fn stray_text(stray: &Stray) -> String {
    let Stray { span, write, .. } = *stray;
    let distance = plural(stray.distance, "byte");
    let place = match (stray.side, stray.distance) {
        (Side::Between, _) => "between the rows of".to_owned(),
        (Side::After, 0) => "right after the end of".to_owned(),
        (Side::After, _) => format!("{distance} after the end of"),
        (Side::Before, _) => format!("{} before", plural(stray.distance + 1, "byte")),
    };
    let changed = plural(stray.changed, "byte");
    format!(
        "it changed {changed} outside its results, in {span}, which starts {place} result {write}"
    )
}

impl Hazard {
    /// An overflow in one line, for where its dispatch is shown already.
    pub fn overflow_text(&self) -> String {
        let (name, line) = (&self.operation.operation, self.operation.line_text());
        format!("overflow in `{name}`{line}: {}", self.reach_text())
    }

    /// How far its values reach, beside the limit of the type.
    pub fn reach_text(&self) -> String {
        let (largest, limit, margin) = (Float(self.largest.0), Float(self.limit.0), self.margin.0);
        let (dtype, share) = (self.dtype.name(), percent(self.share));
        let what = if self.of_operand { "an operand" } else { "it" };
        let times = |factor: f64| Float(format!("{factor:.2e}").parse().unwrap_or(factor));
        match self.kind {
            Fit::Fits => format!(
                "{what} reaches {largest}, and could grow {} times",
                times(margin)
            ),
            Fit::Underflow => format!(
                "{what} is {largest} or less in {share} of its values that are not zero; {dtype} has none under {limit}"
            ),
            Fit::Overflow | Fit::Saturation => format!(
                "{what} reaches {largest}, {} times {dtype}'s largest value of {limit}; {share} of its values overflow",
                times(margin.recip())
            ),
        }
    }
}

/// ``index 9 is out of range for an extent of 8 in `tensor.extract`, model.mlir:7``.
impl fmt::Display for OutOfRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.index[..], &self.shape[..]) {
            ([index], [extent]) => {
                write!(f, "index {index} is out of range for an extent of {extent}")?;
            }
            (index, shape) => write!(f, "index {index:?} is out of range for the shape {shape:?}")?,
        }
        let operation = &self.operation;
        write!(f, " in `{}`{}", operation.operation, operation.line_text())
    }
}
