"""The one place where what an environment hands over is checked, copied and normalised (docs/environments.md)."""

import json
import math
from collections import Counter
from typing import Any

import numpy
from PIL import Image

from core import images
from core.runs import records

FLAGS = {"won": False, "lost": False, "timed_out": False, "worked": True}


class Breach(Exception):
    """The environment has broken the contract, and would again. That is no crash of one game."""


def task_ids(tasks: Any) -> list[Any]:
    ids = _plain(list(tasks), "a task's id")
    if not all(isinstance(task, str | int) for task in ids):
        raise Breach("a task's id is not text")
    if repeated := [task for task, count in Counter(ids).items() if count > 1]:
        raise Breach(f"{len(repeated)} task ids repeat, such as {repeated[0]!r}. Make them distinct")
    return ids


def is_over(seen: dict[str, Any]) -> bool:
    return seen["won"] or seen["lost"] or seen["timed_out"]


def observation(given: Any, before: dict[str, Any] | None, looks: bool = True) -> dict[str, Any]:
    """`given`, with every key, and sharing nothing with the environment. `before` is the last, or None on a reset.

    Its images are upright RGB, or are left out unless the agent `looks`. All else is plain JSON.
    """
    if not isinstance(given, dict):
        raise Breach(f"an observation is a {type(given).__name__}. Return a dict")
    seen: dict[str, Any] = {name: _flag(name, given.get(name, default)) for name, default in FLAGS.items()}

    absent: dict[str, Any] = {"truth": {}, "outcome": {}}
    if not before:
        absent["reward"] = 0.0
    elif is_over(seen):
        absent |= {"goal": before["goal"], "views": [], "candidates": []}
    given = absent | given
    if missing := [key for key in ("goal", "views", "candidates", "reward", "won") if key not in given]:
        raise Breach(f"an observation lacks {', '.join(missing)}")

    for key in given.keys() & {"goal", "candidates", "reward", "truth", "outcome", "did"}:
        seen[key] = _plain(given[key], key)
    if _flag("markov", given.get("markov")):
        seen["markov"] = True
    views = given["views"]
    is_list = isinstance(views, list | tuple) and all(isinstance(view, dict) for view in views)
    if not is_list or not (views or is_over(seen)):
        raise Breach('views is not a list such as [{"name": "front", "image": ...}]')
    seen["views"] = [_view(view, looks) for view in views]
    _check_values(seen)
    return seen | {"reward": float(seen["reward"])}


def _check_values(seen: dict[str, Any]) -> None:
    if not _is_text(seen["goal"]):
        raise Breach("the goal is not text")
    candidates = seen["candidates"]
    is_texts = isinstance(candidates, list) and all(map(_is_text, candidates))
    if not is_texts or len({candidate.strip() for candidate in candidates}) < len(candidates):
        raise Breach("candidates is not a list of distinct texts")
    if fault := records.unfit(seen["goal"], candidates, seen["views"]):
        raise Breach(f"an observation has {fault}")
    if not isinstance(seen["reward"], int | float):
        raise Breach("the reward is not a finite number")
    if not all(isinstance(seen.get(key, {}), dict) for key in ("truth", "outcome", "did")):
        raise Breach("truth or outcome is not a dict")
    measures = seen["outcome"].get("measures", {})
    if not isinstance(measures, dict) or not all(isinstance(each, int | float | None) for each in measures.values()):
        raise Breach("the outcome's measures are not a dict of numbers")


def _view(given: dict[str, Any], looks: bool) -> dict[str, Any]:
    pictures = {key: given[key] for key in ("image", "depth") if given.get(key) is not None}
    view = _plain({key: value for key, value in given.items() if key not in ("image", "depth")}, "a view")
    if "image" not in pictures and not isinstance(view.get("description"), str):
        raise Breach("a view has neither an image nor a description")
    if looks and "image" in pictures:
        try:
            view["image"] = images.read(pictures["image"])
        except (ValueError, TypeError, OSError) as error:
            raise Breach(f"an image cannot be shown: {error}") from None
    if looks and "depth" in pictures:
        depth = numpy.asarray(pictures["depth"])
        if depth.ndim != 2 or depth.dtype.kind not in "ui":
            raise Breach("a view's depth is not an image or array of whole millimetres")
        view["depth"] = Image.fromarray(depth.clip(0, 2**16 - 1).astype("uint16"))
    return dict(view)


def _flag(name: str, value: Any) -> bool:
    if _plain(value, name) not in (True, False, None):  # "false" and [False] are both true
        raise Breach(f"{name} is {value!r:.20}, and not True or False")
    return bool(value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _plain(value: Any, name: str) -> Any:
    """A deep copy, in which NumPy's and torch's values are Python's."""
    if isinstance(value, float) and not math.isfinite(value):
        raise Breach(f"{name} is not a finite number")
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
    except (TypeError, ValueError, AttributeError):
        raise Breach(f"{name} has a value that JSON cannot hold, such as a set, an object or NaN") from None
