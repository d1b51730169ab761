"""Does the final text affirm the goal's object when it is in the picture, and when it is not?

Each labelled picture gets a goal that names an object in it, and one that names an object which is not in it, but is
in another picture of that kind of room. Of ALFWorld's types the movable ones count. The file is a run's
demos.jsonl, or has lines like {"image": PATH, "visible": ["sofa", ...]}, with an optional "scene": "FloorPlan11".

    python -m studies.affirmed --input frames.jsonl
"""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alfworld.gen import constants

from core.errors import UserError
from core.runs import records, stats
from core.runs.cli import OPTIONS
from core.runs.console import progress
from core.runs.records import Step
from core.runs.run import Run
from dqa import Perception, findings, tally
from studies import common
from worlds.naming import affirms

__all__ = ["main"]

MOVABLE = {thing for things in constants.VAL_RECEPTACLE_OBJECTS.values() for thing in things}
GOALS = {"type": int, "default": 1, "help": "goals of each kind for each picture"}
LIMIT = {"type": int, "metavar": "N", "help": "a seeded sample of N pictures"}
HALF = {"type": int, "choices": (1, 2), "help": "only that half of the pictures: choose on one, and report the other"}
FIXTURES = {"action": "store_true", "help": "also count ALFWorld's furniture and fittings"}
THRESHOLDS = [step / 2 for step in range(-4, 7)]
AT_LENGTH = {"describe.prompt": "Name every object shown.", "describe.tokens": 64, "describe.stop_loops": False}
ARMS: dict[str, dict[str, Any]] = {
    "dqa": {"perception": "dqa"},
    "raw": {"perception": "raw"},
    "raw-at-length": {"perception": "raw"} | AT_LENGTH,  # the best description that we know
    "goal_aware": {"perception": "goal_aware"},
}


def contradicts(view: dict[str, Any]) -> bool:
    """By the scoring's own rule, which shares no code with the check in dqa.py, and knows things' other names."""
    return any(affirms(view["scene"], thing) != is_there for thing, is_there in findings(view).items())


def labelled(path: Path) -> list[Step]:
    """Each distinct picture with an object in it, with `visible` and `room`, which is the kind of room."""
    types = {thing.lower(): thing for thing in MOVABLE}
    frames = {}
    for step in records.read(path, ["views.image"]):
        view = step["views"][0]
        truth = step.get("truth", {})
        if isinstance(step.get("visible"), list):
            visible = step["visible"]
            plan = view.get("scene", "")
        elif "visible" in truth:
            visible = [types[name] for name in [*truth["visible"], truth.get("held")] if name in types]
            plan = step["episode"].split("/")[1].rpartition("-")[2]
        else:
            raise UserError(f'a line of {path} has no "visible". Give each picture its list of object types.')
        room = int(re.sub(r"\D", "", plan) or 0) // 100
        if truth.get("visible") != []:
            frames[view["image"]] = {
                "image": view["image"],
                "visible": visible,
                "held": truth.get("held"),
                "room": room,
            }
    if not frames:
        raise UserError(f"{path} has no picture with an object in it. Give one that has.")
    return list(frames.values())


def cases(frames: list[Step], goals: int, seed: int, fixtures: bool = False) -> list[Step]:
    """What is in the hand is asked about neither way."""

    def counts(thing: str) -> bool:
        is_alfworlds = not thing.islower()
        return thing != "Floor" and (fixtures or thing in MOVABLE or not is_alfworlds)

    rng = random.Random(seed)
    steps = []
    for frame in frames:
        here = {thing for thing in frame["visible"] if counts(thing)}
        nearby = {thing for other in frames if other["room"] == frame["room"] for thing in other["visible"]}
        in_sight = {thing for thing in here if thing.lower() != frame["held"]}
        for present, things in ((True, in_sight), (False, set(filter(counts, nearby)) - here)):
            for thing in rng.sample(sorted(things), min(goals, len(things))):
                views = [{"name": "front", "image": frame["image"]}]
                goal = f"put some {thing.lower()} on shelf" if thing in MOVABLE else f"find the {thing.lower()}"
                steps.append({"goal": goal, "views": views, "truth": {"object": thing, "present": present}})
    return steps


def compare(run: Run, seen: dict[str, list[Step]]) -> None:
    said = {
        mode: [affirms(step["views"][0]["scene"], step["truth"]["object"]) for step in steps]
        for mode, steps in seen.items()
    }
    is_there = [step["truth"]["present"] for step in seen["dqa"]]
    lines = []
    for mode, verdicts in said.items():
        line = [mode]
        for present in (True, False):
            rows = [(a, b) for a, b, there in zip(verdicts, said["dqa"], is_there, strict=True) if there == present]
            p = common.sign_test(rows.count((True, False)), rows.count((False, True)))
            line += [stats.share(sum(a for a, _ in rows), len(rows)), f"{p:.2g}" * (mode != "dqa")]
        lines.append(line)
    head = ["perception", "affirms a present object", "p against dqa", "affirms an absent object", "p against dqa"]
    common.table(run.folder / "affirmed.md", head, lines)


def thresholds(run: Run, steps: list[Step]) -> None:
    """What other values of dqa.threshold would make of the questions about the goal's object."""
    odds: dict[bool, list[float]] = {True: [], False: []}
    for step in steps:
        for pair in step["views"][0]["qa"]:
            if "odds" in pair and affirms(pair["question"], step["truth"]["object"]):
                odds[step["truth"]["present"]].append(pair["odds"])
    if odds[True] and odds[False]:
        lines = [
            [threshold, *(stats.share(sum(x > threshold for x in values), len(values)) for values in odds.values())]
            for threshold in THRESHOLDS
        ]
        common.table(run.folder / "thresholds.md", ["dqa.threshold", "yes when present", "yes when absent"], lines)


def main(argv: Sequence[str] | None = None) -> None:
    source = OPTIONS["--input"] | {"required": True}
    run = common.start(__doc__, argv, input=source, goals=GOALS, limit=LIMIT, half=HALF, fixtures=FIXTURES)
    frames = labelled(run.source())
    if run.args.half:
        frames = frames[: len(frames) // 2] if run.args.half == 1 else frames[len(frames) // 2 :]
    if run.args.limit and run.args.limit < len(frames):
        frames = random.Random(run.cfg.data_seed).sample(frames, run.args.limit)
    steps = cases(frames, run.args.goals, run.cfg.data_seed, run.args.fixtures)

    perception = Perception(run.cfg)
    given = dict(run.cfg)
    seen: dict[str, list[Step]] = {arm: [] for arm in ARMS}
    size = 4 * run.cfg.batch
    for start in progress("affirmed", None, "batch", over=range(0, len(steps), size)):
        for arm, done in seen.items():
            run.cfg.update(given | ARMS[arm])
            perception.mode = run.cfg.perception
            done += perception(steps[start : start + size])
    for mode, done in seen.items():
        records.write(run.folder / f"affirmed-{mode}.jsonl", (records.relative(step, run.folder) for step in done))

    compare(run, seen)
    thresholds(run, seen["dqa"])
    asked = [view for step in seen["dqa"] for view in step["views"] if view["qa"]]
    if asked:
        fell_back = tally(seen["dqa"])["fell_back"]
        rows = [["contradicts an answer", stats.share(sum(map(contradicts, asked)), len(asked))]]
        rows += [["fell back", stats.share(fell_back, len(steps))]]
        common.table(run.folder / "scenes.md", ["the scene", "views"], rows)


if __name__ == "__main__":
    main()
