"""Keeping the IR of what a program compiles.

The compiler's first half runs once more for that, which leaves the program's own compilation as
it is. It goes first, so that any dumps and failures which the program sees are the real one's.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import subprocess
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .journal import Journal, digest_of
from .patches import Patches


class Compiler:
    """Follows `compile_str` and `compile_file`, and the invocations of `iree.compiler.api`."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # By the digest of a module, the folder of its phases.
        self.phases: dict[str, Path] = {}
        # By invocation, the folder of its phases; and by output, its file.
        self._paths: weakref.WeakKeyDictionary[Any, Path] = weakref.WeakKeyDictionary()

    def watch(self, patches: Patches) -> None:
        def watch_tools(core: Any) -> None:
            patches.wrap(core, "invoke_immediate", self._invoke)

        def watch_api(api: Any) -> None:
            patches.wrap(api.Invocation, "execute", functools.partial(self._execute, api))
            patches.follow(api.Invocation, "output_vm_bytecode", self._wrote)
            patches.follow(api.Output, "open_file", self._opened)

        patches.on_import("iree.compiler.tools.core", watch_tools)
        patches.on_import("iree.compiler.api.ctypes_dl", watch_api)

    def _dump_phases(self, command: list[str], source: bytes | None) -> Path:
        phases = self._journal.new_path(".phases")
        with contextlib.suppress(OSError):
            flags = (self._journal.folder / "ir-flags").read_text("utf-8").split()
            command = [*command, *flags, str(phases), "-o", os.devnull]
            subprocess.run(command, input=source or b"", capture_output=True, check=False)
        return phases

    def _invoke(self, original: Callable[..., Any], command: list[Any], **options: Any) -> Any:
        words = [str(word) for word in command]
        if any(re.match("--?(compile-to|iree-hal-list-)", word) for word in words):
            return original(command, **options)
        phases = self._dump_phases(words, options.get("immediate_input"))
        printed = original(command, **options)
        outputs = re.findall(r"\0--?o[=\0]([^\0]+)", "\0".join(words))
        with contextlib.suppress(OSError):
            module = printed or Path(outputs[-1] if outputs else os.devnull).read_bytes()
            self.phases[digest_of(module)] = phases
        return printed

    def _execute(
        self, api: Any, original: Callable[..., Any], invocation: Any, *args: Any, **kwargs: Any
    ) -> Any:
        source = self._journal.new_path(".mlirbc")
        with contextlib.suppress(Exception):
            with api.Output.open_file(str(source)) as output:
                invocation.output_ir_bytecode(output)
                output.keep()
            tool = sys.modules["iree.compiler.tools.binaries"].find_tool("iree-compile")
            flags = invocation.session.get_flags(non_default_only=True)
            self._paths[invocation] = self._dump_phases([tool, str(source), *flags], None)
            source.unlink()
        return original(invocation, *args, **kwargs)

    def _opened(self, output: Any, file_path: str) -> None:
        self._paths[output] = Path(file_path).absolute()

    def _wrote(self, _: None, invocation: Any, output: Any) -> None:
        file = self._paths.get(output)
        if file is None or file.is_file():
            module = file.read_bytes() if file else output.map_memory()
            self.phases[digest_of(module)] = self._paths[invocation]
