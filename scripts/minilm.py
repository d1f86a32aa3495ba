"""Records the captures of all-MiniLM-L6-v2 that the benchmarks read, about 1.2 GB in all.

Run it with the interpreter in .tools/venv, after installing `onnx` and `huggingface_hub` there.
The one optional argument is the folder to fill, `target/bench-data` by default.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS = 128
SENTENCE = "[CLS] which dispatch went wrong first ? [SEP]"
INPUTS = ("ids", "mask", "types")


def iree(tool: str, flags: str) -> None:
    subprocess.run([Path(sys.executable).with_name(f"iree-{tool}"), *flags.split()], check=True)


def write_model() -> None:
    """Fixes the batch and sequence lengths, so that every kernel has static shapes."""
    model = onnx.load(hf_hub_download(MODEL, "onnx/model.onnx"))
    for port in (*model.graph.input, *model.graph.output):
        batch, sequence = port.type.tensor_type.shape.dim[:2]
        batch.dim_value, sequence.dim_value = 1, TOKENS
    onnx.save(model, "static.onnx")


def write_inputs() -> None:
    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text("utf-8"))
    words = [tokenizer["model"]["vocab"][word] for word in SENTENCE.split()]
    for name, values in zip(INPUTS, (words, [1] * len(words), [0]), strict=True):
        np.save(name, np.array([values + [0] * (TOKENS - len(values))], np.int64))


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "target/bench-data")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    write_model()
    write_inputs()

    external = "--externalize-params --save-params-to minilm.irpa"
    cpu = "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu"
    for name, flags in (("inline", ""), ("minilm", external)):
        iree("import-onnx", f"static.onnx --opset-version 17 {flags} -o {name}.mlir")
        iree("compile", f"{name}.mlir {cpu} --iree-llvmcpu-target-cpu=host -o {name}.vmfb")

    inputs = " ".join(f"--input=@{name}.npy" for name in INPUTS)
    run = f"--device=local-task --function=torch_jit {inputs} --output=@output.npy"
    weights = "--module=minilm.vmfb --parameters=model=minilm.irpa"
    for name, flags in (
        ("minilm", weights),
        ("minilm-ranges", f"{weights} --device_replay_file_policy=capture-ranges"),
        ("minilm-all", f"{weights} --device_replay_file_policy=capture-all"),
        ("minilm-inline", "--module=inline.vmfb"),
    ):
        iree("run-module", f"{run} {flags} --device_replay_output={name}.ireereplay")


if __name__ == "__main__":
    main()
