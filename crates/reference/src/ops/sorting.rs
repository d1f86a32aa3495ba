//! `sort`, `topk` and `arg_compare`: their operands, and the lines that `order` ranks.

use super::lines::{Lines, by_lines, resized};
use super::order::Order;
use super::prelude::*;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    match op.name() {
        "iree_linalg_ext.sort" => sort(frame, op),
        "iree_linalg_ext.topk" => {
            let operands = Vec::from_iter(op.operands());
            let (inputs, outputs) = operands.split_last_chunk::<2>().or_malformed(op)?;
            select(frame, op, inputs, outputs, 0)
        }
        "iree_linalg_ext.topk_v2" => {
            let groups = op.operand_groups::<4>().or_malformed(op)?;
            select(frame, op, &groups[..2].concat(), &groups[2..].concat(), 0)
        }
        _ => {
            let groups = op.operand_groups::<5>().or_malformed(op)?;
            let base = groups[4]
                .first()
                .map_or(Ok(0), |&base| frame.integer(base))?;
            select(
                frame,
                op,
                &groups[..2].concat(),
                &groups[2..4].concat(),
                base,
            )
        }
    }
}

fn sort<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    // Older compilers sort their outputs in place, and have no inputs.
    let inputs = frame.tensors(op.operands().take(op.results().len()))?;
    let shape = inputs.first().or_malformed(op)?.shape();
    (inputs.iter().all(|input| input.shape() == shape)).or_malformed(op)?;
    let lines = Lines::along(dimension(op, "dimension", shape.len())?, shape);
    let outputs = inputs.iter().map(|input| (input.clone(), lines.length));
    let (outputs, region) = (outputs.collect(), frame.body(op)?);
    by_lines(frame, op, lines, outputs, move |chosen| {
        let operands = inputs.iter().map(|input| lines.read(input, chosen));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let order = Order {
            op,
            region: &region,
            keys: &operands,
            length: lines.length,
        };
        let sorted = order.sorted()?;
        let rivals = order.rivals(&sorted, is_set(op, "is_stable"))?;
        (operands
            .iter()
            .map(|operand| order.arranged(operand, &sorted, &rivals)))
        .collect()
    })
}

/// The best of each line's values and of the outputs' initial ones. The second of `inputs` and of
/// `outputs` holds indices; an input without any is numbered from `base`.
fn select<'a>(
    frame: &Frame<'a>,
    op: Op<'a>,
    inputs: &[Value<'a>],
    outputs: &[Value<'a>],
    base: i64,
) -> Result<Vec<Item<'a>>> {
    let inputs = frame.tensors(inputs.iter().copied())?;
    let outputs = frame.tensors(outputs.iter().copied())?;
    let shape = inputs.first().or_malformed(op)?.shape();
    let axis = dimension(op, "dimension", shape.len())?;
    let is_reduced = op.name() == "iree_linalg_ext.arg_compare";
    let is_ordered = op.name() != "iree_linalg_ext.topk_v2" || is_set(op, "is_sorted");
    let count = match is_reduced {
        true => 1,
        false => *outputs
            .first()
            .and_then(|o| o.shape().get(axis))
            .or_malformed(op)?,
    };
    let narrow = resized(shape, axis, (!is_reduced).then_some(count));
    (inputs.iter().all(|input| input.shape() == shape)).or_malformed(op)?;
    (!outputs.is_empty() && outputs.iter().all(|output| output.shape() == narrow))
        .or_malformed(op)?;

    let (lines, region) = (Lines::along(axis, shape), frame.body(op)?);
    let results = outputs.iter().map(|like| (like.clone(), count)).collect();
    by_lines(frame, op, lines, results, move |chosen| {
        let length = count + lines.length;
        let mut candidates = Vec::new();
        for (position, output) in outputs.iter().enumerate() {
            let mut joined = Lanes::unknown(output.scalar(), 0);
            for line in chosen.chunks(1) {
                joined.append(lines.with_length(count).read(output, line)?)?;
                joined.append(match inputs.get(position) {
                    Some(input) => lines.read(input, line)?,
                    None => {
                        let numbers = (0..lines.length as i64).map(|at| base.wrapping_add(at));
                        Lanes::Int(numbers.map(Int::exact).collect())
                    }
                })?;
            }
            candidates.push(joined);
        }
        let order = Order {
            op,
            region: &region,
            keys: &candidates[..1],
            length,
        };
        if is_reduced {
            return order.best(&candidates);
        }
        let sorted = order.sorted()?;
        let mut rivals = order.rivals(&sorted, false)?;
        let tops = (0..chosen.len()).map(|line| line * length..line * length + count);
        // An unsorted top k may come in any order, so all of its elements are rivals.
        if !is_ordered && count > 0 {
            tops.clone()
                .for_each(|top| rivals[top.start] = rivals[top.start].max(top.end));
        }
        let tops = Vec::from_iter(tops.flatten());
        let top = |operand| Ok(order.arranged(operand, &sorted, &rivals)?.take(&tops));
        candidates.iter().map(top).collect()
    })
}
