"""Making environments, choosing their tasks, and playing many episodes in step."""

import importlib.util
import inspect
import itertools
import os
import random
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from core import images
from core.config import Config
from core.errors import UserError
from core.records import MAX_CANDIDATES, Step


@dataclass
class Episode:
    task: str
    env: Any
    now: Step = field(default_factory=dict)  # the step that awaits an action; at the end, the last state
    steps: list[Step] = field(default_factory=list)  # those that have one
    won: bool = False
    timed_out: bool = False
    over: bool = False
    error: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # what the environment adds to the outcome
    notes: dict[Any, Any] = field(default_factory=dict)  # the agent's own


Act = Callable[[list[Episode]], Sequence[str | None]]


def make_env(cfg: Config) -> Any:
    if cfg.env == "alfworld":
        return importlib.import_module("alfworld_env").AlfWorld(seed=cfg.data_seed, **cfg.alfworld)
    if cfg.env == "r2r":
        data = cfg.r2r.data or os.environ.get("R2R_DATA")
        if data == "generated" or not data:
            data = importlib.import_module("worlds.house").folder()
        env = importlib.import_module("r2r_eval").Scored(**cfg.r2r | {"data": data})
        cfg["r2r.views"] = "skybox" if env.images else "captions"  # runs and adapters record what `auto` meant
        return env
    file, _, name = cfg.env.rpartition(":")
    path = Path(file).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"prism_env_{path.stem}", path) if path.is_file() else None
    if not (spec and spec.loader):
        raise UserError(f"there is no environment '{cfg.env}'. Use --env alfworld, r2r or FILE.py:Class.")
    sys.path.append(str(path.parent))  # for its own imports
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    try:
        inspect.signature(getattr(module, name)).bind(**cfg.env_args)
    except (AttributeError, TypeError) as error:
        raise UserError(f"cannot make {cfg.env} ({error}). Check the class's name, and env_args.") from None
    return getattr(module, name)(**cfg.env_args)


def make_envs(cfg: Config, games: int, first: Any = None) -> list[Any]:
    """Enough to play a batch of `games` at once."""
    return [first if first and not i else make_env(cfg) for i in range(max(1, min(cfg.batch, games)))]


def task_type(env: Any, task: str) -> str:
    return env.task_type(task) if hasattr(env, "task_type") else "all"


def has_images(env: Any) -> bool:
    return bool(getattr(env, "images", True))


def source(env: Any, split: str) -> str:
    return env.source(split) if hasattr(env, "source") else type(env).__name__


def sample(env: Any, split: str, limit: int | None, seed: int) -> list[str]:
    """The whole split in its own order, or a seeded sample that takes each task type in turn."""
    tasks = list(env.tasks(split))
    if not tasks:
        raise UserError(f"the split '{split}' has no tasks. Choose another with --split.")
    if limit is None or limit >= len(tasks):
        return tasks
    return spread(env, tasks, seed)[:limit]


def spread(env: Any, tasks: list[str], seed: int) -> list[str]:
    by_type: dict[str, list[str]] = {}
    for task in random.Random(seed).sample(tasks, len(tasks)):
        by_type.setdefault(task_type(env, task), []).append(task)
    return [task for turn in itertools.zip_longest(*by_type.values()) for task in turn if task is not None]


def outcome(episode: Episode) -> dict[str, Any]:
    """A line of episodes.jsonl."""
    line = {"episode": episode.task, "task_type": task_type(episode.env, episode.task), "goal": episode.now.get("goal")}
    line |= {"won": episode.won, "timed_out": episode.timed_out, "steps": len(episode.steps)}
    return line | episode.extra | ({"won": False, "error": episode.error} if episode.error else {})


def expert(episodes: list[Episode]) -> Sequence[str | None]:
    if not hasattr(episodes[0].env, "expert"):
        raise UserError("this environment has no expert(). Add one, or train without it: train_ppo.py ppo.init=none.")
    actions = [None] * len(episodes)
    for i, episode in enumerate(episodes):
        with _lost_on_error(episode):
            actions[i] = episode.env.expert()
    return actions


def play(envs: Sequence[Any], tasks: Iterable[str], act: Act, frames: Path) -> Iterator[Episode]:
    """Yields episodes as they end. `act` gets all that are under way, and may add to each one's `now`.

    An action of None gives up. A game that raises is a lost episode, with its `error`.
    """
    waiting, idle, live = iter(tasks), list(envs), list[Episode]()
    while True:
        new = [Episode(task, idle.pop()) for task in itertools.islice(waiting, len(idle))]
        _advance_all([(episode, None) for episode in new], frames)
        if not (live := live + new):
            return
        if playing := [episode for episode in live if not episode.over]:
            moves = list(zip(playing, act(playing), strict=True))
            for episode, action in moves:
                episode.over |= action is None
            _advance_all([(episode, action) for episode, action in moves if not episode.over], frames)
        idle += [episode.env for episode in live if episode.over]
        yield from (episode for episode in live if episode.over)
        live = [episode for episode in live if not episode.over]


@contextmanager
def _lost_on_error(episode: Episode) -> Iterator[None]:
    """A hang counts too, where a signal can break it: on the main thread, and not inside one call to C."""
    seconds, timed = getattr(episode.env, "timeout", 600), threading.current_thread() is threading.main_thread()

    def hung(*_: Any) -> None:
        raise TimeoutError(f"no answer in {seconds:g} s")

    try:
        with ExitStack() as stack:
            if timed:
                stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, hung))
                stack.callback(signal.setitimer, signal.ITIMER_REAL, *signal.setitimer(signal.ITIMER_REAL, seconds))
            yield
    except Exception as error:
        episode.over, episode.error = True, f"{type(error).__name__}: {error}"
        tqdm.write(f"warning: {episode.task} counts as lost, because it raised {episode.error}", sys.stderr)


def _advance_all(moves: Sequence[tuple[Episode, str | None]], frames: Path) -> None:
    if len(moves) > 1 and getattr(moves[0][0].env, "threaded", False):
        with ThreadPoolExecutor(len(moves)) as pool:
            list(pool.map(lambda move: _advance(move[0], move[1], frames), moves))
    else:
        for episode, action in moves:
            _advance(episode, action, frames)


def _advance(episode: Episode, action: str | None, frames: Path) -> None:
    with _lost_on_error(episode):
        seen = episode.env.reset(episode.task) if action is None else episode.env.step(action)
    if episode.error:
        return
    if len(seen["candidates"]) > MAX_CANDIDATES:
        raise UserError(f"{episode.task} offers over {MAX_CANDIDATES} candidates. Offer fewer.")
    if action is not None:
        outcome: Step = {"action": action, "worked": bool(seen.get("worked", True)), "reward": float(seen["reward"])}
        outcome |= {"truth": episode.now["truth"] | {"did": seen["did"]}} if "did" in seen else {}
        episode.steps.append(episode.now | outcome)
    views = [dict(view) for view in seen["views"]]
    for view in views:
        if "image" in view:
            image = images.read(view["image"]) if isinstance(view["image"], str | Path) else view["image"]
            view["image"] = images.store(image, frames)
        if "depth" in view:
            view["depth"] = images.store(view["depth"], frames)
    episode.now = {"episode": episode.task, "t": len(episode.steps), "goal": seen["goal"], "views": views}
    episode.now |= {"candidates": list(seen["candidates"]), "truth": seen.get("truth", {})}
    episode.won, episode.timed_out, episode.extra = bool(seen["won"]), bool(seen["timed_out"]), seen.get("outcome", {})
    episode.over = episode.won or episode.timed_out or bool(seen.get("lost")) or not seen["candidates"]
