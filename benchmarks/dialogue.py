"""What DQA costs beside the description alone, with a preset's real replies, on 16 distinct frames and a cold cache.

python -m benchmarks.dialogue
"""

import tempfile
from pathlib import Path

import dqa
from benchmarks.common import distinct_steps, hardware, timed, verdict
from core.runs import cli
from core.runs.config import Config


def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | {"cache": None, "perception": "dqa"})
    hardware()
    perception = dqa.Perception(cfg)
    with tempfile.TemporaryDirectory() as frames:
        warm_up, *steps = distinct_steps(cfg, 17, Path(frames))
        perception([warm_up])
        describing, described = timed(lambda: perception.describe(steps))
        asking, refined = timed(lambda: perception(described))
    print(dqa.tally(refined))
    print(f"{describing / len(steps):.2f} s a frame to describe, and {asking / len(steps):.2f} s more for the rest")
    verdict("DQA / description alone", (describing + asking) / describing, at_most=2)


if __name__ == "__main__":
    main()
