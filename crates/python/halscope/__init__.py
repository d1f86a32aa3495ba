"""Open, record, run and check IREE captures, with tensors as NumPy arrays."""

from . import _native, _process
from ._errors import CaptureWarning, Error

__version__: str = _native.VERSION

__all__ = [
    "CaptureWarning",
    "Error",
]

_process.prepare()
