"""Your own environment, in text: find the key, unlock the right door, and leave. Only leaving is rewarded.

It has no expert, so PPO starts from a new adapter. Choosing at random wins one game in ten.

    python train_ppo.py --env examples/key_door.py:KeyDoor ppo.init=none ppo.updates=8
    python evaluate.py --env examples/key_door.py:KeyDoor
"""

import itertools
import random
from typing import Any

PLACES = ("chest", "drawer", "basket", "vase", "coat", "desk")
COLOURS = ("red", "blue", "green", "black")


class KeyDoor:
    images = False
    max_steps = 6

    def tasks(self, split: str) -> list[str]:
        """Each names the key's place, another place, the goal's door and another door. No test task is trained on."""
        rooms = itertools.product(itertools.permutations(PLACES, 2), itertools.permutations(COLOURS, 2))
        tasks = ["-".join(places + doors) for places, doors in rooms]
        random.Random(0).shuffle(tasks)
        return tasks[100:] if split == "train" else tasks[:100]

    def reset(self, task: str) -> dict[str, Any]:
        self.place, other_place, self.door, other_door = task.split("-")
        self.solution = [f"search {self.place}", f"unlock {self.door} door", "leave"]
        self.candidates = sorted([*self.solution, f"search {other_place}", f"unlock {other_door} door"])
        self.stage = 0
        self.t = 0
        return self.observe(worked=True)

    def step(self, action: str) -> dict[str, Any]:
        worked = action == self.solution[self.stage]
        if worked:
            self.stage += 1
        self.t += 1
        return self.observe(worked)

    def observe(self, worked: bool) -> dict[str, Any]:
        scenes = [f"The key is in the {self.place}.", "You hold the key.", "The door is open.", "You are outside."]
        won = self.stage == len(self.solution)
        return {
            "goal": f"get out by the {self.door} door",
            "views": [{"description": scenes[self.stage]}],
            "candidates": self.candidates,
            "worked": worked,
            "reward": float(won),
            "won": won,
            "timed_out": not won and self.t == self.max_steps,
        }
