"""What a long command says before it starts. How long it will take comes from its progress bar, which measures."""

import time

import torch

from core.models import loading
from core.runs.config import USES_LLM, USES_VLM, Config
from core.models.loading import size
from core.runs.run import say

__all__ = ["announce", "flops", "size"]


def flops(device: torch.device) -> float:
    """Of one large product."""
    x = torch.ones(1024, 1024, device=device, dtype=loading.pick_dtype("auto", device))
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        (x @ x).sum().item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)


def announce(cfg: Config, games: int = 0, perceived: float = 0, scored: float = 0, trained: float = 0) -> None:
    """Name any unknown model before the work begins. The VLM and the reasoner count if any steps are `perceived`."""
    if perceived and cfg.perception in USES_VLM and not cfg.vlm.url:
        loading.version(cfg.vlm.name)
    if perceived and cfg.perception in USES_LLM and not cfg.reasoner.url:
        loading.version(cfg.reasoner.name)
    loading.version(cfg.policy.name)
    device = loading.pick_device(cfg.device)
    say(f"Running on the {device.type}. Each bar shows the time left at its own pace. Stop any time: it resumes.")
