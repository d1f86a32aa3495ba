"""Finds where the row-major bytes of another library's tensor lie.

The risk is a digest of the wrong bytes. Memory may hold a tensor in another order, or hold values
that are yet to be conjugated, negated or written, or the tensor may have no memory of its own.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _native

# What keeps the bytes alive, their address and size, and on a GPU its index and the writing stream.
Span = tuple[object, int, int, tuple[int, int] | None]

# DLPack's numbers for plain and pinned memory, for CUDA's own and managed memory, and for CUDA's
# legacy default stream.
_ON_HOST = (1, 3)
_ON_CUDA = (2, 13)
_DEFAULT_STREAM = 1


class SpanFinder:
    """Serves one call, during which the current streams stay the same."""

    def __init__(self) -> None:
        self._torch: Any = sys.modules.get("torch")
        self._torch_streams: dict[int, tuple[int, int]] = {}

    def find(self, x: Any, path: tuple[object, ...] = ()) -> Span:
        """The bytes of `x`. An error names it by `path`, the keys that lead to it."""
        try:
            if self._torch and isinstance(x, self._torch.Tensor):
                return self._of_torch(x)
            if isinstance(x, (np.ndarray, np.generic)):
                return _of_array(np.asarray(x))
            if hasattr(x, "__dlpack__"):
                return _of_dlpack(x)
            if hasattr(x, "__array__") or hasattr(x, "__array_interface__"):
                return _of_array(np.asarray(x))
            return _of_buffer(x)
        except (TypeError, ValueError, BufferError) as error:
            place = "".join(f"[{key!r}]" for key in path)
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"cannot hash x{place}: {error}") from None

    def _of_torch(self, tensor: Any) -> Span:
        """PyTorch's `__dlpack__` refuses parameters and all GPUs but the current one, ignores a
        pending negation, and takes about as long as hashing 10 MB."""
        torch = self._torch
        if tensor.layout is not torch.strided or tensor.is_nested:
            raise ValueError("it is sparse or nested; pass its to_dense() or unbind()")
        if tensor.is_quantized:
            raise ValueError("it is quantized; pass its int_repr() or dequantize()")
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise ValueError(
                f"a {type(tensor).__name__} wraps other tensors; pass those, as to_local() gives"
            )
        if not tensor.untyped_storage().data_ptr() and tensor.numel():
            raise ValueError("it has a shape but no memory; load or gather it first")
        if not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg():
            tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()

        gpu = None
        if tensor.is_cuda:
            index = tensor.get_device()
            if index not in self._torch_streams:
                self._torch_streams[index] = index, torch.cuda.current_stream(index).cuda_stream
            gpu = self._torch_streams[index]
        elif not tensor.is_cpu:
            raise ValueError(f"it is on {tensor.device}, not the CPU or CUDA; pass its cpu()")
        elif torch.cuda.is_initialized() and tensor.is_pinned():
            # A non-blocking copy may still be filling it.
            torch.cuda.current_stream().synchronize()
        return tensor, tensor.data_ptr(), tensor.nbytes, gpu


def _of_array(array: np.ndarray[Any, Any]) -> Span:
    if array.dtype.hasobject:
        raise TypeError(f"an array of {array.dtype} holds pointers; convert it with astype()")
    if not (array.flags.c_contiguous and array.dtype.isnative):
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("<")
        # A copy skips the padding between fields, so it must start as zeros.
        copy = np.zeros(array.shape, dtype)
        copy[...] = array
        array = copy
    return array, array.ctypes.data, array.nbytes, None


def _of_buffer(x: Any) -> Span:
    try:
        view = memoryview(x)
    except TypeError:
        raise TypeError(f"expected bytes, an array or a tensor, not {type(x).__name__}") from None
    return _of_array(np.frombuffer(view if view.c_contiguous else view.tobytes(), np.uint8))


def _of_dlpack(tensor: Any) -> Span:
    device, index = tensor.__dlpack_device__()
    if device not in _ON_HOST + _ON_CUDA:
        raise ValueError(f"it is on DLPack device {device}, not the CPU or CUDA; copy it to one")
    # The owner makes the stream that we name wait for its own.
    stream = _DEFAULT_STREAM if device in _ON_CUDA else None
    try:
        capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # This is how a library from before DLPack 1.0 answers.
        capsule = tensor.__dlpack__(stream=stream)
    address, size = _native.dlpack_span(capsule)
    return capsule, address, size, (index, stream) if stream else None
