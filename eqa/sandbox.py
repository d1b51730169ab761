"""Runs an untrusted program in Monty, Pydantic's Python interpreter, in a process of its own.

Monty has no files, network or environment unless its host lends them, and we lend none. All that
crosses is the memory going in, two functions that look at a frame, and the result coming out.
"""

import ast
import functools
import itertools
import json
import math
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from core import images
from core.errors import UserError
from core.runs.config import Config
from core.runs.records import Step
from dqa import Perception
from eqa import memory

API = Path(__file__).with_name("api.py").read_text("utf-8")
SHORTHAND = Path(__file__).with_name("shorthand.py").read_text("utf-8")
ABOUT_CODE = ("SyntaxError", "NameError", "AttributeError", "TypeError", "NotImplementedError")  # and not about data
HOST_CALLS = 200_000  # their time is not on the sandbox's clock. Every depth in 1,000 frames takes a fifth of this
CALL = "_result = _grounded(answer(_images, _actions))\n(_result, sorted(set(_used)))"


class Result(NamedTuple):
    value: Any = None
    steps: Sequence[int] = ()  # those whose frames it rests on
    error: str | None = None


def described() -> str:
    """The API as the LLM reads it: the public part of eqa/api.py, with no bodies."""
    lines = []

    def add(node: ast.stmt, indent: str) -> None:
        if isinstance(node, ast.AnnAssign) and indent:
            lines.append(indent + ast.unparse(node))
        elif isinstance(node, ast.ClassDef):
            lines.append(f"class {node.name}:  # {ast.get_docstring(node)}")
            for child in node.body:
                add(child, "    ")
        elif isinstance(node, ast.FunctionDef) and node.name[0] != "_" and (doc := ast.get_docstring(node)):
            returns = ast.unparse(node.returns or ast.Constant(None)).strip("'")
            lines.append(f"{indent}def {node.name}({ast.unparse(node.args)}) -> {returns}  # {doc}")

    for node in ast.parse(API).body:
        add(node, "")
    return "\n".join(lines)


class Sandbox(ExitStack):
    """Use it in a `with`, which ends the worker process."""

    def __init__(self, cfg: Config) -> None:
        super().__init__()
        try:
            import pydantic_monty
        except ImportError:
            raise UserError('STREAM needs the `eqa` extra. Run `pip install ".[eqa]"`.') from None
        self.monty, self.limits, self.perception = pydantic_monty, cfg.sandbox, Perception(cfg)
        self.pool = self.enter_context(pydantic_monty.Monty(max_processes=1, request_timeout=self.limits.seconds + 5))
        self.crops = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def run(self, program: str, steps: Sequence[Step], t: int | None = None) -> Result:
        """`program` defines answer(images, actions). Whatever it does, this returns."""
        known, limits = memory.remember(steps, t), self.limits
        frames, looks = dict(enumerate(memory.moments(steps, t))), iter(range(limits.looks))
        faults: list[UserError] = []
        millimetres = functools.lru_cache(64)(Image.open)

        def look(step: int, box: list[float] | None, question: str) -> list[str]:
            if next(looks, None) is None:
                raise RuntimeError(f"a program may look at only {limits.looks} pictures")
            try:
                frame = self.cropped(frames[step]["views"][0]["image"], box)
                return re.findall(r"\w+", self.perception.answer([frame], [str(question)[:200]], 12)[0].lower())
            except UserError as error:  # the user's to mend, not the program's
                faults.append(error)
                raise RuntimeError from None

        def depth(step: int, box: list[float] | None, position: list[float]) -> float:
            if not (box and frames[step]["views"] and (file := frames[step]["views"][0].get("depth"))):
                return math.dist(frames[step]["truth"]["pose"]["position"], position)
            middle = int(box[0] + box[2]) // 2, int(box[1] + box[3]) // 2
            return float(millimetres(file).getpixel(middle)) / 1000  # type: ignore[arg-type]

        caps: Any = {"max_feed_duration_secs": limits.seconds, "max_memory": limits.megabytes * 2**20}
        caps |= {"max_total_sleep_secs": 0, "max_suspensions": HOST_CALLS}
        try:
            if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(ast.parse(program))):
                raise SyntaxError("a program may not import")  # Monty would allow only its own harmless modules
            with self.pool.checkout(limits=caps) as session:
                lent: Any = {"external_lookup": {"_look": look, "_depth": depth}}
                session.feed_run(API, inputs={"_memory": known}, **lent)
                session.feed_run(SHORTHAND)
                printed = self.monty.CollectString(limits.output)
                value, used = session.feed_run(f"{program}\n{CALL}", print_callback=printed, **lent)
            if not _fits(value, limits.output):
                raise ValueError(f"the answer is not plain data of at most {limits.output} characters")
            result = Result(json.loads(json.dumps(value)), [step for step in used if step in frames])
        except (self.monty.MontyError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
            kind = type(error.exception() if isinstance(error, self.monty.MontyError) else error).__name__
            result = Result(error=f"{kind}: {str(error).removeprefix(f'{kind}: ')[:200]}")
            if known["lacks"] and "NoneType" in str(error):  # it went through the images
                result = Result(error=f"LookupError: {known['lacks']}")
        if faults:
            raise faults[0]
        return result

    def cropped(self, frame: str, box: list[float] | None) -> str:
        """A square around the box, with room for what surrounds it; the whole frame if that is most of it."""
        image = images.read(frame)
        reach = max(box[2] - box[0], box[3] - box[1], 48) if box else image.width
        if not box or not reach < image.width / 3:
            return frame
        x, y = (min(max((box[i] + box[i + 2]) / 2, reach), image.size[i] - reach) for i in (0, 1))
        return images.store(image.crop((x - reach, y - reach, x + reach, y + reach)), self.crops)


def _fits(value: Any, characters: int) -> bool:
    """Stops early: a few nested lists that share their items can stand for gigabytes."""
    return all(n <= characters for n in itertools.accumulate(map(len, json.JSONEncoder().iterencode(value))))
