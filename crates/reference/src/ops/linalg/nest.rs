//! The loops of a structured operation, where its operands lie in them, and parts of its region.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use halscope_ir::{AffineExpr, AffineMap, AffineOperator, Op, Value};

use super::walk::{Points, Walk};
use crate::context::Context;
use crate::frame::{Frame, Item, Region};
use crate::number::map;
use crate::tensor::{Tensor, count_of, strides_of};
use crate::{Int, Lanes, Result, Unchecked};

/// A set of loops is kept as the bits of a `u64`.
const MAX_LOOPS: usize = 64;

pub(super) struct Nest<'a> {
    pub(super) context: Arc<Context<'a>>,
    pub(super) op: Op<'a>,
    pub(super) region: Region<'a>,
    pub(super) extents: Vec<usize>,
    /// The inputs, and then the initial value of each result.
    pub(super) operands: Vec<Operand<'a>>,
    pub(super) yielded: Vec<Value<'a>>,
}

pub(super) struct Operand<'a> {
    pub(super) item: Item<'a>,
    map: Arc<AffineMap>,
    /// The flat index at the loops' start and its stride along each, unless the map divides.
    pub(super) linear: Option<(i64, Vec<i64>)>,
}

/// The part of the region that some of its values need.
pub(super) struct Subgraph<'a> {
    targets: Vec<Value<'a>>,
    ops: Vec<Op<'a>>,
    /// The positions of the operands that it reads.
    pub(super) arguments: Vec<usize>,
    /// The results of `linalg.index`, with their loops.
    counters: Vec<(Value<'a>, usize)>,
    /// The loops on which the values depend.
    pub(super) loops: u64,
}

impl Subgraph<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }
}

impl<'a> Nest<'a> {
    pub(super) fn new(frame: &Frame<'a>, op: Op<'a>) -> Result<Self> {
        let items: Vec<Item> = op
            .operands()
            .map(|value| frame.get(value))
            .collect::<Result<_>>()?;
        let shapes: Vec<&[usize]> = (items.iter())
            .map(|item| match item {
                Item::Tensor(tensor) => tensor.shape(),
                Item::Scalars(_) => &[],
            })
            .collect();
        let maps = op.indexing_maps().ok_or_else(|| Unchecked::operation(op))?;
        let body = op.body(0).ok_or(Unchecked::Mismatch)?;
        let yielded: Vec<Value> = body
            .terminator()
            .into_iter()
            .flat_map(Op::operands)
            .collect();
        let extents = extents(&maps, &shapes).ok_or(Unchecked::Mismatch)?;
        let is_empty = count_of(&extents)? == 0;
        if body.arguments().len() != items.len()
            || yielded.len() != op.results().len()
            || yielded.len() > items.len()
        {
            return Err(Unchecked::Mismatch);
        }
        let operand = |((item, shape), map): ((&Item<'a>, &[usize]), Arc<AffineMap>)| Operand {
            item: item.clone(),
            linear: linear(&map, shape, &extents).filter(|_| !is_empty),
            map,
        };
        Ok(Self {
            context: frame.context.clone(),
            op,
            region: frame.region(body)?,
            operands: items
                .iter()
                .zip(shapes.iter().copied())
                .zip(maps)
                .map(operand)
                .collect(),
            extents,
            yielded,
        })
    }

    /// The position among the operands of the first result's initial value.
    pub(super) fn first_output(&self) -> usize {
        self.operands.len() - self.yielded.len()
    }

    pub(super) fn subgraph(&self, targets: &[Value<'a>]) -> Subgraph<'a> {
        let mut needed: HashSet<usize> = targets.iter().map(|value| value.index()).collect();
        let (mut ops, mut counters, mut loops) = (Vec::new(), Vec::new(), 0);
        for op in self.region.block.ops().rev() {
            if !op.results().any(|result| needed.contains(&result.index())) {
                continue;
            }
            for each in op.nested().chain([op]) {
                needed.extend(each.operands().map(Value::index));
                let of = each
                    .attribute("dim")
                    .and_then(|dim| dim.as_count::<usize>());
                if let ("linalg.index", Some(of), Some(result)) = (each.name(), of, each.result(0))
                    && of < self.extents.len()
                {
                    counters.push((result, of));
                    loops |= 1 << of;
                }
            }
            ops.push(op);
        }
        ops.reverse();
        let arguments = self
            .region
            .block
            .arguments()
            .filter(|a| needed.contains(&a.index()));
        let arguments: Vec<usize> = arguments.map(Value::position).collect();
        let results = arguments
            .iter()
            .flat_map(|&a| &self.operands[a].map.results);
        Subgraph {
            targets: targets.to_vec(),
            ops,
            loops: results.fold(loops, |loops, result| loops | loops_of(result)),
            arguments,
            counters,
        }
    }

    /// The subgraph's values at each point. `given` replaces the operands at some positions.
    pub(super) fn run(
        &self,
        subgraph: &Subgraph<'a>,
        points: &Points,
        given: &[(usize, Arc<Lanes>)],
    ) -> Result<Vec<Arc<Lanes>>> {
        let mut frame = self.region.frame(points.len());
        for &position in &subgraph.arguments {
            let operand = &self.operands[position];
            let item = match (given.iter().find(|each| each.0 == position), &operand.item) {
                (Some((_, lanes)), _) => Item::Scalars(lanes.clone()),
                (_, Item::Tensor(tensor)) => {
                    tensor.at(&self.indices(operand, tensor, points)?)?.into()
                }
                (_, scalar) => scalar.clone(),
            };
            frame.set(
                self.region
                    .block
                    .argument(position)
                    .ok_or(Unchecked::Mismatch)?,
                item,
            );
        }
        for &(value, of) in &subgraph.counters {
            let counters = points.counters(of, self.extents.len());
            frame.set(value, map(&counters, |n| Int::exact(n as i64)).into());
        }
        subgraph.ops.iter().try_for_each(|&op| frame.step(op))?;
        frame.all_scalars(subgraph.targets.iter().copied())
    }

    fn indices(&self, operand: &Operand, tensor: &Tensor, points: &Points) -> Result<Vec<usize>> {
        if let Some((base, strides)) = &operand.linear {
            return Ok(points.offsets(*base, strides));
        }
        let loops = self.extents.len();
        self.context.spend(points.len() * (loops + 8))?;
        let counters: Vec<_> = (0..loops).map(|of| points.counters(of, loops)).collect();
        let index = |lane: usize| {
            let point: Vec<i64> = counters.iter().map(|along| along[lane] as i64).collect();
            (operand.map.results.iter().zip(tensor.shape())).try_fold(
                0,
                |flat, (result, &extent)| {
                    let at = usize::try_from(result.evaluate(&point)?).ok()?;
                    (at < extent).then(|| flat * extent + at)
                },
            )
        };
        (0..points.len())
            .map(index)
            .collect::<Option<_>>()
            .ok_or_else(|| Unchecked::malformed(self.op))
    }
}

/// Each loop is as long as a dimension that it alone indexes.
fn extents(maps: &[Arc<AffineMap>], shapes: &[&[usize]]) -> Option<Vec<usize>> {
    let loops = maps.first()?.dimensions;
    let fits = |(map, shape): (&Arc<AffineMap>, &&[usize])| {
        (map.dimensions, map.symbols, map.results.len()) == (loops, 0, shape.len())
    };
    if loops > MAX_LOOPS || maps.len() != shapes.len() || !maps.iter().zip(shapes).all(fits) {
        return None;
    }
    let dimensions = || {
        maps.iter()
            .zip(shapes)
            .flat_map(|(map, shape)| map.results.iter().zip(*shape))
    };
    let extent = |each| {
        Some(
            *dimensions()
                .find(|(result, _)| **result == AffineExpr::Input(each))?
                .1,
        )
    };
    (0..loops).map(extent).collect()
}

fn loops_of(expression: &AffineExpr) -> u64 {
    match expression {
        AffineExpr::Input(each) => 1 << (each % MAX_LOOPS),
        AffineExpr::Constant(_) => 0,
        AffineExpr::Binary(_, sides) => loops_of(&sides[0]) | loops_of(&sides[1]),
    }
}

fn is_linear(expression: &AffineExpr) -> bool {
    let AffineExpr::Binary(operator, sides) = expression else {
        return true;
    };
    let is_scaling = || sides.iter().any(|side| loops_of(side) == 0);
    sides.iter().all(is_linear)
        && match operator {
            AffineOperator::Add | AffineOperator::Subtract => true,
            AffineOperator::Multiply => is_scaling(),
            _ => false,
        }
}

/// None unless the map is linear and stays inside `shape`.
fn linear(map: &AffineMap, shape: &[usize], extents: &[usize]) -> Option<(i64, Vec<i64>)> {
    let (mut base, mut strides) = (0, vec![0; extents.len()]);
    for ((result, &extent), by) in map.results.iter().zip(shape).zip(strides_of(shape)) {
        let mut point = vec![0; extents.len()];
        let start = result.evaluate(&point).filter(|_| is_linear(result))?;
        let inside = |at: i64| (0..extent as i64).contains(&at).then_some(at);
        let (mut least, mut most) = (inside(start)?, start);
        for each in (0..extents.len()).filter(|&each| extents[each] > 1) {
            point[each] = 1;
            let step = result.evaluate(&point)?.checked_sub(start)?;
            point[each] = 0;
            let reach = step.checked_mul(extents[each] as i64 - 1)?;
            least = inside(least.checked_add(reach.min(0))?)?;
            most = inside(most.checked_add(reach.max(0))?)?;
            strides[each] += step * by as i64;
        }
        base += start * by as i64;
    }
    Some((base, strides))
}

/// One result of a nest.
pub(super) struct Output<'a> {
    pub(super) nest: Arc<Nest<'a>>,
    pub(super) position: usize,
    pub(super) initial: Tensor<'a>,
    /// The loops of its dimensions, without those that run once.
    pub(super) outer: Vec<usize>,
    /// The loops that it reduces, without those that run once.
    pub(super) inner: Vec<usize>,
    /// How often the inner loops run.
    pub(super) terms: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(nest: &Arc<Nest<'a>>, position: usize) -> Result<Self> {
        let operand = &nest.operands[nest.first_output() + position];
        let initial = operand.item.clone().into_tensor()?;
        let mut outer = Vec::new();
        for (result, &extent) in operand.map.results.iter().zip(initial.shape()) {
            match *result {
                AffineExpr::Input(each)
                    if nest.extents.get(each) == Some(&extent) && !outer.contains(&each) =>
                {
                    outer.extend((extent != 1).then_some(each));
                }
                AffineExpr::Constant(0) if extent == 1 => {}
                _ => {
                    return Err(Unchecked::form(
                        nest.op,
                        "where it writes only part of a result",
                    ));
                }
            }
        }
        let is_inner = |each: &usize| nest.extents[*each] != 1 && !outer.contains(each);
        let inner: Vec<usize> = (0..nest.extents.len()).filter(is_inner).collect();
        Ok(Self {
            nest: nest.clone(),
            position,
            initial,
            terms: inner.iter().map(|&each| nest.extents[each]).product(),
            outer,
            inner,
        })
    }

    /// The points of some terms of some elements.
    pub(super) fn points(&self, elements: &[usize], terms: Range<usize>) -> Points<'_> {
        Points {
            outer: Walk::new(&self.outer, &self.nest.extents, elements.iter().copied()),
            inner: Walk::new(&self.inner, &self.nest.extents, terms),
        }
    }
}
