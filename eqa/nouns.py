"""From the nouns that a user types to the memory's types: "refrigerators" is `fridge`."""

import ast
import functools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml
from alfworld.gen import constants

__all__ = ["grounded", "ignored", "type_named", "type_spelled"]

OTHER_NAMES = yaml.safe_load(Path(__file__).with_name("names.yaml").read_bytes())
TYPES = {  # each name, in words -> its type. An everyday name wins: the agent meets a "Sink" as `sinkbasin`
    re.sub(r"(?<=[a-zV])(?=[A-Z][a-z])", " ", name).lower(): name.lower()
    for name in sorted({*constants.OBJECTS, *constants.RECEPTACLES})
} | {name: kind for kind, names in OTHER_NAMES.items() for name in names}
SPELLINGS = {name.replace(" ", ""): kind for name, kind in TYPES.items()}
NAME = re.compile(r"\b(" + "|".join(sorted(TYPES, key=len, reverse=True)).replace(" ", " ?") + r")(?:e?s)?\b", re.I)
AS_A_VERB = re.compile(r"\b(microwave|watch) (?=(the|an?|any|my|it|them)\b)", re.I)
CLASSES = ("", "place", "item", "openable")  # of shorthand.py
LEAST_COSINE = 0.67  # below it, a noun is none of the types
SEEN_BONUS = 0.12  # a user more likely means something that the agent saw


def grounded(program: str, seen: Collection[str], embedder: str) -> tuple[str, dict[str, str]]:
    """The program with a type wherever it passes a noun as one, and each noun never `seen`, with its type."""
    try:
        calls = [node for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError):
        return program, {}  # the sandbox says what is wrong with it

    literals = {}  # as written -> its text
    for call in calls:
        place = _places_of_types().get(ast.unparse(call.func).rpartition(".")[2], len(call.args))
        for argument in call.args[place : place + 1]:
            if isinstance(argument, ast.Constant) and isinstance(argument.value, str) and argument.value not in CLASSES:
                literals[ast.get_source_segment(program, argument) or ""] = argument.value

    unseen = {}
    for literal, text in literals.items():
        noun = text.rstrip("0123456789 ")  # it may be an id, such as "cupboard 3"
        kind = type_named(noun, seen, embedder)
        program = program.replace(literal, f'"{kind}{text.removeprefix(noun)}"')
        if kind not in seen:
            unseen[noun] = kind
    return program, unseen


def ignored(question: str, program: str) -> list[str]:
    """The things that the question names, and the program doesn't."""
    in_program = {type_spelled(name) for name in NAME.findall(program)}
    named = NAME.findall(AS_A_VERB.sub(" ", question))
    return [name for name in named if type_spelled(name) not in in_program]


def type_spelled(name: str) -> str:
    return SPELLINGS.get(name.lower().replace(" ", ""), name)


def type_named(noun: str, seen: Collection[str], embedder: str) -> str:
    """By spelling, or else by meaning. A noun that is like no type stays as it is."""
    squashed = re.sub(r"[^a-z]", "", noun.lower())
    for spelling in (squashed, squashed.removesuffix("s"), squashed.removesuffix("es")):
        if spelling in SPELLINGS or spelling in seen:
            return spelling if spelling in seen else SPELLINGS[spelling]
    cosines = _cosines(noun.lower(), embedder)
    nearest = max(cosines, key=lambda name: cosines[name] + SEEN_BONUS * (TYPES[name] in seen))
    return TYPES[nearest] if cosines[nearest] >= LEAST_COSINE else squashed


@functools.lru_cache(4096)
def _cosines(noun: str, embedder: str) -> dict[str, float]:
    from core.models import loading

    (vector,) = loading.embed(embedder, [noun])
    return dict(zip(TYPES, (_vectors(embedder) @ vector).tolist(), strict=True))


@functools.cache
def _vectors(embedder: str) -> Any:
    from core.models import loading

    return loading.embed(embedder, list(TYPES))


@functools.cache
def _places_of_types() -> dict[str, int]:
    """For each function that programs can call with an `obj_type`, which argument that is."""
    places = {}
    for file in ("api.py", "shorthand.py"):
        for node in ast.walk(ast.parse(Path(__file__).with_name(file).read_bytes())):
            if isinstance(node, ast.FunctionDef):
                names = [argument.arg for argument in node.args.args if argument.arg != "self"]
                if "obj_type" in names:
                    places[node.name] = names.index("obj_type")
    return places
