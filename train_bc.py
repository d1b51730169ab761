"""Behaviour cloning: LoRA learns the expert's actions from the scenes (equation 6).

Departs from the paper where config.yaml says so: the loss is normalised over the candidates, and
the learning rate is higher and on one cycle. Earlier stages whose files are missing run first.

    python train_bc.py                  scenes.jsonl -> bc/, bc_log.jsonl
"""

import math
import random
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

import collect
import dqa
import perceive
import policy
from core import adapters, estimate, play, records, shards
from core.errors import UserError
from core.records import Step
from core.run import Run, fingerprint, progress, say

Example = tuple[str, list[str], int]  # the prompt, the candidates, and which the expert took
NEEDS = ("goal", "views.scene", "action", "candidates")


def examples(steps: Iterable[Step], tokenizer: Any, prompt: policy.Prompt) -> Iterator[Example]:
    """A step's history is the lines of the same episode just before it."""
    past: list[Step] = []
    for step in steps:
        if past and (step.get("episode") is None or step["episode"] != past[-1].get("episode") or step.get("t") == 0):
            past = []
        yield prompt(tokenizer, step, past), step["candidates"], step["candidates"].index(step["action"])
        past.append(step)


def losses(model: Any, tokenizer: Any, batch: list[Example], normalise: bool) -> Tensor:
    """-log p of each expert action: among the candidates if `normalise`, else among all text."""
    if not normalise:
        batch = [(text, [candidates[taken]], 0) for text, candidates, taken in batch]
    encoded = [policy.encode(tokenizer, text, candidates) for text, candidates, _ in batch]
    scores = policy.action_logprobs(model, [tokens for tokens, _ in encoded], [actions for _, actions in encoded])
    logprobs = [s.log_softmax(0) for s in scores] if normalise else scores
    return -torch.stack([logprob[taken] for logprob, (_, _, taken) in zip(logprobs, batch, strict=True)])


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


def earlier_stages(run: Run) -> list[Any]:
    """What must run to make scenes.jsonl: all that follows the last file there is."""
    stages: dict[str, Any] = {"demos.jsonl": collect, "described.jsonl": perceive, "scenes.jsonl": dqa}
    if run.cfg.perception in ("blind", "oracle"):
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
        steps = games * estimate.STEPS_PER_GAME
    else:
        source = run.source("scenes.jsonl", "described.jsonl", "demos.jsonl")
        steps = sum(1 for _ in records.read(source, () if missing else NEEDS))
        say(f"train_bc: on the {steps} steps of {source}")
    estimate.announce(cfg, games, perceived=steps * bool(missing), trained=steps * bc.epochs)
    if missing:
        say(f"{run.folder} has no scenes.jsonl, so first: {', '.join(f'{stage.__name__}.py' for stage in missing)}")
    for stage in missing:
        stage.main(run)

    source, target = run.source("scenes.jsonl"), run.folder / "bc"
    run.begin("bc", input=fingerprint([source]))
    if target.exists():
        return say(f"{target} is complete.")
    model, tokenizer = adapters.load(cfg, None, trained=True)
    prompt = policy.Prompt(cfg.policy.prompt, cfg.policy.history, cfg.policy.memory, cfg.policy.max_tokens)
    data = list(examples(records.read(source, NEEDS), tokenizer, prompt))
    if not data:
        raise UserError(f"{source} has no steps. Give the scenes.jsonl that dqa.py wrote.")

    rng, batches = random.Random(cfg.seed), []
    for _ in range(bc.epochs):
        order = rng.sample(data, len(data))
        batches += [order[i : i + bc.batch] for i in range(0, len(order), bc.batch)]
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=bc.lr)
    state = adapters.Progress(run.folder, "bc", optimizer)
    first = state.counters.get("update", 0)

    with progress("bc", len(batches), "update", first) as bar:
        for update in range(first, len(batches)):
            optimizer.param_groups[0]["lr"] = lr = learning_rate(bc.lr, bc.schedule, update, len(batches))
            batch = batches[update]
            mine, loss = batch[shards.RANK :: shards.WORLD], 0.0
            for i in range(0, len(mine), cfg.policy.batch):
                part = losses(model, tokenizer, mine[i : i + cfg.policy.batch], bc.normalise).sum()
                (part / len(batch)).backward()
                loss += part.item() / len(batch)
            if shards.WORLD > 1:
                loss = sum_over_processes(state.parameters, loss)
            grad_norm = state.step(bc.max_grad_norm)

            epoch = update * bc.epochs // len(batches)
            state.log(update=update + 1, epoch=epoch + 1, loss=loss, grad_norm=grad_norm, lr=lr)
            if (update + 1) % bc.save_every == 0:
                state.save(update=update + 1)
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()

    if shards.RANK == 0:
        adapters.save(model, target, cfg, stage="bc", steps=len(data), updates=len(batches))
        state.path.unlink(missing_ok=True)
    say(f"The adapter is in {target}")


if __name__ == "__main__":
    main()
