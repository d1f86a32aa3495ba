//! Operations that slide a window over the last axes, or scale them.

use super::{Call, Extent, Inferred, Tensor, extent_text};
use crate::check::tensor::extents_agree;

/// How a window moves along each spatial axis.
struct Window {
    strides: Vec<i128>,
    dilations: Vec<i128>,
    /// The sum of both ends. `None` is `same` padding: enough to give one result for each stride.
    padding: Option<Vec<i128>>,
}

impl Window {
    fn of(call: &Call<'_>, axes: usize) -> Inferred<Self> {
        let (strides, dilations) = (
            call.list_of("strides", axes, 1)?,
            call.list_of("dilations", axes, 1)?,
        );
        call.require_positive("strides", &strides)?;
        call.require_positive("dilations", &dilations)?;
        let kinds = ["valid", "same", "custom", "same_lower"];
        let has_same_lower = call.opset >= 16 && call.kind() != "conv_transpose";
        let padding = match call.choice(
            "pad_type",
            if has_same_lower { &kinds } else { &kinds[..3] },
        )? {
            "valid" => Some(vec![0; axes]),
            "custom" => Some(
                call.list_of("pad", 2 * axes, 0)?
                    .chunks(2)
                    .map(|ends| ends[0] + ends[1])
                    .collect(),
            ),
            _ => None,
        };
        Ok(Self {
            strides,
            dilations,
            padding,
        })
    }

    fn span(&self, axis: usize, kernel: i128) -> i128 {
        (kernel - 1) * self.dilations[axis] + 1
    }

    /// The number of positions of `kernel` along each spatial axis of `x`. With `ceil_mode`, the
    /// last window may hang over the end, as long as it starts before the trailing padding.
    fn output_extents(
        &self,
        call: &Call<'_>,
        x: &Tensor<'_>,
        kernel: &[Extent],
        ceil_mode: bool,
    ) -> Inferred<Vec<Extent>> {
        let output_extents = |(axis, (&extent, &kernel)): (usize, (&Extent, &Extent))| {
            let (Some(extent), Some(kernel), stride) = (extent, kernel, self.strides[axis]) else {
                return Ok(None);
            };
            let span = self.span(axis, kernel);
            let same = || ((extent - 1).div_euclid(stride) * stride + span - extent).max(0);
            let padding = self.padding.as_ref().map_or_else(same, |it| it[axis]);
            let slack = extent + padding - span + if ceil_mode { stride - 1 } else { 0 };
            let steps = slack.div_euclid(stride);
            let starts_in_padding =
                ceil_mode && padding > 0 && 2 * steps * stride >= 2 * extent + padding;
            let count = steps + i128::from(!starts_in_padding);
            call.require(count > 0, "x", || {
                let predicate = format!(
                    "has {extent} elements on axis {}, but the window spans {span}",
                    axis + 2
                );
                (predicate, "pad the input, or use a smaller window".into())
            })?;
            Ok(Some(count))
        };
        x.shape[2..]
            .iter()
            .zip(kernel)
            .enumerate()
            .map(output_extents)
            .collect()
    }
}

pub(super) fn conv<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 3, 5)?;
    let (weight, groups) = (
        call.ranked("weight", x.rank(), x.rank())?,
        call.positive("groups")?,
    );
    let (inputs, outputs) = (weight.shape[1].map(|it| it * groups), weight.shape[0]);
    require_channels(
        call,
        x,
        inputs,
        "[output channels, input channels / groups, kernel…]",
    )?;
    call.require(outputs.is_none_or(|it| it % groups == 0), "groups", || {
        let predicate = format!(
            "is {groups}, which does not divide {} output channels",
            extent_text(outputs)
        );
        (
            predicate,
            "use a number that divides both the input and the output channels".into(),
        )
    })?;
    call.require_shape("bias", &[outputs])?;
    let window = Window::of(call, x.rank() - 2)?;
    let is_fixed = call.operand("weight").is_some_and(|it| it.is_constant);
    call.require(
        is_fixed || window.dilations.iter().all(|&it| it == 1),
        "dilations",
        || {
            (
                "must be 1 with a run-time weight".into(),
                "make the weight constant, or spread it out with zeros".into(),
            )
        },
    )?;
    let output_extents = window.output_extents(call, x, &weight.shape[2..], false)?;
    Ok(x.with_shape([vec![x.shape[0], outputs], output_extents].concat()))
}

fn require_channels(call: &Call<'_>, x: &Tensor<'_>, inputs: Extent, layout: &str) -> Inferred<()> {
    call.require(extents_agree(x.shape[1], inputs), "weight", || {
        let [own, other] = [inputs, x.shape[1]].map(extent_text);
        (
            format!("is for {own} input channels, but `x` has {other}"),
            format!("its shape is {layout}"),
        )
    })
}

pub(super) fn conv_transpose<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 3, 5)?;
    let (weight, groups) = (
        call.ranked("weight", x.rank(), x.rank())?,
        call.positive("groups")?,
    );
    require_channels(
        call,
        x,
        weight.shape[0],
        "[input channels, output channels / groups, kernel…]",
    )?;
    let outputs = weight.shape[1].map(|it| it * groups);
    call.require_shape("bias", &[outputs])?;
    call.require_length("output_shape", x.rank())?;
    if let Some(shape) = call.list("output_shape")? {
        let spatial = shape[2..].iter().copied().map(Some);
        return Ok(x.with_shape([x.shape[0], outputs].into_iter().chain(spatial).collect()));
    }
    let window = Window::of(call, x.rank() - 2)?;
    let spatial = (0..x.rank() - 2).map(|axis| {
        let (extent, stride) = (x.shape[axis + 2]?, window.strides[axis]);
        Some(match &window.padding {
            None => extent * stride,
            Some(padding) => {
                (extent - 1) * stride + window.span(axis, weight.shape[axis + 2]?) - padding[axis]
            }
        })
    });
    Ok(x.with_shape([x.shape[0], outputs].into_iter().chain(spatial).collect()))
}

pub(super) fn pool<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let ceil_mode = call.flag("ceil_mode", false)?;
    let x = call.ranked(
        "x",
        3,
        if ceil_mode || call.kind() == "l2_pool" {
            4
        } else {
            5
        },
    )?;
    let axes = x.rank() - 2;
    let (kernel, window) = (
        call.list_of("kernel_sizes", axes, 1)?,
        Window::of(call, axes)?,
    );
    call.require_positive("kernel_sizes", &kernel)?;
    let padding = call.list_of("pad", 2 * axes, 0)?;
    if ceil_mode {
        let is_symmetric = padding.chunks(2).all(|ends| ends[0] == ends[1]);
        let is_same = call.choice("pad_type", &["same"]).is_ok();
        call.require(is_symmetric && !is_same, "ceil_mode", || {
            (
                "needs the same padding at both ends".into(),
                "use `custom` padding, equal at both ends".into(),
            )
        })?;
    }
    let kernel = Vec::from_iter(kernel.into_iter().map(Some));
    Ok(x.with_shape(
        [
            &x.shape[..2],
            &window.output_extents(call, x, &kernel, ceil_mode)?,
        ]
        .concat(),
    ))
}

/// `x` with a new height and width. `change` is given "height" or "width", and the old extent.
fn with_image<'a>(
    call: &Call<'a>,
    change: impl Fn(&str, Extent) -> Inferred<Extent>,
) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 3, usize::MAX)?;
    let image = [
        change("height", x.extent_from_end(1))?,
        change("width", x.extent_from_end(0))?,
    ];
    Ok(x.with_shape([&x.shape[..x.rank() - 2], &image].concat()))
}

pub(super) fn upsample<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    with_image(call, |axis, extent| {
        let factor = call.number(&format!("scale_factor_{axis}"), 1.0)?;
        // Rounding down in f32 and in f64 can differ by one, and either may have been declared.
        let scaled = |extent: i128| {
            [
                (factor * extent as f64) as i128,
                (factor as f32 * extent as f32) as i128,
            ]
        };
        Ok(extent
            .map(scaled)
            .and_then(|[wide, narrow]| (wide == narrow).then_some(wide)))
    })
}

pub(super) fn resize<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let modes = [
        "DEFAULT",
        "STRICT_ALIGN_CORNERS",
        "ALIGN_CORNERS",
        "UNALIGN_CORNERS",
        "OFFSET_CORNERS",
    ];
    call.choice("sampling_mode", &modes)?;
    with_image(call, |axis, _| {
        call.positive(&format!("target_size_{axis}")).map(Some)
    })
}

pub(super) fn crop<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    with_image(call, |axis, extent| {
        let ends = call.list_of(&format!("crop_{axis}"), 2, 0)?;
        Ok(extent.map(|extent| extent - ends[0] - ends[1]))
    })
}

pub(super) fn sliding<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let mut result = call.tensor("x")?.clone();
    let axis = call.axis("axis", 0, result.rank())?;
    let (size, stride) = (call.positive("size")?, call.positive("stride")?);
    result.shape[axis] = result.shape[axis].map(|extent| (extent - size).div_euclid(stride) + 1);
    result.shape.insert(axis + 1, Some(size));
    Ok(result)
}
