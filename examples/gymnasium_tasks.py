"""Three public tasks, in words. Each says only what its observation or its picture shows. PPO never asks their experts.

python train_ppo.py --env examples/gymnasium_tasks.py:FrozenLake ppo.init=none
python evaluate.py --env examples/gymnasium_tasks.py:FrozenLake
"""

import itertools
from typing import Any

from minigrid.core.constants import IDX_TO_COLOR, IDX_TO_OBJECT
from minigrid.utils.baby_ai_bot import BabyAIBot

from examples.gymnasium_env import Gymnasium


class FrozenLake(Gymnasium):
    eval_limit = 1  # every seed is the same game

    def __init__(self) -> None:
        super().__init__("FrozenLake-v1", "reach the gift", ["left", "down", "right", "up"], is_slippery=False)

    def step(self, action: str) -> dict[str, Any]:
        seen = super().step(action)
        seen["outcome"]["cluster"] = "the one map"  # so more seeds prove no more
        return seen

    def words(self, square: int) -> str:
        row, column = divmod(square, self.env.unwrapped.ncol)
        return f"Row {row + 1}, column {column + 1}."

    def expert(self) -> str:
        return {1: "right", 3: "left", 8: "right", 13: "right", 14: "right"}.get(self.env.unwrapped.s, "down")


class Blackjack(Gymnasium):
    def __init__(self) -> None:
        super().__init__("Blackjack-v1", "beat the dealer at blackjack", ["stick", "hit"])

    def words(self, hand: tuple[int, int, int]) -> str:
        total, dealer, is_soft = self.hand = hand
        return f"The dealer shows {'an ace' if dealer == 1 else dealer}. You have {'soft ' * is_soft}{total}."

    def expert(self) -> str:
        """The best play, with an endless deck."""
        total, dealer, is_soft = self.hand
        if is_soft:
            return "stick" if total >= (18 if 2 <= dealer <= 8 else 19) else "hit"
        enough = {2: 13, 3: 13, 4: 12, 5: 12, 6: 12}.get(dealer, 17)
        return "stick" if total >= enough else "hit"


class GoToLocal(Gymnasium):
    """BabyAI's. Its other actions are of no use here, and its bot is the expert."""

    def __init__(self) -> None:
        super().__init__("BabyAI-GoToLocal-v0", "", ["left", "right", "forward"])

    def reset(self, task: str) -> dict[str, Any]:
        seen = super().reset(task)
        self.bot: Any = None
        return seen

    def step(self, action: str) -> dict[str, Any]:
        self.last = self.numbers[action]
        return super().step(action)

    def expert(self) -> str | None:
        last = self.last if self.bot else None
        self.bot = self.bot or BabyAIBot(self.env)
        names = {number: name for name, number in self.numbers.items()}
        return names.get(self.bot.replan(last))

    def observe(self, observation: dict[str, Any]) -> dict[str, Any]:
        return super().observe(observation) | {"goal": observation["mission"]}

    def words(self, observation: dict[str, Any]) -> str:
        """Only what matters for the mission, as in PRISM's scenes: its nearest object, and whether the way is clear."""
        wanted = " ".join(observation["mission"].split()[-2:])
        view = observation["image"]  # [7, 7, 3]. The agent stands in the middle of the last row
        places = []
        for ahead, aside in itertools.product(range(7), range(-3, 4)):
            kind, colour, _ = view[3 + aside, 6 - ahead]
            if f"{IDX_TO_COLOR[colour]} {IDX_TO_OBJECT[kind]}" == wanted:
                places.append((ahead, aside))

        nearest = min(places, key=lambda place: place[0] + abs(place[1]), default=None)
        sight = f"{wanted} {where(*nearest)}." if nearest else f"no {wanted}."
        return sight if IDX_TO_OBJECT[view[3, 5, 0]] == "empty" else f"{sight} Blocked."


def where(ahead: int, aside: int) -> str:
    parts = [f"{ahead} forward"] if ahead else []
    if aside:
        parts.append(f"{abs(aside)} {'left' if aside < 0 else 'right'}")
    return " ".join(parts)
