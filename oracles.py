"""All that lets the simulator's `truth` reach a prompt, for the oracle settings, and the questions a user supplies."""

import re
from pathlib import Path
from typing import Any

from core import records
from core.errors import UserError
from core.records import Step

ASKED = re.compile(r"do you see (?:an? |any |the |some )?(.+?)(?: in (?:the|this) \w+| nearby)?\??", re.IGNORECASE)


def truth(step: Step, key: str) -> Any:
    if key not in step.get("truth", {}):
        raise UserError(f"these steps lack truth.{key}. Collect them from ALFWorld, or play with perception=dqa.")
    return step["truth"][key]


def squashed(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())  # "Soap bottle" -> "soapbottle"


def subject(question: str) -> str:
    """What "Do you see a soap bottle?" asks about, or "" for a question of another form."""
    match = ASKED.fullmatch(question.strip())
    return squashed(match[1]) if match else ""


def is_shown(thing: str, step: Step) -> bool:
    shown = [*truth(step, "visible"), step["truth"].get("facing"), step["truth"].get("held")]
    shown += [each["type"] for each in step["truth"].get("objects", [])]  # a THOR frame holds more than is faced
    return any(thing in (squashed(name), squashed(name) + "s") for name in shown if name)


def questions(step: Step, table: dict[str, list[str]] | None = None) -> list[str]:
    """A user's, or else one for each thing that the task needs: its object, its appliance and its destination."""
    if table is None:
        return [f"Do you see {'an' if name[0] in 'aeiou' else 'a'} {name}?" for name in truth(step, "needs")]
    if (found := table.get(step.get("episode", ""), table.get(step["goal"]))) is None:
        raise UserError(f"questions.file has no line for the goal '{step['goal']}' or its episode. Add one.")
    return found


def answered(question: str, step: Step) -> dict[str, str]:
    if not subject(question):
        raise UserError(f"the simulator cannot answer '{question}'. Word each question as 'Do you see a mug?'.")
    return {"question": question, "answer": "Yes." if is_shown(subject(question), step) else "No."}


def read_questions(path: Path) -> dict[str, list[str]]:
    """A JSONL file of {"episode": ID, "questions": [...]}, or with a "goal" in place of the episode."""
    table = {}
    for where, row in records.objects(path):
        key, texts = row.get("episode") or row.get("goal"), row.get("questions")
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in [key, *texts])):
            raise UserError(f'{where} is incomplete. Write {{"goal": "...", "questions": ["...", "..."]}}.')
        table[str(key)] = texts
    return table
