"""A frozen model as one batched, cached function from chats to replies, wherever it runs.

Weights are loaded at the first reply that the cache lacks, so a repeated run loads none.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from core import images
from core.errors import UserError
from core.models.cache import Cache
from core.runs.config import Config
from core.runs.records import Chat

THOUGHTS = re.compile(r"\A.*</think>\s*|<think>.*", re.DOTALL)  # a template may open them, and the limit cut them off


class Frozen:
    def __init__(self, cfg: Config, role: str, loaded: tuple[Any, Any] | None = None) -> None:
        """`role` is "vlm" or "reasoner". `loaded` is a (model, tokenizer) that already holds its weights."""
        self.cfg = cfg
        self.role = role
        self.spec = getattr(cfg, role)
        self.loaded = loaded
        self.asked = 0
        self.computed = 0
        self.empty = 0
        self.answered = False

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str]:
        def compute(new: list[Chat]) -> list[str | None]:
            replies = self.model(new, max_tokens)
            self.empty += replies.count(None)
            return list(replies)

        replies = self._cached(chats, max_tokens, compute)
        texts = [THOUGHTS.sub("", reply or "") for reply in replies]
        self.answered |= any(text or reply == "" for text, reply in zip(texts, replies, strict=True))
        if chats and not self.answered:
            raise UserError(
                f"{self.spec.url or self.spec.name} answers with no text in {max_tokens} tokens. If the model thinks "
                "before it replies, turn that off, or raise the setting that gives it that many."
            )
        return texts

    def odds(self, chats: list[Chat]) -> list[float | None]:
        """The log-prob that each reply begins with yes, less that of no. None where a server gives no log-probs."""
        return self._cached(chats, "odds", lambda new: self.model.odds(new))

    def _cached(self, chats: list[Chat], kind: int | str, compute: Callable[[list[Chat]], list[Any]]) -> list[Any]:
        chats = _with_pixels(chats)

        def compute_missing(missing: list[int]) -> list[Any]:
            self.computed += len(missing)
            return compute([chats[i] for i in missing])

        self.asked += len(chats)
        keys = [[self.identity, kind, [(m["role"], m["content"], m.get("digest")) for m in chat]] for chat in chats]
        void = "" if self.spec.url else None  # from a server, that is a fault and no reply
        return self.cache.fetch(keys, compute_missing, void) if chats else []

    def __str__(self) -> str:
        hits = self.asked - self.computed
        nulls = f"; {self.empty} replies were null" if self.empty else ""
        return f"{self.role} cache hits: {hits} of {self.asked} ({hits / max(self.asked, 1):.0%}){nulls}"

    def check(self) -> None:
        """Name an unknown model or an unusable cache now, before any progress bar."""
        _ = self.identity, self.cache

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.cfg.cache)

    @cached_property
    def identity(self) -> list[str]:
        """All about the model that could change a reply."""
        if self.spec.url:
            return [self.spec.name, self.spec.url]
        from core.models import loading

        device = loading.pick_device(self.cfg.device)
        identity = [
            self.spec.name,
            loading.version(self.spec.name),
            self.spec.dtype,
            str(self.dtype(device)),
            device.type,
        ]
        if self.tiles > 1:
            identity.append(f"{self.tiles} tiles")
        return identity

    @property
    def tiles(self) -> int:
        return self.spec.get("tiles", 1)

    def dtype(self, device: Any) -> Any:
        from core.models import loading

        is_policy = self.spec.name == self.cfg.policy.name
        return loading.pick_dtype(self.spec.dtype, device, trained=is_policy, model=self.spec.name)

    @cached_property
    def model(self) -> Any:
        if self.spec.url:
            from core.models.served import Served

            return Served(self.spec.name, self.spec.url, self.spec.key_env, **self.cfg.served)
        from core.models import loading, local, packed

        if self.loaded:
            return local.LocalLLM(*self.loaded, self.cfg.batch)
        device = loading.pick_device(self.cfg.device)
        vision = self.role == "vlm"
        in_4_bits = self.spec.dtype == "4bit"
        model, reader = loading.load(self.spec.name, device, self.dtype(device), vision, in_4_bits, self.tiles)
        if self.spec.dtype == "auto":
            packed.pack(model)
        if vision:  # a frame gets about three questions
            return local.LocalVLM(model, reader, 3 * self.cfg.batch, self.cache, self.identity)
        return local.LocalLLM(model, reader, self.cfg.batch)


def _with_pixels(chats: list[Chat]) -> list[Chat]:
    """The path in a last message becomes the image itself, with its `digest`."""
    seen = {}
    for path in {chat[-1]["image"] for chat in chats if "image" in chat[-1]}:
        image = images.read(path)
        seen[path] = {"image": image, "digest": images.digest(image)}
    return [[*chat[:-1], chat[-1] | seen.get(chat[-1].get("image"), {})] for chat in chats]
