"""Check that an environment behaves as the stages expect, and say what doesn't. It exits with 1 if not.

python conformance.py --env my_env.py:MyEnv
"""

import json
import math
import numbers
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from core import images, play
from core.errors import UserError
from core.records import MAX_CANDIDATES
from core.run import Run, say

KEYS = ("goal", "views", "candidates", "reward", "won", "timed_out")
MAX_STEPS = 1000


def is_text(items: Any) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, str) and item.strip() for item in items)


def is_over(seen: dict[str, Any]) -> bool:
    return bool(seen["won"] or seen["timed_out"] or seen.get("lost"))


def faults_of(seen: Any) -> Iterator[str]:
    if missing := [key for key in KEYS if not isinstance(seen, dict) or key not in seen]:
        yield f"an observation lacks {', '.join(missing)}. Return a dict with {', '.join(KEYS)}"
        return
    views, candidates = seen["views"], seen["candidates"]
    if not is_text([seen["goal"]]):
        yield "the goal is not text"
    if not (views and isinstance(views, list | tuple) and all(isinstance(view, dict) for view in views)):
        yield 'views is not a list such as [{"name": "front", "image": ...}]'
    elif not all(
        isinstance(v.get("image"), Image.Image | str | Path) or ("image" not in v and "description" in v) for v in views
    ):
        yield "a view has no PIL image, path or description. Turn an array into an image with PIL.Image.fromarray"
    if not is_text(candidates) or len(set(candidates)) != len(candidates) or len(candidates) > MAX_CANDIDATES:
        yield f"candidates is not a list of distinct texts, {MAX_CANDIDATES} at most"
    elif not candidates and not is_over(seen):
        yield "there are no candidates, but the episode is not won, lost or timed_out"
    if not (isinstance(seen["reward"], numbers.Real) and math.isfinite(seen["reward"])):
        yield "the reward is not a finite number"
    try:
        json.dumps([seen.get("truth", {}) | {}, seen.get("outcome", {}) | {}])
    except (TypeError, ValueError):
        yield "truth or outcome is not a dict that JSON can hold"


def walk(env: Any, task: str, by_expert: bool, faults: list[str]) -> list[Any]:
    """Plays one episode, and returns what an agent met in it."""
    rng, seen, met = random.Random(0), env.reset(task), list[Any]()
    for _ in range(MAX_STEPS):
        if found := list(faults_of(seen)):
            faults += found
            return met
        pictures = [view.get("image", view.get("description")) for view in seen["views"]]
        pictures = [images.digest(each) if isinstance(each, Image.Image) else each for each in pictures]
        met.append((seen["goal"], list(seen["candidates"]), pictures, bool(seen["won"])))
        if is_over(seen) or (action := env.expert() if by_expert else rng.choice(seen["candidates"])) is None:
            return met
        if action not in seen["candidates"]:
            faults.append(f"expert() gave '{action}', which is not among the candidates")
            return met
        seen = env.step(action)
    faults.append(f"an episode was still going after {MAX_STEPS} steps. Set timed_out at a step limit")
    return met


def problems(env: Any, other: Any) -> list[str]:
    """`env` and `other` are two instances of one class."""
    if missing := [name for name in ("tasks", "reset", "step") if not callable(getattr(env, name, None))]:
        return [f"it has no method {' or '.join(missing)}"]
    faults: list[str] = []
    try:
        tasks = list(env.tasks("train"))
        if not tasks or not is_text(tasks) or len(set(tasks)) != len(tasks):
            return ['tasks("train") is not a list of distinct texts']
        if tasks != list(other.tasks("train")):
            faults.append("tasks() gives another order each time. Sort them")
        first = walk(env, tasks[0], False, faults)
        if hasattr(env, "expert") and not any((walk(env, task, True, faults) or [[0]])[-1][-1] for task in tasks[:3]):
            faults += ["the expert won none of the first three tasks"] * (not faults)
        if not faults and not first == walk(env, tasks[0], False, faults) == walk(other, tasks[0], False, faults):
            faults.append("the same task and actions gave another episode, so runs can't resume. Seed it by the task")
    except Exception as error:
        faults.append(f"it raised {type(error).__name__}: {error}")
    return list(dict.fromkeys(faults))


def main(run: Run | None = None) -> None:
    cfg = (run or Run(__doc__)).cfg
    if faults := problems(play.make_env(cfg), play.make_env(cfg)):
        raise UserError(f"in {cfg.env}, {'; '.join(faults)}. docs/environments.md has the contract.")
    say(f"{cfg.env} conforms.")


if __name__ == "__main__":
    main()
