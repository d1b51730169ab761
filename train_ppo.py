"""PPO on the LoRA policy, with perception live in the rollout (equation 7).

The policy is the softmax of the scores over the candidates. Each update plays whole games, so the
rollout also measures the weights that played it; ppo/ keeps the trained weights that won most, or the last.

    python train_ppo.py                 bc/ -> ppo/, ppo_log.jsonl
    python train_ppo.py ppo.init=none   from a new adapter
"""

import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.run import Run, fingerprint, progress, say

if __name__ == "__main__":
    Run(__doc__)  # --help and a mistyped setting are answered before torch loads

import torch
from torch import Tensor

import dqa
import policy
from agent import Agent, Choice
from core import adapters, estimate, play, shards, stats
from core.config import Config
from core.errors import UserError


@dataclass
class Sample:
    choice: Choice
    taken: int = 0
    logprob: float = 0.0
    value: float = 0.0
    advantage: float = 0.0
    target: float = 0.0  # what the value should have been


@dataclass
class ActorCritic:
    agent: Agent
    value_head: policy.ValueHead

    def observe(self, episodes: list[play.Episode]) -> list[list[Sample]]:
        """Each episode's present step, in groups of one forward pass."""
        samples, size = [Sample(choice) for choice in self.agent.observe(episodes)], self.agent.batch
        return [samples[i : i + size] for i in range(0, len(samples), size)]

    def forward(self, group: list[Sample], value_moves_policy: bool = False) -> tuple[list[Tensor], Tensor]:
        """Log-probs over each sample's candidates, and its value."""
        scores, states = self.agent.scores([sample.choice for sample in group], states=True)
        return [s.log_softmax(0) for s in scores], self.value_head(states if value_moves_policy else states.detach())


def gae(rewards: list[float], values: list[float], last_value: float, gamma: float, lam: float) -> list[float]:
    """Advantages of one episode. `last_value` is 0 after a true ending, and the last state's value after a time-out."""
    advantages, advantage = [], 0.0
    for reward, value, following in reversed(list(zip(rewards, values, [*values[1:], last_value], strict=False))):
        advantage = reward + gamma * following - value + gamma * lam * advantage
        advantages.append(advantage)
    return advantages[::-1]


def shaped(episode: play.Episode, ppo: Config) -> list[float]:
    """Each step's reward. A subgoal that is undone is paid back, so going round in circles earns nothing."""
    met = [step.get("truth", {}).get("subgoals", 0) for step in [*episode.steps, episode.now]]
    rewards, tried = [], [(step["action"], max(met[: t + 1])) for t, step in enumerate(episode.steps)]
    for t, step in enumerate(episode.steps):
        cost = ppo.failure_cost * (not step["worked"]) + ppo.repeat_cost * (tried[t] in tried[:t])
        rewards.append(step["reward"] + ppo.subgoal_reward * (met[t + 1] - met[t]) - cost)
    return rewards


@torch.no_grad()
def rollout(
    actor: ActorCritic, envs: list[Any], tasks: list[str], ppo: Config, rng: random.Random
) -> tuple[list[list[Sample]], list[play.Episode]]:
    """Samples stay in the groups that scored them, so the first ratio is 1 even where padding moves bfloat16."""
    groups: list[list[Sample]] = []

    def act(episodes: list[play.Episode]) -> list[str]:
        new = actor.observe(episodes)
        for group in new:
            for sample, logprobs, value in zip(group, *actor.forward(group), strict=True):
                sample.taken = rng.choices(range(len(logprobs)), logprobs.exp().tolist())[0]
                sample.logprob, sample.value = logprobs[sample.taken].item(), value.item()
        groups.extend(new)
        actions = []
        for episode, sample in zip(episodes, (sample for group in new for sample in group), strict=True):
            episode.notes.setdefault("trail", []).append(sample)
            actions.append(episode.now["candidates"][sample.taken])
        bar.update(len(episodes))
        return actions

    with tempfile.TemporaryDirectory() as frames, progress("rollout", None, "step", leave=False) as bar:
        episodes = list(play.play(envs, tasks, act, Path(frames)))
        cut = [episode for episode in episodes if episode.timed_out and not episode.won]
        last_values = [value.item() for group in actor.observe(cut) for value in actor.forward(group)[1]]
    for episode, value in zip(cut, last_values, strict=True):
        episode.notes["last_value"] = value

    for episode in episodes:
        trail = episode.notes.get("trail", [])
        rewards = shaped(episode, ppo) + [0.0] * (len(trail) - len(episode.steps))  # a crash
        values, last_value = [sample.value for sample in trail], episode.notes.get("last_value", 0.0)
        for sample, advantage in zip(trail, gae(rewards, values, last_value, ppo.gamma, ppo.gae_lambda), strict=True):
            sample.advantage, sample.target = advantage, advantage + sample.value
    return groups, episodes


def improve(
    actor: ActorCritic,
    state: adapters.Progress,
    groups: list[list[Sample]],
    ppo: Config,
    warm: bool,
    rng: random.Random,
) -> dict[str, float]:
    """The clipped update. Returns its diagnostics."""
    b_advantages, b_targets = torch.tensor([(s.advantage, s.target) for group in groups for s in group]).T
    # The floor keeps a rollout with no reward from having its noise blown up to a full-sized signal.
    mean, std = b_advantages.mean().item() * ppo.centre, max(b_advantages.std(correction=0).item(), 0.01)
    groups = [group for group in groups if any(abs(s.advantage) >= ppo.min_advantage for s in group)] or groups[:1]
    size, minibatches = max(1, ppo.minibatch // actor.agent.batch), []
    for _ in range(ppo.epochs):
        order = rng.sample(groups, len(groups))
        minibatches += [order[i : i + size] for i in range(0, len(order), size)]

    rows = []
    for minibatch in minibatches:
        count, parts = sum(map(len, minibatch)), []
        for group in minibatch:
            distributions, values = actor.forward(group, value_moves_policy=warm)
            logprobs = torch.stack([d[sample.taken] for d, sample in zip(distributions, group, strict=True)])
            entropy = torch.stack([-(d.exp() * d).sum() for d in distributions])
            old, advantages, targets = values.new_tensor([(s.logprob, s.advantage, s.target) for s in group]).T
            advantages, ratio = (advantages - mean) / std, (logprobs - old).exp()

            policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages)
            value_loss = (values - targets) ** 2
            loss = policy_loss + ppo.value_weight * value_loss - ppo.entropy_weight * entropy
            (loss.sum() / count).backward()
            kl, drift = ratio - 1 - (logprobs - old), (ratio - 1).abs()
            parts.append(
                torch.stack([policy_loss, value_loss, entropy, kl, (drift > ppo.clip).float(), drift]).detach()
            )
        rows.append(torch.cat(parts, dim=1))  # [6, samples]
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


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    if shards.WORLD > 1:
        raise UserError("PPO runs on one device. Start it with python, not torchrun.")
    run.follow("scenes.jsonl", free=("alfworld.max_steps", "r2r.max_steps"))
    cfg, ppo, target = run.cfg, run.cfg.ppo, run.folder / "ppo"
    start = {"none": None, "bc": run.folder / "bc"}.get(ppo.init, Path(ppo.init).expanduser())
    if start and (changes := run.adopt(adapters.card(start))):
        raise UserError(f"{start} was trained otherwise: {'; '.join(changes)}. Drop those settings, or ppo.init=none.")

    envs = play.make_envs(cfg, ppo.episodes)
    tasks = play.sample(envs[0], "train", None, cfg.data_seed)
    say(f"train_ppo: from {start or 'a new adapter'}, on the {play.source(envs[0], 'train')}")
    games, steps = (ppo.updates + 1) * ppo.episodes, ppo.episodes * getattr(envs[0], "max_steps", 50)
    played = (ppo.updates + 1) * steps
    perceived = played / 2 * play.has_images(envs[0])
    estimate.announce(cfg, games, perceived, scored=played, trained=ppo.updates * ppo.epochs * steps)
    run.begin("ppo", games=fingerprint(tasks), start=start and fingerprint([start / adapters.WEIGHTS]))

    agent = Agent.load(cfg, start, trained=True)
    actor = ActorCritic(agent, policy.ValueHead(agent.model))
    lora = [parameter for parameter in agent.model.parameters() if parameter.requires_grad]
    head = {"params": list(actor.value_head.parameters()), "lr": ppo.value_lr}
    # At Adam's usual eps, the entropy bonus alone would take full-sized steps in a rollout with no reward.
    optimizer = torch.optim.AdamW([{"params": lora}, head], ppo.lr, eps=1e-5, weight_decay=0)
    state = adapters.Progress(run.folder, "ppo", optimizer)
    first, best = state.counters.get("update", 0), state.counters.get("best", {})
    random.Random(cfg.seed).shuffle(tasks)

    with progress("ppo", ppo.updates + 1, "rollout", first) as bar:
        for update in range(first, ppo.updates + 1):  # the last rollout only measures the final weights
            rng = random.Random(f"{cfg.seed} {update}")
            chosen = [tasks[(update * ppo.episodes + i) % len(tasks)] for i in range(ppo.episodes)]
            groups, episodes = rollout(actor, envs, chosen, ppo, rng)
            if not groups:
                raise UserError(f"no game could be played ({episodes[0].error}). Mend the environment.")
            outcomes = [play.outcome(episode) for episode in episodes]
            result = {"update": update} | stats.summary(outcomes)
            if update and (not best or ppo.keep == "last" or result["success_rate"] >= best["success_rate"]):
                best = result
                adapters.save(agent.model, target, cfg, stage="ppo", training=result)

            row = result | {"per_task": stats.by_type(outcomes), "dqa": dqa.tally(s for e in episodes for s in e.steps)}
            if update < ppo.updates:
                optimizer.param_groups[0]["lr"] = row["lr"] = ppo.lr * (1 - ppo.anneal * update / ppo.updates)
                row |= improve(actor, state, groups, ppo, update >= ppo.value_warmup, rng)
            state.log(**row)
            state.save(update=update + 1, best=best)
            say(f"after {update} updates: won {stats.rate(result).strip()}")
            bar.update()

    agent.perception.report()
    say(f"The {ppo.keep} adapter, from after {best['update']} updates, is in {target}")


if __name__ == "__main__":
    main()
