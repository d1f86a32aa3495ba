//! How a tensor that a kernel loads or stores gets into or out of a function.
//!
//! It comes from or goes to a `.npy` file, which has few element types. Packed elements pass as
//! their bytes, since a kernel that converted them could itself be miscompiled. Floats that NumPy
//! lacks pass as `f32`, behind a barrier that keeps the conversion out of the kernel.

use std::ops::Range;

use halscope_tensor::{DType, ShapedType};

use super::NotStandalone;
use super::text::{PACKED, operand_name};
use crate::{Access, Integers, Mixed, Module, Op, TensorType, Unsupported, Value};

/// An argument or a result.
#[derive(Clone, Debug)]
pub struct Port {
    /// The tensor as the kernel has it.
    pub inner: ShapedType,
    /// The tensor as it is passed: the same, its bytes as `i8`, or its values as `f32`.
    pub outer: ShapedType,
    /// Whether the kernel had it inside a larger tensor, with gaps between its rows.
    pub was_strided: bool,
    /// Its type in the function's signature.
    pub(super) declared: String,
}

impl Port {
    /// Its text among the results of the signature. NumPy's integers are signed, and
    /// `iree-run-module` does not take a signless result for equal to them.
    pub(super) fn as_result(&self) -> String {
        let (declared, dtype) = (&self.declared, self.outer.dtype());
        let is_signless = matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64);
        let parts = declared
            .rsplit_once('i')
            .filter(|(shape, _)| shape.ends_with(['x', '<']));
        match parts.filter(|_| is_signless) {
            Some((shape, bits)) => format!("{declared} {{iree.abi.encoding = {shape}si{bits}}}"),
            None => declared.clone(),
        }
    }
}

/// A load that becomes an argument, or a store that becomes a result.
pub(super) struct Transfer<'m> {
    pub(super) op: Op<'m>,
    /// What is loaded or stored, in the type that the kernel computes on.
    pub(super) tensor: Value<'m>,
    ty: &'m TensorType,
    inner: ShapedType,
    was_strided: bool,
    /// `[offsets] [sizes] [steps]`, if `tensor` is only that slice of what is passed.
    slice: Option<String>,
}

/// A tensor's type, without its layout.
pub(super) fn type_text(value: Value) -> Option<String> {
    match value.ty().as_tensor() {
        Some(ty) => Some(shaped(&ty.shape, &element_text(ty)?)),
        None => value.ty().scalar_name(),
    }
}

fn element_text(ty: &TensorType) -> Option<String> {
    match ty.dtype() {
        Some(DType::PackedI1) => Some(format!("i1, {PACKED}")),
        _ => ty.element.scalar_name(),
    }
}

fn shaped(shape: &[Option<u64>], element: &str) -> String {
    let extent = |extent: &Option<u64>| extent.map_or("?x".into(), |n| format!("{n}x"));
    format!(
        "tensor<{}{element}>",
        String::from_iter(shape.iter().map(extent))
    )
}

/// The positions among a load's or a store's operands of its offsets, its sizes and its steps.
fn bound_operands(op: Op) -> Option<[Range<usize>; 3]> {
    let groups = op.attribute("operandSegmentSizes")?.as_integers()?;
    let [offsets, sizes, steps] = groups.last_chunk()?.map(|count| count as usize);
    let last = op.operands().len();
    let middle = last.checked_sub(steps)?;
    let first = middle.checked_sub(sizes)?;
    Some([
        first.checked_sub(offsets)?..first,
        first..middle,
        middle..last,
    ])
}

pub(super) fn size_operands(op: Op) -> Range<usize> {
    bound_operands(op).map_or(0..0, |[_, sizes, _]| sizes)
}

/// An offset, a size or a step: its text, and its value if that is known.
type Bound = (String, Option<i64>);

fn bounds(op: Op, integers: &Integers) -> Option<[Vec<Bound>; 3]> {
    let bound = |entry| match entry {
        Mixed::Static(number) => Some((number.to_string(), Some(number))),
        Mixed::Dynamic(at) => Some((operand_name(op, at).into(), integers.get(op.operand(at)?))),
    };
    let bounds = |name, positions: Range<usize>| -> Option<Vec<Bound>> {
        op.mixed_list(name, positions)?
            .into_iter()
            .map(bound)
            .collect()
    };
    let [offsets, sizes, steps] = bound_operands(op)?;
    Some([
        bounds("static_offsets", offsets)?,
        bounds("static_sizes", sizes)?,
        bounds("static_strides", steps)?,
    ])
}

impl<'m> Transfer<'m> {
    pub(super) fn of(
        module: &'m Module,
        access: &Access,
        integers: &Integers,
    ) -> Result<Self, Unsupported> {
        let (op, tensor, view) = (
            module.op(access.op),
            module.value(access.value),
            &access.view,
        );
        let malformed = || Unsupported::malformed(op);
        let ty = tensor.ty().as_tensor().ok_or_else(malformed)?;
        let mut bounds = bounds(op, integers).ok_or_else(malformed)?;
        // A view is whole along the dimensions where the slice is not known, and if it is tiled.
        let (is_tiled, mut is_part) = (view.tiling().is_some(), false);
        for dimension in 0..bounds[0].len() {
            if bounds.iter().any(|each| each[dimension].1.is_none()) {
                is_part = true;
            } else if is_tiled {
                let extent = view.ty().shape().get(dimension).map(|&n| n as i64);
                is_part |= bounds[1][dimension].1 != extent || ty.shape.len() != bounds[0].len();
            } else {
                (bounds[0][dimension].0, bounds[2][dimension].0) = ("0".into(), "1".into());
            }
        }
        let lists = bounds.map(|each| Vec::from_iter(each.into_iter().map(|it| it.0)).join(", "));
        Ok(Self {
            op,
            tensor,
            ty,
            inner: view.ty().clone(),
            was_strided: !is_tiled && !view.is_dense(),
            slice: is_part.then(|| format!("[{}]", lists.join("] ["))),
        })
    }

    /// Whether what is passed has the very shape of `tensor`, with its dynamic extents.
    fn keeps_shape(&self) -> bool {
        self.slice.is_none() && !self.inner.dtype().is_packed()
    }

    /// The values that are extents of a loaded argument, each with its dimension.
    pub(super) fn dynamic_extents(&self) -> Vec<(Value<'m>, usize)> {
        let loaded = self.op.result(0).and_then(|it| it.ty().as_tensor());
        if !self.keeps_shape() || loaded.is_none_or(|loaded| loaded.shape != self.ty.shape) {
            return Vec::new();
        }
        let sizes = size_operands(self.op).filter_map(|position| self.op.operand(position));
        let dimensions = (0..self.ty.shape.len()).filter(|&d| self.ty.shape[d].is_none());
        sizes.zip(dimensions).collect()
    }

    /// The port, and the text of two types with the kernel's element type: that of the whole tensor
    /// that is passed, and that of `tensor`, which may be a slice of it.
    fn types(&self) -> Result<(Port, String, String), NotStandalone> {
        let (inner, dtype) = (self.inner.clone(), self.inner.dtype());
        let element = element_text(self.ty).ok_or_else(|| Unsupported::malformed(self.op))?;
        let shape = match self.keeps_shape() {
            true => self.ty.shape.clone(),
            false => inner.shape().iter().copied().map(Some).collect(),
        };
        let whole = shaped(&shape, &element);
        let (outer, declared) = if dtype.is_packed() {
            let fills_bytes = (inner.count() % 8 * u64::from(dtype.bits())).is_multiple_of(8);
            let bytes = ShapedType::new([inner.byte_len()], DType::I8).filter(|_| fills_bytes);
            (bytes, shaped(&[Some(inner.byte_len())], "i8"))
        } else if dtype.is_narrow_float() && dtype != DType::F16 {
            (
                ShapedType::new(inner.shape(), DType::F32),
                shaped(&shape, "f32"),
            )
        } else {
            (Some(inner.clone()), whole.clone())
        };
        let port = Port {
            outer: outer.ok_or_else(|| NotStandalone::PartOfByte(inner.to_string()))?,
            inner,
            was_strided: self.was_strided,
            declared,
        };
        Ok((port, whole, shaped(&self.ty.shape, &element)))
    }

    /// The lines that compute the value `name` from the argument `%in{number}`.
    pub(super) fn argument(
        &self,
        number: usize,
        name: &str,
    ) -> Result<(Port, String), NotStandalone> {
        let (port, whole, ty) = self.types()?;
        let (given, declared) = (format!("%in{number}"), &port.declared);
        let (mut lines, mut source) = (Vec::new(), format!("{given}.converted"));
        if port.inner.dtype().is_packed() {
            lines.push(format!(
                "{source} = flow.tensor.bitcast {given} : {declared} -> {whole}"
            ));
        } else if port.inner != port.outer {
            lines.push(format!(
                "{given}.narrow = arith.truncf {given} : {declared} to {whole}"
            ));
            lines.push(format!(
                "{source} = util.optimization_barrier {given}.narrow : {whole}"
            ));
        } else {
            source = given;
        }
        lines.push(match &self.slice {
            Some(slice) => {
                format!("{name} = tensor.extract_slice {source}{slice} : {whole} to {ty}")
            }
            None => format!("{name} = tensor.cast {source} : {whole} to {ty}"),
        });
        Ok((port, lines.join("\n")))
    }

    /// The lines that compute the result `%out{number}` from the value `name`. If that is only a
    /// slice of the result, the rest is zeros.
    pub(super) fn result(
        &self,
        number: usize,
        name: &str,
    ) -> Result<(Port, String), NotStandalone> {
        let (port, whole, ty) = self.types()?;
        let (out, declared, dtype) = (format!("%out{number}"), &port.declared, port.inner.dtype());
        let all = match port.inner == port.outer {
            true => out.clone(),
            false => format!("{out}.all"),
        };
        let mut lines = Vec::new();
        if let Some(slice) = &self.slice {
            let zero = match dtype {
                _ if dtype.is_complex() => "(0.0, 0.0)",
                _ if dtype.is_float() => "0.0",
                _ => "0",
            };
            lines.push(format!(
                "{out}.zeros = arith.constant dense<{zero}> : {whole}"
            ));
            lines.push(format!(
                "{all} = tensor.insert_slice {name} into {out}.zeros{slice} : {ty} into {whole}"
            ));
        } else {
            lines.push(format!("{all} = tensor.cast {name} : {ty} to {whole}"));
        }
        if dtype.is_packed() {
            lines.push(format!(
                "{out} = flow.tensor.bitcast {all} : {whole} -> {declared}"
            ));
        } else if port.inner != port.outer {
            lines.push(format!(
                "{out}.narrow = util.optimization_barrier {all} : {whole}"
            ));
            lines.push(format!(
                "{out} = arith.extf {out}.narrow : {whole} to {declared}"
            ));
        }
        Ok((port, lines.join("\n")))
    }
}
