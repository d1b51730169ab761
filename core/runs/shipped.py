"""The agents in pretrained/, and the scenes that they learned from."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from core.runs import adapters
from core.models import loading
from core.runs import records
from core.runs import shards
from core.runs.config import GAMES, ROOT, SCENES, Config
from core.runs.run import Run, Stage, differences, fingerprint, say

SHAPED_BY = (*GAMES, *SCENES, "collect")


def agents(env: str) -> list[Path]:
    """The default comes first."""
    folders = [ROOT / "pretrained" / name for name in (f"{env}-pictures", env)]
    return [folder for folder in folders if folder.is_dir()]


def agent(env: str, wanted: dict[str, Any]) -> Path | None:
    """The one whose training departs least from the `wanted` settings."""
    return min(agents(env), key=lambda folder: len(differences(adapters.card(folder), wanted)), default=None)


def scenes(cfg: Config) -> Path | None:
    """Those that collecting, describing and questioning with these settings would make again, if there are any."""
    wanted = cfg.only(*SHAPED_BY)
    for folder in agents(cfg.env):
        collected = records.read_json(folder / adapters.CARD).get("collected")
        if collected and not differences(adapters.card(folder) | collected, wanted):
            return folder / "scenes.jsonl.gz"
    return None


def lend_scenes(run: Run, stage: Stage) -> None:
    """Give a new run those scenes as the work of `stage`, if it has no GPU to make them with."""
    source = scenes(run.cfg)
    is_collecting = "collect" in run.recorded(run.folder)["stages"]
    if not source or is_collecting or loading.pick_device(run.cfg.device).type != "cpu":
        return
    run.begin(replace(stage, settings=SHAPED_BY), input=fingerprint([source]), goal=None)
    if shards.RANK == 0:
        records.write(run.folder / "scenes.jsonl", records.read(source))
    shards.barrier()
    say(f"There is no GPU, so the scenes come ready-made from {source.parent}.")
    say("To make your own, which takes an hour, run collect.py first in another folder.")
