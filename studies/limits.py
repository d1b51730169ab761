"""Success under shorter step limits. An agent that wastes steps may still win by the last one, which hides the waste.

An agent is not told its limit, so a game that was won in 12 steps is won under any limit from 12 up.
Folders with the same NAME are seeds of one row. Each row is compared, game by game, with the first.

    python -m studies.limits --run dqa=runs/dqa/eval --run raw=runs/raw/eval
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

from core.errors import UserError
from studies import common
from studies.tables import Game, by_episode

__all__ = ["main"]

Played = dict[str, list[Game]]  # each game, as each seed played it
EVERY = 10  # steps between the limits in the table


def won_within(played: Played, limit: int) -> list[float]:
    """For each game, in the order of their names, the percentage of seeds that won it in so many steps."""
    shares = []
    for name in sorted(played):
        shares.append(statistics.fmean(100 * (game["won"] and game["steps"] <= limit) for game in played[name]))
    return shares


def leads(rows: dict[str, Played], longest: int, file: Path) -> None:
    limits = [*range(EVERY, longest, EVERY), longest]
    first, *others = rows
    lines = []
    for name, played in rows.items():
        lines.append([f"{name}, %", *(f"{statistics.fmean(won_within(played, limit)):.1f}" for limit in limits)])
    for name in others:
        gaps = [common.paired(won_within(rows[first], limit), won_within(rows[name], limit)) for limit in limits]
        lines.append([f"{first} minus {name}", *("{:+.1f} ({:+.1f} to {:+.1f})".format(*gap) for gap in gaps)])
    common.table(file, [f"of {len(rows[first])} games, won within", *(f"{limit} steps" for limit in limits)], lines)


def curves(rows: dict[str, Played], longest: int, file: Path) -> None:
    page, (axis,) = common.figure()
    limits = range(longest + 1)
    for name, played in rows.items():
        rates = [statistics.fmean(won_within(played, limit)) for limit in limits]
        axis.step(limits, rates, where="post", label=name)
    axis.set(xlabel="step limit", ylabel="games won, %", xlim=(0, longest), ylim=(0, 100))
    axis.legend(loc="lower right", frameon=False)
    common.save(page, file)


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN)
    folders: dict[str, list[Path]] = {}
    for name, folder in common.named(run, seeds=True):
        folders.setdefault(name, []).append(folder)

    games = {frozenset(common.outcomes(folder)) for seeds in folders.values() for folder in seeds}
    if len(games) > 1 or not all(games):
        raise UserError("these runs played different games, or none. Use the same --split, --limit and data_seed.")

    common.check_same_rules(folder for seeds in folders.values() for folder in seeds)
    rows = {name: by_episode(seeds) for name, seeds in folders.items()}
    longest = max(game["steps"] for played in rows.values() for seeds in played.values() for game in seeds)
    leads(rows, longest, run.folder / "limits.md")
    curves(rows, longest, run.folder / "limits.png")


if __name__ == "__main__":
    main()
