"""The whole agent: it perceives a step, writes the decision prompt and scores the candidates.

Both trainers and evaluation go through this one class, so they cannot drift apart.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

import monolithic
import policy
from core import adapters
from core.config import Config
from core.play import Episode
from core.records import Step
from perceive import Perception


class Choice(NamedTuple):
    prompt: str
    candidates: tuple[str, ...]
    frames: tuple[str, ...] = ()  # only the monolithic policy gets any


def prompt_of(cfg: Config) -> policy.Prompt:
    return policy.Prompt(
        cfg.policy.prompt, cfg.policy.history, cfg.policy.memory, cfg.policy.max_tokens, cfg.policy.done
    )


class Agent:
    def __init__(self, cfg: Config, model: Any, tokenizer: Any) -> None:
        self.processor = tokenizer if cfg.perception == "pixels" else None
        self.model, self.batch = model, cfg.policy.batch
        self.tokenizer = tokenizer.tokenizer if self.processor else tokenizer
        self.prompt = prompt_of(cfg)
        self.perception = Perception(cfg, (model, tokenizer))

    @classmethod
    def load(cls, cfg: Config, adapter: Path | None, trained: bool) -> "Agent":
        return cls(cfg, *adapters.load(cfg, adapter, trained))

    def choice(self, step: Step, past: Sequence[Step]) -> Choice:
        """A state with no candidates can still be asked for its value."""
        frames = tuple(view["image"] for view in step["views"] if self.processor)
        return Choice(self.prompt(self.tokenizer, step, past), tuple(step["candidates"] or ["wait"]), frames)

    def observe(self, episodes: list[Episode]) -> list[Choice]:
        """Perceive each episode's present step, in place."""
        for episode, step in zip(episodes, self.perception([episode.now for episode in episodes]), strict=True):
            episode.now = step
        return [self.choice(episode.now, episode.steps) for episode in episodes]

    def scores(self, choices: Sequence[Choice], states: bool = False) -> tuple[list[Tensor], Tensor]:
        """Each candidate's summed log-prob and, if asked, each prompt's last hidden state, in one pass."""
        with adapters.checkpointed(self.model):
            if self.processor:
                rows = [monolithic.scores_and_state(self.model, self.processor, *choice) for choice in choices]
                return [scores for scores, _ in rows], torch.stack([state for _, state in rows])
            prompts, actions = zip(*(policy.encode(self.tokenizer, *choice[:2]) for choice in choices), strict=True)
            return policy.scores_and_states(self.model, prompts, actions, states)

    @torch.no_grad()
    def best_actions(self, episodes: list[Episode]) -> list[str]:
        """Also records the `probabilities`. An agent that is stuck meets the same choice again, and scores it once."""
        choices = list(zip(episodes, self.observe(episodes), strict=True))
        new = [(episode, choice) for episode, choice in choices if choice not in episode.notes]
        for i in range(0, len(new), self.batch):
            group = new[i : i + self.batch]
            for (episode, choice), scores in zip(group, self.scores([c for _, c in group])[0], strict=True):
                episode.notes[choice] = scores.softmax(0).cpu()
        for episode, choice in choices:
            episode.now["probabilities"] = [round(p, 4) for p in episode.notes[choice].tolist()]
        return [choice.candidates[episode.notes[choice].argmax()] for episode, choice in choices]
