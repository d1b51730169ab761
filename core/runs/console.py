"""Messages and progress bars. Under torchrun only the first process speaks."""

import sys
from typing import Any

from tqdm import tqdm

from core.runs.shards import RANK


def say(message: str) -> None:
    if RANK == 0:
        tqdm.write(message)
        sys.stdout.flush()


def progress(name: str, total: int | None, unit: str, done: int = 0, leave: bool = True, over: Any = None) -> Any:
    silent: dict[str, Any] = {"disable": True} if RANK else {}  # else TQDM_DISABLE decides
    return tqdm(over, desc=name, total=total, initial=done, unit=unit, leave=leave, smoothing=0, **silent)
