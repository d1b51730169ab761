"""AI2-THOR behind the methods of `worlds.engine.Engine`, through alfworld's ThorEnv and oracle controller.

alfworld's own wrapper around the two is left out: it picks a game at random, returns BGR frames, and
hangs its caller when its worker thread raises. Each `Thor` has its own Unity process.
"""

import contextlib
import functools
import io
import json
import os
import queue
import re
import shlex
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import alfworld.agents
import numpy
from PIL import Image

from core.errors import UserError
from worlds import games

DOWNLOAD = 'python -c "from ai2thor.controller import Controller; Controller().download_binary()"'
STATES = {"ishot": "heated_objects", "iscool": "cooled_objects", "isclean": "cleaned_objects"}


@functools.cache
def _alfworld() -> tuple[Any, Any]:
    """ThorEnv and OracleAgent. The other controllers, which need torchvision, are kept from being imported."""
    unused = {"oracle_astar": "OracleAStarAgent", "mrcnn": "MaskRCNNAgent", "mrcnn_astar": "MaskRCNNAStarAgent"}
    for name, controller in unused.items():
        stub = ModuleType(f"alfworld.agents.controller.{name}")
        setattr(stub, controller, None)
        sys.modules.setdefault(stub.__name__, stub)
    try:
        from alfworld.agents.controller.oracle import OracleAgent
        from alfworld.env.thor_env import ThorEnv
    except ImportError:
        raise UserError('the THOR view needs the `thor` extra. Run `pip install ".[thor]"`.') from None

    class Oracle(OracleAgent):
        def get_instance_seg(self) -> tuple[Counter[Any], Any]:
            event = self.env.last_event
            return _pixels_by_colour(event.instance_segmentation_frame), event.color_to_object_id

    return ThorEnv, Oracle


def _pixels_by_colour(frame: Any) -> Counter[Any]:
    """As alfworld counts them, in the order met. Its loop over the pixels would hold up the other games' threads."""
    pixels = numpy.asarray(frame).reshape(-1, 3)
    _, firsts, counts = numpy.unique(pixels @ [65536, 256, 1], return_index=True, return_counts=True)
    return Counter(
        {tuple(pixels[first].tolist()): int(count) for first, count in sorted(zip(firsts, counts, strict=True))}
    )


def _check_display() -> None:
    display = os.environ.get("DISPLAY", "")
    local = re.fullmatch(r":(\d+)(\.\d+)?", display)
    if sys.platform == "linux" and (not display or (local and not Path(f"/tmp/.X11-unix/X{local[1]}").exists())):
        raise UserError(f"THOR needs an X display, and DISPLAY='{display}' has none. Start it under xvfb-run.")


def _xyz(thing: dict[str, Any]) -> list[float]:
    return [round(thing["position"][axis], 2) for axis in "xyz"]


class Replies(queue.Queue[Any]):
    """Unity's events. ai2thor polls this for ever, so this is where a dead or silent Unity is noticed."""

    def __init__(self, timeout: float) -> None:
        super().__init__(maxsize=1)
        self.timeout, self.fault = timeout, ""

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        deadline = time.monotonic() + self.timeout
        while not self.fault:
            with contextlib.suppress(queue.Empty):
                return super().get(timeout=0.1)
            if time.monotonic() > deadline:
                self.fault = f"Unity has not answered for {self.timeout:g} s"
        raise RuntimeError(self.fault)


class Thor:
    starting = threading.Lock()  # output is silenced for the whole process, so one at a time

    def __init__(self, build: str | None, size: int, timeout: float) -> None:
        """Checks what it can at once. Unity starts with the first game, and again after it has failed."""
        stock = _alfworld()[0].__base__()
        self.build = Path(build or stock.executable_path()).expanduser()
        if not (self.build.is_file() and os.access(self.build, os.X_OK)):
            raise UserError(f"there is no THOR build at {self.build}. Set alfworld.thor_build, or run {DOWNLOAD}")
        _check_display()
        self.size, self.timeout, self.unity = size, timeout, SimpleNamespace()
        self.replies: Replies | None = None

    def _launch(self) -> Any:
        self.replies = replies = Replies(self.timeout)

        class Watched(_alfworld()[0]):  # type: ignore[misc]
            def start(self, **options: Any) -> Any:
                self.request_queue = replies
                return super().start(**options)

            def _start_unity_thread(self, *arguments: Any) -> None:
                with contextlib.suppress(Exception):
                    super()._start_unity_thread(*arguments)
                replies.fault = "the Unity process has ended"

        try:
            return Watched(None, self.size, self.size, build_path=shlex.quote(str(self.build)))
        except (RuntimeError, AssertionError) as error:
            raise UserError(f"THOR did not start ({error}). Check `glxinfo`, and ~/.config/unity3d's log.") from None

    def start(self, data: Path, task: str) -> None:
        self.goal = games.template_goal(data, task)  # alfworld would draw its wording at random
        folder = games.folder(data, task)
        trajectory = json.loads((folder / "traj_data.json").read_bytes())
        scene, rewards = trajectory["scene"], Path(alfworld.agents.__path__[0], "config", "rewards.json")
        with self.starting, contextlib.redirect_stdout(io.StringIO()):
            if not self.replies or self.replies.fault:
                self.close()
                self.unity = self._launch()
            self.unity.reset(f"FloorPlan{scene['scene_num']}")
        self.unity.restore_scene(scene["object_poses"], scene["object_toggles"], scene["dirty_and_empty"])
        self.unity.step(dict(scene["init_action"]))
        self.unity.set_task(trajectory, SimpleNamespace(reward_config=rewards))
        self.controller = _alfworld()[1](self.unity, trajectory, str(folder))  # tours the room to find its receptacles
        self.unity.step(dict(scene["init_action"]))
        self.text = f"{self.controller.feedback.partition('Your task is to: ')[0]}Your task is to: {self.goal}."
        self._list_commands()

    def send(self, command: str) -> bool:
        """Only a listed command is run: the controller would also open or fill a receptacle across the room."""
        self.text = "Nothing happens."
        if command in self.admissible:  # it offers `move`, but parses only `put`
            self.text = self.controller.step(re.sub(r"^move (.+) to ", r"put \1 in/on ", command))
        if self.replies and self.replies.fault:  # the controller swallows every exception
            raise RuntimeError(self.replies.fault)
        self._list_commands()
        return self.text != "Nothing happens."

    def _list_commands(self) -> None:
        self.won = bool(self.unity.get_goal_satisfied())
        # Removing articles, alfworld turns "sofa 1" into "sof1", and "spatula 1" into "spatul1".
        commands = {re.sub(r"([a-z])(\d)", r"\1a \2", c) for c in self.controller.get_admissible_commands()}
        self.admissible = sorted(commands - {f"go to {self.controller.curr_recep}"})

    def facts(self, predicate: str) -> list[tuple[str, ...]]:
        """Those of the text engine's facts that the environment and the experts read."""
        places, names = self.controller.receptacles, self._names()
        if predicate in STATES:
            return [(names[key],) for key in getattr(self.unity, STATES[predicate]) if key in names]
        if predicate == "holds":
            return [("agent1", name) for name in self.controller.inventory]
        if predicate == "inreceptacle":
            things = [thing for thing in self.unity.last_event.metadata["objects"] if thing["objectId"] in names]
            pairs = [(thing["objectId"], place) for thing in things for place in thing["parentReceptacles"] or []]
            return sorted((names[thing], names[place]) for thing, place in pairs if place in places)
        doors = {"receptacleatlocation": (None, True, False), "openable": (True, False), "opened": (False,)}[predicate]
        return sorted((place["num_id"],) for place in places.values() if place["closed"] in doors)

    def in_view(self, place: str) -> list[str]:
        """All that the frame shows, on this receptacle or near it."""
        return sorted(set(self.controller.visible_objects)) if place else []

    def surroundings(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The agent's pose, and each named object in the frame."""
        event, places = self.unity.last_event, self.controller.receptacles
        agent, names, objects = event.metadata["agent"], self._names(), []
        for thing in event.metadata["objects"]:
            if (key := thing["objectId"]) in names and key in (event.instance_detections2D or {}):
                door = thing["isOpen"] if thing["openable"] and key in places else None
                on = next((names[place] for place in thing["parentReceptacles"] or [] if place in places), None)
                about = {"id": names[key], "position": _xyz(thing), "box": event.instance_detections2D[key].tolist()}
                objects.append(about | {"on": None if key in places else on, "open": door})
        return {"position": _xyz(agent), "yaw": round(agent["rotation"]["y"])}, objects

    def position(self, name: str) -> list[float]:
        return _xyz(self.unity.last_event.get_object({v: k for k, v in self._names().items()}[name]))

    def _names(self) -> dict[str, str]:
        return {key: thing["num_id"] for key, thing in (self.controller.objects | self.controller.receptacles).items()}

    def depth(self) -> Image.Image:
        """In millimetres."""
        return Image.fromarray(self.unity.last_event.depth_frame.astype("uint16"))

    def frame(self) -> Image.Image:
        return Image.fromarray(self.unity.last_event.frame.copy())  # RGB, as Unity sent it

    def close(self) -> None:
        if hasattr(self.unity, "stop_unity"):
            self.unity.stop_unity()
        self.unity = SimpleNamespace()
        self.replies = None
