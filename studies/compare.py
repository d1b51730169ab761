"""Two evaluations in one page: the settings that differ, and the games on which they part, side by side.

python -m studies.compare --run runs/a/eval --run runs/b/eval      -> runs/studies/compare.html
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from core.errors import UserError
from core.runs import records, report
from core.runs.console import say
from studies import common

__all__ = ["main"]


def evaluation(name: str, folder: Path) -> report.Evaluation:
    steps = defaultdict(list)
    if (folder / "steps.jsonl").exists():
        for _, step in records.objects(folder / "steps.jsonl"):
            steps[step["episode"]].append(step)
    outcomes = [outcome for _, outcome in records.objects(folder / "episodes.jsonl")]
    games = [{"outcome": outcome, "steps": steps[outcome["episode"]]} for outcome in outcomes]
    return folder, records.read_json(folder / "metrics.json") | {"name": name}, games


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN)
    if len(run.args.run) != 2:
        raise UserError("this compares two evaluations. Give --run twice.")
    named = [(str(folder) if name == folder.name else name, folder) for name, folder in common.named(run, alike=True)]
    first, second = (common.outcomes(folder).keys() for _, folder in named)
    if not first & second:
        raise UserError("these evaluations have no game in common. Use the same --split, --limit and data_seed.")
    report.write(run.folder / "compare.html", [evaluation(name, folder) for name, folder in named])
    say(f"Report: {(run.folder / 'compare.html').absolute()}")


if __name__ == "__main__":
    main()
