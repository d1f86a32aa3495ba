"""Imports an ONNX model for `halscope record`, with IREE's importer.

`iree-import-onnx` prints text, which has two characters for each byte of the weights and drops
the names of the nodes. This writes bytecode instead, whose locations are those that the text would
have had, so the compiler makes the same executable of it. The text is written without its weights.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

try:
    import onnx
    from iree.compiler import ir
    from iree.compiler.extras import onnx_importer
    from iree.compiler.tools.import_onnx.__main__ import load_onnx_model, parse_arguments
except ImportError as error:
    sys.exit(f"{error}; `pip install 'iree-base-compiler[onnx]'` installs what is needed")

OLDEST_OPSET = 17
"""IREE compiles few operations of earlier sets."""

MAX_PRINTED_ELEMENTS = 16


def load(path: str) -> Any:
    """The model with its external data and its inferred shapes, in a set that IREE compiles."""
    opsets = onnx.load(path, load_external_data=False).opset_import
    if any(opset.domain in ("", "ai.onnx") and opset.version < OLDEST_OPSET for opset in opsets):
        try:
            return load_onnx_model(parse_arguments([path, f"--opset-version={OLDEST_OPSET}"]))
        except (RuntimeError, ValueError) as error:
            print(f"cannot convert the model to opset {OLDEST_OPSET}: {error}", file=sys.stderr)
    return load_onnx_model(parse_arguments([path]))


def blocks(operation: Any) -> Iterator[Any]:
    for region in operation.regions:
        yield from region.blocks


def parts(operation: Any) -> Iterator[Any]:
    """All that has a location: the operation, and the arguments and operations within it."""
    yield operation
    for block in blocks(operation):
        yield from block.arguments
        for inner in block.operations:
            yield from parts(inner.operation)


def relocate(module: Any, source: str, source_name: str) -> dict[int, str]:
    """Gives each part its place in `source`, and returns the name of the node on each line."""
    names = {}
    printed = ir.Module.parse(source)
    for part, twin in zip(parts(module), parts(printed.operation), strict=True):
        place = twin.location
        location = ir.Location.file(source_name, place.start_line, place.start_col)
        if isinstance(part, ir.Operation):
            is_node = part.name in ("torch.operator", "func.call")
            if is_node and (name := getattr(part.location, "name_str", "")):
                names[place.start_line] = name
            part.location = location
        else:
            part.set_location(location)
    return names


def describe_input(port: Any) -> dict[str, Any]:
    """Its name and those of its axes. Some exporters call every open axis `?`."""
    axes = [extent.dim_param.strip("?") or None for extent in port.type.tensor_type.shape.dim]
    return {"name": port.name, "axes": axes}


def main(path: str, source_name: str, bytecode: str, source: str, names: str) -> None:
    model = load(path)
    for node in model.graph.node:
        node.name = node.name or next(iter(node.output), "")
    info = onnx_importer.ModelInfo(model)
    with ir.Context() as context:
        module = info.create_module(context=context).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        module.verify()
        text = module.get_asm(
            large_elements_limit=MAX_PRINTED_ELEMENTS, large_resource_limit=0, assume_verified=True
        )
        Path(source).write_text(text, "utf-8")
        nodes = relocate(module, text, source_name)
        inputs = [describe_input(port) for port in info.main_graph.input_map.values()]
        Path(names).write_text(json.dumps({"nodes": nodes, "inputs": inputs}), "utf-8")
        with open(bytecode, "wb") as file:
            module.write_bytecode(file)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
