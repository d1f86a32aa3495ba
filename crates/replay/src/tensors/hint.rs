//! What a kernel's name says of its result.
//!
//! IREE names a kernel after its main operation, the extents of that operation's loops, and its
//! operands' element types with the result's last: `main_dispatch_0_matmul_4x32x16_i8xi8xi32`.
//! Others carry a tensor type: `main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store`.

use halscope_tensor::{DType, ShapedType};

use super::guess;
use crate::Basis;

/// Operations whose loops are the result's dimensions, followed by this many that are reduced.
const REDUCED_LOOPS: [(&str, usize); 9] = [
    ("matmul", 1),
    ("matvec", 1),
    ("vecmat", 1),
    ("dot", 1),
    ("elementwise", 0),
    ("transpose", 0),
    ("broadcast", 0),
    ("softmax", 0),
    ("scatter", 0),
];

/// The extents of a shape, with `None` for one that is dynamic.
type Extents = Vec<Option<u64>>;

/// The shapes and types in a kernel's name, or those that the user gives instead.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hint {
    /// The element types that are named, the result's last.
    pub(crate) types: Vec<DType>,
    /// The shapes that the result may have, the likeliest first.
    pub(crate) shapes: Vec<Extents>,
    /// The operation, if it is one of [`REDUCED_LOOPS`]. The first of `shapes` is then certain.
    pub(crate) operation: Option<&'static str>,
    /// Whether the operation sums, so that its own type need not be the result's.
    pub(crate) reduces: bool,
    /// Whether the result's dimensions may be in another order.
    pub(crate) transposes: bool,
    /// The numbers of elements that the result may have, where the name has loops but no type.
    counts: Vec<u64>,
    /// The evidence for the last of `types`.
    pub(crate) basis: Basis,
}

impl Hint {
    pub(crate) fn of(name: &str) -> Self {
        // What comes before the kernel's number is the user's name for the function.
        let is_digit = |c: char| c.is_ascii_digit();
        let summary = (name.rmatch_indices("dispatch_"))
            .map(|(at, word)| &name[at + word.len()..])
            .find(|rest| rest.starts_with(is_digit))
            .map_or(name, |rest| rest.trim_start_matches(is_digit));
        let words: Vec<&str> = summary.split('_').collect();
        let Some(at) = words.iter().rposition(|word| {
            parse_extents_and_types(word).is_some_and(|(_, types)| !types.is_empty())
        }) else {
            return Self {
                counts: untyped_counts(&words),
                ..Self::default()
            };
        };
        let (mut extents, types) = parse_extents_and_types(words[at]).unwrap_or_default();
        if extents.is_empty() && at > 0 {
            extents = parse_extents_and_types(words[at - 1]).unwrap_or_default().0;
        }
        let known = (REDUCED_LOOPS.iter()).find(|(operation, _)| words.contains(operation));
        let rank = extents
            .len()
            .saturating_sub(known.map_or(0, |known| known.1));
        Self {
            types,
            shapes: (1..=rank).rev().map(|n| extents[..n].to_vec()).collect(),
            operation: known.map(|known| known.0).filter(|_| rank > 0),
            reduces: known.is_some_and(|known| known.1 > 0)
                || ["conv", "reduction"]
                    .iter()
                    .any(|word| words.contains(word)),
            transposes: words.contains(&"transpose"),
            counts: Vec::new(),
            basis: Basis::Name,
        }
    }

    /// The user's type. If that has no shape, the shapes of `named` are kept.
    pub(crate) fn given(ty: &ShapedType, named: &Self) -> Self {
        let mut hint = Self {
            types: vec![ty.dtype()],
            basis: Basis::Given,
            ..named.clone()
        };
        if !ty.shape().is_empty() {
            hint.shapes = vec![ty.shape().iter().copied().map(Some).collect()];
            hint.transposes = false;
        }
        hint
    }

    /// Whether the name leaves an extent open, so that it fits any number of bytes.
    pub(crate) fn is_dynamic(&self) -> bool {
        self.shapes.iter().flatten().any(Option::is_none)
    }

    /// Whether the name says that the result's elements are as wide as those of `ty`: by its own
    /// last type, or by extents that make exactly that many elements.
    pub(crate) fn gives_width_of(&self, ty: &ShapedType) -> bool {
        let count = |extents: &Extents| {
            (extents.iter()).try_fold(1_u64, |count, &extent| count.checked_mul(extent?))
        };
        self.dtype().map(DType::bits) == Some(ty.dtype().bits())
            || self.counts.contains(&ty.count())
            || (self.shapes.iter()).any(|extents| count(extents) == Some(ty.count()))
    }

    /// The result's element type.
    pub(crate) fn dtype(&self) -> Option<DType> {
        self.types.last().copied()
    }

    /// This hint with the type that a fused conversion gives, if the result's `bytes` show one.
    /// The name stops at the main operation, so an `f16` product that accumulates in `f32` is named
    /// for `f32`, and a quantised one that is scaled back to floats for `i32`.
    pub(crate) fn with_fused_cast(&self, bytes: &[u8]) -> Option<Self> {
        let dtype = match self.types[..] {
            _ if self.basis == Basis::Given => None,
            [.., last] if last.size() > 1 && guess::are_booleans(bytes) => Some(DType::I8),
            [.., DType::F32] => self.narrow_float_in(bytes),
            // Sums and counts are seldom all as large as the bits of a float.
            [.., last @ (DType::I32 | DType::I64)] if self.reduces => {
                guess::are_floats(last, bytes).then_some(DType::F32)
            }
            _ => None,
        }?;
        Some(Self {
            types: vec![dtype],
            basis: Basis::Values,
            ..self.clone()
        })
    }

    /// The 16-bit float that a result named as `f32` holds, if its `bytes` show one.
    fn narrow_float_in(&self, bytes: &[u8]) -> Option<DType> {
        const NARROW: [DType; 2] = [DType::BF16, DType::F16];
        let named = self.types.iter().copied().find(|ty| NARROW.contains(ty));
        let fits = |dtype| {
            let mut candidates = self.candidates(dtype, bytes.len());
            candidates.any(|ty| ty.byte_len() == bytes.len() as u64)
        };
        let needed_evidence = match (fits(DType::F16), fits(DType::F32), named) {
            (false, true, _) => return None,
            (true, false, _) => guess::POSSIBLE_PAIRS,
            (_, _, Some(_)) => guess::LIKELY_PAIRS,
            (_, _, None) => guess::CERTAIN_PAIRS,
        };
        (guess::pair_evidence(bytes) > needed_evidence)
            .then(|| named.or(guess::likeliest(NARROW, bytes)))?
    }

    /// The tensors of `dtype` that the result may be, if it takes about `length` bytes. That
    /// settles a single dynamic dimension.
    pub(crate) fn candidates(
        &self,
        dtype: DType,
        length: usize,
    ) -> impl Iterator<Item = ShapedType> {
        self.shapes.iter().filter_map(move |extents| {
            let fixed: Vec<u64> = extents.iter().flatten().copied().collect();
            let row = ShapedType::new(fixed, dtype).filter(|row| row.count() > 0)?;
            let rows = (length as u64).div_ceil(row.byte_len());
            let shape: Vec<u64> = extents.iter().map(|n| n.unwrap_or(rows)).collect();
            ShapedType::new(shape, dtype).filter(|_| extents.len() <= row.shape().len() + 1)
        })
    }
}

/// For a name without types, like `attention_4x8x4x8`: the products of its leading extents. One of
/// them is likely the number of elements in the result.
fn untyped_counts(words: &[&str]) -> Vec<u64> {
    // A kernel on scalars is named `..._dispatch_3_elementwise`, without extents.
    if words == ["", "elementwise"] {
        return vec![1];
    }
    let extents = words
        .last()
        .and_then(|word| parse_extents_and_types(word))
        .unwrap_or_default();
    let products = extents.0.into_iter().scan(1_u64, |count, extent| {
        *count = count.checked_mul(extent?)?;
        Some(*count)
    });
    products.collect()
}

/// Reads `4xDx8`, `i8xi8xi32` or `4x8xf32`.
fn parse_extents_and_types(word: &str) -> Option<(Extents, Vec<DType>)> {
    let (mut extents, mut types) = (Vec::new(), Vec::new());
    for part in word.split('x') {
        match part {
            "D" if types.is_empty() => extents.push(None),
            _ if types.is_empty() && part.starts_with(|c: char| c.is_ascii_digit()) => {
                extents.push(Some(part.parse().ok()?));
            }
            _ if part.contains(|c: char| c.is_ascii_digit()) => types.push(part.parse().ok()?),
            _ => return None,
        }
    }
    Some((extents, types))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeliest(name: &str) -> Option<String> {
        let hint = Hint::of(name);
        let mut candidates = hint.candidates(hint.dtype()?, 120);
        candidates.next().map(|ty| ty.to_string())
    }

    #[test]
    fn loops_without_a_type_still_give_a_width() {
        let hint = Hint::of("main_dispatch_0_attention_4x8x4x8");
        let widths = ["32xf32", "64xf16"].map(|ty| hint.gives_width_of(&ty.parse().unwrap()));
        assert_eq!(widths, [true, false]);
    }

    #[test]
    fn reads_the_names_that_the_compiler_gives() {
        for (name, expected) in [
            ("main_dispatch_0_matmul_4x32x16_f32", Some("4x32xf32")),
            ("f_dispatch_0_matmul_4x4x8_i8xi8xi32", Some("4x4xi32")),
            (
                "a$async_dispatch_4_batch_matmul_1x8x3x5_bf16",
                Some("1x8x3xbf16"),
            ),
            (
                "f_dispatch_2_softmax_4x8xf16_dispatch_tensor_store",
                Some("4x8xf16"),
            ),
            (
                "f_dispatch_0_elementwise_6_f32xf8E4M3FNUZ",
                Some("6xf8E4M3FNUZ"),
            ),
            ("_encoding_0_encode_2x3xf32_to_2x3xf32", Some("2x3xf32")),
            ("f_dispatch_0_elementwise_Dx10_f32", Some("3x10xf32")),
            ("f_dispatch_0_matmul_DxDxD_f32", Some("30xf32")),
            ("resnet_f16_dispatch_7_slow_memcpy", None),
            ("f_dispatch_7_f32", None),
            ("f_dispatch_0_generic_99999999999x99999999999x0_f32", None),
        ] {
            let found = likeliest(name).filter(|ty| ty.len() < 15);
            assert_eq!(found.as_deref(), expected, "{name}");
        }
    }
}
