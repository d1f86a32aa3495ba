//! What keeps a valid operation off the Neural Engine. Each rule's [`Code`] names its source.

use super::call::{Call, Operand};
use super::tensor::{Kind, Tensor, volume};
use super::{Code, Fault, Target};

const MAX_RANK: usize = 5;
const MAX_CHANNELS: i128 = 65536;
const MAX_ARGMAX_EXTENT: i128 = 2048;
/// A state's width must be a multiple of this.
const STATE_WIDTH: i128 = 32;
/// The shape of `x` in the matmul that h13 and h14 refuse. With 32, 256 or 512 rows it compiles, so
/// the rule covers only this shape.
const REFUSED_MATMUL: [i128; 2] = [128, 8192];

fn max_width(target: Target) -> i128 {
    if target < Target::H16 { 16384 } else { 65536 }
}

fn max_kernel_width(target: Target) -> i128 {
    if target < Target::H14 { 13 } else { 16 }
}

/// The faults of an input or an output of a function.
pub(super) fn of_port(name: &str, port: &Operand<'_>, is_input: bool) -> Vec<Fault> {
    let (tensor, role) = (&port.tensor, if is_input { "input" } else { "output" });
    let mut faults = Vec::new();
    let mut add = |code, message| faults.push(Fault::new(code, port.at, message));
    if port.kind == Kind::Unknown {
        return Vec::new();
    }
    if tensor.element == "int32" {
        add(
            Code::Int32Port,
            format!("the {role} `{name}` is int32, which the Neural Engine cannot pass"),
        );
    }
    if is_input && tensor.shape.contains(&None) {
        add(
            Code::FlexibleShape,
            format!("the input `{name}` is {tensor}, and the Neural Engine needs fixed extents"),
        );
    }
    if let (Kind::State, Some(width)) = (port.kind, tensor.extent_from_end(0))
        && width % STATE_WIDTH != 0
    {
        add(
            Code::StateWidth,
            format!("the state `{name}` is {width} wide"),
        );
    }
    faults
}

/// The first rule that keeps `call` off the Neural Engine of `target`.
pub(super) fn of_call(call: &Call<'_>, target: Target) -> Option<Fault> {
    let rules = [
        refused_matmul,
        missing_operation,
        tensor_limits,
        element_type,
        operation_limits,
    ];
    let (code, predicate) = rules.into_iter().find_map(|rule| rule(call, target))?;
    let fault = Fault::new(
        code,
        call.operation.at,
        format!("`{}` {predicate}", call.kind()),
    );
    Some(
        match replacement(call.kind()).filter(|_| code == Code::NoAnePath) {
            Some(help) => fault.help(help),
            None => fault,
        },
    )
}

/// A code, and the rest of a sentence about the operation.
type Reason = Option<(Code, String)>;

/// The tensors that the engine would move at run time.
fn activations<'c>(call: &'c Call<'_>) -> impl Iterator<Item = &'c Tensor<'c>> {
    let operands = call.all_operands().chain(&call.results);
    operands.filter(|it| !it.is_constant).map(|it| &it.tensor)
}

fn refused_matmul(call: &Call<'_>, target: Target) -> Reason {
    let (x, y) = (call.operand("x")?, call.operand("y")?);
    let [rows, length] = REFUSED_MATMUL;
    let is_refused = call.kind() == "matmul"
        && target <= Target::H14
        && y.is_constant
        && x.tensor.shape == REFUSED_MATMUL.map(Some)
        && !call.flag("transpose_x", false).ok()?;
    is_refused.then(|| {
        let predicate =
            format!("of {rows} rows of {length} with a constant weight is refused on {target}");
        (Code::MatmulSize, predicate)
    })
}

fn missing_operation(call: &Call<'_>, target: Target) -> Reason {
    let since = match call.kind() {
        "reduce_prod"
        | "scatter"
        | "scatter_along_axis"
        | "scatter_nd"
        | "mod"
        | "one_hot"
        | "non_zero"
        | "band_part"
        | "reverse_sequence"
        | "shape"
        | "sliding_windows"
        | "logical_and"
        | "logical_or"
        | "logical_xor"
        | "gru"
        | "lstm"
        | "rnn"
        | "tan"
        | "asin"
        | "acos"
        | "atanh"
        | "sinh"
        | "cosh"
        | "random_bernoulli"
        | "random_categorical"
        | "random_normal"
        | "make_list"
        | "list_gather"
        | "list_length"
        | "list_read"
        | "list_scatter"
        | "list_write"
        | "cond"
        | "while_loop"
        | "non_maximum_suppression"
        | "classify"
        | "custom_layer" => {
            return Some((Code::NoAnePath, "does not run on any Neural Engine".into()));
        }
        "conv" if call.optional("x")?.rank() == 5 => {
            return Some((
                Code::NoAnePath,
                "in three dimensions does not run on any Neural Engine".into(),
            ));
        }
        "topk" => {
            return Some((
                Code::TopkOnCpu,
                "runs on the CPU, and so does what uses its indices".into(),
            ));
        }
        "crop_resize" | "resample" | "affine" | "argsort" => Target::H14,
        "sin" | "cos" | "reduce_argmin" | "random_uniform" => Target::H15,
        _ => return None,
    };
    (target < since).then(|| {
        (
            Code::NeedsLaterChip,
            format!("runs on the Neural Engine from {since} on, not on {target}"),
        )
    })
}

/// Other operations that give the same result.
fn replacement(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "reduce_prod" => "for positive values, take `exp` of the `reduce_sum` of their `log`",
        "logical_and" => "multiply the two masks as fp16",
        "logical_or" => "take the `maximum` of the two masks as fp16",
        "logical_xor" => "use `not_equal` on the two masks as fp16",
        "mod" => "compute x - y * floor_div(x, y)",
        "gru" | "lstm" | "rnn" => {
            "write the cell out with `linear`, `sigmoid` and `tanh`, once for each step"
        }
        "scatter" | "scatter_along_axis" | "scatter_nd" => {
            "use `slice_update`, or `select` with a mask"
        }
        "while_loop" => "unroll the loop",
        "cond" => "compute both branches, and `select`",
        "shape" => "give the inputs fixed shapes",
        _ => return None,
    })
}

fn tensor_limits(call: &Call<'_>, target: Target) -> Reason {
    activations(call).find_map(|tensor| {
        if tensor.rank() > MAX_RANK {
            return Some((
                Code::RankLimit,
                format!("works on {tensor}, and the greatest rank is {MAX_RANK}"),
            ));
        }
        if volume(&tensor.shape) == Some(0) {
            return Some((
                Code::SizeLimit,
                format!("works on {tensor}, which is empty"),
            ));
        }
        let limits = [
            ("width", max_width(target)),
            ("height", max_width(target)),
            ("channel count", MAX_CHANNELS),
        ];
        let mut axes = limits.into_iter().enumerate();
        let (_, (axis, limit)) =
            axes.find(|&(back, (_, limit))| tensor.extent_from_end(back) > Some(limit))?;
        Some((
            Code::SizeLimit,
            format!("works on {tensor}, and the greatest {axis} on {target} is {limit}"),
        ))
    })
}

fn element_type(call: &Call<'_>, _: Target) -> Reason {
    let uses = |element| activations(call).any(|tensor| tensor.element == element);
    // The engine converts fp32 as it reads and writes a port.
    let only_converts = matches!(
        call.kind(),
        "cast" | "tensor_buffer_to_tensor" | "tensor_to_tensor_buffer"
    );
    if uses("fp32") && !only_converts {
        return Some((
            Code::Fp32Arithmetic,
            "computes in fp32, so it runs on the CPU or the GPU".into(),
        ));
    }
    uses("int32").then(|| {
        (
            Code::Int32Arithmetic,
            "works on int32, which the Neural Engine lacks".into(),
        )
    })
}

fn operation_limits(call: &Call<'_>, target: Target) -> Reason {
    let x = call.optional("x")?;
    match call.kind() {
        "conv" => {
            let weight = call.operand("weight")?;
            if let Some(batch) = x
                .shape
                .first()?
                .filter(|&batch| batch > 1 && !weight.is_constant)
            {
                let predicate =
                    format!("with a run-time weight and a batch of {batch} crashes the compiler");
                return Some((Code::DynamicWeightBatch, predicate));
            }
            let (width, limit) = (weight.tensor.extent_from_end(0)?, max_kernel_width(target));
            (width > limit).then(|| {
                (
                    Code::SizeLimit,
                    format!("has a kernel {width} wide, and the widest on {target} is {limit}"),
                )
            })
        }
        "reduce_argmax" | "reduce_argmin" => {
            let extent = x.shape[call.axis("axis", -1, x.rank()).ok()?]?;
            (extent > MAX_ARGMAX_EXTENT).then(|| {
                (
                    Code::SizeLimit,
                    format!("is over {extent} elements, and the most is {MAX_ARGMAX_EXTENT}"),
                )
            })
        }
        "matmul" | "linear" => (x.rank() == MAX_RANK).then(|| {
            (
                Code::SizeLimit,
                format!("works on {x}, and its greatest rank is 4"),
            )
        }),
        _ => None,
    }
}
