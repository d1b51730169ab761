"""Check that an environment behaves as the stages expect, and say what doesn't. It exits with 1 if not.

python conformance.py --env my_env.py:MyEnv
"""

import random
from typing import Any, NamedTuple

from PIL import Image

from core import images
from core.errors import UserError
from core.runs.contract import KEYS, faults_of, is_distinct_text, is_over, is_text
from core.runs.run import Run, say
from make_env import make_env

__all__ = ["KEYS", "MAX_STEPS", "faults_of", "is_over", "is_text", "main", "problems", "walk"]

MAX_STEPS = 1000


class _Met(NamedTuple):
    """What an agent met at one step, in a form that can be compared."""

    goal: str
    candidates: list[str]
    pictures: list[Any]
    won: bool


def _picture(view: dict[str, Any]) -> Any:
    """A digest, a path or a description."""
    picture = view.get("image", view.get("description"))
    return images.digest(picture) if isinstance(picture, Image.Image) else picture


def walk(env: Any, task: str, by_expert: bool, faults: list[str]) -> list[Any]:
    """Plays one episode, and returns what an agent met in it. What is wrong is added to `faults`."""
    rng = random.Random(0)
    met: list[_Met] = []
    seen = env.reset(task)
    for _ in range(MAX_STEPS):
        found = list(faults_of(seen))
        if found:
            faults += found
            return met
        pictures = [_picture(view) for view in seen["views"]]
        met.append(
            _Met(goal=seen["goal"], candidates=list(seen["candidates"]), pictures=pictures, won=bool(seen["won"]))
        )
        if is_over(seen):
            return met

        action = env.expert() if by_expert else rng.choice(seen["candidates"])
        if action is None:
            return met
        if action not in seen["candidates"]:
            faults.append(f"expert() gave '{action}', which is not among the candidates")
            return met
        seen = env.step(action)
    faults.append(f"an episode was still going after {MAX_STEPS} steps. Set timed_out at a step limit")
    return met


def _expert_wins_one(env: Any, tasks: list[str], faults: list[str]) -> bool:
    for task in tasks:
        met = walk(env, task, by_expert=True, faults=faults)
        if met and met[-1].won:
            return True
    return False


def problems(env: Any, other: Any) -> list[str]:
    """`env` and `other` are two instances of one class."""
    missing = [name for name in ("tasks", "reset", "step") if not callable(getattr(env, name, None))]
    if missing:
        return [f"it has no method {' or '.join(missing)}"]

    faults: list[str] = []
    try:
        tasks = list(env.tasks("train"))
        if not tasks or not is_distinct_text(tasks):
            return ['tasks("train") is not a list of distinct texts']
        if tasks != list(other.tasks("train")):
            faults.append("tasks() gives another order each time. Sort them")
        first = walk(env, tasks[0], by_expert=False, faults=faults)

        # Any other fault could cause the two below, so each is named only if it is the first.
        if hasattr(env, "expert"):
            won = _expert_wins_one(env, tasks[:3], faults)
            if not won and not faults:
                faults.append("the expert won none of the first three tasks")
        if not faults:
            replays = (walk(each, tasks[0], by_expert=False, faults=faults) for each in (env, other))
            if any(replay != first for replay in replays):
                faults.append(
                    "the same task and actions gave another episode, so runs can't resume. Seed it by the task"
                )
    except Exception as error:
        faults.append(f"it raised {type(error).__name__}: {error}")
    return list(dict.fromkeys(faults))


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    cfg = run.cfg
    faults = problems(make_env(cfg), make_env(cfg))
    if faults:
        raise UserError(f"in {cfg.env}, {'; '.join(faults)}. docs/environments.md has the contract.")
    say(f"{cfg.env} conforms.")
