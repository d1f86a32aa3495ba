//! `iree_linalg_ext.scan`: running totals along a dimension.

use super::lines::{Lines, by_lines, resized};
use super::prelude::*;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let (input, initial) = (frame.operand(op, 0)?, frame.operand(op, 2)?);
    let axis = dimension(op, "dimension", input.shape().len())?;
    (initial.shape() == resized(input.shape(), axis, None)).or_malformed(op)?;
    let (lines, region) = (Lines::along(axis, input.shape()), frame.body(op)?);
    if lines.length == 0 {
        return Ok(vec![input.into(), initial.into()]);
    }
    let adds = combiner(op).filter(|combiner| combiner.name() == "arith.addf");
    let arithmetic = adds.and(input.scalar().format().ok());
    let arithmetic = arithmetic.map(|format| frame.context.arithmetic(format));
    let (outputs, context) = (
        vec![(input.clone(), lines.length), (initial.clone(), 1)],
        frame.context.clone(),
    );
    by_lines(frame, op, lines, outputs, move |chosen| {
        let length = lines.length;
        let column = |at: usize| Vec::from_iter((0..chosen.len()).map(|line| line * length + at));
        let mut terms = lines.read(&input, chosen)?;
        let initial = initial.at(chosen)?;
        if !is_set(op, "inclusive") {
            terms = terms.take(&Vec::from_iter(
                (0..terms.len()).map(|at| at.saturating_sub(1)),
            ));
            terms.put(&column(0), &initial)?;
        }
        let mut totals = terms.clone();
        if let Some(arithmetic) = &arithmetic {
            // A parallel scan adds in another order.
            let running = terms.reals()?.chunks(length).flat_map(|line| {
                let mut sum = Sum::new(length);
                line.iter().map(move |&term| {
                    sum.extend(arithmetic, [term].into_iter());
                    sum.finish(arithmetic)
                })
            });
            totals = Lanes::Real(running.collect());
            if let Some((observer, adds)) = context.observer.zip(adds) {
                let before = Vec::from_iter((0..totals.len()).filter(|at| (at + 1) % length != 0));
                let after = Vec::from_iter(before.iter().map(|at| at + 1));
                observer.scalar(
                    adds,
                    &[&totals.take(&before), &terms.take(&after)],
                    &[&totals.take(&after)],
                );
            }
        } else {
            for at in 1..length {
                let arguments = vec![totals.take(&column(at - 1)), terms.take(&column(at))];
                totals.put(&column(at), &yielded(op, &region, chosen.len(), arguments)?)?;
            }
        }
        let mut last = totals.take(&column(length - 1));
        // IREE's loop leaves the accumulator alone until the second element.
        if length == 1 {
            (0..chosen.len()).try_for_each(|line| last.either(line, &initial, line))?;
        }
        Ok(vec![totals, last])
    })
}
