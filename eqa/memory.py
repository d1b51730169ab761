"""An episode's steps as the memory that programs read: frames, poses, actions and objects.

As in the paper, the simulator recognises the objects and links them across frames. Its labels for state
and for what contains what are left out: programs work those out from the boxes and the VLM.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs import records
from core.runs.records import Step

VERBS = {"go": "go to", "take": "pick up", "move": "put down", "put": "put down"}  # the others keep their names


def file_in(path: Path) -> Path:
    """A JSONL file itself, or the steps of a run's or an evaluation's folder."""
    names = ("steps.jsonl", "trajectories.jsonl", "demos.jsonl")
    file = next((path / name for name in names if (path / name).exists()), path)
    if not file.is_file():
        raise UserError(f"{path} has none of {', '.join(names)}. Give a folder that evaluate.py or collect.py wrote.")
    return file


def episodes(path: Path) -> Iterator[list[Step]]:
    file = file_in(path)
    met = []
    for _, group in itertools.groupby(records.read(file, ["views.image"]), lambda step: step.get("episode")):
        steps = records.in_order(group, file)
        if steps[0].get("t", 0) != 0 and steps[0].get("episode") in met:
            raise UserError(f"in {file}, the lines of {steps[0]['episode']} are not together. Sort them by episode.")
        met.append(steps[0].get("episode"))
        if not all("objects" in step.get("truth", {}) for step in steps):
            raise UserError(f"{file} has steps with no truth.objects. Give episodes that were played in ALFWorld.")
        yield steps


def episode(path: Path, name: str | None = None, t: int | None = None) -> list[Step]:
    """The last one that has this number, from 1, or this in its id. It must have a step `t`."""
    steps = None
    for number, each in enumerate(episodes(path), 1):
        if name is None or str(name) == str(number) or (not str(name).isdigit() and name in each[0]["episode"]):
            steps = each
    if not steps:
        raise UserError(f"{path} has no episode '{name}'. Give its number, from 1, or part of its id.")
    if t is not None and not 0 <= t < len(steps):
        raise UserError(f"--step is {t}. This episode has steps 0 to {len(steps) - 1}.")
    return steps


def remember(steps: Sequence[Step], t: int | None = None) -> dict[str, Any]:
    """What the agent knows at step `t`: the frames up to it, and the actions before it. None is after the last."""
    images, actions = [], []
    for now, step in enumerate(steps if t is None else steps[: t + 1]):
        truth, yaw = step["truth"], math.radians(step["truth"]["pose"]["yaw"])
        objects = [[o["id"], o["type"], o["position"], o["box"], o["receptacle"], o["held"]] for o in truth["objects"]]
        images.append([truth["pose"]["position"], truth["pose"]["yaw"], [math.sin(yaw), math.cos(yaw)], objects])
        if (did := truth.get("did")) and now != t:
            box = next((o["box"] for o in truth["objects"] if o["id"] == did["id"] and not o["held"]), None)
            thing = [did["id"], did["id"].split()[0], did["position"], box, did["receptacle"], False]
            actions.append([now, VERBS.get(did["verb"], did["verb"]), thing])
    return {"images": images, "actions": actions}
