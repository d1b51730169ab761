"""How long a command will take, roughly: the arithmetic that its models need, over what this device does."""

import os
import time

import torch
import transformers

from core import models
from core.config import USES_LLM, USES_VLM, Config
from core.run import say
from core.shards import WORLD

STEPS_PER_GAME = 10  # the expert's; a policy is taken to use all the steps it may
NEW_FRAMES = 0.7  # the share of the expert's steps whose frame or goal the cache has not met; a policy has half that
EFFICIENCY = 0.5  # of a whole model against one large product, on a CPU


def size(name: str) -> tuple[float, float]:
    """Parameters of the text and vision layers, from the config alone. An unknown model is named here, early."""
    models.version(name)
    try:
        config = transformers.AutoConfig.from_pretrained(os.path.expanduser(name), trust_remote_code=False)
    except (OSError, ValueError):
        return 0, 0  # loading it will say why
    text, vision = (
        12 * getattr(part, "num_hidden_layers", 0) * getattr(part, "hidden_size", 0) ** 2
        for part in (config.get_text_config(), getattr(config, "vision_config", None))
    )
    return text, vision


def flops(device: torch.device) -> float:
    x = torch.ones(1024, 1024, device=device, dtype=models.pick_dtype("auto", device))
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        (x @ x).sum().item()
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)


def announce(cfg: Config, games: int = 0, perceived: float = 0, scored: float = 0, trained: float = 0) -> None:
    """The last three count steps. A forward pass costs twice the parameters for each token."""
    seeing = 0.0
    if perceived and cfg.perception in USES_VLM and not cfg.vlm.url:
        text, vision = size(cfg.vlm.name)
        seeing += 2 * (1300 * vision + 200 * text)
    if perceived and cfg.perception in USES_LLM and not cfg.reasoner.url:
        seeing += 2 * 300 * size(cfg.reasoner.name)[0]
    deciding = 2 * (160 if cfg.policy.memory else 600) * size(cfg.policy.name)[0]
    if cfg.perception == "pixels":  # a pass for each of about 25 actions
        text, vision = size(cfg.vlm.name)
        deciding = 2 * (1300 * vision + 25 * 200 * text)
    device = models.pick_device(cfg.device)
    work = NEW_FRAMES * perceived * seeing + (scored + 2.2 * trained) * deciding
    minutes = 1 + (games + work / flops(device) / EFFICIENCY) / WORLD / 60  # the first loads the models
    duration = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{minutes:.0f} min"
    say(f"Expect about {duration} on this {device.type}, less for what is cached or done. Stop any time: it resumes.")
