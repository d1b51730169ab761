"""Rates with their n and interval."""

import math
from collections.abc import Sequence
from typing import Any


def wilson(wins: int, n: int, z: float = 1.959964) -> list[float]:
    """The 95% Wilson score interval, which stays sensible at 0 and at n."""
    centre, half = wins + z * z / 2, z * math.sqrt(wins * (n - wins) / n + z * z / 4)
    return [round(abs(centre + sign * half) / (n + z * z), 4) for sign in (-1, 1)]


def summary(episodes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    wins, n = sum(episode["won"] for episode in episodes), len(episodes)
    mean_steps = round(sum(episode["steps"] for episode in episodes) / n, 2)
    return {
        "episodes": n,
        "wins": wins,
        "success_rate": wins / n,
        "interval": wilson(wins, n),
        "mean_steps": mean_steps,
    }


def by_type(episodes: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    kinds = sorted({episode["task_type"] for episode in episodes})
    return {kind: summary([episode for episode in episodes if episode["task_type"] == kind]) for kind in kinds}


def rate(row: dict[str, Any]) -> str:
    low, high = row["interval"]
    return f"{row['success_rate']:6.1%}  ({row['wins']}/{row['episodes']}, 95% interval {low:.0%} to {high:.0%})"
