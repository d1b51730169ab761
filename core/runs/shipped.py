"""The agents in pretrained/, and the scenes of the default games."""

from dataclasses import replace
from pathlib import Path

from core import ROOT
from core.hashes import fingerprint
from core.runs import adapters, records, shards
from core.runs.config import GAMES, SCENES, Config, Settings, differences
from core.runs.console import say
from core.runs.run import Run, Stage, stages

SHAPED_BY = (*GAMES, *SCENES, "collect")
SCENES_FOLDER = ROOT / "pretrained" / "scenes"


def agents(env: str) -> list[Path]:
    """The default comes first."""
    folders = [ROOT / "pretrained" / name for name in (f"{env}-pictures", env)]
    return [folder for folder in folders if folder.is_dir()]


def agent(env: str, wanted: Settings) -> Path | None:
    """The one that was trained on the `wanted` view, or else the default."""
    view = {key: value for key, value in wanted.items() if key == "alfworld.view"}
    return min(agents(env), key=lambda folder: len(differences(adapters.card(folder)["settings"], view)), default=None)


def scenes(cfg: Config) -> Path | None:
    """Those that collecting, describing and questioning with these settings would make again, if there are any."""
    card = adapters.made_with(SCENES_FOLDER)
    is_same = not differences(card["settings"] | card["collected"], cfg.shaping(*SHAPED_BY))
    return SCENES_FOLDER / "scenes.jsonl.gz" if is_same and not (cfg.vlm.url or cfg.reasoner.url) else None


def lend_scenes(run: Run, stage: Stage) -> bool:
    """Give a new run those scenes as the work of `stage`. Returns whether there were any."""
    source = scenes(run.cfg)
    if not source or "collect" in stages(run.folder):
        return False
    run.begin(replace(stage, settings=SHAPED_BY), input=fingerprint([source]), goal=None)
    if shards.RANK == 0:
        records.write(run.folder / "scenes.jsonl", records.read(source))
    shards.barrier()
    say(f"There is no GPU, so the scenes come ready-made from {source.parent}.")
    say("To make your own, run collect.py first in another folder.")
    return True
