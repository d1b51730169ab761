"""Numbered pieces of work that survive a kill and are shared out among the processes of `torchrun`."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from core.runs import records

RANK, WORLD = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
T = TypeVar("T")


def group() -> Any:
    """torch.distributed, joined. Only what runs under torchrun pays for the import."""
    import torch.distributed as dist

    if not dist.is_initialized():
        dist.init_process_group("gloo", timeout=timedelta(days=7))  # one shard can end long before another
    return dist


def barrier() -> None:
    if WORLD > 1:
        group().barrier()


class Shards:
    """Each process appends its results to its own file, one line each, so a kill tears at most the last line."""

    def __init__(self, target: Path, again: Callable[[Any], Any] | None = None) -> None:
        """A piece whose result is to be tried `again` is not done."""
        self.folder = target.with_name(f"{target.name}.parts")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file = self.folder / f"{RANK}.jsonl"
        self.file.touch()
        with self.file.open("rb") as lines:
            os.truncate(self.file, sum(len(line) for line in lines if line.endswith(b"\n")))
        barrier()
        self.again = again
        self.done = set(self._index())
        if again:
            self.done = {i for i, result in zip(sorted(self.done), self.results(), strict=True) if not again(result)}
        barrier()

    def todo(self, items: Iterable[T]) -> Iterator[tuple[int, T]]:
        return ((i, item) for i, item in enumerate(items) if i % WORLD == RANK and i not in self.done)

    def add(self, i: int, result: Any) -> None:
        with self.file.open("ab") as file:
            file.write(records.line([i, result]))

    def results(self) -> Iterator[Any]:
        """Everyone's results, in order. Call `barrier` first."""
        for _, (path, offset) in sorted(self._index().items()):
            with path.open("rb") as file:
                file.seek(offset)
                yield json.loads(file.readline())[1]

    def finish(self, write: Callable[[], None]) -> None:
        """When all are done, the first process calls `write()`. It removes the pieces, unless one awaits a try."""
        barrier()
        if RANK == 0:
            write()
            if not (self.again and any(map(self.again, self.results()))):
                shutil.rmtree(self.folder)
        barrier()

    def _index(self) -> dict[int, tuple[Path, int]]:
        index = {}
        for path in self.folder.glob("*.jsonl"):
            with path.open("rb") as lines:
                offset = 0
                for line in lines:
                    if line.endswith(b"\n"):
                        i = int(line[1 : line.index(b",")])
                        if not (i in index and self.again and self.again(json.loads(line)[1])):  # a good try stands
                            index[i] = path, offset
                    offset += len(line)
        return index
