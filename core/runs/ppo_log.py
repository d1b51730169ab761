"""A line of ppo_log.jsonl, and what the console says of it."""

from pathlib import Path
from typing import Any

from core.runs import records, stats
from core.runs.play import task_type


def row(report: Any, env: Any) -> dict[str, Any]:
    """How the weights of a `train_ppo.Report` fared."""
    played = _outcomes(report.games, env)
    line = {"update": report.update} | stats.summary(played) | {"per_task": stats.by_type(played)}
    line["errors"] = sum(game.crashed for game in report.games)
    if validated := _outcomes(report.validation, env):
        won = [int(game["won"]) for game in validated]
        line["validation"] = stats.summary(validated) | {"won": won, "clusters": len(stats.clusters(validated))}
    return line


def _outcomes(games: list[Any], env: Any) -> list[dict[str, Any]]:
    rows = [{"task_type": task_type(env, game.task), "won": game.won, "steps": len(game.steps)} for game in games]
    return [row | game.seen.get("outcome", {}) for row, game in zip(rows, games, strict=True)]


def headline(line: dict[str, Any]) -> str:
    text = f"after {line['update']} updates: won {stats.rate(line).strip()}, sampling"
    if "validation" in line:
        text += f"; held back, greedily: {stats.rate(line['validation']).strip()}"
    is_idle = line.get("samples") == 0 and not line.get("replayed")
    if is_idle and line["reward"] == 0:
        text += "; no game was rewarded, so the policy had nothing to learn from"
    elif is_idle:
        text += "; no choice did better than another, so there was nothing to learn from"
    return text


def verdict(log: Path, kept: int, target: Path) -> str:
    """Whether PPO helped, and which weights are in `target`. Those that validation chose would flatter it."""
    lines = [line for _, line in records.objects(log)]
    start, last = (line.get("validation", {}).get("won") for line in (lines[0], lines[-1]))
    said = []
    if start and last and len(lines) > 1:
        gain, low, high = stats.paired_gain(start, last, lines[-1]["validation"].get("clusters", len(last)))
        said.append(
            f"Of {len(start)} held-back games, the start won {sum(start)} and the last weights {sum(last)}: "
            f"{100 * gain:+.0f} points (95% interval {100 * low:+.0f} to {100 * high:+.0f})."
        )
    if kept:
        said.append(f"The adapter from after {kept} updates is in {target}")
    else:
        said.append(f"PPO found nothing clearly better than its start, so that is the adapter in {target}.")
        said.append(f"Its last weights are in {target}_last. Raise ppo.updates to go on.")
    return "\n".join(said)
