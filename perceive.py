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
from core.models.frozen import Frozen
from core.runs import records
from core.runs.config import SEEING, USES_VLM
from core.runs.records import Chat, Step
from core.runs.run import Run, Stage, fingerprint, progress, say
from core.runs.shards import WORLD, Shards

__all__ = ["answer", "chats_of", "describe", "goal_aware", "main", "one_line", "with_scenes"]

VLM = Callable[[list[Any], list[str], int], list[str]]  # images, prompts, max_tokens -> replies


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
        items = [re.sub(r"^\W*(\d+\.)?|\W+$", "", item).strip() for item in re.split(r"[,\n]", text)]
        distinct = {item.lower(): item for item in items if item}
        text = ", ".join(distinct.values())
    return " ".join(text.split())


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


def answer(model: Frozen, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
    """With its `model` bound, this is the `VLM` that the functions above take."""
    return model(chats_of(frames, prompts), max_tokens)


def chats_of(frames: list[Any], prompts: list[str]) -> list[Chat]:
    pairs = zip(frames, prompts, strict=True)
    return [[{"role": "user", "content": prompt, "image": frame}] for frame, prompt in pairs]


# The script. dqa.py goes through a file in the same way.

STAGE = Stage("perceive", SEEING, outputs=("described.jsonl", "scenes.jsonl", "bc", "round*.jsonl", "ppo"))


def begin(run: Run, stage: Stage, source: Path, needs: Sequence[str]) -> tuple[int, int]:
    """Read all of `source`, so that a bad line shows now and not after hours. Returns its steps and pictures."""
    run.follow(source.name)
    run.reads = source
    run.resume(stage)
    total = 0
    pictures = 0
    for step in records.read(source, needs, run.args.goal):
        total += 1
        for view in step["views"]:
            if "image" in view:
                images.check(view["image"])
                pictures += 1
    if not total:
        raise UserError(f"{source} has no steps. Give a JSONL file with one on each line.")
    files = records.image_files(source) if run.on_images else [source]
    if source.is_dir() and (others := sorted(file.name for file in {*source.glob("[!.]*")} - {*files})):
        say(f"Left out, as not images: {', '.join(others[:5])}{f' and {len(others) - 5} more' * (len(others) > 5)}")
    run.begin(stage, input=fingerprint(files), goal=run.args.goal)
    return total, pictures


def rewrite(run: Run, source: Path, target: Path, total: int, work: Callable[[Sequence[Step]], list[Step]]) -> None:
    """Each step of `source` goes through `work` into `target`, streaming and resumably."""
    shards = Shards(target)
    todo = shards.todo(records.read(source, goal=run.args.goal))
    with progress(target.stem, total, "step", len(shards.done)) as bar:
        while chunk := dict(itertools.islice(todo, 4 * run.cfg.batch)):  # many repeat, or are in the cache
            for number, step in zip(chunk, work(list(chunk.values())), strict=True):
                shards.add(number, records.relative(step, run.folder))
            bar.update(len(chunk) * WORLD)
    shards.finish(lambda: records.write(target, shards.results()))


def main(run: Run | None = None, source: Path | None = None) -> None:
    run = run or Run(__doc__, "--input")
    source = source or run.source("demos.jsonl")
    target = run.folder / "described.jsonl"
    total, pictures = begin(run, STAGE, source, needs=["views.image"])
    if not target.exists():
        model = Frozen(run.cfg, "vlm")
        if pictures and run.cfg.perception in USES_VLM:
            model.check()
        settings = run.cfg.describe.only("prompt", "tokens", "drop_repeats")
        rewrite(run, source, target, total, partial(describe, vlm=partial(answer, model), **settings))
        if model.asked:
            say(str(model))
    if run.on_images:
        for step in records.read(target):
            for view in step["views"]:
                say(f"\n{view['image']}\ndescription: {view['description']}")
    say(f"{total} steps are in {target}")


if __name__ == "__main__":
    main()
