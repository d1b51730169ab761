"""The VLM: it describes a frame (equation 1), and answers questions about it (equation 3).

`Perception` is the whole way from pixels to a scene. The offline stages, PPO and evaluation all
call it, so what the policy is trained on is what it later sees.

    python perceive.py                      demos.jsonl -> described.jsonl
    python perceive.py --input photo.jpg    also a folder of images
"""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dqa
from core import images, records
from core.config import Config
from core.errors import UserError
from core.frozen import Frozen
from core.records import Step
from core.run import STAGES, Run, fingerprint, progress, say
from core.shards import WORLD, Shards


def describe(steps: Sequence[Step], vlm: dqa.VLM, prompt: str, tokens: int) -> list[Step]:
    """Copies of `steps` in which every view has a `description`. The prompt knows nothing of the goal."""
    steps = [step | {"views": [dict(view) for view in step["views"]]} for step in steps]
    views = [view for step in steps for view in step["views"] if not isinstance(view.get("description"), str)]
    for view, text in zip(views, vlm([view["image"] for view in views], [prompt] * len(views), tokens), strict=True):
        view["description"] = " ".join(text.split())
    return steps


def with_scenes(steps: Sequence[Step], scene: Callable[[Step, dict[str, Any]], str]) -> list[Step]:
    """Copies of `steps` with new scenes, and no trace of any questions behind the old ones."""

    def remade(step: Step, view: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in view.items() if key not in ("qa", "dqa")} | {"scene": scene(step, view)}

    return [step | {"views": [remade(step, view) for view in step["views"]]} for step in steps]


def true_scene(step: Step, _view: dict[str, Any]) -> str:
    if "scene" not in step.get("truth", {}):
        raise UserError("perception=oracle reads truth.scene, which these steps lack. Use perception=dqa.")
    return str(step["truth"]["scene"])


class Perception:
    def __init__(self, cfg: Config, policy: tuple[Any, Any] | None = None) -> None:
        """If the loaded `policy` (model, tokenizer) is the reasoner's model, it reasons too, with its LoRA off."""
        shared = policy if cfg.policy.only("name", "dtype") == cfg.reasoner.only("name", "dtype") else None
        self.vlm, self.llm = Frozen(cfg, "vlm"), Frozen(cfg, "reasoner", shared)
        self.mode, self.describing, self.asking = cfg.perception, cfg.describe, dqa.Settings(**cfg.dqa)

    def answer(self, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
        pairs = zip(frames, prompts, strict=True)
        return self.vlm([[{"role": "user", "content": prompt, "image": frame}] for frame, prompt in pairs], max_tokens)

    def describe(self, steps: Sequence[Step]) -> list[Step]:
        return describe(steps, self.answer, **self.describing)

    def __call__(self, steps: Sequence[Step]) -> list[Step]:
        """Copies of `steps` in which every view has a `scene`. Only `oracle` reads `truth`."""
        if self.mode == "blind":
            return with_scenes(steps, lambda step, view: "")
        if self.mode == "oracle":
            return with_scenes(steps, true_scene)
        if self.mode == "raw":
            return with_scenes(self.describe(steps), lambda step, view: view["description"])
        return dqa.refine(self.describe(steps), self.llm, self.answer, self.asking)

    def report(self) -> None:
        if used := [str(model) for model in (self.vlm, self.llm) if model.asked]:
            say("; ".join(used))


def convert(run: Run, stage: str, source: Path) -> None:
    """Run `stage`, "perceive" or "dqa", over a file of steps, streaming and resumably."""
    run.follow(source.name)
    target, needs = run.folder / STAGES[stage][0], ["views.image", *["goal"] * (stage == "dqa")]
    total = 0
    for step in records.read(source, needs, run.args.goal):  # a bad line shows now, not after hours
        total += 1
        for view in step["views"]:
            images.check(view["image"])
    if not total:
        raise UserError(f"{source} has no steps. Give a JSONL file with one on each line.")
    run.begin(stage, input=fingerprint(records.image_files(source) if run.on_images else [source]), goal=run.args.goal)

    if not target.exists():
        perception, shards = Perception(run.cfg), Shards(target)
        if stage == "perceive" or run.cfg.perception in ("dqa", "raw"):
            perception.vlm.check()
        if stage == run.cfg.perception == "dqa":
            perception.llm.check()
        todo = shards.todo(records.read(source, needs, run.args.goal))
        with progress(stage, total, "step", len(shards.done)) as bar:
            while chunk := dict(itertools.islice(todo, 4 * run.cfg.batch)):  # many repeat, or are in the cache
                steps = (perception if stage == "dqa" else perception.describe)(list(chunk.values()))
                for i, step in zip(chunk, steps, strict=True):
                    shards.add(i, records.relative(step, run.folder))
                bar.update(len(chunk) * WORLD)
        shards.finish(lambda: records.write(target, shards.results()))
        perception.report()

    if run.on_images:
        for view in (view for step in records.read(target) for view in step["views"]):
            say(f"\n{view['image']}\ndescription: {view.get('description', '')}")
            if "scene" in view:
                say(f"{dqa.exchange(view) if view.get('qa') else '(no questions)'}\nscene: {view['scene']}")
    if (counts := dqa.tally(records.read(target)))["views"]:
        say("DQA: " + ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items()))
    say(f"{total} steps are in {target}")


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__, "--input")
    convert(run, "perceive", run.source("demos.jsonl"))


if __name__ == "__main__":
    main()
