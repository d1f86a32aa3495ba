"""The dispatches of a capture, as it recorded them."""

from __future__ import annotations

import json
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, overload

from . import _native
from ._answer import Answer
from ._common import DispatchPlace, SourceLine, Span

PAGE = 2048
"""How many dispatches are read at once."""
MAX_PAGES = 16
"""How many pages are kept."""


class Swizzle(Answer):
    """How the elements are rearranged within a tile."""

    expand_shape: tuple[tuple[int, ...], ...]
    """For each dimension of the tile, the extents of its parts."""
    permutation: tuple[int, ...]
    """All the parts, in the order that they are stored in."""


class Tiling(Answer):
    """The layout of a data-tiled tensor, in the terms of `linalg.pack`."""

    inner_dims_pos: tuple[int, ...]
    """The logical dimension that each dimension of a tile runs along."""
    inner_tile_sizes: tuple[int, ...]
    """The shape of a tile."""
    outer_dims_perm: tuple[int, ...]
    """The logical dimensions in the order that tiles are stored in."""
    swizzle: Swizzle | None
    """The order within a tile, unless it is row-major."""


class Layout(Span):
    """The type and place of a tensor, from the IR. `Capture.trace` gives its elements."""

    _shown = ("dtype", "shape")

    dtype: str
    """The element type as MLIR names it."""
    shape: tuple[int, ...]
    """The logical shape."""
    strides: tuple[int, ...] | None
    """In elements, unless it is tiled."""
    tiling: Tiling | None
    """How it is tiled."""


class Operand(Layout):
    """A tensor that a dispatch reads, and where it comes from."""

    from_: tuple[int, ...]
    """The steps that last wrote it. The JSON's key is `from`."""
    parameter: str | None
    """Its name in a parameter archive."""


class Dispatch(DispatchPlace):
    """One execution of a kernel, as `halscope steps` lists it."""

    _shown = ("dispatch", "step", "kernel", "source_line")

    kind: Literal["dispatch"]
    """The kind of step."""
    record: int
    """The record that describes it."""
    submission: int | None
    """The record of the queue operation that ran it."""
    device: int
    """The device's id."""
    scope: str | None
    """The innermost scope that is open."""
    executable: int
    """The id of the kernel's executable."""
    ordinal: int
    """The kernel's ordinal in that executable."""
    workgroups: tuple[int, ...] | None
    """The number of workgroups, unless the device reads it from a buffer."""
    workgroups_from: Span | None
    """Where the device reads that number."""
    workgroup_size: tuple[int, ...]
    """The size of a workgroup, or zeros if it is unknown."""
    constants: tuple[int, ...]
    """The push constants."""
    bindings: tuple[Span, ...]
    """The ranges that the kernel is given."""
    source_line: SourceLine | None
    """The line of the model that it comes from."""
    reads: tuple[Operand, ...] | None
    """Its operands, if the IR gives them."""
    writes: tuple[Layout, ...] | None
    """Its results, if the IR gives them."""


class Dispatches(Sequence[Dispatch]):
    """A capture's dispatches in execution order, which are read as they are asked for.

    Nothing runs. An index costs a pass up to that dispatch, unless it is near or follows the last.
    The length, and so a negative index, costs one pass over all. A slice is a list.
    """

    def __init__(self, capture: Callable[[], _native.Capture]) -> None:
        self._capture = capture
        self._count: int | None = None
        self._pages: dict[int, list[str]] = {}
        # By process and page, since a cursor's thread does not come along into a forked child.
        self._cursor: dict[tuple[int, int], _native.Cursor] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        if self._count is None:
            self._count = self._capture().dispatch_count()
        return self._count

    @overload
    def __getitem__(self, index: int) -> Dispatch: ...
    @overload
    def __getitem__(self, index: slice) -> list[Dispatch]: ...
    def __getitem__(self, index: int | slice) -> Dispatch | list[Dispatch]:
        if isinstance(index, slice):
            return [self[each] for each in range(*index.indices(self._bound(index)))]
        index = operator.index(index)
        number, within = divmod(index + len(self) if index < 0 else index, PAGE)
        page = self._page(number) if 0 <= number < 2**64 // PAGE else []
        if within >= len(page):
            raise IndexError(f"there is no dispatch {index}; it has {len(self):,}, counted from 0")
        return Dispatch._of(json.loads(page[within]))

    def __iter__(self) -> Iterator[Dispatch]:
        number = 0
        while page := self._page(number):
            yield from (Dispatch._of(json.loads(text)) for text in page)
            number += 1

    def __repr__(self) -> str:
        return f"<{len(self):,} dispatch{'es' * (len(self) != 1)}>"

    def _bound(self, chosen: slice) -> int:
        """Returns the length, or as much of it as matters to a slice within the first page."""
        start, stop, step = chosen.start or 0, chosen.stop, chosen.step or 1
        is_near = stop is not None and start >= 0 and 0 <= stop <= PAGE and step > 0
        return len(self._page(0)) if is_near else len(self)

    def _page(self, number: int) -> list[str]:
        with self._lock:
            if self._count is not None and number * PAGE >= self._count:
                return []
            if number not in self._pages:
                capture, process = self._capture(), os.getpid()
                cursor = self._cursor.pop((process, number), None)
                cursor = cursor or capture.dispatches(number * PAGE)
                page = cursor.take(PAGE)
                self._cursor = {(process, number + 1): cursor}
                if 0 < len(page) < PAGE:
                    self._count = number * PAGE + len(page)
                if len(self._pages) == MAX_PAGES:
                    del self._pages[next(iter(self._pages))]
                self._pages[number] = page
            return self._pages[number]
