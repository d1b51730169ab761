"""One training update over all 30 candidates, against a row per action: time and peak memory.

Both sides use the same stock model and LoRA, each in a fresh process. Memory is the whole process's
peak. The prompt has 200 tokens, at which a row per action already needs 15 GB.

    python -m benchmarks.update
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

import policy
from agent import load_model
from benchmarks.common import agree, hardware, peak_memory, timed, verdict
from benchmarks.scorer import ACTIONS, prompt_of, rows
from core.runs import cli
from core.runs.config import Config


def update(settings: dict[str, Any], side: str) -> tuple[float, float, list[float]]:
    model, tokenizer = load_model(Config(settings | {"policy.dtype": "float32"}), None, trained=True)
    prompt, actions = policy.encode(tokenizer, prompt_of(tokenizer, 200), ACTIONS)
    lora = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(lora, lr=0)  # so that every repeat does the same work

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        scores = (
            policy.action_logprobs(model, [prompt], [actions])[0] if side == "ours" else rows(model, prompt, actions)
        )
        (-scores.log_softmax(0)[0]).backward()
        optimizer.step()
        return torch.cat([parameter.grad.flatten() for parameter in lora]).cpu()

    seconds, gradient = timed(step, 5 if side == "ours" else 2)
    return seconds, peak_memory(), gradient.tolist()


def main() -> None:
    cfg, results = cli.parse(__doc__).cfg, {}
    hardware()
    for side in ("ours", "a row per action"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[side] = seconds, memory, _ = pool.submit(update, dict(cfg), side).result()
        print(f"{side}: {seconds:.2f} s, {memory:.2f} GB", flush=True)
    times, memories, gradients = zip(*results.values(), strict=True)
    ours, theirs = torch.tensor(gradients)
    agree((ours - theirs).norm() < 1e-3 * theirs.norm(), "the gradient")
    verdict("time, a row per action / ours", times[1] / times[0], at_least=15)
    verdict("memory, ours / a row per action", memories[0] / memories[1], at_most=1 / 3)


if __name__ == "__main__":
    main()
