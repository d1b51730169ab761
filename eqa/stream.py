"""STREAM: an LLM reads the question, never the data, and writes a program that answers it from the memory.

The shipped coder was taught the API. Any other LLM is prompted with it, and with a few examples.
It prints the answer, the program, and the frames that the answer rests on.

    python -m eqa.stream --run runs/demo "Where did you last see the mug?"
    python -m eqa.stream --run runs/demo              one question after another

    eqa.stream.ask("runs/demo", "how many drawers did you open").text
"""

import functools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from alfworld.gen import constants

import dqa
from core.errors import UserError
from core.models import hub
from core.models.chats import Chat
from core.models.frozen import Frozen
from core.runs import adapters, cli, config
from core.runs.config import Config
from core.runs.console import progress, say
from core.runs.records import Step
from eqa import memory, nouns, sandbox
from eqa.quest import TYPES

__all__ = [
    "Answer",
    "Stream",
    "abstracted",
    "ask",
    "code_in",
    "example",
    "fault",
    "is_taught",
    "main",
    "spoken",
    "swapped",
    "taught_chat",
]

NEVER_SEEN = "IndexError: I have never seen any "
MAX_QUESTION = 1000  # characters
PROGRAMS = yaml.safe_load(Path(__file__).with_name("programs.yaml").read_bytes())
NOUNS = sorted({*constants.OBJECTS, *constants.RECEPTACLES}, key=lambda noun: (-len(noun), noun))
NOUN = re.compile(r"\b(" + "|".join(re.sub(r"(?<=[a-z])(?=[A-Z])", " ?", noun) for noun in NOUNS) + r")s?\b", re.I)
PLACES = {noun.lower() for noun in {*constants.RECEPTACLES} - {*constants.MOVABLE_RECEPTACLES}}
STAND_INS = ["mug", "pen", "bowl"], ["shelf", "cabinet", "desk"]
OPTIONS: dict[str, dict[str, Any]] = {
    "question": {"nargs": "?", "help": "in quotes; with none, it takes one after another"},
    "--run": {"metavar": "DIR", "required": True, "help": "a run's or an evaluation's folder"},
    "--episode": {"help": "its number, from 1, or part of its id; default: the last"},
    "--step": {"type": int, "metavar": "T", "help": "ask at this step; default: at the end"},
}


class Answer(NamedTuple):
    text: str  # in words, which may be "I don't know."
    value: Any  # what the program returned; None if it failed
    program: str
    frames: dict[int, str]  # the image of each step that it rests on
    error: str | None


def example(kind: str) -> tuple[str, str]:
    entry = PROGRAMS[kind]
    slots = entry.get("example", {})
    return (entry.get("question") or TYPES[kind]["template"]).format(**slots), entry["program"].format(**slots).strip()


def abstracted(question: str, natural: bool = False) -> tuple[str, dict[str, str]]:
    """So that one program serves many, "Is the egg on the coffee table?" becomes "Is the thing1 on the thing2?".

    If `natural`, it becomes "Is the mug on the shelf?", which still tells a place from a thing.
    """
    names: dict[str, str] = {}
    things, places = (iter(words * natural) for words in STAND_INS)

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


def is_taught(cfg: Config) -> bool:
    """A coder that train_bc.py made knows the API, and needs only the question."""
    folder = hub.adapter_named(cfg.coder.name)
    return bool(folder and (folder / adapters.CARD).exists() and not cfg.coder.url)


class Stream:
    def __init__(self, cfg: Config) -> None:
        self.settings = cfg.stream
        self.llm = Frozen(cfg, "coder")
        self.taught = is_taught(cfg)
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
        from core.models import loading

        texts = [self.shown(kind, natural)["question"] for kind in self.examples]
        vectors = loading.embed(self.settings.embedder, [question, *texts])
        return [list(self.examples)[i] for i in (vectors[1:] @ vectors[0]).argsort(descending=True, stable=True)]

    def draft(self, asked: Sequence[tuple[str, str | None]]) -> None:
        """Fills the cache in full batches. After the first trajectory, too few questions are new to fill one."""
        size = self.llm.cfg.batch
        if self.taught:
            questions = sorted({question for question, _ in asked}, key=len)
            for i in progress("programs", None, "batch", leave=False, over=range(0, len(questions), size)):
                self.llm(list(map(taught_chat, questions[i : i + size])), self.settings.tokens)
        elif self.settings.reuse:
            distinct = list(dict.fromkeys((abstracted(question)[0], without) for question, without in asked))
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
        """A program and its result for each (question, step, kind of example to leave out)."""
        if not self.taught:
            return self.prompted(box, steps, asked)
        lines = self.llm([taught_chat(question) for question, _, _ in asked], self.settings.tokens)
        programs = [f"def answer(images, actions):\n    return {line.strip()}" for line in lines]
        return [self.run(box, program, steps, t) for program, (_, t, _) in zip(programs, asked, strict=True)]

    def run(
        self, box: sandbox.Sandbox, program: str, steps: Sequence[Step], t: int | None
    ) -> tuple[str, sandbox.Result]:
        """A program that fails for want of something that it names is told so."""
        unseen: list[str] = []
        if self.settings.ground:
            seen = {thing[1] for *_, objects in memory.remember(steps, t)["images"] for thing in objects}
            program, unseen = nouns.grounded(program, seen, self.settings.embedder)
        result = box.run(program, steps, t)
        if unseen and (result.error or "").startswith("IndexError"):
            result = sandbox.Result(error=f"{NEVER_SEEN}{unseen[0]}")
        return program, result

    def prompted(
        self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[tuple[str, int | None, str | None]]
    ) -> list[tuple[str, sandbox.Result]]:
        """A repair asks afresh in natural nouns.

        It quotes the failure only if those words were tried, since a small model tends to repeat what it is shown.
        """
        todo, done = dict.fromkeys(range(len(asked)), ("", "")), dict[int, tuple[str, sandbox.Result]]()
        for attempt in range(self.settings.repairs + 1):
            pairs, chats = {i: self.general(asked[i][0], attempt > 0) for i in todo}, []
            for i, (text, _) in pairs.items():
                tried, complaint = todo.pop(i)
                chats.append(self.chat(text, asked[i][2], attempt > 0, complaint if text == tried else ""))
            for (i, (text, names)), reply in zip(pairs.items(), self.llm(chats, self.settings.tokens), strict=True):
                program = swapped(code_in(reply), {slot: noun for noun, slot in names.items()})
                program, result = self.run(box, program, steps, asked[i][1])
                if i not in done or not result.error or done[i][1].error:  # a doubtful answer beats none
                    done[i] = program, result
                if error := fault(program, result, names):
                    todo[i] = text, self.settings.repair_prompt.format(program=code_in(reply), error=error)
            if not todo:
                break
        return [done[i] for i in range(len(asked))]

    def answer(self, box: sandbox.Sandbox, steps: Sequence[Step], question: str, t: int | None = None) -> Answer:
        if len(question) > MAX_QUESTION:
            raise UserError(f"the question has {len(question)} characters. Put it in {MAX_QUESTION} or fewer.")
        ((program, result),) = self(box, steps, [(question, t, None)])
        if (result.error or "").startswith(NEVER_SEEN):
            text = f"{str(result.error).partition(': ')[2]}."
        elif result.value is None:
            text = "I don't know."
        else:
            text = spoken(result.value)
        frames = {step: steps[step]["views"][0]["image"] for step in result.steps}
        return Answer(text, result.value, program, frames, result.error)


def spoken(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(spoken, value)) or "nothing"
    if isinstance(value, dict) and {"id", "at", "position", "t"} <= value.keys():
        verb = f"{value['action']} " if "action" in value else ""
        place = f" at {value['at']}" if value["at"] else ""
        return f"{verb}{value['id']}{place} (step {value['t']}, {value['position']})"
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def ask(
    run: str | Path, question: str, episode: str | None = None, step: int | None = None, settings: Sequence[str] = ()
) -> Answer:
    """About an episode of a run's folder, by default the last. The coder stays loaded for the next call."""
    cfg, writer = _loaded(tuple(settings))
    steps = memory.episode(Path(run).expanduser(), episode, step)
    with sandbox.Sandbox(cfg) as box:
        return writer.answer(box, steps, question, step)


@functools.lru_cache(1)
def _loaded(settings: tuple[str, ...]) -> tuple[Config, Stream]:
    cfg = config.load(*settings, base="sketch")
    return cfg, Stream(cfg)


def typed_questions() -> Iterator[str]:
    """Until the input ends, or is an empty line at a terminal."""
    while True:
        try:
            question = input("\n> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        if question:
            yield question
        elif sys.stdin.isatty():
            return


def main(argv: Sequence[str] | None = None) -> None:
    run = cli.parse(__doc__, *OPTIONS.items(), argv=argv, base="sketch")
    args = run.args
    steps = memory.episode(Path(args.run).expanduser(), args.episode, args.step)
    say(f"Episode {steps[0]['episode']}: {steps[0].get('goal')}")
    writer = Stream(run.cfg)
    with sandbox.Sandbox(run.cfg) as box:
        for question in [args.question] if args.question else typed_questions():
            answer = writer.answer(box, steps, question, args.step)
            say(f"\n{answer.program}\n\nAnswer: {answer.text}")
            for step, frame in answer.frames.items():
                say(f"Frame of step {step}: {frame}")
            if args.question and answer.error:
                raise UserError(
                    f"the program failed ({answer.error}). Ask about something that the agent saw or did, or reword it."
                )


if __name__ == "__main__":
    main()
