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
from benchmarks.perception import Plain
from core import ROOT
from core.runs import adapters, cli
from core.runs.config import Config
from core.runs.records import Step


def plain_dialogue(cfg: Config) -> Any:
    """Yes or no is read from one token of text."""
    plain = Plain(cfg, exact_length=False)
    asking = cfg.dqa.fill(dqa.Settings, answer_tokens=1)

    def work(steps: list[Step]) -> list[Step]:
        described = perceive.describe(steps, plain.look, cfg.describe.prompt, cfg.describe.tokens, drop_repeats=True)
        return dqa.refine(described, plain.think, plain.look, asking)

    return work


def with_where(cfg: Config) -> dqa.Perception:
    perception = dqa.Perception(Config(cfg | adapters.card(ROOT / "pretrained/alfworld-pictures")["settings"]))
    perception.vlm.model.model.config.vision_config._attn_implementation = "sdpa"
    return perception


@torch.no_grad()
def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | {"cache": None, "perception": "dqa"})
    hardware()
    sides: dict[str, Any] = {"ours": dqa.Perception, "alfworld-pictures": with_where, "plain": plain_dialogue}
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
