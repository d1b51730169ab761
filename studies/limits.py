"""Success under shorter step limits. An agent that wastes steps may still win by the last one, which hides the waste.

An agent is not told its limit, so a game that was won in 12 steps is won under any limit from 12 up.
Folders with the same NAME are seeds of one row. Each row is compared, game by game, with the first.

    python -m studies.limits --run dqa=runs/dqa/eval --run raw=runs/raw/eval
"""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from core.errors import UserError
from studies import common
from studies.tables import Game, by_episode, lead, mean_of

__all__ = ["main"]

EVERY = 10  # steps between the limits in the table


def won_within(limit: int) -> Callable[[Game], float]:
    return lambda game: 100 * (game["won"] and game["steps"] <= limit)


def leads(rows: dict[str, list[Path]], longest: int, file: Path) -> None:
    limits = [*range(EVERY, longest, EVERY), longest]
    first, *others = rows
    lines = []
    for name, seeds in rows.items():
        lines.append([f"{name}, %", *(f"{mean_of(seeds, won_within(limit)):.1f}" for limit in limits)])
    for name in others:
        gaps = [lead(rows[first], rows[name], won_within(limit)) for limit in limits]
        lines.append([f"{first} minus {name}", *("{:+.1f} ({:+.1f} to {:+.1f})".format(*gap) for gap in gaps)])
    head = f"of {len(by_episode(rows[first]))} games, won within"
    common.table(file, [head, *(f"{limit} steps" for limit in limits)], lines)


def curves(rows: dict[str, list[Path]], longest: int, file: Path) -> None:
    page, (axis,) = common.figure()
    limits = range(longest + 1)
    for name, seeds in rows.items():
        rates = [mean_of(seeds, won_within(limit)) for limit in limits]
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
    longest = max(game["steps"] for seeds in folders.values() for game in chain(*by_episode(seeds).values()))
    leads(folders, longest, run.folder / "limits.md")
    curves(folders, longest, run.folder / "limits.png")


if __name__ == "__main__":
    main()
