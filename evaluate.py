"""Play a split, and report success per task type with its 95% interval. The policy takes its best action.

Writes episodes.jsonl, steps.jsonl, metrics.json and report.html, in which to step through every game.

    python evaluate.py --env alfworld
    python evaluate.py --env alfworld --agent expert --split valid_unseen
"""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dqa
from core import play, records, report, stats
from core.config import Config
from core.errors import UserError
from core.run import Run, fingerprint, progress, say
from core.shards import WORLD, Shards
from perceive import Perception

Act = Callable[[list[play.Episode]], Sequence[str | None]]


class PolicyAgent:
    """The only agent that imports torch or loads a model."""

    def __init__(self, cfg: Config, adapter: Path | None) -> None:
        import policy
        from core import adapters

        self.model, self.tokenizer = adapters.load(cfg, adapter, trained=False)
        self.prompt = policy.Prompt(cfg.policy.prompt, cfg.policy.history, cfg.policy.memory, cfg.policy.max_tokens)
        self.perception, self.batch = Perception(cfg, (self.model, self.tokenizer)), cfg.policy.batch

    def __call__(self, episodes: list[play.Episode]) -> list[str]:
        import torch

        import policy

        keys, unscored = [], []
        for episode, step in zip(episodes, self.perception([episode.now for episode in episodes]), strict=True):
            episode.now = step
            keys.append(key := (self.prompt(self.tokenizer, step, episode.steps), *step["candidates"]))
            if key not in episode.notes:  # an agent that is stuck meets the same prompts again and again
                unscored.append((episode, key))
        for i in range(0, len(unscored), self.batch):
            group = unscored[i : i + self.batch]
            encoded = [policy.encode(self.tokenizer, text, candidates) for _, (text, *candidates) in group]
            with torch.no_grad():
                scores = policy.action_logprobs(self.model, [p for p, _ in encoded], [a for _, a in encoded])
            for (episode, key), score in zip(group, scores, strict=True):
                episode.notes[key] = score.softmax(0).cpu()

        for episode, key in zip(episodes, keys, strict=True):
            episode.now["probabilities"] = [round(p, 4) for p in episode.notes[key].tolist()]
        return [e.now["candidates"][e.notes[key].argmax()] for e, key in zip(episodes, keys, strict=True)]


def random_agent(seed: int) -> Act:
    """Seeded by game and step, so that neither batching nor resuming changes a choice."""
    return lambda episodes: [
        random.Random(f"{seed} {e.task} {e.now['t']}").choice(e.now["candidates"]) for e in episodes
    ]


def choose_adapter(run: Run) -> tuple[Path | None, dict[str, Any]]:
    """The adapter, whose settings the run takes over, and what metrics.json says about it."""
    from core import adapters

    if run.args.adapter == "none":
        return None, {"adapter": "none"}
    last_stage = run.home / ("ppo" if (run.home / "ppo").exists() else "bc")
    adapter = Path(run.args.adapter or last_stage).expanduser()
    mismatch = run.adopt(adapters.card(adapter))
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


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__, "--agent", "--adapter", "--split", "--limit")
    args, cfg, is_policy = run.args, run.cfg, run.args.agent == "policy"
    if args.limit is not None and args.limit < 1:
        raise UserError(f"--limit is {args.limit}. Give 1 or more.")
    if args.adapter and not is_policy:
        raise UserError(f"the {args.agent} agent has no adapter. Drop --adapter, or use --agent policy.")
    env = play.make_env(cfg)
    split = args.split or getattr(env, "eval_split", "test")
    limit = args.limit or (None if args.split else getattr(env, "eval_limit", None))
    tasks = play.sample(env, split, limit, cfg.data_seed)
    say(f"evaluate: {len(tasks)} of the {play.source(env, split)}; split {split}")

    adapter, about = choose_adapter(run) if is_policy else (None, {})
    name = (adapter.resolve().name if adapter else "untrained") if is_policy else args.agent
    if not args.out:
        run.folder = run.home / "eval" / f"{name}-{split}"
    out, what = run.folder, {"agent": args.agent, "split": split, "limit": limit}
    run.begin("evaluate", **what, games=fingerprint(tasks), weights=about.get("weights"))
    if is_policy:
        from core import estimate

        say(f"adapter: {about['adapter']}" + "".join(f"\nmismatch: {line}" for line in about.get("mismatch", [])))
        steps = len(tasks) * getattr(env, "max_steps", 50)
        estimate.announce(cfg, len(tasks), perceived=steps / 3, scored=steps)
    else:
        say(f"Expect about {len(tasks) // WORLD // 60 + 1} min.")

    if not (out / "metrics.json").exists():
        shards = Shards(out / "metrics.json")
        todo = {task: i for i, task in shards.todo(tasks)}
        agent = PolicyAgent(cfg, adapter) if is_policy else None
        act = agent or (play.expert if args.agent == "expert" else random_agent(cfg.seed))
        envs = [play.make_env(cfg) for _ in range(min(cfg.batch, len(todo)))] if agent else [env]
        with progress(name, len(tasks), "game", len(shards.done)) as bar:

            def act_and_show(episodes: list[play.Episode]) -> Sequence[str | None]:
                if agent:  # its games advance together, so minutes can pass before one ends
                    bar.set_postfix(step=episodes[0].now["t"] + 1)
                return act(episodes)

            for episode in play.play(envs, todo, act_and_show, out / "frames"):
                taken = [records.relative(step, out) for step in episode.steps]
                shards.add(todo[episode.task], {"outcome": play.outcome(episode), "steps": taken})
                bar.update(WORLD)

        def write() -> None:
            episodes = [game["outcome"] for game in shards.results()]
            records.write(out / "episodes.jsonl", episodes)
            records.write(out / "steps.jsonl", (step for game in shards.results() for step in game["steps"]))
            metrics = stats.summary(episodes) | {"per_task": stats.by_type(episodes)}
            metrics |= {"errors": sum("error" in episode for episode in episodes)}
            metrics |= {"env": cfg.env, "games": play.source(env, split)} | what | about
            if is_policy:
                metrics |= {"perception": cfg.perception, "dqa": dqa.tally(records.read(out / "steps.jsonl"))}
            metrics |= run.recorded(out)["stages"]["evaluate"]  # the settings and package versions
            report.write(out / "report.html", metrics, shards.results())
            records.write_json(out / "metrics.json", metrics)

        shards.finish(write)
        if agent:
            agent.perception.report()

    metrics = records.read_json(out / "metrics.json")
    for kind, row in (metrics["per_task"] | {"all": metrics}).items():
        say(f"{kind:>8} {stats.rate(row):48} {row['mean_steps']:5.1f} steps")
    if metrics["errors"]:
        say(f"{metrics['errors']} games raised an error and count as lost; see {out / 'episodes.jsonl'}")
    say(f"Report: {(out / 'report.html').absolute()}")


if __name__ == "__main__":
    main()
