"""Denser rewards, and other treatments of PPO's advantages. The default recipe uses none: see configs/advanced.yaml."""

from collections.abc import Callable
from statistics import fmean, pstdev
from typing import Any

from core.config import Config


class Shaped:
    """An environment that pays for subgoals, and charges for actions that fail or are repeated.

    A subgoal that is undone is paid back, so going round in circles earns nothing.
    """

    def __init__(self, env: Any, ppo: Config) -> None:
        self.env = env
        self.ppo = ppo

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def reset(self, task: str) -> dict[str, Any]:
        seen = self.env.reset(task)
        self.met = seen.get("truth", {}).get("subgoals", 0)
        self.most_met = self.met
        self.tried: set[tuple[str, int]] = set()
        return seen

    def step(self, action: str) -> dict[str, Any]:
        seen = self.env.step(action)
        met = seen.get("truth", {}).get("subgoals", self.met)
        reward = seen["reward"] + self.ppo.subgoal_reward * (met - self.met)
        if not seen.get("worked", True):
            reward -= self.ppo.failure_cost
        if (action, self.most_met) in self.tried:
            reward -= self.ppo.repeat_cost
        self.tried.add((action, self.most_met))
        self.met = met
        self.most_met = max(self.most_met, met)
        return seen | {"reward": reward}


def shaped(env: Any, ppo: Config) -> Any:
    return Shaped(env, ppo) if ppo.subgoal_reward or ppo.failure_cost or ppo.repeat_cost else env


def reweighing(ppo: Config) -> Callable[[list[Any]], list[Any]] | None:
    """What `ppo.centre` and `ppo.min_advantage` put in place of standardising the advantages, if either is set."""
    if ppo.centre and not ppo.min_advantage:
        return None

    def reweigh(samples: list[Any]) -> list[Any]:
        advantages = [sample.advantage for sample in samples]
        mean = fmean(advantages) if ppo.centre else 0.0
        scale = max(pstdev(advantages), 0.01)
        kept = [sample for sample in samples if abs(sample.advantage) >= ppo.min_advantage] or samples[:1]
        for sample in kept:
            sample.advantage = (sample.advantage - mean) / scale
        return kept

    return reweigh
