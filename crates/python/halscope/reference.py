"""The tensors that a framework computes, to compare a capture with."""

from __future__ import annotations

import dataclasses
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

__all__ = ["torch"]

# `numpy.savez(path, **layers)` would take these for its own arguments.
_RESERVED_NAMES = ("file", "allow_pickle")


def torch(module: Any, /, *inputs: Any, **keywords: Any) -> dict[str, npt.NDArray[Any]]:
    """Calls a `torch.nn.Module`, and returns what each module within it returned, in that order.

    The result suits `Capture.compare(reference=layers)` and `numpy.savez(path, **layers)`. It
    starts with the arguments, as `input[0]` or `input[mask]`, and ends with `output`. The names
    between are those of `named_modules()`: `relu#2` is a second call, and `attention[0]` is a part
    of a tuple or a dict. Each array is a copy. bf16 and fp8 become float32, which holds them
    exactly.

    Arguments may be NumPy arrays. They, and the module with its buffers, are left as they were.
    """
    pytorch = _pytorch()
    if not isinstance(module, pytorch.nn.Module) or isinstance(module, pytorch.jit.ScriptModule):
        raise TypeError(
            f"a torch.nn.Module that takes hooks is needed, not {type(module).__name__}"
        )
    if any(inner.training for inner in module.modules()):
        warnings.warn(
            "the module is in training mode, where dropout and batch normalisation differ from an "
            "export's; call its eval() first",
            stacklevel=2,
        )

    layers: dict[str, npt.NDArray[Any]] = {}
    calls = Counter(_RESERVED_NAMES)

    def keep(name: str, value: Any) -> None:
        calls[name] += 1
        label = name if calls[name] == 1 else f"{name}#{calls[name]}"
        layers.update((part, _to_numpy(tensor)) for part, tensor in _tensors(label, value))

    def hook(name: str, _module: Any, _arguments: Any, result: Any) -> None:
        keep(name, result)

    weights = itertools.chain(module.parameters(), module.buffers())
    device = next((weight.device for weight in weights), None)
    with pytorch.no_grad(), ExitStack() as undo:
        inputs, keywords = _to_torch((inputs, keywords), device)
        keep("input", dict(enumerate(inputs)) | keywords)
        for name, inner in module.named_modules():
            undo.callback(inner.register_forward_hook(partial(hook, name or "output")).remove)
        # The fast path of PyTorch's transformer drops padded tokens, which an export computes.
        attention = pytorch.backends.mha
        undo.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        # Running statistics and caches are updated in copies.
        buffers = {name: buffer.clone() for name, buffer in module.named_buffers()}
        pytorch.func.functional_call(module, buffers, inputs, keywords)
    return layers


def _pytorch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise ImportError(f"{error}; `pip install 'halscope[torch]'` installs it") from error
    return torch


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The tensors anywhere in `value`, each with its name."""
    if isinstance(value, _pytorch().Tensor):
        yield name, value
    elif isinstance(value, Mapping):
        for key, part in value.items():
            yield from _tensors(f"{name}[{key}]", part)
    elif isinstance(value, (tuple, list)):
        yield from _tensors(name, dict(enumerate(value)))
    elif dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        yield from _tensors(name, {it.name: getattr(value, it.name, None) for it in fields})


def _to_numpy(tensor: Any) -> npt.NDArray[Any]:
    """A copy, since a later operation may work in place."""
    pytorch = _pytorch()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    elif tensor.is_floating_point() and tensor.dtype not in (pytorch.float16, pytorch.float64):
        tensor = tensor.float()
    return np.array(tensor.to_dense().numpy(force=True), order="C")


def _to_torch(value: Any, device: Any) -> Any:
    """`value` with a new tensor for each tensor and array, since a module may work in place."""
    pytorch = _pytorch()
    if isinstance(value, pytorch.Tensor):
        return value.clone()
    if isinstance(value, np.ndarray):
        # PyTorch takes the types of `ml_dtypes` only as bits, but has the same names for them.
        if value.dtype.name.startswith(("bfloat", "float8")):
            bits = _to_torch(value.view(f"i{value.itemsize}"), device)
            return bits.view(getattr(pytorch, value.dtype.name))
        return pytorch.from_numpy(value.copy()).to(device)
    if type(value) in (tuple, list):
        return type(value)(_to_torch(part, device) for part in value)
    if type(value) is dict:
        return {key: _to_torch(part, device) for key, part in value.items()}
    return value
