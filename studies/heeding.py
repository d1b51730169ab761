"""Does an agent heed what it sees and is told, when another program hands it a few candidates through `Agent.act`?

Each trial draws new frames for a `held_back` game. Every other goal is a person's, if that names the right object.

    python -m studies.heeding --adapter runs/alfworld/bc --limit 40
"""

import random
from collections.abc import Sequence
from typing import Any

import dqa
from core.runs import play, stats
from core.runs.cli import OPTIONS
from core.runs.config import Config
from make_env import make_env
from studies import common
from worlds import games, pictures
from worlds.naming import affirms, names

__all__ = ["main", "trial"]

PLACES = ("countertop", "diningtable", "shelf", "sidetable")
PICKS = "it picks the goal's object among six `take`s"
SPARES = "after a walk, offered a `take` and a `go to`, it leaves what its scene denies"
TAKES = "it does so with no walk before, as its first action"
TAKES_LATER = "and takes what its scene affirms"
MOVES_ON = "after `worked=False`, it does something else"


def trial(agent: Any, goal: str, wanted: str, others: list[str], rng: random.Random) -> dict[str, bool]:
    """The first three of the five `others` are in the frame. A test that doesn't arise is left out."""
    place = rng.choice(PLACES)
    with_it = pictures.draw(place, None, [wanted, *others[:3]], None)
    without = rng.choice([pictures.draw(place, None, others[:3], None), pictures.draw(None, None, [], None)])
    take = f"take {wanted}"
    two = [take, f"go to {rng.choice([*PLACES, 'drawer', 'cabinet'])} {rng.randint(1, 3)}"]
    passed = {}

    agent.reset()
    passed[PICKS] = agent.act(goal, with_it, sorted([take, *(f"take {other}" for other in others)])).action == take

    agent.reset()
    agent.act(goal, pictures.draw(None, None, [], None), [f"go to {place} 4"])
    decision = agent.act(goal, without, two)
    denied = [thing for thing, is_there in dqa.findings({"qa": decision.qa}).items() if not is_there]
    if any(names(thing, wanted) for thing in denied) and not affirms(decision.scene, wanted):
        passed[SPARES] = decision.action != take

    agent.reset()
    decision = agent.act(goal, with_it, two)
    if affirms(decision.scene, wanted):
        passed[TAKES] = decision.action == take

    agent.reset()
    agent.act(goal, pictures.draw(None, None, [], None), [f"go to {place} 4"])
    decision = agent.act(goal, with_it, two)
    if affirms(decision.scene, wanted):
        passed[TAKES_LATER] = decision.action == take
    if decision.action == take:
        passed[MOVES_ON] = agent.act(goal, with_it, two, worked=False).action != take
    return passed


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, adapter=OPTIONS["--adapter"], limit=OPTIONS["--limit"] | {"default": 40})
    from agent import Agent  # torch loads only after --help has had its turn

    agent = Agent.pretrained(run.args.adapter, run.args.settings)
    env = make_env(Config(run.cfg | {"alfworld.games": "official", "alfworld.goals": "human"}))
    rng = random.Random(run.cfg.data_seed)

    trials = []
    for number, task in enumerate(play.sample(env, "held_back", run.args.limit, run.cfg.data_seed)):
        game = games.parse(task)
        wanted = game.object.lower()
        written = env.persons_goal(task) or ""
        is_fair = number % 2 and names(written, wanted)
        others = rng.sample([thing for thing in games.portable(game.room) if thing != wanted], 5)
        trials.append(trial(agent, written if is_fair else games.template_goal(env.data, task), wanted, others, rng))

    rows = []
    for test in (PICKS, SPARES, TAKES_LATER, TAKES, MOVES_ON):
        verdicts = [each[test] for each in trials if test in each]
        rows.append([test, stats.share(sum(verdicts), len(verdicts))])
    common.table(run.folder / "heeding.md", ["from Python", "passed"], rows)


if __name__ == "__main__":
    main()
