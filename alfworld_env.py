"""ALFWorld from pixels: a sketch of the real TextWorld engine's state, or a frame of AI2-THOR.

The agent is given the goal, the picture, its candidates and whether its last action worked. All
that the engine says stays under `truth`.

    python evaluate.py --env alfworld --agent expert
"""

import random
import re
import zlib
from pathlib import Path
from typing import Any

import alfworld
from alfworld.gen import constants

from core.errors import UserError
from worlds import games, geometry, sketch
from worlds.engine import Engine
from worlds.expert import Expert, new_wording
from worlds.games import type_of
from worlds.orderly import TREATMENTS, Orderly
from worlds.thor import Thor

OFFICIAL = ("train", "held_back", "valid_seen", "valid_unseen")
OBJECTS = {name.lower() for name in constants.OBJECTS} - {name.lower() for name in constants.STATIC_RECEPTACLES}
LAMPS = {name.lower() for name in constants.VAL_ACTION_OBJECTS["Toggleable"]}
OPENABLE = {name.lower() for name in constants.OPENABLE_CLASS_LIST}


class AlfWorld:
    def __init__(
        self,
        candidates: str = "open",
        games: str = "auto",
        max_steps: int = 50,
        expert: str = "orderly",
        skip_idle: bool = True,
        seed: int = 0,
        view: str = "sketch",
        thor_build: str | None = None,
        thor_size: int = 300,
        thor_timeout: float = 120.0,
    ) -> None:
        self.orderly = expert == "orderly"
        self.open, self.max_steps, self.skip_idle, self.seed = candidates == "open", max_steps, skip_idle, seed
        self.data = Path(alfworld.ALFWORLD_DATA).expanduser()
        self.official = games == "official" or (games == "auto" and (self.data / "json_2.1.1").is_dir())
        self.eval_split = "valid_unseen" if self.official else "generated_eval"
        self.eval_limit = None if self.official else 12
        self.view, self.threaded = view, view == "thor"  # a THOR game mostly waits for its Unity process
        if view == "thor" and not self.official:
            raise UserError(f"THOR plays only the official games, and {self.data} has none. Run `alfworld-download`.")
        self.engine: Any = Thor(thor_build, thor_size, thor_timeout) if view == "thor" else Engine()

    def tasks(self, split: str) -> list[str]:
        """Ids in a fixed order. `held_back` is a fixed twentieth of the official train games, left out of `train`."""
        if split == "train" and not self.official:
            split = "generated_train"
        if split in games.GENERATED and self.view == "sketch":
            return games.generated(split, self.seed)
        if split not in OFFICIAL:
            known = [*OFFICIAL, *(games.GENERATED if self.view == "sketch" else ())]
            raise UserError(f"ALFWorld's {self.view} view has no split '{split}'. Use one of {', '.join(known)}.")
        folder = "train" if split == "held_back" else split
        tasks = games.official(self.data, folder)
        if not tasks:
            raise UserError(
                f"no official {folder} games in {self.data / 'json_2.1.1'}. Run `alfworld-download`, or point "
                "ALFWORLD_DATA at the folder that it made."
            )
        if folder == "train":  # trials of one task stay on one side
            return [t for t in tasks if (zlib.crc32(t.split("/")[1].encode()) % 20 == 0) == (split == "held_back")]
        return list(tasks)

    def task_type(self, task: str) -> str:
        return games.TASK_TYPES[games.parse(task).type]

    def source(self, split: str) -> str:
        if split in games.GENERATED or (split == "train" and not self.official):
            return "generated games (not ALFWorld's official ones), sketch view"
        return f"official games, {self.view} view"

    def reset(self, task: str) -> dict[str, Any]:
        if self.view == "thor":
            self.engine.start(self.data, task)
        else:
            self.engine.start(games.load(self.data, task))
        wanted, (appliance, *_) = games.parse(task), TREATMENTS.get(self.task_type(task), [""])
        self.needs = [name.lower() for name in dict.fromkeys([wanted.object, appliance, wanted.target.lower()]) if name]
        self.task = wanted
        self.receptacles = [name for name, *_ in self.engine.facts("receptacleatlocation")]
        self.t, self.facing, self.held = 0, "", ""
        self.opened: set[str] = set()  # by the agent
        self.moved: dict[str, str] = {}  # object -> where the agent left it, or "" while it is held
        self.failed: set[str] = set()  # since the last action that worked
        self.teacher: Orderly | Expert = (
            Orderly(wanted, self.engine, self.receptacles)
            if self.orderly
            else Expert(wanted, self.engine, random.Random(f"{self.seed} {task}"), self.skip_idle)
        )
        self.advice = self.teacher.advise("look", "", False, [], "")
        return self._observe(worked=True)

    def step(self, action: str) -> dict[str, Any]:
        command = self._command(action) if self.open else action
        verb, (name, *_) = command.partition(" ")[0], re.findall(r"[a-z]+ \d+", command) or [""]
        lay = self._position(name) if verb == "take" and command in self.engine.admissible else None
        worked, before = self.engine.send(command), self.facing
        self.t, self.failed = self.t + 1, set() if worked else self.failed | {action}
        if not worked:
            return self._observe(worked)
        self._track(command)
        self.advice = self.teacher.advise(command, self.facing, self._is_open() is False, self._visible(), self.held)
        verb = "go" if verb == "examine" and self.facing != before else verb
        did = name and {"verb": verb, "id": name, "position": lay or self._position(name)}
        return self._observe(worked) | ({"did": did | {"receptacle": name in self.receptacles}} if did else {})

    def expert(self) -> str | None:
        """The expert's next action, as one of the candidates; None if it has none to offer."""
        if self.advice is None:
            return None
        verb, name = self.advice.split()[0], " ".join(self.advice.split()[1:3])
        if self.open:
            verb = "put" if verb == "move" else verb
            action = self.advice if verb in ("go", "open", "close") else f"{verb} {type_of(name)}"
            return action if action in self._candidates() else None
        commands = {new_wording(command): command for command in self.engine.admissible}
        return commands.get(self.advice) or commands.get(self.advice.replace("go to", "examine"))

    def _candidates(self) -> list[str]:
        """The open list reads only the goal, the room's receptacles and how the agent's own actions went."""
        if not self.open:
            return list(self.engine.admissible)
        named = [word for word in self.engine.goal.split() if word in OBJECTS]
        actions = [f"go to {name}" for name in self.receptacles if name != self.facing]
        if self.facing and type_of(self.facing) in OPENABLE:
            actions.append(f"{'close' if self.facing in self.opened else 'open'} {self.facing}")
        if self.held:
            actions += [f"{verb} {type_of(self.held)}" for verb in ("put", "clean", "heat", "cool")]
        else:
            actions += [f"take {name}" for name in named if name not in LAMPS]
        actions += [f"use {name}" for name in named if name in LAMPS]
        return [action for action in actions if action not in self.failed]

    def _command(self, action: str) -> str:
        """The engine's first command that does an open action at the faced receptacle, or "" if none does."""
        if action not in self._candidates():
            return ""
        verb, _, name = action.partition(" ")
        if verb == "go":  # the engine cannot walk between receptacles that share a spot, but it can turn to one
            return action if action in self.engine.admissible else action.replace("go to", "examine")
        if verb in ("open", "close"):
            return action
        wanted = {
            "take": [f"take {thing} from {self.facing}" for thing in self._visible() if type_of(thing) == name],
            "use": [f"use {thing}" for thing in self._visible() if type_of(thing) == name],
            "put": [f"move {self.held} to {self.facing}", f"put {self.held} in/on {self.facing}"],
        }.get(verb, [f"{verb} {self.held} with {self.facing}"])
        return next((command for command in wanted if command in self.engine.admissible), "")

    def _track(self, command: str) -> None:
        """Receptacles share spots, so the engine doesn't know which is faced: it is the last one named."""
        verb, names = command.split()[0], re.findall(r"[a-z]+ \d+", command)
        if names and names[-1] in self.receptacles:
            self.facing = names[-1]
        if verb == "open":
            self.opened.add(self.facing)
        elif verb == "close":
            self.opened.discard(self.facing)
        elif verb == "take":
            self.held, self.moved[names[0]] = names[0], ""
        elif verb in ("move", "put"):
            self.held, self.moved[names[0]] = "", self.facing

    def _is_open(self) -> bool | None:
        if (self.facing,) not in self.engine.facts("openable"):
            return None
        return (self.facing,) in self.engine.facts("opened")

    def _visible(self) -> list[str]:
        """The engine can list one object in several receptacles, and forgets only the one it was taken from."""
        if self._is_open() is False:
            return []
        here = sorted({*self.engine.in_view(self.facing), *self.moved})
        return [thing for thing in here if self.moved.get(thing, self.facing) == self.facing]

    def _subgoals(self) -> int:
        """One each for taking, treating and delivering an object of the goal, less one while another is held."""
        kind, thing, counts = games.TASK_TYPES[self.task.type], self.task.object.lower(), []
        for name, place in self.moved.items():
            treated = kind in TREATMENTS and (name,) in self.engine.facts(TREATMENTS[kind][1])
            delivered = type_of(place) == self.task.target.lower() and (treated or kind not in TREATMENTS)
            counts += [treated + (2 if delivered else not place)] * (type_of(name) == thing)
        return sum(sorted(counts)[-2 if kind == "pick2" else -1 :]) - (type_of(self.held) not in ("", thing))

    def _position(self, name: str) -> list[float]:
        """Of the faced receptacle, or of what is there or in the hand."""
        if self.view == "thor":
            return self.engine.position(name)
        if name == self.held:
            return self._pose()["position"]
        at = None if name in self.receptacles else self.engine.ids[self.facing]
        return geometry.position(self.engine.ids[name], at, name in self.moved)

    def _pose(self) -> dict[str, Any]:
        ((_, location),) = self.engine.facts("atlocation")
        return dict(zip(("position", "yaw"), geometry.pose(self.engine.ids[location]), strict=True))

    def _surroundings(self, is_open: bool | None, visible: list[str]) -> dict[str, Any]:
        """What STREAM's memory reads. `on` and `open` are only for QuEST's answers."""
        if self.view == "thor":
            pose, objects = self.engine.surroundings()
        else:
            pose, boxes = self._pose(), sketch.layout([type_of(name) for name in visible])
            objects = [{"id": self.facing, "box": sketch.PLACE, "on": None, "open": is_open}]
            objects += [{"id": name, "box": boxes[type_of(name)], "on": self.facing, "open": None} for name in visible]
            objects += [{"id": self.held, "box": sketch.IN_HAND, "on": None, "open": None}]
            objects = [thing | {"position": self._position(thing["id"])} for thing in objects if thing["id"]]
        for thing in objects:
            name, thing["box"] = thing["id"], [round(edge) for edge in thing["box"]]
            thing.update(type=type_of(name), receptacle=name in self.receptacles, held=name == self.held)
        return {"pose": pose, "objects": objects}

    def _observe(self, worked: bool) -> dict[str, Any]:
        won, is_open, names = self.engine.won, self._is_open(), self._visible()
        visible, (facing, held) = (
            list(map(type_of, names)),
            (type_of(name) or None for name in (self.facing, self.held)),
        )
        door = {None: "", True: "open ", False: "closed "}[is_open]
        scene = f"{door}{facing or 'room'}: {', '.join(sorted(set(visible))) or 'nothing'}."
        truth = {"text": self.engine.text, "scene": scene + f" Holding {held}." * bool(held), "needs": self.needs}
        truth |= {"facing": facing, "open": is_open, "visible": visible, "held": held, "subgoals": self._subgoals()}
        if self.view == "thor":
            view = {"image": self.engine.frame(), "depth": self.engine.depth()}
        else:
            view = {"image": sketch.draw(facing, is_open, visible, held)}
        return {
            "goal": self.engine.goal,
            "views": [{"name": "front"} | view],
            "candidates": self._candidates(),
            "worked": worked,
            "reward": float(won),
            "won": won,
            "timed_out": not won and self.t >= self.max_steps,
            "truth": truth | self._surroundings(is_open, names),
        }
