"""The paper's monolithic baseline (section 4.3.1): a VLM under LoRA scores actions straight from the frames.

One forward pass for each action, with the processor's own inputs, so it is right for any VLM of transformers.

    python train_bc.py perception=pixels
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from core import images
from policy import TERMINATOR

__all__ = ["scores_and_state", "seeing_once"]


def scores_and_state(
    model: Any, processor: Any, prompt: str, actions: Sequence[str], frames: Sequence[str]
) -> tuple[Tensor, Tensor]:
    """One summed log-prob for each action, and the prompt's last hidden state."""
    tokenizer = processor.tokenizer
    content = [{"type": "image"} for _ in frames]
    content.append({"type": "text", "text": prompt})
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    has_bos = bool(tokenizer.bos_token) and text.startswith(tokenizer.bos_token)
    pictures = [images.read(frame) for frame in frames]
    inputs = processor(text=[text], images=[pictures], add_special_tokens=not has_bos, return_tensors="pt")
    inputs = inputs.to(model.device, model.dtype)
    space = "" if text[-1].isspace() else " "

    scores = []
    with seeing_once(model):
        for action in actions:
            tokens = tokenizer(space + action + TERMINATOR, add_special_tokens=False)["input_ids"]
            length = len(tokens)
            row = _followed_by(inputs, tokens[:-1])  # the last token predicts nothing that is scored
            output = model(**row, logits_to_keep=length, output_hidden_states=True, use_cache=False)
            logprobs = output.logits[0, -length:].float().log_softmax(-1)  # [length, vocabulary]
            scores.append(logprobs[range(length), tokens].sum())

    # Any action's pass will do, since the prompt's states don't depend on what follows it.
    state = output.hidden_states[-1][0, -length]  # [hidden]
    return torch.stack(scores), state  # [actions], [hidden]


def _followed_by(inputs: Mapping[str, Tensor], tokens: list[int]) -> dict[str, Tensor]:
    """The processor's inputs, with text tokens added at the end."""
    row = dict(inputs)
    for name, value in inputs.items():
        if value.shape != inputs["input_ids"].shape:  # pixels and the like
            continue
        if name == "input_ids":
            added = tokens
        elif name == "attention_mask":
            added = [1] * len(tokens)
        else:  # a mark of each token's kind, which is 0 for text
            added = [0] * len(tokens)
        row[name] = torch.cat([value, value.new_tensor([added])], dim=1)  # [1, prompt + tokens]
    return row


@contextmanager
def seeing_once(model: Any) -> Iterator[None]:
    """The vision encoder is frozen, so all the actions share its first output."""
    owners = [module for module in model.modules() if hasattr(type(module), "get_image_features")]
    if not owners:
        yield
        return
    owner = owners[-1]  # the outer ones only pass the call on
    encode = owner.get_image_features
    features = None

    def encode_once(*arguments: Any, **options: Any) -> Any:
        nonlocal features
        if features is None:
            with torch.no_grad():
                features = encode(*arguments, **options)
        return features

    owner.get_image_features = encode_once
    try:
        yield
    finally:
        del owner.get_image_features  # which uncovers the class's method again
