"""Rates with their n and interval."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

Z = 1.959964  # for 95%


def wilson(wins: float, n: float, z: float = Z) -> list[float]:
    """The 95% Wilson score interval, which stays sensible at 0 and at n."""
    centre, half = wins + z * z / 2, z * math.sqrt(wins * (n - wins) / n + z * z / 4)
    return [round(abs(centre + sign * half) / (n + z * z), 4) for sign in (-1, 1)]


def clusters(episodes: Sequence[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """The games of one `cluster` may win or lose together. Any other game is alone in its own."""
    found = defaultdict(list)
    for number, episode in enumerate(episodes):
        found[repr(episode.get("cluster", ("alone", number)))].append(episode)
    return list(found.values())


def interval(episodes: Sequence[dict[str, Any]]) -> list[float]:
    """Wilson's, for as many independent games as these are worth."""
    rate = statistics.fmean(bool(episode["won"]) for episode in episodes)
    surplus = [sum(bool(episode["won"]) - rate for episode in cluster) for cluster in clusters(episodes)]
    variance = sum(each**2 for each in surplus) / len(episodes) ** 2
    worth = min(len(episodes), rate * (1 - rate) / variance) if variance > 1e-20 else len(surplus)
    return wilson(rate * worth, worth)


def paired_gain(before: Sequence[int], after: Sequence[int], worth: int) -> tuple[float, float, float]:
    """The change in success on the same games, which count as `worth`. Its 95% interval is Bonett and Price's."""
    changes = [new - old for old, new in zip(before, after, strict=True)]
    gained = (changes.count(1) / len(changes) * worth + 1) / (worth + 2)
    lost = (changes.count(-1) / len(changes) * worth + 1) / (worth + 2)
    half = Z * math.sqrt((gained + lost - (gained - lost) ** 2) / (worth + 2))
    return statistics.fmean(changes), max(gained - lost - half, -1), min(gained - lost + half, 1)


def summary(episodes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """With the mean of each of the environment's own `measures`. Where `won` is unknown, so is the rate."""
    wins, n = sum(bool(episode["won"]) for episode in episodes), len(episodes)
    row = {"episodes": n, "wins": wins, "success_rate": wins / n, "interval": interval(episodes)}
    if any(episode["won"] is None for episode in episodes):
        row = dict.fromkeys(row) | {"episodes": n}
    row["mean_steps"] = round(sum(episode["steps"] for episode in episodes) / n, 2)

    measures: dict[str, list[float]] = {}
    for episode in episodes:
        for name, value in episode.get("measures", {}).items():
            if value is not None:
                measures.setdefault(name, []).append(value)
    if measures:  # some episodes may lack one
        row["measured"] = {name: len(values) for name, values in measures.items()}
    return row | {name: statistics.fmean(values) for name, values in measures.items() if name not in row}


def by_type(episodes: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    kinds = sorted({episode["task_type"] for episode in episodes})
    return {kind: summary([episode for episode in episodes if episode["task_type"] == kind]) for kind in kinds}


def share(count: int, n: int, ends: Sequence[float] = ()) -> str:
    """The interval is Wilson's, unless its `ends` are given."""
    return "{}/{}, {:.0%} ({:.0%} to {:.0%})".format(count, n, count / n, *ends or wilson(count, n)) if n else "0/0"


def rate(row: dict[str, Any]) -> str:
    if row["success_rate"] is None:
        return f"{row['episodes']} episodes, with no goals to score"
    low, high = row["interval"]
    return f"{row['success_rate']:6.1%}  ({row['wins']}/{row['episodes']}, 95% interval {low:.0%} to {high:.0%})"
