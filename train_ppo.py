"""PPO on the LoRA policy (equation 7), with perception live in the rollout. train_bc.py (equation 6) gives its start.

Each update plays whole games, gives each step an advantage, and takes clipped gradient steps. To use it
in your own project, copy this file and policy.py. Only the script at the bottom needs the rest of ours.

    actor = policy.Policy(policy.add_lora(model), tokenizer, scoring="relative")
    for report in train_ppo.train(actor, [MyEnv() for _ in range(8)]):
        print(report)

An environment has `tasks("train")`, a list of ids, and `reset(task)` and `step(action)`, which return
    {"goal": text, "views": [{"description": text}], "candidates": [text, ...], "reward": 0.0, "won": False}
and set "lost" or "timed_out" when a game ends otherwise.

The paper's PPO is `advantage="critic", plays=1, kl_weight=0`: the loop, the rollout, GAE and the update, in that order.
The defaults add to it, under "Beyond the paper":
1. A task is played several times, and a step's advantage comes from comparing those plays, with no critic.
2. A rollout with little to teach goes on, and steps that would give almost no gradient are skipped.
3. New weights replace the start only if they beat it by more than luck would. From a new adapter, set `keep="last"`.
4. The policy leans to its start, which for a new adapter with relative scores (see `policy.Policy`) is uniform.
Off by default: with `explore` and `replays`, a start that is sure of its errors strays, and imitates its wins.

    python train_ppo.py                 bc/ -> ppo/, ppo_log.jsonl
    python train_ppo.py ppo.init=none   from a new adapter
"""

import copy
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from statistics import fmean, pstdev, pvariance
from tempfile import TemporaryDirectory
from typing import Any

if __name__ == "__main__":  # --help and a mistyped setting are answered before torch loads
    from core.runs.cli import parse

    RUN = parse(__doc__, "--limit")

import torch
from torch import Tensor
from torch.distributions import Categorical
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

import policy
from policy import Choice, Policy, Step

__all__ = ["Game", "Report", "Sample", "Settings", "TrainState", "gae", "main", "play", "train"]

Scored = dict[Choice, tuple[Tensor, float]]  # while the weights stand still, a choice is scored only once
Split = tuple[list[str], list[str]]  # the tasks to train on, and those to validate on


@dataclass(frozen=True)
class Settings:
    updates: int = 48
    episodes: int = 16  # whole games played for one update
    plays: int = 4  # of each task among them
    enough: int = 128  # up to 16 times as many are played, until this many steps can teach, or choices are scored
    max_steps: int = 0  # a game is cut off here; 0 leaves that to the environment
    temperature: float = 0.5  # divides the scores, in the rollout and in the update alike
    explore: float = 0.0  # the share of steps that try any kind of action; see `any_kind`
    replays: int = 0  # steps of won games that are imitated after each update
    seed: int = 0

    advantage: str = "state"  # critic (the paper's, with GAE) | state (see `compare_plays`)
    gamma: float = 0.9
    gae_lambda: float = 0.95

    epochs: int = 1  # passes over a rollout
    minibatch: int = 8  # samples in one gradient step
    lr: float = 2e-4
    anneal: bool = True  # lower it, and kl_weight, in a straight line to zero
    clip: float = 0.2  # epsilon of equation 7
    entropy_weight: float = 0.0
    kl_weight: float = 0.3  # of the KL from the starting policy; see `lean_to_start`
    target_kl: float = 0.3  # an update stops once it is this far from the policy that played
    max_grad_norm: float = 0.5
    certain: float = 0.95  # with no critic, a step whose action was likelier than this is skipped

    value_lr: float = 0.01
    value_weight: float = 0.5
    value_warmup: int = 1  # first updates, in which only the critic learns
    value_moves_policy: bool = False  # whether the critic's loss reaches the adapter

    validation_games: int = 32  # training tasks that are held back, a quarter at most
    validate_every: int = 16  # updates; 0 judges the weights by their rollouts instead, as the paper does
    keep: str = "best"  # best | last. With nothing to judge by, it is the last

    def __post_init__(self) -> None:
        if self.advantage not in ("critic", "state") or self.keep not in ("best", "last"):
            raise ValueError("advantage is critic or state, and keep is best or last")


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
    explored: bool = False  # then pi_old did not choose it, and equation 7 does not apply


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
    def won(self) -> bool:
        return bool(self.seen["won"])

    @property
    def crashed(self) -> bool:
        """The script ends a game so if its environment raises. That is no reward, good or bad."""
        return "crash" in self.seen

    @property
    def ended(self) -> bool:
        """For good, and not merely for lack of time."""
        if self.won or self.seen.get("lost"):
            return True
        return not self.seen["candidates"] and not self.seen.get("timed_out")

    def earned(self, gamma: float = 1.0) -> float:
        return sum(gamma**t * step["reward"] for t, step in enumerate(self.steps))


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
        self.start_logprobs: dict[Choice, Tensor] = {}
        self.update = 0
        self.played = 0  # games that were learned from
        self.spread = 0.0  # the most by which two games of a rollout have differed in reward
        self.wins: list[Sample] = []  # the steps to imitate
        self.start_games: list[Game] = []  # of validation
        self.best: list[Tensor] = []
        self.best_update = 0
        self.best_score: list[float] = []


# The loop


def train(
    actor: Policy, envs: Sequence[Any], settings: Settings | None = None, state: TrainState | None = None
) -> Iterator[Report]:
    """Trains `actor` in place, as it is iterated. When it ends, the actor has the weights that are kept."""
    if len({id(env) for env in envs}) < len(envs):
        raise ValueError("each environment plays one game at a time. Make several: [MyEnv() for _ in range(8)]")
    settings = settings or Settings()
    state = state or TrainState(actor.model, settings)
    tasks, held_back = split_tasks(envs[0].tasks("train"), settings)

    for update in range(state.update, settings.updates + 1):  # the last round only measures the final weights
        # A generator of its own, which no environment can reseed. A resumed run then repeats an unbroken one.
        rng = torch.Generator().manual_seed(settings.seed * 1_000_003 + update)

        # Play, with each task `plays` times in a row, until enough plays disagree or enough choices are scored.
        games: list[Game] = []
        scored: Scored = {}
        for _ in range(16):
            turns = range(state.played + len(games), state.played + len(games) + settings.episodes)
            chosen = [tasks[turn // settings.plays % len(tasks)] for turn in turns]
            games += play(actor, state.critic, envs, chosen, settings, rng=rng, scored=scored)
            is_enough = max(telling_steps(games, settings.gamma), len(scored)) >= settings.enough
            if is_enough or settings.plays == 1 or update == settings.updates:
                break

        # Keep these weights if they are the best so far.
        is_best, validation = assess(actor, state, envs, games, (tasks, held_back), settings)
        if is_best:
            state.best = [parameter.detach().clone() for parameter in policy.lora_parameters(actor.model)]
            state.best_update = update

        # Learn from the rollout.
        figures = {}
        if update < settings.updates:
            whole = [game for game in games if not game.crashed]
            estimate_advantages(whole, settings, reward_unit(whole, state))
            figures = learn(actor, state, whole, settings, rng)
            if settings.replays:
                figures["replayed"] = imitate_wins(actor, state, whole, settings, rng)
            state.played += len(games)

        state.update = update + 1
        validation_rate = success_rate(validation) if validation else None
        yield Report(update, success_rate(games), validation_rate, figures, games, validation)

    for parameter, best in zip(policy.lora_parameters(actor.model), state.best, strict=False):
        parameter.data.copy_(best)


def success_rate(games: list[Game]) -> float:
    return fmean(game.won for game in games)


# The rollout


@torch.no_grad()
def play(
    actor: Policy,
    critic: policy.ValueHead,
    envs: Sequence[Any],
    tasks: Sequence[str],
    settings: Settings,
    greedy: bool = False,
    rng: torch.Generator | None = None,
    scored: Scored | None = None,
) -> list[Game]:
    """Plays each task once, as many at a time as there are `envs`."""
    scored = {} if scored is None else scored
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
                games.append(Game(task, env, kept(seen)))
                if not games[-1].ended:
                    live.append(games[-1])

            # Perceive, score the candidates, and sample one.
            perceive(actor, live)
            actions = []
            for game, (choice, logprobs, value) in zip(live, judge(actor, critic, live, scored), strict=True):
                logprobs = (logprobs / settings.temperature).log_softmax(0)
                explores = bool(settings.explore and not greedy and torch.rand(1, generator=rng) < settings.explore)
                odds = any_kind(choice, logprobs) if explores else logprobs.softmax(0)
                taken = int(logprobs.argmax() if greedy else torch.multinomial(odds, 1, generator=rng))
                logprob = logprobs[taken].item()
                game.samples.append(Sample(choice, taken, logprob, value, logprobs=logprobs, explored=explores))
                actions.append(choice.candidates[taken])

            # Act.
            observations = each(lambda game, action: game.env.step(action), live, actions)
            for game, action, seen in zip(live, actions, observations, strict=True):
                outcome = {"action": action, "reward": float(seen["reward"]), "worked": seen.get("worked", True)}
                game.steps.append(game.seen | outcome)
                game.seen = kept({"goal": game.seen["goal"]} | seen)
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


def kept(seen: Step) -> Step:
    """An environment may reuse its objects, and its last observation needs no views or candidates."""
    return seen | {key: copy.deepcopy(seen.get(key, [])) for key in ("views", "candidates")}


def perceive(actor: Policy, games: list[Game]) -> None:
    """Equations 1 to 4: each game's latest observation gains its scene."""
    for game, perceived in zip(games, actor.perceive([game.seen for game in games]), strict=True):
        game.seen = perceived


def judge(
    actor: Policy, critic: policy.ValueHead, games: list[Game], scored: Scored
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


def estimate_advantages(games: list[Game], settings: Settings, unit: float = 1.0) -> None:
    """Gives each sample its A_t: how much better things went from there than the critic expected."""
    if settings.advantage != "critic":
        return compare_plays(games, settings, unit)
    for game in games:
        rewards = [step["reward"] / unit for step in game.steps]
        values = [sample.value for sample in game.samples]
        advantages = gae(rewards, values, game.last_value, settings.gamma, settings.gae_lambda)
        for sample, advantage in zip(game.samples, advantages, strict=True):
            sample.advantage = advantage
            sample.target = advantage + sample.value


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


def reward_unit(games: list[Game], state: TrainState) -> float:
    """Rewards are counted in this, so that their scale makes no difference. For a win that pays 1, it is 1."""
    totals = [game.earned() for game in games] or [0.0]
    state.spread = max(state.spread, max(totals) - min(totals))
    return state.spread or abs(totals[0]) or 1.0


def standardise(samples: list[Sample]) -> None:
    """The constant keeps a rollout in which all went alike from having its noise blown up to a full-sized signal."""
    advantages = [sample.advantage for sample in samples] or [0.0]
    mean = fmean(advantages)
    scale = pstdev(advantages) + 0.05
    for sample in samples:
        sample.advantage = (sample.advantage - mean) / scale


# The update


def learn(
    actor: Policy, state: TrainState, games: list[Game], settings: Settings, rng: torch.Generator | None = None
) -> dict[str, float]:
    """Clipped gradient steps on one rollout. Returns their figures."""
    # b_ is the batch, and mb_ a minibatch.
    b_samples = [sample for game in games for sample in game.samples if not sample.explored]
    figures = rollout_figures(games, b_samples, settings)
    remaining = 1 - state.update / settings.updates if settings.anneal else 1
    figures["lr"] = settings.lr * remaining
    state.optimizer.param_groups[0]["lr"] = figures["lr"]

    # The policy stands still while a critic warms up, and after a rollout with no reward.
    uses_critic = settings.advantage == "critic"
    is_warming_up = uses_critic and state.update < settings.value_warmup
    has_reward = any(step["reward"] for game in games for step in game.steps)
    policy_learns = has_reward and not is_warming_up

    if uses_critic:
        standardise(b_samples)
    else:
        b_samples = worth_a_gradient(b_samples, settings.certain)
    if not b_samples:
        return figures

    epochs = [shuffled_minibatches(b_samples, settings.minibatch, rng) for _ in range(settings.epochs)]
    if actor.batch > 1:  # in bfloat16, the rollout's other padding would move the first ratio off 1
        for mb_samples in epochs[0]:
            logprobs = all_logprobs(actor, mb_samples, settings.temperature)
            for sample in mb_samples:
                sample.logprobs = logprobs[sample.choice]
    if settings.kl_weight:
        lean_to_start(actor, state, b_samples, settings.kl_weight * remaining, settings.temperature)

    measured: dict[str, list[float]] = defaultdict(list)
    for mb_samples in chain(*epochs):
        # A minibatch may take several forward passes, whose gradients add up. n is the samples of one.
        # `new` is pi_theta, over [n, candidates]. `hidden` is what the critic reads, [n, width].
        for samples, new, hidden in passes(actor, mb_samples, settings.temperature):
            old = distribution([sample.logprobs for sample in samples], hidden.device)  # the policy that played
            taken = torch.tensor([sample.taken for sample in samples], device=hidden.device)  # [n]
            advantages = torch.tensor([sample.advantage for sample in samples], device=hidden.device)  # [n]

            # Equation 7, which is an objective to raise: the loss is its negative.
            ratio = (new.log_prob(taken) - old.log_prob(taken)).exp()  # r_t(theta) [n]
            unclipped = ratio * advantages
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantages
            policy_loss = -torch.min(unclipped, clipped)

            loss = policy_loss - settings.entropy_weight * new.entropy()
            if uses_critic:
                moves_policy = policy_learns and settings.value_moves_policy
                values = state.critic(hidden if moves_policy else hidden.detach())  # [n]
                value_loss = (values - values.new_tensor([sample.target for sample in samples])) ** 2
                critic_loss = settings.value_weight * value_loss
                loss = loss + critic_loss if policy_learns else critic_loss
                measured["value_loss"] += value_loss.tolist()

            (loss.sum() / len(mb_samples)).backward()
            measured["policy_loss"] += policy_loss.tolist()
            measured["approx_kl"] += (old.probs * (old.logits - new.logits)).sum(-1).tolist()  # torch's may be infinite
            measured["drift"] += (ratio - 1).abs().tolist()

        # The guard: the exact KL on this minibatch, before its step is taken.
        if fmean(measured["approx_kl"][-len(mb_samples) :]) > settings.target_kl:
            state.optimizer.zero_grad()
            break

        descend(state.optimizer, settings.max_grad_norm)
        figures["minibatches"] += 1

    drift = measured.pop("drift")
    figures["samples"] = len(drift)
    figures["first_ratio_error"] = max(drift[: len(epochs[0][0])])
    figures["clip_fraction"] = fmean(each > settings.clip for each in drift)
    return figures | {name: fmean(each) for name, each in measured.items()}


def descend(optimizer: torch.optim.Optimizer, max_grad_norm: float) -> None:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    if not torch.nn.utils.clip_grad_norm_(parameters, max_grad_norm).isfinite():
        raise FloatingPointError("the loss is no longer finite. Start afresh with a lower lr")
    optimizer.step()
    optimizer.zero_grad()


def passes(
    actor: Policy, samples: list[Sample], temperature: float = 1.0
) -> Iterator[tuple[list[Sample], Categorical, Tensor]]:
    """For each forward pass: its samples, the policy at each, and its last hidden state. Equal choices share a row."""
    for runs in batches(by_choice(samples), actor.batch):
        scores, hidden = actor.scores([run[0].choice for run in runs], states=True)
        rows = [row for row, run in enumerate(runs) for _ in run]
        yield list(chain(*runs)), distribution([scores[row] / temperature for row in rows], hidden.device), hidden[rows]


def distribution(logits: list[Tensor], device: torch.device) -> Categorical:
    """Over each sample's candidates. Where one has fewer than another, the rest have no chance."""
    padded = pad_sequence(logits, batch_first=True, padding_value=-1e9)  # [n, candidates]
    return Categorical(logits=padded.to(device), validate_args=False)


def shuffled_minibatches(samples: list[Sample], size: int, rng: torch.Generator | None) -> list[list[Sample]]:
    """One epoch, flat and shuffled. Samples with equal choices stay together, to share a forward pass."""
    # But only a minibatch of them: many gradient steps in a row on one prompt would teach its action for every prompt.
    runs = [part for run in by_choice(samples) for part in batches(run, size)]
    flat = [sample for index in torch.randperm(len(runs), generator=rng).tolist() for sample in runs[index]]
    return batches(flat, size)


def by_choice(samples: list[Sample]) -> list[list[Sample]]:
    runs = defaultdict(list)
    for sample in samples:
        runs[sample.choice].append(sample)
    return list(runs.values())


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
    figures["reward"] = fmean([game.earned() for game in games] or [0])
    figures["entropy"] = fmean([Categorical(logits=sample.logprobs).entropy().item() for sample in samples] or [0])
    figures["explained_variance"] = 0.0
    if samples and settings.advantage == "critic" and (spread := pvariance(sample.target for sample in samples)):
        figures["explained_variance"] = 1 - pvariance(sample.advantage for sample in samples) / spread
    return figures


# Beyond the paper


def telling_steps(games: list[Game], gamma: float) -> int:
    """Those of the tasks whose plays earned unlike returns."""
    returns = defaultdict(set)
    for game in games:
        returns[game.task].add(game.earned(gamma))
    return sum(len(game.steps) for game in games if len(returns[game.task]) > 1)


def compare_plays(games: list[Game], settings: Settings, unit: float) -> None:
    """Advantages with no critic, as in GiGPO: a game against its task's plays, plus a step against its scene's."""
    by_task = defaultdict(list)  # each play's return, and all its samples
    by_scene = defaultdict(list)  # each visit's return from there on, and its one sample
    for game in filter(lambda game: game.steps, games):
        rewards = [step["reward"] / unit for step in game.steps]
        returns = gae(rewards, [0.0] * len(rewards), 0.0, settings.gamma, lam=1.0)  # with no values: discounted sums
        by_task[game.task].append((returns[0], game.samples))
        for step, sample, earned in zip(game.steps, game.samples, returns, strict=True):
            views = tuple((view.get("name"), view["scene"]) for view in step["views"])
            sight = views, sample.choice.candidates, sample.choice.frames
            by_scene[game.task, sight].append((earned, [sample]))

    for group in chain(by_task.values(), by_scene.values()):  # so each sample gets two terms
        baseline = fmean(earned for earned, _ in group)
        for earned, samples in group:
            for sample in samples:
                sample.advantage += earned - baseline


def worth_a_gradient(samples: list[Sample], certain: float) -> list[Sample]:
    """Standardised, and without those whose plays all went alike, or whose action was all but certain."""
    samples = [sample for sample in samples if abs(sample.advantage) > 1e-9]
    standardise(samples)
    return [sample for sample in samples if math.exp(sample.logprob) <= certain]


def any_kind(choice: Choice, logprobs: Tensor) -> Tensor:
    """Odds by which each first word is as likely as another. Among the actions that share one, the policy chooses."""
    kinds = [action.partition(" ")[0] for action in choice.candidates]
    unlike = torch.tensor([[kind != other for other in kinds] for kind in kinds])  # [candidates, candidates]
    return logprobs.masked_fill(unlike, -math.inf).softmax(1).diagonal()


def imitate_wins(actor: Policy, state: TrainState, games: list[Game], settings: Settings, rng: torch.Generator) -> int:
    """Self-imitation (Oh et al., 2018): keeps each task's best win in `games`, and clones some of all kept steps.

    One clipped step cannot make an all but impossible action the likeliest. So the least likely are drawn most often,
    and the rest now and then, lest that action be learned for every state. Returns how many were drawn.
    """
    wins = sorted((game for game in games if game.won), key=lambda game: game.earned(settings.gamma))
    for game in {game.task: game for game in wins}.values():
        state.wins += home_straight(game)
    if not state.wins:
        return 0

    surprise = torch.tensor([1.1 - math.exp(sample.logprob) for sample in state.wins])
    drawn = torch.multinomial(surprise, min(settings.replays, len(surprise)), generator=rng)
    for mb_samples in shuffled_minibatches([state.wins[index] for index in drawn], 4, rng):  # as in BC
        for samples, new, hidden in passes(actor, mb_samples):
            logprobs = new.log_prob(torch.tensor([sample.taken for sample in samples], device=hidden.device))  # [n]
            (-logprobs.sum() / len(mb_samples)).backward()
            for sample, logprob in zip(samples, logprobs.tolist(), strict=True):
                sample.logprob = logprob
        descend(state.optimizer, settings.max_grad_norm)
    return len(drawn)


def home_straight(game: Game) -> list[Sample]:
    """Its last steps that worked, back to where an action comes twice. Before that it may have gone in circles."""
    straight: dict[str, Sample] = {}
    for step, sample in zip(reversed(game.steps), reversed(game.samples), strict=True):
        if step["worked"]:
            if step["action"] in straight:
                break
            straight[step["action"]] = Sample(sample.choice, sample.taken, sample.logprob)
    return list(straight.values())


def split_tasks(tasks: Sequence[str], settings: Settings) -> Split:
    """Those to train on come in this seed's order, and the others are the same for every seed."""
    count = min(settings.validation_games, len(tasks) // 4) if settings.validate_every else 0
    held_back = random.Random("validation").sample(list(tasks), count)
    training = [task for task in tasks if task not in held_back]
    random.Random(settings.seed).shuffle(training)
    return training, held_back


def assess(
    actor: Policy, state: TrainState, envs: Sequence[Any], rollout: list[Game], split: Split, settings: Settings
) -> tuple[bool, list[Game]]:
    """Whether the present weights are to be kept, and their games on the held-back tasks if those were due."""
    tasks, held_back = split
    trial = (held_back + tasks)[: settings.validation_games]  # where few are held back, others make up the number
    judged = rollout
    may_replace = True
    if settings.validate_every:
        is_due = state.update % settings.validate_every == 0 or state.update == settings.updates
        judged = play(actor, state.critic, envs, trial, settings, greedy=True) if is_due else []
        if state.update == 0:
            state.start_games = judged
        elif judged and settings.keep == "best":
            with policy.with_weights(actor.model, state.start):  # a resumed run plays them again
                state.start_games = state.start_games or play(actor, state.critic, envs, trial, settings, greedy=True)
            is_every_task = len(trial) == len(held_back + tasks)
            may_replace = beats(judged, state.start_games, len(held_back), is_every_task, settings.gamma)

    validation = judged[: len(held_back)]
    if settings.keep == "last" or (settings.validate_every and not trial):
        return True, validation
    score = merit(judged, settings.gamma) if judged else []
    is_best = may_replace and score > state.best_score  # lists compare item by item, and [] loses to any other
    if is_best:
        state.best_score = score
    return is_best, validation


def merit(games: list[Game], gamma: float) -> list[float]:
    """More wins are better, and then a higher discounted return, which is to say quicker wins."""
    return [success_rate(games), fmean([game.earned(gamma) for game in games if not game.crashed] or [-math.inf])]


def beats(new: list[Game], start: list[Game], held_back: int, is_every_task: bool, gamma: float) -> bool:
    """On the same tasks, of which the first are held back: by its wins, or with no win given up, by its returns."""
    pairs = [(ours, theirs) for ours, theirs in zip(new, start, strict=True) if not theirs.crashed]
    wins = [ours.won - theirs.won for ours, theirs in pairs]
    returns = [ours.earned(gamma) - theirs.earned(gamma) for ours, theirs in pairs if not ours.crashed]
    if is_every_task and all(game.won for game in new):  # no task is left on which it could be worse
        return True
    if sum(game.won for game in new[:held_back]) < sum(game.won for game in start[:held_back]):
        return False
    return is_beyond_luck(wins) or (-1 not in wins and is_beyond_luck(returns))


def is_beyond_luck(gains: Sequence[float]) -> bool:
    """A one-sided sign test, at 5%."""
    better = sum(gain > 0 for gain in gains)
    differing = sum(gain != 0 for gain in gains)
    chance = sum(math.comb(differing, count) for count in range(better, differing + 1)) / 2**differing
    return chance <= 0.05 and sum(gains) > 0


def lean_to_start(actor: Policy, state: TrainState, samples: list[Sample], weight: float, temperature: float) -> None:
    """An action that has become rarer than it was at the start gains advantage, and so goes on being tried.

    On average that is the gradient of the KL from the start. As a term of the loss it would miss the skipped steps.
    """
    unread = [sample for sample in samples if sample.choice not in state.start_logprobs]
    with policy.with_weights(actor.model, state.start):
        state.start_logprobs |= all_logprobs(actor, unread, temperature)
    for sample in samples:
        drift = sample.logprobs - state.start_logprobs[sample.choice]  # [candidates]
        sample.advantage -= weight * (drift[sample.taken] - sample.logprobs.exp() @ drift).item()


# The script: the command line and the run folder


def main(run: Any = None) -> None:
    import dqa
    from agent import Agent, models_of
    from core.errors import UserError
    from core.hashes import fingerprint
    from core.runs import adapters, cli, config, inputs, ppo_run
    from core.runs.console import progress, say
    from core.runs.play import Guarded, close, has_images, sample, source
    from core.runs.run import Stage
    from core.runs.watch import Watch
    from make_env import files_of, make_envs

    # Settings
    run = run or cli.parse(__doc__, "--limit")
    ppo_run.check_one_device()
    cfg = run.cfg
    stage = Stage(
        "ppo",
        settings=(*config.GAMES, *config.SCENES, "policy", "seed", "ppo"),
        outputs=("ppo", "ppo_last"),
        grows="ppo.updates",
        beside=("ppo_log.jsonl", "ppo_state.pt", "ppo_last"),
    )
    run.follow("scenes.jsonl", free=("alfworld.max_steps", "r2r.max_steps"))
    run.resume(stage)
    start = ppo_run.start(cfg.ppo.init, run.folder)
    card = adapters.card(start) if start else {"settings": {}, "models": {}}
    mismatch = run.adopt(card["settings"])
    if not start:  # a new adapter must explore, and is not worth keeping
        suited = {"policy.scoring": "relative", "ppo.keep": "last"}
        cfg |= {key: value for key, value in suited.items() if key not in run.layers.given | run.stored}
    settings = cfg.ppo.fill(Settings, seed=cfg.seed)
    if settings.advantage != "critic" and min(settings.plays, settings.episodes) < 2:
        say("warning: ppo.advantage=state compares plays of a task. Raise ppo.plays and ppo.episodes.")

    # Inputs
    envs = make_envs(cfg, settings.episodes)
    tasks = sample(envs[0], "train", run.args.limit, cfg.data_seed)
    say(f"train_ppo: from {start or 'a new adapter'}, on the {source(envs[0], 'train')}")
    models = models_of(cfg, start, has_images(envs[0]))
    if mismatch := mismatch or config.differences(inputs.revisions(card["models"]), inputs.revisions(models)):
        raise UserError(f"{start} was trained otherwise: {'; '.join(mismatch)}. Undo that, or set ppo.init=none.")
    weights = [adapters.weights_in(start)] if start else []
    files = [*weights, *files_of(cfg, envs[0], "train", tasks), *dqa.Perception(cfg).files]
    run.begin(stage, files, models, games=fingerprint(tasks), start=start and fingerprint(weights))

    agent = Agent.build(cfg, start, trained=True)
    agent.perception.watch = Watch()
    state = TrainState(agent.model, settings)
    outputs = ppo_run.Outputs(run, agent, state, settings)
    state.wins = [Sample(Choice(**choice), taken, logprob) for choice, taken, logprob in outputs.wins()]

    # The method, and its outputs after each update
    with TemporaryDirectory() as frames, progress("ppo", settings.updates + 1, "rollout", state.update) as bar:
        folder = None if cfg.perception in ("blind", "oracle") else Path(frames)
        for report in train(agent, [Guarded(env, folder, tasks) for env in envs], settings, state):
            outputs.add(report, envs[0], dqa.tally(step for game in report.games for step in game.steps))
            bar.update()

    close(envs)
    say(str(agent.perception))
    say(outputs.verdict())


if __name__ == "__main__":
    main(RUN)
