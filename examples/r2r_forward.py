"""An R2R agent that neither reads nor looks: forward five times, then stop. It turns right where it can't go on.

It uses r2r_env.py alone, and writes a file in the leaderboard's format.

    python -m examples.r2r_forward val_unseen forward.json
    python evaluate.py --env r2r --split val_unseen --trajectories forward.json
"""

import argparse
import json
from pathlib import Path
from typing import Any

from r2r_env import FORWARD, R2R, RIGHT

__all__ = ["main", "walk"]

MOVES = 5


def walk(env: R2R, task: str) -> list[Any]:
    seen = env.reset(task)
    moves = 0
    while moves < MOVES and not seen["timed_out"]:
        action = FORWARD if FORWARD in seen["candidates"] else RIGHT
        moves += action == FORWARD
        seen = env.step(action)
    return seen["outcome"]["trajectory"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("split")
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    env = R2R()
    entries = [{"instr_id": task.split("/")[1], "trajectory": walk(env, task)} for task in env.tasks(args.split)]
    args.file.write_text(json.dumps(entries))


if __name__ == "__main__":
    main()
