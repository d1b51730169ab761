"""Games a minute of train_ppo.py on ALFWorld with a warm cache, against that of release 0.1, which git supplies.

Both sides begin from one adapter, with their own defaults. Each runs twice, and the first time fills the cache. The
clock starts after the first update, so that loading is left out. Settings go to this side alone.

    python -m benchmarks.ppo policy.batch=4
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import hardware, verdict
from core import ROOT
from core.runs import records

RELEASE = "ce0efe1"
SETTINGS = ["ppo.init=pretrained/alfworld-pictures", "ppo.updates=3", "ppo.validation_games=0"]


def games_a_minute(code: Path, settings: list[str]) -> float:
    with TemporaryDirectory() as out:
        command = [sys.executable, "train_ppo.py", *SETTINGS, *settings, "--out", out]
        with subprocess.Popen(command, cwd=code, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
            said = [(time.perf_counter(), line) for line in run.stdout or ()]
        if run.returncode:
            raise SystemExit(said[-1][1])
        _, *rollouts = (row for _, row in records.objects(Path(out, "ppo_log.jsonl")))
    first, *_, last = (moment for moment, line in said if " updates: won " in line)
    games = sum(row["episodes"] for row in rollouts)
    steps = sum(row["episodes"] * row["mean_steps"] for row in rollouts)
    print(f"{games} games, of {steps:.0f} steps in all, in {last - first:.0f} s")
    return 60 * games / (last - first)


def main() -> None:
    hardware()
    with TemporaryDirectory() as folder:
        subprocess.run(["git", "archive", "--output", f"{folder}/code.tar", RELEASE], cwd=ROOT, check=True)
        shutil.unpack_archive(f"{folder}/code.tar", folder)
        sides = {"0.1": (Path(folder), []), "this": (ROOT, sys.argv[1:])}
        speeds = {}
        for name, (code, settings) in sides.items():  # the release goes first, as it cannot read our cache
            for turn in ("filling the cache", "warm"):
                print(f"{name}, {turn}: ", end="", flush=True)
                speeds[name] = games_a_minute(code, [f"cache={folder}/cache", *settings])
    verdict("games a minute, this / 0.1", speeds["this"] / speeds["0.1"], at_least=2)


if __name__ == "__main__":
    main()
