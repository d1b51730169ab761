"""A frozen model as one batched, cached function from chats to replies, wherever it runs.

Weights are loaded at the first reply that the cache lacks, so a repeated run loads none.
"""

from functools import cached_property
from typing import Any

from core import images
from core.cache import Cache
from core.config import Config
from core.errors import UserError
from core.records import Chat


class Frozen:
    def __init__(self, cfg: Config, role: str, loaded: tuple[Any, Any] | None = None) -> None:
        """`role` is "vlm" or "reasoner". `loaded` is a (model, tokenizer) that already holds its weights."""
        self.cfg, self.role, self.spec, self.loaded = cfg, role, getattr(cfg, role), loaded
        self.asked = self.computed = self.empty = 0
        self.answered = False

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str]:
        opened = {path: images.read(path) for path in {chat[-1]["image"] for chat in chats if "image" in chat[-1]}}
        seen = {path: {"image": image, "digest": images.digest(image)} for path, image in opened.items()}
        chats = [[*chat[:-1], chat[-1] | seen.get(chat[-1].get("image"), {})] for chat in chats]

        def compute(missing: list[int]) -> list[str | None]:
            replies = self.model([chats[i] for i in missing], max_tokens)
            self.computed, self.empty = self.computed + len(missing), self.empty + replies.count(None)
            return list(replies)

        self.asked += len(chats)
        keys = [[self.identity, max_tokens, [(m["role"], m["content"], m.get("digest")) for m in c]] for c in chats]
        replies = self.cache.fetch(keys, compute) if chats else []
        self.answered |= any(reply is not None for reply in replies)
        if chats and not self.answered:
            raise UserError(
                f"{self.spec.url} answers with no text. If its model thinks before it replies, turn that off."
            )
        return [reply or "" for reply in replies]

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
        from core import models

        device = models.pick_device(self.cfg.device)
        return [self.spec.name, models.version(self.spec.name), self.spec.dtype, str(self.dtype(device)), device.type]

    def dtype(self, device: Any) -> Any:
        from core import models

        return models.pick_dtype(self.spec.dtype, device, trained=self.spec.name == self.cfg.policy.name)

    @cached_property
    def model(self) -> Any:
        if self.spec.url:
            from core.served import Served

            return Served(self.spec.name, self.spec.url, self.spec.key_env, **self.cfg.served)
        from core import local, models, packed

        if self.loaded:
            return local.LocalLLM(*self.loaded, self.cfg.batch)
        device, vision = models.pick_device(self.cfg.device), self.role == "vlm"
        model, reader = models.load(self.spec.name, device, self.dtype(device), vision, self.spec.dtype == "4bit")
        if self.spec.dtype == "auto":
            packed.pack(model)
        if vision:  # a frame gets about three questions
            return local.LocalVLM(model, reader, 3 * self.cfg.batch, self.cache, self.identity)
        return local.LocalLLM(model, reader, self.cfg.batch)
