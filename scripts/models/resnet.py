"""A residual convolution network: ResNet-18, or a small seeded one, in f32 or quantised to int8."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from graph import Array, Arrays, Graph, Network
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from safetensors.numpy import load_file

MODEL = "timm/resnet18.a1_in1k"
# The convolution whose padding an export can get wrong.
ODD_CONVOLUTION = "layer2.0.conv1"


def real() -> Network:
    return export(load_file(hf_hub_download(MODEL, "model.safetensors")), side=224)


def small() -> Network:
    random = np.random.default_rng(0)
    weights = {"fc.weight": random.normal(size=(10, 16)), "fc.bias": random.normal(size=10)}
    for convolution, norm, shape in (
        ("conv1", "bn1", (8, 3, 7, 7)),
        ("layer1.0.conv1", "layer1.0.bn1", (8, 8, 3, 3)),
        ("layer1.0.conv2", "layer1.0.bn2", (8, 8, 3, 3)),
        ("layer2.0.conv1", "layer2.0.bn1", (16, 8, 3, 3)),
        ("layer2.0.conv2", "layer2.0.bn2", (16, 16, 3, 3)),
        ("layer2.0.downsample.0", "layer2.0.downsample.1", (16, 8, 1, 1)),
    ):
        weights[f"{convolution}.weight"] = random.normal(0, 0.15, shape)
        for name in ("weight", "running_var"):
            weights[f"{norm}.{name}"] = random.uniform(0.5, 1.5, shape[0])
        for name in ("bias", "running_mean"):
            weights[f"{norm}.{name}"] = random.normal(0, 0.1, shape[0])
    return export(weights, side=32)


def export(weights: Arrays, side: int) -> Network:
    g = Graph()

    def convolve(x: str, module: str, norm: str, stride: int) -> str:
        """The batch normalisation is folded into the weights, as exporters do."""
        g.scope, kernel = module, weights[f"{module}.weight"]
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        folded = (g.constant(a, np.float32) for a in (kernel * scale[:, None, None, None], bias))
        return g.node("Conv", x, *folded, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)

    x = g.input("image", np.float32, [1, 3, side, side])
    x = g.node("Relu", convolve(x, "conv1", "bn1", stride=2))
    x = g.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    suffix = ".conv1.weight"
    for block in sorted(name.removesuffix(suffix) for name in weights if name.endswith(suffix)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = g.node("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", stride=1)
        if shrinks:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride=2)
        x = g.node("Relu", g.node("Add", x, y))
    g.scope = "fc"
    x = g.node("Flatten", g.node("GlobalAveragePool", x))
    linear = (g.constant(weights[f"fc.{name}"], np.float32) for name in ("weight", "bias"))
    model = g.finish([g.node("Gemm", x, *linear, transB=1)])
    image = np.random.default_rng(1).standard_normal((1, 3, side, side), np.float32)
    return Network(model, {"image": image})


def padded_wrongly(network: Network) -> Network:
    """Pads one convolution after its input only, as TensorFlow would. No shape changes."""
    [node] = (n for n in network.model.graph.node if n.name.startswith(f"{ODD_CONVOLUTION}/Conv"))
    [pads] = (attribute for attribute in node.attribute if attribute.name == "pads")
    pads.ints[:] = [0, 0, 1, 1]
    return network


def quantised(network: Network) -> Network:
    """ONNX Runtime's static quantisation, calibrated on the network's own input."""
    batches = iter([dict(network.inputs)])

    class Calibration:
        def get_next(self) -> dict[str, Array] | None:
            return next(batches, None)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantization.quantize_static(network.model, path, Calibration())
        return Network(onnx.load(path), network.inputs)
