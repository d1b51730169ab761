"""STREAM: an LLM reads the API, a few examples and the question, never the data, and writes a program.

It prints the answer, the program, and the frames that the answer rests on.

    python -m eqa.stream --run runs/alfworld "Where did you last see the mug?"
"""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from alfworld.gen import constants

import dqa
from core.config import Config
from core.errors import UserError
from core.frozen import Frozen
from core.records import Chat, Step
from core.run import Run, progress, say
from eqa import memory, sandbox
from eqa.quest import TYPES

__all__ = ["Stream", "abstracted", "code_in", "example", "fault", "main", "spoken", "swapped"]

PROGRAMS = yaml.safe_load(Path(__file__).with_name("programs.yaml").read_bytes())
NOUNS = sorted({*constants.OBJECTS, *constants.RECEPTACLES}, key=lambda noun: (-len(noun), noun))
NOUN = re.compile(r"\b(" + "|".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ?", noun) for noun in NOUNS) + r")s?\b", re.I)
PLACES = {noun.lower() for noun in {*constants.RECEPTACLES} - {*constants.MOVABLE_RECEPTACLES}}
STAND_INS = ["mug", "pen", "bowl"], ["shelf", "cabinet", "desk"]
OPTIONS: dict[str, dict[str, Any]] = {
    "question": {"help": "in quotes"},
    "--run": {"metavar": "DIR", "required": True, "help": "a run's or an evaluation's folder"},
    "--episode": {"help": "its number, from 1, or part of its id; default: the last"},
    "--step": {"type": int, "metavar": "T", "help": "ask at this step; default: at the end"},
}


def example(kind: str) -> tuple[str, str]:
    entry = PROGRAMS[kind]
    slots = entry.get("example", {})
    return (entry.get("question") or TYPES[kind]["template"]).format(**slots), entry["program"].format(**slots).strip()


def abstracted(question: str, natural: bool = False) -> tuple[str, dict[str, str]]:
    """So that one program serves many, "Is the egg on the coffee table?" becomes "Is the thing1 on the thing2?".

    If `natural`, it becomes "Is the mug on the shelf?", which still tells a place from a thing.
    """
    names: dict[str, str] = {}
    things, places = (iter(nouns * natural) for nouns in STAND_INS)

    def slot(match: re.Match[str]) -> str:
        if (noun := match[1].lower().replace(" ", "")) not in names:
            names[noun] = next(places if noun in PLACES else things, f"thing{len(names) + 1}")
        return names[noun]

    return NOUN.sub(slot, question), names


def taught_chat(question: str) -> Chat:
    """How a taught coder is asked, in its lessons and afterwards. Case and the last mark tell it nothing."""
    text = " ".join(question.lower().split()).rstrip("?.! ")
    return [{"role": "system", "content": "Code."}, {"role": "user", "content": text}]


def swapped(program: str, words: dict[str, str]) -> str:
    """Only whole string literals change."""
    return re.sub(r"""(["'])(\w+)\1""", lambda m: f"{m[1]}{words.get(m[2], m[2])}{m[1]}", program)


def code_in(reply: str) -> str:
    """The first function, without any fence or talk around it."""
    match = re.search(r"^def answer\(.*\n(?:(?:[ \t].*)?(?:\n|\Z))*", reply, re.MULTILINE)
    return (match[0] if match else reply).strip()


def fault(program: str, result: sandbox.Result, nouns: Iterable[str]) -> str | None:
    """Why to try again, in words that quote no data."""
    if result.error:
        return result.error if result.error.startswith(sandbox.ABOUT_CODE) else result.error.split(":")[0]
    if result.value is None:
        return "it returned None"
    return "it ignored an object in the question" if any(noun not in program for noun in nouns) else None


class Stream:
    def __init__(self, cfg: Config) -> None:
        self.settings, self.llm = cfg.stream, Frozen(cfg, "coder")
        self.system = self.settings.system.format(api=sandbox.described())
        self.examples = {kind: example(kind) for kind in PROGRAMS}
        self.nearest = functools.cache(self._nearest)

    def general(self, question: str, natural: bool = False) -> tuple[str, dict[str, str]]:
        return abstracted(question, natural) if self.settings.reuse else (question, {})

    def shown(self, kind: str, natural: bool) -> dict[str, str]:
        question, program = self.examples[kind]
        text, names = (question, {}) if natural else self.general(question)
        return {"question": text, "reply": swapped(program, names)}

    def _nearest(self, question: str, natural: bool) -> list[str]:
        """The kinds of example, the most similar first."""
        if self.settings.examples >= len(self.examples):
            return list(self.examples)
        from core import models

        texts = [self.shown(kind, natural)["question"] for kind in self.examples]
        vectors = models.embed(self.settings.embedder, [question, *texts])
        return [list(self.examples)[i] for i in (vectors[1:] @ vectors[0]).argsort(descending=True, stable=True)]

    def draft(self, asked: Sequence[tuple[str, str | None]]) -> None:
        """Fills the cache in full batches. After the first trajectory, too few questions are new to fill one."""
        if self.settings.reuse:
            distinct = list(dict.fromkeys((abstracted(question)[0], without) for question, without in asked))
            size = self.llm.cfg.batch
            for i in progress("programs", None, "batch", leave=False, over=range(0, len(distinct), size)):
                self.llm([self.chat(*each) for each in distinct[i : i + size]], self.settings.tokens)

    def chat(self, question: str, without: str | None, natural: bool = False, complaint: str = "") -> Chat:
        """The examples are earlier turns, the most similar last. In one message, a small model passes over them."""
        kinds = [kind for kind in self.nearest(question, natural) if kind != without][: self.settings.examples]
        shown = [self.shown(kind, natural) for kind in reversed(kinds)]
        return dqa.chat(self.system, self.settings.prompt, shown, question=f"{question}\n\n{complaint}".strip())

    def __call__(
        self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[tuple[str, int | None, str | None]]
    ) -> list[tuple[str, sandbox.Result]]:
        """A program and its result for each (question, step, kind of example to leave out).

        A repair asks afresh in natural nouns. It quotes the failure only if those words were tried, since a small
        model tends to repeat a program that it is shown.
        """
        todo, done = dict.fromkeys(range(len(asked)), ("", "")), dict[int, tuple[str, sandbox.Result]]()
        for attempt in range(self.settings.repairs + 1):
            pairs, chats = {i: self.general(asked[i][0], attempt > 0) for i in todo}, []
            for i, (text, _) in pairs.items():
                tried, complaint = todo.pop(i)
                chats.append(self.chat(text, asked[i][2], attempt > 0, complaint if text == tried else ""))
            for (i, (text, names)), reply in zip(pairs.items(), self.llm(chats, self.settings.tokens), strict=True):
                program = swapped(code_in(reply), {slot: noun for noun, slot in names.items()})
                result = box.run(program, steps, asked[i][1])
                if i not in done or not result.error or done[i][1].error:  # a doubtful answer beats none
                    done[i] = program, result
                if error := fault(program, result, names):
                    todo[i] = text, self.settings.repair_prompt.format(program=code_in(reply), error=error)
            if not todo:
                break
        return [done[i] for i in range(len(asked))]


def spoken(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(spoken, value)) or "nothing"
    if isinstance(value, dict) and {"id", "at", "position", "t"} <= value.keys():
        place = f" at {value['at']}" if value["at"] else ""
        return f"{value['id']}{place} (step {value['t']}, {value['position']})"
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def main(argv: Sequence[str] | None = None) -> None:
    run = Run(__doc__, *OPTIONS.items(), argv=argv, part="eqa")
    args, steps = run.args, None
    for number, episode in enumerate(memory.episodes(Path(args.run).expanduser()), 1):
        if args.episode in (None, str(number)) or (
            not args.episode.isdigit() and args.episode in episode[0]["episode"]
        ):
            steps = episode
    if not steps:
        raise UserError(f"{args.run} has no episode '{args.episode}'. Give its number, from 1, or part of its id.")
    if args.step is not None and not 0 <= args.step < len(steps):
        raise UserError(f"--step is {args.step}. This episode has steps 0 to {len(steps) - 1}.")
    say(f"Episode {steps[0]['episode']}: {steps[0].get('goal')}")
    with sandbox.Sandbox(run.cfg) as box:
        ((program, result),) = Stream(run.cfg)(box, steps, [(args.question, args.step, None)])
    say(f"\n{program}\n")
    if result.error:
        raise UserError(f"the program failed ({result.error}). Ask about something that the agent saw, or reword it.")
    say(f"Answer: {spoken(result.value)}")
    for step in result.steps:
        say(f"Frame of step {step}: {steps[step]['views'][0]['image']}")


if __name__ == "__main__":
    main()
