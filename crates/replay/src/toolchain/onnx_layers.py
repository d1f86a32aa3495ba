"""Runs an ONNX model with ONNX Runtime on a capture's inputs, for `halscope compare --reference`.

A capture has only the bytes of its inputs. Their types and shapes come from the model, but the
compiler may have narrowed a type, and the model may leave extents open. The sizes settle most of
that, and the shapes that dispatches read and that the call returned settle more. Whatever remains
is assumed, and said in a note.
"""

import json
import math
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

try:
    import ml_dtypes
    import numpy as np
    import onnx
    import onnxruntime
except ImportError as error:
    sys.exit(f"{error} in {sys.executable}; `pip install onnx onnxruntime` installs it")

FLOATS = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f64": np.float64}
BF16, F32 = onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT
NUMPY_TYPES = {
    f"tensor({name})"
    for name in ("bool", "float16", "float", "double")
    + tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
}
FATAL_ONLY = 4


class Misfit(Exception):
    """The capture's inputs cannot be the model's."""

    def __str__(self) -> str:
        return f"{self.args[0]}; give the model that the capture was recorded from"


@dataclass
class Input:
    """An argument of the model, and what the capture has for it."""

    name: str
    dtype: np.dtype[Any]
    shape: list[int | str]
    """An extent that the model leaves open is a name."""
    data: bytes
    read_dtype: str | None
    read_shape: list[int] | None

    def misfit(self) -> Misfit:
        wanted = "x".join(map(str, [*self.shape, self.dtype]))
        return Misfit(f"its input {self.name} is {wanted}, but has {len(self.data)} bytes")

    def possible_dtypes(self) -> dict[str, np.dtype[Any]]:
        """The types that the bytes can have, the likeliest first, by their names in MLIR."""
        if self.dtype in FLOATS.values():
            # The compiler narrows f64 unless it is told not to.
            likeliest = np.float32 if self.dtype == np.float64 else self.dtype
            floats = sorted(FLOATS.items(), key=lambda each: each[1] != likeliest)
            return {name: np.dtype(dtype) for name, dtype in floats}
        if self.dtype.kind in "iu" and self.dtype.itemsize == 8:
            return {"i64": self.dtype, "i32": np.dtype(f"{self.dtype.kind}4")}
        return {"": self.dtype}

    def fitting_dtypes(self) -> list[np.dtype[Any]]:
        """Those that this input's own size and reader allow."""
        possible = self.possible_dtypes()
        read = possible.get((self.read_dtype or "").lstrip("su"))
        fixed = math.prod(extent for extent in self.shape if isinstance(extent, int))
        is_open = fixed > 0 and any(isinstance(extent, str) for extent in self.shape)
        fitting = [
            dtype
            for dtype in possible.values()
            if len(self.data) == fixed * dtype.itemsize
            or (is_open and len(self.data) % (fixed * dtype.itemsize) == 0)
        ]
        if read is not None and (read in fitting or self.dtype in FLOATS.values()):
            fitting = [dtype for dtype in fitting if dtype == read]
        if not fitting:
            raise self.misfit()
        return fitting


def shape_of(port: Any) -> list[int | str]:
    return [
        extent.dim_value
        if extent.HasField("dim_value") and extent.dim_value >= 0
        else extent.dim_param.strip("?") or f"{port.name}[{axis}]"
        for axis, extent in enumerate(port.type.tensor_type.shape.dim)
    ]


def returned_extents(graph: Any, shapes: dict[str, list[int]]) -> dict[str, int]:
    """The named extents of the model's results, as the recorded call returned them."""
    return {
        name: extent
        for position, port in enumerate(graph.output)
        if len(shape := shapes.get(str(position), [])) == len(shape_of(port))
        for name, extent in zip(shape_of(port), shape, strict=True)
        if isinstance(name, str)
    }


def arguments(graph: Any, given: list[dict[str, Any]], folder: Path) -> list[Input]:
    # Old exporters list the weights among the inputs. IREE's importer does not.
    weights = {tensor.name for tensor in graph.initializer}
    ports = [port for port in graph.input if port.name not in weights]
    if len(ports) != len(given):
        raise Misfit(f"the model has {len(ports)} inputs, and the capture has {len(given)}")
    inputs = []
    for port, each in zip(ports, given, strict=True):
        if not port.type.HasField("tensor_type"):
            raise Misfit(f"its input {port.name} is not a tensor")
        dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type))
        data = (folder / each["file"]).read_bytes()
        inputs.append(Input(port.name, dtype, shape_of(port), data, each["dtype"], each["shape"]))
    return inputs


def decode(inputs: list[Input], notes: list[str]) -> list[Any]:
    """The elements of each input. Inputs of one type were all narrowed alike, if they can be."""
    fitting = [each.fitting_dtypes() for each in inputs]
    elements = []
    for each, dtypes in zip(inputs, fitting, strict=True):
        alike = [
            theirs
            for other, theirs in zip(inputs, fitting, strict=True)
            if other.dtype == each.dtype
        ]
        common = [dtype for dtype in dtypes if all(dtype in theirs for theirs in alike)] or dtypes
        note = f"inputs of {each.dtype} are taken to be {common[0]} in the capture"
        if len(common) > 1 and common[0] != each.dtype and note not in notes:
            notes.append(note)
        elements.append(np.frombuffer(each.data, common[0]).astype(each.dtype))
    return elements


def open_extents(
    inputs: list[Input], counts: list[int], returned: dict[str, int], notes: list[str]
) -> dict[str, int]:
    """The value of each named extent, from the number of elements in each input."""
    known: dict[str, int] = {}

    def unknown(each: Input) -> Counter[str]:
        return Counter(name for name in each.shape if isinstance(name, str) and name not in known)

    def solve(each: Input, count: int) -> bool:
        extents = (known.get(e, 1) if isinstance(e, str) else e for e in each.shape)
        rest = math.prod(extents)
        if len(unknown(each)) != 1 or rest == 0:
            return False
        [(name, times)] = unknown(each).items()
        known[name] = round((count / rest) ** (1 / times))
        return True

    def take_from_reader(each: Input, count: int) -> bool:
        read = each.read_shape or []
        if not unknown(each) or len(read) != len(each.shape) or math.prod(read) != count:
            return False
        pairs = list(zip(each.shape, read, strict=True))
        if any((known.get(e, n) if isinstance(e, str) else e) != n for e, n in pairs):
            return False
        known.update((name, n) for name, n in pairs if isinstance(name, str))
        return True

    def take_from_results(each: Input, _count: int) -> bool:
        found = {name: returned[name] for name in unknown(each) if name in returned}
        known.update(found)
        return bool(found)

    def assume(each: Input, _count: int) -> bool:
        if not unknown(each):
            return False
        name = next(iter(unknown(each)))
        known[name] = 1
        notes.append(f"the capture does not say what the extent {name} is, so it is taken to be 1")
        return True

    steps = (solve, take_from_results, take_from_reader, assume)
    while any(step(*pair) for step in steps for pair in zip(inputs, counts, strict=True)):
        pass
    return known


def feeds(inputs: list[Input], returned: dict[str, int], notes: list[str]) -> dict[str, Any]:
    elements = decode(inputs, notes)
    known = open_extents(inputs, [flat.size for flat in elements], returned, notes)
    arrays = {}
    for each, flat in zip(inputs, elements, strict=True):
        shape = [known[extent] if isinstance(extent, str) else extent for extent in each.shape]
        if math.prod(shape) != flat.size:
            raise each.misfit()
        is_bf16 = flat.dtype == ml_dtypes.bfloat16
        arrays[each.name] = (flat.astype(np.float32) if is_bf16 else flat).reshape(shape)
    return arrays


def subgraphs(node: Any) -> list[Any]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def layer_names(graph: Any, inputs: list[Input]) -> dict[str, str]:
    """The name to give each tensor that depends on an input. The others are weights."""
    varying = {each.name for each in inputs}
    uses = Counter(node.name for node in graph.node)
    uses.update(tensor for node in graph.node for tensor in node.output if tensor != node.name)
    names = {}
    for node in graph.node:
        if subgraphs(node) or not varying.isdisjoint(node.input):
            results = [tensor for tensor in node.output if tensor]
            varying.update(results)
            is_named = node.name and uses[node.name] == 1 and len(results) == 1
            names.update({tensor: node.name if is_named else tensor for tensor in results})
    return names


def widen_bf16(graph: Any) -> Iterator[str]:
    """Turns bf16, in which ONNX Runtime cannot compute, into f32, and yields what it changed."""
    for port in (*graph.input, *graph.output, *graph.value_info):
        if port.type.tensor_type.elem_type == BF16:
            port.type.tensor_type.elem_type = F32
            yield port.name
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name in ("to", "dtype") and attribute.i == BF16:
                attribute.i = F32
                yield node.name
            elif attribute.t.data_type == BF16:
                wide = onnx.numpy_helper.to_array(attribute.t).astype(np.float32)
                attribute.t.CopyFrom(onnx.numpy_helper.from_array(wide))
                yield node.name
        for inner in subgraphs(node):
            yield from widen_bf16(inner)
    # A cast leaves the weights where they are, which may be in a file of any size.
    for tensor in graph.initializer:
        if tensor.data_type == BF16:
            name, tensor.name = tensor.name, f"{tensor.name} as bf16"
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=F32))
            for port in [port for port in graph.input if port.name == name]:
                graph.input.remove(port)
            yield name


def start(model: Any, folder: Path) -> Any:
    options = onnxruntime.SessionOptions()
    # Fusing would round differently from what the graph says.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = FATAL_ONLY
    weights_folder = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(weights_folder, str(folder))
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def main(path: str, request: str, layers: str, notes_path: str) -> None:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    notes: list[str] = []
    call = json.loads(Path(request).read_text("utf-8"))
    inputs = arguments(model.graph, call["inputs"], Path(request).parent)
    arrays = feeds(inputs, returned_extents(model.graph, call["result_shapes"]), notes)
    names = layer_names(model.graph, inputs)
    if list(widen_bf16(model.graph)):
        notes.append("ONNX Runtime cannot compute in bf16, so it ran the model in f32")
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))

    session = start(model, Path(path).parent)
    tensors = [result.name for result in session.get_outputs() if result.type in NUMPY_TYPES]
    if not tensors:
        sys.exit("no node of the model computes a tensor from its inputs")
    if left_out := len(names) - len(tensors):
        notes.append(f"results that are not tensors of NumPy's numbers are left out: {left_out}")
    # Unlike `numpy.savez`, this takes any name.
    with zipfile.ZipFile(layers, "w") as archive:
        for tensor, array in zip(tensors, session.run(tensors, arrays), strict=True):
            with archive.open(f"{names[tensor]}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    Path(notes_path).write_text(json.dumps(notes), "utf-8")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)
