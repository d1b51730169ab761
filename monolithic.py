"""The paper's monolithic baseline (section 4.3.1): a VLM under LoRA scores actions straight from the frames.

One forward pass for each action, with the processor's own inputs, so it is right for any VLM of transformers.

    python train_bc.py perception=pixels
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from core import images
from policy import TERMINATOR


def scores_and_state(
    model: Any, processor: Any, prompt: str, actions: Sequence[str], frames: Sequence[str]
) -> tuple[Tensor, Tensor]:
    """One summed log-prob for each action, and the prompt's last hidden state."""
    content = [*[{"type": "image"}] * len(frames), {"type": "text", "text": prompt}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    has_bos = text.startswith(processor.tokenizer.bos_token or "\0")
    pictures = [[images.read(frame) for frame in frames]]
    inputs = processor(text=[text], images=pictures, add_special_tokens=not has_bos, return_tensors="pt")
    inputs, sums = inputs.to(model.device, model.dtype), []
    with seeing_once(model):
        for action in actions:
            tokens = processor.tokenizer(" " * (not text[-1].isspace()) + action + TERMINATOR, add_special_tokens=False)
            tokens, row = tokens["input_ids"], dict(inputs)
            for name, value in inputs.items():
                if value.shape == inputs["input_ids"].shape:  # the tokens, their mask, and any mark of their kind
                    fill = tokens if name == "input_ids" else [int(name == "attention_mask")] * len(tokens)
                    row[name] = torch.cat([value, value.new_tensor([fill[:-1]])], dim=1)
            output = model(**row, logits_to_keep=len(tokens), output_hidden_states=True, use_cache=False)
            sums.append(output.logits[0, -len(tokens) :].float().log_softmax(-1)[range(len(tokens)), tokens].sum())
    return torch.stack(sums), output.hidden_states[-1][0, -len(tokens)]


def seeing_once(model: Any) -> Any:
    """The vision encoder is frozen, so all the actions share its first output."""
    owner = next((m for m in reversed(list(model.modules())) if hasattr(type(m), "get_image_features")), None)
    if owner is None:
        return nullcontext()
    encode, kept = owner.get_image_features, list[Any]()

    def once(*arguments: Any, **options: Any) -> Any:
        if not kept:
            with torch.no_grad():
                kept.append(encode(*arguments, **options))
        return kept[0]

    return mock.patch.object(owner, "get_image_features", once)
