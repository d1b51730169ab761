"""The reasoning API. This file is never imported: its text runs in the sandbox, before each program.

The LLM reads its public signatures, annotations and docstrings, so they are kept short. It keeps to
what the sandbox's Python has: no properties, inheritance or lazy generators.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the sandbox supplies these
    _memory: Any = None
    _look: Any = None
    _depth: Any = None


class SceneObjectAPI:
    """One object, as it was seen in one image."""

    id: str
    obj_type: str
    position: list[float]
    timestep: int
    in_hand: bool

    def __init__(self, record: Any, timestep: int) -> None:
        self.id, self.obj_type, self.position, self.box, self.is_receptacle, self.in_hand = record
        self.position, self.timestep = list(self.position), timestep  # a list of its own, for _grounded

    def __repr__(self) -> str:
        return self.id

    def get_position(self) -> list[float]:  # not described, but a common guess
        return self.position

    def get_receptacle(self) -> "SceneObjectAPI | None":
        """What it was in or on."""
        if self.in_hand or self.is_receptacle or not self.box:
            return None
        x, y = (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2
        places = [other for other in _frames[self.timestep].objects if other.is_receptacle]
        places = [p for p in places if p.box[0] <= x <= p.box[2] and p.box[1] <= y <= p.box[3]]
        return min(places, key=lambda place: _squared_distance(place, self)) if places else None

    def get_contents(self) -> "list[SceneObjectAPI]":
        """What was in or on it."""
        _used.append(self.timestep)
        pairs = [(other, other.get_receptacle()) for other in _frames[self.timestep].objects]
        return [other for other, place in pairs if place and place.id == self.id]

    def verify_property(self, adjective: str) -> bool:
        """Looks at the picture to see whether the adjective fits."""
        _used.append(self.timestep)
        return "yes" in _look(self.timestep, self.box, f"Is the {self.obj_type} {adjective}?")

    def get_object_state(self, states: list[str]) -> str:
        """Looks at the picture to choose one of the states."""
        _used.append(self.timestep)
        choice = f"Which word describes the {self.obj_type} here: {' or '.join(states)}?"
        for question in (f"What is the state of the {self.obj_type}?", choice):  # options sway a small VLM
            words = _look(self.timestep, self.box, question)
            named = [state for word in words for state in states if word == state.lower().split()[0]]
            if named:
                return named[0]
        return max(states, key=self.verify_property)


class RGBDImageAPI:
    """What the robot saw at one timestep."""

    timestep: int
    agent_position: list[float]
    objects: list[SceneObjectAPI]

    def __init__(self, record: Any, timestep: int) -> None:
        self.agent_position, self.agent_yaw, self.facing, objects = record
        self.timestep, self.objects = timestep, [SceneObjectAPI(each, timestep) for each in objects]

    def find(self, obj_type: str) -> list[SceneObjectAPI]:
        """The objects of this type in the image."""
        wanted = _name(obj_type)
        return [obj for obj in self.objects if obj.obj_type == wanted]

    def get_depth(self, obj: SceneObjectAPI) -> float:
        """Metres from the camera."""
        return _depth(self.timestep, obj.box, obj.position)


class ActionAPI:
    """action_type is "go to", "pick up", "put down", "open", "close", "use", "heat", "cool" or "clean"."""

    timestep: int
    action_type: str
    obj: SceneObjectAPI

    def __init__(self, record: Any) -> None:
        self.timestep, self.action_type, thing, self.worked = record
        self.obj = SceneObjectAPI(thing, self.timestep)
        self.position = self.obj.position  # not described, but a common guess

    def get_position(self) -> list[float]:  # likewise
        return self.position

    def get_receptacle(self) -> SceneObjectAPI | None:  # what is in the hand has no box, so the nearest in view
        if self.obj.box or self.obj.is_receptacle:
            return self.obj.get_receptacle()
        places = [other for other in _frames[self.timestep].objects if other.is_receptacle]
        return min(places, key=lambda place: _squared_distance(place, self.obj)) if places else None


def get_all_objects_images(obj_type: str) -> list[RGBDImageAPI]:
    """The images that show an object of this type, oldest first."""
    found = [image for image in _images if image.find(obj_type)]
    _used.extend([image.timestep for image in found[-1:]])
    return found


def get_last_seen(obj_type: str) -> SceneObjectAPI:
    """The latest sighting of an object of this type."""
    return get_all_objects_images(obj_type)[-1].find(obj_type)[0]


def get_known_objects() -> list[SceneObjectAPI]:
    """The latest sighting of every object ever seen."""
    return list({obj.id: obj for image in _images for obj in image.objects}.values())


def get_actions(action_type: str, obj_type: str) -> list[ActionAPI]:
    """The times that the robot did this to an object of this type, oldest first."""
    wanted = (_name(action_type), _name(obj_type))
    found = [action for action in _actions if (_name(action.action_type), action.obj.obj_type) == wanted]
    _used.extend([action.timestep for action in found[-1:]])
    return found


def get_relative_position(image: RGBDImageAPI, obj: SceneObjectAPI) -> str:
    """Where the object is from the robot: "front", "left", "right", "behind" or "in hand"."""
    x, z = obj.position[0] - image.agent_position[0], obj.position[2] - image.agent_position[2]
    ahead, right = x * image.facing[0] + z * image.facing[1], x * image.facing[1] - z * image.facing[0]
    if obj.in_hand:
        return "in hand"
    if abs(ahead) >= abs(right):
        return "front" if ahead >= 0 else "behind"
    return "right" if right > 0 else "left"


def _name(text: str) -> str:
    return text.lower().replace(" ", "").replace("_", "")


def _squared_distance(a: SceneObjectAPI, b: SceneObjectAPI) -> float:
    return sum([(a.position[i] - b.position[i]) ** 2 for i in range(3)])


def _grounded(value: Any) -> Any:
    """A program's result as plain data, in which each object has its id, position and step."""
    if isinstance(value, list) and len(value) == 3 and isinstance(value[0], (int, float)):  # whose position is it?
        known = [obj for image in _frames for obj in image.objects] + [action.obj for action in _actions]
        value = next([obj for obj in known if obj.position is value], value)
    if isinstance(value, (list, tuple, set)):
        return [_grounded(each) for each in value]
    if isinstance(value, ActionAPI):
        place = value.get_receptacle()
        deed = {"action": value.action_type, "worked": value.worked, "at": place.id if place else None}
        return _grounded(value.obj) | deed
    if isinstance(value, RGBDImageAPI):
        _used.append(value.timestep)
        return f"the image of step {value.timestep}"
    if isinstance(value, SceneObjectAPI):
        _used.append(value.timestep)
        place = value.get_receptacle()
        where = "my hand" if value.in_hand else place.id if place else None
        return {"id": value.id, "position": value.position, "t": value.timestep, "at": where}
    return value


def next(items: Any, *default: Any) -> Any:  # here a generator expression is a list, which the built-in refuses
    return (list(items) + list(default))[0]


_used: list[int] = []  # the steps that the answer rests on
_frames = [RGBDImageAPI(record, t) for t, record in enumerate(_memory["images"])]
_images: Any = None if _memory["lacks"] else _frames  # with any missing, a program that goes through them must fail
_actions = [ActionAPI(record) for record in _memory["actions"]]
