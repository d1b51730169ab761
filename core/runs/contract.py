"""What an environment's observation must be (docs/environments.md). Every run checks each one."""

import json
import math
import numbers
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from core.runs import records

KEYS = ("goal", "views", "candidates", "reward", "won", "timed_out")
DEAD_END = "there are no candidates, but the episode is not won, lost or timed_out"


def is_text(items: Any) -> bool:
    if not isinstance(items, list | tuple):
        return False
    return all(isinstance(item, str) and item.strip() for item in items)


def is_distinct_text(items: Any) -> bool:
    return is_text(items) and len(set(items)) == len(items)


def is_over(seen: dict[str, Any]) -> bool:
    return bool(seen["won"] or seen["timed_out"] or seen.get("lost"))


def faults_of(seen: Any) -> Iterator[str]:
    present = seen if isinstance(seen, dict) else {}
    missing = [key for key in KEYS if key not in present]
    if missing:
        yield f"an observation lacks {', '.join(missing)}. Return a dict with {', '.join(KEYS)}"
        return
    for key in ("won", "lost", "timed_out", "worked"):
        if isinstance(seen.get(key), str | list | tuple):  # "false" and [False] are both true
            yield f"{key} is {seen[key]!r:.20}, and not True or False"

    if not is_text([seen["goal"]]):
        yield "the goal is not text"

    views = seen["views"]
    is_list = isinstance(views, list | tuple) and all(isinstance(view, dict) for view in views)
    if not is_list or not (views or is_over(seen)):
        yield 'views is not a list such as [{"name": "front", "image": ...}]'
    elif not all(map(_shows_something, views)):
        yield "a view has no PIL image, path or description. Turn an array into an image with PIL.Image.fromarray"
    elif not all(_is_json({key: view[key] for key in view.keys() - {"image", "depth"}}) for view in views):
        yield "a view has a value that JSON cannot hold"

    candidates = seen["candidates"]
    if not is_distinct_text(candidates) or len(candidates) > records.MAX_CANDIDATES:
        yield f"candidates is not a list of distinct texts, {records.MAX_CANDIDATES} at most"
    elif not candidates and not is_over(seen):
        yield DEAD_END
    elif excess := records.too_long(str(seen["goal"]), candidates):
        yield f"an observation has {excess}"

    reward = seen["reward"]
    if not (isinstance(reward, numbers.Real) and math.isfinite(reward)):
        yield "the reward is not a finite number"

    if not all(_is_json(seen.get(key, {})) for key in ("truth", "outcome", "did")):
        yield "truth or outcome is not a dict that JSON can hold. Turn NumPy's values into Python's, and leave out NaN"


def _shows_something(view: dict[str, Any]) -> bool:
    if "depth" in view and not isinstance(view["depth"], Image.Image):
        return False
    if "image" in view:
        return isinstance(view["image"], Image.Image | str | Path)
    return isinstance(view.get("description"), str)


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return isinstance(value, dict)
