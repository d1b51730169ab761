"""Short hashes of content, by which stored work is known to hold still."""

import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

LARGE = 2**24  # bytes. A larger file is read once in a process, unless it is written to


def fingerprint(things: Iterable[Any]) -> str:
    """Of files, by their bytes, and of other values."""
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, Path):
            stat = thing.stat()
            read = _of_file if stat.st_size > LARGE else _of_file.__wrapped__
            digest.update(read(thing.absolute(), stat.st_ctime_ns))
        else:
            digest.update(json.dumps(thing).encode())
    return digest.hexdigest()[:12]


@functools.cache
def _of_file(path: Path, changed_at: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
