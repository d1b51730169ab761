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
from core.hashes import fingerprint
from core.models import hub
from core.runs import adapters, cli, inputs, play, records, report, shipped, stats
from core.runs.config import GAMES, SCENES, Config, differences
from core.runs.console import progress, say
from core.runs.run import Run, Stage, is_run, left_by, stages
from core.runs.shards import WORLD, Shards
from core.runs.watch import Watch
from make_env import files_of, make_env, make_envs

__all__ = ["choose_adapter", "load_policy", "main", "play_split", "random_agent", "show", "write"]

STAGE = Stage(
    "evaluate",
    settings=(*GAMES, *SCENES, "policy", "seed", "eval"),
    outputs=("metrics.json",),
    beside=("episodes.jsonl", "steps.jsonl", "report.html", "leaderboard.json"),
)


def play_split(run: Run, env: Any, tasks: list[str], agent: Any, shards: Shards) -> dict[str, Any]:
    """Each game goes to `shards` as it ends. Returns what the policy's decisions cost, if it made any."""
    todo = {task: number for number, task in shards.todo(tasks)}
    if agent:
        temperature = run.cfg.eval.temperature
        act = sampling(agent, temperature, run.cfg.seed) if temperature else agent.best_actions
    elif run.args.agent == "expert":
        act = play.expert
    else:
        act = random_agent(run.cfg.seed)
    gains_from_a_batch = agent or getattr(env, "threaded", False)
    envs = make_envs(run.cfg, len(todo), env) if gains_from_a_batch else [env]

    games = play.Games(envs, todo, run.folder / "frames")
    seconds = 0.0
    decisions = 0
    unfinished_games = len(todo)
    crashes = []
    with progress(run.args.agent, len(tasks), "game", len(shards.done)) as bar:
        while games.refill():
            start = time.perf_counter()
            actions = act(games.playing) if games.playing else []
            seconds += time.perf_counter() - start
            decisions += len(actions)
            if agent:  # its games advance together, so minutes can pass before one ends
                most_steps = unfinished_games * getattr(env, "max_steps", 50)
                steps_left = max(most_steps - sum(len(episode.steps) for episode in games.live), 0)
                minutes = seconds / max(decisions, 1) * steps_left / 60
                bar.set_postfix_str(f"{decisions} steps; {minutes:.0f} min more if every game runs out of steps")

            for episode in games.step(actions):
                steps = [records.relative(step, run.folder) for step in episode.steps]
                if agent and hasattr(env, "disagreements"):
                    steps = [step | {"disagreements": env.disagreements(step)} for step in steps]
                shards.add(todo[episode.task], {"outcome": play.outcome(episode), "steps": steps})
                bar.update(WORLD)
                unfinished_games -= 1
                if episode.error:
                    crashes.append(episode.error)
                    play.check_crashes(crashes, len(tasks))
    play.close(envs[1:])

    if not (agent and decisions):
        return {}
    say(str(agent.perception))
    timing = {
        "seconds_per_step": round(seconds / decisions, 3),
        "batch": len(envs),
        "cached": round(agent.perception.cached(), 3),
    }
    return {"timing": timing}


def random_agent(seed: int) -> play.Act:
    return lambda episodes: [dice(seed, episode).choice(episode.now["candidates"]) for episode in episodes]


def sampling(agent: Any, temperature: float, seed: int) -> play.Act:
    """The policy as it plays in PPO's rollouts."""

    def act(episodes: list[play.Episode]) -> Sequence[str]:
        agent.best_actions(episodes)  # which records the probabilities
        actions = []
        for episode in episodes:
            chances = episode.now["probabilities"]
            weights = [(chance / max(chances)) ** (1 / temperature) for chance in chances]
            actions += dice(seed, episode).choices(episode.now["candidates"], weights)
        return actions

    return act


def dice(seed: int, episode: play.Episode) -> random.Random:
    """Seeded by game and step, so that neither batching nor resuming changes a choice."""
    return random.Random(f"{seed} {episode.task} {episode.now['t']}")


def load_policy(cfg: Config, adapter: Path | None) -> Any:
    """The only agent that imports torch or loads a model."""
    from agent import Agent
    from policy import Prefixes

    agent = Agent.build(cfg, adapter, trained=False)
    agent.prefixes = Prefixes(cfg.batch)
    agent.perception.watch = Watch()
    return agent


def choose_adapter(run: Run) -> tuple[Path | None, dict[str, Any]]:
    """The adapter, whose settings the run takes over, and what metrics.json says about it."""
    if run.args.adapter == "none":
        return None, {"adapter": "none"}
    adapter = hub.adapter_folder(run.args.adapter) if run.args.adapter else default_adapter(run)
    card = adapters.card(adapter)

    mismatch = run.adopt(card["settings"])  # some follow from a server that the user named, and are only reported
    asked_for = {key: value for key, value in card["settings"].items() if key in run.layers.given}
    elsewhere = differences({"env": Path(card.get("env", run.cfg.env)).name}, {"env": Path(run.cfg.env).name})
    refuse_mismatch(run.cfg, adapter, differences(asked_for, run.cfg.shaping(*asked_for)) + elsewhere)

    about = {"adapter": str(adapter), "weights": fingerprint([adapters.weights_in(adapter)])}
    if half_done := unfinished(adapter.parent):
        return adapter, about | {"mismatch": mismatch + elsewhere, "unfinished": half_done}
    return adapter, about | {"mismatch": mismatch + elsewhere}


def refuse_mismatch(cfg: Config, adapter: Path, mismatch: list[str]) -> None:
    if mismatch and not cfg.eval.allow_mismatch:
        raise UserError(
            f"{adapter} was trained otherwise: {'; '.join(mismatch)}. "
            "Undo that, or add eval.allow_mismatch=true to score it anyway."
        )


def default_adapter(run: Run) -> Path:
    """The latest of the run that --out is or lies in, or else of runs/<env>. With no run, the shipped one."""
    for folder in (run.folder, *run.folder.parents, run.home):
        if folder in run.folder.parents and not is_run(folder):
            continue
        trained = {name: entry for name, entry in stages(folder).items() if name != STAGE.name}
        is_meant = left_by(folder, "bc") or left_by(folder, "ppo") or (trained and folder != run.home)
        if (folder / "ppo" / adapters.CARD).exists():
            refuse_if_start_was_replaced(folder)
            return folder / "ppo"
        if (folder / "bc" / adapters.CARD).exists() or is_meant:
            return folder / "bc"
    begun_with = stages(run.folder).get(STAGE.name, {}).get("settings", {})
    return shipped.agent(run.home.name, begun_with | run.layers.given) or run.home / "bc"


def refuse_if_start_was_replaced(folder: Path) -> None:
    settings = stages(folder).get("ppo", {}).get("settings", {})
    weights = adapters.weights_in(folder / "bc")
    if settings.get("ppo.init") == "bc" and weights.exists() and fingerprint([weights]) != settings["start"]:
        raise UserError(f"{folder}/bc has been replaced since {folder}/ppo began from it. Choose one with --adapter.")


def unfinished(folder: Path) -> str:
    """Which trainer has stopped part of the way in this folder, if any."""
    if (folder / "bc_state.pt").exists():
        return f"train_bc.py has not finished in {folder}"
    if (folder / "ppo_state.pt").exists() and (folder / "ppo_log.jsonl").exists():
        wanted = stages(folder).get("ppo", {}).get("settings", {}).get("ppo.updates", 0)
        rollouts = (folder / "ppo_log.jsonl").read_bytes().count(b"\n")
        if rollouts <= wanted:
            return f"train_ppo.py has made {rollouts} of its {wanted} updates in {folder}, and has not finished"
    return ""


def models_of_policy(cfg: Config, env: Any, adapter: Path | None, about: dict[str, Any]) -> dict[str, Any]:
    """Those that will play, which must be those that the adapter was trained with."""
    from agent import models_of

    models = models_of(cfg, adapter, play.has_images(env))
    if adapter:
        replaced = differences(inputs.revisions(adapters.card(adapter)["models"]), inputs.revisions(models))
        refuse_mismatch(cfg, adapter, replaced)
        about["mismatch"] += replaced
    say(f"adapter: {about['adapter']}")
    for line in about.get("mismatch", []):
        say(f"mismatch: {line}")
    if "unfinished" in about:
        say(f"warning: {about['unfinished']}. Run it again to go on.")
    return models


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
    metrics |= run.provenance(STAGE)

    report.write(out / "report.html", [(out, metrics, games())], getattr(env, "map", None))
    records.write_json(out / "metrics.json", metrics)


def show(out: Path) -> None:
    metrics = records.read_json(out / "metrics.json")
    for kind, row in (metrics["per_task"] | {"all": metrics}).items():
        say(f"{kind:>8} {stats.rate(row):48} {row['mean_steps']:5.1f} steps")
    episodes = [episode for _, episode in records.objects(out / "episodes.jsonl")]
    for name, count in stats.summary(episodes).get("measured", {}).items():
        say(f"{name:>20} {metrics[name]:.4f}" + f", over {count} episodes" * (count < metrics["episodes"]))
    if metrics["errors"]:
        others = stats.share(metrics["wins"] or 0, metrics["episodes"] - metrics["errors"])
        say(
            f"{metrics['errors']} games crashed and count as lost; see {out / 'episodes.jsonl'}. Without them: {others}"
        )
        say("The same command plays them again.")
    say(f"Report: {(out / 'report.html').absolute()}")


def main(run: Run | None = None) -> None:
    # Settings
    run = run or cli.parse(__doc__, "--agent", "--adapter", "--split", "--limit", "--trajectories")
    args = run.args
    cfg = run.cfg
    file = Path(args.trajectories).expanduser() if args.trajectories else None
    kind = "trajectories" if file else args.agent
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
    rules = cfg.shaping(*GAMES)
    run.resume(STAGE)
    if cfg.shaping(*GAMES) != rules:  # a stored evaluation has brought its own
        env = make_env(cfg)

    # Inputs
    split = args.split or getattr(env, "eval_split", "test")
    limit = args.limit or (None if args.split else getattr(env, "eval_limit", None))
    tasks = play.sample(env, split, limit, cfg.data_seed)
    say(f"evaluate: {len(tasks)} of the {play.source(env, split)}; split {split}")
    outcomes = env.score_file(file, tasks) if file else []
    models = models_of_policy(cfg, env, adapter, about) if kind == "policy" else {}

    scored = [file] if file else [adapters.weights_in(adapter)] if adapter else []
    files = [*scored, *files_of(cfg, env, split, tasks), *dqa.Perception(cfg).files]
    files += [adapter / "adapter_config.json"] if adapter else []
    what = {"agent": kind, "split": split, "limit": limit}
    run.begin(STAGE, files, models, **what, games=fingerprint(tasks), weights=fingerprint(scored) if scored else None)
    about |= what | {"games": play.source(env, split)}

    # The games, and the outputs
    if file:
        games = [{"outcome": {"task_type": "all"} | outcome, "steps": []} for outcome in outcomes]
        write(run, env, lambda: iter(games), about | {"trajectories": str(file)})
    elif (run.folder / "metrics.json").exists() and not (run.folder / "metrics.json.parts").exists():
        say(f"{run.folder} is complete, so this is its stored result.")
    else:
        agent = load_policy(cfg, adapter) if kind == "policy" else None
        shards = Shards(run.folder / "metrics.json", again=lambda game: "error" in game["outcome"])
        about |= play_split(run, env, tasks, agent, shards)
        shards.finish(lambda: write(run, env, shards.results, about))
    play.close([env])
    show(run.folder)


if __name__ == "__main__":
    main()
