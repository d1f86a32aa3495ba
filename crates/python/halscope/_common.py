"""The objects that the answers of several commands share."""

from __future__ import annotations

import os

from ._answer import Answer


class Span(Answer):
    """A range of one buffer."""

    buffer: int
    """The buffer's id."""
    offset: int
    """The first byte."""
    length: int
    """The size in bytes."""


class SourceLine(Answer):
    """A line of the program that was compiled. `str` gives `model.mlir:31`."""

    file: str
    """The path that the compiler was given."""
    line: int
    """Counted from 1."""
    node: str | None
    """The name of the ONNX node on that line."""
    unsure: bool
    """Whether this may be the line of another use of the same kernel."""

    def __str__(self) -> str:
        node, doubt = f" {self.node}" * bool(self.node), " or another use" * self.unsure
        return f"{os.path.basename(self.file)}:{self.line}{node}{doubt}"

    def __repr__(self) -> str:
        return f"SourceLine({str(self)!r})"


class Place(Answer):
    """A step of the program, which may be a dispatch."""

    dispatch: int | None
    """Its index among the dispatches, from 0. The number in a kernel's name is another."""
    step: int
    """Its index among the steps, from 0."""
    kernel: str | None
    """The name of the dispatch's kernel."""


class DispatchPlace(Answer):
    """A step that is a dispatch."""

    dispatch: int
    """Its index among the dispatches, from 0. The number in a kernel's name is another."""
    step: int
    """Its index among the steps, from 0."""
    kernel: str
    """The name of its kernel."""


class Located(DispatchPlace):
    """A dispatch and the line that it comes from."""

    source_line: SourceLine | None
    """Its line, if the capture tells."""


class Failure(Answer):
    """Why a replay ended early."""

    message: str
    """What happened."""
    at: Place | None
    """The step that the runner died in, if one is to blame."""


class RecordedFailure(Answer):
    """The failed call that ended a recording."""

    count: int
    """How many calls failed."""
    record: int
    """The record of the last."""
    operation: str
    """What that call was."""
    status: str
    """What it returned."""


class OutOfRange(Answer):
    """An index that a kernel uses although it lies outside the tensor."""

    operation: str
    """The operation of the IR, such as `tensor.extract`."""
    source_line: SourceLine | None
    """The operation's line."""
    index: tuple[int, ...]
    """The index."""
    shape: tuple[int, ...]
    """The tensor's shape."""
