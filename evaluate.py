"""Play a split, and report success per task type with its 95% interval. The policy takes its best action.

Writes episodes.jsonl, steps.jsonl, metrics.json and report.html, in which to step through every game.

    python evaluate.py --env alfworld
    python evaluate.py --env alfworld --agent expert --split valid_unseen
    python evaluate.py --env r2r --split val_unseen --trajectories FILE
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import dqa
from core.errors import UserError
from core.runs import play, records, report, stats
from core.runs.config import GAMES, POLICY, SCENES, Config
from core.runs.run import Run, Stage, differences, fingerprint, progress, say
from core.runs.shards import WORLD, Shards
from make_env import make_env, make_envs

__all__ = ["choose_adapter", "load_policy", "main", "play_split", "random_agent", "show", "write"]

STAGE = Stage(
    "evaluate",
    settings=(*GAMES, *SCENES, *POLICY, "seed", "eval"),
    outputs=("metrics.json",),
    beside=("episodes.jsonl", "steps.jsonl", "report.html", "leaderboard.json"),
)


def play_split(run: Run, env: Any, tasks: list[str], agent: Any, shards: Shards) -> dict[str, Any]:
    """Each game goes to `shards` as it ends. Returns what the policy's decisions cost, if it made any."""
    todo = {task: number for number, task in shards.todo(tasks)}
    if agent:
        act = agent.best_actions
    elif run.args.agent == "expert":
        act = play.expert
    else:
        act = random_agent(run.cfg.seed)
    gains_from_a_batch = agent or getattr(env, "threaded", False)
    envs = make_envs(run.cfg, len(todo), env) if gains_from_a_batch else [env]

    games = play.Games(envs, todo, run.folder / "frames")
    seconds = 0.0
    decisions = 0
    crashes = []
    with progress(run.args.agent, len(tasks), "game", len(shards.done)) as bar:
        while games.refill():
            start = time.perf_counter()
            actions = act(games.playing) if games.playing else []
            seconds += time.perf_counter() - start
            decisions += len(actions)
            if agent:  # its games advance together, so minutes can pass before one ends
                most_steps = len(todo) * getattr(env, "max_steps", 50)
                minutes = seconds / max(decisions, 1) * max(most_steps - decisions, 0) / 60
                bar.set_postfix_str(f"{decisions} steps; {minutes:.0f} min more if every game runs out of steps")

            for episode in games.step(actions):
                steps = [records.relative(step, run.folder) for step in episode.steps]
                shards.add(todo[episode.task], {"outcome": play.outcome(episode), "steps": steps})
                bar.update(WORLD)
                if episode.error:
                    crashes.append(episode.error)
                    play.check_crashes(crashes, len(tasks))
    play.close(envs[1:])

    if not (agent and decisions):
        return {}
    agent.perception.report()
    timing = {
        "seconds_per_step": round(seconds / decisions, 3),
        "batch": len(envs),
        "cached": round(agent.perception.cached(), 3),
    }
    return {"timing": timing}


def random_agent(seed: int) -> play.Act:
    """Seeded by game and step, so that neither batching nor resuming changes a choice."""

    def act(episodes: list[play.Episode]) -> Sequence[str]:
        actions = []
        for episode in episodes:
            rng = random.Random(f"{seed} {episode.task} {episode.now['t']}")
            actions.append(rng.choice(episode.now["candidates"]))
        return actions

    return act


def load_policy(cfg: Config, adapter: Path | None) -> Any:
    """The only agent that imports torch or loads a model."""
    from agent import Agent
    from policy import Prefixes

    agent = Agent.load(cfg, adapter, trained=False)
    agent.prefixes = Prefixes(cfg.batch)
    return agent


def choose_adapter(run: Run) -> tuple[Path | None, dict[str, Any]]:
    """The adapter, whose settings the run takes over, and what metrics.json says about it."""
    from core.runs import adapters

    if run.args.adapter == "none":
        return None, {"adapter": "none"}
    adapter = Path(run.args.adapter or default_adapter(run)).expanduser()

    mismatch = run.adopt(adapters.card(adapter))
    trained_in = records.read_json(adapter / adapters.CARD).get("env", run.cfg.env)
    mismatch += differences({"env": Path(trained_in).name}, {"env": Path(run.cfg.env).name})
    if mismatch and not run.cfg.eval.allow_mismatch:
        raise UserError(
            f"{adapter} was trained otherwise: {'; '.join(mismatch)}. "
            "Drop those settings, or add eval.allow_mismatch=true to score it anyway."
        )
    about = {"adapter": str(adapter), "weights": fingerprint([adapters.weights_in(adapter)]), "mismatch": mismatch}
    if half_done := unfinished(run, adapter.parent if run.args.adapter else run.home):
        about["unfinished"] = half_done
    return adapter, about


def default_adapter(run: Run) -> Path:
    """The run's latest, or else the shipped one that suits the settings."""
    from core.runs import shipped

    for folder in (run.home / "ppo", run.home / "bc"):
        if folder.exists():
            return folder
    begun_with = run.recorded(run.folder)["stages"].get(STAGE.name, {}).get("settings", {})
    return shipped.agent(run.home.name, begun_with | run.cfg.only(*run.given)) or run.home / "bc"


def unfinished(run: Run, folder: Path) -> str:
    """Which trainer has stopped part of the way in this folder, if any."""
    if (folder / "bc_state.pt").exists():
        return f"train_bc.py has not finished in {folder}"
    if (folder / "ppo_state.pt").exists() and (folder / "ppo_log.jsonl").exists():
        wanted = run.recorded(folder)["stages"].get("ppo", {}).get("settings", {}).get("ppo.updates", 0)
        rollouts = (folder / "ppo_log.jsonl").read_bytes().count(b"\n")
        if rollouts <= wanted:
            return f"train_ppo.py has made {rollouts} of its {wanted} updates in {folder}, and has not finished"
    return ""


def write(run: Run, env: Any, games: Callable[[], Iterator[dict[str, Any]]], about: dict[str, Any]) -> None:
    """metrics.json comes last, and marks the evaluation as complete."""
    out = run.folder
    episodes = [game["outcome"] for game in games()]
    play.check_crashes([episode["error"] for episode in episodes if "error" in episode], len(episodes))
    records.write(out / "episodes.jsonl", episodes)
    records.write(out / "steps.jsonl", (step for game in games() for step in game["steps"]))
    if hasattr(env, "submission"):
        records.write(out / "leaderboard.json", [env.submission(episodes)])

    metrics = stats.summary(episodes)
    metrics["per_task"] = stats.by_type(episodes)
    metrics["errors"] = sum("error" in episode for episode in episodes)
    metrics["env"] = run.cfg.env
    metrics |= about
    if about["agent"] == "policy":
        counts = dqa.tally(step for game in games() for step in game["steps"])
        had_no_image = "no_image" in counts and not counts["views"]
        metrics["perception"] = "raw" if had_no_image else run.cfg.perception
        metrics["dqa"] = counts
    metrics |= run.provenance(STAGE.name)

    report.write(out / "report.html", metrics, games(), getattr(env, "map", None))
    records.write_json(out / "metrics.json", metrics)


def show(out: Path) -> None:
    metrics = records.read_json(out / "metrics.json")
    for kind, row in (metrics["per_task"] | {"all": metrics}).items():
        say(f"{kind:>8} {stats.rate(row):48} {row['mean_steps']:5.1f} steps")
    _, first_episode = next(records.objects(out / "episodes.jsonl"))
    for name in first_episode.get("measures", ()):
        say(f"{name:>20} {metrics[name]:.4f}")
    if metrics["errors"]:
        others = stats.share(metrics["wins"] or 0, metrics["episodes"] - metrics["errors"])
        say(
            f"{metrics['errors']} games crashed and count as lost; see {out / 'episodes.jsonl'}. Without them: {others}"
        )
        say("The same command plays them again.")
    say(f"Report: {(out / 'report.html').absolute()}")


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__, "--agent", "--adapter", "--split", "--limit", "--trajectories")
    args = run.args
    cfg = run.cfg
    file = Path(args.trajectories).expanduser() if args.trajectories else None
    kind = "trajectories" if file else args.agent
    if args.limit is not None and args.limit < 1:
        raise UserError(f"--limit is {args.limit}. Give 1 or more.")
    if args.adapter and kind != "policy":
        other = "--trajectories" if file else "--agent"
        raise UserError(f"only the policy has an adapter. Drop --adapter, or else {other}.")
    adapter, about = choose_adapter(run) if kind == "policy" else (None, {})

    env = make_env(cfg)
    if file and not hasattr(env, "score_file"):
        raise UserError(f"{cfg.env} cannot score a file of trajectories. Add --env r2r.")
    if not args.out:
        name = file.stem if file else adapter.resolve().name if adapter else kind.replace("policy", "untrained")
        run.folder = run.home / "eval" / f"{name}-{args.split or getattr(env, 'eval_split', 'test')}"
    rules = cfg.only(*GAMES)
    run.resume(STAGE)
    if cfg.only(*GAMES) != rules:  # a stored evaluation has brought its own
        env = make_env(cfg)

    split = args.split or getattr(env, "eval_split", "test")
    limit = args.limit or (None if args.split else getattr(env, "eval_limit", None))
    tasks = play.sample(env, split, limit, cfg.data_seed)
    say(f"evaluate: {len(tasks)} of the {play.source(env, split)}; split {split}")
    outcomes = env.score_file(file, tasks) if file else []

    what = {"agent": kind, "split": split, "limit": limit}
    weights = fingerprint([file]) if file else about.get("weights")
    run.begin(STAGE, **what, games=fingerprint(tasks), weights=weights)
    about |= what | {"games": play.source(env, split)}

    if file:
        games = [{"outcome": {"task_type": "all"} | outcome, "steps": []} for outcome in outcomes]
        write(run, env, lambda: iter(games), about | {"trajectories": str(file)})
    else:
        announce(cfg, env, len(tasks), about)
    if not (run.folder / "metrics.json").exists() or (run.folder / "metrics.json.parts").exists():
        agent = load_policy(cfg, adapter) if kind == "policy" else None
        shards = Shards(run.folder / "metrics.json", again=lambda game: "error" in game["outcome"])
        about |= play_split(run, env, tasks, agent, shards)
        shards.finish(lambda: write(run, env, shards.results, about))
    play.close([env])
    show(run.folder)


def announce(cfg: Config, env: Any, games: int, about: dict[str, Any]) -> None:
    """Say what will play."""
    if about["agent"] != "policy":
        return
    from core.runs import estimate

    say(f"adapter: {about['adapter']}")
    for line in about.get("mismatch", []):
        say(f"mismatch: {line}")
    if "unfinished" in about:
        say(f"warning: {about['unfinished']}. Run it again to go on.")
    estimate.announce(cfg, perceived=play.has_images(env))


if __name__ == "__main__":
    main()
