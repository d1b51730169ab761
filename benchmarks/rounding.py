"""How far bfloat16 moves a policy's log-probs, and how much probability that alone would put outside PPO's clip.

It scores steps of the shipped scenes in both dtypes. The model must fit on the device in float32.

    python -m benchmarks.rounding policy.name=HuggingFaceTB/SmolLM2-1.7B-Instruct
"""

import random

import torch

import policy
import train_bc
from agent import prompt_of
from benchmarks.common import hardware
from core import ROOT
from core.models import loading
from core.runs import cli, records

STEPS = {"type": int, "default": 16}


@torch.no_grad()
def main() -> None:
    run = cli.parse(__doc__, ("--steps", STEPS))
    cfg = run.cfg
    hardware()
    model, tokenizer = loading.load(loading.about(cfg.policy.name, "float32", cfg.device))
    actor = policy.Policy(model, tokenizer, prompt_of(cfg))
    steps = records.read(ROOT / "pretrained" / "alfworld" / "scenes.jsonl.gz")
    choices = random.Random(0).sample([choice for choice, _ in train_bc.examples(steps, actor)], run.args.steps)

    exact = [actor.scores([choice])[0][0].log_softmax(0) for choice in choices]
    actor.model = model = None  # one copy at a time
    actor.model, _ = loading.load(loading.about(cfg.policy.name, "bfloat16", cfg.device))
    rounded = [actor.scores([choice])[0][0].log_softmax(0) for choice in choices]

    shifts = torch.cat(rounded) - torch.cat(exact)
    outside = (torch.cat(exact).exp() * ((shifts.exp() - 1).abs() > cfg.ppo.clip)).sum() / len(choices)
    print(f"{cfg.policy.name}, on {len(shifts)} candidates of {len(choices)} steps:")
    print(f"a log-prob moves by {shifts.abs().mean():.2f} on average, and {shifts.abs().max():.2f} at most")
    print(f"{outside:.1%} of the probability falls outside a clip of {cfg.ppo.clip}")


if __name__ == "__main__":
    main()
