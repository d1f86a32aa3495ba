"""Watches a program's use of IREE, and writes a journal from which halscope makes a capture.

`iree.runtime` has no recorder, so the calls are noted here and made again under one. This is hard
because its objects are opaque: a context does not list its modules, nor a module its device, and
none can be referred to weakly. So they are noted as they are made.

It imports nothing of halscope's, since `halscope record` gives a copy to any Python as its
`sitecustomize`.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from .calls import Calls
from .compiler import Compiler
from .contexts import Contexts
from .journal import Journal
from .patches import Patches


def watch(folder: Path) -> contextlib.ExitStack:
    """Writes a journal in `folder`, until what this returns is closed."""
    patches, journal = Patches(), Journal(folder)
    compiler = Compiler(journal)

    def watch_runtime(runtime: Any) -> None:
        contexts = Contexts(runtime, journal, compiler)
        contexts.watch(patches)
        Calls(runtime, journal, contexts).watch(patches)

    patches.on_import("iree.runtime", watch_runtime)
    compiler.watch(patches)
    return patches.undo


def _watch_this_python() -> None:
    """Starts from the head of `PYTHONPATH`, and leaves no sign of that for the script."""
    folder, _, rest = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    if rest:
        os.environ["PYTHONPATH"] = rest
    sys.path.remove(folder)
    # IREE reports as a leak whatever is still held when Python ends.
    atexit.register(watch(Path(folder)).close)
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _watch_this_python()
