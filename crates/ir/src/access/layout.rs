//! How a tensor's type lays its elements out in memory.

use halscope_tensor::{DType, ShapedType, Swizzle, Tiling, View, ViewError};

use super::Unsupported;
use crate::{Attribute, TensorType};

#[derive(PartialEq)]
enum Layout {
    Dense,
    /// Dense, and a truth value takes one bit.
    Packed,
    /// So many unused elements follow along each dimension.
    Padded(Vec<u64>),
    Tiled(Tiling),
}

impl TensorType {
    /// The type of its elements in memory.
    pub fn dtype(&self) -> Option<DType> {
        let layout = self.encoding.as_ref().and_then(layout);
        match self.element.dtype()? {
            DType::I1 if layout == Some(Layout::Packed) => Some(DType::PackedI1),
            dtype => Some(dtype),
        }
    }

    /// Where the elements are, for a tensor of this type and `shape` at the byte `offset`.
    pub fn view(&self, shape: &[u64], offset: u64) -> Result<View, Unsupported> {
        let dtype = self.dtype().ok_or_else(|| {
            Unsupported::ElementType(self.element.scalar_name().unwrap_or("no number".into()))
        })?;
        let typed = |shape: &[u64]| ShapedType::new(shape, dtype).ok_or(ViewError::TooLarge);
        let layout = (self.encoding.as_ref()).map_or(Some(Layout::Dense), layout);
        Ok(match layout.ok_or(Unsupported::Encoding)? {
            Layout::Dense | Layout::Packed => View::dense(typed(shape)?, offset)?,
            Layout::Tiled(tiling) => View::tiled(typed(shape)?, offset, tiling)?,
            Layout::Padded(padding) => {
                let padded = shape.iter().zip(padding).map(|(n, m)| n.saturating_add(m));
                let whole = View::dense(typed(&padded.collect::<Vec<_>>())?, offset)?;
                whole.slice(&vec![0; shape.len()], shape, &vec![1; shape.len()])?
            }
        })
    }
}

fn layout(encoding: &Attribute) -> Option<Layout> {
    let dialect = encoding.as_dialect()?;
    if &*dialect.name != "iree_encoding.layout" {
        return resolved_layout(encoding);
    }
    // There is one for each target, and a dispatch does not say on which it ran.
    let mut layouts = dialect.first()?.as_array()?.iter().map(resolved_layout);
    let first = layouts.next()??;
    (layouts.all(|other| other.as_ref() == Some(&first))).then_some(first)
}

fn resolved_layout(encoding: &Attribute) -> Option<Layout> {
    let dialect = encoding.as_dialect()?;
    match &*dialect.name {
        "iree_encoding.identity" | "iree_encoding.identity_resolver" => Some(Layout::Dense),
        "iree_encoding.packed_storage" => Some(Layout::Packed),
        "iree_encoding.padding" => counts(dialect.first()?).map(Layout::Padded),
        _ => tiled_layout(encoding.get("configuration")?.get("encoding_info")?),
    }
}

/// None where the size of a tile is only known as the kernel runs.
fn tiled_layout(info: &Attribute) -> Option<Layout> {
    let scalable = info.get("scalableTiles").map(Attribute::as_integers);
    if scalable.unwrap_or(Some(Vec::new()))?.contains(&1) {
        return None;
    }
    let tiling = Tiling {
        inner_dims_pos: counts(info.get("innerDimsPos")?)?,
        inner_tile_sizes: counts(info.get("innerTileSizes")?)?,
        outer_dims_perm: counts(info.get("outerDimsPerm")?)?,
        swizzle: match info.get("swizzle") {
            Some(attribute) => Some(swizzle(attribute)?),
            None => None,
        },
    };
    let is_dense = tiling.inner_dims_pos.is_empty() && tiling.outer_dims_perm.is_sorted();
    Some(match is_dense {
        true => Layout::Dense,
        false => Layout::Tiled(tiling),
    })
}

/// `{expandShape = [[["CrossThread", 4 : i16], ...], ...], permutation = [...]}`
fn swizzle(attribute: &Attribute) -> Option<Swizzle> {
    let extent = |part: &Attribute| part.as_array()?.get(1)?.as_count();
    let extents = |parts: &Attribute| parts.as_array()?.iter().map(extent).collect();
    let dimensions = attribute.get("expandShape")?.as_array()?;
    Some(Swizzle {
        expand_shape: dimensions.iter().map(extents).collect::<Option<_>>()?,
        permutation: counts(attribute.get("permutation")?)?,
    })
}

fn counts<T: TryFrom<i64>>(array: &Attribute) -> Option<Vec<T>> {
    array.as_array()?.iter().map(Attribute::as_count).collect()
}
