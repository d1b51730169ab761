"""Does the final text affirm the goal's object when it is in the picture, and when it is not?

Each labelled picture gets a goal that names a movable object in it, and one that names an object which is
not in it, but is in another picture of that kind of room. The file is a run's demos.jsonl, or has lines like
{"image": PATH, "visible": ["Mug", ...]}, with an optional "scene": "FloorPlan11".

    python -m studies.affirmed --input frames.jsonl
"""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from alfworld.gen import constants

from core.errors import UserError
from core.runs import records, stats
from core.runs.cli import OPTIONS
from core.runs.console import progress, say
from core.runs.records import Step
from core.runs.run import Run
from dqa import Perception, thing_of
from studies import common
from variants.oracles import squashed

__all__ = ["main"]

MOVABLE = {thing for things in constants.VAL_RECEPTACLE_OBJECTS.values() for thing in things}
OTHER_NAMES = yaml.safe_load(Path(__file__).with_name("other_names.yaml").read_bytes())
NEGATION = r"\b(no|not|without|cannot)\b|n't\b"
GOALS = {"type": int, "default": 1, "help": "goals of each kind for each picture"}
LIMIT = {"type": int, "metavar": "N", "help": "a seeded sample of N pictures"}
THRESHOLDS = [step / 2 for step in range(-3, 7)]


def affirms(text: str, thing: str) -> bool:
    """Whether a sentence names the thing, by any of its names, with or without spaces, and holds no negation."""
    spellings = ["[ -]?".join(squashed(name)) for name in [thing, *OTHER_NAMES.get(thing.lower(), [])]]
    name = rf"\b({'|'.join(spellings)})(e?s)?\b"
    sentences = re.split(r"[.;\n]|\bbut\b", text.lower())
    return any(re.search(name, sentence) and not re.search(NEGATION, sentence) for sentence in sentences)


def contradicts(view: dict[str, Any]) -> bool:
    """Whether the scene affirms something that was answered no, or fails to affirm something answered yes."""
    for pair in view["qa"]:
        thing = thing_of(pair["question"])
        said = re.match(r"\W*(yes|no)\b", pair["answer"].lower())
        if thing and said and affirms(view["scene"], thing.replace(" ", "")) != (said[1] == "yes"):
            return True
    return False


def labelled(path: Path) -> list[Step]:
    """Each distinct picture with a movable object in it, with `visible` and `room`, which is the kind of room."""
    names = {thing.lower(): thing for thing in MOVABLE}
    frames = {}
    for step in records.read(path, ["views.image"]):
        view = step["views"][0]
        truth = step.get("truth", {})
        if isinstance(step.get("visible"), list):
            visible = step["visible"]
            plan = view.get("scene", "")
        elif "visible" in truth:
            visible = [names.get(name, name) for name in [*truth["visible"], truth.get("held")]]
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


def cases(frames: list[Step], goals: int, seed: int) -> list[Step]:
    """What is in the hand is asked about neither way."""
    rng = random.Random(seed)
    steps = []
    for frame in frames:
        here = MOVABLE.intersection(frame["visible"])
        nearby = {thing for other in frames if other["room"] == frame["room"] for thing in other["visible"]}
        in_sight = {thing for thing in here if thing.lower() != frame["held"]}
        for present, things in ((True, in_sight), (False, MOVABLE & nearby - here)):
            for thing in rng.sample(sorted(things), min(goals, len(things))):
                views = [{"name": "front", "image": frame["image"]}]
                goal = f"put some {thing.lower()} on shelf"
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
    run = common.start(__doc__, argv, input=OPTIONS["--input"] | {"required": True}, goals=GOALS, limit=LIMIT)
    frames = labelled(run.source())
    if run.args.limit and run.args.limit < len(frames):
        frames = random.Random(run.cfg.data_seed).sample(frames, run.args.limit)
    steps = cases(frames, run.args.goals, run.cfg.data_seed)

    perception = Perception(run.cfg)
    seen: dict[str, list[Step]] = {"dqa": [], "raw": [], "goal_aware": []}
    size = 4 * run.cfg.batch
    for start in progress("affirmed", None, "batch", over=range(0, len(steps), size)):
        for perception.mode, done in seen.items():
            done += perception(steps[start : start + size])
    for mode, done in seen.items():
        records.write(run.folder / f"affirmed-{mode}.jsonl", (records.relative(step, run.folder) for step in done))

    compare(run, seen)
    thresholds(run, seen["dqa"])
    asked = [view for step in seen["dqa"] for view in step["views"] if view["qa"]]
    if asked:
        say(f"The scene contradicts an answer in {stats.share(sum(map(contradicts, asked)), len(asked))} views")


if __name__ == "__main__":
    main()
