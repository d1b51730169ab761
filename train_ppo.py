"""PPO on the LoRA policy (equation 7), with perception live in the rollout. train_bc.py (equation 6) gives its start.

Each update plays whole games, gives each step an advantage, and takes clipped gradient steps. To use it
in your own project, copy this file and policy.py. Only the script at the bottom needs the rest of ours.

    actor = policy.Policy(policy.add_lora(model), tokenizer, scoring="relative")
    for report in train_ppo.train(actor, [MyEnv() for _ in range(8)]):
        print(report)

An environment has `tasks("train")`, a list of ids, and `reset(task)` and `step(action)`, which return
    {"goal": text, "views": [{"description": text}], "candidates": [text, ...], "reward": 0.0, "won": False}
and set "lost" or "timed_out" when a game ends otherwise.

The paper's PPO is `advantage="critic", plays=1`, as in configs/paper.yaml. The defaults depart from it:
1. A task is played several times, and a step's advantage comes from comparing those plays, with no critic.
2. Steps that would give almost no gradient are skipped.
3. The learning rate warms up, and the policy may be held near its start by a KL penalty.
4. Held-back tasks are played greedily at intervals. The weights that win most are kept, even if they are the start's.
5. A new adapter has relative scores (see `policy.Policy`), so that it explores.
6. The scores may be divided by a temperature, so that a hesitant BC policy wins often enough to learn from.

    python train_ppo.py                 bc/ -> ppo/, ppo_log.jsonl
    python train_ppo.py ppo.init=none   from a new adapter
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from statistics import fmean, pstdev, pvariance
from tempfile import TemporaryDirectory
from typing import Any

if __name__ == "__main__":
    from core.runs.run import Run

    Run(__doc__)  # --help and a mistyped setting are answered before torch loads

import torch
from torch import Tensor
from torch.distributions import Categorical
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

import policy
from policy import Choice, Policy, Step

__all__ = ["Game", "Report", "Sample", "Settings", "TrainState", "gae", "main", "play", "train"]


@dataclass(frozen=True)
class Settings:
    updates: int = 24
    episodes: int = 16  # whole games played for one update
    plays: int = 4  # of each task among them
    max_steps: int = 0  # a game is cut off here; 0 leaves that to the environment
    temperature: float = 1.0  # divides the scores, in the rollout and in the update alike
    seed: int = 0

    advantage: str = "state"  # critic (the paper's, with GAE) | episode | state; see `estimate_advantages`
    gamma: float = 0.95
    gae_lambda: float = 0.95

    epochs: int = 1  # passes over a rollout
    minibatch: int = 16  # samples in one gradient step
    lr: float = 2e-4
    warmup: int = 2  # updates over which the learning rate rises
    anneal: bool = False  # lower it in a straight line to zero
    clip: float = 0.2  # epsilon of equation 7
    entropy_weight: float = 0.01
    kl_weight: float = 0.0  # of the exact KL from the starting policy
    target_kl: float = 0.1  # an update stops once it is this far from the policy that played
    max_grad_norm: float = 0.5
    certain: float = 0.95  # with no critic, a step whose action was likelier than this is skipped

    value_lr: float = 0.01
    value_weight: float = 0.5
    value_warmup: int = 1  # first updates, in which only the critic learns
    value_moves_policy: bool = False  # whether the critic's loss reaches the adapter

    validation_games: int = 32  # training tasks that are held back, a quarter at most
    validate_every: int = 8  # updates; 0 judges the weights by their rollouts instead, which is mostly luck
    keep: str = "best"  # best | last. With nothing to judge by, it is the last

    def __post_init__(self) -> None:
        if self.advantage not in ("critic", "episode", "state") or self.keep not in ("best", "last"):
            raise ValueError("advantage is critic, episode or state, and keep is best or last")


@dataclass
class Sample:
    """One decision in a rollout."""

    choice: Choice
    taken: int = 0  # which candidate
    logprob: float = 0.0  # log pi_old(a_t)
    value: float = 0.0  # V(s_t)
    advantage: float = 0.0  # A_t
    target: float = 0.0  # what the value should have been
    logprobs: Tensor = field(default_factory=lambda: torch.zeros(1))  # log pi_old of every candidate


@dataclass
class Game:
    task: str
    env: Any
    seen: Step  # the latest observation
    steps: list[Step] = field(default_factory=list)  # the earlier ones, each with its action and reward
    samples: list[Sample] = field(default_factory=list)  # one for each of those
    timed_out: bool = False
    last_value: float = 0.0  # of the last state after a time-out; a win or a loss has no future

    @property
    def ended(self) -> bool:
        """For good, and not merely for lack of time."""
        if self.seen["won"] or self.seen.get("lost"):
            return True
        return not self.seen["candidates"] and not self.seen.get("timed_out")


@dataclass
class Report:
    """How the weights fared after `update` updates, and the `figures` of the update that followed."""

    update: int
    success_rate: float  # of the rollout, which samples its actions
    validation_rate: float | None
    figures: dict[str, float]
    games: list[Game] = field(repr=False)
    validation: list[Game] = field(repr=False)


class TrainState:
    """All that training carries from one update to the next, besides the adapter. Restore it to resume."""

    def __init__(self, model: Any, settings: Settings) -> None:
        lora = policy.lora_parameters(model)
        self.critic = policy.ValueHead(model)
        head: dict[str, Any] = {"params": list(self.critic.parameters()), "lr": settings.value_lr}
        # At Adam's usual eps, the faintest gradient would take a full-sized step.
        self.optimizer = torch.optim.AdamW([{"params": lora}, head], lr=settings.lr, eps=1e-5, weight_decay=0)
        self.start = [parameter.detach().clone() for parameter in lora]
        self.update = 0
        self.best: list[Tensor] = []
        self.best_update = 0
        self.best_score: list[float] = []


# The loop


def train(
    actor: Policy,
    envs: Sequence[Any],
    settings: Settings | None = None,
    state: TrainState | None = None,
    reweigh: Callable[[list[Sample]], list[Sample]] | None = None,
) -> Iterator[Report]:
    """Trains `actor` in place, as it is iterated. When it ends, the actor has the weights that are kept."""
    settings = settings or Settings()
    state = state or TrainState(actor.model, settings)
    reweigh = reweigh or standardised
    tasks, held_back = split_tasks(envs[0].tasks("train"), settings)
    keeps_best = settings.keep == "best" and (held_back or not settings.validate_every)

    for update in range(state.update, settings.updates + 1):  # the last round only measures the final weights
        torch.manual_seed(settings.seed * 1_000_003 + update)  # so that a resumed run repeats an unbroken one
        is_last = update == settings.updates

        # Play, with each task several times in a row.
        turns = range(update * settings.episodes, (update + 1) * settings.episodes)
        chosen = [tasks[turn // settings.plays % len(tasks)] for turn in turns]
        games = play(actor, state.critic, envs, chosen, settings)

        # Validate these weights, and keep them if they are the best so far.
        validation = []
        if held_back and (is_last or update % settings.validate_every == 0):
            validation = play(actor, state.critic, envs, held_back, settings, greedy=True)
        evidence = validation if settings.validate_every else games
        score = merit(evidence, settings.gamma) if evidence else []
        if score > state.best_score or not keeps_best:  # lists compare item by item, and [] loses to any other
            state.best = [parameter.detach().clone() for parameter in policy.lora_parameters(actor.model)]
            state.best_update = update
            state.best_score = score

        # Learn from the rollout.
        figures = {}
        if not is_last:
            estimate_advantages(games, settings)
            figures = learn(actor, state, games, settings, reweigh)

        state.update = update + 1
        validation_rate = success_rate(validation) if validation else None
        yield Report(update, success_rate(games), validation_rate, figures, games, validation)

    for parameter, best in zip(policy.lora_parameters(actor.model), state.best, strict=False):
        parameter.data.copy_(best)


def split_tasks(tasks: Sequence[str], settings: Settings) -> tuple[list[str], list[str]]:
    """Those to train on, in this seed's order, and those to validate on, which are the same for every seed."""
    count = min(settings.validation_games, len(tasks) // 4) if settings.validate_every else 0
    held_back = random.Random("validation").sample(list(tasks), count)
    training = [task for task in tasks if task not in held_back]
    random.Random(settings.seed).shuffle(training)
    return training, held_back


def success_rate(games: list[Game]) -> float:
    return fmean(bool(game.seen["won"]) for game in games)


def merit(games: list[Game], gamma: float) -> list[float]:
    """More wins are better, and then a higher discounted return, which is to say quicker wins."""
    returns = [sum(gamma**t * step["reward"] for t, step in enumerate(game.steps)) for game in games]
    return [success_rate(games), fmean(returns)]


# The rollout


@torch.no_grad()
def play(
    actor: Policy,
    critic: policy.ValueHead,
    envs: Sequence[Any],
    tasks: Sequence[str],
    settings: Settings,
    greedy: bool = False,
) -> list[Game]:
    """Plays each task once, as many at a time as there are `envs`."""
    scored: dict[Choice, tuple[Tensor, float]] = {}  # the weights stand still, so a choice is scored only once
    waiting = list(tasks)
    games: list[Game] = []
    live: list[Game] = []

    # A KV cache rounds otherwise than the update will, so it is used where the old log-probs are unused or read again.
    prefixes = policy.Prefixes(len(envs)) if greedy or actor.batch > 1 else None
    with (
        actor.remembering(prefixes),
        ThreadPoolExecutor(len(envs)) as pool,
        tqdm(desc="rollout", unit="step", leave=False, disable=None) as bar,
    ):
        each: Any = pool.map if getattr(envs[0], "threaded", False) else map
        while live or waiting:
            # An environment whose game is over takes the next task at once.
            idle = [env for env in envs if not any(game.env is env for game in live)]
            starting = list(zip(waiting, idle, strict=False))
            waiting = waiting[len(starting) :]
            first_sights = each(lambda env, task: env.reset(task), idle, [task for task, _ in starting])
            for (task, env), seen in zip(starting, first_sights, strict=True):
                games.append(Game(task, env, seen))
                if not games[-1].ended:
                    live.append(games[-1])

            # Perceive, score the candidates, and sample one.
            perceive(actor, live)
            actions = []
            for game, (choice, logprobs, value) in zip(live, judge(actor, critic, live, scored), strict=True):
                logprobs = (logprobs / settings.temperature).log_softmax(0)
                taken = int(logprobs.argmax() if greedy else Categorical(logits=logprobs).sample())
                game.samples.append(Sample(choice, taken, logprobs[taken].item(), value, logprobs=logprobs))
                actions.append(choice.candidates[taken])

            # Act.
            observations = each(lambda game, action: game.env.step(action), live, actions)
            for game, action, seen in zip(live, actions, observations, strict=True):
                outcome = {"action": action, "reward": float(seen["reward"]), "worked": seen.get("worked", True)}
                game.steps.append(game.seen | outcome)
                game.seen = seen
                game.timed_out = bool(seen.get("timed_out")) or len(game.steps) == settings.max_steps
            bar.update(len(live))
            live = [game for game in live if not game.ended and not game.timed_out]

    # A game that only ran out of time had a future, whose worth the critic estimates.
    if settings.advantage == "critic" and not greedy:
        cut_off = [game for game in games if not game.ended]
        perceive(actor, cut_off)
        for game, (_, _, value) in zip(cut_off, judge(actor, critic, cut_off, scored), strict=True):
            game.last_value = value
    return games


def perceive(actor: Policy, games: list[Game]) -> None:
    """Equations 1 to 4: each game's latest observation gains its scene."""
    for game, perceived in zip(games, actor.perceive([game.seen for game in games]), strict=True):
        game.seen = perceived


def judge(
    actor: Policy, critic: policy.ValueHead, games: list[Game], scored: dict[Choice, tuple[Tensor, float]]
) -> list[tuple[Choice, Tensor, float]]:
    """Equation 5: each game's present choice, its log-probs [candidates] and its value. `scored` is a memo of them."""
    choices = [actor.choice(game.seen, game.steps) for game in games]
    new = [choice for choice in dict.fromkeys(choices) if choice not in scored]
    for batch in batches(new, actor.batch):
        scores, hidden = actor.scores(batch, states=True)
        for choice, logits, value in zip(batch, scores, critic(hidden), strict=True):
            scored[choice] = logits.log_softmax(0).cpu(), value.item()
    return [(choice, *scored[choice]) for choice in choices]


def batches(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


# The advantages


def estimate_advantages(games: list[Game], settings: Settings) -> None:
    """Gives each sample its A_t: how much better things went from there than a baseline expected.

    critic   the paper's: the baseline is the learned value function, with GAE
    episode  it is the mean return of the plays of the same task, and every step shares its game's advantage
    state    as in GiGPO: that, plus a step's return less the mean from wherever those plays saw the same scene
    """
    if settings.advantage == "critic":
        for game in games:
            rewards = [step["reward"] for step in game.steps]
            values = [sample.value for sample in game.samples]
            advantages = gae(rewards, values, game.last_value, settings.gamma, settings.gae_lambda)
            for sample, advantage in zip(game.samples, advantages, strict=True):
                sample.advantage = advantage
                sample.target = advantage + sample.value
        return

    by_task = defaultdict(list)  # each play's return, and all its samples
    by_scene = defaultdict(list)  # each visit's return from there on, and its one sample
    for game in filter(lambda game: game.steps, games):
        rewards = [step["reward"] for step in game.steps]
        returns = gae(rewards, [0.0] * len(rewards), 0.0, settings.gamma, lam=1.0)  # with no values: discounted sums
        by_task[game.task].append((returns[0], game.samples))
        for step, sample, earned in zip(game.steps, game.samples, returns, strict=True):
            views = tuple((view.get("name"), view["scene"]) for view in step["views"])
            sight = views, sample.choice.candidates, sample.choice.frames
            by_scene[game.task, sight].append((earned, [sample]))

    groups = list(by_task.values())
    if settings.advantage == "state":
        groups += by_scene.values()  # so each sample gets two terms
    for group in groups:
        baseline = fmean(earned for earned, _ in group)
        for earned, samples in group:
            for sample in samples:
                sample.advantage += earned - baseline


def gae(rewards: list[float], values: list[float], last_value: float, gamma: float, lam: float) -> list[float]:
    """Advantages of one episode. `last_value` is 0 after a true ending, and the last state's value after a time-out."""
    advantages = [0.0] * len(rewards)
    advantage = 0.0
    next_value = last_value
    for t in reversed(range(len(rewards))):
        delta = rewards[t] + gamma * next_value - values[t]
        advantage = delta + gamma * lam * advantage
        advantages[t] = advantage
        next_value = values[t]
    return advantages


def standardised(samples: list[Sample]) -> list[Sample]:
    """The constant keeps a rollout in which all went alike from having its noise blown up to a full-sized signal."""
    advantages = [sample.advantage for sample in samples]
    mean = fmean(advantages)
    scale = pstdev(advantages) + 0.05
    for sample in samples:
        sample.advantage = (sample.advantage - mean) / scale
    return samples


# The update


def learn(
    actor: Policy,
    state: TrainState,
    games: list[Game],
    settings: Settings,
    reweigh: Callable[[list[Sample]], list[Sample]] = standardised,
) -> dict[str, float]:
    """Clipped gradient steps on one rollout. Returns their figures."""
    b_samples = [sample for game in games for sample in game.samples]  # b_ is the batch, and mb_ a minibatch
    figures = rollout_figures(games, b_samples, settings)
    figures["lr"] = learning_rate(state.update, settings)
    state.optimizer.param_groups[0]["lr"] = figures["lr"]

    # The policy stands still while a critic warms up, and after a rollout with no reward.
    uses_critic = settings.advantage == "critic"
    is_warming_up = uses_critic and state.update < settings.value_warmup
    has_reward = any(step["reward"] for game in games for step in game.steps)
    policy_learns = has_reward and not is_warming_up

    # Only a critic learns from plays that all went alike, or from an action so certain that its gradient vanishes.
    if not uses_critic:
        b_samples = [sample for sample in b_samples if abs(sample.advantage) > 1e-9]
    if b_samples:
        b_samples = reweigh(b_samples)
    if not uses_critic:
        b_samples = [sample for sample in b_samples if math.exp(sample.logprob) <= settings.certain]
    if not b_samples:
        return figures

    epochs = [shuffled_minibatches(b_samples, settings.minibatch) for _ in range(settings.epochs)]
    if actor.batch > 1:
        recompute_old_logprobs(actor, epochs[0], settings.temperature)
    start_logprobs = starting_logprobs(actor, state, b_samples, settings.temperature) if settings.kl_weight else {}

    measured: dict[str, list[float]] = defaultdict(list)
    for mb_samples in chain(*epochs):
        # A minibatch may take several forward passes, whose gradients add up. n is the samples of one.
        for samples in passes(mb_samples, actor.batch):
            # `new` is pi_theta, over [n, candidates]. `hidden` is what the critic reads, [n, width].
            new, hidden = forward(actor, samples, settings.temperature)
            old = distribution([sample.logprobs for sample in samples], hidden.device)  # the policy that played
            taken = torch.tensor([sample.taken for sample in samples], device=hidden.device)  # [n]
            advantages = torch.tensor([sample.advantage for sample in samples], device=hidden.device)  # [n]

            # Equation 7, which is an objective to raise: the loss is its negative.
            ratio = (new.log_prob(taken) - old.log_prob(taken)).exp()  # r_t(theta) [n]
            unclipped = ratio * advantages
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantages
            policy_loss = -torch.min(unclipped, clipped)

            loss = policy_loss - settings.entropy_weight * new.entropy()
            if settings.kl_weight:
                start = distribution([start_logprobs[sample.choice] for sample in samples], hidden.device)
                loss = loss + settings.kl_weight * kl(new, start)

            if uses_critic:
                moves_policy = policy_learns and settings.value_moves_policy
                values = state.critic(hidden if moves_policy else hidden.detach())  # [n]
                value_loss = (values - values.new_tensor([sample.target for sample in samples])) ** 2
                critic_loss = settings.value_weight * value_loss
                loss = loss + critic_loss if policy_learns else critic_loss
                measured["value_loss"] += value_loss.tolist()

            (loss.sum() / len(mb_samples)).backward()
            measured["policy_loss"] += policy_loss.tolist()
            measured["approx_kl"] += kl(old, new).tolist()
            measured["drift"] += (ratio - 1).abs().tolist()

        # The guard: the exact KL on this minibatch, before its step is taken.
        if fmean(measured["approx_kl"][-len(mb_samples) :]) > settings.target_kl:
            state.optimizer.zero_grad()
            break

        parameters = [parameter for group in state.optimizer.param_groups for parameter in group["params"]]
        grad_norm = torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm)
        if not grad_norm.isfinite():
            raise FloatingPointError("the loss is no longer finite")
        state.optimizer.step()
        state.optimizer.zero_grad()
        figures["minibatches"] += 1

    drift = measured.pop("drift")
    figures["samples"] = len(drift)
    figures["first_ratio_error"] = max(drift[: len(epochs[0][0])])
    figures["clip_fraction"] = fmean(each > settings.clip for each in drift)
    return figures | {name: fmean(each) for name, each in measured.items()}


def forward(actor: Policy, samples: list[Sample], temperature: float = 1.0) -> tuple[Categorical, Tensor]:
    """The policy at each sample, and its prompt's last hidden state. Samples with equal choices share a row."""
    choices = list(dict.fromkeys(sample.choice for sample in samples))
    scores, hidden = actor.scores(choices, states=True)
    rows = [choices.index(sample.choice) for sample in samples]
    return distribution([scores[row] / temperature for row in rows], hidden.device), hidden[rows]


def distribution(logits: list[Tensor], device: torch.device) -> Categorical:
    """Over each sample's candidates. Where one has fewer than another, the rest have no chance."""
    padded = pad_sequence(logits, batch_first=True, padding_value=-1e9)  # [n, candidates]
    return Categorical(logits=padded.to(device), validate_args=False)


def kl(p: Categorical, q: Categorical) -> Tensor:
    """Exact, over all the candidates. torch's own is infinite wherever a chance rounds to zero. [n]"""
    return (p.probs * (p.logits - q.logits)).sum(-1)


def learning_rate(update: int, settings: Settings) -> float:
    lr = settings.lr * min(1, (update + 1) / (settings.warmup + 1))
    if settings.anneal:
        lr *= 1 - update / settings.updates
    return lr


def shuffled_minibatches(samples: list[Sample], size: int) -> list[list[Sample]]:
    """One epoch, flat and shuffled. Samples with equal choices stay together, to share a forward pass."""
    runs = by_choice(samples)
    flat = [sample for index in torch.randperm(len(runs)).tolist() for sample in runs[index]]
    return batches(flat, size)


def passes(samples: list[Sample], size: int) -> list[list[Sample]]:
    """The samples of each forward pass, which takes `size` distinct choices."""
    return [list(chain(*runs)) for runs in batches(by_choice(samples), size)]


def by_choice(samples: list[Sample]) -> list[list[Sample]]:
    runs = defaultdict(list)
    for sample in samples:
        runs[sample.choice].append(sample)
    return list(runs.values())


def recompute_old_logprobs(actor: Policy, first_epoch: list[list[Sample]], temperature: float = 1.0) -> None:
    """In the update's own passes, because in bfloat16 the rollout's other padding would move the first ratio off 1."""
    for minibatch in first_epoch:
        logprobs = all_logprobs(actor, minibatch, temperature)
        for sample in minibatch:
            sample.logprobs = logprobs[sample.choice]


def starting_logprobs(
    actor: Policy, state: TrainState, samples: list[Sample], temperature: float = 1.0
) -> dict[Choice, Tensor]:
    with policy.with_weights(actor.model, state.start):
        return all_logprobs(actor, samples, temperature)


@torch.no_grad()
def all_logprobs(actor: Policy, samples: list[Sample], temperature: float = 1.0) -> dict[Choice, Tensor]:
    logprobs = {}
    for choices in batches([run[0].choice for run in by_choice(samples)], actor.batch):
        scores, _ = actor.scores(choices)
        for choice, logits in zip(choices, scores, strict=True):
            logprobs[choice] = (logits / temperature).log_softmax(0).cpu()
    return logprobs


def rollout_figures(games: list[Game], samples: list[Sample], settings: Settings) -> dict[str, float]:
    """What the rollout itself shows, and zeros for what the update will."""
    of_the_update = ["policy_loss", "value_loss", "approx_kl", "clip_fraction", "first_ratio_error"]
    figures: dict[str, float] = dict.fromkeys([*of_the_update, "minibatches", "samples"], 0)
    figures["reward"] = fmean(sum(step["reward"] for step in game.steps) for game in games)
    figures["entropy"] = fmean([Categorical(logits=sample.logprobs).entropy().item() for sample in samples] or [0])
    figures["explained_variance"] = 0.0
    if samples and settings.advantage == "critic" and (spread := pvariance(sample.target for sample in samples)):
        figures["explained_variance"] = 1 - pvariance(sample.advantage for sample in samples) / spread
    return figures


# The script: the command line and the run folder


def main(run: Any = None) -> None:
    from agent import Agent
    from core.errors import UserError
    from core.models import packed
    from core.runs import adapters, shards
    from core.runs.checkpoints import Checkpoint
    from core.runs.play import Guarded, check_crashes, close
    from core.runs.run import Run, progress, say

    run = run or Run(__doc__)
    if shards.WORLD > 1:
        raise UserError("PPO runs on one device. Start it with python, not torchrun.")
    start, envs = begin(run)
    cfg = run.cfg
    target = run.folder / "ppo"

    agent = Agent.load(cfg, start, trained=True)
    packed.fuse_lora(agent.model)
    settings = cfg.ppo.fill(Settings, seed=cfg.seed)
    state = TrainState(agent.model, settings)
    checkpoint = Checkpoint(run.folder, "ppo", state.optimizer, board=cfg.tensorboard)
    if checkpoint.counters.get("best") and not adapters.weights_in(target).exists():
        raise UserError(f"{target} is gone. Restore it, or delete {checkpoint.path} too, to train from the start.")
    best = restore(state, checkpoint, settings)

    with TemporaryDirectory() as frames, progress("ppo", settings.updates + 1, "rollout", state.update) as bar:
        recent: list[list[Game]] = []
        looks = cfg.perception not in ("blind", "oracle")
        guarded = [Guarded(env, Path(frames) if looks else None) for env in envs]
        try:
            for report in train(agent, guarded, settings, state):
                recent = [*recent[-2:], report.games]  # in one rollout, a bad task or two may be most of the games
                for games in ([game for rollout in recent for game in rollout], report.validation or []):
                    check_crashes([game.seen["crash"] for game in games if "crash" in game.seen], len(games), 0.5)
                row = logged(report, envs[0])
                if state.best and state.best_update == report.update:
                    best = {key: value for key, value in row.items() if key not in (*report.figures, "per_task", "dqa")}
                    with policy.with_weights(agent.model, state.best):
                        adapters.save(agent.model, target, cfg, stage="ppo", training=best)
                checkpoint.log(**row)
                checkpoint.save(update=state.update, best=best, best_score=state.best_score)
                say(headline(row))
                bar.update()
        except FloatingPointError as error:
            raise UserError(f"{error}; nothing was saved since. Start afresh with a lower lr.") from None

    close(envs)
    agent.perception.report()
    if best["update"] == 0:
        say(f"PPO found nothing better than its start, so that is the adapter in {target}. Raise ppo.updates to go on.")
    else:
        say(f"The adapter from after {best['update']} updates is in {target}")


def begin(run: Any) -> tuple[Path | None, list[Any]]:
    """Settle the settings and claim the run folder. Returns the adapter to start from, if any, and the environments."""
    from core.errors import UserError
    from core.runs import adapters, estimate
    from core.runs.config import GAMES, POLICY, SCENES
    from core.runs.play import has_images, sample, source
    from core.runs.run import Stage, fingerprint, say
    from make_env import make_envs

    cfg = run.cfg
    shaped_by = (*GAMES, *SCENES, *POLICY, "seed", "ppo")
    stage = Stage("ppo", shaped_by, outputs=("ppo",), grows="ppo.updates", beside=("ppo_log.jsonl", "ppo_state.pt"))
    run.follow("scenes.jsonl", free=("alfworld.max_steps", "r2r.max_steps"))
    if cfg.ppo.init == "none" and "policy.scoring" not in run.given:
        cfg["policy.scoring"] = "relative"  # or a new adapter would never explore
    run.resume(stage)
    ppo = cfg.ppo
    if ppo.advantage != "critic" and min(ppo.plays, ppo.episodes) < 2:
        say(f"warning: ppo.advantage={ppo.advantage} compares plays of one task. Raise ppo.plays and ppo.episodes.")

    start = {"none": None, "bc": run.folder / "bc"}.get(ppo.init, Path(ppo.init).expanduser())
    if start and (changes := run.adopt(adapters.card(start))):
        raise UserError(f"{start} was trained otherwise: {'; '.join(changes)}. Drop those settings, or ppo.init=none.")
    envs = make_envs(cfg, ppo.episodes)
    tasks = sample(envs[0], "train", None, cfg.data_seed)
    say(f"train_ppo: from {start or 'a new adapter'}, on the {source(envs[0], 'train')}")

    estimate.announce(cfg, perceived=has_images(envs[0]))
    run.begin(stage, games=fingerprint(tasks), start=start and fingerprint([adapters.weights_in(start)]))
    return start, envs


def restore(state: TrainState, checkpoint: Any, settings: Settings) -> dict[str, Any]:
    """Bring `state` to where the checkpoint is. Returns the log's line for the weights that are in ppo/."""
    from core.runs import records

    counters = checkpoint.counters
    best = counters.get("best", {})
    state.update = counters.get("update", 0)
    if best:
        state.best_update = best["update"]
        state.best_score = counters.get("best_score", [best["success_rate"]])

    # A finished run's last round made no update. Given more to do, it plays that round again and makes it.
    updates_made = sum("policy_loss" in row for _, row in records.objects(checkpoint.log_path))
    if updates_made < min(state.update, settings.updates):
        state.update = updates_made
        checkpoint.rewind(updates_made, **counters | {"update": updates_made})
    return best


def logged(report: Report, env: Any) -> dict[str, Any]:
    """A line of ppo_log.jsonl."""
    import dqa
    from core.runs import stats
    from core.runs.play import task_type

    def outcomes(games: list[Game]) -> list[dict[str, Any]]:
        rows = []
        for game in games:
            row = {"task_type": task_type(env, game.task), "won": bool(game.seen["won"]), "steps": len(game.steps)}
            rows.append(row | game.seen.get("outcome", {}))
        return rows

    played = outcomes(report.games)
    row = {"update": report.update} | stats.summary(played) | {"per_task": stats.by_type(played)}
    row["errors"] = sum("crash" in game.seen for game in report.games)
    row["dqa"] = dqa.tally(step for game in report.games for step in game.steps)
    if report.validation:
        validated = outcomes(report.validation)
        row["validation"] = stats.summary(validated) | {"won": [int(game["won"]) for game in validated]}
    return row | report.figures


def headline(row: dict[str, Any]) -> str:
    from core.runs import stats

    text = f"after {row['update']} updates: won {stats.rate(row).strip()}"
    if "validation" in row:
        text += f"; held back, greedily: {stats.rate(row['validation']).strip()}"
    if row.get("reward") == 0:
        text += "; no game was rewarded, so the policy had nothing to learn from"
    elif row.get("samples") == 0:
        text += "; no choice did better than another, so there was nothing to learn from"
    return text


if __name__ == "__main__":
    main()
