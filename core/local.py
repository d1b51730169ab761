"""Frozen models in this process. Each answers a batch of chats greedily, with any LoRA adapter off."""

import functools
import os
from contextlib import nullcontext
from typing import Any

import jinja2
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from core import decode, models
from core.cache import Cache
from core.records import Chat


class LocalLLM:
    def __init__(self, model: Any, tokenizer: Any, batch: int) -> None:
        self.model, self.tokenizer, self.batch = model, tokenizer, batch
        self.decoder = decode.Decoder(model, keep=2 * batch) if models.is_plain(model) else None
        ends = model.generation_config.eos_token_id
        self.ends = sorted({*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None})
        self.exact_length = False  # for benchmarks: every reply runs to max_tokens

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str]:
        order = sorted(range(len(chats)), key=lambda i: sum(len(message["content"]) for message in chats[i]))
        replies: dict[int, str] = {}
        with torch.no_grad(), getattr(self.model, "disable_adapter", nullcontext)():
            for start in range(0, len(order), self.batch):
                rows = order[start : start + self.batch]
                batch = [chats[i] for i in rows]
                if self.decoder:
                    prefixes, suffixes = self.split(batch, self.decoder)
                    tokens = self.decoder.generate(prefixes, suffixes, max_tokens, self.ends, self.exact_length)
                else:
                    tokens = self.generate(batch, max_tokens)
                replies.update(zip(rows, self.tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
        return [replies[i] for i in range(len(chats))]

    def render(self, chat: Chat) -> str:
        try:
            return self.tokenizer.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except jinja2.TemplateError:  # Gemma and early Mistral have no system role
            if chat[0]["role"] != "system":
                raise
            return self.render([chat[1] | {"content": f"{chat[0]['content']}\n\n{chat[1]['content']}"}, *chat[2:]])

    def encode(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def split(self, chats: list[Chat], decoder: decode.Decoder) -> tuple[list[Tensor], list[list[int]]]:
        """The prefix is what all the chats have in common before the text of their last message."""
        rows = [self.encode(self.render(chat)) for chat in chats]
        blanks = [self.encode(self.render([*chat[:-1], chat[-1] | {"content": ""}])) for chat in chats]
        shared = max(1, len(os.path.commonprefix([*(row[:-1] for row in rows), *blanks])))
        prefixes = decoder.read([tuple(row[:shared]) for row in rows], lambda new: list(map(decoder.embed, new)))
        return prefixes, [row[shared:] for row in rows]

    def inputs(self, chats: list[Chat]) -> Any:
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        texts = [self.render(chat) for chat in chats]
        return self.tokenizer(texts, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt")

    def generate(self, chats: list[Chat], max_tokens: int) -> list[list[int]]:
        """The path for any architecture: left padding, and nothing shared."""
        inputs = self.inputs(chats).to(self.model.device)
        output = self.model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            min_new_tokens=max_tokens * self.exact_length,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=self.ends,
            pad_token_id=self.ends[0],
        )
        return output[:, inputs["input_ids"].shape[1] :].tolist()


class LocalVLM(LocalLLM):
    """The vision encoder is most of the cost, so its output goes in the cache, and each frame meets it once."""

    def __init__(self, model: Any, processor: Any, batch: int, cache: Cache, identity: Any) -> None:
        super().__init__(model, processor.tokenizer, batch)
        self.processor, self.cache, self.identity = processor, cache, identity
        processor.tokenizer.padding_side = "left"
        self.image_token = self.tokenizer.convert_ids_to_tokens(model.config.image_token_id)
        self.after_image = functools.lru_cache(4096)(lambda text: self.cut(Image.new("RGB", (64, 64)), text)[1])

    def render(self, chat: Chat) -> str:
        content = [{"type": "image"}, {"type": "text", "text": chat[-1]["content"].replace(self.image_token, "")}]
        return self.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    def inputs(self, chats: list[Chat]) -> Any:
        texts, images = [self.render(chat) for chat in chats], [[chat[-1]["image"]] for chat in chats]
        has_bos = texts[0].startswith(self.tokenizer.bos_token or "\0")
        inputs = self.processor(
            text=texts, images=images, padding=True, add_special_tokens=not has_bos, return_tensors="pt"
        )
        return inputs.to(self.model.dtype)

    def cut(self, image: Image.Image, text: str) -> tuple[list[int], list[int], dict[str, Tensor]]:
        """The tokens up to the end of the image, those after it, and the pixels. Only the processor knows the join."""
        inputs = self.inputs([[{"role": "user", "content": text, "image": image}]])
        tokens = inputs["input_ids"][0].tolist()
        end = len(tokens) - tokens[::-1].index(self.model.config.image_token_id)
        return tokens[:end], tokens[end:], {name: value for name, value in inputs.items() if name.startswith("pixel")}

    def split(self, chats: list[Chat], decoder: decode.Decoder) -> tuple[list[Tensor], list[list[int]]]:
        """The prefix is all up to the end of the image."""
        images = {chat[-1]["digest"]: chat[-1]["image"] for chat in chats}

        def embeddings(digests: list[str]) -> list[Tensor]:
            keys = [[self.identity, "image", digest] for digest in digests]
            blobs = self.cache.fetch(keys, lambda missing: [self.see(images[digests[i]], decoder) for i in missing])
            return [safetensors.torch.load(blob)["prefix"].to(self.model.device) for blob in blobs]

        prefixes = decoder.read([chat[-1]["digest"] for chat in chats], embeddings)
        return prefixes, [self.after_image(chat[-1]["content"]) for chat in chats]

    def see(self, image: Image.Image, decoder: decode.Decoder) -> bytes:
        tokens, _, pixels = self.cut(image, "?")
        features = self.model.get_image_features(**{name: p.to(self.model.device) for name, p in pixels.items()})
        prefix = decoder.embed(tokens)  # [tokens, width]
        slots = [i for i, token in enumerate(tokens) if token == self.model.config.image_token_id]
        prefix[slots] = torch.cat(list(features.pooler_output)).reshape(len(slots), -1)
        return safetensors.torch.save({"prefix": prefix.cpu()})
