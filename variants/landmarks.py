"""Scenes cut to the landmarks that the goal names, so that a whole walk is one short prompt. Not in the paper."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["cut", "landmarks"]

Stances = Callable[[str, str], set[bool]]  # dqa.stances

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


def landmarks(scene: str, goal: str, most: int, stances: Stances) -> str:
    """The scene's first words that are also the goal's, spelled as the goal has them, but for those that it denies."""
    wanted = words(goal)
    shared = [wanted[key] for key in words(scene) if key in wanted and key not in FILLER_STEMS]
    affirmed = (word for word in shared if stances(scene, word) != {False})
    return " ".join(itertools.islice(affirmed, most))


def cut(steps: Sequence[dict[str, Any]], most: int, stances: Stances) -> list[dict[str, Any]]:
    """With `most` at 0 nothing is cut."""

    def shortened(view: dict[str, Any], goal: str) -> dict[str, Any]:
        return view | {"scene": landmarks(view["scene"], goal, most, stances)} if most else view

    return [step | {"views": [shortened(view, step["goal"]) for view in step["views"]]} for step in steps]
