"""ALFWorld games by id: the official ones on disk, and generated ones that need no download.

An id is `<split>/<task type>-<Object>-None-<Target>-<floor plan>/<trial>`, the path of an official
game. It may end in `#2`, for the goal that the third person wrote.

A generated game is a pure function of its id, built from the domain, grammar, goal templates
and floor plans in the `alfworld` wheel.
"""

import functools
import json
import random
import re
from pathlib import Path
from typing import Any, NamedTuple

import alfworld
from alfworld.gen import constants, goal_library

GOAL = re.compile(r'(?<=Your task is to: )(.*?)(?=\.?")')  # in a game's grammar
TASK_TYPES = {
    "pick_and_place_simple": "pick",
    "look_at_obj_in_light": "look",
    "pick_clean_then_place_in_recep": "clean",
    "pick_heat_then_place_in_recep": "heat",
    "pick_cool_then_place_in_recep": "cool",
    "pick_two_obj_and_place": "pick2",
}
TREATMENTS = {"clean": ("Cleanable", "SinkBasin"), "heat": ("Heatable", "Microwave"), "cool": ("Coolable", "Fridge")}
LAMP_STANDS = {"Desk", "DiningTable", "Dresser", "Shelf", "SideTable"}
UNSEEN_ROOMS = {10, 219, 308, 424}  # the official valid_unseen rooms: never trained in
GENERATED = {
    "generated_train": (600, [room for room in constants.TRAIN_SCENE_NUMBERS if room not in UNSEEN_ROOMS]),
    "generated_eval": (120, sorted(UNSEEN_ROOMS)),  # the official training games use nearly all the others
}
FITS = constants.VAL_RECEPTACLE_OBJECTS


class Task(NamedTuple):
    type: str
    object: str
    target: str  # where the object goes, or the lamp
    room: int


def type_of(name: str) -> str:
    return name.partition(" ")[0]  # "mug 2" -> "mug"


def parse(task: str) -> Task:
    kind, thing, _, target, room = task.split("/")[1].split("-")
    return Task(kind, thing, target, int(room))


@functools.cache
def official(data: Path, split: str) -> list[str]:
    """The games that alfworld itself would play, sorted: solvable, with no slicing or movable receptacle."""
    root = data / "json_2.1.1"
    return sorted(
        file.parent.relative_to(root).as_posix()
        for file in root.glob(f"{split}/*/*/game.tw-pddl")
        if file.parts[-3].split("-")[0] in TASK_TYPES
        and "Sliced" not in file.parts[-3]
        and re.search(rb'"solvable":\s*true', file.read_bytes())
    )


def generated(split: str, seed: int) -> list[str]:
    """Ids of generated games, going round the six task types."""
    count, rooms = GENERATED[split]
    rng, tasks = random.Random(f"{split} {seed}"), []
    for i in range(count):
        kind, options = list(TASK_TYPES)[i % 6], list[tuple[str, str]]()
        while not options:
            room = rng.choice(rooms)
            options = _possible_goals(kind, room)
        thing, target = rng.choice(options)
        tasks.append(f"{split}/{kind}-{thing}-None-{target}-{room}/seed{seed}_{i}")
    return tasks


def load(data: Path, task: str) -> dict[str, Any]:
    """The content of the game's game.tw-pddl."""
    if task.split("/")[0] in GENERATED:
        return _generate(task)
    return dict(json.loads((folder(data, task) / "game.tw-pddl").read_bytes()))


def folder(data: Path, task: str) -> Path:
    return data / "json_2.1.1" / task.partition("#")[0]


def template_goal(data: Path, task: str) -> str:
    return GOAL.findall(load(data, task)["grammar"])[0]


def peoples_goals(data: Path, task: str) -> list[str]:
    """What each of ALFRED's annotators wrote for an official game."""
    notes = json.loads((folder(data, task) / "traj_data.json").read_bytes())["turk_annotations"]["anns"]
    return [" ".join(note["task_desc"].split()) for note in notes]


@functools.cache
def portable(room: int) -> list[str]:
    """The types that can be carried in any floor plan of this one's kind: kitchen, living room, bedroom or bathroom."""
    alike = [other for other in constants.SCENE_NUMBERS if other // 100 == room // 100]
    return sorted({thing.lower() for other in alike for thing in _floor_plan(other)[1]})


@functools.cache
def _floor_plan(room: int) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """{receptacle id: (type, the place to stand)}, and the object types that the room can hold."""
    stem = Path(constants.__file__).parent / "layouts" / f"FloorPlan{room}"
    receptacles = {}
    for name, (x, z, rotation, horizon) in json.loads(Path(f"{stem}-openable.json").read_bytes()).items():
        kind = name.split("|")[-1 if name.endswith("Basin") else 0]
        if name.startswith("Bathtub") and kind == "SinkBasin":
            continue  # one plan has a sink in a bathtub, which the engine would misname
        receptacles[_mangle(name)] = kind, _mangle(f"loc|{round(x * 4)}|{round(z * 4)}|{rotation // 90}|{horizon}")
    listed = set(json.loads(Path(f"{stem}-objects.json").read_bytes()))
    return receptacles, sorted(listed & {thing for kind, _ in receptacles.values() for thing in FITS[kind]})


@functools.cache
def _possible_goals(kind: str, room: int) -> list[tuple[str, str]]:
    receptacles, things = _floor_plan(room)
    places = sorted({place for place, _ in receptacles.values()})
    if TASK_TYPES[kind] == "look":
        has_lamp = room // 100 in (2, 3) and LAMP_STANDS.intersection(places)  # living rooms and bedrooms
        return [(thing, "DeskLamp") for thing in things if has_lamp]
    if TASK_TYPES[kind] in TREATMENTS:
        ability, appliance = TREATMENTS[TASK_TYPES[kind]]
        things = [thing for thing in things if thing in constants.VAL_ACTION_OBJECTS[ability] and appliance in places]
    homes = {thing: [place for place in places if thing in FITS[place]] for thing in things}
    return [(thing, place) for thing in things for place in homes[thing] if len(homes[thing]) > 1]


def _generate(task: str) -> dict[str, Any]:
    rng, goal = random.Random(task), parse(task)
    receptacles, things = _floor_plan(goal.room)
    places = sorted({place for place, _ in receptacles.values()})
    start = "loc_bar_middle"
    facts = [f"atLocation agent1 {start}"]
    facts += [f"canContain {place}Type {thing}Type" for place in places for thing in things if thing in FITS[place]]
    for name, (place, spot) in receptacles.items():
        facts += [f"receptacleType {name} {place}Type", f"receptacleAtLocation {name} {spot}"]
        facts += [f"openable {name}"] * (place in constants.OPENABLE_CLASS_SET)

    objects = []
    lamps = ["DeskLamp"] * (goal.target == "DeskLamp")
    for thing in things + lamps:
        if thing in lamps:
            homes, count = LAMP_STANDS.intersection(places), 1
        elif thing == goal.object:  # never already where it should end up
            homes, count = {p for p in places if thing in FITS[p]} - {goal.target}, rng.randint(2, 3)
        else:
            homes, count = {p for p in places if thing in FITS[p]}, rng.randint(0, 2)
        for i in range(count):
            place = rng.choice(sorted(homes))
            home = rng.choice([name for name, (kind, _) in receptacles.items() if kind == place])
            objects.append(name := f"{thing}_bar_{i}")
            facts += [f"objectType {name} {thing}Type", f"inReceptacle {name} {home}"]
            facts += [f"objectAtLocation {name} {receptacles[home][1]}"] + [f"pickupable {name}"] * (thing not in lamps)
            for ability in ("Cleanable", "Heatable", "Coolable", "Toggleable"):
                facts += [f"{ability.lower()} {name}"] * (thing in constants.VAL_ACTION_OBJECTS[ability])

    declared = {
        "agent": ["agent1"],
        "object": objects,
        "otype": [f"{thing}Type" for thing in sorted({*things, *lamps, "Knife", "ButterKnife"})],
        "receptacle": list(receptacles),
        "rtype": [f"{place}Type" for place in sorted({*places, "SinkBasin", "Microwave", "Fridge"})],
        "location": [start, *sorted({spot for _, spot in receptacles.values()})],
    }
    template, slots = goal_library.gdict[goal.type], {"obj": goal.object, "recep": goal.target, "toggle": goal.target}
    problem = "\n".join(
        ["(define (problem generated) (:domain alfred) (:objects"]
        + [f"{name} - {kind}" for kind, names in declared.items() for name in names]
        + [") (:init", *(f"({fact})" for fact in facts), ")", template["pddl"].format(**slots).replace("#", "-")]
    )
    sentence = rng.choice(template["templates"]).format(**slots).lower()
    return {
        "pddl_domain": Path(alfworld.ALFRED_PDDL_PATH).read_text(),
        "grammar": Path(alfworld.ALFRED_TWL2_PATH).read_text().replace("UNKNOWN GOAL", sentence),
        "pddl_problem": problem,
        "solvable": True,
    }


def _mangle(name: str) -> str:
    for sign, word in {"|": "_bar_", "-": "_minus_", "+": "_plus_", ".": "_dot_"}.items():
        name = name.replace(sign, word)
    return name
