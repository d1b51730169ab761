"""Will the default models, and `--preset paper`, run on this GPU? It prints time and memory.

For each it checks that the scorer takes its one pass and is exact, and that PPO's first ratio is 1 at the longest
prompt that the settings allow. The paper's models are built from their dimensions, with random weights.

    python -m benchmarks.gpu
    python -m benchmarks.gpu --random   builds the default models so too, and downloads nothing
    python -m benchmarks.gpu --toy      makes each random model tiny, and needs no GPU
"""

import random
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import dqa
import policy
import train_ppo
from agent import Agent
from benchmarks import toys
from benchmarks.common import agree, distinct_steps, hardware, peak_memory, timed, verdict
from check import scoring
from core.models import devices, local
from core.models.cache import Cache
from core.runs import config

SMOLLM_135M = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
}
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


def random_agent(cfg: config.Config, text: dict[str, Any], toy: bool) -> Agent:
    """Each model is in the dtype that `auto` would give one of that size."""
    device = devices.pick_device(cfg.device)
    parameters = 12 * text["num_hidden_layers"] * text["hidden_size"] ** 2
    with device:
        torch.set_default_dtype(devices.pick_dtype("auto", device))
        vlm, processor = toys.idefics2() if toy else toys.idefics2(text, SIGLIP, RESAMPLER)
        torch.set_default_dtype(devices.pick_dtype("auto", device, trained=True, parameters=parameters))
        llm, tokenizer = toys.mistral() if toy else toys.mistral(text)
    torch.set_default_dtype(torch.float32)
    llm = policy.add_lora(llm, cfg.policy.lora_rank, cfg.policy.lora_alpha, cfg.policy.lora_targets)

    agent = Agent(cfg, llm, tokenizer)
    perception = agent.perception
    perception.vlm.identity = ["random VLM"]
    perception.llm.identity = ["random LLM"]
    perception.vlm.model = local.LocalVLM(vlm.eval(), processor, 3 * cfg.batch, Cache(None), "random VLM")
    perception.llm.model = local.LocalLLM(llm, tokenizer, cfg.batch)
    return agent


@torch.no_grad()
def scored(agent: Agent, choices: list[policy.Choice]) -> list[train_ppo.Sample]:
    samples = [train_ppo.Sample(choice, advantage=random.random()) for choice in choices]
    logprobs = train_ppo.all_logprobs(agent, samples)
    for sample in samples:
        sample.logprobs = logprobs[sample.choice]
    return samples


def at_full_length(agent: Agent, choice: policy.Choice) -> policy.Choice:
    """With its prompt repeated until it has as many tokens as the settings allow."""
    tokens = agent.tokenizer(choice.prompt, add_special_tokens=False)["input_ids"]
    longest = (tokens * agent.prompt.max_tokens)[-agent.prompt.max_tokens :]
    return replace(choice, prompt=agent.tokenizer.decode(longest))


def measure(name: str, agent: Agent, games: int) -> tuple[float, float]:
    """The seconds a step, in one game and over all `games`. Every reply runs to a fixed length."""
    print(f"\n{name}: the policy is in {agent.model.dtype}")
    is_exact, finding = scoring(agent)
    print(finding)
    agree(is_exact, "the scorer and a plain pass")
    agent.perception = at_fixed_lengths(agent.perception)

    def step(frames: list[Any]) -> list[train_ppo.Sample]:
        """Perceive and score, after five transitions whose scenes are as long as the present one."""
        past = {"views": [{"scene": agent.tokenizer.decode(range(1100, 1164))}], "action": "go to shelf 1"}
        return scored(agent, [agent.choice(frame, [past] * 5) for frame in agent.perceive(frames)])

    with tempfile.TemporaryDirectory() as folder:
        frames = distinct_steps(agent.cfg, 2 + games, Path(folder))
        alone = min(timed(partial(step, [frame]))[0] for frame in frames[:2])
        together, samples = timed(partial(step, frames[2:]))

    settings = agent.cfg.ppo.fill(train_ppo.Settings, advantage="critic", value_warmup=0, temperature=1.0)
    samples = scored(agent, [at_full_length(agent, sample.choice) for sample in samples])
    rollout = [train_ppo.Game("", None, {}, [{"reward": 1.0}], samples)]
    seconds, log = timed(lambda: train_ppo.learn(agent, train_ppo.TrainState(agent.model, settings), rollout, settings))
    print(f"an update on {games} prompts of {agent.prompt.max_tokens} tokens: {seconds:.1f} s")
    print(f"first ratio: within {log['first_ratio_error']:.1e} of 1")
    agree(log["first_ratio_error"] < 1e-3, "the log-probs in rollout and update")
    return alone, together / games


def main() -> None:
    toy = "--toy" in sys.argv
    if not toy and not torch.cuda.is_available():
        raise SystemExit("error: the full-size models need an 80 GB CUDA GPU. Add --toy to run on this machine.")
    warnings.filterwarnings("error", ".*one action at a time")
    hardware()
    games = 2 if toy else 32
    settings = ["cache=null", "alfworld.view=pictures", "alfworld.games=generated"]

    cfg = config.Config(config.load(*settings) | LENGTHS)
    agent = random_agent(cfg, SMOLLM_135M, toy) if "--random" in sys.argv else Agent.build(cfg, None, trained=True)
    alone, together = measure("the default models", agent, games)
    print(f"{alone:.2f} s a step in one game, and {together:.2f} over {games}; {peak_memory():.1f} GB at the peak")
    del agent

    cfg = config.Config(config.load(*settings, preset="paper") | LENGTHS)
    alone, together = measure("the paper's models", random_agent(cfg, MISTRAL_7B, toy), games)
    print(f"{'toy' if toy else 'full-size'} models; the targets are for an H100")
    verdict("seconds a step, one game", alone, at_most=2.1)
    verdict(f"seconds a step, over {games} games", together, at_most=0.25)
    verdict("peak GB, with a PPO update", peak_memory(), at_most=80)


if __name__ == "__main__":
    main()
