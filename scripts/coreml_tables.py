"""Derives halscope's tables of Core ML's operations and layers from coremltools.

Run it after changing the pinned version of coremltools. With --check it writes nothing, and fails
if a table is out of date.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import coremltools as ct
from coremltools.converters.mil.mil import input_type, types
from coremltools.converters.mil.mil.ops.registry import SSAOpRegistry
from coremltools.proto import NeuralNetwork_pb2

ROOT = Path(__file__).resolve().parent.parent
CREDIT = f"# Derived from coremltools {ct.__version__} (BSD-3-Clause) by scripts/coreml_tables.py."
OPSETS = {15: ct.target.iOS15, 16: ct.target.iOS16, 17: ct.target.iOS17, 18: ct.target.iOS18}
# The first field of a layer that selects its kind.
FIRST_LAYER_KIND = 100

# Operations that a stored program has, but not coremltools' registry: it writes the first two
# while saving, and only programs for Apple's own compiler have the others.
STORED_ONLY = [
    "write_state\t18\tinput:-:state\tdata:-:any",
    "custom_layer\t15\t*",
    "tensor_buffer_to_tensor\t15\t*",
    "tensor_to_tensor_buffer\t15\t*",
    "circular_buffer_to_tensor\t15\t*",
    "tensor_to_circular_buffer\t15\t*",
    "pixel_buffer_to_tensor\t15\t*",
    "tensor_to_pixel_buffer\t15\t*",
]


class Unset:
    """Stands for an operation while it is asked which of its parameters have defaults."""

    rank, shape, dtype, val = 4, (1, 1, 1, 1), types.fp32, True

    def __getattr__(self, name: str) -> "Unset":
        return self


def defaulted(op: Any) -> set[str]:
    """The optional parameters that coremltools fills in, so that every saved program has them."""
    blank = object.__new__(op)
    for name in op.input_spec.input_types:
        object.__setattr__(blank, name, Unset())
    return {name for name, value in blank.default_inputs().items() if value is not None}


def domain(op: Any, parameter: Any) -> str:
    if not isinstance(parameter, input_type.TensorInputType):
        kinds = {"TupleInputType": "tuple", "ListInputType": "list", "StateInputType": "state"}
        return kinds.get(type(parameter).__name__, "any")
    variable = parameter.type_domain_id
    elements = op.type_domains[variable] if variable else parameter.type_domain
    names = ("string" if it is types.str else types.builtin_to_string(it) for it in elements)
    return (f"{variable}=" if variable else "") + "|".join(sorted(names))


def signature(op: Any) -> list[str]:
    cells, defaults = [], defaulted(op)
    for name, parameter in op.input_spec.input_types.items():
        # These stand for an operation's blocks.
        if name.startswith("_"):
            continue
        flags = "c" * parameter.const + "o" * parameter.optional + "d" * (name in defaults)
        cells.append(f"{name}:{flags or '-'}:{domain(op, parameter)}")
    return cells


def signatures() -> Iterator[str]:
    yield "# operation, first opset, then name:flags:domain for each parameter, or * for any."
    yield "# Flags: c constant, o optional, d filled in by coremltools. T= ties element types."
    for name, versions in sorted(SSAOpRegistry.core_ops.items()):
        previous = None
        for opset, target in OPSETS.items():
            if name.startswith("_") or target not in versions:
                continue
            current = signature(versions[target])
            if current != previous:
                yield "\t".join([name, str(opset), *current])
            previous = current
    yield from STORED_ONLY


def weight_fields(message: Any, path: str) -> Iterator[str]:
    for field in message.fields:
        if field.message_type is None:
            continue
        inner = f"{path}.{field.number}"
        role = {"WeightParams": "weight", "NeuralNetwork": "network"}.get(field.message_type.name)
        if role:
            yield f"{inner}\t{role}\t{field.name}"
        elif below := list(weight_fields(field.message_type, inner)):
            yield from [f"{inner}\tgroup\t{field.name}", *below]


def layers() -> Iterator[str]:
    yield "# The field numbers from a layer to a message, the message's role, and its name."
    for field in NeuralNetwork_pb2.NeuralNetworkLayer.DESCRIPTOR.fields:
        if field.number >= FIRST_LAYER_KIND:
            yield f"{field.number}\tlayer\t{field.name}"
            yield from weight_fields(field.message_type, str(field.number))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    only_check = parser.parse_args().check
    for name, rows in [
        ("crates/ane/src/check/signatures.tsv", signatures()),
        ("crates/artifact/src/apple/mlmodel/layers.tsv", layers()),
    ]:
        path, text = ROOT / name, "\n".join([CREDIT, *rows, ""])
        if not only_check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{name} is out of date: run scripts/coreml_tables.py")


if __name__ == "__main__":
    main()
