"""Noting each call, with its arguments and checksums of its results."""

from __future__ import annotations

import contextlib
import os
import re
import struct
import sys
import threading
import zlib
from collections.abc import Callable
from typing import Any

from .buffers import Buffer, Buffers
from .contexts import Contexts
from .journal import CannotRecord, Journal, Json
from .patches import Patches

# Waiting longer could hang a script that signals a call's fence only after making the call.
MAX_WAIT_NANOSECONDS = 1_000_000_000
# By its letter in a calling convention, how a scalar is packed.
SCALARS = {"i": "<I", "I": "<Q", "f": "<f", "F": "<d"}


class Calls:
    """Notes each call. A buffer that passes from call to call is named, and not saved again."""

    def __init__(self, runtime: Any, journal: Journal, contexts: Contexts) -> None:
        self._runtime = runtime
        self._journal = journal
        self._contexts = contexts
        self._lock = threading.RLock()
        self._count = 0
        self._buffers = Buffers(runtime)

    def watch(self, patches: Patches) -> None:
        patches.wrap(self._runtime.VmContext, "invoke", self._invoke)
        self._buffers.watch(patches)

    def _invoke(self, original: Any, context: Any, function: Any, inputs: Any, outputs: Any) -> Any:
        with self._lock:
            try:
                finish = self._start(context, function, inputs)
            except Exception as error:
                self._leave_out(function, error)
            else:
                try:
                    result = original(context, function, inputs, outputs)
                except BaseException as error:
                    self._leave_out(function, f"it raised {type(error).__name__}")
                    raise
                try:
                    finish(outputs)
                except Exception as error:
                    self._leave_out(function, error)
                return result
        # Outside the lock, since an asynchronous call may wait for another thread's.
        return original(context, function, inputs, outputs)

    def _name(self, function: Any) -> Json:
        frame: Any = sys._getframe()
        inner = ("iree.", f"{__package__}.")
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(inner):
            frame = frame.f_back
        return {
            "number": self._count - 1,
            "module": function.module_name,
            "function": function.name,
            "place": f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}",
        }

    def _leave_out(self, function: Any, reason: object) -> None:
        with contextlib.suppress(Exception):
            self._journal.note("left_out", name=self._name(function), reason=str(reason))

    def _start(self, vm_context: Any, function: Any, inputs: Any) -> Callable[[Any], None]:
        """Notes a call that is about to be made. Returns what notes its results."""
        self._count += 1
        self._buffers.release_unused()
        signature = re.search(r"\(0([iIfFrv]*)_([iIfFrv]*)\)", repr(function))
        if not signature:
            raise CannotRecord("it takes a varying number of arguments")
        takes, returns = (letters.replace("v", "") for letters in signature.groups())
        if len(takes) != len(inputs):
            raise CannotRecord(f"it takes {len(takes)} arguments, and is given {len(inputs)}")
        signal = self._fence(inputs, len(takes) - 1) if takes.endswith("rr") else None
        if signal is not None:
            self._await_arguments(inputs, len(takes) - 2)
        letters = list(enumerate(takes if signal is None else takes[:-2]))
        references = {at: self._reference(inputs, at) for at, it in letters if it == "r"}
        for at, (address, held) in references.items():
            if held is None:
                raise CannotRecord(f"its argument {at} is neither a tensor nor a number: {address}")
        device = self._contexts.admit(vm_context).devices[0]

        used: dict[str, Buffer] = {}
        arguments: list[Json | str] = [
            self._argument(*references[at], device, used)
            if letter == "r"
            else _scalar(letter, inputs.get_variant(at))
            for at, letter in letters
        ]
        arguments += [] if signal is None else ["wait_fence", "signal_fence"]
        name, context = self._name(function), vm_context.context_id
        self._journal.note(
            "call", name=name, context=context, takes=takes, returns=returns, arguments=arguments
        )

        def finish(outputs: Any) -> None:
            if signal is not None:
                signal.wait()
            self._finish(returns, outputs, device, used)

        return finish

    def _fence(self, values: Any, at: int) -> Any:
        """A list's item if it is a fence. An `$async` function's last two arguments are."""
        item, kind = values.get_variant(at), self._runtime.HalFence
        is_fence = isinstance(item, self._runtime.VmRef) and item.isinstance(kind)
        return values.get_as_object(at, kind) if is_fence else None

    def _await_arguments(self, inputs: Any, at: int) -> None:
        """Waits for the fence until which a call's arguments may still be written."""
        fence = self._fence(inputs, at)
        if fence is None:
            raise CannotRecord(
                f"it takes a fence, but its argument {at} is not a fence to wait for"
            )
        if not fence.wait(timeout=MAX_WAIT_NANOSECONDS):
            raise CannotRecord("it waits for a fence that is only signalled later")

    def _argument(self, address: str, held: Any, device: Any, used: dict[str, Buffer]) -> Json:
        if address in used:
            return self._buffers.describe(used[address])
        contents = self._buffers.read(held, device)
        known = self._buffers.take(address)
        # The script can write to a buffer between calls, through the array that maps it.
        if known and known.checksum == zlib.crc32(contents):
            used[address] = known
            return self._buffers.describe(known)
        used[address] = self._buffers.new(held, contents)
        return self._buffers.describe(used[address], file=self._journal.save(contents, ".bin"))

    def _finish(self, returns: str, outputs: Any, device: Any, used: dict[str, Buffer]) -> None:
        changed = []
        for buffer in used.values():
            before = buffer.checksum
            buffer.checksum = zlib.crc32(self._buffers.read(buffer.held, device))
            changed += [self._buffers.describe(buffer)] if buffer.checksum != before else []
        results: list[Json | str] = []
        for at, letter in enumerate(returns):
            if letter != "r":
                results.append(_scalar(letter, outputs.get_variant(at)))
                continue
            address, held = self._reference(outputs, at)
            if held is None:
                results.append("other")
                continue
            self._buffers.take(address)
            used[address] = self._buffers.new(held, self._buffers.read(held, device))
            results.append(self._buffers.describe(used[address]))
        self._journal.note("returned", results=results, changed=changed)
        self._buffers.keep(used)

    def _reference(self, values: Any, at: int) -> tuple[str, Any]:
        """The type and address of a list's item, and the item if it is a buffer or a view."""
        item = values.get_variant(at)
        if isinstance(item, self._runtime.VmRef):
            for kind in (self._runtime.HalBufferView, self._runtime.HalBuffer):
                if item.isinstance(kind):
                    return repr(item), values.get_as_object(at, kind)
        return re.sub(r"<VmRef (\S+).*", r"\1", repr(item)), None


def _scalar(letter: str, value: float) -> Json:
    if letter in "iI":
        value = int(value) % (1 << 8 * struct.calcsize(SCALARS[letter]))
    return {"scalar": int.from_bytes(struct.pack(SCALARS[letter], value), "little")}
