"""STREAM: an LLM reads the API, a few examples and the question, never the data, and writes a program.

It prints the answer, the program, and the frames that the answer rests on.

    python -m eqa.stream --run runs/alfworld "Where did you last see the mug?"
"""

import functools
import re
from collections.abc import Sequence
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

PROGRAMS = yaml.safe_load(Path(__file__).with_name("programs.yaml").read_bytes())
NOUNS = sorted({*constants.OBJECTS, *constants.RECEPTACLES}, key=lambda noun: (-len(noun), noun))
NOUN = re.compile(r"\b(" + "|".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ?", noun) for noun in NOUNS) + r")s?\b", re.I)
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


def abstracted(question: str) -> tuple[str, dict[str, str]]:
    """So that one program serves many, "Is the mug on the coffee table?" becomes "Is the thing1 on the thing2?"."""
    names: dict[str, str] = {}
    text = NOUN.sub(lambda m: names.setdefault(m[1].lower().replace(" ", ""), f"thing{len(names) + 1}"), question)
    return text, names


def swapped(program: str, words: dict[str, str]) -> str:
    """Only whole string literals change."""
    return re.sub(r"""(["'])(\w+)\1""", lambda m: f"{m[1]}{words.get(m[2], m[2])}{m[1]}", program)


def code_in(reply: str) -> str:
    """The first function, without any fence or talk around it."""
    match = re.search(r"^def answer\(.*\n(?:(?:[ \t].*)?(?:\n|\Z))*", reply, re.MULTILINE)
    return (match[0] if match else reply).strip()


class Stream:
    def __init__(self, cfg: Config) -> None:
        self.settings, self.llm = cfg.stream, Frozen(cfg, "coder")
        self.system, self.examples = self.settings.system.format(api=sandbox.described()), {}
        for kind in PROGRAMS:
            question, program = example(kind)
            text, names = abstracted(question) if self.settings.reuse else (question, {})
            self.examples[kind] = text, swapped(program, names)
        self.nearest = functools.cache(self._nearest)

    def _nearest(self, question: str) -> list[str]:
        """The kinds of example, the most similar first."""
        if self.settings.examples >= len(self.examples):
            return list(self.examples)
        from core import models

        vectors = models.embed(self.settings.embedder, [question, *(text for text, _ in self.examples.values())])
        return [list(self.examples)[i] for i in (vectors[1:] @ vectors[0]).argsort(descending=True, stable=True)]

    def draft(self, asked: Sequence[tuple[str, str | None]]) -> None:
        """Fills the cache in full batches. After the first trajectory, too few questions are new to fill one."""
        if self.settings.reuse:
            distinct = list(dict.fromkeys((abstracted(question)[0], without) for question, without in asked))
            size = self.llm.cfg.batch
            for i in progress("programs", None, "batch", leave=False, over=range(0, len(distinct), size)):
                self.llm([self.chat(*each) for each in distinct[i : i + size]], self.settings.tokens)

    def chat(self, question: str, without: str | None) -> Chat:
        """The examples are earlier turns, the most similar last. In one message, a small model passes over them."""
        kinds = [kind for kind in self.nearest(question) if kind != without][: self.settings.examples]
        shown = [dict(zip(("question", "reply"), self.examples[kind], strict=True)) for kind in reversed(kinds)]
        return dqa.chat(self.system, self.settings.prompt, shown, question=question)

    def __call__(
        self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[tuple[str, int | None, str | None]]
    ) -> list[tuple[str, sandbox.Result]]:
        """A program and its result for each (question, step, kind of example to leave out)."""
        pairs = [abstracted(question) if self.settings.reuse else (question, {}) for question, _, _ in asked]
        chats = {i: self.chat(pairs[i][0], without) for i, (_, _, without) in enumerate(asked)}
        done = {}
        for _ in range(self.settings.repairs + 1):
            replies = self.llm(list(chats.values()), self.settings.tokens) if chats else []
            for i, reply in zip(list(chats), replies, strict=True):
                program = swapped(code_in(reply), {slot: noun for noun, slot in pairs[i][1].items()})
                done[i] = program, (result := box.run(program, steps, asked[i][1]))
                chat = chats.pop(i)
                if result.error:  # another kind of message could quote the data
                    error = result.error if result.error.startswith(sandbox.ABOUT_CODE) else result.error.split(":")[0]
                    again = self.settings.repair_prompt.format(program=code_in(reply), error=error)
                    chats[i] = [*chat[:-1], chat[-1] | {"content": f"{chat[-1]['content']}\n\n{again}"}]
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
