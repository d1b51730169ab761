"""What the benchmarks share: a stopwatch, a verdict, and real frames to work on."""

import platform
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from collect import played
from core.runs import play
from core.runs.config import Config
from core.runs.records import Step
from make_env import make_env

T = TypeVar("T")


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The shortest of several times, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def gigabytes(usage: Any) -> float:
    return float(usage.ru_maxrss) * (1 if sys.platform == "darwin" else 1024) / 1e9


def peak_memory() -> float:
    """Of the GPU if this process has used one, else of the process, in GB."""
    import torch

    used_gpu = torch.cuda.is_initialized()
    return torch.cuda.max_memory_allocated() / 1e9 if used_gpu else gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def verdict(name: str, value: float, at_least: float | None = None, at_most: float | None = None) -> None:
    met = value >= at_least if at_least is not None else at_most is not None and value <= at_most
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:.3g}"
    print(f"{name}: {value:.2f} (target {target}: {'met' if met else 'MISSED'})", flush=True)


def agree(ok: Any, what: str) -> None:
    if not ok:
        raise SystemExit(f"error: the two sides disagree on {what}, so the times mean nothing.")


def hardware() -> None:
    import torch

    cpu = f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if torch.cuda.is_available() else cpu}")


def distinct_steps(cfg: Config, count: int, frames: Path) -> list[Step]:
    """Steps of the expert in generated games, no two with the same frame, and at most two from a game."""
    env = make_env(cfg)
    steps: dict[str, Step] = {}
    for episode in played([env], env.tasks("generated_train"), play.expert, frames):
        for step in [step for step in episode.steps if step["truth"]["visible"]][:2]:
            steps.setdefault(step["views"][0]["image"], step)
        if len(steps) >= count:
            break
    return list(steps.values())[:count]
