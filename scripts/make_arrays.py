"""Writes testdata/arrays/, with NumPy and the other programs that users write such files with."""

from pathlib import Path

import iree.runtime
import ml_dtypes
import numpy as np
import safetensors.numpy

FOLDER = Path(__file__).resolve().parent.parent / "testdata" / "arrays"


def main() -> None:
    counting = np.arange(6).reshape(2, 3)
    arrays = {
        "column_major": np.asfortranarray(counting.astype(">f4")),
        "complex": np.array([1 + 2j, -3j], ">c8"),
        "strings": np.array(["a", "bc"]),
        "records": np.zeros(2, [("shape", "<i4"), ("b", "u1")]),
        "plain": counting.astype("<i2"),
    }
    np.savez(FOLDER / "stored.npz", allow_pickle=False, **arrays)
    np.savez_compressed(FOLDER / "deflated.npz", allow_pickle=False, **arrays)
    safetensors.numpy.save_file(
        {"half": counting.astype(ml_dtypes.bfloat16), "mask": counting > 2},
        FOLDER / "two.safetensors",
    )

    index = iree.runtime.ParameterIndex()
    index.add_buffer("plain", arrays["plain"])
    index.add_splat("halves", np.array([513], "<i2"), 40000)
    index.add_buffer("mask", counting > 2)
    index.add_splat("doubles", np.array([2.0]), 40)
    index.create_archive_file(str(FOLDER / "four.irpa"))

    # For each narrow type, all its codes and then their values.
    with open(FOLDER / "narrow.npy", "wb") as file:
        for name, bits in [
            ("float4_e2m1fn", 4),
            ("float6_e2m3fn", 6),
            ("float6_e3m2fn", 6),
            ("int2", 2),
        ]:
            codes = np.arange(1 << bits, dtype=np.uint8).view(getattr(ml_dtypes, name))
            np.save(file, codes)
            np.save(file, codes.astype(np.float32))


if __name__ == "__main__":
    main()
