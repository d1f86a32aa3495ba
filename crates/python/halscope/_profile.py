"""The answers of `profile`, for one capture and for two."""

from __future__ import annotations

from typing import Literal

from ._answer import Answer
from ._common import DispatchPlace, Located, RecordedFailure, SourceLine

TimeSource = Literal["iree_profile", "cupti", "repeated"]


class TimedDispatch(Located):
    """The time of one dispatch, as it ran among the others."""

    nanoseconds: int
    """Its median."""
    spread: float
    """The interquartile range of its times, over their median."""
    operations: int | None
    """Its arithmetic operations, if the IR gives them."""
    bytes: int | None
    """The bytes that it reads and writes, likewise."""


class KernelTime(Answer):
    """The chosen dispatches of one kernel."""

    name: str
    """Its name."""
    dispatches: int
    """How many they are."""
    nanoseconds: int
    """The sum of their times."""
    share: float
    """Their part of the whole. Dispatches that overlap divide the time between them."""
    spread: float
    """The mean of their spreads, weighted by their times."""
    source_line: SourceLine | None
    """The line of the first."""
    gflops: float | None
    """Billions of operations a second, if the IR gives them."""
    gbps: float | None
    """Billions of bytes a second, likewise."""
    bound_by: Literal["compute", "memory"] | None
    """Which of the two is nearer to its peak."""


class LineTime(Answer):
    """The chosen dispatches that come from one line of the model."""

    source_line: SourceLine
    """The line."""
    dispatches: int
    """How many they are."""
    nanoseconds: int
    """The sum of their times."""
    share: float
    """Their part of the whole."""


class Peaks(Answer):
    """The most that the device can do."""

    gflops: float
    """Billions of operations a second."""
    gbps: float
    """Billions of bytes a second."""


class Profile(Answer):
    """Where the time of one capture goes."""

    _shown = ("source", "total_nanoseconds", "dispatches", "kernels", "notes")

    source: TimeSource
    """Where the times come from. Those that are `repeated` are with warm caches."""
    total_nanoseconds: int
    """The whole run, whatever the selector. The next three sum to it."""
    dispatch_nanoseconds: int
    """The part of it in dispatches."""
    transfer_nanoseconds: int
    """The part in transfers."""
    gap_nanoseconds: int
    """The part in which nothing ran."""
    dispatches: tuple[TimedDispatch, ...]
    """The chosen dispatches that were timed, in order."""
    kernels: tuple[KernelTime, ...]
    """Their sums by kernel, the longest first."""
    lines: tuple[LineTime, ...]
    """Their sums by source line, the longest first."""
    untimed: tuple[DispatchPlace, ...]
    """The chosen dispatches that have no time."""
    peaks: Peaks | None
    """What the kernels are held against."""
    notes: tuple[str, ...]
    """Sentences on how far the times can be trusted."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended the recording."""


class ProfiledSide(Answer):
    """One of two captures."""

    source: TimeSource
    """Where its times come from."""
    total_nanoseconds: int
    """Its whole run."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended its recording."""


class Change(Answer):
    """Dispatches of one kernel that take another time, or that only one side has."""

    _shown = ("nanoseconds", "changed", "a", "b")

    a: Located | None
    """In A, the one that has changed most. It is `None` if they are added."""
    b: Located | None
    """The same in B. It is `None` if they are removed."""
    nanoseconds: int
    """How much longer they take in B, together."""
    dispatches: int
    """How many they are."""
    changed: tuple[Literal["code", "workgroups", "fusion"], ...]
    """What differs besides the time."""
    group: int
    """A number that it shares with the changes that redivide the same work."""


class ProfileComparison(Answer):
    """The difference in time between two captures, in parts that sum to it."""

    _shown = ("slowdown", "changes", "resolution", "notes")

    a: ProfiledSide
    """The capture that `profile` was called on."""
    b: ProfiledSide
    """The other."""
    slowdown: float
    """The share by which B is slower, beyond the noise: `assert found.slowdown <= 0.05`."""
    changes: tuple[Change, ...]
    """The kernels that have changed, the largest change first."""
    transfer_nanoseconds: int
    """The change in transfers, or 0 if it is within the noise."""
    gap_nanoseconds: int
    """The change in gaps, likewise."""
    noise_nanoseconds: int
    """The rest of the difference."""
    resolution: float
    """The share by which a typical kernel must change to be found. A higher `repeat` lowers it."""
    notes: tuple[str, ...]
    """Sentences on how far the times can be trusted."""
