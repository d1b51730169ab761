"""Seeds of a PPO run: their learning curves with a band, and how far each has come from its start.

Folders with the same NAME are seeds of one curve. Validation chooses the weights that are kept, so it
flatters them. For a fair figure, evaluate the start and each RUN/ppo (into RUN/eval), and give --start.

    python -m studies.seeds --run ppo=runs/seed0 --run ppo=runs/seed1 --start runs/alfworld/eval/bc-held_back
"""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs import records, stats
from core.runs.run import stages
from studies import common, tables

__all__ = ["main"]

Log = list[dict[str, Any]]
START = {"metavar": "DIR", "help": "an evaluation of the start, on the games of each RUN/eval"}
HEAD = ("seed", "start", "after PPO", *common.COMPARED)


def read_log(folder: Path) -> Log:
    file = folder / "ppo_log.jsonl"
    if not (log := [row for _, row in records.objects(file)] if file.exists() else []):
        raise UserError(f"{folder} has no lines of ppo_log.jsonl. Give a folder that train_ppo.py wrote.")
    return log


def curves(logs: dict[str, list[Log]], file: Path) -> None:
    page, (sampled, greedy) = common.figure(1, 2, (10, 3.8), sharex=True, sharey=True)
    for name, seeds in logs.items():
        rollouts: dict[int, list[float]] = {}
        validations: dict[int, list[float]] = {}
        for row in (row for log in seeds for row in log):
            rollouts.setdefault(row["update"], []).append(100 * row["success_rate"])
            if "validation" in row:
                validations.setdefault(row["update"], []).append(100 * row["validation"]["success_rate"])
        band(sampled, rollouts, f"{name}, n = {len(seeds)}")
        band(greedy, validations, None)
    sampled.set(title="rollouts, sampled", ylabel="success, %", ylim=(-3, 103))
    greedy.set(title="validation, greedy")
    page.supxlabel("updates. A line is the mean of its n seeds, and the band their range", size="medium")
    sampled.legend(frameon=False)
    common.save(page, file)


def band(axis: Any, rates: dict[int, list[float]], label: str | None) -> None:
    updates, seeds = zip(*sorted(rates.items()), strict=True)
    axis.plot(updates, list(map(statistics.fmean, seeds)), marker=".", label=label)
    axis.fill_between(updates, list(map(min, seeds)), list(map(max, seeds)), alpha=0.2)


def on_validation(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Cells for the same games, at the start and after PPO. Those of one cluster count once."""
    shares = [stats.share(sum(row["won"]), len(row["won"]), row["interval"]) for row in (before, after)]
    gain = stats.paired_gain(before["won"], after["won"], after.get("clusters", len(after["won"])))
    return [*shares, "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * each for each in gain))]


def won(folder: Path) -> str:
    games = [game for _, game in records.objects(folder / "episodes.jsonl")]
    return stats.share(sum(game["won"] for game in games), len(games), stats.interval(games))


def on_evaluation(before: Path, after: Path) -> list[str]:
    if common.outcomes(before).keys() != common.outcomes(after).keys():
        raise UserError(f"{after} and --start played different games. Use one --split and --limit.")
    common.check_same_rules([before, after])
    return [won(before), won(after), *common.compared(tables.gaps([after], [before], tables.in_points))]


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN, start=START)
    logs: dict[str, list[Log]] = {}
    validated = []
    evaluated = []
    for name, folder in common.named(run, seeds=True):
        log = read_log(folder)
        logs.setdefault(name, []).append(log)
        seed = stages(folder).get("ppo", {}).get("settings", {}).get("seed", "")
        if results := [row["validation"] for row in log if "validation" in row]:
            validated.append([name, seed, *on_validation(results[0], results[-1])])
        if run.args.start:
            evaluated.append([name, seed, *on_evaluation(Path(run.args.start).expanduser(), folder / "eval")])

    if validated:
        common.table(run.folder / "validation.md", ["last weights, on validation", *HEAD[:4]], validated)
    if evaluated:
        common.table(run.folder / "evaluation.md", ["kept weights, evaluated", *HEAD], evaluated)
    curves(logs, run.folder / "seeds.png")


if __name__ == "__main__":
    main()
