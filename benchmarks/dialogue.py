"""Frames a second through the whole default dialogue, with its real replies, on 16 distinct frames and a cold cache.

It is timed beside the same dialogue with one stock `generate` for each call, and beside the one that
pretrained/alfworld-pictures was trained with, on torch's own attention kernel. Each side is warmed up on another frame.

    python -m benchmarks.dialogue
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch

import dqa
import perceive
from benchmarks.common import distinct_steps, hardware, timed, verdict
from core import ROOT, images
from core.models import loading
from core.runs import adapters, cli
from core.runs.config import Config
from core.runs.records import Step


class Plain:
    """As anyone would first write it: stock models, and one `generate` for each call. A yes or no is one token."""

    def __init__(self, cfg: Config) -> None:
        self.cfg = cfg
        self.vlm, self.processor = loading.load(loading.about(cfg.vlm.name, cfg.vlm.dtype, cfg.device), vision=True)
        self.llm, self.tokenizer = loading.load(loading.about(cfg.reasoner.name, cfg.reasoner.dtype, cfg.device))

    def generate(self, model: Any, reader: Any, chat: list[Any], tokens: int) -> str:
        inputs = reader.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(model.device)
        output = model.generate(**inputs, do_sample=False, max_new_tokens=tokens)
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
        return dqa.refine(described, self.think, self.look, self.cfg.dqa.fill(dqa.Settings, answer_tokens=1))


def with_where(cfg: Config) -> dqa.Perception:
    perception = dqa.Perception(Config(cfg | adapters.card(ROOT / "pretrained/alfworld-pictures")["settings"]))
    perception.vlm.model.model.config.vision_config._attn_implementation = "sdpa"
    return perception


@torch.no_grad()
def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | {"cache": None, "perception": "dqa"})
    hardware()
    sides: dict[str, Any] = {"ours": dqa.Perception, "alfworld-pictures": with_where, "plain": Plain}
    seconds = {}
    with tempfile.TemporaryDirectory() as frames:
        warm_up, *steps = distinct_steps(cfg, 17, Path(frames))
        for name, make in sides.items():
            work = make(cfg)
            work([warm_up])
            seconds[name], refined = timed(partial(work, steps))
            print(f"{name}: {seconds[name] / len(steps):.2f} s a frame; {dqa.tally(refined)}", flush=True)
    verdict("alfworld-pictures / ours", seconds["alfworld-pictures"] / seconds["ours"], at_least=2)
    verdict("plain / ours", seconds["plain"] / seconds["ours"], at_least=3)


if __name__ == "__main__":
    main()
