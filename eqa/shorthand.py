"""Small functions over the API that compose, so that most questions take one line. The taught coder writes in them.

Like api.py, this file is never imported: its text runs in the sandbox. Wherever an `obj_type` is taken, it may also
be an id ("shelf 2"), a class ("place", "item" or "openable"), or left out. An event is an action or a sighting.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # api.py has run first
    from eqa.api import (
        ActionAPI,
        SceneObjectAPI,
        _actions,
        _frames,
        _images,
        _memory,
        _name,
        _used,
        get_known_objects,
        get_last_seen,
        get_relative_position,
    )


# Lists of events, oldest first


def tried(action_type: str = "", obj_type: str = "") -> list[ActionAPI]:
    """The actions, whether or not they worked."""
    if action_type not in ["", *_memory["verbs"]]:
        raise LookupError(f"none of my actions is called '{action_type}'")
    actions = sorted(_actions + [ActionAPI(record) for record in _memory["failures"]], key=lambda each: each.timestep)
    return only(obj_type, [action for action in actions if action_type in ("", action.action_type)])


def did(action_type: str = "", obj_type: str = "") -> list[ActionAPI]:
    return [action for action in tried(action_type, obj_type) if action.worked]


def failed(action_type: str = "", obj_type: str = "") -> list[ActionAPI]:
    return [action for action in tried(action_type, obj_type) if not action.worked]


def sightings(obj_type: str = "") -> list[SceneObjectAPI]:
    """Every object of every image."""
    return only(obj_type, [obj for image in _images for obj in image.objects])


def seen(obj_type: str = "") -> list[SceneObjectAPI]:
    """The latest sighting of each object."""
    return only(obj_type, get_known_objects())


def now(obj_type: str = "") -> list[SceneObjectAPI]:
    """What is in view."""
    _used.append(_images[-1].timestep)
    return only(obj_type, _images[-1].objects)


def held(obj_type: str = "") -> list[SceneObjectAPI]:
    """What is in the hand."""
    return [obj for obj in now(obj_type) if obj.in_hand]


def earliest(obj_type: str) -> list[SceneObjectAPI]:
    """Those in the first image that shows any."""
    return only(obj_type, _images[sightings(obj_type)[0].timestep].objects)


def latest(obj_type: str) -> list[SceneObjectAPI]:
    """Those in the last image that shows any."""
    return only(obj_type, _images[sightings(obj_type)[-1].timestep].objects)


def found(obj_type: str) -> list[Any]:
    """Where each was first picked up, or if none was, first seen."""
    taken = did("pick up", obj_type)
    return [only(obj.id, taken)[0] for obj in distinct(taken)] or earliest(obj_type)


def inside(obj_type: str) -> list[SceneObjectAPI]:
    """What was in or on it, when it was last seen into."""
    place = latest(obj_type)[0]
    return place.get_contents() or at(place.id, seen())


def beside(obj_type: str) -> list[SceneObjectAPI]:
    """What shared its receptacle, when it was last seen."""
    obj = latest(obj_type)[0]
    return without(places([obj])[0].get_contents(), [obj])


def side(direction: str) -> list[SceneObjectAPI]:
    """All that is known to be "left", "right", "front" or "behind"."""
    return [obj for obj in get_known_objects() if get_relative_position(_images[-1], obj) == direction]


# From lists to lists


def only(obj_type: str, events: list[Any]) -> list[Any]:
    """Those of this type."""
    wanted = _name(obj_type)
    return [event for event in events if not wanted or wanted in _names_of(_object(event))]


def at(obj_type: str, events: list[Any]) -> list[Any]:
    """Those in, on or at a receptacle of this type."""
    if not _memory["sees"]:
        raise LookupError(_memory["lacks"])
    if only("item", only(obj_type, [obj for image in _frames for obj in image.objects])):
        raise LookupError(f"I remember only what is in or on furniture, and not a {obj_type}")
    return [event for event in events if only(obj_type, places([event]))]


def after(moments: list[Any], events: list[Any]) -> list[Any]:
    """Those later than the last of the moments."""
    moment = moments[-1].timestep
    return [event for event in events if event.timestep > moment]


def before(moments: list[Any], events: list[Any]) -> list[Any]:
    """Those earlier than the last of the moments."""
    moment = moments[-1].timestep
    return [event for event in events if event.timestep < moment]


def distinct(events: list[Any]) -> list[SceneObjectAPI]:
    """Their objects, each once."""
    return list({_object(event).id: _object(event) for event in events}.values())


def both(events: list[Any], others: list[Any]) -> list[SceneObjectAPI]:
    """The objects that the two have in common."""
    ids = [obj.id for obj in distinct(others)]
    return [obj for obj in distinct(events) if obj.id in ids]


def without(events: list[Any], others: list[Any]) -> list[SceneObjectAPI]:
    """The objects that only the first has."""
    ids = [obj.id for obj in distinct(others)]
    return [obj for obj in distinct(events) if obj.id not in ids]


def places(events: list[Any]) -> list[SceneObjectAPI]:
    """The receptacles that they were in, on or at, each once."""
    found = [event.get_receptacle() for event in events]
    return distinct([place for place in found if place])


def repeated(events: list[Any]) -> list[SceneObjectAPI]:
    """The objects that come more than once."""
    ids = [_object(event).id for event in events]
    return [obj for obj in distinct(events) if ids.count(obj.id) > 1]


def by_distance(events: list[Any], origin: list[Any] | None = None) -> list[SceneObjectAPI]:
    """Their objects, the nearest first: to the robot, or to the last of `origin`."""
    x, y, z = _images[-1].agent_position if origin is None else _object(origin[-1]).position
    others = without(events, origin[-1:] if origin else held())
    return sorted(others, key=lambda o: (o.position[0] - x) ** 2 + (o.position[1] - y) ** 2 + (o.position[2] - z) ** 2)


# Answers


def goal() -> str:
    return f'My goal was "{_memory["goal"]}"' if _memory["goal"] else _missing("my goal")


def won() -> bool:
    return _missing("how it ended") if _memory["won"] is None else _memory["won"]


def problems() -> list[Any]:
    """The actions that failed, and a task that was not finished."""
    return failed() + (["I did not finish the task."] if _memory["is_over"] and not won() else [])


def took(events: list[Any] | None = None) -> int:
    """The number of steps in all, or until the last of these events."""
    if events is None:
        return len(tried())
    return events[-1].timestep + (1 if isinstance(events[-1], ActionAPI) else 0)


def why(actions: list[ActionAPI]) -> dict[str, Any]:
    """What the policy read, and how it rated its choices, at the last of these."""
    t = actions[-1].timestep
    _used.append(t)
    return {"t": t, "goal": _memory["goal"]} | (_memory["reasons"][t] or _missing("what I read or how I chose"))


def either(events: list[Any], others: list[Any]) -> Any:
    return events + others or "neither"


def commonest(events: list[Any]) -> SceneObjectAPI:
    """The object that comes most often."""
    ids = [_object(event).id for event in events]
    return max(distinct(events), key=lambda obj: ids.count(obj.id))


def kinds(events: list[Any]) -> list[str]:
    """The types of their objects."""
    return sorted({obj.obj_type for obj in distinct(events)})


def order(events: list[Any], others: list[Any]) -> str:
    """Whether the first began "before" or "after" the second."""
    _used.extend([events[0].timestep, others[0].timestep])
    return "before" if events[0].timestep < others[0].timestep else "after"


def direction(obj_type: str) -> str:
    """Where it is from the robot."""
    return get_relative_position(_images[-1], latest(obj_type)[0])


def state(obj_type: str) -> str:
    """Says "open" or "closed": as the robot left it, or else as its last picture looks."""
    obj = latest(obj_type)[0]
    moved = [action for action in did("", obj.id) if action.action_type in ("open", "close")]
    if moved:
        _used.append(moved[-1].timestep)
        return "open" if moved[-1].action_type == "open" else "closed"
    return "open" if obj.verify_property("open") else "closed"


def looks(obj_type: str, adjective: str) -> bool:
    """Looks at its last picture to see whether the adjective fits."""
    return get_last_seen(obj_type).verify_property(adjective)


def _object(event: Any) -> SceneObjectAPI:
    return event.obj if isinstance(event, ActionAPI) else event


def _names_of(obj: SceneObjectAPI) -> list[str]:
    names = [obj.obj_type, _name(obj.id), "place" if obj.is_receptacle else "item"]
    if obj.obj_type in ("cabinet", "drawer", "fridge", "microwave", "safe"):
        names.append("openable")
    return names


def _missing(what: str) -> Any:
    raise LookupError(f"this run doesn't record {what}")
