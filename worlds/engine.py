"""ALFWorld's own TextWorld engine, with its repeated work memoised.

Stock, a game is translated four times at each start, and the grammar is parsed again for every command
of every step. Here each happens once, even when several engines play the same game.
`benchmarks/engine.py` checks that the text and commands are the same.
"""

import functools
import gc
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fast_downward
import textworld.logic
from alfworld.agents.utils.misc import Demangler
from textworld.envs.pddl import PddlEnv, logic, textgen

from worlds.games import GOAL
from worlds.swap import swapped

NO_GOAL = "UNKNOWN GOAL"  # what alfworld's grammar says before a game fills it in

_logic = functools.lru_cache(maxsize=4)(logic.GameLogic)
_parse_text = functools.lru_cache(maxsize=256)(textgen._parse_and_convert)
_parse_query = functools.lru_cache(maxsize=256)(textworld.logic._parse_and_convert)


@functools.lru_cache(maxsize=16)
def _translate(domain: str, problem: str) -> bytes:
    """The planner's form of a game. It is kept pickled, so that each engine gets a copy of its own."""
    with swapped(sys, "argv", []):  # the translator overwrites it
        return pickle.dumps(fast_downward.pddl2sas(domain, problem))


@contextmanager
def _uncollected() -> Iterator[None]:
    """Starting a game makes so many objects that Python would spend half the time looking for garbage among them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _copy_context(context: dict[str, Any]) -> dict[str, Any]:
    """The grammar adds to these two dicts but never changes an entry, so textworld's deep copy is not needed."""
    return context | {"variables": dict(context["variables"]), "mapping": dict(context["mapping"])}


class Engine(PddlEnv):
    """Plays one game at a time. Keep it for the next game: each new engine leaks about 32 MB."""

    @_uncollected()
    def start(self, game: dict[str, Any]) -> None:
        """Begin `game`, the content of a game.tw-pddl file."""
        domain = game["pddl_domain"]
        problem = game["pddl_problem"]
        self.goal = GOAL.findall(game["grammar"])[0]
        self._game_data = game

        # Without their goals, all games have one grammar.
        self._logic = _logic(domain, GOAL.sub(NO_GOAL, game["grammar"]))
        translated = pickle.loads(_translate(domain, problem))
        with swapped(fast_downward, "pddl2sas", lambda *_, **__: translated):
            self._pddl_state = logic.PddlState(self.downward_lib, problem, self._logic)

        self._entity_infos = self._get_entity_infos()
        names = Demangler(game_infos=self._entity_infos)
        for info in self._entity_infos.values():
            info.name = names.demangle_alfred_name(info.id)
        self.ids = {info.name.strip(): info.id for info in self._entity_infos.values()}

        self._commands: dict[tuple[str, ...], str] = {}
        self.text = self._say("#intro#", {}).replace(NO_GOAL, self.goal)
        self._list_commands()

    def send(self, command: str) -> bool:
        """Run one command, exactly as `admissible` spells it. Returns whether it worked."""
        action = self._actions.get(command)
        if action is None:
            self.text = "Nothing happens."
            return False
        self._pddl_state.apply(action)
        self.text = self._say(action.feedback_rule, action.mapping)
        self._list_commands()
        return True

    def facts(self, predicate: str) -> list[tuple[str, ...]]:
        """The arguments of each true fact of one (lower-case) predicate, e.g. ("mug 1", "shelf 2")."""
        signatures = [signature for signature in self._pddl_state._facts if signature.name == predicate]
        found = []
        for signature in signatures:
            for fact in self._pddl_state.facts_with_signature(signature):
                found.append(tuple(self._entity_infos[name].name.strip() for name in fact.names))
        return sorted(found)

    def in_view(self, place: str) -> list[str]:
        return [thing for thing, where in self.facts("inreceptacle") if where == place]

    def _list_commands(self) -> None:
        self.won = bool(self._pddl_state.check_goal())
        self._actions: dict[str, Any] = {}
        for action in self._pddl_state.all_applicable_actions():
            self._actions.setdefault(self._wording(action), action)
        self.admissible = sorted(self._actions)

    def _wording(self, action: Any) -> str:
        """The command for an action. It depends only on what the action's template names."""
        words = re.findall(r"\w+", action.command_template)
        named = [value.name for slot, value in action.mapping.items() if slot.name in words]
        key = (action.name, *named)
        if key not in self._commands:
            action.command_template = self._say(action.command_template, action.mapping)
            names = {entity: info.name for entity, info in self._entity_infos.items()}
            self._commands[key] = action.format_command(names)
        return self._commands[key]

    def _say(self, rule: str, mapping: dict[Any, Any]) -> str:
        context = {
            "state": self._pddl_state,
            "facts": [],
            "variables": {slot.name: self._entity_infos[value.name] for slot, value in mapping.items()},
            "mapping": mapping,
            "entity_infos": self._entity_infos,
        }
        with (
            swapped(textgen, "_parse_and_convert", _parse_text),
            swapped(textgen, "copy_context", _copy_context),
            swapped(textworld.logic, "_parse_and_convert", _parse_query),
        ):
            return str(self._logic.grammar.derive(rule, context))
