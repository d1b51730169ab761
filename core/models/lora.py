"""Adapters from anywhere: each gives the scores that peft gives, or is refused with the cause."""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import torch
from safetensors import SafetensorError
from transformers import GradientCheckpointingLayer

from core.errors import UserError

DAMAGE = (ValueError, RuntimeError, KeyError, TypeError, OSError, EOFError, SafetensorError, pickle.UnpicklingError)


def load(model: Any, folder: Path, trainable: bool) -> Any:
    """peft itself only warns of weights that it could not place, and goes on with the base model's scores."""
    name = model.name_or_path
    try:
        config = peft.PeftConfig.from_pretrained(str(folder))
        if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
            raise UserError(
                f"{folder} adds or looks for tokens in the prompt, which the scorer cannot follow. Train a plain LoRA."
            )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Found missing adapter keys")
            model = peft.PeftModel.from_pretrained(model, folder, is_trainable=trainable)
        stored = peft.load_peft_weights(str(folder), device="cpu")
        placed: Any = peft.set_peft_model_state_dict(model, stored)
        expected = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    except DAMAGE as error:
        raise UserError(
            f"cannot put LoRA on {name} ({str(error)[:160]}). Check that {folder} is whole, and made for it."
        ) from None
    if astray := [*placed.unexpected_keys, *(key for key in expected if key not in stored)]:
        raise UserError(
            f"{len(astray)} weights of {folder} don't match the layers of {name}, such as {astray[0]}. "
            "Name the model that it was made for, or save it from the whole causal LM, with its head."
        )
    model.carries_embeddings = len(stored) > len(expected)  # they must be saved again with it
    return model.eval()


def is_plain(model: Any) -> bool:
    """Whether it only adds a product to linear layers of their own. Only then is merging or packing exact."""
    config = model.active_peft_config
    if type(config) is not peft.LoraConfig or config.bias != "none" or config.lora_bias:
        return False
    if config.modules_to_save or config.trainable_token_indices or config.layer_replication:
        return False
    head = model.get_output_embeddings()  # it may share its weights with the input embeddings
    layers = [layer for layer in model.modules() if isinstance(layer, peft.tuners.tuners_utils.BaseTunerLayer)]
    return all(
        type(layer) is peft.tuners.lora.Linear and not layer.lora_variant and layer is not head for layer in layers
    )


def merged(model: Any, folder: Path) -> Any:
    model = load(model, folder, trainable=False)
    if not is_plain(model):
        raise UserError(f"{folder} is not a plain LoRA. Merge it with peft, save the model, and name that folder.")
    return model.merge_and_unload()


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
