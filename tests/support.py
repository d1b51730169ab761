"""A small environment, and ways to run the scripts."""

import json
import subprocess
import sys
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import load_file

from core import ROOT
from core.runs import cli

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DOORS = f"{__file__}:Doors"
SECRET = "zebra-from-the-simulator"
OPTIONS = {
    "train_ppo": ("--limit",),
    "evaluate": ("--agent", "--adapter", "--split", "--limit", "--trajectories"),
    "dqa": ("--input", "--goal"),
}
OPTIONS["check"] = (("--only", {}),)


class Doors:
    """The goal names a door. Opening it wins, opening the other loses, and waiting runs out the clock."""

    max_steps = 3

    def __init__(self, broken=None):
        self.broken = broken

    def tasks(self, split):
        return [f"{split}-{i}" for i in range(16)]

    def reset(self, task):
        self.task, self.t, self.number = task, 0, int(task.split("-")[1])
        self.door = ("red", "blue")[self.number % 2]
        return self.observe(None)

    def step(self, action):
        if self.task == self.broken:
            raise RuntimeError("the hinge fell off")
        self.t += 1
        return self.observe(action)

    def expert(self):
        return f"open {self.door}" if self.t else "wait"

    def observe(self, action):
        won, lost = action == f"open {self.door}", action not in (None, "wait", f"open {self.door}")
        return {
            "goal": f"leave by {self.door}",
            "views": [{"name": "front", "image": Image.new("RGB", (56, 56), (15 * self.number, 80 * self.t, 0))}],
            "candidates": ["open red", "open blue", "wait"],
            "reward": float(won),
            "won": won,
            "lost": lost,
            "timed_out": self.t >= self.max_steps and not (won or lost),
            "truth": {"scene": SECRET},
        }


def call(script, *arguments):
    """Run a script in this process."""
    run = cli.parse("", *OPTIONS.get(script, ("--input",)), argv=[str(argument) for argument in arguments])
    try:
        __import__(script).main(run)
    finally:
        if run.lock:
            run.lock.release()


def command(script, *arguments):
    return [sys.executable, str(ROOT / f"{script}.py"), *map(str, arguments)]


def shell(script, *arguments, **options):
    return subprocess.run(command(script, *arguments), capture_output=True, text=True, timeout=600, **options)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def document(path):
    return json.loads(Path(path).read_text())


def weights(adapter):
    return load_file(Path(adapter) / "adapter_model.safetensors")
