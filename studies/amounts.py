"""Success against the number of games that BC learned from. Each --run is an evaluation, named by that number.

python -m studies.amounts --run 300=runs/a/eval --run 1000=runs/b/eval
"""

from collections.abc import Sequence

from core.errors import UserError
from core.runs import stats
from studies import common

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN)
    results = {}
    for name, path in common.named(run):
        if not name.isdecimal() or not int(name):
            raise UserError(f"'{name}' is not a number of games. Name each run by its own, as in --run 300={path}.")
        results[int(name)] = common.outcomes(path)
    if len({frozenset(games) for games in results.values()}) > 1:
        raise UserError("these evaluations played different games. Use the same --split, --limit and data_seed.")

    common.check_same_rules(path for _, path in common.named(run))
    amounts = sorted(results)
    counts = [(sum(results[amount].values()), len(results[amount])) for amount in amounts]
    rows = [[amount, stats.share(*count)] for amount, count in zip(amounts, counts, strict=True)]
    common.table(run.folder / "amounts.md", ["games learned from", "won"], rows)

    page, (axis,) = common.figure(size=(6, 3.2))
    low, high = zip(*(stats.wilson(*count) for count in counts), strict=True)
    axis.plot(amounts, [wins / played for wins, played in counts], marker="o")
    axis.fill_between(amounts, low, high, alpha=0.15)
    axis.set(xscale="log", xlabel="games learned from", ylabel="success, with 95% intervals", ylim=(0, None))
    axis.set_xticks(amounts, map(str, amounts))
    axis.minorticks_off()
    common.save(page, run.folder / "amounts.png")


if __name__ == "__main__":
    main()
