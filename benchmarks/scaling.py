"""Peak memory and time of each stage at 300 generated games against 30.

The scripts run as users run them. By default the models are tiny random ones: that takes minutes,
and is the harder test, since real weights would hide any growth. `--real` uses the configured ones.

    python -m benchmarks.scaling
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import toys
from benchmarks.common import agree, gigabytes, timed, verdict
from core import ROOT
from core.runs import records

SHORT = ["describe.tokens=4", "dqa.ask_tokens=4", "dqa.merge_tokens=4", "dqa.ask_examples=[]", "bc.epochs=1"]


def measure(script: str, *arguments: str) -> tuple[float, float]:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([sys.executable, ROOT / script, *arguments], stdout=output, stderr=output)
        seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
        output.seek(0)
        if status:
            raise SystemExit(f"error: {script} failed: {output.read().decode()[-500:]}")
    return seconds, gigabytes(usage)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = [] if "--real" in sys.argv else [*toys.build(Path(folder)), *SHORT]
        settings += ["alfworld.games=generated", "bc.epochs=1"]
        for script in ("collect.py", "perceive.py", "dqa.py", "train_bc.py", "evaluate.py"):
            results = []
            for games in (30, 300):
                out, own = f"{folder}/{games}", [f"collect.games={games}", f"cache={folder}/cache{games}", *settings]
                if script == "evaluate.py":
                    own += ["--adapter", f"{out}/bc", "--split", "train", "--limit", str(games), "alfworld.max_steps=4"]
                    out += "/eval"
                results.append(measure(script, "--out", out, *own))
            (seconds, memory), (more_seconds, more_memory) = results
            print(f"{script}: {seconds:.0f} s and {memory:.2f} GB, then {more_seconds:.0f} s and {more_memory:.2f} GB")
            verdict("  memory", more_memory / memory, at_most=1.2)
            verdict("  time", more_seconds / seconds, at_most=11)
        few, many = ([step["action"] for step in records.read(Path(folder, n, "scenes.jsonl"))] for n in ("30", "300"))
        print(f"{len(few)} steps, then {len(many)}")
        agree(few == many[: len(few)], "the first 30 games")


if __name__ == "__main__":
    main()
