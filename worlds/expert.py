"""ALFWorld's rule-based expert, mended from outside. It searches as an agent must, by looking.

As shipped it says `move X to Y` but notes a placement only if its last command says `put`, so it
loses most pick-two games; and it cannot play games in the old wording. It is therefore always
shown the new wording in its options and the old one in its past.
"""

import random
import re
import threading
from types import SimpleNamespace
from typing import Any

from alfworld.agents.expert import HandCodedTWAgent, handcoded_expert

from worlds.games import Task
from worlds.swap import swapped

PREDICATES = ("holds", "inreceptacle", "ishot", "iscool", "isclean")  # all that its rules read
_dice = threading.Lock()  # its rules use the global `random`, which is swapped while they run


def new_wording(command: str) -> str:
    return re.sub(r"^put (.+) in/on ", r"move \1 to ", command)


class Expert:
    """Follows one game, whoever plays it, and says what it would do next."""

    def __init__(self, task: Task, engine: Any, rng: random.Random, skip_idle: bool) -> None:
        target = task.target.lower()
        params = {"object_target": task.object.lower(), "parent_target": target, "toggle_target": target}
        self.rules = HandCodedTWAgent().get_task_policy({"task_type": task.type})(params, max_steps=float("inf"))
        self.rules.observe(engine.text)
        self.engine, self.rng, self.skip_idle, self.facing = engine, rng, skip_idle, ""

    def advise(self, last_command: str, facing: str, shut: bool, visible: list[str], held: str) -> str | None:
        """The next command, in the new wording, or None if the rules give up. Call it after each that worked.

        It is offered only commands about what is in view: its rules take any other for one at its receptacle.
        """
        if facing != self.facing:
            self.facing, last_command = facing, last_command.replace("examine", "go to")
        in_view = tuple(f" {name}" for name in (facing, *visible))
        options = [command for command in self.engine.admissible if command.endswith(in_view)]
        state = {
            "feedback": self.engine.text,
            "admissible_commands": [new_wording(command) for command in options],
            "facts": [SimpleNamespace(name=p, names=names) for p in PREDICATES for names in self.engine.facts(p)],
        }
        last_command = re.sub(r"^move (.+) to ", r"put \1 in/on ", last_command)
        with _dice, swapped(handcoded_expert, "random", self.rng):
            try:
                command = self.rules.act(state, last_command)
                if self.skip_idle and command.startswith("close "):
                    command = self.rules.act(state | {"feedback": "You close it."}, command)
            except (IndexError, KeyError):  # nowhere left to search, or a state that its rules don't cover
                return None
        # After `cool` at a shut fridge it forgets where it stands.
        return f"open {facing}" if shut and command == f"go to {facing}" else str(command)
