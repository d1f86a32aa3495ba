"""The exceptions and the warning, which carry the command line's words."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType


class Error(Exception):
    """A job could not be done. The message says why, and names the way out if there is one.

    Where it names a flag, such as `--force`, the argument has the same name.
    """

    __module__ = "halscope"


class NoSuchFile(Error, FileNotFoundError):
    """An input is not there."""


class OutputExists(Error, FileExistsError):
    """An output is there already."""


class CaptureWarning(UserWarning):
    """A fault that does not stop the job, such as a torn capture or IR that does not fit."""

    __module__ = "halscope"


def safe(text: str) -> str:
    """Escapes what could drive a terminal or break the line, since messages quote files."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def exception(name: str, message: str, log: str) -> Error:
    """Makes the exception of that name. `log` is what one of IREE's programs printed."""
    classes = {each.__name__: each for each in (Error, NoSuchFile, OutputExists)}
    return classes[name]("\n".join(map(safe, [message, *log.expandtabs().splitlines()])))


def warn(message: str) -> None:
    """Gives a warning at the innermost line that is outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn("\n".join(map(safe, message.splitlines())), CaptureWarning, stacklevel=level)
