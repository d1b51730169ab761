"""Batched greedy decoding in which each prompt starts from a prefix whose keys and values are kept.

A prefix is a frame, or the fixed instructions and examples. It is read once, however many prompts,
in however many calls, follow it. The replies are those of `model.generate`.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

PLAIN = {"llama", "mistral", "qwen2", "qwen3", "idefics2", "idefics3", "smolvlm"}


def is_plain(config: Any) -> bool:
    """Causal attention over 1-D positions, behind at most a plain image encoder. Only these take the fast paths."""
    text = config.get_text_config()
    return {config.model_type, text.model_type} <= PLAIN and not getattr(text, "use_sliding_window", False)


class Buffer(DynamicCache):
    """A KV cache written in place. The stock one copies all of itself for every token."""

    def __init__(self, store: Tensor) -> None:
        super().__init__()
        self.store, self.start = store, 0  # [layers, 2, rows, heads, slots, dim]; the next slot to write

    def update(
        self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        keys, values = self.store[layer_idx, :, :, :, : self.start + key_states.shape[2]]
        keys[:, :, self.start :], values[:, :, self.start :] = key_states, value_states
        return keys, values


class Decoder:
    def __init__(self, model: Any, keep: int) -> None:
        self.model, self.keep = model, keep
        self.prefixes: dict[Hashable, Tensor] = {}  # the `keep` last used: [layers, 2, heads, tokens, dim]

    def embed(self, tokens: Sequence[Any]) -> Tensor:
        return self.model.get_input_embeddings()(torch.tensor(tokens, dtype=torch.long, device=self.model.device))

    def read(self, keys: Sequence[Hashable], embeddings: Callable[[list[Any]], list[Tensor]]) -> list[Tensor]:
        """The keys and values of each prefix. `embeddings` is asked only about those that are not kept."""
        new = [key for key in dict.fromkeys(keys) if key not in self.prefixes]
        if new:
            inputs = embeddings(new)
            padded = torch.nn.utils.rnn.pad_sequence(inputs, batch_first=True)  # on the right, where nothing looks
            buffer = self._buffer(*padded.shape[:2])
            self._forward(padded, buffer, torch.ones(padded.shape[:2], dtype=torch.bool, device=padded.device))
            for row, key in enumerate(new):
                self.prefixes[key] = buffer.store[:, :, row, :, : len(inputs[row])].clone()
        found = {key: self.prefixes.pop(key) for key in dict.fromkeys(keys)}
        self.prefixes = dict(list((self.prefixes | found).items())[-self.keep :])
        return [found[key] for key in keys]

    def generate(
        self,
        prefixes: list[Tensor],
        suffixes: list[list[int]],
        max_tokens: int,
        ends: list[int],
        exact_length: bool = False,
        until: Callable[[list[int]], bool] | None = None,
    ) -> list[list[int]]:
        """A reply also ends, as if it had chosen to, once `until` is true of it."""
        inputs, buffer, real = self._begin(prefixes, suffixes, max_tokens)
        replies: list[list[int]] = [[] for _ in suffixes]
        rows = list(range(len(suffixes)))  # in the batch
        active = set(rows)  # still writing
        for _ in range(max_tokens):
            logits = self._forward(inputs, buffer, real)
            if exact_length:
                logits[:, ends] = -torch.inf
            tokens = dict(zip(rows, logits.argmax(-1).tolist(), strict=True))
            for row in list(active):
                replies[row].append(tokens[row])
                if until and until(replies[row]):
                    replies[row].append(ends[0])
                if replies[row][-1] in ends:
                    active.remove(row)
            if not active:
                break
            if len(active) <= len(rows) // 2:  # dropping rows copies the cache, so wait until it pays
                stay = [i for i, row in enumerate(rows) if row in active]
                buffer.store = buffer.store[:, :, stay]
                real = real[stay]
                rows = sorted(active)
            inputs = self.embed([[tokens[row]] for row in rows])
        return replies

    def first_logits(self, prefixes: list[Tensor], suffixes: list[list[int]]) -> Tensor:
        """Of the first token of each reply. [rows, vocabulary]"""
        return self._forward(*self._begin(prefixes, suffixes, max_tokens=0))

    def _begin(
        self, prefixes: list[Tensor], suffixes: list[list[int]], max_tokens: int
    ) -> tuple[Tensor, Buffer, Tensor]:
        """The first arguments of `_forward`. A row's slots hold its prefix, padding, its suffix, and then its reply."""
        head = max(prefix.shape[3] for prefix in prefixes)
        tail = max(map(len, suffixes))
        buffer = self._buffer(len(suffixes), head + tail + max_tokens)
        real = torch.zeros(len(suffixes), head + tail + max_tokens, dtype=torch.bool, device=self.model.device)
        for row, (prefix, suffix) in enumerate(zip(prefixes, suffixes, strict=True)):
            buffer.store[:, :, row, :, : prefix.shape[3]] = prefix
            real[row, : prefix.shape[3]] = True
            real[row, head + tail - len(suffix) :] = True
        buffer.start = head
        inputs = self.embed([[0] * (tail - len(suffix)) + suffix for suffix in suffixes])
        return inputs, buffer, real

    def _buffer(self, rows: int, slots: int) -> Buffer:
        config = self.model.config.get_text_config()
        dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        shape = (config.num_hidden_layers, 2, rows, config.num_key_value_heads, slots, dim)
        return Buffer(torch.zeros(shape, dtype=self.model.dtype, device=self.model.device))

    def _forward(self, inputs: Tensor, buffer: Buffer, real: Tensor) -> Tensor:
        """Append `inputs` [rows, tokens, width] to the buffer, and return the logits after the last one."""
        start, end = buffer.start, buffer.start + inputs.shape[1]
        slots = torch.arange(end, device=inputs.device)
        sees = real[:, None, None, :end] & (slots <= slots[start:, None])  # [rows, 1, tokens, slots]
        positions = (real[:, :end].cumsum(1) - 1).clamp(min=0)
        if window := getattr(self.model.config.get_text_config(), "sliding_window", None):
            sees &= (positions[:, start:, None] - positions[:, None] < window)[:, None]
        mask = torch.where(sees, 0.0, torch.finfo(inputs.dtype).min).to(inputs.dtype)
        output = self.model(
            inputs_embeds=inputs, attention_mask=mask, position_ids=positions[:, start:], cache=buffer, logits_to_keep=1
        )
        buffer.start = end
        return output.logits[:, -1]
