"""An adapter's folder: standard peft, and a card that says how it was trained."""

import shutil
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.models import hub
from core.runs import config, records
from core.runs.upgrade import FORMAT, upgraded

WEIGHTS = "adapter_model.safetensors"
CARD = "prism.json"
OF_THE_WORLD = ("alfworld.view", "alfworld.candidates", "r2r.views", "r2r.turn", "r2r.fov", "r2r.sides", "r2r.hops")
OF_TRAINING = ("alfworld.train_human", "alfworld.train_admissible")
ON_A_CARD = (*config.SCENES, "policy", *OF_THE_WORLD, *OF_TRAINING, "r2r.instructions", "r2r.held_back")


def weights_in(folder: Path) -> Path:
    """peft also writes a .bin."""
    return folder / WEIGHTS if (folder / WEIGHTS).is_file() else folder / "adapter_model.bin"


def card(folder: Path) -> dict[str, Any]:
    """Its `settings` are those that the adapter was trained with. Of one from plain peft, only the base is known.

    Anyone may have written it, so it has no say in servers, keys, or which environment's code is run.
    """
    if not weights_in(folder).is_file() or not (folder / "adapter_config.json").is_file():
        raise UserError(f"there is no adapter in {folder}. Train one with `python train_bc.py`, or name its folder.")
    return made_with(folder)


def made_with(folder: Path) -> dict[str, Any]:
    """The card itself, which shipped scenes have too."""
    stored = records.read_json(folder / CARD)
    if stored.get("format", FORMAT) != FORMAT:
        raise UserError(f"{folder} has format {stored['format']}, not {FORMAT}. Update PRISM to open it.")
    if not stored.get("settings"):
        base, _ = hub.base_of(folder)
        plain = {"policy.scoring": "sum", "policy.back": ""}
        return {"settings": plain | ({"policy.name": base} if base else {}), "models": {}}
    stored = upgraded(stored)
    settings = config.Config(stored["settings"], env=stored.get("env", "")).shaping(*ON_A_CARD)
    return stored | {"settings": settings}


def save(agent: Any, folder: Path, **facts: Any) -> None:
    """`agent.save`, safe under a kill. A new folder appears whole; an old one is replaced file by file."""
    scratch = folder.with_name(f".{folder.name}.tmp")
    agent.save(scratch, **facts)
    if not folder.exists():
        scratch.rename(folder)
        return
    for file in sorted(scratch.iterdir(), key=lambda file: file.name == CARD):  # the card vouches for the rest
        file.replace(folder / file.name)
    shutil.rmtree(scratch)
