"""Fingerprints and batch hashes of whatever holds bytes, on the CPU or a GPU."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._spans import Span, SpanFinder

_Key = TypeVar("_Key")
_DIGEST_SIZE = 32


@overload
def fingerprint(x: Mapping[_Key, Any]) -> dict[_Key, Any]: ...  # type: ignore[overload-overlap]
@overload
def fingerprint(x: list[Any]) -> list[Any]: ...  # type: ignore[overload-overlap]
@overload
def fingerprint(x: tuple[Any, ...]) -> tuple[Any, ...]: ...  # type: ignore[overload-overlap]
@overload
def fingerprint(x: object) -> str: ...
def fingerprint(x: object) -> object:
    """The fingerprint of a tensor in hex, as `halscope hash --tree --tensors` prints it.

    `x` is bytes-like, a NumPy array, or a DLPack tensor (PyTorch, CuPy, JAX) on the CPU or a CUDA
    GPU. Lists, tuples and dicts of those, such as a `state_dict`, give the same structure of
    digests, much sooner than a call for each.

    The digest covers the bytes, little-endian and in row-major order, but not the type or shape.
    They are hashed where they lie, after the work queued on their library's current stream. NumPy
    and PyTorch views in another order are copied first, and those of other libraries are refused.
    """
    spans: list[Span] = []
    arrange = _gather(x, (), SpanFinder(), spans)
    return arrange(iter(_native.fingerprint(spans)))


def hash_each(x: object, record_size: int) -> NDArray[np.uint8]:
    """BLAKE2b-256 of each `record_size` bytes of `x`, as `halscope hash --each` writes them.

    `x` is one tensor of any kind that `fingerprint` takes, and is hashed on its own device. The
    answer is on the CPU, with a row of 32 bytes for each record.
    """
    if operator.index(record_size) < 1:
        raise ValueError(f"record_size must be at least 1, not {record_size}")
    finder = SpanFinder()
    records = finder.find(x)
    _, _, size, _ = records
    digests = np.empty((size // record_size, _DIGEST_SIZE), np.uint8)
    _native.hash_each(records, record_size, finder.find(digests))
    return digests


def _gather(
    x: object, path: tuple[object, ...], finder: SpanFinder, spans: list[Span]
) -> Callable[[Iterator[str]], object]:
    """Adds the tensors of `x` to `spans`. Returns what puts their digests in the same structure."""
    if isinstance(x, (list, tuple)):
        items = [_gather(item, (*path, index), finder, spans) for index, item in enumerate(x)]
        make: Any = list if isinstance(x, list) else getattr(x, "_make", tuple)
        return lambda digests: make(arrange(digests) for arrange in items)
    if isinstance(x, Mapping):
        values = {key: _gather(item, (*path, key), finder, spans) for key, item in x.items()}
        return lambda digests: {key: arrange(digests) for key, arrange in values.items()}
    spans.append(finder.find(x, path))
    return next
