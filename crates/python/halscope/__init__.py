"""Open, record, run and check IREE captures, with tensors as NumPy arrays."""

from . import _native, _process
from ._errors import CaptureWarning, Error
from ._hash import fingerprint, hash_each
from ._recording import recording

__version__: str = _native.VERSION

__all__ = [
    "CaptureWarning",
    "Error",
    "fingerprint",
    "hash_each",
    "recording",
]

_process.prepare()
