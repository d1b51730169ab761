"""Captions cut to the landmarks that the goal names, so that a whole walk is one short prompt. Not in the paper."""

import re
from collections.abc import Sequence
from typing import Any

__all__ = ["cut", "landmarks"]

# Words that a caption shares with an instruction wherever it was taken.
FILLER = """
    a an the and of with in on to is are at by from it its that this there for as while has have into through
    up down left right top bottom middle front side above next one two three another other all also
    scene view seen lead leading room wall floor ceiling white large small
"""


def stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


def words(text: str) -> dict[str, str]:
    """Each distinct word, under its stem."""
    return {stem(word): word for word in re.findall(r"\w+", text.lower())}


FILLER_STEMS = frozenset(words(FILLER))


def landmarks(caption: str, goal: str, most: int) -> str:
    """The caption's first words that are also the goal's, spelled as the goal has them."""
    wanted = words(goal)
    shared = [wanted[key] for key in words(caption) if key in wanted and key not in FILLER_STEMS]
    return " ".join(shared[:most])


def cut(steps: Sequence[dict[str, Any]], most: int) -> list[dict[str, Any]]:
    """With `most` at 0 nothing is cut. Nor is a view with an image, in whose scene a word may be one that is denied."""

    def shortened(view: dict[str, Any], goal: str) -> dict[str, Any]:
        return view if "image" in view or not most else view | {"scene": landmarks(view["scene"], goal, most)}

    return [step | {"views": [shortened(view, step["goal"]) for view in step["views"]]} for step in steps]
