"""For each operation, random arguments that are likely to be valid for the input `x`."""

import itertools
from dataclasses import dataclass, field

import numpy as np

NAMES = (f"v{number}" for number in itertools.count())
MASKS = ["begin", "end", "squeeze"]
RECIPES = {}


@dataclass
class Input:
    """A value that is known only at run time. An extent of None is not fixed."""

    shape: list
    element: str
    name: str = field(default_factory=lambda: next(NAMES))


def ints(values):
    return np.array(values, np.int32)[()]


def bools(values):
    return np.array(values, bool)[()]


def floats(x, shape=(), value=0.5):
    return np.full(shape, value, np.float16 if x.element == "fp16" else np.float32)[()]


def axis(x, r, extra=0):
    rank = len(x.shape) + extra
    return ints(r.randrange(-rank, rank))


def axes(x, r):
    rank = len(x.shape)
    return ints([it - r.choice([0, rank]) for it in r.sample(range(rank), r.randint(1, rank))])


def flag(r):
    return bools(r.random() < 0.5)


def like(x, r, element=None):
    """An input that broadcasts with `x`."""
    shape = [r.choice([extent, extent, 1]) for extent in x.shape]
    return Input(shape[r.randrange(len(shape) + 1) :], element or x.element)


def with_extent(x, index, extent):
    shape = list(x.shape)
    shape[index] = extent
    return shape


def recipe(names, make=None):
    def register(make):
        RECIPES.update(dict.fromkeys(names.split(), make))

    return register(make) if make else register


def simple(names, make):
    """A recipe that passes `x` on, and is the same in every opset."""
    recipe(names, lambda x, opset, r: {"x": x, **make(x, r)})


simple(
    "abs acos asin atan atanh ceil cos cosh erf exp exp2 floor identity relu relu6 round shape "
    "sigmoid sign silu sin sinh softplus softsign sqrt square tan tanh non_zero",
    lambda x, r: {},
)
simple(
    "add sub mul real_div floor_div mod pow maximum minimum "
    "equal not_equal less less_equal greater greater_equal",
    lambda x, r: {"y": r.choice([like(x, r), floats(x)])},
)
simple(
    "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_l1_norm reduce_l2_norm "
    "reduce_log_sum reduce_log_sum_exp reduce_sum_square",
    lambda x, r: {"axes": axes(x, r), "keep_dims": flag(r)},
)
simple("reduce_argmax reduce_argmin", lambda x, r: {"axis": axis(x, r), "keep_dims": flag(r)})
simple("log rsqrt inverse l2_norm", lambda x, r: {"epsilon": floats(x)})
simple("elu leaky_relu threshold thresholded_relu", lambda x, r: {"alpha": floats(x)})
simple(
    "clip clamped_relu linear_activation scaled_tanh sigmoid_hard",
    lambda x, r: {"alpha": floats(x), "beta": floats(x, value=2)},
)
simple("prelu", lambda x, r: {"alpha": floats(x, x.shape[1])})
simple("gelu", lambda x, r: {"mode": r.choice(["EXACT", "TANH_APPROXIMATION"])})
simple("cast", lambda x, r: {"dtype": r.choice(["fp16", "fp32", "int32", "bool", "uint8"])})
simple("softmax argsort flatten2d", lambda x, r: {"axis": axis(x, r)})
simple("cumsum", lambda x, r: {"axis": ints(r.randrange(-1, len(x.shape)))})
simple("topk", lambda x, r: {"k": ints(r.randint(1, 3)), "axis": axis(x, r)})
simple("reverse squeeze", lambda x, r: {"axes": axes(x, r)})
simple("expand_dims", lambda x, r: {"axes": ints([axis(x, r, 1)])})
simple("transpose", lambda x, r: {"perm": ints(r.sample(range(len(x.shape)), len(x.shape)))})
simple("tile", lambda x, r: {"reps": ints([r.randint(1, 2) for _ in x.shape])})
simple("depth_to_space space_to_depth", lambda x, r: {"x": blocks(x), "block_size": ints(2)})
simple("pixel_shuffle", lambda x, r: {"x": blocks(x), "upscale_factor": ints(2)})
simple("pixel_unshuffle", lambda x, r: {"x": blocks(x), "downscale_factor": np.uint32(2)})
simple("sliding_windows", lambda x, r: {"axis": axis(x, r), "size": ints(1), "stride": ints(2)})
simple("crop", lambda x, r: {"crop_height": ints([0, 1]), "crop_width": ints([1, 0])})
simple("instance_norm", lambda x, r: {"gamma": floats(x, x.shape[1]), "epsilon": floats(x)})
simple(
    "batch_norm",
    lambda x, r: (
        {it: floats(x, x.shape[1]) for it in ["mean", "variance"]} | {"epsilon": floats(x)}
    ),
)
simple(
    "upsample_bilinear upsample_nearest_neighbor",
    lambda x, r: {
        f"scale_factor_{it}": np.float32(r.choice([2, 1.5])) for it in ["height", "width"]
    },
)
simple(
    "resize_bilinear resize_nearest_neighbor",
    lambda x, r: {f"target_size_{it}": ints(r.randint(1, 9)) for it in ["height", "width"]},
)
simple(
    "pad",
    lambda x, r: {
        "pad": ints([r.randrange(3) for _ in range(2 * r.randint(1, len(x.shape)))]),
        "mode": "constant",
        "constant_val": floats(x),
    },
)
simple("linear", lambda x, r: {"weight": floats(x, (5, x.shape[-1])), "bias": floats(x, 5)})
recipe("logical_not", lambda x, opset, r: {"x": like(x, r, "bool")})
recipe(
    "logical_and logical_or logical_xor",
    lambda x, opset, r: {"x": like(x, r, "bool"), "y": like(x, r, "bool")},
)
recipe("select", lambda x, opset, r: {"cond": like(x, r, "bool"), "a": x, "b": like(x, r)})
recipe("stack", lambda x, opset, r: {"values": (x, x), "axis": axis(x, r, 1)})
recipe("fill", lambda x, opset, r: {"shape": Input([r.randint(1, 3)], "int32"), "value": floats(x)})
recipe("fill_like", lambda x, opset, r: {"ref_tensor": x, "value": ints(1)})
recipe(
    "one_hot",
    lambda x, opset, r: {
        "indices": Input(x.shape, "int32"),
        "one_hot_vector_size": ints(3),
        "axis": axis(x, r, 1),
    },
)


def blocks(x):
    """An image that parts into blocks of 2 by 2, both ways."""
    return Input([x.shape[0], 4 * x.shape[1], 2 * x.shape[2], 2 * x.shape[3]], x.element)


def window(x, r):
    count = len(x.shape) - 2
    assert count > 0
    return {
        "x": x,
        "strides": ints([r.randint(1, 3) for _ in range(count)]),
        "pad_type": r.choice(["valid", "same", "custom", "same_lower"]),
        "pad": ints([r.randrange(2)] * 2 * count),
    }, [r.randint(1, 3) for _ in range(count)]


@recipe("conv")
def _(x, opset, r):
    arguments, kernel = window(x, r)
    groups = r.choice([it for it in (1, 2, 3) if x.shape[1] % it == 0])
    shape = [6, x.shape[1] // groups, *kernel]
    return arguments | {
        "weight": r.choice([floats(x, shape), Input(shape, x.element)]),
        "bias": floats(x, 6),
        "dilations": ints([r.choice([1, 1, 2]) for _ in kernel]),
        "groups": ints(groups),
    }


@recipe("conv_transpose")
def _(x, opset, r):
    arguments, kernel = window(x, r)
    dilations = ints([r.randint(1, 2) for _ in kernel])
    return arguments | {"weight": floats(x, [x.shape[1], 2, *kernel]), "dilations": dilations}


@recipe("avg_pool max_pool l2_pool")
def _(x, opset, r):
    arguments, kernel = window(x, r)
    return arguments | {"kernel_sizes": ints(kernel), "ceil_mode": flag(r)}


@recipe("matmul")
def _(x, opset, r):
    transpose_x, transpose_y = flag(r), flag(r)
    matrix = [x.shape[-2 if transpose_x else -1], 5][:: -1 if transpose_y else 1]
    y = Input(like(Input(x.shape[:-2], x.element), r).shape + matrix, x.element)
    y = r.choice([y, floats(x, y.shape)])
    return {"x": x, "y": y, "transpose_x": transpose_x, "transpose_y": transpose_y}


@recipe("einsum")
def _(x, opset, r):
    n, _, h, w = x.shape
    return {"values": (x, Input([n, w, h, 3], x.element)), "equation": "nchw,nwhu->nchu"}


@recipe("scaled_dot_product_attention")
def _(x, opset, r):
    key, value = (Input([*x.shape[:-2], 7, width], x.element) for width in (x.shape[-1], 5))
    mask = Input([x.shape[-2], 7], r.choice([x.element, "bool"]))
    return {"query": x, "key": key, "value": value, "attn_mask": mask}


@recipe("layer_norm")
def _(x, opset, r):
    chosen = axes(x, r)
    gamma = floats(x, [x.shape[it] for it in sorted(chosen % len(x.shape))])
    return {"x": x, "axes": chosen, "gamma": gamma, "epsilon": floats(x)}


@recipe("lstm")
def _(x, opset, r):
    _, batch, width = x.shape
    return {
        "x": x,
        "initial_h": Input([batch, 2], x.element),
        "initial_c": Input([batch, 2], x.element),
        "weight_ih": floats(x, (8, width)),
        "weight_hh": floats(x, (8, 2)),
        "output_sequence": flag(r),
    }


@recipe("reshape")
def _(x, opset, r):
    shape = r.choice([x.shape[::-1], [1, *x.shape], [x.shape[0], -1], [0, *x.shape[:0:-1]], [-1]])
    return {"x": x, "shape": ints(shape)}


@recipe("concat")
def _(x, opset, r):
    along = axis(x, r)
    other = Input(with_extent(x, along, r.randint(1, 4)), x.element)
    return {"values": (x, other), "axis": along, "interleave": flag(r)}


@recipe("split")
def _(x, opset, r):
    along = axis(x, r)
    assert x.shape[along] > 1
    parts = r.choice([{"num_splits": ints(2)}, {"split_sizes": ints([1, x.shape[along] - 1])}])
    return {"x": x, "axis": along, **parts}


@recipe("slice_by_size")
def _(x, opset, r):
    begin = [r.randrange(extent) for extent in x.shape]
    size = [r.choice([-1, r.randint(1, it - at)]) for it, at in zip(x.shape, begin, strict=True)]
    return {"x": x, "begin": ints(begin), "size": ints(size)}


@recipe("slice_by_index")
def _(x, opset, r):
    begin = [r.randrange(extent) for extent in x.shape]
    end = [r.randint(at + 1, it + 1) for it, at in zip(x.shape, begin, strict=True)]
    begin = [at - r.choice([0, it]) for it, at in zip(x.shape, begin, strict=True)]
    masks = {f"{it}_mask": bools([r.random() < 0.2 for _ in begin]) for it in MASKS}
    stride = ints([r.choice([1, 1, 2, 3]) for _ in begin])
    return {"x": x, "begin": ints(begin), "end": ints(end), "stride": stride, **masks}


@recipe("slice_update")
def _(x, opset, r):
    end = [r.randint(1, extent) for extent in x.shape]
    return {"x": x, "update": Input(end, x.element), "begin": ints(end) * 0, "end": ints(end)}


@recipe("gather")
def _(x, opset, r):
    checks = {"validate_indices": bools(False)} if opset >= 17 else {}
    return {"x": x, "indices": like(x, r, "int32"), "axis": axis(x, r), **checks}


@recipe("gather_along_axis")
def _(x, opset, r):
    along = axis(x, r)
    return {"x": x, "indices": Input(with_extent(x, along, 2), "int32"), "axis": along}


@recipe("gather_nd")
def _(x, opset, r):
    return {"x": x, "indices": Input([3, r.randint(1, len(x.shape))], "int32")}


@recipe("scatter")
def _(x, opset, r):
    along = axis(x, r)
    updates = Input(with_extent(x, along, 2), x.element)
    return {"data": x, "indices": Input([2], "int32"), "updates": updates, "axis": along}


@recipe("scatter_nd")
def _(x, opset, r):
    updates = Input([3, *x.shape[1:]], x.element)
    return {"data": x, "indices": Input([3, 1], "int32"), "updates": updates}


@recipe("quantize")
def _(x, opset, r):
    along = axis(x, r)
    return {"input": x, "scale": floats(x, x.shape[along]), "axis": along, "output_dtype": "int8"}


@recipe("dequantize")
def _(x, opset, r):
    return {"input": Input(x.shape, "int8"), "scale": floats(x), "zero_point": np.int8(1)}
