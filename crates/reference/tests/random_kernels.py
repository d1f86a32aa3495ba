"""Writes seeded random kernels into the current folder, with what NumPy makes of their inputs.

A kernel is a chain of steps on one tensor. `kernels.mlir` holds them all. `NAME.in0`, ... are a
kernel's inputs in f32, and `NAME.f32` and `NAME.f64` its result when NumPy computes in that type.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Shape = tuple[int, ...] | list[int]


def tensor(shape: Shape) -> str:
    return "tensor<" + "".join(f"{extent}x" for extent in shape) + "f32>"


def affine(rank: int, results: list[int] | list[str]) -> str:
    names = [f"d{each}" if isinstance(each, int) else each for each in results]
    return f"affine_map<({', '.join(f'd{d}' for d in range(rank))}) -> ({', '.join(names)})>"


def whole(shape: Shape) -> str:
    return f"offsets = {[0] * len(shape)}, sizes = {list(shape)}, strides = {[1] * len(shape)}"


class Kernel:
    """The text so far, and the last tensor in it: its name, and its elements in f32 and in f64."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.lines: list[str] = []
        self.inputs: list[Array] = []
        self.name, first = self.load([self.number(2, 7) for _ in range(self.number(1, 4))])
        self.values = [first, first.astype("f8")]

    @property
    def shape(self) -> list[int]:
        return list(self.values[0].shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def number(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high))

    def order(self, count: int) -> list[int]:
        return [int(each) for each in self.random.permutation(count)]

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def bind(self, access: str, shape: Shape) -> str:
        ty = f"!iree_tensor_ext.dispatch.tensor<{access}:{tensor(shape)}>"
        self.emit(f"hal.interface.binding.subspan layout(#all) binding({len(self.inputs)}) : {ty}")
        return ty

    def load(self, shape: Shape) -> tuple[str, Array]:
        ty, subspan = self.bind("readonly", shape), f"%v{len(self.lines) - 1}"
        self.inputs.append(self.random.uniform(-2, 2, shape).astype("f4"))
        load = f"iree_tensor_ext.dispatch.tensor.load {subspan}, {whole(shape)}"
        return self.emit(f"{load} : {ty} -> {tensor(shape)}"), self.inputs[-1]

    def filled(self, shape: Shape, value: str = "0.0") -> str:
        return f"{self.emit(f'arith.constant dense<{value}> : {tensor(shape)}')} : {tensor(shape)}"

    def step(self, text: str, function: Callable[[Array], Array]) -> None:
        """In `text`, $x is the last tensor, $in its type and $out the type of the next."""
        before = tensor(self.shape)
        self.values = [np.asarray(function(x), x.dtype) for x in self.values]
        text = text.replace("$x", self.name).replace("$in", before)
        self.name = self.emit(text.replace("$out", tensor(self.shape)))

    def finish(self, name: str) -> str:
        ty, subspan = self.bind("writeonly", self.shape), f"%v{len(self.lines) - 1}"
        store = f"iree_tensor_ext.dispatch.tensor.store {self.name}, {subspan}, {whole(self.shape)}"
        body = "\n".join([*self.lines, f"{store} : {tensor(self.shape)} -> {ty}", "return"])
        for index, array in enumerate(self.inputs):
            Path(f"{name}.in{index}").write_bytes(array.tobytes())
        for suffix, array in zip(["f32", "f64"], self.values, strict=True):
            Path(f"{name}.{suffix}").write_bytes(array.tobytes())
        return f"""hal.executable private @{name} {{
            hal.executable.variant public @only target(<"vmvx", "vmvx-bytecode-fb">) {{
            hal.executable.export public @{name} ordinal(0) layout(#all)
            builtin.module {{ func.func @{name}() {{\n{body}\n}} }} }} }}"""


def generic(maps: list[str], kinds: list[str], operands: str, body: str) -> str:
    iterators = ", ".join(f'"{kind}"' for kind in kinds)
    head = f"{{indexing_maps = [{', '.join(maps)}], iterator_types = [{iterators}]}}"
    return f"linalg.generic {head} {operands} {{ {body} }} -> $out"


def unary(k: Kernel) -> None:
    functions: list[tuple[str, Callable[[Array], Array]]] = [
        ("math.tanh", np.tanh),
        ("math.absf", np.abs),
        ("math.atan", np.arctan),
        ("math.cos", np.cos),
        ("arith.negf", np.negative),
    ]
    name, function = functions[k.number(0, len(functions))]
    k.step(f"{name} $x : $in", function)


def broadcast_binary(k: Kernel) -> None:
    functions = {
        "addf": np.add,
        "subf": np.subtract,
        "mulf": np.multiply,
        "maximumf": np.maximum,
    }
    name, axis = list(functions)[k.number(0, 4)], k.number(0, k.rank)
    other, row = k.load([k.shape[axis]])
    same, row = (
        affine(k.rank, list(range(k.rank))),
        row.reshape(-1, *[1] * (k.rank - axis - 1)),
    )
    operands = f"ins($x, {other} : $in, {tensor([row.size])}) outs({k.filled(k.shape)})"
    body = f"^bb0(%a: f32, %b: f32, %o: f32): %r = arith.{name} %a, %b : f32 linalg.yield %r : f32"
    text = generic([same, affine(k.rank, [axis]), same], ["parallel"] * k.rank, operands, body)
    k.step(text, lambda x: functions[name](x, row))


def product(k: Kernel) -> None:
    rank, axis, width = k.rank, k.number(0, k.rank), k.number(1, 6)
    other, matrix = k.load([k.shape[axis], width])
    kept = [d for d in range(rank) if d != axis]
    maps = [affine(rank + 1, each) for each in (list(range(rank)), [axis, rank], [*kept, rank])]
    out = k.filled([k.shape[d] for d in kept] + [width])
    kinds = ["reduction" if d == axis else "parallel" for d in range(rank + 1)]
    body = """^bb0(%a: f32, %b: f32, %o: f32): %p = arith.mulf %a, %b : f32
        %r = arith.addf %o, %p : f32 linalg.yield %r : f32"""
    text = generic(maps, kinds, f"ins($x, {other} : $in, {tensor(matrix.shape)}) outs({out})", body)
    k.step(text, lambda x: np.tensordot(x, matrix, (axis, 0)))


def broadcast_and_reduce(k: Kernel) -> None:
    axis, wide = k.number(0, k.rank + 1), k.shape
    wide.insert(axis, 3)
    text = f"linalg.broadcast ins($x : $in) outs({k.filled(wide)}) dimensions = [{axis}]"
    k.step(text, lambda x: np.stack([x] * 3, axis))
    axis = k.number(0, k.rank)
    out = k.filled(k.shape[:axis] + k.shape[axis + 1 :])
    text = f"linalg.reduce {{ arith.addf }} ins($x : $in) outs({out}) dimensions = [{axis}]"
    k.step(text, lambda x: x.sum(axis))


def mapped(k: Kernel) -> None:
    other, array = k.load(k.shape)
    text = f"linalg.map {{ arith.subf }} ins($x, {other} : $in, $in) outs({k.filled(k.shape)})"
    k.step(text, lambda x: x - array)


def normalised(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def softmax(k: Kernel) -> None:
    axis = k.number(0, k.rank)
    text = f"linalg.softmax dimension({axis}) ins($x : $in) outs({k.filled(k.shape)}) -> $out"
    k.step(text, lambda x: normalised(x, axis))


def transpose(k: Kernel) -> None:
    order = k.order(k.rank)
    out = k.filled([k.shape[d] for d in order])
    text = f"linalg.transpose ins($x : $in) outs({out}) permutation = {order}"
    k.step(text, lambda x: x.transpose(order))


def random_slice(k: Kernel) -> tuple[str, list[int], tuple[slice, ...]]:
    offsets = [k.number(0, (extent + 1) // 2) for extent in k.shape]
    strides = [k.number(1, 3) for _ in k.shape]
    slices = tuple(slice(start, None, step) for start, step in zip(offsets, strides, strict=True))
    sizes = list(k.values[0][slices].shape)
    return f"{offsets} {sizes} {strides}", sizes, slices


def extract_slice(k: Kernel) -> None:
    place, _, slices = random_slice(k)
    k.step(f"tensor.extract_slice $x{place} : $in to $out", lambda x: x[slices])


def insert_slice(k: Kernel) -> None:
    place, sizes, slices = random_slice(k)
    other, part = k.load(sizes)

    def insert(x: Array) -> Array:
        x = x.copy()
        x[slices] = part
        return x

    k.step(f"tensor.insert_slice {other} into $x{place} : {tensor(sizes)} into $in", insert)


def pad(k: Kernel) -> None:
    low, high = ([k.number(0, 3) for _ in k.shape] for _ in range(2))
    value = k.emit("arith.constant 0.75 : f32")
    counters = ", ".join(f"%i{d}: index" for d in range(k.rank))
    body = f"^bb0({counters}): tensor.yield {value} : f32"
    text = f"tensor.pad $x low{low} high{high} {{ {body} }} : $in to $out"
    k.step(
        text,
        lambda x: np.pad(x, list(zip(low, high, strict=True)), constant_values=0.75),
    )


def concat(k: Kernel) -> None:
    axis, shape = k.number(0, k.rank), k.shape
    shape[axis] = k.number(1, 4)
    other, array = k.load(shape)
    text = f"tensor.concat dim({axis}) $x, {other}, $x : ($in, {tensor(shape)}, $in) -> $out"
    k.step(text, lambda x: np.concatenate([x, array, x], axis))


def pack(k: Kernel) -> None:
    rank, axis, tile, order = (
        k.rank,
        k.number(0, k.rank),
        k.number(2, 4),
        k.order(k.rank),
    )

    def tiled(x: Array) -> Array:
        x = np.pad(x, [(0, -x.shape[d] % tile if d == axis else 0) for d in range(rank)])
        x = x.reshape(*x.shape[:axis], -1, tile, *x.shape[axis + 1 :])
        return np.moveaxis(x, axis + 1, -1).transpose([*order, rank])

    zero, shape = k.emit("arith.constant 0.0 : f32"), k.shape
    layout = f"outer_dims_perm = {order} inner_dims_pos = [{axis}] inner_tiles = [{tile}]"
    out = k.emit(f"tensor.empty() : {tensor(tiled(k.values[0]).shape)}")
    before = {x.dtype: x for x in k.values}
    text = f"linalg.pack $x padding_value({zero} : f32) {layout} into {out} : $in -> $out"
    k.step(text, tiled)
    if rank > 2 or k.number(0, 2):
        out = k.emit(f"tensor.empty() : {tensor(shape)}")
        k.step(
            f"linalg.unpack $x {layout} into {out} : $in -> $out",
            lambda x: before[x.dtype],
        )


def indices(k: Kernel, count: int) -> tuple[str, str, list[int]]:
    rows, ty = [k.number(0, k.shape[0]) for _ in range(count)], f"tensor<{count}xi32>"
    return k.emit(f"arith.constant dense<{rows}> : {ty}"), ty, rows


def gather(k: Kernel) -> None:
    at, ty, rows = indices(k, 4)
    operands = f"ins($x, {at} : $in, {ty}) outs({k.filled([4, *k.shape[1:]])})"
    k.step(
        f"iree_linalg_ext.gather dimension_map = [0] {operands} -> $out",
        lambda x: x[rows],
    )


ADD = "^bb0(%a: f32, %b: f32): %r = arith.addf %a, %b : f32 iree_linalg_ext.yield %r : f32"


def scatter(k: Kernel) -> None:
    at, ty, rows = indices(k, 6)
    other, updates = k.load([6, *k.shape[1:]])

    def add(x: Array) -> Array:
        x = x.copy()
        np.add.at(x, rows, updates)
        return x

    head = "iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)"
    operands = f"ins({other}, {at} : {tensor(updates.shape)}, {ty}) outs($x : $in)"
    k.step(f"{head} {operands} {{ {ADD} }} -> $out", add)


def scan(k: Kernel) -> None:
    axis = k.number(0, k.rank)
    rest = k.shape[:axis] + k.shape[axis + 1 :]
    outs = ", ".join(k.filled(shape).split(" ")[0] for shape in (k.shape, rest))
    types = f"$in, {tensor(rest)}"
    head = f"iree_linalg_ext.scan dimension({axis}) inclusive(true) ins($x : $in)"
    k.step(
        f"{head} outs({outs} : {types}) {{ {ADD} }} -> {types}",
        lambda x: x.cumsum(axis),
    )
    k.lines[-1] = k.lines[-1].replace(" =", f", {k.name}_last =", 1)


def sort(k: Kernel) -> None:
    axis = k.number(0, k.rank)
    head = f"iree_linalg_ext.sort dimension({axis}) ins($x : $in) outs({k.filled(k.shape)})"
    body = "^bb0(%a: f32, %b: f32): %r = arith.cmpf olt, %a, %b : f32 iree_linalg_ext.yield %r : i1"
    k.step(f"{head} {{ {body} }} -> $out", lambda x: np.sort(x, axis))


def attention(k: Kernel) -> None:
    if k.rank == 1:
        return
    rank, count, width = k.rank, k.number(1, 7), k.number(1, 5)
    (key, keys), (value, values) = k.load([count, k.shape[-1]]), k.load([count, width])
    scale, rows = k.emit("arith.constant 0.5 : f32"), list(range(rank - 1))
    dimensions = [
        [*rows, rank - 1],
        [rank, rank - 1],
        [rank, rank + 1],
        [],
        [*rows, rank + 1],
    ]
    maps = ", ".join(affine(rank + 2, each) for each in dimensions)
    types = f"$in, {tensor(keys.shape)}, {tensor(values.shape)}, f32"
    operands = (
        f"ins($x, {key}, {value}, {scale} : {types}) outs({k.filled([*k.shape[:-1], width])})"
    )
    body = "^bb0(%s: f32): iree_linalg_ext.yield %s : f32"
    text = (
        f"iree_linalg_ext.attention <{{indexing_maps = [{maps}]}}> {operands} {{ {body} }} -> $out"
    )
    k.step(text, lambda x: normalised(x @ keys.T / 2, -1) @ values)


STEPS = [
    *[
        unary,
        broadcast_binary,
        product,
        broadcast_and_reduce,
        mapped,
        softmax,
        transpose,
    ],
    *[
        extract_slice,
        insert_slice,
        pad,
        concat,
        pack,
        gather,
        scatter,
        scan,
        sort,
        attention,
    ],
]


def main(count: int) -> None:
    bindings = ", ".join(["#hal.pipeline.binding<storage_buffer>"] * 10)
    parts = [f"#all = #hal.pipeline.layout<bindings = [{bindings}]>"]
    for seed in range(count):
        kernel = Kernel(seed)
        for _ in range(kernel.number(1, 5)):
            STEPS[kernel.number(0, len(STEPS))](kernel)
        parts.append(kernel.finish(f"k{seed}"))
    Path("kernels.mlir").write_text("\n".join(parts))


if __name__ == "__main__":
    main(int(sys.argv[1]))
