"""Any Gymnasium environment with discrete actions, as one of ours. It needs the `gymnasium` extra.

The agent sees its rendered frames. Like any agent in Gymnasium, it sees only the present one. To give it text instead,
override `words`, as gymnasium_tasks.py does.

    python train_ppo.py --env examples/gymnasium_env.py:Gymnasium ppo.init=none env_args.id=FrozenLake-v1 \\
        env_args.goal="reach the gift" env_args.actions=[left,down,right,up] env_args.is_slippery=false
"""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium

SEEDS = {"train": range(2000, 12000), "held_back": range(1000, 1200), "test": range(100_000, 120_000)}


class Gymnasium:
    words: Callable[[Any], str] | None = None  # of an observation
    eval_limit = 200

    def __init__(
        self, id: str, goal: str, actions: Sequence[str], wins_at: float | None = None, **options: Any
    ) -> None:
        """`actions` names each, in order. `options` go to `gymnasium.make`.

        To win, the rewards must add up to `wins_at`: by default the environment's own threshold, or else above 0.
        """
        self.images = self.words is None
        self.env: Any = gymnasium.make(id, render_mode="rgb_array" if self.images else None, **options)
        space = self.env.action_space
        if not isinstance(space, gymnasium.spaces.Discrete) or len(actions) > space.n:
            raise ValueError(f"{id} has the actions {space}. It needs discrete ones, with at most one name for each")
        self.numbers = {name: int(space.start) + number for number, name in enumerate(actions)}
        self.goal = goal
        self.wins_at = gymnasium.spec(id).reward_threshold if wins_at is None else wins_at

    def tasks(self, split: str) -> list[str]:
        return [str(seed) for seed in SEEDS.get(split, [])]

    def reset(self, task: str) -> dict[str, Any]:
        observation, _ = self.env.reset(seed=int(task))
        self.earned = 0.0
        return self.observe(observation) | {"reward": 0.0, "won": False}

    def step(self, action: str) -> dict[str, Any]:
        observation, reward, terminated, truncated, _ = self.env.step(self.numbers[action])
        self.earned += float(reward)
        is_enough = self.earned > 0 if self.wins_at is None else self.earned >= self.wins_at
        return self.observe(observation) | {
            "reward": float(reward),
            "won": is_enough and (terminated or truncated),
            "lost": terminated and not is_enough,
            "timed_out": truncated and not terminated,  # the episode had a future, which a critic estimates
            "outcome": {"measures": {"return": self.earned}},
        }

    def observe(self, observation: Any) -> dict[str, Any]:
        view = {"description": self.words(observation)} if self.words else {"image": self.env.render()}
        return {"goal": self.goal, "views": [view], "candidates": list(self.numbers), "markov": True}

    def close(self) -> None:
        self.env.close()
