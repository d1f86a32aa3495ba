"""What each dispatch read and wrote.

Operands are mostly weights, which would make every trace several times slower. So a trace saves
them only once one is asked for: it then starts again, with operands, from the earliest dispatch
that is still held.
"""

from __future__ import annotations

import json
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

from . import _native
from ._answer import Answer, Element
from ._common import DispatchPlace, OutOfRange, RecordedFailure, SourceLine, Span
from ._errors import Error, warn
from ._tensor import Rows, Tensor

LAST_STEP = 2**64 - 1
NOT_REPEATED = (
    "a dispatch wrote other values when it was replayed for its reads; trace(reads=True) takes "
    "both from one replay"
)

AnyTensor = TypeVar("AnyTensor", bound=Tensor)
Replay = Callable[[tuple[int, int]], _native.Trace]
"""Starts the same trace again, with operands, for a half-open range of steps."""


class Read(Tensor):
    """An operand of a dispatch, as it was before the dispatch ran."""

    strides: tuple[int, ...] | None
    """How it lies in its buffer, in elements, unless it is tiled."""
    rows: Rows | None
    """Which rows it is of a larger tensor, if only those were read."""
    parameter: str | None
    """Its name in a parameter archive."""


class Write(Tensor):
    """A tensor that a dispatch wrote."""

    strides: tuple[int, ...] | None
    """How it lies in its buffer, in elements, if the IR says and it is not tiled."""
    rows: Rows | None
    """Which rows it is of a larger tensor, if only those were written."""
    note: str | None
    """What to know before trusting its numbers. The array of a scattered write is flat."""


class Held(Answer):
    """The NaNs or infinities that an operand already held before its dispatch ran."""

    binding: int
    """The index of the binding that the operand lies in."""
    dtype: str
    """The type that it was read as."""
    count: int
    """How many there were."""
    offset: int
    """The first one's offset in the buffer."""


class Origin(Answer):
    """How a NaN or an infinity came about, by the kernel's IR."""

    kind: Literal["operation", "operand", "constant", "kernel", "unknown"]
    """What made it or handed it on, which also says which other attributes have a value."""
    operation: str | None
    """The operation that made it."""
    source_line: SourceLine | None
    """That operation's line."""
    operands: tuple[Element, ...] | None
    """That operation's operands, or the largest terms if it reduces many."""
    terms: int | None
    """How many terms it reduces."""
    by_rounding: bool
    """Whether only the rounding errors of the operands can make it."""
    read: int | None
    """The index of the operand that handed it on."""
    element: tuple[int, ...] | None
    """The coordinates in that operand."""
    expected: Element | None
    """What the IR gives, if the kernel is at fault."""
    reason: str | None
    """Why the cause is unknown."""


class Stop(Answer):
    """The first values that `stop_at` found."""

    at: Literal["nan", "inf", "+inf"]
    """Which kind they are."""
    write: int
    """The index of the write that has them."""
    count: int
    """How many the dispatch wrote."""
    first: tuple[int, ...]
    """The coordinates of the first."""
    bounds: tuple[tuple[int, ...], ...]
    """For each dimension, the half-open range that holds them all."""
    held: tuple[Held, ...]
    """The operands that held such values already. With none, they are born here."""
    source_line: SourceLine | None
    """The dispatch's line, with IR."""
    cause: Origin | None
    """How the first came about, with IR."""


class TracedDispatch(DispatchPlace):
    """One dispatch and its tensors, which outlive the trace."""

    _shown = ("dispatch", "step", "kernel", "writes")

    writes: tuple[Write, ...]
    """The tensors that the IR says it writes. Without IR, those that it changed."""
    unwatched: tuple[Span, ...]
    """If no write was seen: the weights that were not watched, and so may have changed."""
    stop: Stop | None
    """What `stop_at` found, if the trace ends here."""
    out_of_range: OutOfRange | None
    """An index out of range that it uses, which ends a search too."""
    recorded_failure: RecordedFailure | None
    """On the last dispatch: the failed call that ended the recording."""

    @property
    def reads(self) -> tuple[Read, ...] | None:
        """Its operands, or `None` if no IR says what they are.

        Unless the trace has `reads=True`, the first use replays the capture for them.
        """
        if "_reads" not in self.__dict__:
            self.__dict__["_operands"].fetch()
        if "_reads" not in self.__dict__:
            raise Error(f"the search ended before dispatch {self.dispatch} when it was replayed")
        reads: tuple[Read, ...] | None = self.__dict__["_reads"]
        return reads

    def _set_reads(self, line: dict[str, Any], elements: list[_native.Elements]) -> None:
        if "reads" in line:
            self._json["reads"] = line["reads"]
        self.__dict__["_reads"] = (
            tensors(Read, line["reads"], elements) if "reads" in line else None
        )


def tensors(
    cls: type[AnyTensor], summaries: list[dict[str, Any]], elements: list[_native.Elements]
) -> tuple[AnyTensor, ...]:
    """Joins the JSON of each tensor with its elements."""
    pairs = zip(summaries, elements, strict=True)
    return tuple([cls._of(summary, _elements=each) for summary, each in pairs])


class Operands:
    """Fetches the operands of dispatches that were traced without them.

    The dispatches hold this, which holds their trace only weakly, so they keep no runner alive.
    """

    def __init__(self, trace: Trace, replay: Replay) -> None:
        self.trace, self.replay = weakref.ref(trace), replay
        self.waiting: weakref.WeakValueDictionary[int, TracedDispatch]
        self.waiting = weakref.WeakValueDictionary()
        self.lock = threading.Lock()

    def fetch(self) -> None:
        """Serves all waiting dispatches with one replay, with which an open trace then goes on."""
        with self.lock:
            if not (steps := list(self.waiting)):
                return
            trace = self.trace()
            if trace and trace._is_open:
                trace._running = trace._operands = None
                trace._running = self.serve((min(steps), LAST_STEP), trace._next_step - 1)
            else:
                self.serve((min(steps), max(steps) + 1), max(steps))

    def serve(self, within: tuple[int, int], last: int) -> _native.Trace | None:
        """Replays as far as the step `last`, and returns the rest of that replay."""
        replay: _native.Trace | None = self.replay(within)
        try:
            while replay and (item := replay.next()):
                line = json.loads(item[0])
                if dispatch := self.waiting.pop(line["step"], None):
                    dispatch._set_reads(line, item[1])
                    if line["writes"] != dispatch._json["writes"]:
                        warn(NOT_REPEATED)
                if line["step"] == last:
                    return replay
            return None
        finally:
            # A traceback that is kept, as in a notebook, must not keep the runner.
            replay = None


class Trace(Iterator[TracedDispatch]):
    """An iterator over dispatches, with the runner working ahead of it.

    The runner starts with the first item. It ends, and its scratch files go, with the last item,
    on `close`, or when the iterator is dropped.
    """

    def __init__(self, trace: _native.Trace, replay: Replay, defers_reads: bool) -> None:
        self._running: _native.Trace | None = trace
        # This also keeps a temporary capture's file, from which the runner reads.
        self._replay = replay
        self._operands = Operands(self, replay) if defers_reads else None
        self._is_open = True
        self._chosen, self._taken, self._next_step = trace.chosen, 0, 0

    def __next__(self) -> TracedDispatch:
        try:
            if self._is_open and not self._running:
                # The replay for operands was interrupted.
                self._running = self._replay((self._next_step, LAST_STEP))
            if not (item := self._running and self._running.next()):
                raise StopIteration
        except BaseException:
            self.close()
            raise
        text, reads, writes = item
        line = json.loads(text)
        dispatch = TracedDispatch._of(
            line, writes=tensors(Write, line["writes"], writes), _operands=self._operands
        )
        if self._operands:
            with self._operands.lock:
                self._operands.waiting[line["step"]] = dispatch
        else:
            dispatch._set_reads(line, reads)
        if "stop" in line or "out_of_range" in line:
            # Nothing follows the end of a search, so it must not be started again from here.
            self._is_open = False
        self._taken, self._next_step = self._taken + 1, line["step"] + 1
        return dispatch

    def close(self) -> None:
        """Ends the runner and removes its files. The dispatches so far stay usable."""
        self._running, self._is_open = None, False

    def __repr__(self) -> str:
        return f"<Trace at {self._taken:,} of {self._chosen:,} dispatches>"
