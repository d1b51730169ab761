"""The policy's LoRA adapter: making, loading and saving it, and the state that lets training resume."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors import SafetensorError
from transformers import GradientCheckpointingLayer

from core import models, packed, records
from core.config import Config
from core.errors import UserError
from core.run import FORMAT, POLICY, SCENES
from core.shards import RANK

WEIGHTS, CARD = "adapter_model.safetensors", "prism.json"


def card(folder: Path) -> dict[str, Any]:
    """The settings that an adapter was trained with. Of one from elsewhere, only the base model is known."""
    if not (folder / WEIGHTS).is_file() or not (folder / "adapter_config.json").is_file():
        raise UserError(f"there is no adapter in {folder}. Train one with `python train_bc.py`, or name its folder.")
    base = records.read_json(folder / "adapter_config.json").get("base_model_name_or_path")
    return dict(records.read_json(folder / CARD).get("settings", {"policy.name": base} if base else {}))


def load(cfg: Config, folder: Path | None, trained: bool) -> tuple[Any, Any]:
    """The policy and its tokenizer, with the adapter in `folder` or a new one. Dropout is always off.

    With perception=pixels the policy is the VLM, and its processor comes in place of a tokenizer.
    """
    device, spec = models.pick_device(cfg.device), cfg.policy
    sees = cfg.perception == "pixels"
    name, dtype = cfg.vlm.name if sees else spec.name, models.pick_dtype(spec.dtype, device, trained=True)
    model, tokenizer = models.load(name, device, dtype, sees, spec.dtype == "4bit")
    if trained and spec.checkpointing:
        model.activation_checkpointing_enable()
    torch.manual_seed(cfg.seed)
    try:
        if folder:
            model = peft.PeftModel.from_pretrained(model, folder, is_trainable=trained)
        else:
            lora = {"r": spec.lora_rank, "lora_alpha": spec.lora_alpha, "target_modules": spec.lora_targets}
            lora |= {"exclude_modules": r".*\.(vis(ion|ual)\w*|connector)\..*"} if sees else {"task_type": "CAUSAL_LM"}
            model = peft.get_peft_model(model, peft.LoraConfig(**lora))
    except (ValueError, RuntimeError, SafetensorError) as error:
        fix = f"Check that {folder} is whole, and made for it" if folder else "Set policy.lora_targets to its layers"
        raise UserError(f"cannot put LoRA on {name} ({str(error)[:160]}). {fix}.") from None
    if spec.dtype == "auto":
        if not trained and dtype == torch.float32 and name != cfg.reasoner.name:  # which would need LoRA off
            model = model.merge_and_unload()
        packed.pack(model, trained)
    return model.eval(), tokenizer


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
    model.save_pretrained(scratch, save_embedding_layers=False)
    (scratch / "README.md").unlink(missing_ok=True)  # peft's blank form
    settings = cfg.only(*SCENES, *POLICY, "alfworld.candidates", "alfworld.view", "r2r.views", "r2r.turn", "r2r.fov")
    records.write_json(scratch / CARD, {"format": FORMAT, "env": cfg.env, **facts, "settings": settings})
    if not folder.exists():
        scratch.rename(folder)
        return
    for file in scratch.iterdir():
        file.replace(folder / file.name)
    shutil.rmtree(scratch)


class Progress:
    """A trainer's log and checkpoint, kept in step: on resuming, the log goes back to the checkpoint."""

    def __init__(self, folder: Path, stage: str, optimizer: torch.optim.Optimizer) -> None:
        self.path, self.log_path = folder / f"{stage}_state.pt", folder / f"{stage}_log.jsonl"
        self.optimizer = optimizer
        self.parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        self.counters: dict[str, Any] = {}
        logged = 0
        if self.path.exists():
            state = torch.load(self.path, map_location="cpu", weights_only=True)
            for parameter, value in zip(self.parameters, state["parameters"], strict=True):
                parameter.data.copy_(value)
            optimizer.load_state_dict(state["optimizer"])
            self.counters, logged = state["counters"], state["logged"]
        if RANK == 0:
            with self.log_path.open("ab") as log:
                log.truncate(min(logged, log.tell()))

    def step(self, max_grad_norm: float) -> float:
        """Clip, update and clear. Returns the gradient's norm."""
        norm = torch.nn.utils.clip_grad_norm_(self.parameters, max_grad_norm).item()
        if not math.isfinite(norm):
            raise UserError("the loss is no longer finite; nothing was saved since. Start afresh with a lower lr.")
        self.optimizer.step()
        self.optimizer.zero_grad()
        return norm

    def log(self, **row: Any) -> None:
        if RANK == 0:
            with self.log_path.open("ab") as log:
                log.write(records.line(row))

    def save(self, **counters: Any) -> None:
        if RANK == 0:
            state = {"parameters": [p.detach() for p in self.parameters], "optimizer": self.optimizer.state_dict()}
            with records.atomic(self.path) as file:
                torch.save(state | {"counters": counters, "logged": self.log_path.stat().st_size}, file)
