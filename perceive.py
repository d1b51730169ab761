"""The VLM: it describes a frame (equation 1), and answers questions about it (equation 3).

`Perception` is the whole way from pixels to a scene. The offline stages, PPO and evaluation all
call it, so what the policy is trained on is what it later sees.

    python perceive.py                      demos.jsonl -> described.jsonl
    python perceive.py --input photo.jpg    also a folder of images
"""

import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dqa
import oracles
from core import images, records
from core.config import USES_LLM, USES_VLM, Config
from core.errors import UserError
from core.frozen import Frozen
from core.records import Step
from core.run import STAGES, Run, fingerprint, progress, say
from core.shards import WORLD, Shards


def one_line(text: str, drop_repeats: bool) -> str:
    """A small VLM often names one thing again and again, until it runs out of tokens."""
    if drop_repeats:
        items = (re.sub(r"^\W*(\d+\.)?|\W+$", "", item).strip() for item in re.split(r"[,\n]", text))
        text = ", ".join({item.lower(): item for item in items if item}.values())
    return " ".join(text.split())


def describe(steps: Sequence[Step], vlm: dqa.VLM, prompt: str, tokens: int, drop_repeats: bool = False) -> list[Step]:
    """Copies of `steps` in which every view has a `description`. The prompt knows nothing of the goal."""
    steps = [step | {"views": [dict(view) for view in step["views"]]} for step in steps]
    views = [view for step in steps for view in step["views"] if not isinstance(view.get("description"), str)]
    for view, text in zip(views, vlm([view["image"] for view in views], [prompt] * len(views), tokens), strict=True):
        view["description"] = one_line(text, drop_repeats)
    return steps


def with_scenes(steps: Sequence[Step], scene: Callable[[Step, dict[str, Any]], str]) -> list[Step]:
    """Copies of `steps` with new scenes, and no trace of any questions behind the old ones."""

    def remade(step: Step, view: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in view.items() if key not in ("qa", "dqa")} | {"scene": scene(step, view)}

    return [step | {"views": [remade(step, view) for view in step["views"]]} for step in steps]


class Perception:
    def __init__(self, cfg: Config, policy: tuple[Any, Any] | None = None) -> None:
        """If the loaded `policy` (model, tokenizer) is the reasoner's model, it reasons too, with its LoRA off."""
        shared = policy if cfg.policy.only("name", "dtype") == cfg.reasoner.only("name", "dtype") else None
        self.vlm, self.llm = Frozen(cfg, "vlm"), Frozen(cfg, "reasoner", shared)
        self.mode, self.describing, self.asking = cfg.perception, cfg.describe, dqa.Settings(**cfg.dqa)
        self.fixed, file = cfg.questions.fixed, cfg.questions.file
        self.table = oracles.read_questions(Path(file).expanduser()) if file else None

    def answer(self, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
        pairs = zip(frames, prompts, strict=True)
        return self.vlm([[{"role": "user", "content": prompt, "image": frame}] for frame, prompt in pairs], max_tokens)

    def describe(self, steps: Sequence[Step]) -> list[Step]:
        return describe(
            steps, self.answer, self.describing.prompt, self.describing.tokens, self.describing.drop_repeats
        )

    def __call__(self, steps: Sequence[Step]) -> list[Step]:
        """Copies of `steps` in which every view has a `scene`. Only the three oracle modes read `truth`."""
        if self.mode == "blind":
            return with_scenes(steps, lambda step, view: "")
        if self.mode == "oracle":
            return with_scenes(steps, lambda step, view: str(oracles.truth(step, "scene")))
        if self.mode == "raw":
            return with_scenes(self.describe(steps), lambda step, view: view["description"])
        if self.mode != "dqa" and not all("image" in view for step in steps for view in step["views"]):
            raise UserError(f"perception={self.mode} needs images, and these views have none. Use perception=raw.")
        if self.mode == "pixels":
            return with_scenes(steps, lambda step, view: "")
        if self.mode == "goal_aware":
            frames = [view["image"] for step in steps for view in step["views"]]
            prompts = [self.describing.goal_prompt.format(goal=step["goal"]) for step in steps for _ in step["views"]]
            texts = iter(self.answer(frames, prompts, self.describing.tokens))
            return with_scenes(steps, lambda step, view: one_line(next(texts), self.describing.drop_repeats))
        given = None if self.mode == "dqa" else self.given
        return dqa.refine(self.describe(steps), self.llm, self.answer, self.asking, given)

    def given(self, step: Step) -> list[dict[str, str]]:
        """The questions of the modes that don't generate them."""
        questions = self.fixed if self.mode == "fixed_questions" else oracles.questions(step, self.table)
        return [oracles.answered(q, step) if self.mode == "oracle_qa" else {"question": q} for q in questions]

    def check(self, describing_only: bool) -> None:
        """Name an unknown model before any work."""
        for model, modes in ((self.vlm, USES_VLM), (self.llm, () if describing_only else USES_LLM)):
            if self.mode in modes:
                model.check()

    def cached(self) -> float:
        """The share of replies that came from the cache."""
        asked = self.vlm.asked + self.llm.asked
        return 1 - (self.vlm.computed + self.llm.computed) / asked if asked else 0.0

    def report(self) -> None:
        if used := [str(model) for model in (self.vlm, self.llm) if model.asked]:
            say("; ".join(used))


def convert(run: Run, stage: str, source: Path) -> None:
    """Run `stage`, "perceive" or "dqa", over a file of steps, streaming and resumably."""
    run.follow(source.name)
    target, needs = run.folder / STAGES[stage][0], ["views.image", *["goal"] * (stage == "dqa")]
    total = pictures = 0
    for step in records.read(source, needs, run.args.goal):  # a bad line shows now, not after hours
        total += 1
        for view in (view for view in step["views"] if "image" in view):
            images.check(view["image"])
            pictures += 1
    if not total:
        raise UserError(f"{source} has no steps. Give a JSONL file with one on each line.")
    run.begin(stage, input=fingerprint(records.image_files(source) if run.on_images else [source]), goal=run.args.goal)

    if not target.exists():
        perception, shards = Perception(run.cfg), Shards(target)
        if pictures:
            perception.check(describing_only=stage == "perceive")
        elif stage == run.cfg.perception == "dqa":
            say("These views are descriptions, with no image to ask, so DQA is off.")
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
