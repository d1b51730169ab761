"""Steps a second in BC on R2R: short transcripts, against a prompt with three whole captions for each step.

The middle row reads the short prompts one at a time, and so shows what sharing alone gives. All sides
train on the expert's walks for the same instructions. It needs $R2R_DATA, with the captions.

    python -m benchmarks.transcripts
"""

import sys
import tempfile
from pathlib import Path

import train_bc
from agent import Agent
from benchmarks.common import agree, hardware, timed, verdict
from collect import played
from core.runs import cli, play
from core.runs.config import Config
from make_env import make_env

INSTRUCTIONS = 6
WHOLE_CAPTIONS = {
    "r2r.sides": False,
    "r2r.hops": False,
    "dqa.landmarks": 0,
    "policy.prompt": "Goal: {goal}\nScene: {scene}\n{history}In all: {tally}\nAction:",
    "policy.memory": True,
    "policy.history": 0,
    "policy.done": 3,
    "policy.view": "",
    "policy.scoring": "sum",
    "bc.transcripts": False,
}


def measure(name: str, cfg: Config) -> tuple[float, float]:
    """Steps a second, and their mean loss. The weights stand still, so that losses can be compared."""
    agent = Agent.build(cfg, None, trained=True)
    env = make_env(cfg)
    tasks = play.sample(env, "train", INSTRUCTIONS, cfg.data_seed)
    with tempfile.TemporaryDirectory() as frames:
        episodes = played([env], tasks, play.expert, Path(frames))
        steps = agent.perceive([step for episode in episodes for step in episode.steps])

    settings = cfg.bc.fill(train_bc.Settings, lr=0.0, batch=len(steps))
    list(train_bc.train(agent, steps[:1], settings))  # the first pass probes the model
    seconds, (figures,) = timed(lambda: list(train_bc.train(agent, steps, settings)))
    print(f"{name}: {len(steps)} steps in {seconds:.1f} s: {len(steps) / seconds:.2f} a second", flush=True)
    return len(steps) / seconds, figures["loss"]


def main() -> None:
    cfg = cli.parse(__doc__, argv=["--env", "r2r", "r2r.views=captions", *sys.argv[1:]]).cfg
    hardware()
    whole, _ = measure("whole captions", Config(cfg | WHOLE_CAPTIONS))
    singly, expected = measure("short prompts, one at a time", Config(cfg | {"bc.transcripts": False}))
    ours, loss = measure("transcripts", cfg)
    agree(abs(loss - expected) < 0.02 * expected, "the loss")
    print(f"steps a second, transcripts / one at a time: {ours / singly:.2f}")
    verdict("steps a second, transcripts / whole captions", ours / whole, at_least=5)


if __name__ == "__main__":
    main()
