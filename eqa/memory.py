"""An episode as the memory that programs read: its goal and outcome, frames, poses, actions and objects.

As in the paper, the simulator recognises the objects and links them across frames. Its labels for state
and for what contains what are left out: programs work those out from the boxes and the VLM.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs import records
from core.runs.records import Step

VERBS = {"go": "go to", "take": "pick up", "move": "put down", "put": "put down"}  # the others keep their names
DEEDS = ("go to", "pick up", "put down", "open", "close", "use", "heat", "cool", "clean", "examine")  # ALFWorld's
ACTION = re.compile(r"(go to|pick up|put down|\S*) ?(.*?)(?: (?:from|to|with|in/on) .*)?$", re.DOTALL)
NOWHERE = {"pose": {"position": [0, 0, 0], "yaw": 0}, "objects": []}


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
    for name, group in itertools.groupby(records.read(file, ["action"]), lambda step: step.get("episode")):
        steps = records.in_order(group, file)
        if steps[0].get("t", 0) != 0 and name in met:
            raise UserError(f"in {file}, the lines of {name} are not together. Sort them by episode.")
        met.append(name)
        yield steps


def episode(path: Path, name: str | None = None, t: int | None = None) -> list[Step]:
    """The last one that has this number, from 1, or this in its id. It must have a step `t`."""
    steps = None
    for number, each in enumerate(episodes(path), 1):
        is_named = not str(name).isdigit() and str(name) in str(each[0].get("episode"))
        if name is None or str(name) == str(number) or is_named:
            steps = each
    if not steps and name is None:
        raise UserError(f"{path} has no steps. Give a folder that evaluate.py or collect.py wrote.")
    if not steps:
        raise UserError(f"{path} has no episode '{name}'. Give its number, from 1, or part of its id.")
    if t is not None and not 0 <= t < len(steps):
        raise UserError(f"--step is {t}. This episode has steps 0 to {len(steps) - 1}.")

    outcomes = file_in(path).with_name("episodes.jsonl")  # where a run with no last state says how a game ended
    for _, outcome in records.objects(outcomes) if outcomes.exists() else []:
        if outcome.get("episode") == steps[0].get("episode") and "error" not in outcome:
            steps[-1].setdefault("last_state", {"won": outcome.get("won"), "views": []})
    return steps


def has_objects(steps: Sequence[Step]) -> bool:
    return all(isinstance(step.get("truth"), dict) and NOWHERE.keys() <= step["truth"].keys() for step in steps)


def moments(steps: Sequence[Step], t: int | None) -> list[Step]:
    """What was seen up to step `t`. At the end, which is None, that includes the state after the last action."""
    if t is not None or not has_objects(steps):
        return list(steps if t is None else steps[: t + 1])
    last = steps[-1].get("last_state", {})
    return [*steps, last] if has_objects([last]) else [*steps, *_deduced(steps[-1])]


def _deduced(step: Step) -> list[Step]:
    """The state after a step, with no picture, for a run that lacks it. What a walk or a door showed is not known."""
    did = step["truth"].get("did") or {"receptacle": False, "verb": ""}
    if did["receptacle"]:
        return []
    objects = [dict(thing) for thing in step["truth"]["objects"]]
    places = [thing for thing in objects if thing["receptacle"]]
    for thing in objects:
        if did["verb"] in VERBS and thing["id"] == did["id"]:
            place = min(places, key=lambda place: math.dist(place["position"], did["position"]), default=thing)
            thing |= {"held": did["verb"] == "take", "position": did["position"], "box": place["box"]}
    return [{"views": [], "truth": step["truth"] | {"objects": objects}}]


def remember(steps: Sequence[Step], t: int | None = None) -> dict[str, Any]:
    """What the agent knows at step `t`: the frames up to it, and the actions before it. None is after the last."""
    sees = has_objects(steps)
    truths = [moment["truth"] if sees else NOWHERE for moment in moments(steps, t)]
    tried = [_action(now, step, truths[now]) for now, step in enumerate(steps[:t])]

    lacks = ""
    if not sees:
        lacks = "this run records my actions, but not the objects that I saw"
    elif len(truths) == len(tried):
        lacks = f"this run has no frame from after my last action. Ask at step {len(tried) - 1}"
    offered = {_parsed(action)[0] for step in steps for action in [*step.get("candidates", []), step["action"]]}
    return {
        "goal": steps[0].get("goal"),
        "is_over": t is None,
        "won": steps[-1].get("last_state", {}).get("won") if t is None else False,
        "images": list(map(_image, truths)),
        "actions": [action for action in tried if action[3]],
        "failures": [action for action in tried if not action[3]],
        "reasons": list(map(_reason, steps[:t])),
        "verbs": sorted({*DEEDS, *offered} if sees else offered),
        "sees": sees,
        "lacks": lacks,
    }


def _image(truth: dict[str, Any]) -> list[Any]:
    yaw = math.radians(truth["pose"]["yaw"])
    objects = [[o["id"], o["type"], o["position"], o["box"], o["receptacle"], o["held"]] for o in truth["objects"]]
    return [truth["pose"]["position"], truth["pose"]["yaw"], [math.sin(yaw), math.cos(yaw)], objects]


def _action(now: int, step: Step, truth: dict[str, Any]) -> list[Any]:
    """Its step, its verb, its object, and whether it worked. Where the simulator says nothing, its words must do."""
    if did := truth.get("did"):
        box = next((o["box"] for o in truth["objects"] if o["id"] == did["id"] and not o["held"]), None)
        thing = [did["id"], did["id"].split()[0], did["position"], box, did["receptacle"], False]
        return [now, VERBS.get(did["verb"], did["verb"]), thing, True]
    verb, name = _parsed(step["action"])
    kind = name.rstrip("0123456789 ").rpartition(" ")[2]
    thing = [name, kind, truth["pose"]["position"], None, verb in ("go to", "open", "close"), False]
    return [now, verb, thing, bool(step.get("worked", True))]


def _parsed(action: str) -> tuple[str, str]:
    """So "take mug 1 from shelf 2" is ("pick up", "mug 1"), and "Move Forward" is ("move", "forward")."""
    verb, name = ACTION.split(action.lower().strip(), maxsplit=1)[1:3]
    is_a_step = verb in ("move", "go") and " to " not in action
    return verb if is_a_step else VERBS.get(verb, verb), name


def _reason(step: Step) -> dict[str, Any] | None:
    """What the policy read, and its probabilities for the action that it took and for the best other one."""
    chances = dict(zip(step.get("candidates", []), step.get("probabilities", []), strict=False))
    if step["action"] not in chances:
        return None
    others = sorted(chances.keys() - {step["action"]}, key=lambda action: (-chances[action], action))
    scene = " ".join(view.get("scene", "") for view in step["views"]).strip()
    return {"scene": scene, "chances": {action: chances[action] for action in [step["action"], *others[:1]]}}
