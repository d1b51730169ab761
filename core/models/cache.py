"""Frozen-model outputs on disk, shared by every run and stage. SQLite makes it safe under kills and sharing."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from core.errors import UserError


class Cache:
    def __init__(self, folder: str | None) -> None:
        """With no folder, nothing outlives the process."""
        if folder == "auto":
            folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "prism")
        self.path = Path(folder).expanduser() / "outputs.sqlite" if folder else None
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            self.db = sqlite3.connect(self.path or "", timeout=600)
            if self.path:
                with FileLock(f"{self.path}.lock"):  # switching to WAL does not wait for other writers
                    self.db.execute("PRAGMA journal_mode=WAL")
            self.db.execute("PRAGMA synchronous=NORMAL")
            self.db.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> UserError:
        has_no_room = "full" in str(error) or "I/O" in str(error)
        fix = "Free some space, or raise `ulimit -f`" if has_no_room else "Delete it, or set cache=FOLDER"
        return UserError(f"cannot use the cache {self.path} ({error}). {fix}.")

    def fetch(self, keys: Sequence[Any], compute: Callable[[list[int]], Sequence[Any]]) -> list[Any]:
        """The text or bytes under each JSON-able key. `compute` gets the index of each distinct key that is missing.

        Where it returns None, nothing is stored.
        """
        hashes = [hashlib.sha256(json.dumps(key, sort_keys=True).encode()).digest() for key in keys]
        try:
            values = {
                h: row[0] for h in hashes for row in self.db.execute("SELECT value FROM outputs WHERE key=?", [h])
            }
            missing = {h: i for i, h in enumerate(hashes) if h not in values}
            if missing:
                new = dict(zip(missing, compute(list(missing.values())), strict=True))
                with self.db:
                    known = [pair for pair in new.items() if pair[1] is not None]
                    self.db.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?)", known)
                values |= new
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from None
        return [values[h] for h in hashes]
