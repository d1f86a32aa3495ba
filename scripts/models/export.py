"""Writes models for the tests and benchmarks: `export.py FOLDER NAME...`.

Each gets a folder with `model.onnx`, its inputs `inNN.npy`, and from ONNX Runtime its results
`ortNN.npy` and every node's result in `layers.npz`. Names that start with `small` need no download.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import decoder
import minilm
import ml_dtypes
import numpy as np
import onnx
import oracle
import resnet
from decoder import Decoder
from graph import Network

F16 = np.float16
NETWORKS: dict[str, Callable[[], Network]] = {
    "minilm": minilm.real,
    "decoder": lambda: Decoder(decoder.real()).second_step(),
    "decoder-dynamic": lambda: Decoder(decoder.real(), dynamic=True).second_step(),
    "decoder-f16": lambda: Decoder(decoder.real(), F16).second_step(),
    "decoder-dynamic-f16": lambda: Decoder(decoder.real(), F16, dynamic=True).second_step(),
    "decoder-bf16": lambda: Decoder(decoder.real(), ml_dtypes.bfloat16).second_step(),
    "decoder-epsilon": lambda: Decoder(decoder.real(), odd_epsilon=1e-3).second_step(),
    # A text's first token gets a huge activation, whose square does not fit in f16.
    "decoder-first": lambda: Decoder(decoder.real()).first_step(),
    "decoder-first-f16": lambda: Decoder(decoder.real(), F16, norm_dtype=F16).first_step(),
    "resnet": resnet.real,
    "resnet-int8": lambda: resnet.quantised(resnet.real()),
    "resnet-padding": lambda: resnet.padded_wrongly(resnet.real()),
    "small-decoder": lambda: Decoder(decoder.small()).second_step(),
    "small-decoder-dynamic-f16": lambda: Decoder(decoder.small(), F16, dynamic=True).second_step(),
    "small-decoder-bf16": lambda: Decoder(decoder.small(), ml_dtypes.bfloat16).second_step(),
    "small-decoder-f16": lambda: Decoder(decoder.small(), F16).second_step(),
    "small-decoder-epsilon": lambda: Decoder(decoder.small(), odd_epsilon=1e-3).second_step(),
    "small-decoder-first": lambda: Decoder(decoder.with_outlier(decoder.small())).first_step(),
    "small-decoder-first-f16": lambda: Decoder(
        decoder.with_outlier(decoder.small()), F16, norm_dtype=F16
    ).first_step(),
    "small-resnet": resnet.small,
    "small-resnet-int8": lambda: resnet.quantised(resnet.small()),
    "small-resnet-padding": lambda: resnet.padded_wrongly(resnet.small()),
}


def export(name: str, folder: Path) -> None:
    network = NETWORKS[name]()
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(network.model, folder / "model.onnx")
    for index, array in enumerate(network.inputs.values()):
        np.save(folder / f"in{index:02}.npy", array)
    # ONNX Runtime has no bfloat16 arithmetic on the CPU.
    if not name.endswith("bf16"):
        for index, array in enumerate(oracle.results(network).values()):
            np.save(folder / f"ort{index:02}.npy", array)
        np.savez(folder / "layers.npz", allow_pickle=False, **oracle.layers(network))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        export(name, Path(sys.argv[1], name))
