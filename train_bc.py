"""Behaviour cloning: LoRA learns the expert's actions from the scenes (equation 6).

Departs from the paper where config.yaml says so: the loss is normalised over the candidates,
the learning rate is higher and on one cycle, and `bc.rounds` adds demonstrations on the policy's own
states. Earlier stages whose files are missing run first.

    python train_bc.py                  scenes.jsonl -> bc/, bc_log.jsonl
"""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from core.run import GAMES, SCENES, Run, fingerprint, progress, say

if __name__ == "__main__":
    Run(__doc__, "--input")  # --help and a mistyped setting are answered before torch loads

import torch
from torch import Tensor

import collect
import dqa
import perceive
import policy
from agent import Agent, Choice
from core import adapters, estimate, play, records, shards
from core.config import DESCRIBES, Config
from core.errors import UserError
from core.records import Step

Example = tuple[Choice, int]  # and which candidate the expert takes
NEEDS = ("goal", "views.scene", "action", "candidates")


def examples(steps: Iterable[Step], agent: Agent, repeats: int = 1, last_repeats: int = 1) -> Iterator[Example]:
    """A step's history is the lines of the same episode just before it. config.yaml explains the repeats."""
    past: list[Step] = []
    for step, after in pairwise(chain(steps, [Step()])):
        last = step.get("episode") is None or step["episode"] != after.get("episode") or after.get("t") == 0
        if (label := step.get("expert", step["action"])) in step["candidates"]:
            times = max(repeats if past and policy.is_deed(past[-1]) else 1, last_repeats if last else 1)
            yield from [(agent.choice(step, past), step["candidates"].index(label))] * times
        past = [] if last else [*past, step]


def losses(agent: Agent, batch: list[Example], normalise: bool) -> Tensor:
    """-log p of each expert action: among the candidates if `normalise`, else among all text."""
    if not normalise:
        batch = [(choice._replace(candidates=(choice.candidates[taken],)), 0) for choice, taken in batch]
    scores, _ = agent.scores([choice for choice, _ in batch])
    logprobs = [s.log_softmax(0) for s in scores] if normalise else scores
    return -torch.stack([logprob[taken] for logprob, (_, taken) in zip(logprobs, batch, strict=True)])


def learning_rate(peak: float, schedule: str, update: int, updates: int) -> float:
    """One cycle rises for a tenth of the updates, then falls along a cosine."""
    if schedule == "constant":
        return peak
    return peak * min((update + 1) / (0.1 * updates), (1 + math.cos(math.pi * update / updates)) / 2)


def sum_over_processes(parameters: list[Tensor], loss: float) -> float:
    """Data parallelism. LoRA's gradients are small, so one call carries them all, and the loss, through the CPU."""
    gradients = [torch.zeros(p.numel()) if p.grad is None else p.grad.flatten().cpu() for p in parameters]
    shards.group().all_reduce(flat := torch.cat([*gradients, torch.tensor([loss])]))
    for parameter, gradient in zip(parameters, flat[:-1].split([p.numel() for p in parameters]), strict=True):
        parameter.grad = gradient.view_as(parameter).to(parameter)
    return flat[-1].item()


def fit(agent: Agent, state: adapters.Progress, cfg: Config, epochs: list[list[Example]], round_: int) -> None:
    """One cycle of the learning rate over these epochs, each already shuffled. It skips what `state` has done."""
    bc = cfg.bc
    batches = [(n, data[i : i + bc.batch]) for n, data in enumerate(epochs, 1) for i in range(0, len(data), bc.batch)]
    first = state.counters.get("update", 0) if state.counters.get("round", 0) == round_ else 0
    with progress(f"round {round_}" if round_ else "bc", len(batches), "update", first) as bar:
        for update, (epoch, batch) in list(enumerate(batches))[first:]:
            peak = bc.round_lr if round_ else bc.lr
            state.optimizer.param_groups[0]["lr"] = lr = learning_rate(peak, bc.schedule, update, len(batches))
            mine, loss = batch[shards.RANK :: shards.WORLD], 0.0
            for i in range(0, len(mine), agent.batch):
                part = losses(agent, mine[i : i + agent.batch], bc.normalise).sum()
                (part / len(batch)).backward()
                loss += part.item() / len(batch)
            if shards.WORLD > 1:
                loss = sum_over_processes(state.parameters, loss)
            grad_norm = state.step(bc.max_grad_norm)

            state.log(round=round_, update=update + 1, epoch=epoch, loss=loss, grad_norm=grad_norm, lr=lr)
            if (update + 1) % bc.save_every == 0 or update + 1 == len(batches):
                state.save(round=round_, update=update + 1)
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()


def earlier_stages(run: Run) -> list[Any]:
    """What must run to make scenes.jsonl: all that follows the last file there is."""
    stages: dict[str, Any] = {"demos.jsonl": collect, "described.jsonl": perceive, "scenes.jsonl": dqa}
    if run.cfg.perception not in DESCRIBES:
        del stages["described.jsonl"]
    missing: list[Any] = []
    for name, stage in stages.items():
        missing = [] if run.input or (run.folder / name).exists() else [*missing, stage]
    return missing


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__, "--input")
    run.follow("scenes.jsonl")
    cfg, bc, missing = run.cfg, run.cfg.bc, earlier_stages(run)

    games = 0
    if collect in missing:
        env = play.make_env(cfg)
        games = len(play.sample(env, "train", cfg.collect.games, cfg.data_seed))
        say(f"train_bc: on {games} of the {play.source(env, 'train')}")
        steps, images = games * estimate.STEPS_PER_GAME, play.has_images(env)
    else:
        source = run.source("scenes.jsonl", "described.jsonl", "demos.jsonl")
        kinds = Counter("image" in step["views"][0] for step in records.read(source, () if missing else NEEDS))
        steps, images = kinds.total(), kinds[True] > 0
        say(f"train_bc: on the {steps} steps of {source}")
    more = bc.rounds * bc.round_games * estimate.STEPS_PER_GAME
    estimate.announce(
        cfg,
        games,
        (steps * bool(missing) + more) * images,
        more,
        trained=steps * (0.7 + 0.2 * bc.repeats + 0.1 * bc.last_repeats) * bc.epochs + 2 * more,
    )
    if missing:
        say(f"{run.folder} has no scenes.jsonl, so first: {', '.join(f'{stage.__name__}.py' for stage in missing)}")
    for stage in missing:
        stage.main(run)

    source, target = run.source("scenes.jsonl"), run.folder / "bc"
    run.begin("bc", input=fingerprint([source]), **cfg.only(*GAMES, *SCENES, "collect") if bc.rounds else {})
    if target.exists():
        return say(f"{target} is complete.")
    agent = Agent.load(cfg, None, trained=True)
    data = list(examples(records.read(source, NEEDS), agent, bc.repeats, bc.last_repeats))
    if not data:
        raise UserError(f"{source} has no steps. Give the scenes.jsonl that dqa.py wrote.")
    optimizer = torch.optim.AdamW([p for p in agent.model.parameters() if p.requires_grad], lr=bc.lr)
    state, rng = adapters.Progress(run.folder, "bc", optimizer), random.Random(cfg.seed)

    envs = play.make_envs(cfg, bc.round_games) if bc.rounds else []
    epochs = [rng.sample(data, len(data)) for _ in range(bc.epochs)]
    for round_ in range(bc.rounds + 1):
        if round_:  # DAgger: the expert labels states that the policy reaches, and as many old steps are replayed
            new = list(examples(records.read(collect.corrections(run, agent, envs, round_), NEEDS), agent))
            mixed = new + rng.sample(data, min(len(new), len(data)))
            data, epochs = data + new, [rng.sample(mixed, len(mixed))]
        if round_ >= state.counters.get("round", 0):
            fit(agent, state, cfg, epochs, round_)

    if shards.RANK == 0:
        adapters.save(agent.model, target, cfg, stage="bc", examples=len(data))
        state.path.unlink(missing_ok=True)
    say(f"The adapter is in {target}")


if __name__ == "__main__":
    main()
