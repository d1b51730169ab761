"""Whether a text names a thing, by any of its everyday names. Every kind of perception is scored by this."""

import re
from pathlib import Path

import yaml
from alfworld.gen import constants

OTHER_NAMES = yaml.safe_load(Path(__file__).with_name("other_names.yaml").read_bytes())
SPACED = {name.lower(): re.sub(r"(?<=[a-zV])(?=[A-Z])", " ", name).lower() for name in constants.OBJECTS}
SPACED |= {"armchair": "armchair", "countertop": "countertop", "glassbottle": "glass bottle"}
NEGATION = r"\b(no|not|without|cannot)\b|n't\b"


def squashed(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())  # "Soap bottle" -> "soapbottle"


def names(text: str, thing: str) -> bool:
    """With or without spaces, and in the plural too."""
    spellings = ["[ -]?".join(squashed(name)) for name in [thing, *OTHER_NAMES.get(squashed(thing), [])]]
    return bool(re.search(rf"\b({'|'.join(spellings)})(e?s)?\b", text.lower()))


def affirms(text: str, thing: str) -> bool:
    """Whether a sentence names the thing, and holds no negation."""
    sentences = re.split(r"[.;\n]|\bbut\b", text.lower())
    return any(names(sentence, thing) and not re.search(NEGATION, sentence) for sentence in sentences)
