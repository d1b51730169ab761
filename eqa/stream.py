"""STREAM: an LLM reads the question, never the data, and writes a program that answers it from the memory.

The shipped coder was taught the API. Any other LLM is prompted with it, and with a few examples.
It prints the answer, the program, and the frames that the answer rests on.

    python -m eqa.stream --run runs/demo "Where did you find the vase?"
    python -m eqa.stream --run runs/demo              one question after another

    eqa.stream.ask("runs/demo", "how many drawers did you open").text
"""

import functools
import math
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
from core.runs.console import say
from core.runs.records import Step
from eqa import memory, nouns, sandbox
from eqa.quest import TYPES
from eqa.speech import spoken

__all__ = ["Answer", "Stream", "ask", "is_taught", "main", "spoken", "taught_chat"]

REFUSAL = "LookupError: "  # such an error says why there is no answer
NO_SUCH_DEED = f"{REFUSAL}none of my actions is called"
MAX_QUESTION = 1000  # characters
PROGRAMS = yaml.safe_load(Path(__file__).with_name("programs.yaml").read_bytes())
PLACES = {noun.lower() for noun in {*constants.RECEPTACLES} - {*constants.MOVABLE_RECEPTACLES}}
STAND_INS = ["mug", "pen", "bowl"], ["shelf", "cabinet", "desk"]
OPTIONS: dict[str, dict[str, Any]] = {
    "question": {"nargs": "?", "help": "in quotes; with none, it takes one after another"},
    "--run": {"metavar": "DIR", "required": True, "help": "a run's or an evaluation's folder"},
    "--episode": {"help": "its number, from 1, or part of its id; default: the last"},
    "--step": {"type": int, "metavar": "T", "help": "ask at this step; default: at the end"},
}
Asked = tuple[str, int | None, str | None]  # a question, its step, and the kind of example to leave out
Done = tuple[str, sandbox.Result]  # a program, and what came of it


class Answer(NamedTuple):
    text: str  # a sentence, which begins "I don't know" if there is no value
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
        if (noun := nouns.type_spelled(match[1])) not in names:
            names[noun] = next(places if noun in PLACES else things, f"thing{len(names) + 1}")
        return names[noun]

    return nouns.NAME.sub(slot, question), names


def taught_chat(question: str) -> Chat:
    """How a taught coder is asked, in its lessons and afterwards. Case and the last mark tell it nothing."""
    text = " ".join(question.lower().split()).rstrip("?.! ")
    return [{"role": "system", "content": "Code."}, {"role": "user", "content": text}]


def function(expression: str) -> str:
    return f"def answer(images, actions):\n    return {expression}"


def refusal(reason: str) -> sandbox.Result:
    return sandbox.Result(error=REFUSAL + reason)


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

    def chat(self, question: str, without: str | None, natural: bool = False, complaint: str = "") -> Chat:
        """The examples are earlier turns, the most similar last. In one message, a small model passes over them."""
        kinds = [kind for kind in self.nearest(question, natural) if kind != without][: self.settings.examples]
        shown = [self.shown(kind, natural) for kind in reversed(kinds)]
        return dqa.chat(self.system, self.settings.prompt, shown, question=f"{question}\n\n{complaint}".strip())

    def __call__(self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[Asked]) -> list[Done]:
        done = self.recited(box, steps, asked) if self.taught else self.prompted(box, steps, asked)
        for i, ((question, _, _), (program, result)) in enumerate(zip(asked, done, strict=True)):
            needs_every_deed = re.search(r"return bool\((?!.*\b(or|not|without|either|failed)\b)", program)
            if needs_every_deed and (result.error or "").startswith(NO_SUCH_DEED) and memory.has_objects(steps):
                done[i] = program, sandbox.Result(False)  # elsewhere, the deed may go by another name
            elif result.value is not None and (ignored := nouns.ignored(question, program)):
                done[i] = program, refusal(f"I can't tell what you ask about the {ignored[0]}")
        return done

    def recited(self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[Asked]) -> list[Done]:
        """The taught coder writes one expression."""
        chats = [taught_chat(question) for question, _, _ in asked]
        lines = [line.strip() for line in self.llm(chats, self.settings.tokens)]
        replied = [[*chat, {"role": "assistant", "content": line}] for chat, line in zip(chats, lines, strict=True)]
        done = []
        for (_, t, _), line, logprob in zip(asked, lines, self.llm.logprobs(replied), strict=True):
            is_sure = math.exp(logprob) >= self.settings.sure or line == "None"
            unsure = function(line), refusal("I am not sure what you mean")
            done.append(self.run(box, function(line), steps, t) if is_sure else unsure)
        return done

    def run(self, box: sandbox.Sandbox, program: str, steps: Sequence[Step], t: int | None) -> Done:
        """A "no" or "nothing" counts only about things that the memory could have held."""
        if not self.settings.ground:
            return program, box.run(program, steps, t)
        known = memory.remember(steps, t)
        seen = {thing[1] for *_, objects in known["images"] for thing in objects}
        seen |= {thing[1] for _, _, thing, _ in known["actions"]}
        program, unseen = nouns.grounded(program, seen, self.settings.embedder)
        result = box.run(program, steps, t)

        strange = [noun for noun, kind in unseen.items() if not known["sees"] or kind not in nouns.TYPES.values()]
        if strange and not (result.error or "").startswith(REFUSAL):
            result = refusal(f"nothing in my memory is called '{strange[0]}'")
        elif (result.error or "").startswith("IndexError"):
            cause = f"I have never seen any {min(unseen)}" if unseen else "I remember no such moment"
            result = refusal(known["lacks"] if unseen and known["lacks"] else cause)
        return program, result

    def prompted(self, box: sandbox.Sandbox, steps: Sequence[Step], asked: Sequence[Asked]) -> list[Done]:
        """A repair asks afresh in natural nouns.

        It quotes the failure only if those words were tried, since a small model tends to repeat what it is shown.
        """
        todo, done = dict.fromkeys(range(len(asked)), ("", "")), dict[int, Done]()
        for attempt in range(self.settings.repairs + 1):
            pairs, chats = {i: self.general(asked[i][0], attempt > 0) for i in todo}, []
            for i, (text, _) in pairs.items():
                tried, complaint = todo.pop(i)
                chats.append(self.chat(text, asked[i][2], attempt > 0, complaint if text == tried else ""))
            for (i, (text, names)), reply in zip(pairs.items(), self.llm(chats, self.settings.tokens), strict=True):
                program = swapped(code_in(reply), {slot: noun for noun, slot in names.items()})
                program, result = self.run(box, program, steps, asked[i][1])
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
        if result.value is None:
            error = result.error or ""
            text = f"I don't know: {error.removeprefix(REFUSAL)}." if error.startswith(REFUSAL) else "I don't know."
            return Answer(text, None, program, {}, result.error)

        # A yes or a count goes on to say what it found.
        outermost = re.fullmatch(r"def answer.*\s+return (\w+)\((.*)\)", program)
        name = outermost[1] if outermost else ""
        found = box.run(function(outermost[2]), steps, t) if outermost and name in ("bool", "len") else result
        text = spoken(result.value, name, found.value)
        text += f" {spoken(found.error.removeprefix(REFUSAL))}" if found.error else ""

        views = [moment["views"] for moment in memory.moments(steps, t)]
        used = sorted({*result.steps, *found.steps})
        frames = {step: view["image"] for step in used for view in views[step][:1] if "image" in view}
        return Answer(text, result.value, program, frames, None)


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
    cfg = config.load(*settings)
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
    run = cli.parse(__doc__, *OPTIONS.items(), argv=argv)
    args = run.args
    steps = memory.episode(Path(args.run).expanduser(), args.episode, args.step)
    say(f"Episode {steps[0].get('episode')}: {steps[0].get('goal')}")
    writer = Stream(run.cfg)
    with sandbox.Sandbox(run.cfg) as box:
        for question in [args.question] if args.question else typed_questions():
            answer = writer.answer(box, steps, question, args.step)
            say(f"\n{answer.program}\n\nAnswer: {answer.text}")
            for step, frame in answer.frames.items():
                say(f"Frame of step {step}: {frame}")
            if args.question and answer.error and not answer.error.startswith(REFUSAL):
                raise UserError(
                    f"the program failed ({answer.error}). Ask about something that the agent saw or did, or reword it."
                )


if __name__ == "__main__":
    main()
