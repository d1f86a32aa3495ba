"""What is in compiled artifacts."""

from __future__ import annotations

import json
import os
from typing import Literal

from . import _native
from ._answer import Answer, Fields
from ._arguments import Path


class ArtifactFinding(Answer):
    """Something that is wrong with an artifact."""

    severity: Literal["error", "warning"]
    """How much it matters."""
    message: str
    """What is wrong."""
    file: str | None
    """The member of a bundle that it is in."""
    offset: int | None
    """Where it is, in a binary file."""
    line: int | None
    """Its line, in text."""
    column: int | None
    """Its column, likewise."""


class Artifact(Fields):
    """A file or a bundle. Its format adds attributes, such as `ports` or `kernels`.

    They are the keys of `halscope inspect --json`, and `list(artifact)` names them.
    """

    _shown = ("path", "format", "size", "findings")

    path: str
    """As it was given, or found in the folder."""
    size: int
    """In bytes."""
    format: str
    """Such as `hwx` or `vmfb`, or else `unknown`."""
    findings: tuple[ArtifactFinding, ...]
    """What is wrong with it."""


class Skipped(Answer):
    """Something in a folder that was passed over."""

    path: str
    """Its path."""
    message: str
    """Why."""


class Inspection(Answer):
    """What `inspect` read."""

    files: tuple[Artifact, ...]
    """The file, or all that is in the folder. A bundle comes before its members."""
    skipped: tuple[Skipped, ...]
    """What was passed over."""


def inspect(path: Path) -> Inspection:
    """Reads a compiled artifact of Apple's or IREE's, or all in a folder. Nothing is executed.

    >>> halscope.inspect("model.hwx").files[0].ports[0].dtype

    Raises:
        Error: The path cannot be read. Damage within a file is among its `findings`.
    """
    return Inspection._of(json.loads(_native.inspect(os.fsdecode(path))))
