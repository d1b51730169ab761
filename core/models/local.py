"""Frozen models in this process. Each answers a batch of chats greedily, with any LoRA adapter off."""

import itertools
import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import jinja2
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from core import images
from core.errors import UserError
from core.models import decode
from core.models.cache import Cache
from core.models.chats import THOUGHTS, Chat, Cut, Until, as_text, without_system

LONG_PREFIX = 128  # tokens. A shorter one is not worth reading the kept instructions again


class LocalLLM:
    def __init__(self, model: Any, tokenizer: Any, batch: int) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.batch = batch
        self.decoder = decode.Decoder(model, keep=2 * batch) if decode.is_plain(model.config) else None
        ends = model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self.ends = sorted({*ends, tokenizer.eos_token_id} - {None})
        self.control_tokens = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self.exact_length = False  # for benchmarks: every reply runs to max_tokens

    def __call__(self, chats: list[Chat], max_tokens: int, until: Until | None = None) -> list[str]:
        def is_enough(tokens: list[int]) -> bool:
            return bool(until and not self.exact_length and until(self.tokenizer.decode(tokens)))

        def reply(batch: list[Chat]) -> list[str]:
            if self.decoder:
                prefixes, suffixes = self.split(batch, self.decoder)
                tokens = self.decoder.generate(prefixes, suffixes, max_tokens, self.ends, self.exact_length, is_enough)
            else:
                tokens = self.generate(batch, max_tokens)
            opened = "<think>" if self.render(batch[0]).rstrip().endswith("<think>") else ""
            return [self._text(row, opened) for row in tokens]

        return self._in_batches(chats, reply)

    def _text(self, tokens: list[int], opened: str) -> str:
        """Special tokens are left out, unless they mark the thoughts, which could then not be told from the reply."""
        said = list(itertools.takewhile(lambda token: token not in self.ends, tokens))
        has_thoughts = THOUGHTS.search(self.tokenizer.decode(said))
        text = opened + self.tokenizer.decode(said, skip_special_tokens=not has_thoughts)
        return Cut(text) if said == tokens else text

    def odds(self, chats: list[Chat]) -> list[float]:
        """The log-prob that each reply begins with yes, less that of no."""
        yes = self._spellings("yes")
        no = self._spellings("no")

        def weigh(batch: list[Chat]) -> list[float]:
            if self.decoder:
                logits = self.decoder.first_logits(*self.split(batch, self.decoder)).float()
            else:
                inputs = self.inputs(batch).to(self.model.device)
                options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
                (logits,) = self.model.generate(**inputs, **options, pad_token_id=self.ends[0]).logits
            return (logits[:, yes].logsumexp(1) - logits[:, no].logsumexp(1)).tolist()

        return self._in_batches(chats, weigh)

    @torch.no_grad()
    def logprob(self, chat: Chat) -> float:
        reply = [*self.encode(chat[-1]["content"]), self.tokenizer.eos_token_id]
        tokens = torch.tensor([self.encode(self.render(chat[:-1])) + reply[:-1]], device=self.model.device)
        logits = self.model(input_ids=tokens, logits_to_keep=len(reply)).logits[0]  # [reply, vocabulary]
        return logits.float().log_softmax(-1)[range(len(reply)), reply].sum().item()

    def _spellings(self, word: str) -> list[int]:
        """The last token of each, because some tokenizers make a token of the space."""
        return sorted({self.encode(space + form)[-1] for space in ("", " ") for form in (word, word.title())})

    def _in_batches(self, chats: list[Chat], work: Callable[[list[Chat]], list[Any]]) -> list[Any]:
        """Chats of like length go together, to spare padding."""
        order = sorted(range(len(chats)), key=lambda i: sum(len(message["content"]) for message in chats[i]))
        results: dict[int, Any] = {}
        with torch.no_grad(), getattr(self.model, "disable_adapter", nullcontext)():
            for start in range(0, len(order), self.batch):
                rows = order[start : start + self.batch]
                results.update(zip(rows, work([chats[i] for i in rows]), strict=True))
        return [results[i] for i in range(len(chats))]

    def render(self, chat: Chat) -> str:
        self._need_template(self.tokenizer)
        turns = [turn | {"content": as_text(turn["content"], self.control_tokens)} for turn in chat]
        try:
            return self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except jinja2.TemplateError:  # Gemma and early Mistral have no system role
            if chat[0]["role"] != "system":
                raise
            return self.render(without_system(chat))

    def _need_template(self, reader: Any) -> None:
        if not reader.chat_template:
            name = self.model.name_or_path
            raise UserError(f"'{name}' has no chat template, so it cannot be asked. Name its instruction-tuned twin.")

    def encode(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def split(self, chats: list[Chat], decoder: decode.Decoder) -> tuple[list[Tensor], list[list[int]]]:
        """The prefix is what all the chats have in common before their last message, and in it if that is long."""
        rows = [self.encode(self.render(chat)) for chat in chats]
        blanks = [self.encode(self.render([*chat[:-1], chat[-1] | {"content": ""}])) for chat in chats]
        shared = max(1, len(os.path.commonprefix([*(row[:-1] for row in rows), *blanks])))
        in_common = len(os.path.commonprefix([row[:-1] for row in rows]))
        if in_common - shared > LONG_PREFIX:
            shared = in_common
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
            min_new_tokens=max_tokens if self.exact_length else 0,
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
        self.processor = processor
        self.cache = cache
        self.identity = identity
        processor.tokenizer.padding_side = "left"
        self.image_token = self.tokenizer.convert_ids_to_tokens(model.config.image_token_id)
        self._after_image: dict[str, list[int]] = {}

    def render(self, chat: Chat) -> str:
        self._need_template(self.processor)
        text = as_text(chat[-1]["content"], {self.image_token, *self.control_tokens})
        content = [{"type": "image"}, {"type": "text", "text": text}]
        return self.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)

    def inputs(self, chats: list[Chat]) -> Any:
        texts = [self.render(chat) for chat in chats]
        pictures = [[images.read(chat[-1]["image"])] for chat in chats]
        has_bos = texts[0].startswith(self.tokenizer.bos_token or "\0")
        inputs = self.processor(
            text=texts, images=pictures, padding=True, add_special_tokens=not has_bos, return_tensors="pt"
        )
        return inputs.to(self.model.dtype)

    def cut(self, image: Any, text: str) -> tuple[list[int], list[int], dict[str, Tensor]]:
        """The tokens up to the end of the image, those after it, and the pixels. Only the processor knows the join."""
        inputs = self.inputs([[{"role": "user", "content": text, "image": image}]])
        tokens = inputs["input_ids"][0].tolist()
        end = len(tokens) - tokens[::-1].index(self.model.config.image_token_id)
        pixels = {name: value for name, value in inputs.items() if name.startswith("pixel")}
        return tokens[:end], tokens[end:], pixels

    def after_image(self, text: str) -> list[int]:
        if len(self._after_image) > 4096:
            self._after_image.clear()
        if text not in self._after_image:
            _, self._after_image[text], _ = self.cut(Image.new("RGB", (64, 64)), text)
        return self._after_image[text]

    def split(self, chats: list[Chat], decoder: decode.Decoder) -> tuple[list[Tensor], list[list[int]]]:
        """The prefix is all up to the end of the image."""
        frames = {chat[-1]["digest"]: chat[-1]["image"] for chat in chats}

        def embeddings(digests: list[str]) -> list[Tensor]:
            keys = [[self.identity, "image", digest] for digest in digests]
            blobs = self.cache.fetch(keys, lambda missing: [self.see(frames[digests[i]], decoder) for i in missing])
            return [safetensors.torch.load(blob)["prefix"].to(self.model.device) for blob in blobs]

        prefixes = decoder.read([chat[-1]["digest"] for chat in chats], embeddings)
        return prefixes, [self.after_image(chat[-1]["content"]) for chat in chats]

    def see(self, image: Any, decoder: decode.Decoder) -> bytes:
        tokens, _, pixels = self.cut(image, "?")
        features = self.model.get_image_features(**{name: p.to(self.model.device) for name, p in pixels.items()})
        prefix = decoder.embed(tokens)  # [tokens, width]
        slots = [i for i, token in enumerate(tokens) if token == self.model.config.image_token_id]
        prefix[slots] = torch.cat(list(features.pooler_output)).reshape(len(slots), -1)
        return safetensors.torch.save({"prefix": prefix.cpu()})
