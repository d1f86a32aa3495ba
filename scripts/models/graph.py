"""A short way to write an ONNX graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Array = npt.NDArray[Any]
Arrays = Mapping[str, Array]


@dataclass
class Network:
    """A model, and the inputs to run it on, in the order of its arguments."""

    model: onnx.ModelProto
    inputs: Arrays


class Graph:
    """Collects nodes. Each is named after `scope`, as a framework's exporter would name it."""

    def __init__(self) -> None:
        self.scope = ""
        self.proto = helper.make_graph([], "main", [], [])

    def input(self, name: str, dtype: npt.DTypeLike, shape: Sequence[int | str]) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, value: npt.ArrayLike, dtype: npt.DTypeLike = np.int64) -> str:
        name = f"{self.scope}.constant{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def node(self, operation: str, *operands: str, **attributes: Any) -> str:
        name = f"{self.scope}/{operation}_{len(self.proto.node)}"
        self.proto.node.append(helper.make_node(operation, operands, [name], name, **attributes))
        return name

    def cast(self, value: str, dtype: npt.DTypeLike) -> str:
        return self.node("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def finish(self, results: Sequence[str]) -> onnx.ModelProto:
        self.proto.output.extend(helper.make_empty_tensor_value_info(name) for name in results)
        model = helper.make_model(self.proto, opset_imports=[helper.make_opsetid("", 17)])
        model.ir_version = 9
        return onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
