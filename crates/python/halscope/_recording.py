"""Recording the calls that a block of code makes through `iree.runtime`."""

from __future__ import annotations

import contextlib
import pathlib

from . import _native
from ._arguments import Path
from ._errors import Error, warn


def recording(
    out: Path, *, ir: Path | None = None, force: bool = False
) -> contextlib.AbstractContextManager[None]:
    """Records the calls made through `iree.runtime` in a `with` block, and writes a capture.

    Load modules and provide their parameters inside the block. What `iree.compiler` compiles there
    has its IR stored; otherwise `ir` gives it. `force` replaces `out` if that exists.

    A `CaptureWarning` names each call that cannot be recorded, and says if the capture's results
    are not those that the block got. A block that raises keeps what was recorded until then.
    """
    return _Recording(out, ir, force)


class _Recording(contextlib.AbstractContextManager[None]):
    def __init__(self, out: Path, ir: Path | None, force: bool) -> None:
        self._arguments = (out, ir, force)

    def __enter__(self) -> None:
        # Imported late, since it would slow the start of every program that only reads captures.
        from . import _watcher

        self._recording = _native.Recording(*self._arguments)
        self._patches = _watcher.watch(pathlib.Path(self._recording.journal))

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._patches.close()
        try:
            messages = self._recording.finish()
        except Error as error:
            if raised is None:
                raise
            # The block's own exception matters more.
            messages = [str(error)]
        for message in messages:
            warn(message)
