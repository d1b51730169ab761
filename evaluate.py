"""Play a split, and report success per task type with its 95% interval. The policy takes its best action.

Writes episodes.jsonl, steps.jsonl, metrics.json and report.html, in which to step through every game.

    python evaluate.py --env alfworld
    python evaluate.py --env alfworld --agent expert --split valid_unseen
    python evaluate.py --env r2r --split val_unseen --trajectories FILE
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import dqa
from core import play, records, report, stats
from core.config import ROOT, Config
from core.errors import UserError
from core.run import Run, differences, fingerprint, progress, say
from core.shards import WORLD, Shards


def load_policy(cfg: Config, adapter: Path | None) -> Any:
    """The only agent that imports torch or loads a model."""
    from agent import Agent

    return Agent.load(cfg, adapter, trained=False)


def random_agent(seed: int) -> play.Act:
    """Seeded by game and step, so that neither batching nor resuming changes a choice."""
    return lambda episodes: [
        random.Random(f"{seed} {e.task} {e.now['t']}").choice(e.now["candidates"]) for e in episodes
    ]


def choose_adapter(run: Run) -> tuple[Path | None, dict[str, Any]]:
    """The adapter, whose settings the run takes over, and what metrics.json says about it."""
    from core import adapters

    if run.args.adapter == "none":
        return None, {"adapter": "none"}
    options = [run.home / "ppo", run.home / "bc", ROOT / "pretrained" / run.home.name]
    adapter = Path(run.args.adapter or next(filter(Path.exists, options), options[1])).expanduser()
    mismatch = run.adopt(adapters.card(adapter))
    trained_in = records.read_json(adapter / adapters.CARD).get("env", run.cfg.env)
    mismatch += differences({"env": Path(trained_in).name}, {"env": Path(run.cfg.env).name})
    if mismatch and not run.cfg.eval.allow_mismatch:
        raise UserError(
            f"{adapter} was trained otherwise: {'; '.join(mismatch)}. "
            "Drop those settings, or add eval.allow_mismatch=true to score it anyway."
        )
    return adapter, {
        "adapter": str(adapter),
        "weights": fingerprint([adapter / adapters.WEIGHTS]),
        "mismatch": mismatch,
    }


def play_split(run: Run, env: Any, tasks: list[str], agent: Any, shards: Shards) -> dict[str, Any]:
    """Each game goes to `shards` as it ends. Returns what the policy's decisions cost, if it made any."""
    cfg, out, todo = run.cfg, run.folder, {task: i for i, task in shards.todo(tasks)}
    act = agent.best_actions if agent else play.expert if run.args.agent == "expert" else random_agent(cfg.seed)
    envs = play.make_envs(cfg, len(todo), env) if agent or getattr(env, "threaded", False) else [env]
    spent: Any = Counter()

    def timed(episodes: list[play.Episode]) -> Sequence[str | None]:
        if agent:  # its games advance together, so minutes can pass before one ends
            bar.set_postfix(step=episodes[0].now["t"] + 1)
        start, actions = time.perf_counter(), act(episodes)
        spent.update(seconds=time.perf_counter() - start, steps=len(episodes))
        return actions

    with progress(run.args.agent, len(tasks), "game", len(shards.done)) as bar:
        for episode in play.play(envs, todo, timed, out / "frames"):
            taken = [records.relative(step, out) for step in episode.steps]
            shards.add(todo[episode.task], {"outcome": play.outcome(episode), "steps": taken})
            bar.update(WORLD)
    if not (agent and spent):
        return {}
    agent.perception.report()
    seconds, cached = spent["seconds"] / spent["steps"], agent.perception.cached()
    return {"timing": {"seconds_per_step": round(seconds, 3), "batch": len(envs), "cached": round(cached, 3)}}


def write(run: Run, env: Any, games: Callable[[], Iterator[dict[str, Any]]], about: dict[str, Any]) -> None:
    """metrics.json comes last, and marks the evaluation as complete."""
    out, episodes = run.folder, [game["outcome"] for game in games()]
    records.write(out / "episodes.jsonl", episodes)
    records.write(out / "steps.jsonl", (step for game in games() for step in game["steps"]))
    if hasattr(env, "submission"):
        records.write(out / "leaderboard.json", [env.submission(episodes)])
    metrics = stats.summary(episodes) | {"per_task": stats.by_type(episodes)}
    metrics |= {"errors": sum("error" in episode for episode in episodes), "env": run.cfg.env} | about
    if about["agent"] == "policy":
        counts = dqa.tally(step for game in games() for step in game["steps"])
        metrics |= {"perception": "raw" if "no_image" in counts and not counts["views"] else run.cfg.perception}
        metrics |= {"dqa": counts}
    metrics |= run.recorded(out)["stages"]["evaluate"]  # the settings and package versions
    report.write(out / "report.html", metrics, games(), getattr(env, "map", None))
    records.write_json(out / "metrics.json", metrics)


def show(out: Path) -> None:
    metrics = records.read_json(out / "metrics.json")
    for kind, row in (metrics["per_task"] | {"all": metrics}).items():
        say(f"{kind:>8} {stats.rate(row):48} {row['mean_steps']:5.1f} steps")
    for name in next(records.objects(out / "episodes.jsonl"))[1].get("measures", ()):
        say(f"{name:>20} {metrics[name]:.4f}")
    if metrics["errors"]:
        say(f"{metrics['errors']} games raised an error and count as lost; see {out / 'episodes.jsonl'}")
    say(f"Report: {(out / 'report.html').absolute()}")


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__, "--agent", "--adapter", "--split", "--limit", "--trajectories")
    args, cfg, file = run.args, run.cfg, run.args.trajectories and Path(run.args.trajectories).expanduser()
    kind = "trajectories" if file else args.agent
    if args.limit is not None and args.limit < 1:
        raise UserError(f"--limit is {args.limit}. Give 1 or more.")
    if args.adapter and kind != "policy":
        raise UserError(
            f"only the policy has an adapter. Drop --adapter, or else {'--' + kind if file else '--agent'}."
        )
    adapter, about = choose_adapter(run) if kind == "policy" else (None, {})
    env = play.make_env(cfg)
    if file and not hasattr(env, "score_file"):
        raise UserError(f"{cfg.env} cannot score a file of trajectories. Add --env r2r.")
    split = args.split or getattr(env, "eval_split", "test")
    limit = args.limit or (None if args.split else getattr(env, "eval_limit", None))
    tasks = play.sample(env, split, limit, cfg.data_seed)
    say(f"evaluate: {len(tasks)} of the {play.source(env, split)}; split {split}")

    scored = [{"outcome": {"task_type": "all"} | o, "steps": []} for o in env.score_file(file, tasks)] if file else []
    name = file.stem if file else adapter.resolve().name if adapter else kind.replace("policy", "untrained")
    if not args.out:
        run.folder = run.home / "eval" / f"{name}-{split}"
    what = {"agent": kind, "split": split, "limit": limit}
    run.begin(
        "evaluate", **what, games=fingerprint(tasks), weights=fingerprint([file]) if file else about.get("weights")
    )
    about |= what | {"games": play.source(env, split)}
    if kind == "policy":
        from core import estimate

        say(f"adapter: {about['adapter']}" + "".join(f"\nmismatch: {line}" for line in about.get("mismatch", [])))
        steps = len(tasks) * getattr(env, "max_steps", 50) / (2 if adapter else 1)
        estimate.announce(cfg, len(tasks), perceived=steps / 2 * play.has_images(env), scored=steps)
    elif not file:
        say(f"Expect at most {len(tasks) // WORLD // 50 + 1} min.")

    if file:
        write(run, env, lambda: iter(scored), about | {"trajectories": str(file)})
    elif not (run.folder / "metrics.json").exists():
        shards = Shards(run.folder / "metrics.json")
        about |= play_split(run, env, tasks, load_policy(cfg, adapter) if kind == "policy" else None, shards)
        shards.finish(lambda: write(run, env, shards.results, about))
    show(run.folder)


if __name__ == "__main__":
    main()
