//! A tensor's bits as elements of another type, and perhaps of another width.

use super::prelude::*;
use crate::number::{codec, unsigned, wrap};

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let (source, ty) = (frame.operand(op, 0)?, op.result(0).or_malformed(op)?.ty());
    let shape = match op.operand_groups() {
        Some([_, _, extents]) => frame.shape(ty, &extents)?,
        None => source.shape().to_vec(),
    };
    let (from, to) = (source.scalar(), Scalar::of(ty)?);
    let (parts_from, parts_to) = (parts_of(from), parts_of(to));
    let bits =
        |count: usize, (part, parts): (Scalar, usize)| count.checked_mul(width(part) * parts);
    let count = super::places::saturating_count(&shape);
    let total = bits(count, parts_to).or_malformed(op)?;
    (Some(total) == bits(source.count(), parts_from)).or_malformed(op)?;

    let read = move |parts: &[usize]| match from {
        Scalar::Complex(_) => {
            let pairs = source.at(&Vec::from_iter(parts.iter().map(|part| part / 2)))?;
            let each = pairs.complexes()?.iter().zip(parts);
            Ok(Lanes::Real(
                each.map(|(pair, part)| pair[part % 2]).collect(),
            ))
        }
        _ => source.at(parts),
    };
    let tensor = frame.context.lazy(to, shape, move |indices| {
        let (part, count) = parts_to;
        let parts = Vec::from_iter(indices.iter().flat_map(|at| at * count..(at + 1) * count));
        let parts = match parts_from.0 == part {
            true => read(&parts)?,
            false => recast(parts_from.0, part, &parts, &read)?,
        };
        Ok(match to {
            Scalar::Complex(_) => Lanes::Complex(parts.reals()?.as_chunks().0.to_vec()),
            _ => parts,
        })
    })?;
    Ok(vec![tensor.into()])
}

/// The real numbers that make up an element: their type, and how many.
fn parts_of(scalar: Scalar) -> (Scalar, usize) {
    match scalar {
        Scalar::Complex(format) => (Scalar::Float(format), 2),
        _ => (scalar, 1),
    }
}

fn width(scalar: Scalar) -> usize {
    match scalar {
        Scalar::Int(bits) => bits as usize,
        Scalar::Float(format) | Scalar::Complex(format) => format.dtype.bits() as usize,
    }
}

/// The elements of type `to` at `indices`, in the little-endian run of bits that `read` gives.
fn recast(
    from: Scalar,
    to: Scalar,
    indices: &[usize],
    read: &dyn Fn(&[usize]) -> Result<Lanes>,
) -> Result<Lanes> {
    let (old, new) = (width(from), width(to));
    let overlapping = |index: usize| index * new / old..((index + 1) * new).div_ceil(old);
    let sources = read(&Vec::from_iter(
        indices.iter().flat_map(|&index| overlapping(index)),
    ))?;
    let code = |lane: usize| match (&sources, from) {
        (Lanes::Int(ints), _) => Some(unsigned(ints[lane].known()?, old as u32)),
        // A NaN has many codes.
        (Lanes::Real(reals), Scalar::Float(format)) => {
            let Real { value, worst, .. } = reals[lane];
            (worst == 0.0 && !value.is_nan()).then(|| codec::code_of(&format, value))
        }
        _ => None,
    };
    let mut next = 0;
    let codes = indices.iter().map(|&index| {
        let (first, pieces) = (next, overlapping(index).len());
        next += pieces;
        let mut lanes = (first..next).rev();
        let joined = lanes.try_fold(0_u128, |high, lane| {
            Some(high << old | u128::from(code(lane)?))
        })?;
        Some((joined >> (index * new % old)) as u64)
    });
    Ok(match to {
        Scalar::Float(format) => {
            let real = |code| Real::exact(codec::float_of(&format, code));
            Lanes::Real(codes.map(|code| code.map_or(Real::UNKNOWN, real)).collect())
        }
        _ => {
            let int = |code: u64| Int::exact(wrap(code as i64, new as u32));
            Lanes::Int(codes.map(|code| code.map_or(Int::UNKNOWN, int)).collect())
        }
    })
}
