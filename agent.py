"""The whole agent (algorithm 1): it perceives a step, writes the decision prompt and scores the candidates.

Both trainers, evaluation and your own program go through this one class, so they cannot drift apart.

    agent = Agent.pretrained()
    decision = agent.act("put a mug in cabinet", "frame.png", ["take mug", "go to shelf 1"])
"""

import os
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import policy
from core import images
from core.errors import UserError
from core.models import hub, loading, lora, packed
from core.runs import adapters, config, records, shipped
from core.runs.config import Config
from core.runs.play import Episode
from dqa import Perception
from policy import Choice, Step
from variants import monolithic

__all__ = ["Agent", "Choice", "Decision", "models_of", "prompt_of"]


@dataclass(frozen=True)
class Decision:
    action: str
    probabilities: dict[str, float]  # of each candidate
    description: str  # what the VLM said of the image before it was asked anything
    qa: list[dict[str, str]]  # each "question", with its "answer"
    scene: str  # what the policy read


class Agent(policy.Policy):
    def __init__(self, cfg: Config, model: Any, tokenizer: Any) -> None:
        """With perception=pixels the policy is the VLM, and its processor comes in place of a tokenizer."""
        self.processor = tokenizer if cfg.perception == "pixels" else None
        super().__init__(
            model,
            tokenizer.tokenizer if self.processor else tokenizer,
            prompt=prompt_of(cfg),
            scoring=cfg.policy.scoring,
            batch=cfg.policy.batch,
        )
        self.cfg = cfg
        self.perception = Perception(cfg, (model, tokenizer))
        self.history: list[Step] = []  # of `act`

    # For your own program

    @classmethod
    def pretrained(cls, folder: str | Path | None = None, settings: Sequence[str] = ()) -> "Agent":
        """The adapter in a folder or under a hub id, or the shipped one. `settings` are such as ["device=cpu"]."""
        layers = config.Layers(settings)
        adapter = hub.adapter_folder(folder or shipped.agent("alfworld", layers.given) or "")
        cfg = layers.resolve(layers.adoptable(adapters.card(adapter)["settings"]))
        return cls.build(cfg, adapter, trained=False)

    def save(self, folder: str | Path, **card: Any) -> None:
        """Its card also says how it perceives."""
        super().save(folder, env=self.cfg.env, settings=self.cfg.shaping(*adapters.ON_A_CARD), **card)

    @torch.no_grad()
    def act(self, goal: str, image: Any, candidates: Sequence[str], worked: bool = True) -> Decision:
        """The likeliest candidate, and how it came to it. `worked` says whether its last action took effect."""
        if isinstance(candidates, str) or not candidates:
            raise ValueError("give the candidates as a list of one or more actions")
        if fault := records.unfit(goal, list(candidates)):
            raise ValueError(f"this step has {fault}")
        if self.history:
            self.history[-1]["worked"] = worked
        view: dict[str, Any] = {"name": "front", "image": images.store(images.read(image), Path(self._frames.name))}
        (step,) = self.perceive([{"goal": goal, "views": [view], "candidates": list(dict.fromkeys(candidates))}])

        choice = self.choice(step, self.history)
        (scores,), _ = self.scores([choice])
        action = choice.candidates[scores.argmax()]
        self.history.append(step | {"action": action})

        (view,) = step["views"]
        probabilities = dict(zip(choice.candidates, scores.softmax(0).tolist(), strict=True))
        return Decision(action, probabilities, view.get("description", ""), view.get("qa", []), view["scene"])

    def reset(self) -> None:
        """Forget the history, for a new episode."""
        self.history = []
        vars(self).pop("_frames", None)

    @cached_property
    def _frames(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()

    # For the stages

    @classmethod
    def build(cls, cfg: Config, adapter: Path | None, trained: bool) -> "Agent":
        return cls(cfg, *load_model(cfg, adapter, trained))

    def with_weights(self, weights: Sequence[Tensor]) -> AbstractContextManager[None]:
        return policy.with_weights(self.model, weights)

    def perceive(self, steps: Sequence[Step]) -> list[Step]:
        return self.perception(steps)

    def choice(self, step: Step, past: Sequence[Step]) -> Choice:
        frames = tuple(view["image"] for view in step["views"]) if self.processor else ()
        return replace(super().choice(step, past), frames=frames)

    def summed_logprobs(self, choices: Sequence[Choice], states: bool) -> tuple[list[Tensor], Tensor]:
        with lora.checkpointed(self.model):
            if not self.processor:
                return super().summed_logprobs(choices, states)
            rows = []
            for choice in choices:
                actions = self.prompt.worded(choice)
                rows.append(
                    monolithic.scores_and_state(self.model, self.processor, choice.prompt, actions, choice.frames)
                )
            return [scores for scores, _ in rows], torch.stack([state for _, state in rows])

    def observe(self, episodes: list[Episode]) -> list[Choice]:
        """Perceive each episode's present step, in place."""
        for episode, step in zip(episodes, self.perceive([episode.now for episode in episodes]), strict=True):
            episode.now = step
        return [self.choice(episode.now, episode.steps) for episode in episodes]

    @torch.no_grad()
    def best_actions(self, episodes: list[Episode]) -> list[str]:
        """Also records the `prompt` and `probabilities`. An agent that is stuck scores the same choice only once."""
        pairs = list(zip(episodes, self.observe(episodes), strict=True))
        new = [(episode, choice) for episode, choice in pairs if choice not in episode.notes]
        new.sort(key=lambda pair: unread(*pair))  # a pass pads its rows to the longest
        for start in range(0, len(new), self.batch):
            batch = new[start : start + self.batch]
            scores, _ = self.scores([choice for _, choice in batch])
            for (episode, choice), logits in zip(batch, scores, strict=True):
                episode.notes[choice] = logits.softmax(0).cpu()

        actions = []
        for episode, choice in pairs:
            probabilities = episode.notes[choice]
            episode.now["probabilities"] = [round(p, 4) for p in probabilities.tolist()]
            episode.now["prompt"] = choice.prompt
            actions.append(choice.candidates[probabilities.argmax()])
        return actions


def unread(episode: Episode, choice: Choice) -> int:
    """The characters of a prompt that its episode's last one lacks, and so no KV cache holds."""
    last = next(reversed(episode.notes), Choice("", ()))
    return len(choice.prompt) - len(os.path.commonprefix([choice.prompt, last.prompt]))


def prompt_of(cfg: Config) -> policy.Prompt:
    view = "" if cfg.perception == "blind" else cfg.policy.view  # a view's name may say that a way is open
    return cfg.policy.fill(policy.Prompt, template=cfg.policy.prompt, minor=tuple(cfg.policy.minor), view=view)


def models_of(cfg: Config, adapter: Path | None, has_images: bool) -> dict[str, Any]:
    """By role, what a result records of each model of the agent. None is loaded."""
    name = cfg.vlm.name if cfg.perception == "pixels" else cfg.policy.name
    base, pinned = hub.base_of(adapter) if adapter else ("", None)
    own = loading.about(name, cfg.policy.dtype, cfg.device, trained=True, pinned=pinned if base == name else None)
    return (Perception(cfg).models() if has_images else {}) | {"policy": own}


def load_model(cfg: Config, folder: Path | None, trained: bool) -> tuple[Any, Any]:
    """The policy's model and tokenizer, with the adapter in `folder` or a new one."""
    spec = cfg.policy
    about = models_of(cfg, folder, has_images=False)["policy"]
    model, tokenizer = loading.load(about, vision=cfg.perception == "pixels")
    if trained and spec.checkpointing:
        model.activation_checkpointing_enable()
    for layer in model.modules():
        if trained and hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False  # bitsandbytes' fast 4-bit CPU kernel passes no gradient back

    torch.manual_seed(cfg.seed)
    model = lora.load(model, folder, trainable=trained) if folder else with_new_lora(model, cfg)
    if hub.is_on_hub(about["name"]):
        model.active_peft_config.revision = about["revision"]  # saved with the adapter, which then keeps to it

    if spec.dtype == "auto" and lora.is_plain(model):
        needs_lora_off = about["name"] == cfg.reasoner.name or spec.scoring == "relative"
        if not trained and about["dtype"] == "float32" and not needs_lora_off:
            model = model.merge_and_unload()
        if about["packed"]:
            packed.pack(model, trained)
    return model.eval(), tokenizer


def with_new_lora(model: Any, cfg: Config) -> Any:
    """peft is content if any one target is found. The default ones are for many models, so may be absent."""
    spec = cfg.policy
    layers = [f".{name}" for name, _ in model.named_modules()]
    absent = [target for target in spec.lora_targets if not any(layer.endswith(f".{target}") for layer in layers)]
    mistyped = [target for target in absent if target not in config.defaults()["policy.lora_targets"]]
    options = {"exclude_modules": r".*\.(vis(ion|ual)\w*|connector)\..*"} if cfg.perception == "pixels" else {}
    try:
        if mistyped:
            raise ValueError(f"it has no layer called {' or '.join(mistyped)}")
        return policy.add_lora(model, spec.lora_rank, spec.lora_alpha, spec.lora_targets, **options)
    except (ValueError, RuntimeError) as error:
        cause = str(error)[:160]
        raise UserError(
            f"cannot put LoRA on {model.name_or_path} ({cause}). Set policy.lora_targets to its layers."
        ) from None
