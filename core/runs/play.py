"""Choosing an environment's tasks, and stepping many games at once, whatever one of them does."""

import inspect
import itertools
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
from core.errors import UserError
from core.runs import contract
from core.runs.records import Step

MAX_STEPS = 10_000  # a longer game is taken to have no end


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


def task_type(env: Any, task: str) -> str:
    return env.task_type(task) if hasattr(env, "task_type") else "all"


def has_images(env: Any) -> bool:
    return bool(getattr(env, "images", True))


def source(env: Any, split: str) -> str:
    return env.source(split) if hasattr(env, "source") else f"{type(env).__name__} games"


def sample(env: Any, split: str, limit: int | None, seed: int) -> list[str]:
    """The whole split in its own order, or a seeded sample that takes each task type in turn."""
    try:
        tasks = contract.task_ids(env.tasks(split))
    except contract.Breach as breach:
        raise UserError(f"in the split '{split}', {breach}.") from None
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
        try:
            with _time_limit(episode.env):
                actions[i] = episode.env.expert()
        except Exception as error:
            episode.over = True
            episode.error = _warn(episode.task, error)
    return actions


def check_crashes(crashes: Sequence[str], games: int, share: float = 0.1) -> None:
    """One crash, or this share of the games, may be bad luck. More, and a rate would measure the environment."""
    if len(crashes) > max(1, share * games) or len(crashes) == games > 0:
        raise UserError(
            f"{len(crashes)} of {games} games crashed, the last with {crashes[-1][:200]}. Mend the environment, and "
            "the same command plays them again."
        )


def close(envs: Iterable[Any]) -> None:
    """Free what they hold, such as a Unity process, before the next stage needs the memory."""
    for env in envs:
        if has_method(env, "close"):
            env.close()


def has_method(env: Any, name: str, *arguments: Any) -> bool:
    """One that takes these. An environment may use the name for something else, such as closing a door."""
    try:
        inspect.signature(getattr(env, name)).bind(*arguments)
    except (AttributeError, TypeError):
        return False
    return True


class Guarded:
    """An environment whose pictures become files in `frames`, and whose crash or hang is a game lost with a `crash`.

    With no `frames`, for an agent that never looks, the pictures are dropped. A breach of the contract ends the run.
    """

    def __init__(self, env: Any, frames: Path | None, tasks: list[str] | None = None) -> None:
        """With `tasks`, it offers those in place of its own."""
        self.env = env
        self.frames = frames
        self.chosen = tasks
        self.threaded = getattr(env, "threaded", False)

    def tasks(self, split: str) -> list[str]:
        return self.chosen or sample(self.env, split, None, 0)

    def reset(self, task: str) -> dict[str, Any]:
        self.task = task
        self.seen: dict[str, Any] | None = None
        self.t = 0
        return self._guarded(self.env.reset, task)

    def step(self, action: str) -> dict[str, Any]:
        self.t += 1
        if self.t > MAX_STEPS:
            raise UserError(f"{self.task} is still going after {MAX_STEPS:,} steps. Set timed_out at a step limit.")
        return self._guarded(self.env.step, action)

    def observe(self, method: Callable[[str], Any], argument: str, before: Step | None, looks: bool) -> Step:
        with _time_limit(self.env):
            seen = contract.observation(method(argument), before, looks)
        if not seen["candidates"] and not contract.is_over(seen):
            raise RuntimeError("there are no candidates, but the episode is not won, lost or timed_out")
        return seen

    def _guarded(self, method: Callable[[str], Any], argument: str) -> dict[str, Any]:
        try:
            self.seen = self.observe(method, argument, self.seen, looks=self.frames is not None)
        except contract.Breach as breach:
            raise UserError(f"in {self.task}, {breach}. docs/environments.md has the contract.") from None
        except Exception as error:
            return {"won": False, "lost": True, "reward": 0.0, "crash": _warn(self.task, error)}
        if self.frames:
            for view in self.seen["views"]:
                view |= {key: images.store(view[key], self.frames) for key in view.keys() & {"image", "depth"}}
        return self.seen | {"episode": self.task}


class Games:
    """Plays `tasks` on `envs`, and keeps each game's steps as records.

    games = Games(envs, tasks, frames)
    while games.refill():
        ended = games.step([choose(episode.now) for episode in games.playing])
    """

    def __init__(self, envs: Sequence[Any], tasks: Iterable[str], frames: Path) -> None:
        self.guards = {id(env): Guarded(env, frames) for env in envs}
        self.idle = list(envs)
        self.waiting = iter(tasks)
        self.live: list[Episode] = []
        self.playing: list[Episode] = []  # those of them that await an action

    def refill(self) -> bool:
        """Start a task on each idle environment. False once every game is over."""
        new = [Episode(task, self.idle.pop()) for task in itertools.islice(self.waiting, len(self.idle))]
        self._advance_all(new, [None] * len(new))
        self.live += new
        self.playing = [episode for episode in self.live if not episode.over]
        return bool(self.live)

    def step(self, actions: Sequence[str | None]) -> list[Episode]:
        """Take an action in each game that is `playing`, and return the games that are over. None gives up."""
        for episode, action in zip(self.playing, actions, strict=True):
            episode.over |= action is None
        going = [i for i, episode in enumerate(self.playing) if not episode.over]
        self._advance_all([self.playing[i] for i in going], [actions[i] for i in going])
        ended = [episode for episode in self.live if episode.over]
        for episode in ended:
            if episode.steps and not episode.error:
                last = {"won": episode.won, "views": episode.now["views"], "truth": episode.now["truth"]}
                episode.steps[-1]["last_state"] = last
        self.idle += [episode.env for episode in ended]
        self.live = [episode for episode in self.live if not episode.over]
        return ended

    def _advance_all(self, episodes: list[Episode], actions: Sequence[str | None]) -> None:
        if len(episodes) > 1 and getattr(episodes[0].env, "threaded", False):
            with ThreadPoolExecutor(len(episodes)) as pool:
                list(pool.map(self._advance, episodes, actions))
        else:
            list(map(self._advance, episodes, actions))

    def _advance(self, episode: Episode, action: str | None) -> None:
        """With no action, begin it."""
        env = self.guards[id(episode.env)]
        seen = env.reset(episode.task) if action is None else env.step(action)
        if "crash" in seen:
            episode.over = True
            episode.error = seen["crash"]
            return
        if action is not None:
            result: Step = {"action": action, "worked": seen["worked"], "reward": seen["reward"]}
            if "did" in seen:
                result["truth"] = episode.now["truth"] | {"did": seen["did"]}
            episode.steps.append(episode.now | result)
        episode.now = {
            "episode": episode.task,
            "t": len(episode.steps),
            "goal": seen["goal"],
            "views": seen["views"],
            "candidates": seen["candidates"],
            "truth": seen["truth"],
        }
        if "markov" in seen:
            episode.now["markov"] = True
        episode.won = seen["won"]
        episode.timed_out = seen["timed_out"]
        episode.extra = seen["outcome"]
        episode.over = contract.is_over(seen)


@contextmanager
def _time_limit(env: Any) -> Iterator[None]:
    """A hang raises, where a signal can break it: on the main thread, and not inside one call to C."""
    seconds = getattr(env, "timeout", 600)

    def hung(*_: Any) -> None:
        raise TimeoutError(f"no answer in {seconds:g} s")

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, hung))
            stack.callback(signal.setitimer, signal.ITIMER_REAL, *signal.setitimer(signal.ITIMER_REAL, seconds))
        yield


def _warn(task: str, error: Exception) -> str:
    cause = f"{type(error).__name__}: {error}"
    tqdm.write(f"warning: {task} counts as lost, because it raised {cause}", sys.stderr)
    return cause
