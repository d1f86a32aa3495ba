"""Open, record, run and check IREE captures, with tensors as NumPy arrays."""

from . import _native, _process, reference, testing
from ._capture import Capture, open
from ._check import Check
from ._common import Place
from ._comparison import Comparison
from ._dispatches import Dispatch
from ._errors import CaptureWarning, Error
from ._hash import fingerprint, hash_each
from ._inspect import Inspection, inspect
from ._layers import LayerComparison
from ._profile import Profile, ProfileComparison
from ._record import record
from ._recording import recording
from ._tensor import Run, Tensor
from ._trace import Trace, TracedDispatch
from ._verification import Verification

__version__: str = _native.VERSION

__all__ = [
    "Capture",
    "CaptureWarning",
    "Check",
    "Comparison",
    "Dispatch",
    "Error",
    "Inspection",
    "LayerComparison",
    "Place",
    "Profile",
    "ProfileComparison",
    "Run",
    "Tensor",
    "Trace",
    "TracedDispatch",
    "Verification",
    "fingerprint",
    "hash_each",
    "inspect",
    "open",
    "record",
    "recording",
    "reference",
    "testing",
]

_process.prepare()
