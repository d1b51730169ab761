"""Evaluation folders as the paper's tables, and PPO runs as its learning curves (Figure 4).

Folders with the same NAME are seeds of one row. Each row is compared, game by game, with the first.

    python -m studies.tables --run dqa=runs/a/eval --run dqa=runs/b/eval --run raw=runs/c/eval
    python -m studies.tables --run runs/alfworld
"""

import statistics
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs import records, stats
from studies import common

__all__ = ["main"]

NAVIGATION = {"navigation_error": ("NE", 1), "oracle_success_rate": ("OSR", 100), "spl": ("SPL", 100)}
Game = dict[str, Any]


def spread(values: Sequence[float]) -> str:
    """The mean and, over seeds, the standard deviation."""
    return f"{statistics.mean(values):.1f}" + (f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else "")


def rates(rows: dict[str, list[Path]], folder: Path) -> None:
    metrics = {name: [records.read_json(path / "metrics.json") for path in paths] for name, paths in rows.items()}
    kinds = sorted(set.intersection(*(set(m["per_task"]) for seeds in metrics.values() for m in seeds)) - {"all"})
    extras = [key for key in NAVIGATION if all(key in m for seeds in metrics.values() for m in seeds)]
    lines, (page, (axis,)) = [], common.figure()
    for i, (name, seeds) in enumerate(metrics.items()):
        parts = [[m["per_task"][kind] for m in seeds] for kind in kinds] + [seeds]
        values = [[100 * part["success_rate"] for part in column] for column in parts]
        interval = "{:.0%} to {:.0%}".format(*seeds[0]["interval"]) if len(seeds) == 1 else ""
        more = [spread([m[key] * NAVIGATION[key][1] for m in seeds]) for key in extras]
        steps, about = spread([m["mean_steps"] for m in seeds]), [seeds[0]["episodes"], len(seeds), seeds[0]["games"]]
        lines.append([name, *map(spread, values), interval, *more, steps, *about])
        places = [x + 0.8 * ((i + 0.5) / len(rows) - 0.5) for x in range(len(values))]
        errors = [statistics.stdev(column) for column in values] if len(seeds) > 1 else None
        axis.bar(places, list(map(statistics.mean, values)), 0.8 / len(rows), yerr=errors, label=name)
    head = ["success, %", *kinds, "all", "95% interval", *(NAVIGATION[key][0] for key in extras)]
    common.table(folder / "success.md", [*head, "mean steps", "games", "seeds", "on"], lines)
    axis.set(xticks=range(len(kinds) + 1), xticklabels=[*kinds, "all"], ylabel="success, %", ylim=(0, 100))
    page.legend(loc="outside upper center", ncols=min(len(rows), 4), frameon=False)
    common.save(page, folder / "success.png")


def by_episode(paths: list[Path]) -> dict[str, list[Game]]:
    """Each game, as each seed played it."""
    played: dict[str, list[Game]] = {}
    for game in (game for path in paths for _, game in records.objects(path / "episodes.jsonl")):
        played.setdefault(game["episode"], []).append(game)
    return played


def mean_of(paths: list[Path], of: Callable[[Game], float]) -> float:
    return statistics.mean(of(game) for seeds in by_episode(paths).values() for game in seeds)


def lead(ours: list[Path], theirs: list[Path], of: Callable[[Game], float]) -> tuple[float, float, float, float]:
    """`common.paired` of the `gaps`."""
    return common.paired(gaps(ours, theirs, of))


def gaps(ours: list[Path], theirs: list[Path], of: Callable[[Game], float]) -> list[list[float]]:
    """For each cluster, by how much ours lead in each of its games, over the seeds. With no `theirs`, they lead 0."""
    others = by_episode(theirs)
    games = []
    for key, seeds in by_episode(ours).items():
        gap = statistics.mean(map(of, seeds)) - (statistics.mean(map(of, others[key])) if others else 0)
        games.append(seeds[0] | {"gap": gap})
    return [[game["gap"] for game in cluster] for cluster in stats.clusters(games)]


def in_points(game: Game) -> float:
    return 100 * game["won"]


def measure(key: str, game: Game) -> float:
    _, scale = NAVIGATION[key]
    return game["measures"][key] * scale


def over_seeds(ours: list[Path], theirs: list[Path]) -> str:
    """The 95% interval of the difference in success, for other seeds and other games: Welch's, with a term for each."""
    if min(len(ours), len(theirs)) < 2:
        return ""
    clusters = gaps(ours, theirs, in_points)
    mean = statistics.mean(chain(*clusters))
    size = statistics.mean(map(len, clusters))
    by_cluster = [sum(gap - mean for gap in cluster) / size for cluster in clusters]
    by_seed = [[100 * statistics.mean(common.outcomes(path).values()) for path in paths] for paths in (ours, theirs)]
    terms = [(statistics.variance(sample) / len(sample), len(sample) - 1) for sample in (by_cluster, *by_seed)]
    variance = sum(term for term, _ in terms)
    freedom = variance**2 / sum(term**2 / count for term, count in terms) if variance else 1
    half = common.library("scipy.stats").t.ppf(0.975, freedom) * variance**0.5
    return f"{mean - half:+.1f} to {mean + half:+.1f}"


def differences(rows: dict[str, list[Path]], folder: Path) -> None:
    (first, ours), *others = rows.items()
    steps = itemgetter("steps")
    lines = []
    for name, theirs in others:
        if by_episode(ours).keys() != by_episode(theirs).keys():
            raise UserError(f"{name} and {first} played different games. Use the same --split, --limit and data_seed.")
        success = common.compared(gaps(ours, theirs, in_points))
        *length, p = lead(ours, theirs, steps)
        change = mean_of(ours, steps) / (mean_of(theirs, steps) or 1) - 1
        lengths = ["{:+.1f} ({:+.1f} to {:+.1f})".format(*length), f"{change:+.0%}", f"{p:.2g}"]
        lines.append([name, *success, *lengths, over_seeds(ours, theirs)])
    head = [f"{first} minus", *common.COMPARED, "steps", "change", "p (Wilcoxon)", "success, over seeds too"]
    common.table(folder / "differences.md", head, lines)


def navigation(rows: dict[str, list[Path]], folder: Path) -> None:
    """If all games have R2R's measures: each with its bootstrap interval, and the first row's lead in it."""
    every_game = (game for paths in rows.values() for seeds in by_episode(paths).values() for game in seeds)
    if not all("spl" in game.get("measures", ()) for game in every_game):
        return
    first = next(iter(rows))
    lines = []
    for key, (label, _) in NAVIGATION.items():
        for name, paths in rows.items():
            own = "{:.2f} ({:.2f} to {:.2f})".format(*lead(paths, [], partial(measure, key)))
            gap = "{:+.2f} ({:+.2f} to {:+.2f}), p = {:.2g}".format(*lead(rows[first], paths, partial(measure, key)))
            lines.append([label, name, own, "" if name == first else gap])
    common.table(folder / "navigation.md", ["measure", "of", "mean", f"{first} minus it"], lines)


def pooled(log: list[dict[str, Any]], kind: str) -> list[tuple[float, ...]]:
    """Games trained on, success and its interval. Small rollouts are pooled into points of up to 40 games."""
    size, points = max(1, min(40 // log[0]["episodes"], len(log) // 4)), []
    for rollouts in (log[i : i + size] for i in range(0, len(log), size)):
        rows = [row if kind == "all" else row["per_task"].get(kind, {}) for row in rollouts]
        wins, played = (sum(row.get(key, 0) for row in rows) for key in ("wins", "episodes"))
        if played:
            trained_on = statistics.mean(row["update"] * row["episodes"] for row in rollouts)
            points.append((trained_on, wins / played, *stats.wilson(wins, played)))
    return points


def curves(runs: list[tuple[str, Path]], folder: Path) -> None:
    logs = [(name, [row for _, row in records.objects(path / "ppo_log.jsonl")]) for name, path in runs]
    kinds = sorted({kind for _, log in logs for row in log for kind in row["per_task"]} - {"all"})
    columns = min(4, len(kinds) + 1)
    page, axes = common.figure(len(kinds) // columns + 1, columns, (10, 5), sharex=True, sharey=True)
    for axis, kind in zip(axes, ["all", *kinds], strict=False):
        for name, log in logs:
            if points := log and pooled(log, kind):
                x, rate, low, high = zip(*points, strict=True)
                axis.plot(x, rate, marker=".", label=name if kind == "all" else None)
                axis.fill_between(x, low, high, alpha=0.15)
        axis.set(title=kind, ylim=(-0.03, 1.03))
    for axis in axes[len(kinds) + 1 :]:
        axis.set_visible(False)
    page.supxlabel("games trained on", size="medium")
    page.supylabel("success of the sampling policy, with 95% intervals", size="medium")
    if len(logs) > 1:
        page.legend(loc="outside upper center", ncols=4, frameon=False)
    common.save(page, folder / "ppo.png")


def main(argv: Sequence[str] | None = None) -> None:
    run, rows, trained = common.start(__doc__, argv, run=common.RUN), dict[str, list[Path]](), []
    for name, path in common.named(run, seeds=True):
        if scored := records.read_json(path / "metrics.json").get("success_rate") is not None:
            rows.setdefault(name, []).append(path)
        if (path / "ppo_log.jsonl").exists():
            trained.append((name, path))
        elif not scored:
            raise UserError(f"{path} has no success rate or ppo_log.jsonl. Give a finished evaluation or a PPO run.")
    common.check_same_rules(path for paths in rows.values() for path in paths)
    if rows:
        rates(rows, run.folder)
    if len(rows) > 1:
        differences(rows, run.folder)
    if rows:
        navigation(rows, run.folder)
    if trained:
        curves(trained, run.folder)


if __name__ == "__main__":
    main()
