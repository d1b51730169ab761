"""Does the final text affirm the goal's object when it is in the picture, and when it is not?

Each labelled picture gets a goal that names a movable object in it, and one that names an object which is
not in it, but is in another picture of that kind of room. A line of the file is
{"image": PATH, "visible": ["Mug", ...]}, with an optional "scene": "FloorPlan11".

    python -m studies.affirmed --input frames.jsonl
"""

import random
import re
from collections.abc import Sequence
from typing import Any

from alfworld.gen import constants

from core import records, stats
from core.config import Config
from core.errors import UserError
from core.records import Step
from core.run import OPTIONS, progress
from dqa import Perception
from studies import common

__all__ = ["main"]

MOVABLE = {thing for things in constants.VAL_RECEPTACLE_OBJECTS.values() for thing in things}
NEGATION = r"\b(no|not|without|cannot)\b|n't\b"
GOALS = {"type": int, "default": 1, "help": "goals of each kind for each picture"}


def affirms(text: str, thing: str) -> bool:
    """Whether a sentence names the thing, with or without spaces, and holds no negation."""
    name = r"\b" + r"[ -]?".join(thing.lower()) + r"(e?s)?\b"
    sentences = re.split(r"[.;\n]|\bbut\b", text.lower())
    return any(re.search(name, sentence) and not re.search(NEGATION, sentence) for sentence in sentences)


def cases(frames: list[Step], goals: int, seed: int) -> list[Step]:
    def kind_of_room(frame: Step) -> int:
        return int(re.sub(r"\D", "", frame["views"][0].get("scene", "")) or 0) // 100

    rng, steps = random.Random(seed), []
    for frame in frames:
        here = MOVABLE.intersection(frame["visible"])
        nearby = {t for other in frames if kind_of_room(other) == kind_of_room(frame) for t in other["visible"]}
        for present, things in ((True, here), (False, MOVABLE & nearby - here)):
            for thing in rng.sample(sorted(things), min(goals, len(things))):
                views = [{"name": "front", "image": frame["views"][0]["image"]}]
                goal = f"put some {thing.lower()} on shelf"
                steps.append({"goal": goal, "views": views, "truth": {"object": thing, "present": present}})
    return steps


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, input=OPTIONS["--input"] | {"required": True}, goals=GOALS)
    frames = list(records.read(run.source(), ["views.image"]))
    if not frames or not all(isinstance(frame.get("visible"), list) for frame in frames):
        raise UserError(f'a line of {run.input} has no "visible". Give each picture its list of object types.')
    steps, perception = cases(frames, run.args.goals, run.cfg.data_seed), Perception(Config(run.cfg))
    said: dict[str, list[bool]] = {}
    for perception.mode in ("dqa", "raw", "goal_aware"):
        seen: list[Step] = []
        for i in progress(perception.mode, None, "batch", over=range(0, len(steps), run.cfg.batch)):
            seen += perception(steps[i : i + run.cfg.batch])
        records.write(run.folder / f"affirmed-{perception.mode}.jsonl", (records.relative(s, run.folder) for s in seen))
        said[perception.mode] = [affirms(step["views"][0]["scene"], step["truth"]["object"]) for step in seen]

    lines = []
    for mode, verdicts in said.items():
        line: list[Any] = [mode]
        for present in (True, False):
            rows = [
                (a, b) for a, b, s in zip(verdicts, said["dqa"], steps, strict=True) if s["truth"]["present"] == present
            ]
            p = common.sign_test(rows.count((True, False)), rows.count((False, True)))
            line += [stats.share(sum(a for a, _ in rows), len(rows)), f"{p:.2g}" * (mode != "dqa")]
        lines.append(line)
    head = ["perception", "affirms a present object", "p against dqa", "affirms an absent object", "p against dqa"]
    common.table(run.folder / "affirmed.md", head, lines)


if __name__ == "__main__":
    main()
