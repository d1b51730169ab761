"""The time to answer a question about 1,000 steps against one about 100: the memory, the sandbox and the program.

Writing the program is left out. It never depends on the trajectory, so it would only lower the ratio.

    python -m benchmarks.eqa
"""

import itertools
import tempfile
from pathlib import Path

from benchmarks.common import agree, timed, verdict
from collect import played
from core.runs import config
from eqa import quest, sandbox, stream
from make_env import make_env


def main() -> None:
    settings = ["alfworld.games=generated", "alfworld.candidates=admissible", "quest.steps=4000"]
    cfg = config.load(*settings, "alfworld.max_steps=1000", preset="sketch")
    env, seconds = make_env(cfg), {}
    with tempfile.TemporaryDirectory() as frames, sandbox.Sandbox(cfg) as box:
        games = played([env], env.tasks("generated_eval")[3::6], quest.explorer(cfg), Path(frames))
        steps = next(game.steps for game in games if len(game.steps) == 1000)
        for length in (100, 1000):
            kinds = [kind for kind in quest.TYPES if kind != "what_object_state"]  # which asks the VLM once
            cases = [(k, case) for k in kinds for case in itertools.islice(quest.cases(k, steps, length - 1), 1)]
            programs = [stream.PROGRAMS[kind]["program"].format(**slots) for kind, (slots, _) in cases]
            total, results = timed(lambda: [box.run(text, steps, length - 1) for text in programs], 5)  # noqa: B023
            agree(not any(result.error for result in results), "whether the programs run")
            seconds[length] = total / len(programs)
            print(f"{length} steps: {seconds[length] * 1000:.1f} ms a question")
    verdict("1,000 steps / 100 steps", seconds[1000] / seconds[100], at_most=12)


if __name__ == "__main__":
    main()
