"""ALFWorld's own TextWorld engine, with its repeated work memoised.

Stock, a game is translated four times, and the grammar is parsed again for every command of every
step. Here each happens once. `benchmarks/engine.py` checks that the text and commands are the same.
"""

import functools
import re
import sys
from typing import Any
from unittest import mock

import fast_downward
from alfworld.agents.utils.misc import Demangler
from textworld.envs.pddl import PddlEnv, logic, textgen

GOAL = re.compile(r'(?<=Your task is to: )(.*?)(?=\.?")')
NO_GOAL = "UNKNOWN GOAL"  # what alfworld's grammar says before a game fills it in

_logic = functools.lru_cache(maxsize=4)(logic.GameLogic)
_parse_text = functools.lru_cache(maxsize=256)(textgen._parse_and_convert)


class Engine(PddlEnv):
    """Plays one game at a time. Keep it for the next game: each new engine leaks about 32 MB."""

    def start(self, game: dict[str, Any]) -> None:
        """Begin `game`, the content of a game.tw-pddl file."""
        self.goal = GOAL.findall(game["grammar"])[0]
        self._game_data = game
        self._logic = _logic(game["pddl_domain"], GOAL.sub(NO_GOAL, game["grammar"]))
        with mock.patch.object(sys, "argv"):  # the translator overwrites it
            translated = fast_downward.pddl2sas(game["pddl_domain"], game["pddl_problem"])
        with mock.patch.object(fast_downward, "pddl2sas", lambda *_, **__: translated):
            self._pddl_state = logic.PddlState(self.downward_lib, game["pddl_problem"], self._logic)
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
        state = self._pddl_state
        return sorted(
            tuple(self._entity_infos[name].name.strip() for name in fact.names)
            for signature in list(state._facts)
            if signature.name == predicate
            for fact in state.facts_with_signature(signature)
        )

    def in_view(self, place: str) -> list[str]:
        return [thing for thing, where in self.facts("inreceptacle") if where == place]

    def _list_commands(self) -> None:
        self.won = bool(self._pddl_state.check_goal())
        self._actions: dict[str, Any] = {}
        for action in self._pddl_state.all_applicable_actions():
            words = re.findall(r"\w+", action.command_template)
            key = (action.name, *(value.name for slot, value in action.mapping.items() if slot.name in words))
            if key not in self._commands:  # the wording depends only on what the template names
                action.command_template = self._say(action.command_template, action.mapping)
                self._commands[key] = action.format_command({k: v.name for k, v in self._entity_infos.items()})
            self._actions.setdefault(self._commands[key], action)
        self.admissible = sorted(self._actions)

    def _say(self, rule: str, mapping: dict[Any, Any]) -> str:
        context = {
            "state": self._pddl_state,
            "facts": [],
            "variables": {slot.name: self._entity_infos[value.name] for slot, value in mapping.items()},
            "mapping": mapping,
            "entity_infos": self._entity_infos,
        }
        with mock.patch.object(textgen, "_parse_and_convert", _parse_text):
            return str(self._logic.grammar.derive(rule, context))
