"""Replacing IREE's functions and methods, and putting them back."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any


class Patches:
    """Replaced attributes, all of which can be put back."""

    def __init__(self) -> None:
        self.undo = contextlib.ExitStack()
        self._process: int | None = os.getpid()
        self.undo.callback(setattr, self, "_process", None)

    def wrap(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        """Has a method or a module's function call `around(original, ...)`."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            # A forked child must not write to its parent's journal.
            if os.getpid() != self._process:
                return original(*args, **kwargs)
            return around(original, *args, **kwargs)

        if isinstance(owner, type):
            if name == "__init__":
                _end_direct_construction(type(owner))
            own = vars(owner)[name]
            self.undo.callback(setattr, owner, name, own)
            setattr(owner, name, staticmethod(wrapper) if type(own) is staticmethod else wrapper)
        else:
            self.undo.callback(_rebind, wrapper, original)
            _rebind(original, wrapper)

    def follow(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        """Has `note(result, ...)` called after each call that succeeds."""

        def around(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            # What is not noted shows later, as a call that cannot be recorded.
            with contextlib.suppress(Exception):
                note(result, *args, **kwargs)
            return result

        self.wrap(owner, name, around)

    def on_import(self, name: str, patch: Callable[[Any], None]) -> None:
        """Patches a module now, or once the script imports it, which may need its own set-up."""
        if name in sys.modules:
            patch(sys.modules[name])
            return
        hook = _ImportHook(name, patch)
        sys.meta_path.insert(0, hook)
        self.undo.callback(sys.meta_path.remove, hook)


def _end_direct_construction(metaclass: type) -> None:
    """Has classes look up their `__init__`, which nanobind's do not from Python 3.12 on.

    They use vectorcall, which Python turns off for good once their metaclass has had a `__call__`.
    """
    if metaclass is not type and "__call__" not in vars(metaclass):
        setattr(metaclass, "__call__", lambda *args, **kwargs: type.__call__(*args, **kwargs))  # noqa: B010
        delattr(metaclass, "__call__")


def _rebind(old: object, new: object) -> None:
    """Replaces `old` in every module, so also where `from module import name` has copied it."""
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            names = vars(module)
            names.update({name: new for name, value in list(names.items()) if value is old})


class _ImportHook:
    def __init__(self, name: str, patch: Callable[[Any], None]) -> None:
        self._name: str | None = name
        self._patch = patch

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        self._name = None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._name = name
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                self._patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec
