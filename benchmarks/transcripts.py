"""Walks a second in BC on R2R: each as one transcript, against a prompt at a time, and against four actions.

All sides train on the expert's walks for the same instructions. It needs $R2R_DATA, with the captions.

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

INSTRUCTIONS = 12


def measure(name: str, cfg: Config) -> tuple[float, float]:
    """Walks a second, and the mean loss. The weights stand still, so that losses can be compared."""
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
    return INSTRUCTIONS / seconds, figures["loss"]


def main() -> None:
    cfg = cli.parse(__doc__, argv=["--env", "r2r", "r2r.views=captions", *sys.argv[1:]]).cfg
    hardware()
    four, _ = measure("four actions", Config(cfg | {"r2r.hops": False}))
    singly, expected = measure("one prompt at a time", Config(cfg | {"bc.transcripts": False}))
    ours, loss = measure("transcripts", cfg)
    agree(abs(loss - expected) < 0.02 * expected, "the loss")
    print(f"walks a second, transcripts / one prompt at a time: {ours / singly:.2f}")
    verdict("walks a second, hops / four actions", ours / four, at_least=2)


if __name__ == "__main__":
    main()
