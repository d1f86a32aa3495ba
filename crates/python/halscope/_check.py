"""The answer of `check`."""

from __future__ import annotations

from typing import Literal

from ._answer import Answer
from ._common import RecordedFailure


class Remark(Answer):
    """A sentence about one place in a capture."""

    record: int
    """The record."""
    step: int | None
    """The step, if it is about one."""
    message: str
    """The sentence."""


class Finding(Remark):
    """One thing that is wrong with a capture."""

    _shown = ("severity", "code", "step", "message")

    code: str
    """Its kind, such as `race`."""
    severity: Literal["error", "warning"]
    """How much it matters."""
    other: Remark | None
    """The second place that it involves, such as the release before a use."""


class IrCoverage(Answer):
    """How much of a capture its IR describes."""

    kernels: int
    """How many kernels ran."""
    covered: int
    """How many of them had their tensors checked."""


class Check(Answer):
    """What is wrong with a capture, found without running it."""

    _shown = ("errors", "warnings", "findings")

    errors: int
    """How many errors there are, omitted ones included."""
    warnings: int
    """How many warnings, likewise."""
    findings: tuple[Finding, ...]
    """The first hundred of each code."""
    omitted: dict[str, int]
    """How many more there are of each code."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended the recording."""
    ir: IrCoverage | None
    """With IR, how many kernels it covers."""
