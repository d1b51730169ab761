"""How far PPO has come from a random agent to the environment's expert, in mean reward on the same test games.

Each run is a seed, and its ppo/ plays greedily. A choice is scored only once, so a game of chance can have thousands of
games. The intervals resample those, so a figure that is the same in every game has none.

    python -m studies.progress --env examples/gymnasium_tasks.py:Blackjack --run runs/a --run runs/b --limit 20000
"""

import json
import random
from collections.abc import Callable, Sequence
from typing import Any

from core.errors import UserError
from core.runs import play
from core.runs.console import say
from make_env import make_envs
from studies import common

__all__ = ["main"]

LIMIT = {"type": int, "default": 200, "metavar": "N", "help": "games"}


def earned(env: Any, task: str, choose: Callable[[list[str]], str]) -> float:
    seen = env.reset(task)
    reward = 0.0
    while not (seen["won"] or seen.get("lost") or seen.get("timed_out")):
        seen = env.step(choose(seen["candidates"]))
        reward += seen["reward"]
    return reward


def estimate(statistic: Callable[..., float], samples: Sequence[Sequence[float]], form: str) -> str:
    """With its 95% interval, from drawing the games again, alike in every sample."""
    numpy = common.library("numpy")
    columns = numpy.array(samples, dtype=float)  # [samples, games]
    rng = numpy.random.default_rng(0)
    draws = [statistic(*rng.choice(columns, columns.shape[1], axis=1).mean(1)) for _ in range(2000)]
    low, high = numpy.percentile(draws, [2.5, 97.5])
    interval = f" ({low:{form}} to {high:{form}})" if low < high else ""
    return f"{statistic(*columns.mean(1)):{form}}{interval}"


def share_of_the_way(agent: float, chance: float, expert: float) -> float:
    return (agent - chance) / (expert - chance)


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN, limit=LIMIT)
    import policy
    import train_ppo
    from agent import Agent

    envs = make_envs(run.cfg, run.cfg.batch)
    env = envs[0]
    if not hasattr(env, "expert") or play.has_images(env):
        raise UserError("this study is for an environment in text, with an expert(). Score others with evaluate.py.")
    tasks = play.sample(env, "test", run.args.limit, run.cfg.data_seed)
    rng = random.Random(run.cfg.seed)
    chance = [earned(env, task, rng.choice) for task in tasks]
    expert = [earned(env, task, lambda _: env.expert()) for task in tasks]
    first = [earned(env, task, lambda candidates: candidates[0]) for task in tasks]

    seeds = []
    for _, folder in common.named(run, alike=True):
        agent = Agent.pretrained(folder / "ppo")
        games = train_ppo.play(agent, policy.ValueHead(agent.model), envs, tasks, train_ppo.Settings(), greedy=True)
        seeds.append([game.earned() for game in games])

    figures = {
        "games": str(len(tasks)),
        "random": estimate(float, [chance], ".3f"),
        "expert": estimate(float, [expert], ".3f"),
        "agent": "; ".join(estimate(float, [seed], ".3f") for seed in seeds),
        "of the way": "; ".join(estimate(share_of_the_way, [seed, chance, expert], ".0%") for seed in seeds),
        "of the way, by always taking the first action": estimate(share_of_the_way, [first, chance, expert], ".0%"),
    }
    (run.folder / "metrics.json").write_text(json.dumps(figures, indent=2) + "\n")
    say("\n".join(f"{name}: {figure}" for name, figure in figures.items()))


if __name__ == "__main__":
    main()
