"""The answer of `verify`."""

from __future__ import annotations

from typing import Literal

from ._answer import Answer, Element
from ._common import DispatchPlace, Failure, OutOfRange, Place, RecordedFailure, SourceLine, Span


class Counts(Answer):
    """How many dispatches have each verdict."""

    exact: int
    """Equal to the reference, rounded."""
    rounding: int
    """Within the typical error."""
    suspect: int
    """Far beyond the typical error, but within the worst case."""
    wrong: int
    """Beyond the worst case, or written outside the results."""
    unchecked: int
    """Not judged, in whole or in part."""


class WorstMismatch(Answer):
    """The element that is furthest from what the IR gives."""

    index: tuple[int, ...]
    """Its coordinates."""
    value: Element
    """What the kernel wrote."""
    expected: Element
    """What the IR gives."""
    bound: float
    """The worst-case error."""
    typical: float
    """The typical error."""


class Mismatch(Answer):
    """The wrong and suspect elements of one result."""

    write: int
    """The result's index among the dispatch's writes."""
    dtype: str
    """Its element type."""
    shape: tuple[int, ...]
    """Its shape."""
    checked: int
    """How many elements were checked."""
    wrong: int
    """How many of those are wrong."""
    suspect: int
    """How many are suspect."""
    where: str
    """Where they lie, in words."""
    bounds: tuple[tuple[int, ...], ...]
    """For each dimension, the half-open range that holds them all."""
    worst: WorstMismatch
    """The worst of them."""


class Stray(Span):
    """Bytes that a dispatch changed outside its results."""

    changed: int
    """How many bytes of the range changed."""
    write: int
    """The index of the nearest result."""
    side: Literal["before", "between", "after"]
    """Where they start: before that result, between its rows, or after it."""
    distance: int
    """How many bytes away."""


class VerifiedDispatch(DispatchPlace):
    """One dispatch and its verdict."""

    _shown = ("dispatch", "step", "kernel", "verdict")

    verdict: Literal["exact", "rounding", "suspect", "wrong", "unchecked"]
    """See `Counts`."""
    source_line: SourceLine | None
    """The line that it was compiled from, unless it has passed."""
    reason: str | None
    """Why not all was checked."""
    mismatches: tuple[Mismatch, ...]
    """One for each result with wrong or suspect elements."""
    strays: tuple[Stray, ...]
    """One for each buffer that changed outside the results."""
    out_of_range: OutOfRange | None
    """An index out of range, if that is why it has not passed."""


class Hazard(DispatchPlace):
    """An operation whose values do not fit their own type, or the `narrow` one."""

    _shown = ("kind", "dispatch", "operation", "source_line", "dtype", "largest", "limit")

    operation: str
    """The operation of the IR."""
    source_line: SourceLine | None
    """Its line."""
    kind: Literal["overflow", "underflow", "saturation", "fits"]
    """What happens to the values. Only `Verification.closest` fits."""
    dtype: str
    """The type that they are held against."""
    of_operand: bool
    """Whether the values are those of an input or a constant, and not the results."""
    largest: float
    """Their greatest magnitude."""
    limit: float
    """The type's limit."""
    margin: float
    """By what factor they could change. It is under 1 where they are beyond the limit."""
    share: float
    """The share of them that is beyond the limit, from 0 to 1."""


class Verification(Answer):
    """The verdict on each chosen dispatch."""

    _shown = ("passes", "first", "counts", "hazards")

    passes: bool
    """Whether the whole run was replayed, some dispatch was checked, and no fault was found. An
    overflow and an index out of range are faults, though `first` may be `None`."""
    first: Place | None
    """The first dispatch that is wrong or has a denied verdict."""
    counts: Counts
    """How many have each verdict. What is `unchecked` has not passed."""
    dispatches: tuple[VerifiedDispatch, ...]
    """The verdicts, in execution order."""
    hazards: tuple[Hazard, ...]
    """The operations whose values do not fit a type. An overflow is a fault too."""
    narrow: str | None
    """The type that was given as `narrow`."""
    closest: Hazard | None
    """The operation that fits that type with the least margin."""
    unmeasured: int | None
    """How many dispatches could not be held against that type."""
    sample: int | None
    """How many elements of each result were checked besides its edges, unless all were."""
    unbounded_elements: int
    """How many elements of results that pass had too wide a bound to be checked."""
    damaged: bool
    """Whether the file is damaged, so that the run may have had more dispatches."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended the recording."""
    failure: Failure | None
    """Why the replay ended early."""
