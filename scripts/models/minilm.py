"""The sentence encoder all-MiniLM-L6-v2, with fixed lengths so that every shape is static."""

import json
from pathlib import Path

import numpy as np
import onnx
from graph import Network
from huggingface_hub import hf_hub_download

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS = 128
SENTENCE = "[CLS] which dispatch went wrong first ? [SEP]"


def real() -> Network:
    model = onnx.load(hf_hub_download(MODEL, "onnx/model.onnx"))
    for port in (*model.graph.input, *model.graph.output):
        batch, sequence = port.type.tensor_type.shape.dim[:2]
        batch.dim_value, sequence.dim_value = 1, TOKENS

    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text("utf-8"))
    words = [tokenizer["model"]["vocab"][word] for word in SENTENCE.split()]
    inputs = {
        port.name: np.array([values + [0] * (TOKENS - len(values))], np.int64)
        for port, values in zip(model.graph.input, (words, [1] * len(words), [0]), strict=True)
    }
    return Network(onnx.version_converter.convert_version(model, 17), inputs)
