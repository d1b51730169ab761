"""The expert plays the training games. The episodes that it wins become demos.jsonl and frames/.

Appendix B.2 of the paper.

    python collect.py collect.games=100
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from core import play, records, stats
from core.errors import UserError
from core.run import Run, fingerprint, progress, say
from core.shards import WORLD, Shards


def record(envs: list[Any], tasks: list[str], act: play.Act, target: Path, keep: Callable[[Any], bool]) -> None:
    """Play, resumably, and write the steps of the games to `keep`."""
    shards = Shards(target)
    todo = {task: i for i, task in shards.todo(tasks)}
    with progress(target.stem, len(tasks), "game", len(shards.done)) as bar:
        for episode in play.play(envs, todo, act, target.parent / "frames"):
            steps = [records.relative(step, target.parent) for step in episode.steps]
            shards.add(todo[episode.task], {"won": episode.won, "steps": steps})
            bar.update(WORLD)

    def write() -> None:
        if not any(map(keep, shards.results())):
            raise UserError(f"the expert won no game. Delete {shards.folder}, then allow it more steps or games.")
        result = stats.summary([game | {"steps": len(game["steps"])} for game in shards.results()])
        records.write(target, (step for game in shards.results() if keep(game) for step in game["steps"]))
        say(f"Won {stats.rate(result).strip()}; the steps are in {target}")

    shards.finish(write)


def corrections(run: Run, agent: Any, envs: list[Any], round_: int) -> Path:
    """The policy plays further games, and each step records what the `expert` would do.

    After a few mistakes the expert takes over, so that a lost policy doesn't fill the file with wandering.
    """
    cfg, target = run.cfg, run.folder / f"round{round_}.jsonl"

    def act(episodes: list[play.Episode]) -> Sequence[str | None]:
        actions = []
        for episode, own, advice in zip(episodes, agent.best_actions(episodes), play.expert(episodes), strict=True):
            episode.now["expert"] = advice
            mistakes = sum(step["action"] != step["expert"] for step in episode.steps)
            actions.append(own if mistakes < cfg.bc.round_mistakes else advice)
        return actions

    if not target.exists():
        start = (cfg.collect.games or 0) + (round_ - 1) * cfg.bc.round_games
        order = play.spread(envs[0], play.sample(envs[0], "train", None, cfg.data_seed), cfg.data_seed)
        tasks = list(dict.fromkeys(order[(start + i) % len(order)] for i in range(cfg.bc.round_games)))
        record(envs, tasks, act, target, keep=lambda game: True)
    return target


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    cfg, target = run.cfg, run.folder / "demos.jsonl"
    env = play.make_env(cfg)
    tasks = play.sample(env, "train", cfg.collect.games, cfg.data_seed)
    say(f"collect: {len(tasks)} of the {play.source(env, 'train')}")
    run.begin("collect", games=fingerprint(tasks))
    if target.exists():
        return say(f"{target} is complete.")
    envs = play.make_envs(cfg, len(tasks), env) if getattr(env, "threaded", False) else [env]
    record(envs, tasks, play.expert, target, keep=lambda game: game["won"])


if __name__ == "__main__":
    main()
