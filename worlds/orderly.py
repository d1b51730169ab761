"""An expert whose every choice follows from what the agent's prompt holds, so that a small model can copy it.

It searches the room in one fixed order, and knows of an object only once it has faced it. ALFWorld's
own expert searches in an order that differs from game to game, and remembers all that it has seen.
"""

from typing import Any

from worlds.games import TASK_TYPES, Task, type_of

# Greedily, the most finds for each step spent, over half of the official train games.
ORDER = """
    diningtable tvstand dresser coffeetable desk bed sidetable sofa armchair toilet countertop cart bathtubbasin
    handtowelholder fridge sinkbasin shelf garbagecan stoveburner microwave coffeemachine cabinet drawer
    """.split()  # noqa: SIM905
TREATMENTS = {"clean": ("sinkbasin", "isclean"), "heat": ("microwave", "ishot"), "cool": ("fridge", "iscool")}


def rank(place: str) -> tuple[int, str, int]:
    kind, number = place.split()
    return ORDER.index(kind) if kind in ORDER else len(ORDER), kind, int(number)


class Orderly:
    """Follows one game, whoever plays it, and says what it would do next."""

    def __init__(self, task: Task, engine: Any, receptacles: list[str]) -> None:
        self.kind, self.object, self.target = TASK_TYPES[task.type], task.object.lower(), task.target.lower()
        self.engine, self.places = engine, sorted(receptacles, key=rank)
        self.searched: set[str] = set()
        self.home = ""  # where the lamp is lit, or where the first of two objects lies

    def advise(self, last_command: str, facing: str, shut: bool, visible: list[str], held: str) -> str | None:
        """The next command, in the new wording. Call it after each command that worked."""
        delivered = last_command.startswith((f"move {self.object} ", f"put {self.object} "))
        if last_command.startswith("use ") or (self.kind == "pick2" and delivered and type_of(facing) == self.target):
            self.home = self.home or facing
        done_here = self.kind == "pick2" and facing == self.home
        wanted = [thing for thing in visible if type_of(thing) == self.object and not held and not done_here]
        if held and self.kind == "pick2":
            if last_command.startswith(f"take {self.object} "):
                self.searched.discard(facing)  # it comes back to where it found the first
        elif not shut:
            self.searched.add(facing)  # even if the player walks past the object: its prompt won't show that

        lamps = [thing for thing in visible if self.kind == "look" and type_of(thing) == self.target]
        if lamps and (held or not self.home) and not last_command.startswith("use "):
            return f"use {lamps[0]}"  # as soon as it is seen, which leaves the place in the agent's memory
        if wanted:
            return f"take {wanted[0]} from {facing}"
        if held and type_of(held) != self.object:
            return next((f"move {held} to {facing}" for c in self.engine.admissible if c[:4] in ("move", "put ")), None)
        if held and self.kind in TREATMENTS and (held,) not in self.engine.facts(TREATMENTS[self.kind][1]):
            place = self._nearest(TREATMENTS[self.kind][0], facing)
            return f"{self.kind} {held} with {place}" if place == facing else f"go to {place}"
        if held and self.kind != "look":
            place = self.home or self._nearest(self.target, facing)
            return f"go to {place}" if place != facing else f"open {place}" if shut else f"move {held} to {place}"
        if held and self.home:
            return f"go to {self.home}"
        if shut and facing not in self.searched:
            return f"open {facing}"
        if self.searched.issuperset(self.places):
            self.searched = {facing}
        return next((f"go to {place}" for place in self.places if place not in self.searched), None)

    def _nearest(self, kind: str, facing: str) -> str:
        return facing if type_of(facing) == kind else next(place for place in self.places if type_of(place) == kind)
