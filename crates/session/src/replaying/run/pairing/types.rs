//! The types that a result may have, going by its size and its expected array.

use halscope_tensor::{DType, ShapedType};

use super::ExpectedArray;

/// The types that a wider reference may stand for, the likelier first among those of one width.
const NARROWER: [DType; 22] = {
    use DType::*;
    [
        C64, F32, F16, BF16, F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ, F8E8M0FNU, F6E2M3FN,
        F6E3M2FN, F4E2M1FN, I32, U32, I16, U16, I8, U8, I4, U4, I2, U2,
    ]
};

/// A given type, with the array's shape if it is only an element type.
pub(super) fn in_shape_of(given: &ShapedType, array: &ShapedType) -> ShapedType {
    let shaped = ShapedType::new(array.shape(), given.dtype());
    (shaped.filter(|_| given.shape().is_empty())).unwrap_or_else(|| given.clone())
}

/// The types that a result of `length` bytes may have if it is to be compared with `reference`.
pub(super) fn possible_types(
    reference: &ExpectedArray,
    given: Option<&ShapedType>,
    length: u64,
) -> Vec<ShapedType> {
    let (array, wide) = (&reference.ty, reference.ty.dtype());
    if let Some(given) = given {
        let is_comparable = |ty: &ShapedType| {
            ty.count() == array.count()
                && (!reference.is_untyped || ty.dtype().size() == wide.size())
        };
        return Vec::from_iter(
            in_shape_of(given, array)
                .stored_in(length)
                .filter(is_comparable),
        );
    }
    if let Some(own) = array.stored_in(length) {
        return vec![own];
    }
    if reference.is_untyped || wide == DType::I1 {
        return Vec::new();
    }
    let kind = |dtype: DType| (dtype.is_float(), dtype.is_complex());
    let mut types: Vec<ShapedType> = (NARROWER.into_iter())
        .filter(|&dtype| dtype.bits() < wide.bits() && kind(dtype) == kind(wide))
        .filter_map(|dtype| ShapedType::new(array.shape(), dtype)?.stored_in(length))
        .collect();
    // A few elements take the same bytes in several packed types.
    let widest = types.first().map(|ty| ty.dtype().bits());
    types.retain(|ty| Some(ty.dtype().bits()) == widest);
    types
}
