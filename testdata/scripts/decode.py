"""A decode loop against `iree.runtime`: `decode.py STEPS [LOGITS.npy]`."""

import sys
from pathlib import Path

import iree.compiler
import iree.runtime as rt
import numpy as np


def decode(steps):
    """Returns the logits of each step."""
    code = iree.compiler.compile_file(
        str(Path(__file__).with_name("decoder.mlir")),
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=generic"],
    )
    config = rt.Config("local-task")
    weights = rt.ParameterIndex()
    weights.add_buffer("embedding", np.random.default_rng(0).normal(0, 0.3, (16, 32)).astype("f4"))
    _, decoder = rt.load_vm_modules(
        rt.create_io_parameters_module(config.vm_instance, weights.create_provider(scope="model")),
        rt.VmModule.copy_buffer(config.vm_instance, code),
        config=config,
    )
    token, cache, all_logits = np.array(3, np.int32), np.zeros((512, 32), np.float32), []
    for _ in range(steps):
        cache, logits = decoder.step(token, cache)
        all_logits.append(logits.to_host().copy())
        token[...] = all_logits[-1].argmin()
    return all_logits


if __name__ == "__main__":
    logits = decode(int(sys.argv[1]))
    if sys.argv[2:]:
        np.save(sys.argv[2], logits)
