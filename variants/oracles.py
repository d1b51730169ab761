"""All that lets the simulator's `truth` reach a prompt, for the oracle settings, and the questions a user supplies."""

import re
from pathlib import Path
from typing import Any, TypeGuard

from core.errors import UserError
from core.runs import records
from core.runs.records import Step

__all__ = ["ASKED", "answered", "is_shown", "questions", "read_questions", "squashed", "subject", "truth"]

ASKED = re.compile(
    r"(?:do you see|is there|are there) (?:an? |any |the |some )?(.+?)(?: in (?:the|this) \w+| nearby)?\??",
    re.IGNORECASE,
)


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
    visible = truth(step, "visible")
    facing = step["truth"].get("facing")
    held = step["truth"].get("held")
    in_frame = [each["type"] for each in step["truth"].get("objects", [])]  # a THOR frame holds more than is faced
    shown = [squashed(name) for name in (*visible, facing, held, *in_frame) if name]
    return any(thing in (name, f"{name}s") for name in shown)


def questions(step: Step, table: dict[str, list[str]] | None = None) -> list[str]:
    """A user's, or else one for each thing that the task needs: its object, its appliance and its destination."""
    if table is None:
        return [_question_about(name) for name in truth(step, "needs")]
    for_goal = table.get(step["goal"])
    found = table.get(step.get("episode", ""), for_goal)
    if found is None:
        raise UserError(f"questions.file has no line for the goal '{step['goal']}' or its episode. Add one.")
    return found


def _question_about(name: str) -> str:
    article = "an" if name[0] in "aeiou" else "a"
    return f"Do you see {article} {name}?"


def answered(question: str, step: Step) -> dict[str, str]:
    thing = subject(question)
    if not thing:
        raise UserError(f"the simulator cannot answer '{question}'. Word each question as 'Do you see a mug?'.")
    answer = "Yes." if is_shown(thing, step) else "No."
    return {"question": question, "answer": answer}


def read_questions(path: Path) -> dict[str, list[str]]:
    """A JSONL file of {"episode": ID, "questions": [...]}, or with a "goal" in place of the episode."""
    table = {}
    for where, row in records.objects(path):
        key = row.get("episode") or row.get("goal")
        texts = row.get("questions")
        if not (isinstance(key, str) and _is_list_of_text(texts)):
            raise UserError(f'{where} is incomplete. Write {{"goal": "...", "questions": ["...", "..."]}}.')
        table[key] = texts
    return table


def _is_list_of_text(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def supplied(step: Step, mode: str, fixed: list[str], table: dict[str, list[str]] | None) -> list[dict[str, str]]:
    """The questions of the modes of perception in which the reasoner asks none, with any answers from the simulator."""
    asked = fixed if mode == "fixed_questions" else questions(step, table)
    if mode == "oracle_qa":
        return [answered(question, step) for question in asked]
    return [{"question": question} for question in asked]
