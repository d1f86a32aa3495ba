"""Recognising a buffer that passes from one call to the next.

Only its address identifies a buffer, and a freed buffer's address is used again. So a buffer is
kept alive here, but only while the script has an array of it, lest memory grow with every call.
"""

from __future__ import annotations

import weakref
import zlib
from collections import Counter, deque
from typing import Any

from .journal import Json
from .patches import Patches

# How much is kept alive of earlier calls' buffers that no DeviceArray wraps.
MAX_BARE_BYTES = 256 << 20
MAX_BARE_BUFFERS = 1024


class Buffer:
    """A buffer or a view that a recorded call took or returned."""

    def __init__(self, number: int, held: Any, contents: memoryview) -> None:
        self.number = number
        # While this is held, no other buffer can have its address.
        self.held = held
        self.length = len(contents)
        self.checksum = zlib.crc32(contents)


class Buffers:
    """The buffers of earlier calls, by address. One that is forgotten too soon is saved again."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime
        self._count = 0
        self._wrapped: dict[str, Buffer] = {}
        # The one that was used last is at the end.
        self._bare: dict[str, Buffer] = {}
        self._array_counts: Counter[str] = Counter()
        # Changes to those counts, which any thread may add at any time.
        self._changes: deque[tuple[str, int]] = deque()

    def watch(self, patches: Patches) -> None:
        patches.follow(self._runtime.DeviceArray, "__init__", self._made_array)

    def _made_array(self, _: None, array: Any, *__: Any, **___: Any) -> None:
        holder = self._runtime.VmVariantList(1)
        holder.push_ref(array._buffer_view)
        address = repr(holder.get_as_ref(0))
        self._changes.append((address, 1))
        weakref.finalize(array, self._changes.append, (address, -1))

    def release_unused(self) -> None:
        """Frees what the script has dropped, and the bare buffers for which there is no room."""
        while self._changes:
            address, change = self._changes.popleft()
            self._array_counts[address] += change
            buffer = self.take(address)
            if not self._array_counts[address]:
                del self._array_counts[address]
            elif buffer:
                self._wrapped[address] = buffer
        room = MAX_BARE_BYTES
        for count, address in enumerate(list(reversed(self._bare))):
            room -= self._bare[address].length
            if room < 0 or count >= MAX_BARE_BUFFERS:
                del self._bare[address]

    def take(self, address: str) -> Buffer | None:
        return self._wrapped.pop(address, None) or self._bare.pop(address, None)

    def keep(self, buffers: dict[str, Buffer]) -> None:
        for address, buffer in buffers.items():
            (self._wrapped if address in self._array_counts else self._bare)[address] = buffer

    def new(self, held: Any, contents: memoryview) -> Buffer:
        self._count += 1
        return Buffer(self._count, held, contents)

    def describe(self, buffer: Buffer, file: str | None = None) -> Json:
        view = None
        if isinstance(buffer.held, self._runtime.HalBufferView):
            view = {"shape": buffer.held.shape, "element_type": int(buffer.held.element_type)}
        fields = {"number": buffer.number, "length": buffer.length, "checksum": buffer.checksum}
        return {"buffer": {**fields, "view": view, "file": file}}

    def read(self, held: Any, device: Any) -> memoryview:
        """Its bytes. A DeviceArray would not do: it knows few types, and caches what it reads."""
        runtime = self._runtime
        is_view = isinstance(held, runtime.HalBufferView)
        buffer = held.get_buffer() if is_view else held
        length = min(held.byte_length, buffer.byte_length()) if is_view else buffer.byte_length()
        if length == 0:
            return memoryview(b"")
        memory, usage = runtime.MemoryType, runtime.BufferUsage
        if not (
            buffer.memory_type() & int(memory.HOST_VISIBLE)
            and buffer.allowed_usage() & int(usage.MAPPING_SCOPED)
        ):
            copy = device.allocator.allocate_buffer(
                int(memory.HOST_LOCAL) | int(memory.DEVICE_VISIBLE),
                int(usage.TRANSFER_TARGET) | int(usage.MAPPING_SCOPED),
                buffer.byte_length(),
            )
            copied = device.create_semaphore(0)
            device.queue_copy(buffer, copy, [(copied, 0)], [(copied, 1)])
            copied.wait(1)
            buffer = copy
        byte = runtime.HalElementType.map_to_dtype(runtime.HalElementType.UINT_8)
        return memoryview(buffer.map().asarray([length], byte))
