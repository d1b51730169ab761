"""Playing 20 distinct games with no model, against stock alfworld. The official games if present, else generated.

Our side is the whole environment: engine, expert and picture. The stock side only replays the same
commands, and must give the same text, admissible commands and outcome at every step.

    python -m benchmarks.engine
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

from alfworld_env import AlfWorld
from benchmarks.common import agree, timed, verdict
from core.runs import cli, play
from make_env import make_env
from worlds import games

Trace = list[tuple[str | None, str, list[str], bool]]  # the command, and what followed it


def ours(tasks: list[str]) -> list[Trace]:
    env, traces = AlfWorld(candidates="admissible", skip_idle=False), []
    for task in tasks:
        seen = env.reset(task)
        trace: Trace = [(None, seen["truth"]["text"], seen["candidates"], seen["won"])]
        while not (seen["won"] or seen["timed_out"]) and (command := env.expert()):
            seen = env.step(command)
            trace.append((command, seen["truth"]["text"], seen["candidates"], seen["won"]))
        traces.append(trace)
    return traces


def stock(files: list[Path], traces: list[Trace]) -> list[Trace]:
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    env, replayed = AlfredDemangler(textworld.envs.PddlEnv(infos)), list[Trace]()
    for file, trace in zip(files, traces, strict=True):
        env.load(str(file))
        replayed.append([])
        for command, *_ in trace:
            state: Any = env.step(command)[0] if command else env.reset()
            replayed[-1].append((command, state.feedback, state["admissible_commands"], state["won"]))
    return replayed


def main() -> None:
    cfg = cli.parse(__doc__).cfg
    env = make_env(cfg)
    tasks = play.sample(env, "train", 20, cfg.data_seed)
    fast, traces = timed(lambda: ours(tasks))
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.tw-pddl") for i in range(len(tasks))]
        for file, task in zip(files, tasks, strict=True):
            file.write_text(json.dumps(games.load(env.data, task)))
        slow, replayed = timed(lambda: stock(files, traces))
    agree(traces == replayed, "the observations or commands")
    steps = sum(len(trace) - 1 for trace in traces)
    print(f"{len(tasks)} {env.source('train')}, {steps} steps: ours {fast:.1f} s, stock {slow:.1f} s")
    verdict("stock / ours", slow / fast, at_least=3)


if __name__ == "__main__":
    main()
