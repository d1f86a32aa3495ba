"""The journal, which `session/src/record/script/journal.rs` reads and describes."""

from __future__ import annotations

import hashlib
import json
import threading
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class CannotRecord(Exception):
    """Says why a call is left out."""


class Journal:
    """A folder of files, and a list of events that is whole even if the program crashes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files = 0
        self._lock = threading.Lock()

    def note(self, kind: str, **fields: Any) -> None:
        line = json.dumps({kind: fields}, ensure_ascii=False) + "\n"
        path = self.folder / "events.jsonl"
        with self._lock, path.open("a", encoding="utf-8", errors="replace") as events:
            events.write(line)

    def new_path(self, suffix: str) -> Path:
        with self._lock:
            self._files += 1
            return self.folder / f"{self._files}{suffix}"

    def save(self, data: Any, suffix: str) -> str:
        path = self.new_path(suffix)
        path.write_bytes(data)
        return str(path)


def digest_of(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()
