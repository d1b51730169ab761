"""A program's value as a sentence that names things and places."""

import itertools
from typing import Any

__all__ = ["spoken"]

PAST = {"go to": "went to", "pick up": "picked up", "put down": "put", "open": "opened", "close": "closed"}
PAST |= {"use": "used", "heat": "heated", "cool": "cooled", "clean": "cleaned"}
HOLLOW = ("cabinet", "drawer", "fridge", "microwave", "safe", "sink", "bathtub", "garbagecan", "laundry", "my hand")


def spoken(value: Any, function: str = "", found: Any = None) -> str:
    """`function` is the program's outermost. For `bool` and `len`, `found` is what that was given."""
    evidence = f" {spoken(found)}" if function in ("bool", "len") and found and isinstance(found, list) else ""
    if isinstance(value, bool):
        return ("No.", "Yes.")[value] + evidence
    if function == "took":
        return f"It took {value} step{'s' * (value != 1)}."
    if isinstance(value, int | float):
        return f"{value}.{evidence}"
    if isinstance(value, dict) and "chances" in value:
        chances = _listed([f'"{action}" {chance:.0%}' for action, chance in value["chances"].items()])
        return f'My goal was "{value["goal"]}". At step {value["t"]} I saw "{value["scene"]}", and I gave {chances}.'

    sentences = []
    for kind, group in itertools.groupby(value if isinstance(value, list) else [value], _kind):
        if kind == "action":
            sentences.append("I " + _listed(list(map(_deed, group))))
        elif kind == "sighting":
            together = itertools.groupby(group, lambda thing: (thing["at"], thing["t"]))
            sentences += [_listed([thing["id"] for thing in things]) + _where(*at) for at, things in together]
        else:
            sentences.append(_listed(list(map(str, group))).removesuffix("."))
    return " ".join(f"{sentence[:1].upper()}{sentence[1:]}." for sentence in sentences) or "Nothing that I know of."


def _kind(value: Any) -> str:
    if not isinstance(value, dict) or not {"id", "at", "t"} <= value.keys():
        return "other"
    return "action" if {"action", "worked"} <= value.keys() else "sighting"


def _deed(deed: dict[str, Any]) -> str:
    verb = deed["action"]
    words = f"{verb} {deed['id']}".strip()
    if not deed["worked"]:
        words = f"failed to {words}"
    else:
        words = f"{PAST[verb]} {deed['id']}" if verb in PAST else f'did "{words}"'
    if place := deed["at"]:
        joins = {"pick up": "from", "put down": _in(place), "use": _in(place)}
        words += f" {joins.get(verb, 'with')} {place}"
    return f"{words} at step {deed['t']}"


def _where(place: str | None, t: int) -> str:
    return f", {_in(place)} {place}, at step {t}" if place else f", at step {t}"


def _in(place: str) -> str:
    return "in" if place.startswith(HOLLOW) else "on"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
