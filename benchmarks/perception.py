"""Describe, ask, answer and merge on 16 distinct frames, against the plain algorithm and the description alone.

Every reply runs to a fixed length. Each side is warmed up on another frame, and the cache is cold.

    python -m benchmarks.perception
"""

import tempfile
from pathlib import Path
from typing import Any

import torch

import dqa
import perceive
from benchmarks.common import agree, distinct_steps, hardware, timed, verdict
from core import images
from core.models import loading
from core.runs import cli
from core.runs.config import Config
from core.runs.records import Step

LENGTHS = {
    "describe.tokens": 64,
    "describe.stop_loops": False,
    "dqa.ask_tokens": 32,
    "dqa.max_questions": 3,
    "dqa.answer_tokens": 24,
    "dqa.merge_tokens": 64,
}
SPARE_QUESTIONS = "\nDo you see a mug?\nDo you see a drawer?\nDo you see a lamp?"


def three_questions(llm: dqa.LLM) -> dqa.LLM:
    """Tops up each reply to the request for questions, so that every frame gets exactly three."""
    return lambda chats, n: [reply + SPARE_QUESTIONS * (n == LENGTHS["dqa.ask_tokens"]) for reply in llm(chats, n)]


def at_fixed_lengths(perception: dqa.Perception) -> Any:
    """Describe, ask, answer and merge, as the stages do."""
    perception.vlm.model.exact_length = perception.llm.model.exact_length = True
    llm = three_questions(perception.llm)
    return lambda steps: dqa.refine(perception.describe(steps), llm, perception.answer, perception.asking)


class Plain:
    """Algorithm 1 as anyone would first write it: stock models, and one `generate` for each call."""

    def __init__(self, cfg: Config, exact_length: bool = True) -> None:
        self.cfg = cfg
        self.exact_length = exact_length
        self.vlm, self.processor = loading.load(loading.about(cfg.vlm.name, cfg.vlm.dtype, cfg.device), vision=True)
        self.llm, self.tokenizer = loading.load(loading.about(cfg.reasoner.name, cfg.reasoner.dtype, cfg.device))

    def generate(self, model: Any, reader: Any, chat: list[Any], tokens: int) -> str:
        inputs = reader.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(model.device)
        least = tokens if self.exact_length else 0
        output = model.generate(**inputs, do_sample=False, min_new_tokens=least, max_new_tokens=tokens)
        return str(reader.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))

    def look(self, frames: list[Any], prompts: list[str], tokens: int) -> list[str]:
        contents = [
            [{"type": "image", "image": images.read(frame)}, {"type": "text", "text": prompt}]
            for frame, prompt in zip(frames, prompts, strict=True)
        ]
        return [self.generate(self.vlm, self.processor, [{"role": "user", "content": c}], tokens) for c in contents]

    def think(self, chats: list[Any], tokens: int) -> list[str]:
        return [self.generate(self.llm, self.tokenizer, chat, tokens) for chat in chats]

    def __call__(self, steps: list[Step]) -> list[Step]:
        how = self.cfg.describe
        described = perceive.describe(steps, self.look, how.prompt, how.tokens, how.drop_repeats)
        return dqa.refine(described, three_questions(self.think), self.look, self.cfg.dqa.fill(dqa.Settings))


def texts(step: Step) -> list[str]:
    view = step["views"][0]
    return [view["description"], *(text for pair in view["qa"] for text in pair.values()), view["scene"]]


def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | LENGTHS | {"cache": None})
    hardware()
    with tempfile.TemporaryDirectory() as frames, torch.no_grad():
        warm_up, *steps = distinct_steps(cfg, 17, Path(frames))
        seconds, results = {}, {}
        for side in ("description", "ours", "plain"):
            if side == "plain":
                work: Any = Plain(cfg)
            else:
                whole = at_fixed_lengths(perception := dqa.Perception(cfg))
                work = whole if side == "ours" else perception.describe
            work([warm_up])
            seconds[side], results[side] = timed(lambda: work(steps))  # noqa: B023
            print(f"{side}: {seconds[side] / len(steps):.2f} s a frame", flush=True)

    same = sum(texts(a) == texts(b) for a, b in zip(results["ours"], results["plain"], strict=True))
    print(f"all eight texts are identical on {same} of {len(steps)} frames")
    if perception.vlm.about["dtype"] == "float32":
        agree(same >= len(steps) - 1, "the texts")  # one near-tie changes the rest of a frame's texts
    else:  # and bfloat16 has many
        ours, plain = ([texts(step)[0][:20] for step in results[side]] for side in ("ours", "plain"))
        agree(sum(map(str.__eq__, ours, plain)) >= len(steps) * 3 / 4, "how the descriptions begin")
    verdict("plain / ours", seconds["plain"] / seconds["ours"], at_least=3)
    verdict("ours / description alone", seconds["ours"] / seconds["description"], at_most=2)


if __name__ == "__main__":
    main()
