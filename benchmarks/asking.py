"""The median seconds that STREAM takes over a question once its coder is loaded, with a cold cache and a warm one.

python -m benchmarks.asking
"""

import random
import statistics
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import agree, hardware, timed
from collect import played
from core.runs import cli, play
from core.runs.config import Config
from eqa import sandbox, stream
from make_env import make_env
from pretrained.teach_coder import draw

QUESTIONS = 21


def main() -> None:
    cfg = Config(cli.parse(__doc__).cfg | {"cache": None, "alfworld.games": "generated"})
    hardware()
    rng = random.Random("asking")
    warm_up, *questions = [draw(rng)[0] for _ in range(1 + QUESTIONS)]
    env = make_env(cfg)
    writer = stream.Stream(cfg)
    with tempfile.TemporaryDirectory() as frames, sandbox.Sandbox(cfg) as box:
        (game,) = played([env], env.tasks("generated_eval")[:1], play.expert, Path(frames))
        ask = partial(writer.answer, box, game.steps)
        loading, _ = timed(partial(ask, warm_up))
        cold = [timed(partial(ask, question)) for question in questions]
        warm = [timed(partial(ask, question)) for question in questions]
    agree([answer for _, answer in cold] == [answer for _, answer in warm], "the answers")
    cold_median, warm_median = (statistics.median(seconds for seconds, _ in side) for side in (cold, warm))
    print(f"the first question, with loading: {loading:.1f} s")
    print(f"the median of {QUESTIONS}: {cold_median:.2f} s cold, and {warm_median:.3f} s warm")
    print(f"cold / warm: {cold_median / warm_median:.0f}")


if __name__ == "__main__":
    main()
