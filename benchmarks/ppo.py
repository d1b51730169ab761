"""Samples a second through one PPO rollout and its update, against the loop over groups in core/legacy.py.

That loop scores and trains on every step by itself. All sides play the same generated games from the
sketch agent's adapter, on the simulator's text, for one epoch and with no early stop.

    python -m benchmarks.ppo
"""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

import train_ppo
from agent import Agent
from benchmarks.common import agree, hardware, timed, verdict
from core import adapters, legacy, packed, play
from core.config import ROOT, Config
from core.run import Run
from make_env import make_envs

START = ROOT / "pretrained" / "alfworld"
SETTINGS = {
    "perception": "oracle",
    "alfworld.games": "generated",
    "ppo.max_steps": 20,
    "ppo.temperature": 1.0,  # the other loop has none
    "ppo.epochs": 1,
    "ppo.minibatch": 16,
    "ppo.target_kl": 1e9,
}


def measure(cfg: Config, side: str, folder: Path) -> tuple[float, float]:
    """Samples a second, and the probability of the likeliest first action."""
    agent = Agent.load(cfg, START, trained=True)
    settings = replace(cfg.ppo.fill(train_ppo.Settings), value_warmup=0)
    state = train_ppo.TrainState(agent.model, settings)
    envs = make_envs(cfg, settings.episodes)
    distinct = play.sample(envs[0], "train", settings.episodes // settings.plays, cfg.data_seed)
    tasks = [task for task in distinct for _ in range(settings.plays)]
    torch.manual_seed(cfg.seed)

    if side == "groups":
        actor = legacy.ActorCritic(agent, state.critic)
        progress = legacy.Progress(folder, "ppo", state.optimizer)
        rng = random.Random(cfg.seed)
        playing, (groups, _) = timed(lambda: legacy.rollout(actor, envs, tasks, cfg.ppo, rng))
        samples = [sample for group in groups for sample in group]
        first = actor.forward(samples[:1])[0][0]
        learning, _ = timed(lambda: legacy.improve(actor, progress, groups, cfg.ppo, False, rng))
    else:
        packed.fuse_lora(agent.model)
        settings = replace(settings, advantage=side)
        guarded = [play.Guarded(env, None) for env in envs]
        playing, games = timed(lambda: train_ppo.play(agent, state.critic, guarded, tasks, settings))
        samples = [sample for game in games for sample in game.samples]
        first = samples[0].logprobs
        train_ppo.estimate_advantages(games, settings)
        learning, _ = timed(lambda: train_ppo.learn(agent, state, games, settings))

    speed = len(samples) / (playing + learning)
    print(
        f"{side}: {len(samples)} samples, {playing:.0f} s to play and {learning:.0f} s to learn: {speed:.2f} a second"
    )
    return speed, first.exp().max().item()


def main() -> None:
    cfg = Config(Run(__doc__).cfg | adapters.card(START) | SETTINGS)
    cfg["alfworld.max_steps"] = cfg.ppo.max_steps
    hardware()
    with tempfile.TemporaryDirectory() as folder:
        plain, expected = measure(cfg, "groups", Path(folder))
        for advantage in ("state", "critic"):
            speed, probability = measure(cfg, advantage, Path(folder))
            agree(abs(probability - expected) < 0.05, "the first step's probabilities")
            verdict(f"samples a second, {advantage} / groups", speed / plain, at_least=2)


if __name__ == "__main__":
    main()
