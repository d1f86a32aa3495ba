//! The branches and loops of `scf`.
//!
//! Inside an operation on elements each lane goes its own way. A block then runs on just the lanes
//! that enter it, so that a read which a branch guards is not taken for one out of range.

use halscope_ir::Block;

use super::places::{locate, saturating_count};
use super::prelude::*;
use super::strided::{Insertion, inserted};

/// The most iterations of an `scf.forall`, each of which is held until its result is asked for.
const MAX_PARALLEL_ITERATIONS: usize = 1 << 14;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    match op.name() {
        "scf.if" => branch(frame, op),
        "scf.for" => counted_loop(frame, op),
        "scf.while" => while_loop(frame, op),
        "scf.forall" => parallel_loop(frame, op),
        "scf.execute_region" => frame.run(op.body(0).or_malformed(op)?, Vec::new()),
        _ => Err(Unchecked::operation(op)),
    }
}

/// `item`, which has `count` lanes, cut down to `lanes`. Those are in ascending order.
fn narrowed<'a>(item: &Item<'a>, lanes: &[usize], count: usize) -> Item<'a> {
    match item {
        Item::Scalars(all) if all.len() == count && lanes.len() < count => all.take(lanes).into(),
        _ => item.clone(),
    }
}

/// Replaces some of the `count` lanes of each of `items`.
fn update<'a>(
    items: &mut [Item<'a>],
    lanes: &[usize],
    count: usize,
    new: Vec<Item<'a>>,
) -> Result<()> {
    if items.len() != new.len() {
        return Err(Unchecked::Mismatch);
    }
    for (item, new) in items.iter_mut().zip(new) {
        *item = match new {
            Item::Tensor(tensor) if lanes.len() == count => tensor.cached()?.into(),
            new if lanes.len() == count => new,
            new => {
                let mut all = Arc::unwrap_or_clone(item.clone().into_scalars(count)?);
                all.put(lanes, &*new.into_scalars(lanes.len())?)?;
                all.into()
            }
        };
    }
    Ok(())
}

/// Runs a block on some lanes, and gives what it yields in those.
fn run_on<'a>(
    frame: &mut Frame<'a>,
    block: Block<'a>,
    lanes: &[usize],
    arguments: &[Item<'a>],
) -> Result<Vec<Item<'a>>> {
    let narrowed = |item| narrowed(item, lanes, frame.lanes);
    let arguments = arguments.iter().map(narrowed).collect();
    if lanes.len() == frame.lanes {
        return frame.run(block, arguments);
    }
    frame.context.spend(frame.lanes)?;
    let mut inner = Frame::new(frame.context.clone(), lanes.len());
    let used = block
        .owner()
        .nested()
        .flat_map(|op| op.operands().chain(op.results()));
    for value in used {
        if let Ok(item) = frame.get(value) {
            inner.set(value, self::narrowed(&item, lanes, frame.lanes));
        }
    }
    inner.run(block, arguments)
}

/// What stands for the results until they are computed, and for those that cannot be.
fn unknown_results<'a>(op: Op) -> Result<Vec<Item<'a>>> {
    (op.results()
        .map(|result| Ok(Lanes::unknown(Scalar::of(result.ty())?, 1).into())))
    .collect()
}

fn branch<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let condition = op.operand(0).or_malformed(op)?;
    if let Ok(truth) = frame.integer(condition) {
        let taken = op.body(usize::from(truth == 0));
        return taken.map_or(Ok(Vec::new()), |block| frame.run(block, Vec::new()));
    }
    let (conditions, count) = (frame.scalars(condition)?, frame.lanes);
    let conditions = conditions.ints()?;
    let mut arm = |region: usize| -> Result<Vec<Item<'a>>> {
        let enters = |&lane: &usize| {
            conditions[lane]
                .known()
                .is_none_or(|c| usize::from(c == 0) == region)
        };
        let (lanes, mut results) = (
            Vec::from_iter((0..count).filter(enters)),
            unknown_results(op)?,
        );
        if let Some(block) = op.body(region).filter(|_| !lanes.is_empty()) {
            update(
                &mut results,
                &lanes,
                count,
                run_on(frame, block, &lanes, &[])?,
            )?;
        }
        Ok(results)
    };
    let select = |(yes, no): (Item, Item)| {
        Ok(Lanes::select(
            conditions,
            &*yes.into_scalars(count)?,
            &*no.into_scalars(count)?,
        )?
        .into())
    };
    arm(0)?.into_iter().zip(arm(1)?).map(select).collect()
}

/// Makes the results unknown in lanes whose number of iterations is in doubt.
fn give_up<'a>(frame: &Frame, op: Op, results: &mut [Item<'a>], lanes: &[usize]) -> Result<()> {
    match lanes {
        [] => Ok(()),
        _ if op.results().any(|result| result.ty().as_tensor().is_some()) => {
            Err(Unchecked::NoOneValue)
        }
        _ => update(results, lanes, frame.lanes, unknown_results(op)?),
    }
}

fn counted_loop<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let bounds = frame.all_scalars(op.operands().take(3))?;
    let [lower, upper, step] = <&[_; 3]>::try_from(&bounds[..]).ok().or_malformed(op)?;
    let (lower, upper, step) = (lower.ints()?, upper.ints()?, step.ints()?);
    let is_unsigned = is_set(op, "unsignedCmp");
    let range = |lane: usize| {
        let (lower, upper) = (lower[lane].known()?, upper[lane].known()?);
        let step = usize::try_from(step[lane].known()?)
            .ok()
            .filter(|&step| step > 0)?;
        (!is_unsigned || lower.min(upper) >= 0).then(|| (lower..upper).step_by(step))
    };
    let mut counters = Vec::from_iter((0..frame.lanes).map(range));
    let carried = op.operands().skip(3).map(|value| frame.get(value));
    let mut carried = carried.collect::<Result<Vec<_>>>()?;
    let doubtful = Vec::from_iter((0..frame.lanes).filter(|&lane| counters[lane].is_none()));
    give_up(frame, op, &mut carried, &doubtful)?;
    loop {
        let now = Vec::from_iter(counters.iter_mut().map(|range| range.as_mut()?.next()));
        let lanes = Vec::from_iter((0..frame.lanes).filter(|&lane| now[lane].is_some()));
        if lanes.is_empty() {
            return Ok(carried);
        }
        let counter = Lanes::Int(now.iter().map(|at| Int::exact(at.unwrap_or(0))).collect());
        let arguments = [&[counter.into()], &carried[..]].concat();
        let next = run_on(frame, op.body(0).or_malformed(op)?, &lanes, &arguments)?;
        update(&mut carried, &lanes, frame.lanes, next)?;
    }
}

fn while_loop<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let (test, body) = op.body(0).zip(op.body(1)).or_malformed(op)?;
    let mut carried = op
        .operands()
        .map(|value| frame.get(value))
        .collect::<Result<Vec<_>>>()?;
    let (mut results, mut lanes) = (unknown_results(op)?, Vec::from_iter(0..frame.lanes));
    loop {
        let mut passed = run_on(frame, test, &lanes, &carried)?.into_iter();
        let conditions = passed.next().or_malformed(op)?.into_scalars(lanes.len())?;
        let conditions = conditions.ints()?;
        update(&mut results, &lanes, frame.lanes, passed.collect())?;
        let those = |test: fn(Option<i64>) -> bool| {
            let chosen = lanes
                .iter()
                .zip(conditions)
                .filter(|each| test(each.1.known()));
            Vec::from_iter(chosen.map(|each| *each.0))
        };
        give_up(frame, op, &mut results, &those(|truth| truth.is_none()))?;
        lanes = those(|truth| truth.is_some_and(|truth| truth != 0));
        if lanes.is_empty() {
            return Ok(results);
        }
        let next = run_on(frame, body, &lanes, &results)?;
        update(&mut carried, &lanes, frame.lanes, next)?;
    }
}

/// A split reduction comes as an `scf.forall`, each iteration of which makes a part of its results.
fn parallel_loop<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let [lower, upper, step, outputs] = op.operand_groups().or_malformed(op)?;
    let lower = frame.mixed(op, "staticLowerBound", &lower)?;
    let upper = frame.mixed(op, "staticUpperBound", &upper)?;
    let step = frame.mixed(op, "staticStep", &step)?;
    let iterations = |d: usize| {
        let step = usize::try_from(*step.get(d)?)
            .ok()
            .filter(|&step| step > 0)?;
        Some((lower[d]..*upper.get(d)?).step_by(step).size_hint().0)
    };
    let shape = (0..lower.len())
        .map(iterations)
        .collect::<Option<Vec<_>>>()
        .or_malformed(op)?;
    if saturating_count(&shape) > MAX_PARALLEL_ITERATIONS {
        return Err(Unchecked::form(op, "with so many iterations"));
    }
    let (block, outputs) = (op.body(0).or_malformed(op)?, frame.tensors(outputs)?);
    let stores = block
        .terminator()
        .and_then(|last| last.body(0))
        .or_malformed(op)?;
    let mut insertions = Vec::from_iter(outputs.iter().map(|_| Vec::new()));
    let (mut iteration, mut memory) = (vec![0; shape.len()], Vec::new());
    for index in 0..saturating_count(&shape) {
        // Each operation leaves a tensor behind, which takes as much memory as a few elements.
        memory.push(frame.context.reserve(op.nested().count() * 16)?);
        locate(index, &shape, &mut iteration);
        let counter = |d: usize| {
            lower[d]
                .wrapping_add(step[d].wrapping_mul(iteration[d] as i64))
                .into()
        };
        let shared = outputs.iter().cloned().map(Item::from);
        frame.run(block, (0..shape.len()).map(counter).chain(shared).collect())?;
        for store in stores.ops() {
            if store.name() != "tensor.parallel_insert_slice" {
                return Err(Unchecked::operation(store));
            }
            let target = block
                .arguments()
                .skip(shape.len())
                .position(|v| Some(v) == store.operand(1));
            insertions[target.or_malformed(store)?].push(Insertion::of(frame, store)?);
        }
    }
    let results = outputs.into_iter().zip(insertions);
    results
        .map(|(whole, parts)| Ok(inserted(frame, op, whole, parts)?.into()))
        .collect()
}
