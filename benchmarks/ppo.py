"""Samples a second through one PPO rollout and its update, with no critic against with one.

Both sides play the same generated games from the sketch agent's adapter, on the simulator's text, for one epoch and
with no early stop.

    python -m benchmarks.ppo
"""

import torch

import train_ppo
from agent import Agent
from benchmarks.common import agree, hardware, timed, verdict
from core import ROOT
from core.runs import adapters, cli, play
from core.runs.config import Config
from make_env import make_envs

START = ROOT / "pretrained" / "alfworld"
SETTINGS = {"perception": "oracle", "alfworld.games": "generated", "alfworld.max_steps": 20}
TRAINING = {"max_steps": 20, "temperature": 1.0, "minibatch": 16, "target_kl": 1e9, "value_warmup": 0}


def measure(cfg: Config, advantage: str) -> tuple[float, list[int]]:
    """Samples a second, and the actions that were sampled."""
    agent = Agent.build(cfg, START, trained=True)
    settings = cfg.ppo.fill(train_ppo.Settings, advantage=advantage, **TRAINING)
    state = train_ppo.TrainState(agent.model, settings)
    envs = [play.Guarded(env, None) for env in make_envs(cfg, settings.episodes)]
    distinct = play.sample(envs[0].env, "train", settings.episodes // settings.plays, cfg.data_seed)
    tasks = [task for task in distinct for _ in range(settings.plays)]
    torch.manual_seed(cfg.seed)

    playing, games = timed(lambda: train_ppo.play(agent, state.critic, envs, tasks, settings))
    train_ppo.estimate_advantages(games, settings)
    learning, _ = timed(lambda: train_ppo.learn(agent, state, games, settings))

    taken = [sample.taken for game in games for sample in game.samples]
    speed = len(taken) / (playing + learning)
    print(f"{advantage}: {playing:.0f} s to play {len(taken)} samples, {learning:.0f} s to learn: {speed:.2f}/s")
    return speed, taken


def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | adapters.card(START)["settings"] | SETTINGS)
    hardware()
    ours, actions = measure(cfg, "state")
    with_critic, expected = measure(cfg, "critic")
    agree(actions == expected, "the actions")
    verdict("samples a second, state / critic", ours / with_critic, at_least=1.5)


if __name__ == "__main__":
    main()
