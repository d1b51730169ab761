"""Does the reasoner ask about what a goal needs? It is shown a bare room, and no VLM is run.

people    the goals that people wrote for a split of ALFWorld's official games, each of which is about one object
everyday  the goals of everyday_goals.yaml, which name no object

    python -m studies.asked --split valid_unseen
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

import dqa
from core.models.frozen import Frozen
from core.runs import records, stats
from core.runs.cli import OPTIONS
from core.runs.config import Config
from make_env import make_env
from studies import common
from worlds import games
from worlds.naming import names

__all__ = ["main"]

EVERYDAY = yaml.safe_load(Path(__file__).with_name("everyday_goals.yaml").read_bytes())


def peoples_goals(cfg: Config, split: str) -> list[dict[str, Any]]:
    env = make_env(Config(cfg | {"env": "alfworld", "alfworld.games": "official"}))
    rows = []
    for task in env.tasks(split):
        for goal in games.peoples_goals(env.data, task):
            rows.append({"kind": "people", "goal": goal, "useful": [games.parse(task).object]})
    return rows


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, split=OPTIONS["--split"] | {"help": "with none, only the everyday goals"})
    rows = peoples_goals(run.cfg, run.args.split) if run.args.split else []
    rows += [{"kind": "everyday", "goal": goal, "useful": useful} for goal, useful in EVERYDAY.items()]

    views: list[dict[str, Any]] = [{"description": "A room", "dqa": {}} for _ in rows]
    dqa.ask(views, [row["goal"] for row in rows], Frozen(run.cfg, "reasoner"), run.cfg.dqa.fill(dqa.Settings))
    for row, view in zip(rows, views, strict=True):
        row["questions"] = [pair["question"] for pair in view["qa"]]
        row["hit"] = any(names(question, thing) for question in row["questions"] for thing in row["useful"])
    records.write(run.folder / "asked.jsonl", rows)

    people = [row for row in rows if row["kind"] == "people"]
    groups = {
        "people's: the task's object, by a name that we know": people,
        "those that give it such a name": [row for row in people if names(row["goal"], row["useful"][0])],
        "everyday: something useful": [row for row in rows if row["kind"] == "everyday"],
    }
    lines = [[name, stats.share(sum(row["hit"] for row in group), len(group))] for name, group in groups.items()]
    common.table(run.folder / "asked.md", ["goals", "a question asks about it"], lines)


if __name__ == "__main__":
    main()
