"""Writes the models in testdata/coreml/ that show what a model can say of itself."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import get_new_symbol
from coremltools.models import datatypes, neural_network

FOLDER = Path(__file__).resolve().parent.parent / "testdata" / "coreml"
IMAGE = (1, 3, 24, 32)


def counting(*shape: int, start: int = 0) -> Any:
    return np.arange(start, start + np.prod(shape), dtype=np.float32).reshape(shape)


def convert(body: Any, shape: tuple[Any, ...], **interface: Any) -> Any:
    program = mb.program([mb.TensorSpec(shape)], opset_version=ct.target.iOS18)(body)
    return ct.convert(
        program, minimum_deployment_target=ct.target.iOS18, skip_model_load=True, **interface
    )


def flexible(shape: Any) -> Any:
    inputs = [ct.TensorType("x", shape)]
    return convert(lambda x: mb.relu(x=x, name="y"), (1, get_new_symbol(), 16), inputs=inputs)


def image() -> Any:
    model = convert(lambda x: mb.relu(x=x, name="y"), IMAGE, inputs=[ct.ImageType("x", IMAGE)])
    # The converter makes images of outputs only for models from other frameworks.
    spec = model.get_spec()
    spec.description.output[0].type.CopyFrom(spec.description.input[0].type)
    return ct.models.MLModel(spec, weights_dir=model.weights_dir, skip_model_load=True)


def save_functions(path: Path) -> None:
    """Three functions, of which the first two share their weight."""
    functions = ct.utils.MultiFunctionDescriptor()
    with tempfile.TemporaryDirectory() as scratch:
        for name, start in [("prefill", 0), ("infer", 0), ("other", 1)]:
            weight, part = counting(16, 8, start=start), f"{scratch}/{name}.mlpackage"
            convert(lambda x: mb.matmul(x=x, y=weight, name="y"), (1, 16)).save(part)  # noqa: B023
            functions.add_function(part, "main", name)
        functions.default_function_name = "infer"
        ct.utils.save_multifunction(functions, str(path))


def save_network(path: Path) -> None:
    builder = neural_network.NeuralNetworkBuilder(
        [("x", datatypes.Array(*IMAGE[1:]))], [("y", datatypes.Array(5))]
    )
    kernel = counting(1, 2, 3, 4)  # Height, width, inputs, outputs.
    builder.add_convolution(
        "conv", 3, 4, 1, 2, 1, 1, "same", 1, kernel, counting(4), True, False, None, "x", "c"
    )
    builder.add_pooling("pool", 1, 1, 1, 1, "AVERAGE", "VALID", "c", "p", is_global=True)
    builder.add_inner_product("dense", counting(5, 4), None, 4, 5, False, "p", "y")
    builder.set_pre_processing_parameters(image_input_names=["x"])
    path.write_bytes(builder.spec.SerializeToString())


def save_asset(path: Path) -> None:
    """The members of a Core AI asset, around bytecode of MLIR's own dialects."""
    source = b"func.func @main(%x: f32) -> f32 { return %x : f32 }"
    command = [str(Path(sys.executable).with_name("iree-opt")), "--emit-bytecode"]
    bytecode = subprocess.run(command, input=source, capture_output=True, check=True).stdout
    path.mkdir()
    (path / "main.mlirb").write_bytes(bytecode)
    (path / "main.hash").write_bytes(hashlib.sha256(bytecode).digest())
    metadata = {"assetVersion": "2.0", "producer": "make_coreml.py"}
    (path / "metadata.json").write_text(json.dumps(metadata) + "\n")


def cleared(name: str) -> Path:
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return FOLDER / name


def main() -> None:
    listed = ct.EnumeratedShapes([(1, 4, 16), (1, 32, 16)], default=(1, 4, 16))
    flexible(listed).save(str(cleared("enum.mlpackage")))
    flexible((1, ct.RangeDim(2, 256, default=5), 16)).save(str(cleared("range.mlpackage")))
    image().save(str(cleared("image.mlpackage")))
    save_functions(cleared("multi.mlpackage"))
    save_network(FOLDER / "nn.mlmodel")
    save_asset(cleared("identity.aimodel"))


if __name__ == "__main__":
    main()
