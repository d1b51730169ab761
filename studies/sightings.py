"""What a policy does at its first sight of each place in ALFWorld, and how it loses its games.

The first table counts each game's distinct frames until the agent first holds something.

    python -m studies.sightings --run dqa=runs/dqa/eval --run raw=runs/raw/eval
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

from core.errors import UserError
from core.runs import stats
from core.runs.records import Step
from studies import common
from worlds.naming import affirms

__all__ = ["cause_of_loss", "first_sights", "is_loop", "main"]

SIGHTS = (
    "the goal's object is there, and the scene affirms it",
    "it is there, and the policy takes it at once",
    "it is not there, and the policy tries to take it",
)
CAUSES = (
    "it had picked the object up",
    "it walked past the object, which its scene affirmed",
    "it faced the object, which its scene lacked",
    "it never faced the object",
)
LOOP = "whatever the cause, it ended in a loop: 20 steps with at most four distinct actions"


def games_in(folder: Path) -> list[tuple[int, list[Step]]]:
    """Whether each game was won, and its steps."""
    won = common.outcomes(folder)
    steps = common.steps(folder / "steps.jsonl")
    if not all({"needs", "facing", "visible", "held"} <= step.get("truth", {}).keys() for step in steps):
        raise UserError(f"the steps in {folder} don't say what was in view. Give an evaluation on ALFWorld.")
    return [(won[name], list(game)) for name, game in itertools.groupby(steps, key=lambda step: step["episode"])]


def first_sights(game: list[Step]) -> list[Step]:
    sights: dict[str, Step] = {}
    for step in itertools.takewhile(lambda step: not step["truth"]["held"], game):
        if step["truth"]["facing"]:  # a game begins in the middle of the room
            sights.setdefault(step["views"][0]["image"], step)
    return list(sights.values())


def is_there(step: Step) -> bool:
    return step["truth"]["needs"][0] in step["truth"]["visible"]


def is_affirmed(step: Step) -> bool:
    return affirms(step["views"][0]["scene"], step["truth"]["needs"][0])


def tries_to_take(step: Step) -> bool:
    return step["action"].split()[:2] == ["take", step["truth"]["needs"][0]]


def cause_of_loss(game: list[Step]) -> str:
    found = [step for step in game if is_there(step)]
    happened = [any(map(tries_to_take, found)), any(map(is_affirmed, found)), bool(found), True]
    return CAUSES[happened.index(True)]


def is_loop(game: list[Step]) -> bool:
    return len({step["action"] for step in game[-20:]}) <= 4


def share(verdicts: list[bool]) -> str:
    return stats.share(sum(verdicts), len(verdicts))


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN)
    at_first_sight = {}
    losses = {}
    for name, folder in common.named(run):
        games = games_in(folder)
        sights = [step for _, game in games for step in first_sights(game)]
        present = [step for step in sights if is_there(step)]
        absent = [step for step in sights if not is_there(step)]
        at_first_sight[name] = [
            share([is_affirmed(step) for step in present]),
            share([tries_to_take(step) for step in present]),
            share([tries_to_take(step) for step in absent]),
        ]
        causes = [cause_of_loss(game) for won, game in games if not won]
        losses[name] = [share([each == cause for each in causes]) for cause in CAUSES]
        losses[name].append(share([is_loop(game) for won, game in games if not won]))

    rows = zip(SIGHTS, *at_first_sight.values(), strict=True)
    common.table(run.folder / "sightings.md", ["at first sight", *at_first_sight], rows)
    rows = zip([*CAUSES, LOOP], *losses.values(), strict=True)
    common.table(run.folder / "losses.md", ["of the lost games", *losses], rows)


if __name__ == "__main__":
    main()
