"""Released names that have moved, or that the scripts have no more use for. Each still works from its old module.

Nothing imports this file until a program asks for such a name. It alone may import the scripts from core/.
"""

from __future__ import annotations

import math
import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core import config
from core.checkpoints import Checkpoint
from core.config import GAMES, POLICY, SCENES, SEEING, Config
from core.errors import UserError
from core.run import Run, Stage, progress

if TYPE_CHECKING:
    from torch import Tensor

    from agent import Agent
    from core.play import Episode
    from policy import ValueHead
    from train_ppo import Sample

HERE = "core.legacy"
MOVED = {  # old module -> old name -> (module, name)
    "core.play": {
        "make_env": ("make_env", "make_env"),
        "make_envs": ("make_env", "make_envs"),
        "play": ("collect", "played"),
    },
    "core.adapters": {"load": ("agent", "load_model"), "Progress": (HERE, "Progress")},
    "core.run": {
        **{name: ("core.config", name) for name in ("RULES", "R2R_RULES", "GAMES", "SEEING", "SCENES", "POLICY")},
        "MODEL": ("core.config", "MODEL"),
        "STAGES": (HERE, "STAGES"),
        "OUTPUTS": (HERE, "OUTPUTS"),
    },
    "perceive": {"Perception": ("dqa", "Perception"), "convert": (HERE, "convert")},
}


def find(module: str, name: str) -> Any:
    """For a module's `__getattr__`."""
    if name not in MOVED[module]:
        raise AttributeError(f"module '{module}' has no attribute '{name}'")
    home, new_name = MOVED[module][name]
    return getattr(__import__(home, fromlist=[new_name]), new_name)


# Stages by name

STAGES = {
    "collect": ("demos.jsonl", (*GAMES, "collect")),
    "perceive": ("described.jsonl", SEEING),
    "dqa": ("scenes.jsonl", SCENES),
    "bc": ("bc", (*POLICY, "seed", "bc")),
    "ppo": ("ppo", (*GAMES, *SCENES, *POLICY, "seed", "ppo")),
    "evaluate": ("metrics.json", (*GAMES, *SCENES, *POLICY, "seed", "eval")),
    "quest": ("quest.jsonl", (*GAMES, "quest")),
    "eqa": (
        "metrics.json",
        (*SEEING, "data_seed", "coder.name", "coder.dtype", "stream", "sandbox", "baselines", "eqa"),
    ),
}
OUTPUTS = [output for output, _ in STAGES.values()]


def stage_called(name: str) -> Stage:
    _, settings = STAGES[name]
    return Stage(name, settings, config.stored("outputs")[name])


def convert(run: Run, stage: str, source: Path) -> None:
    """Run `stage`, "perceive" or "dqa", over a file of steps."""
    import dqa
    import perceive

    (dqa if stage == "dqa" else perceive).main(run, source)


# Behaviour cloning, one cycle at a time


def fit(agent: Agent, state: Any, cfg: Config, epochs: list[list[Any]], round_: int) -> None:
    """One cycle of the learning rate over these epochs, each already shuffled. It skips what `state` has done."""
    import train_bc

    settings = cfg.bc.fill(train_bc.Settings)
    if round_:
        settings = replace(settings, lr=cfg.bc.round_lr)
    done = state.counters.get("update", 0) if state.counters.get("round", 0) == round_ else 0
    last = sum(math.ceil(len(epoch) / settings.batch) for epoch in epochs)
    try:
        singly = [train_bc.lessons(epoch, transcripts=False) for epoch in epochs]
        for figures in train_bc.train_on(agent, singly, settings, state.optimizer, done):
            state.log(round=round_, **figures)
            if figures["update"] % cfg.bc.save_every == 0 or figures["update"] == last:
                state.save(round=round_, update=figures["update"])
    except FloatingPointError as error:
        raise UserError(f"{error}; nothing was saved since. Start afresh with a lower lr.") from None


# PPO over groups of samples. benchmarks/ppo.py measures today's loop against this one.


@dataclass
class ActorCritic:
    agent: Agent
    value_head: ValueHead

    def observe(self, episodes: list[Episode]) -> list[list[Sample]]:
        """Each episode's present step, in groups of one forward pass."""
        from train_ppo import Sample, batches

        return batches([Sample(choice) for choice in self.agent.observe(episodes)], self.agent.batch)

    def forward(self, group: list[Sample], value_moves_policy: bool = False) -> tuple[list[Tensor], Tensor]:
        """Log-probs over each sample's candidates, and its value."""
        scores, states = self.agent.scores([sample.choice for sample in group], states=True)
        values = self.value_head(states if value_moves_policy else states.detach())
        return [logits.log_softmax(0) for logits in scores], values


def shaped(episode: Episode, ppo: Config) -> list[float]:
    """Each step's reward. A subgoal that is undone is paid back, so going round in circles earns nothing."""
    met = [step.get("truth", {}).get("subgoals", 0) for step in [*episode.steps, episode.now]]
    tried = [(step["action"], max(met[: t + 1])) for t, step in enumerate(episode.steps)]
    rewards = []
    for t, step in enumerate(episode.steps):
        cost = ppo.failure_cost * (not step["worked"]) + ppo.repeat_cost * (tried[t] in tried[:t])
        rewards.append(step["reward"] + ppo.subgoal_reward * (met[t + 1] - met[t]) - cost)
    return rewards


def rollout(
    actor: ActorCritic, envs: list[Any], tasks: list[str], ppo: Config, rng: random.Random
) -> tuple[list[list[Sample]], list[Episode]]:
    """Samples stay in the groups that scored them."""
    import torch

    from collect import played
    from train_ppo import gae

    groups: list[list[Sample]] = []

    def act(episodes: list[Episode]) -> list[str]:
        new = actor.observe(episodes)
        for group in new:
            for sample, logprobs, value in zip(group, *actor.forward(group), strict=True):
                sample.taken = rng.choices(range(len(logprobs)), logprobs.exp().tolist())[0]
                sample.logprob = logprobs[sample.taken].item()
                sample.value = value.item()
        groups.extend(new)
        actions = []
        for episode, sample in zip(episodes, (sample for group in new for sample in group), strict=True):
            episode.notes.setdefault("trail", []).append(sample)
            actions.append(episode.now["candidates"][sample.taken])
        bar.update(len(episodes))
        return actions

    with torch.no_grad(), tempfile.TemporaryDirectory() as frames, progress("rollout", None, "step", 0, False) as bar:
        episodes = list(played(envs, tasks, act, Path(frames)))
        cut = [episode for episode in episodes if episode.timed_out and not episode.won]
        last_values = [value.item() for group in actor.observe(cut) for value in actor.forward(group)[1]]
    for episode, value in zip(cut, last_values, strict=True):
        episode.notes["last_value"] = value

    for episode in episodes:
        trail = episode.notes.get("trail", [])
        rewards = shaped(episode, ppo) + [0.0] * (len(trail) - len(episode.steps))  # a crash
        values = [sample.value for sample in trail]
        advantages = gae(rewards, values, episode.notes.get("last_value", 0.0), ppo.gamma, ppo.gae_lambda)
        for sample, advantage in zip(trail, advantages, strict=True):
            sample.advantage = advantage
            sample.target = advantage + sample.value
    return groups, episodes


def improve(
    actor: ActorCritic, state: Any, groups: list[list[Sample]], ppo: Config, warm: bool, rng: random.Random
) -> dict[str, float]:
    """The clipped update. Returns its diagnostics."""
    import torch

    from train_ppo import batches

    b_advantages, b_targets = torch.tensor([(s.advantage, s.target) for group in groups for s in group]).T
    mean = b_advantages.mean().item() if ppo.centre else 0.0
    std = max(b_advantages.std(correction=0).item(), 0.01)
    groups = [group for group in groups if any(abs(s.advantage) >= ppo.min_advantage for s in group)] or groups[:1]
    minibatches = []
    for _ in range(ppo.epochs):
        minibatches += batches(rng.sample(groups, len(groups)), max(1, ppo.minibatch // actor.agent.batch))

    rows = []
    for minibatch in minibatches:
        parts = []
        for group in minibatch:
            distributions, values = actor.forward(group, value_moves_policy=warm)
            logprobs = torch.stack([d[sample.taken] for d, sample in zip(distributions, group, strict=True)])
            entropy = torch.stack([-(d.exp() * d).sum() for d in distributions])
            old, advantages, targets = values.new_tensor([(s.logprob, s.advantage, s.target) for s in group]).T
            advantages = (advantages - mean) / std
            ratio = (logprobs - old).exp()

            policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages)
            value_loss = (values - targets) ** 2
            loss = policy_loss + ppo.value_weight * value_loss - ppo.entropy_weight * entropy
            (loss.sum() / sum(map(len, minibatch))).backward()
            kl = ratio - 1 - (logprobs - old)
            drift = (ratio - 1).abs()
            parts.append(torch.stack([policy_loss, value_loss, entropy, kl, (drift > ppo.clip).float(), drift]))
        rows.append(torch.cat(parts, dim=1).detach())  # [6, samples]
        if rows[-1][3].mean() > ppo.target_kl:
            state.optimizer.zero_grad()
            break
        state.step(ppo.max_grad_norm)

    names = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
    variance = b_targets.var(correction=0).item()
    return dict(zip(names, torch.cat(rows, dim=1).mean(1).tolist(), strict=False)) | {
        "first_ratio_error": rows[0][5].max().item(),
        "explained_variance": 1 - b_advantages.var(correction=0).item() / variance if variance else 0.0,
        "minibatches": len(rows),
    }


class Progress(Checkpoint):
    def step(self, max_grad_norm: float) -> float:
        """Clip, update and clear. Returns the gradient's norm."""
        import torch

        norm = torch.nn.utils.clip_grad_norm_(self.parameters, max_grad_norm).item()
        if not math.isfinite(norm):
            raise UserError("the loss is no longer finite; nothing was saved since. Start afresh with a lower lr.")
        self.optimizer.step()
        self.optimizer.zero_grad()
        return norm
