"""Tensors that NumPy can take, and the results of a run."""

from __future__ import annotations

import functools
import importlib
import io
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._answer import Answer
from ._common import Failure, RecordedFailure, Span

NUMPY_TYPES = {
    "i1": "bool",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}

ML_DTYPES = {
    "bf16": "bfloat16",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E5M2": "float8_e5m2",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
}


@functools.cache
def numpy_type(dtype: str) -> np.dtype[Any] | None:
    """Returns the type whose elements are stored as those of MLIR's `dtype`, if there is one."""
    if dtype in NUMPY_TYPES:
        return np.dtype(NUMPY_TYPES[dtype])
    try:
        name = ML_DTYPES[dtype]
        scalar: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), name)
    except (KeyError, ImportError, AttributeError):
        return None
    return np.dtype(scalar)


def plain_array(value: Any) -> tuple[str, NDArray[Any]]:
    """Returns the name of a user's element type, and the elements in row-major, native order."""
    torch, name = sys.modules.get("torch"), None
    if torch and isinstance(value, torch.Tensor):
        # PyTorch has the names of `ml_dtypes`, but gives NumPy those types only as bits.
        if (own := str(value.dtype).removeprefix("torch.")) in ML_DTYPES.values():
            name, value = own, value.view(getattr(torch, f"int{8 * value.element_size()}"))
        value = value.numpy(force=True)
    array = np.asarray(value)
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return name or array.dtype.name, array.astype(native, order="C", copy=False)


class Rows(Answer):
    """Which rows of a larger tensor an index tensor chose."""

    of: tuple[int, ...]
    """The whole tensor's shape."""
    dimension: int
    """The first of the dimensions that are indexed."""
    indices: tuple[tuple[int, ...], ...]
    """Each row's coordinates along those dimensions."""


class Tensor(Span):
    """A tensor's type, statistics and elements. `np.asarray(tensor)` gives the elements.

    The array is read-only, has the logical shape however the device laid it out, and outlives the
    capture. Elements that are stored in row-major order are not copied.

    `bf16` and the 8-bit floats have the types of `ml_dtypes`. Without that package they are widened
    to `float32`, which holds every value exactly. So are narrower floats, and packed integers
    become `int8` or `uint8`.
    """

    _shown = ("dtype", "shape", "min", "max", "mean", "nan", "inf")

    dtype: str
    """The element type as MLIR names it, such as `f32`. Its integers are signless."""
    shape: tuple[int, ...]
    """The extents, outermost first."""
    dtype_from: Literal["ir", "given", "name", "values"]
    """What the type and shape rest on. From a kernel's `name` or the `values`, they are guesses."""
    count: int
    """How many elements it has."""
    min: float | None
    """The least finite element, if there is one. Of complex numbers, the least magnitude."""
    max: float | None
    """The greatest, likewise."""
    mean: float | None
    """The mean, likewise."""
    nan: int
    """How many elements are NaN."""
    inf: int
    """How many are infinite."""
    zero: int
    """How many are zero."""
    fingerprint: str
    """The fingerprint of its bytes, in hex."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        elements: _native.Elements = self.__dict__["_elements"]
        stored = numpy_type(self.dtype)
        if stored is None:
            array: NDArray[Any] = np.load(io.BytesIO(elements.npy()))
            array.flags.writeable = False
        else:
            array = np.asarray(elements).view(stored).reshape(elements.shape)
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __repr__(self) -> str:
        guess = "" if self.dtype_from == "ir" else f", dtype_from={self.dtype_from!r}"
        return f"{super().__repr__()[:-1]}{guess})"


class Result(Tensor):
    """A tensor that the host read back."""

    index: int
    """Its place among the results."""
    step: int
    """The step that reads it."""


class Run(Answer, Sequence[Result]):
    """The results of a replay, as a sequence: `run[-1]` is the last."""

    _shown = ("devices", "results")

    devices: tuple[str, ...]
    """The devices that it ran on."""
    results: tuple[Result, ...]
    """What the host read back, in order."""
    failure: Failure | None
    """`None`: a replay that ends early raises `Error`, lest another result pass for the last."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended the recording, after which results may be missing."""

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Result, ...]: ...
    def __getitem__(self, index: int | slice) -> Result | tuple[Result, ...]:
        try:
            return self.results[index]
        except IndexError:
            raise IndexError(
                f"there is no result {index}; the host reads back {len(self)} in this capture"
            ) from None

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)
