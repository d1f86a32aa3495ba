//! `iree_linalg_ext.fft`: one stage of butterflies along the last dimension.

use std::f64::consts::PI;

use super::prelude::*;
use crate::number::UNIT_OF_F32;

/// The error of a twiddle factor that the kernel computes itself, in units of rounding: that of its
/// angle, and that of `sin` and `cos` up to pi.
const TWIDDLE_ERROR: f64 = 16.0;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let stage = frame.integer(op.operand(0).or_malformed(op)?)?;
    let half = 1_usize << ((1..63).contains(&stage).then(|| stage - 1)).or_malformed(op)?;
    let tensors = frame.tensors(op.operands().skip(1))?;
    let (twiddles, parts) = tensors.split_last_chunk::<2>().or_malformed(op)?;
    let (scalar, shape) = (parts[0].scalar(), parts[0].shape());
    let has_whole_groups = shape.last().is_some_and(|length| length % (2 * half) == 0);
    let are_twiddles = twiddles.len() != 1 && twiddles.iter().all(|each| each.count() == half);
    (has_whole_groups && are_twiddles && parts[1].shape() == shape).or_malformed(op)?;
    let arithmetic = frame.context.arithmetic(parts[0].scalar().format()?);

    let result = |part: usize| {
        let (twiddles, parts) = (twiddles.to_vec(), parts.clone());
        let tensor = frame.context.lazy(scalar, shape, move |indices| {
            let at = |tensor: &Tensor, place: &dyn Fn(usize) -> usize| -> Result<Vec<Real>> {
                let places = Vec::from_iter(indices.iter().map(|&index| place(index)));
                Ok(tensor.at(&places)?.reals()?.to_vec())
            };
            let twiddle = |part: usize| match twiddles.get(part) {
                Some(given) => at(given, &|index| index % half),
                None => Ok(indices
                    .iter()
                    .map(|index| twiddle(index % half, half)[part])
                    .collect()),
            };
            let (cos, sin) = (twiddle(0)?, twiddle(1)?);
            let lower = at(&parts[part], &|index| index & !half)?;
            let same = at(&parts[part], &|index| index | half)?;
            let other = at(&parts[1 - part], &|index| index | half)?;
            let each = indices.iter().enumerate().map(|(lane, index)| {
                let signed = |x: Real, is_negative| if is_negative { x.negated() } else { x };
                let crossed = signed(arithmetic.mul(sin[lane], other[lane]), part == 0);
                let turned = arithmetic.add(arithmetic.mul(cos[lane], same[lane]), crossed);
                arithmetic.add(lower[lane], signed(turned, index & half != 0))
            });
            Ok(Lanes::Real(each.collect()))
        })?;
        // Each element takes three of the stage before, so a chain of lazy stages would be
        // exponential.
        Ok(tensor.cached()?.into())
    };
    (0..2).map(result).collect()
}

/// The real and imaginary parts of the factor, which IREE computes in `f32`.
fn twiddle(position: usize, half: usize) -> [Real; 2] {
    let (sin, cos) = (-PI * position as f64 / half as f64).sin_cos();
    let worst = TWIDDLE_ERROR * UNIT_OF_F32;
    [cos, sin].map(|value| Real {
        value,
        worst,
        variance: (worst / 2.0).powi(2),
    })
}
