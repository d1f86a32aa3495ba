"""Checks traced tensors against ONNX Runtime's: `check.py LAYERS.npz FOLDER`.

FOLDER holds what `halscope trace --save` wrote. This prints, as JSON, the names of the tensors that
are some node's result (`matched`), that hold a node's values in an order that no transposition
explains (`scrambled`), and that are neither (`unmatched`), such as a sum before its division.
"""

import json
import sys
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np
from graph import Array


def agree(ours: Array, theirs: Array, tolerance: float) -> bool:
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return bool(np.allclose(ours.ravel(), theirs.ravel(), rtol=0, atol=tolerance * scale))


def judge(tensor: Array, layers: list[Array]) -> str:
    tolerance = {"float32": 1e-4, "float16": 1e-2}.get(tensor.dtype.name, 0.02)
    ours = tensor.squeeze().astype(np.float64)
    ordered = np.sort(ours, axis=None)
    verdict = "unmatched"
    for layer in layers:
        theirs = layer.squeeze().astype(np.float64)
        if not agree(ordered, np.sort(theirs, axis=None), tolerance):
            continue
        for one, other in ((ours, theirs), (theirs, ours)):
            orders = permutations(range(one.ndim))
            if any(agree(one.transpose(order), other, tolerance) for order in orders):
                return "matched"
        # With a loose tolerance, unrelated tensors can have the same distribution.
        if agree(ordered, np.sort(theirs, axis=None), 1e-5):
            verdict = "scrambled"
    return verdict


def main() -> None:
    by_size = defaultdict(list)
    for layer in np.load(sys.argv[1]).values():
        by_size[layer.size].append(layer)
    names: dict[str, list[str]] = {"matched": [], "scrambled": [], "unmatched": []}
    for path in sorted(Path(sys.argv[2]).glob("*.npy")):
        tensor = np.load(path)
        names[judge(tensor, by_size[tensor.size])].append(path.name)
    print(json.dumps(names))


if __name__ == "__main__":
    main()
