"""PPO's run folder: the adapter that it starts from, what each update leaves there, and going on from that."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.models import hub
from core.runs import adapters, ppo_log, shards
from core.runs.checkpoints import Checkpoint
from core.runs.console import say
from core.runs.play import check_crashes

COUNTERS = ("update", "played", "best_score", "spread")  # of a `train_ppo.TrainState`, which a checkpoint holds
SETS = ("returns", "retries")  # of a `policy.Choice`, which it holds as lists


def check_one_device() -> None:
    if shards.WORLD > 1:
        raise UserError("PPO runs on one device. Start it with python, not torchrun.")


def start(init: str, run: Path) -> Path | None:
    """The adapter that `ppo.init` names."""
    named = {"none": None, "bc": run / "bc"}
    folder = named[init] if init in named else hub.adapter_folder(init)
    if folder and folder.name == "bc" and folder.with_name("bc_state.pt").exists():
        raise UserError(
            f"train_bc.py has not finished in {folder.parent}, and will replace {folder}. Run it again first."
        )
    return folder


class Outputs:
    def __init__(self, run: Any, agent: Any, state: Any, settings: Any) -> None:
        """Brings `agent` and `state` to where the run's checkpoint is."""
        self.run = run
        self.agent = agent
        self.state = state
        self.updates = settings.updates
        self.target = run.folder / "ppo"
        self.recent: list[list[Any]] = []  # in one rollout, a bad task or two may be most of the games
        self.checkpoint = Checkpoint(run.folder, "ppo", state.optimizer, board=run.cfg.tensorboard)
        self.best = restore(state, self.checkpoint, settings)
        if self.best and not adapters.weights_in(self.target).exists():
            raise UserError(
                f"{self.target} is gone. Restore it, or delete {self.checkpoint.path} too, to train from the start."
            )

    def wins(self) -> Iterator[tuple[dict[str, Any], int, float]]:
        """The checkpoint's steps to imitate: the fields of a choice, the candidate taken, and its log-prob."""
        for choice, taken, logprob in self.checkpoint.counters.get("wins", []):
            yield choice | {name: frozenset(choice[name]) for name in SETS}, taken, logprob

    def add(self, report: Any, env: Any, dialogue: dict[str, Any]) -> None:
        """The adapters, the log and the checkpoint, after a `train_ppo.Report`."""
        self.recent = [*self.recent[-2:], report.games]
        for games in ([game for rollout in self.recent for game in rollout], report.validation):
            check_crashes([game.seen["crash"] for game in games if game.crashed], len(games), 0.5)

        row = ppo_log.row(report, env)
        fared = {key: value for key, value in row.items() if key != "per_task"}
        facts = {"stage": "ppo", "training": fared, "models": self.run.models}
        if self.state.best and self.state.best_update == report.update:
            self.best = fared
            with self.agent.with_weights(self.state.best):
                adapters.save(self.agent, self.target, **facts)
        if report.update == self.updates:
            adapters.save(self.agent, self.run.folder / "ppo_last", **facts)

        row |= {"dqa": dialogue} | report.figures
        self.checkpoint.log(**row)
        counters = {name: getattr(self.state, name) for name in COUNTERS}
        self.checkpoint.save(best=self.best, wins=list(_stored(self.state.wins)), **counters)
        say(ppo_log.headline(row))

    def verdict(self) -> str:
        return ppo_log.verdict(self.checkpoint.log_path, self.best["update"], self.target)


def _stored(wins: list[Any]) -> Iterator[tuple[dict[str, Any], int, float]]:
    """A pixel policy's are left out, as their frames end with the process."""
    for win in wins:
        if not win.choice.frames:
            yield vars(win.choice) | {name: list(getattr(win.choice, name)) for name in SETS}, win.taken, win.logprob


def restore(state: Any, checkpoint: Any, settings: Any) -> dict[str, Any]:
    """Bring `state` to where the checkpoint is. Returns the log's line for the weights that are in ppo/."""
    counters = checkpoint.counters
    best = counters.get("best", {})
    state.update = counters.get("update", 0)
    state.spread = counters.get("spread", 0.0)
    if best:
        state.best_update = best["update"]
        state.best_score = counters.get("best_score", [best["success_rate"]])

    # A finished run's last round made no update. Given more to do, it plays that round again and makes it.
    updates_made = checkpoint.log_path.read_text().count('"policy_loss"')
    if updates_made < min(state.update, settings.updates):
        state.update = updates_made
        checkpoint.rewind(updates_made, **counters | {"update": updates_made})
    state.played = counters.get("played", updates_made * settings.episodes)
    return best
