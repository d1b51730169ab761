"""A trainer's log and checkpoint, kept in step: on resuming, the log goes back to the checkpoint."""

import pickle
from pathlib import Path
from typing import Any

import torch

from core.errors import UserError
from core.runs import records
from core.runs.shards import RANK


class Checkpoint:
    def __init__(self, folder: Path, stage: str, optimizer: Any, board: bool = False, keep_log: bool = False) -> None:
        """Restores the optimizer and its parameters. If none were saved, the log is emptied unless `keep_log`."""
        self.path = folder / f"{stage}_state.pt"
        self.log_path = folder / f"{stage}_log.jsonl"
        self.optimizer = optimizer
        self.parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        self.counters: dict[str, Any] = {}
        logged = None if keep_log else 0
        if self.path.exists():
            try:
                state = torch.load(self.path, map_location="cpu", weights_only=True)
                for parameter, value in zip(self.parameters, state["parameters"], strict=True):
                    parameter.data.copy_(value)
                optimizer.load_state_dict(state["optimizer"])
                self.counters = state["counters"]
                logged = state["logged"]
            except (RuntimeError, ValueError, LookupError, OSError, EOFError, pickle.UnpicklingError):
                raise UserError(
                    f"{self.path} is damaged. Restore it, or delete it to train this stage from its start."
                ) from None
        self.lines = 0
        self.board = None
        if RANK == 0:
            with self.log_path.open("ab") as log:
                log.truncate(log.tell() if logged is None else min(logged, log.tell()))
            self.lines = self.log_path.read_bytes().count(b"\n")
            self.board = summary_writer(folder / "tensorboard" / stage, self.lines) if board else None

    def log(self, **row: Any) -> None:
        if RANK > 0:
            return
        with self.log_path.open("ab") as log:
            log.write(records.line(row))
        if self.board:
            for name, value in numbers(row).items():
                self.board.add_scalar(name, value, self.lines)
            self.board.flush()
        self.lines += 1

    def save(self, **counters: Any) -> None:
        if RANK > 0:
            return
        state = {
            "parameters": [parameter.detach() for parameter in self.parameters],
            "optimizer": self.optimizer.state_dict(),
            "counters": counters,
            "logged": self.log_path.stat().st_size,
        }
        with records.atomic(self.path) as file:
            torch.save(state, file)

    def rewind(self, lines: int, **counters: Any) -> None:
        """Keep the weights, but only the first `lines` of the log."""
        kept = self.log_path.read_bytes().splitlines(keepends=True)[:lines]
        with records.atomic(self.log_path) as file:
            file.writelines(kept)
        self.lines = len(kept)
        self.counters = counters
        self.save(**counters)


def numbers(row: dict[str, Any], prefix: str = "") -> dict[str, float]:
    found: dict[str, float] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            found |= numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            found[prefix + name] = value
    return found


def summary_writer(folder: Path, first: int) -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise UserError("tensorboard=true needs TensorBoard. Run `pip install tensorboard`.") from None
    return SummaryWriter(str(folder), purge_step=first)
