"""Where things are in a text game. Its ids hold THOR's coordinates: metres, y up, and a yaw of 90 along +x."""

import random
import re

SIGNS = {"_bar_": "|", "_minus_": "-", "_plus_": "+", "_dot_": "."}
EYE = 0.9  # the height of THOR's agent


def numbers(name: str) -> list[float]:
    plain = re.sub("|".join(SIGNS), lambda sign: SIGNS[sign[0]], name)
    return [float(part) for part in plain.split("|") if re.fullmatch(r"[-+]?[\d.]+", part)]


def pose(location: str) -> tuple[list[float], float]:
    """A generated game starts at a location with no coordinates, which is put at the origin."""
    x, z, quarter_turns = (numbers(location) or [0, 0, 0])[:3]
    return [x / 4, EYE, z / 4], 90 * quarter_turns


def position(thing: str, receptacle: str | None = None, moved: bool = False) -> list[float]:
    """An object that has been moved, or has no coordinates, takes a fixed place near its receptacle's."""
    if receptacle is None or (len(numbers(thing)) >= 3 and not moved):
        return numbers(thing)[:3]
    rng, (x, y, z) = random.Random(thing), numbers(receptacle)[:3]
    return [round(x + rng.uniform(-0.15, 0.15), 2), y, round(z + rng.uniform(-0.15, 0.15), 2)]
