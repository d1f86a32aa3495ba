"""From a model and its inputs to a capture."""

from __future__ import annotations

import os
import pathlib
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Names, Path, assignments, names
from ._capture import Capture, open
from ._tensor import NUMPY_TYPES, plain_array

Input: TypeAlias = ArrayLike | Path


def record(
    model: Path,
    inputs: Input | Sequence[Input] = (),
    out: Path | None = None,
    *,
    function: str | None = None,
    parameters: Path | Iterable[Path] | Mapping[str, Path] | None = None,
    device: Names | None = None,
    compiler_flags: Names | None = None,
    ir: Path | None = None,
    force: bool = False,
) -> Capture:
    """Compiles a model, runs it once, and opens a capture that holds the compiler's IR.

    This runs the model's code with your rights. Record only models that you trust.

    Args:
        model: A `.mlir`, `.mlirbc` or `.onnx` file, or a compiled `.vmfb`.
        inputs: The arguments in order, as a list or a tuple, or one alone. Each is an array or a
            PyTorch tensor; a NumPy scalar, for a tensor of no dimensions; a Python number, for a
            scalar argument; the `pathlib.Path` of a `.npy` file; or a string as `--input` takes it,
            such as `"2x2xf32=1,2,3,4"`. Element types are not converted.
        out: Where to write the capture. Without it, the file lasts as long as the object that is
            returned, and `Capture.save` keeps a copy.
        function: The function to call; by default the only one, or `main`.
        parameters: Parameter archives, as `{scope: path}`.
        device: Such as `"cuda"`, which also chooses the target; by default the host's CPU.
        compiler_flags: Flags for `iree-compile`, one in each string.
        ir: The IR of a `.vmfb`: a file or a folder of phases.
        force: Replaces `out` if it exists.

    Raises:
        Error: The inputs do not fit the model, a tool failed, or the run failed before its first
            dispatch. No file is written then. A later failure is a warning, and the capture has
            what was recorded until then.
    """
    # Imported late, as is `shutil`: together they would be a quarter of the package's import time.
    import tempfile

    if not isinstance(model, str | bytes | os.PathLike):
        raise TypeError(
            f"the model must be a file's path, not a {type(model).__name__}; export it first, as "
            "torch.onnx.export does"
        )
    if not isinstance(out, str | bytes | os.PathLike | None):
        raise TypeError(
            "`out` must be a path; give several inputs as a list: record(model, [x, y])"
        )
    if isinstance(inputs, Mapping):
        raise TypeError("inputs go by position; give a list, in the order of the model's arguments")
    if pathlib.Path(model).suffix == ".py":
        raise ValueError("`with halscope.recording(out):` records Python code, as does the command")
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    devices = names(device)
    with tempfile.TemporaryDirectory(prefix=".halscope-") as scratch:
        arguments = {
            "input": [spell(each, number, scratch) for number, each in enumerate(given)],
            "function": function,
            "parameters": assignments(parameters),
            "device": devices,
            "compiler_flags": names(compiler_flags),
            "ir": ir,
            "force": force,
        }

        def record_to(path: Path) -> Capture:
            _native.record(os.fsdecode(model), os.fsdecode(path), arguments)
            return open(path, device=devices)

        if out is not None:
            return record_to(out)
        folder = tempfile.mkdtemp(prefix=".halscope-")
        try:
            capture = record_to(pathlib.Path(folder, f"{pathlib.Path(model).stem}.ireereplay"))
        except BaseException:
            remove(folder, os.getpid())
            raise
    weakref.finalize(capture._file, remove, folder, os.getpid())
    return capture


def remove(folder: str, owner: int) -> None:
    """Removes a temporary capture, unless this is a forked child of the process that made it."""
    import shutil

    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def spell(value: object, number: int, scratch: str) -> str:
    """Returns the `--input` for one argument. An array goes through a file in `scratch`."""
    if isinstance(value, os.PathLike):
        return f"@{os.fsdecode(value)}"
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        return str(int(value) if isinstance(value, bool) else value)
    dtype, array = plain_array(value)
    spelt = _native.tensor_type(f"input {number}", dtype, array.shape)
    if dtype in NUMPY_TYPES.values():
        np.save(path := os.path.join(scratch, f"input-{number}.npy"), array)
        return f"@{path}"
    # A `.npy` file cannot name the types of `ml_dtypes`.
    array.tofile(path := os.path.join(scratch, f"input-{number}.bin"))
    return f"{spelt}=@{path}"
