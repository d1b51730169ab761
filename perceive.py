"""The VLM: it describes a frame (equation 1), and answers questions about it (equation 3).

python perceive.py                      demos.jsonl -> described.jsonl
python perceive.py --input photo.jpg    also a folder of images
"""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from core import images
from core.errors import UserError
from core.hashes import fingerprint
from core.models.chats import Chat
from core.models.frozen import Frozen
from core.runs import cli, records
from core.runs.config import SEEING
from core.runs.console import progress, say
from core.runs.records import Step
from core.runs.run import Run, Stage
from core.runs.shards import WORLD, Shards

__all__ = ["answer", "chats_of", "describe", "goal_aware", "main", "one_line", "with_scenes"]

VLM = Callable[[list[Any], list[str], int], list[str]]  # images, prompts, max_tokens -> replies
PUNCTUATION = r"""[\s*•.:;!?"'`()\[\]{}<>/|=]"""
AROUND_AN_ITEM = re.compile(rf"^(?:{PUNCTUATION}|#|-(?!\d))*(\d+\.(?!\d))?|(?:{PUNCTUATION}|-)+$")

PIECE = re.compile(r".+?(?:[,.\n]|\d\b|\b(\w+)(?= \1\b)|$)", re.DOTALL)  # an item of a list, or its number
LOOP = 3  # pieces in a row that say nothing new


def describe(steps: Sequence[Step], vlm: VLM, prompt: str, tokens: int, drop_repeats: bool = False) -> list[Step]:
    """Copies of `steps` in which every view has a `description`. The prompt knows nothing of the goal."""
    steps = [step | {"views": [dict(view) for view in step["views"]]} for step in steps]
    views = [view for step in steps for view in step["views"]]
    undescribed = [view for view in views if not isinstance(view.get("description"), str)]

    # Equation 1: d_i = VLM(fixed prompt, image)
    frames = [view["image"] for view in undescribed]
    replies = vlm(frames, [prompt] * len(frames), tokens)
    for view, reply in zip(undescribed, replies, strict=True):
        view["description"] = one_line(reply, drop_repeats)
    return steps


def one_line(text: str, drop_repeats: bool) -> str:
    """A small VLM often names one thing again and again, until it runs out of tokens."""
    if drop_repeats:
        items = [AROUND_AN_ITEM.sub("", item).strip() for item in re.split(r"(?<!\d),|,(?!\d{3}\b)|\n", text)]
        distinct = {item.lower(): item for item in items if re.search(r"\w", item)}
        text = ", ".join(distinct.values())
    return " ".join(text.split())


def loop_start(text: str) -> int | None:
    """Where a reply begins only to repeat itself, or to count."""
    known = {""}
    stale: list[int] = []
    for piece in PIECE.finditer(text):
        name = " ".join(re.findall(r"[^\W\d]{2,}|[^\W\x00-\x7f]", piece[0].lower()))
        if name not in known:
            stale = []
        elif re.search(r"\w", piece[0]):
            stale.append(piece.start())
        known.add(name)
        if len(stale) == LOOP:
            return stale[0]
    return None


def loops(text: str) -> bool:
    return loop_start(text) is not None


def without_loops(text: str) -> str:
    """Also without an item that the token limit cut short. Numbered items get a line each."""
    if loops(text):
        text = text[: loop_start(text)]
    elif getattr(text, "cut", False):
        text = re.sub(r"(?<=[,.\n])[^,.\n]*\Z", "", text)
    return re.sub(r" (?=\d+\.(?!\d))", "\n", text)


def with_scenes(steps: Sequence[Step], scene: Callable[[Step, dict[str, Any]], str]) -> list[Step]:
    """Copies of `steps` with new scenes, and no trace of any questions behind the old ones."""

    def remade(step: Step, view: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in view.items() if key not in ("qa", "dqa")}
        return kept | {"scene": scene(step, view)}

    return [step | {"views": [remade(step, view) for view in step["views"]]} for step in steps]


def goal_aware(steps: Sequence[Step], vlm: VLM, prompt: str, tokens: int, drop_repeats: bool = False) -> list[Step]:
    """The paper's ablation in which the scene is a description whose `prompt` names the {goal}."""
    frames = [view["image"] for step in steps for view in step["views"]]
    prompts = [prompt.format(goal=step["goal"]) for step in steps for _ in step["views"]]
    replies = iter(vlm(frames, prompts, tokens))
    return with_scenes(steps, lambda step, view: one_line(next(replies), drop_repeats))


def answer(model: Any, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
    """With its `model` bound, this is the `VLM` that the functions above take."""
    return model(chats_of(frames, prompts), max_tokens)


def describing(model: Any, stop_loops: bool, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
    """As `answer`, but with `stop_loops` a reply ends where it begins to loop. Our own models stop writing there."""
    if not stop_loops:
        return answer(model, frames, prompts, max_tokens)
    stopped = partial(model, until=loops) if isinstance(model, Frozen) else model
    return [without_loops(reply) for reply in answer(stopped, frames, prompts, max_tokens)]


def chats_of(frames: list[Any], prompts: list[str]) -> list[Chat]:
    pairs = zip(frames, prompts, strict=True)
    return [[{"role": "user", "content": prompt, "image": frame}] for frame, prompt in pairs]


# The script. dqa.py goes through a file in the same way.

STAGE = Stage("perceive", SEEING, outputs=("described.jsonl", "scenes.jsonl", "bc", "round*.jsonl", "ppo"))


def survey(source: Path, needs: Sequence[str], goal: str | None = None) -> tuple[int, list[Path]]:
    """Read all of `source`, so that a bad line shows now and not after hours. Returns its length and its frames."""
    total = 0
    frames: dict[Path, None] = {}
    for step in records.read(source, needs, goal):
        total += 1
        frames |= {Path(view["image"]): None for view in step["views"] if "image" in view}
    if not total:
        raise UserError(f"{source} has no steps. Give a JSONL file with one on each line.")
    for frame in frames:
        images.check(frame)
    if source.is_dir() and (others := sorted({file.name for file in source.glob("[!.]*")} - {f.name for f in frames})):
        say(f"Left out, as not images: {', '.join(others[:5])}{f' and {len(others) - 5} more' * (len(others) > 5)}")
    return total, list(frames)


def begin(run: Run, stage: Stage, source: Path, files: list[Path], models: dict[str, Any]) -> None:
    own = records.image_files(source) if run.on_images else [source]
    run.begin(stage, [*own, *files], models, input=fingerprint(own), goal=run.args.goal)


def rewrite(run: Run, source: Path, target: Path, total: int, work: Callable[[Sequence[Step]], list[Step]]) -> None:
    """Each step of `source` goes through `work` into `target`, streaming and resumably."""
    shards = Shards(target)
    todo = shards.todo(records.read(source, goal=run.args.goal))
    with progress(target.stem, total, "step", len(shards.done)) as bar:
        while chunk := dict(itertools.islice(todo, run.cfg.batch)):
            for number, step in zip(chunk, work(list(chunk.values())), strict=True):
                shards.add(number, records.relative(step, run.folder))
            bar.update(len(chunk) * WORLD)
    shards.finish(lambda: records.write(target, shards.results()))


def main(run: Run | None = None) -> None:
    run = run or cli.parse(__doc__, "--input")
    run.keep_input_apart()
    source = run.source("demos.jsonl")
    run.follow(source.name)
    run.resume(STAGE)

    model = Frozen(run.cfg, "vlm")
    total, frames = survey(source, ["views.image"])
    begin(run, STAGE, source, frames, {"vlm": model.about} if frames else {})

    target = run.folder / "described.jsonl"
    if target.exists():
        say(f"{target} is complete, so this is its stored result.")
    else:
        how = run.cfg.describe
        vlm = partial(describing, model, how.stop_loops)
        rewrite(
            run, source, target, total, lambda steps: describe(steps, vlm, how.prompt, how.tokens, how.drop_repeats)
        )
        say(str(model))
    if run.on_images:
        for step in records.read(target):
            for view in step["views"]:
                say(f"\n{view['image']}\ndescription: {view['description']}")
    say(f"{total} steps are in {target}")


if __name__ == "__main__":
    main()
