"""Will `--preset paper` run on this GPU? It checks the scorer and PPO's first ratio, and prints time and memory.

Idefics2-8B and Mistral-7B are built from their dimensions with random weights, so nothing is
downloaded, and every reply runs to a fixed length. `--toy` runs the same code on tiny models.

    python -m benchmarks.gpu
    python -m benchmarks.gpu --toy
"""

import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

import policy
import train_ppo
from agent import Agent
from benchmarks import toys
from benchmarks.common import agree, distinct_steps, hardware, peak_memory, timed, verdict
from benchmarks.perception import LENGTHS, at_fixed_lengths
from checks.models import scoring
from core.models import loading, local
from core.models.cache import Cache
from core.runs import config

MISTRAL_7B = {
    "vocab_size": 32000,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}
SIGLIP = {
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_hidden_layers": 27,
    "num_attention_heads": 16,
    "image_size": 980,
    "patch_size": 14,
}
RESAMPLER = {"resampler_n_latents": 64, "resampler_depth": 3, "resampler_n_heads": 16, "resampler_head_dim": 96}


def build(cfg: config.Config, toy: bool) -> Agent:
    device = loading.pick_device(cfg.device)
    torch.set_default_dtype(loading.pick_dtype("auto", device, trained=True))
    with device:
        vlm, processor = toys.idefics2() if toy else toys.idefics2(MISTRAL_7B, SIGLIP, RESAMPLER)
        llm, tokenizer = toys.mistral() if toy else toys.mistral(MISTRAL_7B)
    torch.set_default_dtype(torch.float32)
    llm = policy.add_lora(llm, cfg.policy.lora_rank, cfg.policy.lora_alpha, cfg.policy.lora_targets)

    agent = Agent(cfg, llm, tokenizer)
    perception = agent.perception
    perception.vlm.identity, perception.llm.identity = ["random VLM"], ["random LLM"]
    perception.vlm.model = local.LocalVLM(vlm.eval(), processor, 3 * cfg.batch, Cache(None), "random VLM")
    agent.perception = at_fixed_lengths(perception)
    return agent


def main() -> None:
    toy = "--toy" in sys.argv
    if not toy and not torch.cuda.is_available():
        raise SystemExit("error: the full-size models need an 80 GB CUDA GPU. Add --toy to run on this machine.")
    cfg = config.Config(
        config.load("paper", overrides=["cache=null", "alfworld.view=sketch", "alfworld.games=generated"])[0] | LENGTHS
    )
    hardware()
    agent = build(cfg, toy)
    is_exact, finding = scoring(agent)
    print(finding)
    agree(is_exact, "the scorer and a plain pass")
    games = 4 if toy else 32
    settings = cfg.ppo.fill(train_ppo.Settings, value_warmup=0)
    state = train_ppo.TrainState(agent.model, settings)

    @torch.no_grad()
    def step(frames: list[Any]) -> list[train_ppo.Sample]:
        """Perceive and score, after five transitions whose scenes are as long as the present one."""
        past = {"views": [{"scene": agent.tokenizer.decode(range(1100, 1164))}], "action": "go to shelf 1"}
        samples = [train_ppo.Sample(agent.choice(frame, [past] * 5)) for frame in agent.perceive(frames)]
        logprobs = train_ppo.all_logprobs(agent, samples, settings.temperature)
        for sample in samples:
            sample.logprobs = logprobs[sample.choice].cpu()
            sample.advantage = random.random()
        return samples

    with tempfile.TemporaryDirectory() as folder:
        frames = distinct_steps(cfg, 4 + games, Path(folder))
        alone = min(timed(lambda: step([frame]))[0] for frame in frames[:4])  # noqa: B023
        together, samples = timed(lambda: step(frames[4:]))
    rollout = [train_ppo.Game("", None, {}, [{"reward": 1.0}], samples)]
    seconds, log = timed(lambda: train_ppo.learn(agent, state, rollout, settings))
    print(f"first ratio: within {log['first_ratio_error']:.1e} of 1")
    agree(log["first_ratio_error"] < 1e-3, "the log-probs in rollout and update")

    print(f"{'toy' if toy else 'full-size'} models; the update took {seconds:.1f} s; the targets are for an H100")
    verdict("seconds a step, one game", alone, at_most=2.1)
    verdict(f"seconds a step, over {games} games", together / games, at_most=0.25)
    verdict("peak GB, with a PPO update", peak_memory(), at_most=80)


if __name__ == "__main__":
    main()
