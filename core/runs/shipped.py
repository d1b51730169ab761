"""The agents in pretrained/, and the scenes of the default games."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from core import ROOT
from core.hashes import fingerprint
from core.models import hub
from core.runs import adapters, records, shards
from core.runs.config import GAMES, SCENES, Config, Settings, differences
from core.runs.console import say
from core.runs.run import Run, Stage, stages

SHAPED_BY = (*GAMES, *SCENES, "collect")
TELLING = ("alfworld.view", "alfworld.candidates", "reasoner.name")  # what tells the agents apart, weightiest first
SCENES_FOLDER = ROOT / "pretrained" / "scenes"


def agents(env: str) -> list[Path]:
    """The default comes first."""
    folders = [ROOT / "pretrained" / name for name in (f"{env}-wide", f"{env}-pictures", env)]
    return [folder for folder in folders if folder.is_dir()]


def agent(env: str, wanted: Settings) -> Path | None:
    """The one that was trained as `wanted`, or else the default."""

    def mismatches(folder: Path) -> list[bool]:
        settings = adapters.card(folder)["settings"]
        return [key in wanted and settings.get(key) != wanted[key] for key in TELLING]

    return min(agents(env), key=mismatches, default=None)


def scenes(cfg: Config) -> Path | None:
    """Those that collecting, describing and questioning with these settings would make again, if there are any."""
    card = adapters.made_with(SCENES_FOLDER)
    if cfg.vlm.url or cfg.reasoner.url or differences(card["settings"] | card["collected"], cfg.shaping(*SHAPED_BY)):
        return None
    is_same_reasoner = card["models"]["reasoner"]["revision"] == hub.revision(cfg.reasoner.name)
    return SCENES_FOLDER / "scenes.jsonl.gz" if is_same_reasoner else None


def lend_scenes(run: Run, stage: Stage, persons_goal: Callable[[str], str | None]) -> bool:
    """Give a new run those scenes as the work of `stage`. Returns whether there were any.

    They are stored with ALFWorld's templates for goals. What people wrote is read from the user's copy of the games.
    """
    source = scenes(run.cfg)
    if not source or "collect" in stages(run.folder):
        return False
    run.begin(replace(stage, settings=SHAPED_BY), input=fingerprint([source]), goal=None)
    if shards.RANK == 0:
        steps = (step | {"goal": persons_goal(step["episode"]) or step["goal"]} for step in records.read(source))
        records.write(run.folder / "scenes.jsonl", steps)
    shards.barrier()
    say(f"There is no GPU, so the scenes come ready-made from {source.parent}.")
    say("To make your own, run collect.py first in another folder.")
    return True
