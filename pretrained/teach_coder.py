"""Writes the lessons of STREAM's shipped coder: questions drawn from coder_lessons.yaml, each with its program.

The shipped coder had 11,400 of these model-written lessons, in four rounds. To teach another kind of question, add it
there and run these. They teach in one round, which took 40 minutes for 6,400 lessons on one core with bfloat16:

    BASE=policy.name=HuggingFaceTB/SmolLM2-360M-Instruct
    python -m pretrained.teach_coder $BASE --out runs/coder
    python train_bc.py --config pretrained/teaching.yaml $BASE policy.batch=4 --out runs/coder
    python -m eqa.stream --run runs/one coder.name=runs/coder/bc
"""

import random
import re
from pathlib import Path
from typing import Any

import yaml

from core.runs import cli, records
from core.runs.console import say
from eqa.stream import taught_chat
from pretrained.lessons import chosen, lesson

__all__ = ["draw", "main"]

BOOK = yaml.safe_load(Path(__file__).with_name("coder_lessons.yaml").read_bytes())
FORMS = ("do", "did", "done", "doing")
PARTICLES = ("up", "down", "away", "on")  # which may follow the object
COUNT = {"type": int, "default": 11_400, "help": "lessons"}


def draw(rng: random.Random) -> tuple[str, str]:
    """A question and its program."""
    (kind,) = rng.choices(BOOK["kinds"], [kind.get("weight", 1) for kind in BOOK["kinds"]])
    phrasing = rng.choice(kind["say"])
    slots = _slots(kind, rng, has_plural="s}" in phrasing.replace("{things}", ""))
    question = chosen(phrasing.format(**slots), rng)
    question = re.sub(r"\ba (?=[aeiou])", "an ", question)

    if rng.random() < 0.07:
        question = re.sub(r"\b(did|can) you\b", r"\1 (the robot|the robot|the agent|it)", question)
    if rng.random() < 0.04:
        question = re.sub(r"\byou\b(?!')", "u", question)
    if rng.random() < 0.1:
        question = f"{rng.choice(BOOK['openings'])} {question}"
    if rng.random() < 0.05:
        question = re.sub(r"\bdid you\b", "did you (also|actually)", question)
    if rng.random() < 0.03:
        question = _mistyped(question, rng)
    if rng.random() < 0.15:
        question = f"{question} {rng.choice(BOOK['closings'])}"
    return chosen(question, rng), kind["program"].format(**slots)


def _slots(kind: dict[str, Any], rng: random.Random, has_plural: bool) -> dict[str, str]:
    def noun(groups: list[str]) -> str:
        nouns = BOOK[rng.choice(groups)]
        return rng.choice([noun for noun in nouns if not (has_plural and re.search(r"\d| of ", noun))])

    slots = dict(BOOK["words"])
    for options in BOOK["together"]:
        slots |= rng.choice(options)
    for key in ("other", "put"):
        slots |= dict(zip((key, f"{key}_past", f"{key}_ing"), rng.choice(BOOK[key]).split("/"), strict=True))
    slots["adjective"] = rng.choice(BOOK["adjectives"])
    slots["a"] = noun(kind.get("nouns", ["things"]))
    slots["b"] = noun(["things"])
    slots["q"] = noun(["doors", "surfaces"])
    slots["p"] = noun(["doors", "surfaces", "surfaces"])

    first = rng.choice(kind.get("verbs") or [*BOOK["usual"], *BOOK["usual"], "use"])
    others = BOOK["usual"]
    if kind.get("same"):  # two verbs that one object can take
        first = rng.choice(BOOK["usual"])
        takes = BOOK["verbs"][first]["of"][0]
        others = [verb for verb in others if verb != first and BOOK["verbs"][verb]["of"][0] == takes]
    second = rng.choice(others)
    for verb, key, thing, number in ((first, "v", "x", ""), (second, "w", "y", "2")):
        slots[key] = verb
        slots[thing] = noun(BOOK["verbs"][verb]["of"])
        whole = f"{'' if slots[thing][-1].isdigit() else slots['the']} {slots[thing]}"
        for form, words in zip(FORMS, rng.choice(BOOK["verbs"][verb]["say"]), strict=True):
            head, _, tail = words.rpartition(" ")
            is_split = tail in PARTICLES and rng.random() < 0.3
            slots[form + number] = words
            slots[f"{form}_{thing}"] = f"{head} {whole} {tail}" if is_split else f"{words} {whole}"
    for key in "abpx":
        slots[f"{key}s"] = _plural(slots[key])
    return slots


def _mistyped(question: str, rng: random.Random) -> str:
    """One small word is left out, or typed twice."""
    word = rng.choice(["the", "did", "do", "to", "is", "was"])
    return re.sub(rf"\b{word} ", rng.choice(["", f"{word} {word} "]), question, count=1)


def _plural(noun: str) -> str:
    if noun.endswith(("lf", "ife")):
        return re.sub(r"fe?$", "ves", noun)
    return noun + ("es" if noun.endswith(("x", "ch", "sh", "to")) else "s")


def main() -> None:
    run = cli.parse(__doc__, ("--count", COUNT))
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(run.cfg.policy.name)
    rng = random.Random(run.cfg.data_seed)
    pairs: dict[str, str] = {}
    while len(pairs) < run.args.count:
        question, program = draw(rng)
        pairs[question] = program

    target = Path(run.args.out or "runs/coder") / "scenes.jsonl"
    target.parent.mkdir(parents=True, exist_ok=True)
    records.write(target, (lesson(tokenizer, taught_chat(question), program) for question, program in pairs.items()))
    say(f"{len(pairs)} lessons are in {target}")


if __name__ == "__main__":
    main()
