"""The expert plays the training games. The episodes that it wins become demos.jsonl and frames/.

Appendix B.2 of the paper.

    python collect.py collect.games=100
"""

from core import play, records, stats
from core.errors import UserError
from core.run import Run, fingerprint, progress, say
from core.shards import WORLD, Shards


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    cfg, target = run.cfg, run.folder / "demos.jsonl"
    env = play.make_env(cfg)
    tasks = play.sample(env, "train", cfg.collect.games, cfg.data_seed)
    say(f"collect: {len(tasks)} of the {play.source(env, 'train')}")
    run.begin("collect", games=fingerprint(tasks))
    if target.exists():
        return say(f"{target} is complete.")

    shards = Shards(target)
    with progress("collect", len(tasks), "game", len(shards.done)) as bar:
        for i, task in shards.todo(tasks):
            (episode,) = play.play([env], [task], play.expert, run.folder / "frames")
            steps = [records.relative(step, run.folder) for step in episode.steps]
            shards.add(i, {"won": episode.won, "steps": steps})
            bar.update(WORLD)

    def write() -> None:
        result = stats.summary([game | {"steps": len(game["steps"])} for game in shards.results()])
        if not result["wins"]:
            raise UserError(f"the expert won no game. Delete {shards.folder}, then allow it more steps or games.")
        records.write(target, (step for game in shards.results() if game["won"] for step in game["steps"]))
        say(f"The expert won {stats.rate(result).strip()}; those games are in {target}")

    shards.finish(write)


if __name__ == "__main__":
    main()
