"""Writes weight.bin with coremltools, saves what its reader gives back, and prints the offsets."""

import json
import sys
from pathlib import Path

import numpy as np
from coremltools.libmilstoragepython import _BlobStorageReader, _BlobStorageWriter

rng = np.random.default_rng(0)


def values(kind, count):
    if kind == "fp16":
        return rng.normal(size=count).astype(np.float16).view(np.uint16)
    if kind == "float":
        return rng.normal(size=count).astype(np.float32)
    sign, bits = kind.split("int")
    low = 0 if sign else -(2 ** (int(bits) - 1))
    return rng.integers(low, low + 2 ** int(bits), count, dtype=f"{sign}int{max(8, int(bits))}")


folder = Path(sys.argv[1])
path = str(folder / "weight.bin")
writer = _BlobStorageWriter(path)
kinds = [name.split("_")[1] for name in dir(writer) if name.startswith("write_")]
blobs = [
    (kind, getattr(writer, f"write_{kind}_data")(values(kind, count)))
    for kind in kinds
    for count in (1, 7, 64, 1001)
]
del writer

reader = _BlobStorageReader(path)
for index, (kind, offset) in enumerate(blobs):
    array = np.array(getattr(reader, f"read_{kind}_data")(offset))
    np.save(
        folder / f"{index:02}-{kind}.npy",
        array.view(np.float16) if kind == "fp16" else array,
    )
print(json.dumps([offset for _, offset in blobs]))
