//! `gather`, `scatter`, `map_load` and `map_store`, which move elements to places that are
//! computed.

use std::sync::OnceLock;

use super::places::{counters, index_of, locate, picked, saturating_count};
use super::prelude::*;

/// How many of a `map_store`'s places are computed at a time.
const PLACES_PER_BATCH: usize = 1 << 12;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let result = match op.name() {
        "iree_linalg_ext.gather" => gather(frame, op)?,
        "iree_linalg_ext.scatter" => scatter(frame, op)?,
        "iree_linalg_ext.map_load" => map_load(frame, op)?,
        _ => map_store(frame, op)?,
    };
    Ok(vec![result.into()])
}

/// The index in a tensor of shape `to` that has the coordinates of `index` in one of shape `from`.
fn reindexed(index: usize, from: &[usize], to: &[usize]) -> Option<usize> {
    if from == to {
        return Some(index);
    }
    let mut coordinates = vec![0; from.len()];
    locate(index, from, &mut coordinates);
    index_of(coordinates, to)
}

fn uncertain_index(op: Op) -> Unchecked {
    Unchecked::form(op, "with an index that rounding decides")
}

/// What a gather or a scatter does with one of its slices.
#[derive(Clone, Copy)]
enum Row {
    At(usize),
    MaskedOut,
    /// Its index is out of range, or in doubt.
    Unknown,
}

/// The indices that pair each slice of one tensor with a row of another, the table.
struct Indices<'a> {
    op: Op<'a>,
    context: Arc<Context<'a>>,
    tuples: Tensor<'a>,
    mask: Option<Tensor<'a>>,
    /// The table's dimension for each number of a tuple.
    map: Vec<usize>,
    /// The table's extents along the indexed dimensions.
    extents: Vec<usize>,
    /// The shape of a row.
    row: Vec<usize>,
    /// The shape of a slice, which may cover only the start of a row along each dimension.
    slice: Vec<usize>,
    slice_count: usize,
}

impl<'a> Indices<'a> {
    fn of(frame: &Frame<'a>, op: Op<'a>, table: &Tensor, slices: &Tensor) -> Result<Self> {
        let depth = op.attribute("dimension_map").and_then(|map| map.as_array());
        let depth = depth.or_malformed(op)?.len();
        let (extents, row) = table.shape().split_at_checked(depth).or_malformed(op)?;
        let batch_rank = slices
            .shape()
            .len()
            .checked_sub(row.len())
            .or_malformed(op)?;
        let (batch, slice) = slices.shape().split_at(batch_rank);
        let has_mask = op.operands().len() == 4;
        let indices = Self {
            op,
            context: frame.context.clone(),
            tuples: frame.operand(op, 1)?,
            mask: has_mask.then(|| frame.operand(op, 2)).transpose()?,
            map: dimensions(op, "dimension_map", depth)?,
            extents: extents.to_vec(),
            row: row.to_vec(),
            slice: slice.to_vec(),
            slice_count: saturating_count(batch),
        };
        let mask_fits = indices.mask.iter().all(|mask| mask.shape() == batch);
        let tuples_fit = indices.slice_count.checked_mul(depth) == Some(indices.tuples.count());
        (depth > 0 && mask_fits && tuples_fit && table.scalar() == slices.scalar())
            .or_malformed(op)?;
        Ok(indices)
    }

    /// The row and the number of each slice that is not masked out, sorted by row.
    fn slices_by_row(&self) -> Result<Vec<(usize, usize)>> {
        let _memory = self
            .context
            .reserve(self.tuples.count().saturating_mul(2))?;
        self.context.spend(self.tuples.count())?;
        let rows = self.rows(&Vec::from_iter(0..self.slice_count))?;
        let mut pairs = Vec::new();
        for (slice, row) in rows.into_iter().enumerate() {
            match row {
                Row::At(row) => pairs.push((row, slice)),
                Row::MaskedOut => {}
                Row::Unknown => {
                    let out_of_range = self.context.out_of_range();
                    return Err(
                        out_of_range.map_or_else(|| uncertain_index(self.op), Unchecked::from)
                    );
                }
            }
        }
        pairs.sort_unstable();
        Ok(pairs)
    }

    /// The row of each of these slices.
    fn rows(&self, slices: &[usize]) -> Result<Vec<Row>> {
        let depth = self.map.len();
        let places = slices
            .iter()
            .flat_map(|slice| slice * depth..(slice + 1) * depth);
        let tuples = self.tuples.at(&Vec::from_iter(places))?;
        let mask = self.mask.as_ref().map(|mask| mask.at(slices)).transpose()?;
        let mask = mask.as_ref().map(Lanes::ints).transpose()?;
        let mut coordinates = vec![0; depth];
        let mut row = |lane: usize, tuple: &[Int]| {
            if mask.map_or(Some(1), |mask| mask[lane].known())? == 0 {
                return Some(Row::MaskedOut);
            }
            for (&d, number) in self.map.iter().zip(tuple) {
                coordinates[d] = number.known()?;
            }
            let row = index_of(coordinates.iter().copied(), &self.extents);
            if row.is_none() {
                self.context
                    .note_out_of_range(self.op, &coordinates, &self.extents);
            }
            row.map(Row::At)
        };
        let tuples = tuples.ints()?.chunks(depth).enumerate();
        Ok(tuples
            .map(|(lane, tuple)| row(lane, tuple).unwrap_or(Row::Unknown))
            .collect())
    }
}

fn gather<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let table = frame.operand(op, 0)?;
    let output = frame.tensor(op.operands().last().or_malformed(op)?)?;
    let indices = Indices::of(frame, op, &table, &output)?;
    let (scalar, shape) = (table.scalar(), output.shape().to_vec());
    let (row_len, slice_len) = (
        saturating_count(&indices.row),
        saturating_count(&indices.slice),
    );
    let sources = [table, output];
    frame.context.lazy(scalar, shape, move |elements| {
        let rows = indices.rows(&Vec::from_iter(
            elements.iter().map(|index| index / slice_len),
        ))?;
        let picks = rows
            .into_iter()
            .zip(elements)
            .map(|(row, &index)| match row {
                Row::At(row) => {
                    let within = reindexed(index % slice_len, &indices.slice, &indices.row)?;
                    Some((0, row * row_len + within))
                }
                Row::MaskedOut => Some((1, index)),
                Row::Unknown => None,
            });
        picked(scalar, &sources, picks)
    })
}

/// What becomes of several updates of one element, which may be applied in any order.
#[derive(Clone, Copy)]
enum Duplicates {
    /// Each replaces the element, so any of them may be the last.
    AnyOne,
    Summed(Arithmetic),
    /// Every order gives the same result, but for rounding.
    Folded,
    /// The order may matter.
    Unknown,
    /// The operation promises that there are none.
    Undefined,
}

impl Duplicates {
    fn of(frame: &Frame, op: Op, target: &Tensor) -> Result<Self> {
        let body = op.body(0).or_malformed(op)?;
        let is_unique = op.attribute("unique_indices").is_none() || is_set(op, "unique_indices");
        let name = combiner(op).and_then(|combiner| combiner.name().strip_prefix("arith."));
        Ok(match name {
            _ if body.terminator().and_then(|last| last.operand(0)) == body.argument(0) => {
                Self::AnyOne
            }
            _ if is_unique => Self::Undefined,
            Some("addf") => Self::Summed(frame.context.arithmetic(target.scalar().format()?)),
            Some("addi" | "muli" | "mulf" | "andi" | "ori" | "xori") => Self::Folded,
            Some(name) if name.starts_with("max") || name.starts_with("min") => Self::Folded,
            _ => Self::Unknown,
        })
    }
}

fn scatter<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let updates = frame.operand(op, 0)?;
    let target = frame.tensor(op.operands().last().or_malformed(op)?)?;
    let indices = Indices::of(frame, op, &target, &updates)?;
    let slices_by_row = indices.slices_by_row()?;
    let (duplicates, region) = (Duplicates::of(frame, op, &target)?, frame.body(op)?);
    let (scalar, shape) = (target.scalar(), target.shape().to_vec());
    let context = frame.context.clone();
    let (row_len, slice_len) = (
        saturating_count(&indices.row),
        saturating_count(&indices.slice),
    );
    frame.context.lazy(scalar, shape, move |elements| {
        let updates_of = |index: usize| {
            let before = |row| slices_by_row.partition_point(|pair| pair.0 < row);
            let pairs = &slices_by_row[before(index / row_len)..before(index / row_len + 1)];
            let within = reindexed(index % row_len, &indices.row, &indices.slice);
            let (pairs, within) = within.map_or((&[][..], 0), |within| (pairs, within));
            pairs.iter().map(move |pair| pair.1 * slice_len + within)
        };
        let mut result = target.at(elements)?;
        let mut open = Vec::new();
        for (lane, &index) in elements.iter().enumerate() {
            let places = updates_of(index);
            context.spend(1 + places.len())?;
            let all = || updates.at(&Vec::from_iter(places.clone()));
            let element = match duplicates {
                Duplicates::AnyOne if places.len() > 1 => {
                    let all = all()?;
                    let mut last = all.take(&[all.len() - 1]);
                    (0..all.len()).try_for_each(|other| last.either(0, &all, other))?;
                    last
                }
                Duplicates::Summed(arithmetic) if places.len() > 1 => {
                    let terms = [&result.reals()?[lane..=lane], all()?.reals()?].concat();
                    Lanes::Real(vec![arithmetic.sum(&terms)])
                }
                Duplicates::Unknown if places.len() > 1 => Lanes::unknown(scalar, 1),
                Duplicates::Undefined if places.len() > 1 => Lanes::undefined(scalar, 1),
                _ => {
                    open.push((lane, places));
                    continue;
                }
            };
            result.put(&[lane], &element)?;
        }
        // The region applies the remaining updates, one to each element at a time.
        loop {
            open.retain(|(_, places)| places.len() > 0);
            if open.is_empty() {
                return Ok(result);
            }
            let next = open
                .iter_mut()
                .filter_map(|(lane, places)| Some((*lane, places.next()?)));
            let (lanes, places): (Vec<_>, Vec<_>) = next.unzip();
            let arguments = vec![updates.at(&places)?, result.take(&lanes)];
            result.put(&lanes, &yielded(op, &region, lanes.len(), arguments)?)?;
        }
    })
}

/// What the region of a `map_load` or a `map_store` yields for some elements.
struct Mapped {
    coordinates: Vec<Lanes>,
    /// The padding, or the mask.
    last: Lanes,
}

impl Mapped {
    fn of(op: Op, region: &Region, elements: &[usize], shape: &[usize]) -> Result<Self> {
        let mut coordinates = region.run(elements.len(), counters(elements, shape))?;
        let last = coordinates.pop().or_malformed(op)?;
        Ok(Self { coordinates, last })
    }

    fn at(&self, lane: usize) -> Option<Vec<i64>> {
        let each = self.coordinates.iter();
        each.map(|lanes| lanes.ints().ok()?[lane].known()).collect()
    }
}

fn map_load<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let (source, region) = (frame.operand(op, 0)?, frame.body(op)?);
    let (scalar, shape) = (source.scalar(), frame.operand(op, 1)?.shape().to_vec());
    let context = frame.context.clone();
    frame.context.lazy(scalar, shape.clone(), move |elements| {
        let mapped = Mapped::of(op, &region, elements, &shape)?;
        let padding = context.dense(scalar, vec![elements.len()], mapped.last.clone())?;
        let picks = (0..elements.len()).map(|lane| {
            Some(index_of(mapped.at(lane)?, source.shape()).map_or((1, lane), |index| (0, index)))
        });
        picked(scalar, &[source.clone(), padding], picks)
    })
}

fn map_store<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let (input, output) = (frame.operand(op, 0)?, frame.operand(op, 1)?);
    let (region, context) = (frame.body(op)?, frame.context.clone());
    let (scalar, shape) = (output.scalar(), output.shape().to_vec());
    let (count, from, to) = (input.count(), input.shape().to_vec(), shape.clone());
    // The region cannot be inverted, so even a sample needs the place of every element.
    let find_places = move || -> Result<Vec<(usize, usize)>> {
        let _memory = context.reserve(count)?;
        let mut places = Vec::new();
        for start in (0..count).step_by(PLACES_PER_BATCH) {
            let elements = Vec::from_iter(start..count.min(start + PLACES_PER_BATCH));
            context.spend(elements.len())?;
            let mapped = Mapped::of(op, &region, &elements, &from)?;
            for (lane, mask) in mapped.last.ints()?.iter().enumerate() {
                if mask.known() != Some(0) {
                    let at = mask
                        .known()
                        .and(mapped.at(lane))
                        .ok_or_else(|| uncertain_index(op))?;
                    let Some(place) = index_of(at.iter().copied(), &to) else {
                        return Err(context.fail_out_of_range(op, &at, &to));
                    };
                    places.push((place, start + lane));
                }
            }
        }
        places.sort_unstable();
        Ok(places)
    };
    let (places, sources) = (OnceLock::new(), [input, output]);
    frame.context.lazy(scalar, shape, move |elements| {
        let places = places
            .get_or_init(&find_places)
            .as_ref()
            .map_err(Clone::clone)?;
        let picks = elements.iter().map(|&index| {
            let before = |index| places.partition_point(|pair| pair.0 < index);
            match places[before(index)..before(index + 1)] {
                [] => Some((1, index)),
                [(_, source)] => Some((0, source)),
                _ => None,
            }
        });
        picked(scalar, &sources, picks)
    })
}
