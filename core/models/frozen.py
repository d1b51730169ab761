"""A frozen model as one batched, cached function from chats to replies, wherever it runs.

Weights are loaded at the first reply that the cache lacks, so a repeated run loads none. torch is imported only for a
local model, and the `served` extra only for a served one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from PIL import Image

from core import images
from core.errors import UserError
from core.models.cache import Cache
from core.models.chats import THOUGHTS, Chat, Cut, Until


class Frozen:
    def __init__(self, cfg: Any, role: str, loaded: tuple[Any, Any] | None = None) -> None:
        """`role` is "vlm", "reasoner" or "coder". `loaded` is a (model, tokenizer) that already holds its weights."""
        self.cfg = cfg
        self.role = role
        self.spec = getattr(cfg, role)
        self.loaded = loaded
        self.asked = 0
        self.computed = 0
        self.empty = 0
        self.cut = 0
        self.answered = False

    def __call__(self, chats: list[Chat], max_tokens: int, until: Until | None = None) -> list[str]:
        """A reply that ran into `max_tokens` is a `Cut`. The cache keeps one as bytes, and a whole one as text."""

        def compute(new: list[Chat]) -> list[Any]:
            replies = self.model(new, max_tokens, until)
            return [reply.encode() if isinstance(reply, Cut) else reply for reply in replies]

        replies = []
        for stored in self._cached(chats, f"{max_tokens} until {until.__name__}" if until else max_tokens, compute):
            is_cut = isinstance(stored, bytes)
            text = THOUGHTS.sub("", stored.decode() if is_cut else stored or "")
            replies.append(Cut(text) if is_cut else text)
            self.cut += is_cut
            self.empty += stored is None
            self.answered |= bool(text) or stored in ("", b"")
        if chats and not self.answered:
            raise UserError(
                f"{self.spec.url or self.spec.name} answers with no text in {max_tokens} tokens. If the model thinks "
                "before it replies, turn that off, or raise the setting that gives it that many."
            )
        return replies

    def odds(self, chats: list[Chat]) -> list[float | None]:
        """The log-prob that each reply begins with yes, less that of no. None where a server gives no log-probs."""
        return self._cached(chats, "odds", lambda new: self.model.odds(new))

    def logprobs(self, chats: list[Chat]) -> list[float]:
        """Of each chat's last message, as a local LLM's whole reply to the rest."""
        return self._cached(chats, "logprob", lambda new: list(map(self.model.logprob, new)))

    def _cached(self, chats: list[Chat], kind: int | str, compute: Callable[[list[Chat]], list[Any]]) -> list[Any]:
        chats = _with_digests(chats)

        def compute_missing(missing: list[int]) -> list[Any]:
            self.computed += len(missing)
            return compute([chats[i] for i in missing])

        self.asked += len(chats)
        keys = [[self.identity, kind, [(m["role"], m["content"], m.get("digest")) for m in chat]] for chat in chats]
        return self.cache.fetch(keys, compute_missing) if chats else []

    def __str__(self) -> str:
        hits = self.asked - self.computed
        nulls = f", {self.empty} replies were null" if self.empty else ""
        cut = f", {self.cut} replies ran to their token limit" if self.cut else ""
        return f"{self.role} cache hits: {hits} of {self.asked} ({hits / max(self.asked, 1):.0%}){nulls}{cut}"

    @cached_property
    def cache(self) -> Cache:
        """Nothing says when the weights behind a server change, so its replies last only as long as this process."""
        return Cache(None if self.spec.url else self.cfg.cache)

    @cached_property
    def about(self) -> dict[str, Any]:
        """What a result records of this model. An unknown model or a dead server is named here, before any work."""
        if self.spec.url:
            picture = {"image": Image.new("RGB", (64, 64))} if self.role == "vlm" else {}
            greeting = [{"role": "user", "content": "Hello."} | picture]
            return {"name": self.spec.name, "served": self.model.identify(greeting)}
        from core.models import loading

        is_policy = self.spec.name == self.cfg.policy.name
        return loading.about(self.spec.name, self.spec.dtype, self.cfg.device, trained=is_policy)

    @cached_property
    def identity(self) -> list[str]:
        """The part of a key in the cache that says whose reply it is."""
        if self.spec.url:
            return []
        about = self.about
        tiles = [f"{self.spec.tiles} tiles"] if self.spec.get("tiles", 1) > 1 else []
        return [about["name"], about["revision"], self.spec.dtype, f"torch.{about['dtype']}", about["device"], *tiles]

    @cached_property
    def model(self) -> Any:
        if self.spec.url:
            from core.models.served import Served

            return Served(self.spec.name, self.spec.url, self.spec.key_env, **self.cfg.served)
        from core.models import loading, local

        if self.loaded:
            return local.LocalLLM(*self.loaded, self.cfg.batch)
        if self.role != "vlm":
            return local.LocalLLM(*loading.frozen(self.about), self.cfg.batch)
        model, processor = loading.frozen(self.about, vision=True, tiles=self.spec.tiles)
        return local.LocalVLM(model, processor, 3 * self.cfg.batch, self.cache, self.identity)  # 3 questions a frame


def _with_digests(chats: list[Chat]) -> list[Chat]:
    """A last message with an image gains the `digest` of its pixels. Only one image is in memory at a time."""
    paths = {chat[-1]["image"] for chat in chats if "image" in chat[-1]}
    digests = {path: {"digest": images.digest(images.read(path))} for path in paths}
    return [[*chat[:-1], chat[-1] | digests.get(chat[-1].get("image"), {})] for chat in chats]
