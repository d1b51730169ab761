"""ALFWorld from pixels: the real TextWorld engine's state as a sketch or in pictures, or a frame of AI2-THOR.

The agent is given the goal, the picture, its candidates and whether its last action worked. All
that the engine says stays under `truth`.

    python evaluate.py --env alfworld --agent expert
"""

import random
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import alfworld
from alfworld.gen import constants

from core.errors import UserError
from worlds import games, geometry, naming, pictures, sketch
from worlds.engine import Engine
from worlds.expert import Expert, new_wording
from worlds.games import type_of
from worlds.orderly import TREATMENTS, Orderly
from worlds.thor import Thor

__all__ = ["LAMPS", "OBJECTS", "OFFICIAL", "OPENABLE", "AlfWorld"]

OFFICIAL = ("train", "held_back", "valid_seen", "valid_unseen")
OBJECTS = {name.lower() for name in constants.OBJECTS} - {name.lower() for name in constants.STATIC_RECEPTACLES}
LAMPS = {name.lower() for name in constants.VAL_ACTION_OBJECTS["Toggleable"]}
OPENABLE = {name.lower() for name in constants.OPENABLE_CLASS_LIST}
OTHERS = 7  # objects for which the wide list offers `take`, besides the goal's


class AlfWorld:
    def __init__(
        self,
        candidates: str = "wide",
        games: str = "auto",
        max_steps: int = 50,
        expert: str = "orderly",
        skip_idle: bool = True,
        seed: int = 0,
        view: str = "sketch",
        thor_build: str | None = None,
        thor_size: int = 300,
        thor_timeout: float = 120.0,
        goals: str = "template",
        train_human: float = 0.0,
        train_admissible: float = 0.0,
        order: str = "",
    ) -> None:
        self.candidates = candidates
        self.goals = goals
        self.order = order
        self.train_human = train_human
        self.train_admissible = train_admissible
        self.orderly = expert == "orderly"
        self.max_steps = max_steps
        self.skip_idle = skip_idle
        self.seed = seed
        self.view = view
        self.artist: Any = pictures if view == "pictures" else sketch
        self.threaded = view == "thor"  # a THOR game mostly waits for its Unity process

        self.data = Path(alfworld.ALFWORLD_DATA).expanduser()
        if games == "auto":
            self.official = (self.data / "json_2.1.1").is_dir()
        else:
            self.official = games == "official"
        self.eval_split = "valid_unseen" if self.official else "generated_eval"
        self.eval_limit = None if self.official else 12

        if view == "thor" and not self.official:
            raise UserError(f"THOR plays only the official games, and {self.data} has none. Run `alfworld-download`.")
        self.engine: Any = Thor(thor_build, thor_size, thor_timeout) if view == "thor" else Engine()

    # The games

    def tasks(self, split: str) -> list[str]:
        """Ids in a fixed order. `held_back` is a fixed twentieth of the official train games, left out of `train`."""
        if split == "train" and not self.official:
            split = "generated_train"
        generated_splits = list(games.GENERATED) if self.view != "thor" else []
        if split in generated_splits:
            if self.goals != "template":
                raise UserError("only the official games have people's goals. Run `alfworld-download`, and use those.")
            return games.generated(split, self.seed)
        if split not in OFFICIAL:
            known = ", ".join([*OFFICIAL, *generated_splits])
            raise UserError(f"ALFWorld's {self.view} view has no split '{split}'. Use one of {known}.")

        folder = "train" if split == "held_back" else split
        tasks = games.official(self.data, folder)
        if not tasks:
            raise UserError(
                f"no official {folder} games in {self.data / 'json_2.1.1'}. Run `alfworld-download`, or point "
                "ALFWORLD_DATA at the folder that it made."
            )
        if folder == "train":
            tasks = [task for task in tasks if _is_held_back(task) == (split == "held_back")]
        if self.goals == "every_human":
            return [f"{task}#{n}" for task in tasks for n in range(len(games.peoples_goals(self.data, task)))]
        return list(tasks)

    def task_type(self, task: str) -> str:
        return games.TASK_TYPES[games.parse(task).type]

    def source(self, split: str) -> str:
        if split in games.GENERATED or (split == "train" and not self.official):
            return f"generated games (not ALFWorld's official ones), {self.view} view"
        wording = "" if self.goals == "template" else " with people's goals"
        return f"official games{wording}, {self.view} view"

    def files(self, tasks: list[str]) -> list[Path]:
        """The data of these games. A generated one has none."""
        return [games.folder(self.data, task) / name for task in tasks for name in ("game.tw-pddl", "traj_data.json")]

    def persons_goal(self, task: str) -> str | None:
        """None if this game is played with its template."""
        is_wanted = self.goals != "template" or _is_drawn(task, "human", self.train_human)
        has_any = task.split("/")[0] not in games.GENERATED and games.folder(self.data, task).is_dir()
        if not (is_wanted and has_any):
            return None
        written = games.peoples_goals(self.data, task)
        _, _, number = task.partition("#")
        return written[int(number)] if number else random.Random(task).choice(written)

    def disagreements(self, step: dict[str, Any]) -> list[str]:
        """For the report: where a step's scene is wrong about the task's object, or its action mishandles one."""
        truth = step["truth"]
        thing, *_, destination = truth["needs"]
        verb, _, rest = step["action"].partition(" ")
        is_there = thing in truth["visible"]
        is_named = truth["held"] != thing and naming.affirms(step["views"][0]["scene"], thing)
        is_elsewhere = truth["facing"] != destination
        faults = {
            f"The scene misses the {thing}.": is_there and not is_named and truth["held"] != thing,
            f"There is no {thing}, but the scene has one.": is_named and not is_there,
            f"It walks away from the {thing}.": verb == "go" and is_there and is_elsewhere and not truth["held"],
            f"It takes something that is no {thing}.": verb == "take" and step["worked"] and type_of(rest) != thing,
            f"It puts the {thing} down, and not at the {destination}.": (
                verb in ("put", "move") and step["worked"] and is_elsewhere and truth["held"] == thing
            ),
        }
        return [sentence for sentence, holds in faults.items() if holds]

    # Playing

    def reset(self, task: str) -> dict[str, Any]:
        if self.view == "thor":
            self.engine.start(self.data, task)
        else:
            self.engine.start(games.load(self.data, task))
        self.task = games.parse(task)
        game, _, wording = task.partition("#")
        self.outcome = {"cluster": game} if wording else {}  # one game's wordings are not independent trials
        self.goal = self.order or self.persons_goal(task) or self.engine.goal
        self.listing = "admissible" if _is_drawn(task, "admissible", self.train_admissible) else self.candidates
        self.takeable, self.lamps = self._on_offer(task)
        self.needs = _needs(self.task)
        self.receptacles = [name for name, *_ in self.engine.facts("receptacleatlocation")]

        self.t = 0
        self.facing = ""
        self.held = ""
        self.opened: set[str] = set()  # by the agent
        self.moved: dict[str, str] = {}  # object -> where the agent left it, or "" while it is held
        self.failed: Counter[str] = Counter()  # since the last action that worked

        self.teacher: Orderly | Expert
        if self.orderly:
            self.teacher = Orderly(self.task, self.engine, self.receptacles)
        else:
            rng = random.Random(f"{self.seed} {task}")
            self.teacher = Expert(self.task, self.engine, rng, self.skip_idle)
        self._ask_teacher("look", shut=False, visible=[])
        return self._observe(worked=True)

    def step(self, action: str) -> dict[str, Any]:
        command = action if self.listing == "admissible" else self._command(action)
        verb = command.partition(" ")[0]
        names = _names_in(command)
        faced_before = self.facing
        taken_from = None
        if verb == "take" and command in self.engine.admissible:
            taken_from = self._position(names[0])  # afterwards it is in the hand

        worked = self.engine.send(command)
        self.t += 1
        if not worked:
            self.failed[action] += 1
            return self._observe(worked=False)

        self.failed.clear()
        self._track(command)
        self._ask_teacher(command, shut=self._is_shut(), visible=self._visible())
        seen = self._observe(worked=True)
        if names:
            turned = verb == "examine" and self.facing != faced_before
            seen["did"] = {
                "verb": "go" if turned else verb,
                "id": names[0],
                "position": taken_from or self._position(names[0]),
                "receptacle": names[0] in self.receptacles,
            }
        return seen

    def expert(self) -> str | None:
        """The expert's next action, as one of the candidates; None if it has none to offer."""
        if self.advice is None:
            return None
        if self.listing != "admissible":
            action = _open_action(self.advice)
            return action if action in self._candidates() and action not in self.failed else None
        commands = {new_wording(command): command for command in self.engine.admissible}
        by_turning = self.advice.replace("go to", "examine")
        command = commands.get(self.advice) or commands.get(by_turning)
        is_hopeless = command and self.failed[command] > 1  # in THOR a listed command may fail, once or for good
        return None if is_hopeless else command

    def close(self) -> None:
        """End any Unity process. The next game starts another."""
        if self.view == "thor":
            self.engine.close()

    def _ask_teacher(self, last_command: str, shut: bool, visible: list[str]) -> None:
        self.advice = self.teacher.advise(last_command, facing=self.facing, shut=shut, visible=visible, held=self.held)

    # The agent's actions, and the engine's commands

    def _on_offer(self, task: str) -> tuple[list[str], list[str]]:
        """The types to take, and the lamps to use. The wide list's others are drawn whatever the room holds."""
        wanted = self.task.object.lower()
        if self.listing == "open":
            return [wanted], sorted(LAMPS & {self.task.target.lower()})
        others = [thing for thing in games.portable(self.task.room) if thing != wanted]
        chosen = random.Random(task.partition("#")[0]).sample(others, OTHERS)
        return sorted([wanted, *chosen]), ["desklamp"]

    def _candidates(self) -> list[str]:
        """Our lists read only the task, the room's receptacles and how the agent's own actions went."""
        if self.listing == "admissible":
            return list(self.engine.admissible)
        actions = [f"go to {name}" for name in self.receptacles if name != self.facing]
        if type_of(self.facing) in OPENABLE:
            verb = "close" if self.facing in self.opened else "open"
            actions.append(f"{verb} {self.facing}")
        if self.held:
            actions += [f"{verb} {type_of(self.held)}" for verb in ("put", "clean", "heat", "cool")]
        else:
            actions += [f"take {name}" for name in self.takeable]
        actions += [f"use {name}" for name in self.lamps]
        withdrawn = list(self.failed) if self.listing == "open" else []
        return [action for action in actions if action not in withdrawn]

    def _command(self, action: str) -> str:
        """The engine's first command that does an open action at the faced receptacle, or "" if none does."""
        if action not in self._candidates():
            return ""
        verb, _, kind = action.partition(" ")
        if verb == "go" and action not in self.engine.admissible:
            # The engine cannot walk between receptacles that share a spot, but it can turn to one.
            return action.replace("go to", "examine")
        if verb in ("go", "open", "close"):
            return action

        things = [thing for thing in self._visible() if type_of(thing) == kind]
        if verb == "take":
            commands = [f"take {thing} from {self.facing}" for thing in things]
        elif verb == "use":
            commands = [f"use {thing}" for thing in things]
        elif verb == "put":  # games from before alfworld 0.4.0 have the second wording
            commands = [f"move {self.held} to {self.facing}", f"put {self.held} in/on {self.facing}"]
        else:
            commands = [f"{verb} {self.held} with {self.facing}"]
        return next((command for command in commands if command in self.engine.admissible), "")

    # The state of the game

    def _track(self, command: str) -> None:
        """Receptacles share spots, so the engine doesn't know which is faced: it is the last one named."""
        verb = command.split()[0]
        names = _names_in(command)
        if names and names[-1] in self.receptacles:
            self.facing = names[-1]
        if verb == "open":
            self.opened.add(self.facing)
        elif verb == "close":
            self.opened.discard(self.facing)
        elif verb == "take":
            self.held = names[0]
            self.moved[names[0]] = ""
        elif verb in ("move", "put"):
            self.held = ""
            self.moved[names[0]] = self.facing

    def _is_open(self) -> bool | None:
        """None if what is faced has no door."""
        if (self.facing,) not in self.engine.facts("openable"):
            return None
        return (self.facing,) in self.engine.facts("opened")

    def _is_shut(self) -> bool:
        return self._is_open() is False

    def _visible(self) -> list[str]:
        """The engine can list one object in several receptacles, and forgets only the one it was taken from."""
        if self._is_shut():
            return []
        untouched = {thing for thing in self.engine.in_view(self.facing) if thing not in self.moved}
        left_here = {thing for thing, place in self.moved.items() if place == self.facing}
        return sorted(untouched | left_here)

    def _subgoals(self) -> int:
        """One each for taking, treating and delivering an object of the goal, less one while another is held."""
        kind = games.TASK_TYPES[self.task.type]
        wanted = self.task.object.lower()
        counts = [self._subgoals_of(name, kind) for name in self.moved if type_of(name) == wanted]
        counts.sort(reverse=True)

        objects_needed = 2 if kind == "pick2" else 1
        total = sum(counts[:objects_needed])
        if self.held and type_of(self.held) != wanted:
            total -= 1
        return total

    def _subgoals_of(self, name: str, kind: str) -> int:
        """For one object that the agent has moved, in a task of this kind."""
        count = 0
        ready = True
        if kind in TREATMENTS:
            _, predicate = TREATMENTS[kind]
            ready = (name,) in self.engine.facts(predicate)
            if ready:
                count += 1

        place = self.moved[name]
        if ready and type_of(place) == self.task.target.lower():
            count += 2  # taken and delivered
        elif not place:
            count += 1  # taken
        return count

    def _position(self, name: str) -> list[float]:
        """Of the faced receptacle, or of what is there or in the hand."""
        if self.view == "thor":
            return self.engine.position(name)
        if name == self.held:
            return self._pose()["position"]
        receptacle = None if name in self.receptacles else self.engine.ids[self.facing]
        return geometry.position(self.engine.ids[name], receptacle, moved=name in self.moved)

    def _pose(self) -> dict[str, Any]:
        (fact,) = self.engine.facts("atlocation")
        _, location = fact
        position, yaw = geometry.pose(self.engine.ids[location])
        return {"position": position, "yaw": yaw}

    # The observation

    def _observe(self, worked: bool) -> dict[str, Any]:
        truth = self._truth()
        if self.view == "thor":
            view = {"name": "front", "image": self.engine.frame(), "depth": self.engine.depth()}
        else:
            image = self.artist.draw(truth["facing"], truth["open"], truth["visible"], truth["held"])
            view = {"name": "front", "image": image}

        won = self.engine.won
        return {
            "goal": self.goal,
            "views": [view],
            "candidates": self._candidates(),
            "worked": worked,
            "reward": float(won),
            "won": won,
            "timed_out": not won and self.t >= self.max_steps,
            "truth": truth,
            "outcome": self.outcome,
        }

    def _truth(self) -> dict[str, Any]:
        is_open = self._is_open()
        names = self._visible()
        visible = [type_of(name) for name in names]
        facing = type_of(self.facing) or None
        held = type_of(self.held) or None
        pose, objects = self._surroundings(is_open, names)
        return {
            "text": self.engine.text,
            "scene": _scene(facing, is_open, visible, held),
            "needs": self.needs,
            "facing": facing,
            "open": is_open,
            "visible": visible,
            "held": held,
            "subgoals": self._subgoals(),
            "pose": pose,
            "objects": objects,
        }

    def _surroundings(self, is_open: bool | None, visible: list[str]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The pose and the objects that STREAM's memory reads. `on` and `open` are only for QuEST's answers."""
        if self.view == "thor":
            pose, objects = self.engine.surroundings()
        else:
            pose = self._pose()
            objects = self._drawn_objects(is_open, visible)
        for thing in objects:
            name = thing["id"]
            thing["box"] = [round(edge) for edge in thing["box"]]
            thing["type"] = type_of(name)
            thing["receptacle"] = name in self.receptacles
            thing["held"] = name == self.held
        return pose, objects

    def _drawn_objects(self, is_open: bool | None, visible: list[str]) -> list[dict[str, Any]]:
        types = [type_of(name) for name in visible]
        boxes = pictures.layout(type_of(self.facing), types) if self.view == "pictures" else sketch.layout(types)
        objects: list[dict[str, Any]] = []
        if self.facing:
            objects.append({"id": self.facing, "box": self.artist.PLACE, "on": None, "open": is_open})
        for name in visible:
            objects.append({"id": name, "box": boxes[type_of(name)], "on": self.facing, "open": None})
        if self.held:
            objects.append({"id": self.held, "box": self.artist.IN_HAND, "on": None, "open": None})
        for thing in objects:
            thing["position"] = self._position(thing["id"])
        return objects


def _is_held_back(task: str) -> bool:
    """The trial is left out of the hash, so that all trials of one task stay on one side."""
    without_trial = task.split("/")[1]
    return zlib.crc32(without_trial.encode()) % 20 == 0


def _is_drawn(task: str, lottery: str, share: float) -> bool:
    """Whether this is among that share of the training games. No other game ever is."""
    is_training = task.startswith("generated_train/") or (task.startswith("train/") and not _is_held_back(task))
    return is_training and random.Random(f"{lottery} {task}").random() < share


def _needs(task: games.Task) -> list[str]:
    """The task's object, its appliance if it has one, and its destination."""
    thing = task.object.lower()
    destination = task.target.lower()
    kind = games.TASK_TYPES[task.type]
    if kind in TREATMENTS:
        appliance, _ = TREATMENTS[kind]
        if appliance != destination:
            return [thing, appliance, destination]
    return [thing, destination]


def _names_in(command: str) -> list[str]:
    return re.findall(r"[a-z]+ \d+", command)  # "take mug 1 from shelf 2" -> ["mug 1", "shelf 2"]


def _open_action(command: str) -> str:
    """A command as the open list words it: "move mug 1 to shelf 2" is "put mug"."""
    verb, _, rest = command.partition(" ")
    if verb in ("go", "open", "close"):
        return command
    if verb == "move":
        verb = "put"
    return f"{verb} {type_of(rest)}"


def _scene(facing: str | None, is_open: bool | None, visible: list[str], held: str | None) -> str:
    """Such as "open fridge: egg, mug. Holding apple."."""
    door = {None: "", True: "open ", False: "closed "}[is_open]
    place = facing or "room"
    things = ", ".join(sorted(set(visible))) or "nothing"
    scene = f"{door}{place}: {things}."
    if held:
        scene += f" Holding {held}."
    return scene
