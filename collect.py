"""The expert plays the training games. The episodes that it wins become demos.jsonl and frames/.

Appendix B.2 of the paper. Beyond it, the expert slips now and then, so that the demonstrations show how to recover.

    python collect.py collect.games=100
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.hashes import fingerprint
from core.runs import cli, play, records, stats
from core.runs.config import GAMES, Config
from core.runs.console import progress, say
from core.runs.run import Run, Stage, stages
from core.runs.shards import WORLD, Shards
from make_env import files_of, make_env, make_envs

__all__ = ["corrections", "main", "played", "record", "slipping"]


def played(envs: Sequence[Any], tasks: Iterable[str], act: play.Act, frames: Path) -> Iterator[play.Episode]:
    """Yields episodes as they end. `act` gets all that are under way, and may add to each one's `now`.

    Each image that an environment hands over is stored in `frames`, and a step holds its path.
    """
    games = play.Games(envs, tasks, frames)
    while games.refill():
        actions = act(games.playing) if games.playing else []
        yield from games.step(actions)


def record(envs: list[Any], tasks: list[str], act: play.Act, target: Path, keep: Callable[[Any], bool]) -> None:
    """Play, resumably, and write the steps of the games to `keep`."""
    shards = Shards(target, again=lambda game: game.get("error") and not target.exists())
    crashes = []
    todo = {task: number for number, task in shards.todo(tasks)}
    with progress(target.stem, len(tasks), "game", len(shards.done)) as bar:
        for episode in played(envs, todo, act, target.parent / "frames"):
            steps = [records.relative(step, target.parent) for step in episode.steps]
            shards.add(todo[episode.task], {"won": episode.won, "steps": steps, "error": episode.error})
            if episode.error:
                crashes.append(episode.error)
                play.check_crashes(crashes, len(tasks))
            bar.update(WORLD)

    def write() -> None:
        play.check_crashes([game["error"] for game in shards.results() if game.get("error")], len(tasks))
        if not any(map(keep, shards.results())):
            raise UserError(f"the expert won no game. Delete {shards.folder}, then allow it more steps or games.")
        kept = filter(keep, shards.results())
        result = stats.summary([game | {"steps": len(game["steps"])} for game in shards.results()])
        records.write(target, (step for game in kept for step in game["steps"]))
        say(f"Won {stats.rate(result).strip()}; the steps are in {target}")

    shards.finish(write)


def slipping(spare: Any, share: float, seed: int, frames: Path) -> play.Act:
    """The expert, who at this `share` of the steps does something else. Each step records what the `expert` would do.

    Many slips are the right thing at the wrong time, as a policy's are. So each game is first played well, on `spare`.
    """

    def slip(episode: play.Episode, advice: str, rng: random.Random) -> str:
        if "plan" not in episode.notes:
            (rehearsal,) = played([spare], [episode.task], play.expert, frames)
            episode.notes["plan"] = {step["action"] for step in rehearsal.steps}
        others = [action for action in episode.now["candidates"] if action != advice] or [advice]
        tempting = [rng.choice(others), *(action for action in others if action in episode.notes["plan"])]
        verb = rng.choice(sorted({action.split()[0] for action in tempting}))  # or most would be walks
        return rng.choice([action for action in tempting if action.split()[0] == verb])

    def act(episodes: list[play.Episode]) -> Sequence[str | None]:
        actions = []
        for episode, advice in zip(episodes, play.expert(episodes), strict=True):
            episode.now["expert"] = advice
            rng = random.Random(f"{seed} {episode.task} {episode.now['t']}")
            actions.append(slip(episode, advice, rng) if advice and rng.random() < share else advice)
        return actions

    return act


def corrections(run: Run, agent: Any, envs: list[Any], round_: int) -> Path:
    """The policy plays further games, and each step records what the `expert` would do.

    After a few mistakes the expert takes over, so that a lost policy doesn't fill the file with wandering.
    """
    from policy import Prefixes

    cfg = run.cfg
    target = run.folder / f"round{round_}.jsonl"

    def act(episodes: list[play.Episode]) -> Sequence[str | None]:
        actions = []
        for episode, own, advice in zip(episodes, agent.best_actions(episodes), play.expert(episodes), strict=True):
            episode.now["expert"] = advice
            mistakes = sum(step["action"] != step["expert"] for step in episode.steps)
            actions.append(own if mistakes < cfg.bc.round_mistakes else advice)
        return actions

    if not target.exists():
        everything = play.sample(envs[0], "train", None, cfg.data_seed)
        order = play.spread(envs[0], everything, cfg.data_seed)
        start = (cfg.collect.games or 0) + (round_ - 1) * cfg.bc.round_games
        tasks = [order[turn % len(order)] for turn in range(start, start + cfg.bc.round_games)]
        with agent.remembering(Prefixes(len(envs))):
            record(envs, list(dict.fromkeys(tasks)), act, target, keep=lambda game: True)
    return target


STAGE = Stage(
    "collect",
    settings=(*GAMES, "collect"),
    outputs=("demos.jsonl", "described.jsonl", "scenes.jsonl", "bc", "round*.jsonl", "ppo"),
    beside=("described.jsonl", "scenes.jsonl"),  # BC would learn from those, and not from the new games
)


def recheck(run: Run) -> None:
    """Refuse the run's demonstrations if the same games now have other data. Training needs no environment, though."""
    entry = stages(run.folder).get(STAGE.name)
    if not entry or not (run.folder / "demos.jsonl").exists():
        return
    try:
        env = make_env(Config(run.cfg))
        tasks = play.sample(env, "train", run.cfg.collect.games, run.cfg.data_seed)
    except (Exception, SystemExit) as error:
        say(f"warning: the demonstrations cannot be checked against their games, which raised {error!r:.120}")
        return
    if fingerprint(tasks) == entry["settings"]["games"]:
        run.begin(STAGE, files_of(run.cfg, env, "train", tasks), games=fingerprint(tasks))
    play.close([env])


def main(run: Run | None = None) -> None:
    run = run or cli.parse(__doc__)
    run.resume(STAGE)
    cfg = run.cfg
    env = make_env(cfg)
    tasks = play.sample(env, "train", cfg.collect.games, cfg.data_seed)
    say(f"collect: {len(tasks)} of the {play.source(env, 'train')}")
    run.begin(STAGE, files_of(cfg, env, "train", tasks), games=fingerprint(tasks))

    target = run.folder / "demos.jsonl"
    if target.exists():
        say(f"{target} is complete, so this is its stored result.")
        return
    envs = make_envs(cfg, len(tasks), env) if getattr(env, "threaded", False) else [env]
    spare = [make_env(cfg)] if cfg.collect.slips else []
    if spare and spare[0] is env:
        raise UserError("collect.slips needs a second environment, and this one is shared. Set collect.slips=0.")
    act = slipping(spare[0], cfg.collect.slips, cfg.data_seed, run.folder / "frames") if spare else play.expert
    record(envs, tasks, act, target, keep=lambda game: game["won"])
    play.close([*envs, *spare])


if __name__ == "__main__":
    main()
