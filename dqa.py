"""Dynamic question answering: the LLM asks about what a description lacks, the VLM answers, the LLM merges.

Equations 2 to 4 of the paper. `refine` needs only two batched callables, and imports nothing of ours:

    llm(chats, max_tokens) -> replies            a chat is a list of {"role", "content"}
    vlm(images, prompts, max_tokens) -> replies

    python dqa.py                                            described.jsonl -> scenes.jsonl
    python dqa.py --input photo.jpg --goal "boil an egg"     prints the exchange
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

Step = dict[str, Any]
LLM = Callable[[list[list[dict[str, str]]], int], list[str]]
VLM = Callable[[list[Any], list[str], int], list[str]]
Given = Callable[[Step], list[dict[str, str]]]

QUESTION = re.compile(r"\bdo you see\b((?:(?!\bdo you see\b)[^?\n\"])*)(\??)", re.IGNORECASE)
NOTHING_MISSING = re.compile(r"\bhave all (of )?the information\b", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    """The `dqa` section of config.yaml, which explains each key. These defaults suit a capable LLM, zero-shot."""

    ask_system: str = (
        'Ask about each thing that the goal needs and the description lacks. Begin every question with "Do you see". '
        'If nothing is missing, say "I have all the information."'
    )
    ask_prompt: str = "Description: {description}\nGoal: {goal}"
    ask_examples: Sequence[dict[str, str]] = ()
    ask_tokens: int = 96
    max_questions: int = 5
    answer_prompt: str = "{question}"
    answer_tokens: int = 48
    merge: str = "llm"
    merge_system: str = "Rewrite the description as one short scene that agrees with the answers. Invent nothing."
    merge_prompt: str = "Description: {description}\n{qa}"
    merge_examples: Sequence[dict[str, str]] = ()
    merge_tokens: int = 128


def chat(system: str, template: str, examples: Sequence[dict[str, str]], /, **slots: Any) -> list[dict[str, str]]:
    """The fixed part comes first, so that a model can keep it read."""
    messages = [{"role": "system", "content": system}] if system else []
    for example in examples:
        messages.append({"role": "user", "content": template.format(**slots | example)})
        messages.append({"role": "assistant", "content": example["reply"]})
    return [*messages, {"role": "user", "content": template.format(**slots)}]


def parse_questions(reply: str) -> tuple[list[str], str]:
    """The distinct questions in a reply, and its state: "ok", "repaired", "complete" (none needed) or "malformed".

    A reply is well formed if it is only questions, as lines or as JSON. From anything else the
    whole questions are salvaged, and one that the token limit cut short is dropped.
    """
    text = reply
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(data := json.loads(reply), dict | list):
            text = "\n".join(data.values() if isinstance(data, dict) else data) + "\n"
    found = list(QUESTION.finditer(text))
    whole = [m for m in found if re.search(r"\w", m[1]) and (m[2] or m.end() < len(text))]
    questions = list(dict.fromkeys(f"Do you see {m[1].strip(' ,.')}?" for m in whole))
    if not questions:
        return [], "complete" if NOTHING_MISSING.search(reply) else "malformed"
    tidy = len(questions) == len(found) and all(m[2] for m in found) and not QUESTION.sub("", text).strip()
    return questions, "ok" if tidy else "repaired"


def parse_scene(reply: str) -> str:
    """The scene on one line, or "" if the LLM gave none or only repeated the questions."""
    scene = " ".join(reply.split())
    return scene if re.search(r"\w", scene) and not QUESTION.search(scene) else ""


def refine(
    steps: Sequence[Step], llm: LLM, vlm: VLM, settings: Settings | None = None, given: Given | None = None
) -> list[Step]:
    """Copies of `steps` whose views, which have an `image` and a `description`, gain `qa`, `scene` and `dqa`.

    `dqa` says how the two LLM replies parsed. Where either is unusable, or there is no image to ask, the
    scene is the description. `given(step)` replaces the LLM's questions and, with an "answer", the VLM's answers.
    """
    s = settings or Settings()
    steps = [step | {"views": [dict(view) for view in step["views"]]} for step in steps]
    for view in (view for step in steps for view in step["views"] if "image" not in view):
        view.update(qa=[], scene=view["description"], dqa={"questions": "no_image", "merge": "skipped"})
    views = [view for step in steps for view in step["views"] if "image" in view]
    owners = [step for step in steps for view in step["views"] if "image" in view]

    # Equation 2: questions = LLM(description, goal)
    if given:
        found = [([dict(pair) for pair in given(step)], "given") for step in owners]
    else:
        slots = [{"description": v["description"], "goal": step["goal"]} for v, step in zip(views, owners, strict=True)]
        chats = [chat(s.ask_system, s.ask_prompt, s.ask_examples, budget=s.max_questions, **each) for each in slots]
        parsed = map(parse_questions, llm(chats, s.ask_tokens) if chats else [])
        found = [([{"question": q} for q in questions[: s.max_questions]], state) for questions, state in parsed]
    for view, (pairs, state) in zip(views, found, strict=True):
        view.update(qa=pairs, scene=view["description"], dqa={"questions": state, "merge": "skipped"})

    # Equation 3: answer = VLM(question, image)
    pairs = [pair for view in views for pair in view["qa"] if "answer" not in pair]
    images = [view["image"] for view in views for pair in view["qa"] if "answer" not in pair]
    prompts = [s.answer_prompt.format(question=pair["question"]) for pair in pairs]
    for pair, answer in zip(pairs, vlm(images, prompts, s.answer_tokens) if pairs else [], strict=True):
        pair["answer"] = " ".join(answer.split())

    if s.merge != "llm":  # the two ablations of section 4.3.2
        for view in views:
            view["scene"] = concatenated(view if s.merge == "concat" else view | {"description": ""})
        return steps

    # Equation 4: scene = LLM(description, questions, answers)
    asked = [view for view in views if view["qa"]]
    chats = [
        chat(s.merge_system, s.merge_prompt, s.merge_examples, description=view["description"], qa=exchange(view))
        for view in asked
    ]
    for view, reply in zip(asked, llm(chats, s.merge_tokens) if asked else [], strict=True):
        scene = parse_scene(reply)
        view["scene"], view["dqa"]["merge"] = scene or view["description"], "ok" if scene else "malformed"
    return steps


def exchange(view: dict[str, Any]) -> str:
    return "\n".join(f"{pair['question']} {pair['answer']}" for pair in view["qa"])


def concatenated(view: dict[str, Any]) -> str:
    return " ".join(f"{view['description']} {exchange(view)}".split())


def tally(steps: Iterable[Step]) -> dict[str, int]:
    """How many views went through DQA, and what came of them."""
    counts = Counter(dict.fromkeys(("views", "questions", "nothing_missing", "repaired", "fell_back"), 0))
    for view in (view for step in steps for view in step["views"] if "dqa" in view):
        counts["no_image" if view["dqa"]["questions"] == "no_image" else "views"] += 1
        counts["questions"] += len(view["qa"])
        counts["nothing_missing"] += view["dqa"]["questions"] == "complete"
        counts["repaired"] += view["dqa"]["questions"] == "repaired"
        counts["fell_back"] += "malformed" in view["dqa"].values()
    return dict(counts)


def main(run: Any = None) -> None:
    import perceive
    from core.errors import UserError
    from core.run import Run

    run = run or Run(__doc__, "--input", "--goal")
    if run.on_images and not run.args.goal:
        raise UserError('the questions come from a goal, and an image has none. Add --goal "TEXT".')
    perceive.convert(run, "dqa", run.source("described.jsonl", "demos.jsonl"))


if __name__ == "__main__":
    main()
