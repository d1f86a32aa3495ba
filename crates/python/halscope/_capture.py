"""An open capture, and the questions that it answers."""

from __future__ import annotations

import json
import os
import pathlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Index, Indices, Names, Path, assignments, index, names, selector
from ._check import Check
from ._comparison import Comparison
from ._dispatches import Dispatches
from ._errors import Error, safe
from ._layers import LayerComparison
from ._profile import Profile, ProfileComparison
from ._tensor import Result, Run, plain_array
from ._trace import Trace, tensors
from ._verification import Verification

Denied = Literal["suspect", "unchecked"]
Sought = Literal["nan", "inf", "+inf"]
Reference: TypeAlias = Path | Mapping[str, ArrayLike]


class File:
    """A capture's mapped file. Whatever reads from the file keeps this object alive."""

    def __init__(self, path: Path, runner: dict[str, Any], **options: Any) -> None:
        # It must still be found after a change of the working folder.
        self.path = pathlib.Path(os.fsdecode(path)).absolute()
        self.runner = runner
        self._native = _native.Capture(self.path, runner=runner, **options)
        self._status = self.path.stat()

    def native(self) -> _native.Capture:
        """Returns the session, unless its bytes have changed: reading them could crash Python."""
        try:
            then, now = self._status, self.path.stat()
        except OSError:
            return self._native
        has_changed = (then.st_size, then.st_mtime_ns) != (now.st_size, now.st_mtime_ns)
        if has_changed and os.path.samestat(then, now) and self.path.is_file():
            raise Error(safe(f"{self.path} has changed since it was opened; open it again"))
        return self._native


class Capture:
    """A recorded run of an IREE program. `open` and `record` make one.

    A capture is a program: `run`, `trace`, `verify`, `compare`, `profile` and `isolate` execute its
    machine code with your rights, in IREE's runner. Run only captures that you trust.

    Any thread may use it. Long calls release the interpreter lock, and Ctrl-C ends the runner and
    removes its files. In a notebook it shows as its report, for which nothing is run.
    """

    __module__ = "halscope"

    def __init__(self, file: File) -> None:
        if not isinstance(file, File):
            raise TypeError("a Capture is made by halscope.open or halscope.record")
        self._file = file
        self._dispatches = Dispatches(file.native)

    @property
    def path(self) -> pathlib.Path:
        """Its file. That of a `record` without `out` lasts as long as this object."""
        return self._file.path

    @property
    def dispatches(self) -> Dispatches:
        """The dispatches in execution order, as a lazy sequence. Nothing is run."""
        return self._dispatches

    def check(self) -> Check:
        """Finds what is wrong with the capture, such as races and overruns, without running it."""
        return Check._of(json.loads(self._file.native().check()))

    def run(self) -> Run:
        """Replays the capture for its results: `np.asarray(capture.run()[-1])` is the last.

        Without IR, their types and shapes are guesses, as each one's `dtype_from` says.

        Raises:
            Error: The capture cannot be run, or the runner died.
        """
        text, elements = _native.run(self._file.native())
        run = json.loads(text)
        return Run._of(run, results=tensors(Result, run["results"], elements))

    def trace(
        self,
        *,
        step: Indices | None = None,
        dispatch: Indices | None = None,
        kernel: Names | None = None,
        scope: Names | None = None,
        upstream_of: Indices | None = None,
        downstream_of: Indices | None = None,
        stop_at: Sought | Iterable[Sought] | None = None,
        reads: bool = False,
    ) -> Trace:
        """Replays the capture lazily, and yields each chosen dispatch with its tensors.

        The first six arguments are the selector. Each takes one value or a list, and they narrow
        each other. Indices count from 0: `7`, `range(10, 20)` or `"10.."`. An answer that names a
        dispatch, such as a `first`, stands for its index of either kind.

        Args:
            step: Indices among the steps.
            dispatch: Indices among the dispatches.
            kernel: A pattern for a kernel's whole name, such as `"*softmax*"`.
            scope: The name of an enclosing scope.
            upstream_of: A step, with those whose data reaches it. This takes IR.
            downstream_of: A step, with those that its data reaches. This takes IR.
            stop_at: Ends at the first dispatch that writes such a value, which then has a `stop`.
            reads: Saves the operands from the start, which takes IR. Otherwise the first use of a
                dispatch's `reads` costs a further replay.

        Raises:
            Error: The capture cannot be run, or the selector matches nothing. If the runner dies,
                the iterator raises it after the dispatches before that.
        """
        chosen = selector(step, dispatch, kernel, scope, upstream_of, downstream_of)
        file, sought = self._file, names(stop_at)

        def replay(within: tuple[int, int]) -> _native.Trace:
            return _native.Trace(file.native(), chosen, True, sought, within)

        trace = _native.Trace(file.native(), chosen, reads, sought, None)
        return Trace(trace, replay, defers_reads=file.native().has_ir and not reads)

    def verify(
        self,
        *,
        step: Indices | None = None,
        dispatch: Indices | None = None,
        kernel: Names | None = None,
        scope: Names | None = None,
        upstream_of: Indices | None = None,
        downstream_of: Indices | None = None,
        deny: Denied | Iterable[Denied] | None = None,
        narrow: str | None = None,
        sample: int | None = None,
    ) -> Verification:
        """Judges each chosen dispatch against its IR, on the operands that it really got.

        Test the answer's `passes`, since the answer itself is always true. Its `first` is the first
        wrong dispatch. In a test, use `halscope.testing.assert_verified`. The selector is that of
        `trace`.

        Args:
            deny: The verdicts that count for `passes` and `first`, besides `wrong`.
            narrow: Also finds the operations that would overflow or vanish in this type: `"f16"`.
            sample: Checks only so many elements of each result, and its edges.

        Raises:
            Error: The capture has no IR or cannot be run, or the runner died before any fault was
                found. After a fault, its death is a warning and the answer's `failure`.
        """
        chosen = selector(step, dispatch, kernel, scope, upstream_of, downstream_of)
        text = _native.verify(self._file.native(), chosen, names(deny), narrow, sample)
        return Verification._of(json.loads(text))

    @overload
    def compare(
        self, other: Capture | Path, *, atol: float | None = None, rtol: float | None = None
    ) -> Comparison: ...
    @overload
    def compare(
        self, *, reference: Reference, atol: float | None = None, rtol: float | None = None
    ) -> LayerComparison: ...
    def compare(
        self,
        other: Capture | Path | None = None,
        *,
        reference: Reference | None = None,
        atol: float | None = None,
        rtol: float | None = None,
    ) -> Comparison | LayerComparison:
        """Runs this capture and finds where it departs from another, or from the framework.

        Test the answer's `agrees`, since the answer itself is always true.

        Args:
            other: Another capture of the program. This one is then the reference, A.
            reference: Instead, the framework's tensors: a `dict` of arrays in the order in which
                they were computed, such as `halscope.reference.torch` gives; a `.npz` or
                `.safetensors` file or a folder of `.npy` files; or a `.onnx` model to run.
            atol: The absolute tolerance. By default it follows the element type.
            rtol: The tolerance relative to the reference's value, which adds to that.

        Raises:
            Error: A capture cannot be run, nothing could be compared, or a runner died before any
                difference. After a difference, its death is a warning and the answer's `failure`.
        """
        a = self._file.native()
        if other is not None and reference is None and not isinstance(other, Mapping):
            b = as_capture(other)._file.native()
            return Comparison._of(json.loads(_native.compare(a, b, atol, rtol)))
        if reference is None or other is not None or isinstance(reference, Capture):
            raise TypeError("give either another capture, or a framework's tensors as reference=")
        if not isinstance(reference, str | bytes | os.PathLike | Mapping):
            raise TypeError(
                f"reference must be a path or a dict of arrays, not a {type(reference).__name__}; "
                "halscope.reference.torch(module, *inputs) makes such a dict"
            )
        layers = (
            named_bytes(reference) if isinstance(reference, Mapping) else os.fsdecode(reference)
        )
        return LayerComparison._of(json.loads(_native.compare_reference(a, layers, atol, rtol)))

    @overload
    def profile(
        self,
        *,
        step: Indices | None = None,
        dispatch: Indices | None = None,
        kernel: Names | None = None,
        scope: Names | None = None,
        upstream_of: Indices | None = None,
        downstream_of: Indices | None = None,
        repeat: int | None = None,
        warm: bool = False,
        peak_gflops: float | None = None,
        peak_gbps: float | None = None,
    ) -> Profile: ...
    @overload
    def profile(
        self, other: Capture | Path, *, repeat: int | None = None, warm: bool = False
    ) -> ProfileComparison: ...
    def profile(
        self,
        other: Capture | Path | None = None,
        *,
        step: Indices | None = None,
        dispatch: Indices | None = None,
        kernel: Names | None = None,
        scope: Names | None = None,
        upstream_of: Indices | None = None,
        downstream_of: Indices | None = None,
        repeat: int | None = None,
        warm: bool = False,
        peak_gflops: float | None = None,
        peak_gbps: float | None = None,
    ) -> Profile | ProfileComparison:
        """Times each dispatch, or finds the kernels that make another capture slower.

        The selector is that of `trace`. It and the peaks are for one capture only.

        Args:
            other: Another capture of the program. This one is then the reference, A.
            repeat: How many turns each is timed in; by default 11, or 7 if they are warm.
            warm: Warm up within each turn on the CPU too, which leaves out first page faults.
            peak_gflops: The device's peak in GFLOP/s. By default it is measured.
            peak_gbps: The peak of its memory in GB/s, likewise.

        Raises:
            Error: A capture cannot be run, the selector matches nothing, or a runner died.
        """
        chosen = selector(step, dispatch, kernel, scope, upstream_of, downstream_of)
        a = self._file.native()
        if other is None:
            text = _native.profile(a, chosen, repeat, warm, peak_gflops, peak_gbps)
            return Profile._of(json.loads(text))
        if any(chosen.values()) or peak_gflops is not None or peak_gbps is not None:
            raise TypeError("the selector and the peaks are for one capture, not two")
        b = as_capture(other)._file.native()
        return ProfileComparison._of(json.loads(_native.profile_against(a, b, repeat, warm)))

    def isolate(self, dispatch: Index, out: Path, *, force: bool = False) -> Capture:
        """Writes a small capture of one dispatch with its real input data, and opens that.

        Args:
            dispatch: Its index in `dispatches`, or an answer that names it, such as a `first`.
            out: Where to write. A name that ends in `.zst` is compressed.
            force: Replaces `out` if it exists.
        """
        chosen = index(dispatch, "dispatch")
        if chosen < 0:
            chosen = self.dispatches[chosen].dispatch
        _native.isolate(self._file.native(), chosen, os.fsdecode(out), force)
        runner = {**self._file.runner, "remap": []}
        if len(runner["device"]) > 1:
            runner["device"] = []
        return Capture(File(out, runner, ir=None, max_decompressed=None))

    def save(self, out: Path, *, force: bool = False) -> None:
        """Writes a copy of the file, whole or not at all.

        Args:
            out: Where to write. A name that ends in `.zst` is compressed.
            force: Replaces `out` if it exists.
        """
        self._file.native().save(os.fsdecode(out), force)

    def __repr__(self) -> str:
        ir = "with" if self._file.native().has_ir else "without"
        return f"<Capture {safe(self.path.name)}: {repr(self.dispatches)[1:-1]}, {ir} IR>"

    def _repr_html_(self) -> str:
        import html

        # Without `allow-same-origin`, the page's scripts cannot reach the notebook.
        page = html.escape(self._file.native().report())
        return (
            f'<iframe title="{html.escape(self.path.name)}" sandbox="allow-scripts" '
            f'style="width: 100%; height: 640px; border: 0" srcdoc="{page}"></iframe>'
        )


def open(
    path: Path,
    *,
    ir: Path | None = None,
    device: Names | None = None,
    timeout: float | None = None,
    remap: Mapping[Any, Path] | None = None,
    scratch_limit: int | None = None,
    max_decompressed: int | None = None,
) -> Capture:
    """Opens a capture, which may be plain, gzip or zstd. Nothing is run.

    Args:
        path: The `.ireereplay` file.
        ir: The compiler's IR, for a capture that holds none: a file or a folder of phases.
        device: Where it is run, such as `"cuda://1"`: one for all its devices, or one for each.
            By default that follows the formats of its executables.
        timeout: Stops a replay that takes more seconds than this.
        remap: Where external files, or folders of them, have moved: `{old: new}`.
        scratch_limit: The most bytes to keep in `TMPDIR`; 2 GiB by default.
        max_decompressed: Refuses a capture that unpacks to more bytes; 8 GiB by default.

    Raises:
        Error: The file is not a capture, or `ir` does not fit it.
    """
    runner = {
        "device": names(device),
        "timeout": timeout,
        "remap": assignments(remap),
        "scratch_limit": scratch_limit,
    }
    return Capture(File(path, runner, ir=ir, max_decompressed=max_decompressed))


def named_bytes(
    arrays: Mapping[str, ArrayLike],
) -> Iterator[tuple[str, str, tuple[int, ...], bytes]]:
    """Yields each array's name, type, shape and bytes."""
    for name, value in arrays.items():
        dtype, array = plain_array(value)
        yield str(name), dtype, array.shape, array.tobytes()


def as_capture(given: Capture | Path) -> Capture:
    """Opens a path, and leaves a capture as it is."""
    return given if isinstance(given, Capture) else open(given)
