"""An adapter's folder: standard peft, and a card that says how it was trained."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import GradientCheckpointingLayer

from core.runs import records
from core.runs.config import POLICY, R2R_CARD, SCENES, Config, as_stored, stored
from core.errors import UserError
from core.runs.run import FORMAT

WEIGHTS = "adapter_model.safetensors"
CARD = "prism.json"


def weights_in(folder: Path) -> Path:
    """peft also writes a .bin."""
    return folder / WEIGHTS if (folder / WEIGHTS).is_file() else folder / "adapter_model.bin"


def card(folder: Path) -> dict[str, Any]:
    """The settings that an adapter was trained with. Of one from elsewhere, only the base model is known."""
    if not weights_in(folder).is_file() or not (folder / "adapter_config.json").is_file():
        raise UserError(f"there is no adapter in {folder}. Train one with `python train_bc.py`, or name its folder.")
    base = records.read_json(folder / "adapter_config.json").get("base_model_name_or_path")
    if settings := records.read_json(folder / CARD).get("settings"):
        return as_stored(settings)
    plain = Config(stored("settings")).only("policy.scoring", "policy.back")
    return plain | ({"policy.name": base} if base else {})


@contextmanager
def checkpointed(model: Any) -> Iterator[None]:
    """Layers checkpoint only in training mode, in which they also drop the KV cache that reasoning needs."""
    layers = [m for m in model.modules() if isinstance(m, GradientCheckpointingLayer) and m.gradient_checkpointing]
    for layer in layers:
        layer.training = torch.is_grad_enabled()  # and not its children, which would turn dropout on
    try:
        yield
    finally:
        for layer in layers:
            layer.training = False


def save(model: Any, folder: Path, cfg: Config, **facts: Any) -> None:
    """A standard peft folder, and a card. A new folder appears whole; an old one is replaced file by file."""
    scratch = folder.with_name(f".{folder.name}.tmp")
    model.save_pretrained(scratch, save_embedding_layers=getattr(model, "carries_embeddings", False))
    (scratch / "README.md").unlink(missing_ok=True)  # peft's blank form
    settings = cfg.only(*SCENES, *POLICY, "alfworld.candidates", "alfworld.view", *R2R_CARD)
    records.write_json(scratch / CARD, {"format": FORMAT, "env": cfg.env, **facts, "settings": settings})
    if not folder.exists():
        scratch.rename(folder)
        return
    for file in sorted(scratch.iterdir(), key=lambda file: file.name == CARD):  # the card vouches for the rest
        file.replace(folder / file.name)
    shutil.rmtree(scratch)


