"""Times the fingerprints of 4 GiB on a GPU, from Python, beside copying it to the host.

Needs PyTorch for CUDA. CuPy and JAX are measured too if they are installed.
"""

import hashlib
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

import halscope

SIZE = 4 << 30
TURNS = 15


def report(turns: int, contenders: dict[str, Callable[[], object]]) -> None:
    """Prints the median of each, after a turn to warm up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + turns):
        for name, work in contenders.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    for name, (_, *timed) in times.items():
        median = statistics.median(timed)
        print(f"{name:40}{median * 1e3:10.2f} ms{SIZE / median / 1e9:10.2f} GB/s")


def main() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    print(torch.cuda.get_device_name())
    whole = torch.randn(SIZE // 2, dtype=torch.bfloat16, device="cuda").view(torch.uint8)
    tensors = [part.clone() for part in whole.chunk(256)]
    pinned = torch.empty(SIZE, dtype=torch.uint8, pin_memory=True).copy_(whole)
    expected = halscope.fingerprint(pinned.chunk(256))

    alike: dict[str, list[object]] = {"PyTorch": list(tensors)}
    for name, module in ("CuPy", "cupy"), ("JAX", "jax.numpy"):
        if importlib.util.find_spec(name.lower()):
            alike[name] = list(map(importlib.import_module(module).from_dlpack, tensors))
    inputs: dict[str, object] = {}
    for name, parts in alike.items():
        state = {f"layer.{index}": part for index, part in enumerate(parts)}
        assert tuple(halscope.fingerprint(state).values()) == expected
        inputs[f"256 tensors of {name}"] = state
    inputs |= {"One tensor": whole, "4,096 tensors": whole.chunk(4096)}

    ours = {name: partial(halscope.fingerprint, x) for name, x in inputs.items()}
    report(TURNS, {"Peer: a pinned copy to the host": lambda: pinned.copy_(whole), **ours})

    # Above, each call finds the caches cold and its threads asleep.
    report(TURNS, {"256 tensors of PyTorch, back to back": ours["256 tensors of PyTorch"]})

    def by_sha256() -> list[str]:
        return [hashlib.sha256(tensor.cpu().numpy()).hexdigest() for tensor in tensors]

    report(1, {"Peer: .cpu() and SHA-256": by_sha256})


if __name__ == "__main__":
    main()
