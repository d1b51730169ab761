"""Behaviour cloning (equation 6): LoRA learns the expert's actions from the scenes.

All above `main` needs only policy.py. A step is a line of scenes.jsonl (docs/running.md):

    actor = policy.Policy(policy.add_lora(model), tokenizer)
    for figures in train_bc.train(actor, steps):
        print(figures)

Beyond the paper's recipe, each with a setting that `--preset paper` turns off:
1. The loss is normalised over the candidates.
2. The learning rate is higher, and on one cycle.
3. Rare kinds of step are shown more than once.
4. Some steps are shown with only a few of their candidates, and some of those with no history.
5. `bc.rounds` adds demonstrations on the policy's own states.
6. With `bc.transcripts`, an episode whose prompt only grows is read in one pass, with a loss at every action.

    python train_bc.py      scenes.jsonl -> bc/, bc_log.jsonl; earlier stages whose files are missing run first.
                            With no GPU and the default settings, it takes the scenes in pretrained/ instead
"""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

if __name__ == "__main__":  # --help and a mistyped setting are answered before torch loads
    from core.runs.cli import parse

    RUN = parse(__doc__, "--input")

import torch
import torch.distributed as dist
from torch import Tensor
from tqdm import tqdm

import policy
from policy import Choice, Policy, Step

__all__ = ["Settings", "examples", "learning_rate", "lessons", "losses", "main", "thin", "train", "train_on"]

Example = tuple[Choice, int]  # and which candidate the expert takes
Lesson = list[Example]  # what is shuffled and batched as one: a step, or a transcript's steps


@dataclass(frozen=True)
class Settings:
    epochs: int = 1
    batch: int = 4  # lessons in one update
    lr: float = 1e-3
    schedule: str = "one_cycle"  # one_cycle | constant
    normalise: bool = True  # cross-entropy over the candidates; False is equation 6 as written
    repeats: int = 1  # times that the step after a deed is shown: few steps teach where to go next
    last_repeats: int = 1  # and an episode's last step, whose action may be too rare ever to be the likeliest
    max_grad_norm: float = 1.0
    seed: int = 0
    transcripts: bool = False  # steps whose prompts extend one another are one lesson
    thinned: float = 0.0  # the share of steps that are shown with only some of their candidates


def train(actor: Policy, steps: Iterable[Step], settings: Settings | None = None) -> Iterator[dict[str, float]]:
    """Trains `actor` in place on demonstrated steps, and yields the figures of each update."""
    settings = settings or Settings()
    data = course(steps, actor, settings)
    rng = random.Random(settings.seed)
    epochs = [rng.sample(data, len(data)) for _ in range(settings.epochs)]
    optimizer = optimizer_for(actor, settings)
    yield from train_on(actor, epochs, settings, optimizer)


def optimizer_for(actor: Policy, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(policy.lora_parameters(actor.model), lr=settings.lr, weight_decay=0.01)


def train_on(
    actor: Policy, epochs: list[list[Lesson]], settings: Settings, optimizer: torch.optim.Optimizer, done: int = 0
) -> Iterator[dict[str, Any]]:
    """One cycle of the learning rate over shuffled epochs. To resume, give the number of updates `done`."""
    batches = []
    for epoch, data in enumerate(epochs, 1):
        batches += [(epoch, data[start : start + settings.batch]) for start in range(0, len(data), settings.batch)]

    parameters = policy.lora_parameters(actor.model)
    rank, processes = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    updates = range(done, len(batches))
    for update in (bar := tqdm(updates, "bc", len(batches), initial=done, unit="update", disable=rank > 0)):
        epoch, batch = batches[update]
        lr = learning_rate(settings.lr, settings.schedule, update, len(batches))
        optimizer.param_groups[0]["lr"] = lr

        # The mean loss of the batch. A forward pass takes `actor.batch` lessons, and the gradients add up.
        steps = sum(len(lesson) for lesson in batch)
        mine = batch[rank::processes]
        loss = 0.0
        for start in range(0, len(mine), actor.batch):
            together = list(chain(*mine[start : start + actor.batch]))
            part = losses(actor, together, settings.normalise).sum()
            (part / steps).backward()
            loss += part.item() / steps
        if processes > 1:
            loss = sum_over_processes(parameters, loss)

        grad_norm = torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm).item()
        if not math.isfinite(grad_norm):
            raise FloatingPointError("the loss is no longer finite. Start afresh with a lower lr")
        optimizer.step()
        optimizer.zero_grad()

        bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
        yield {"update": update + 1, "epoch": epoch, "loss": loss, "grad_norm": grad_norm, "lr": lr}


def course(steps: Iterable[Step], actor: Policy, settings: Settings) -> list[Lesson]:
    rng = random.Random(settings.seed)
    steps = list(steps)
    data = []
    for example in examples(steps, actor, settings.repeats, settings.last_repeats):
        is_thinned = rng.random() < settings.thinned
        data.append(thin(example, actor.prompt, rng, tried=rng.random() < 0.5) if is_thinned else example)
    chosen = [step for step in openings(steps, actor.prompt) if rng.random() < settings.thinned]
    data += [thin(example, actor.prompt, rng) for example in examples(chosen, actor)]
    return lessons(data, settings.transcripts)


def episodes(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Lines that follow one another under one id, until `t` is 0 again. A step with no id stands alone."""
    episode = []
    for step, following in pairwise(chain(steps, [Step()])):
        episode.append(step)
        same_id = step.get("episode") is not None and step["episode"] == following.get("episode")
        if not same_id or following.get("t") == 0:
            yield episode
            episode = []


def examples(steps: Iterable[Step], agent: Policy, repeats: int = 1, last_repeats: int = 1) -> Iterator[Example]:
    """D_text. A step's history is the lines of the same episode just before it."""
    for episode in episodes(steps):
        for t, step in enumerate(episode):
            past = episode[:t]
            times = repeats if past and agent.prompt.is_deed(past[-1]) else 1
            if t == len(episode) - 1:
                times = max(times, last_repeats)

            label = step.get("expert", step["action"])
            choice = agent.choice(step, past)
            if label in step["candidates"] and label not in choice.retries:  # after a slip, the expert may retry
                yield from [(choice, step["candidates"].index(label))] * times


def openings(steps: Iterable[Step], prompt: policy.Prompt) -> Iterator[Step]:
    """The later steps up to each episode's first deed, each with no history, as if another program began there."""
    for episode in episodes(steps):
        for before, step in pairwise(episode):
            if prompt.is_deed(before):
                break
            yield step | {"episode": None}


def thin(example: Example, prompt: policy.Prompt, rng: random.Random, tried: bool = False) -> Example:
    """The same step with fewer candidates, as another program may offer it, and if `tried`, after a try in vain."""
    choice, taken = example
    right = choice.candidates[taken]
    others = [action for action in choice.candidates if action != right]
    walks = [action for action in choice.candidates if prompt.travel and action.startswith(prompt.travel)]
    new_places = [action for action in walks if action not in choice.returns | choice.retries]
    if tried and prompt.retry and new_places and right not in walks:
        return replace(choice, candidates=(rng.choice(new_places), right), retries=choice.retries | {right}), 0
    if right in new_places:  # if that place is not on offer, any other beats acting here
        right = rng.choice(new_places)
        others = [action for action in others if action not in walks]
    size = round(len(others) ** rng.random()) if others else 0  # each scale is as likely
    return replace(choice, candidates=(right, *rng.sample(others, size))), 0


def lessons(data: Iterable[Example], transcripts: bool) -> list[Lesson]:
    """The scorer reads prompts that extend one another once, so a transcript costs little more than its last step."""
    found: list[Lesson] = []
    before = None
    for choice, taken in data:
        if transcripts and before and choice.prompt.startswith(before.prompt):
            found[-1].append((choice, taken))
        else:
            found.append([(choice, taken)])
        before = choice
    return found


def losses(agent: Policy, batch: list[Example], normalise: bool) -> Tensor:
    """Equation 6: -log pi(expert's action), among the candidates if `normalise`, else among all text. [batch]"""
    if normalise:
        scores, _ = agent.scores([choice for choice, _ in batch])  # a list of [candidates]
        logprobs = [logits.log_softmax(0)[taken] for logits, (_, taken) in zip(scores, batch, strict=True)]
    else:
        only_expert = [replace(choice, candidates=(choice.candidates[taken],)) for choice, taken in batch]
        scores, _ = agent.scores(only_expert)  # a list of [1]
        logprobs = [logits[0] for logits in scores]
    return -torch.stack(logprobs)


def learning_rate(peak: float, schedule: str, update: int, updates: int) -> float:
    """One cycle rises for a tenth of the updates, then falls along a cosine."""
    if schedule == "constant":
        return peak
    rising = (update + 1) / (0.1 * updates)
    falling = (1 + math.cos(math.pi * update / updates)) / 2
    return peak * min(rising, falling)


def sum_over_processes(parameters: list[Tensor], loss: float) -> float:
    """Data parallelism. LoRA's gradients are small, so one call carries them all, and the loss, through the CPU."""
    gradients = [torch.zeros(p.numel()) if p.grad is None else p.grad.flatten().cpu() for p in parameters]
    flat = torch.cat([*gradients, torch.tensor([loss])])
    dist.all_reduce(flat)
    summed = flat[:-1].split([parameter.numel() for parameter in parameters])
    for parameter, gradient in zip(parameters, summed, strict=True):
        parameter.grad = gradient.view_as(parameter).to(parameter)
    return flat[-1].item()


# The script: the command line, the earlier stages, and the run folder

NEEDS = ("goal", "views.scene", "action", "candidates")


def main(run: Any = None) -> None:
    import collect
    from agent import Agent, models_of
    from core.errors import UserError
    from core.hashes import fingerprint
    from core.runs import adapters, cli, config, play, records, shards
    from core.runs.checkpoints import Checkpoint
    from core.runs.console import say
    from core.runs.run import Stage, stages
    from make_env import files_of, make_envs

    # Settings
    run = run or cli.parse(__doc__, "--input")
    cfg = run.cfg
    target = run.folder / "bc"
    saved_state = run.folder / "bc_state.pt"
    may_grow = target.exists() and not saved_state.exists() and not (run.folder / "ppo").exists()
    stage = Stage(
        "bc",
        settings=("policy", "seed", "bc"),
        outputs=("bc", "round*.jsonl", "ppo"),
        grows="bc.epochs" if may_grow else "",
        beside=("bc_log.jsonl", "bc_state.pt"),
    )
    run.follow("scenes.jsonl")
    run.resume(stage)

    # Inputs
    make_scenes(run)
    source = run.source("scenes.jsonl")
    steps = records.in_order(records.read(source, NEEDS), source)
    say(f"train_bc: on the {len(steps)} steps of {source}")
    files = [source, *records.frames_of(steps if cfg.perception == "pixels" else [])]
    envs = make_envs(cfg, cfg.bc.round_games) if cfg.bc.rounds else []
    if envs:
        stage = replace(stage, settings=(*stage.settings, *config.GAMES, *config.SCENES, "collect"))
        files += files_of(cfg, envs[0], "train", play.sample(envs[0], "train", None, cfg.data_seed))
    start = target if target.exists() else None
    run.begin(stage, files, models_of(cfg, start, bool(envs) and play.has_images(envs[0])), input=fingerprint([source]))

    first_asked = stages(run.folder)["bc"].get("grown_from", cfg.bc.epochs)
    epochs_done = adapters.card(start).get("epochs", first_asked) if start else 0
    if epochs_done >= cfg.bc.epochs:
        saved_state.unlink(missing_ok=True)
        say(f"{target} is complete. Raise bc.epochs to go on.")
        return

    # The method
    agent = Agent.build(cfg, start, trained=True)
    settings = cfg.bc.fill(Settings, seed=cfg.seed)
    if unlabelled := sum(step.get("expert", "") is None for step in steps):
        say(
            f'warning: {unlabelled} of the {len(steps)} steps have "expert": null, so they are only history. '
            "To teach a step's action, leave that key out."
        )
    data = course(steps, agent, settings)
    del steps
    if not data:
        raise UserError(f"{source} has no steps to learn from. Give the scenes.jsonl that dqa.py wrote.")
    optimizer = optimizer_for(agent, settings)
    checkpoint = Checkpoint(run.folder, "bc", optimizer, board=cfg.tensorboard, keep_log=bool(epochs_done))
    if epochs_done and not checkpoint.counters:
        checkpoint.save(round=0, update=0)  # marks where the finished run's log ends
    rng = random.Random(f"{cfg.seed} {epochs_done}" if epochs_done else cfg.seed)

    def corrections_in(path: Path) -> list[Lesson]:
        return course(records.read(path, NEEDS), agent, replace(settings, repeats=1, last_repeats=1))

    def run_round(round_: int, taught: list[Lesson], settings: Settings) -> None:
        """It skips what the checkpoint has done."""
        epochs = [rng.sample(taught, len(taught)) for _ in range(settings.epochs)]
        reached = checkpoint.counters.get("round", 0)
        if round_ < reached:
            return
        done = checkpoint.counters.get("update", 0) if round_ == reached else 0
        last = settings.epochs * math.ceil(len(taught) / settings.batch)
        for figures in train_on(agent, epochs, settings, optimizer, done):
            checkpoint.log(round=round_, **figures | {"epoch": epochs_done + figures["epoch"]})
            if figures["update"] % cfg.bc.save_every == 0 or figures["update"] == last:
                checkpoint.save(round=round_, update=figures["update"])

    rounds = range(1, cfg.bc.rounds + 1)
    if epochs_done:  # a finished run goes on with a new cycle, over all that it was taught
        for round_ in rounds:
            data += corrections_in(run.folder / f"round{round_}.jsonl")
        run_round(0, data, replace(settings, epochs=settings.epochs - epochs_done))
    else:
        run_round(0, data, settings)
        for round_ in rounds:  # DAgger: the expert labels states that the policy reaches
            new = corrections_in(collect.corrections(run, agent, envs, round_))
            replayed = rng.sample(data, min(len(new), len(data)))
            run_round(round_, new + replayed, replace(settings, epochs=1, lr=cfg.bc.round_lr))
            data += new

    # Outputs
    play.close(envs)
    if shards.RANK == 0:
        facts = {"examples": sum(map(len, data)), "epochs": settings.epochs, "models": run.models}
        adapters.save(agent, target, stage="bc", **facts)
        saved_state.unlink(missing_ok=True)
    say(f"The adapter is in {target}")


def make_scenes(run: Any) -> None:
    """Run the earlier stages that have left no file. With no GPU, the shipped scenes may stand in."""
    import collect
    import dqa
    from core.models import devices, hub
    from core.runs import shipped
    from core.runs.console import say
    from make_env import make_env

    if run.input:
        return
    collect.recheck(run)
    if (run.folder / "scenes.jsonl").exists():
        return
    hub.revision(run.cfg.policy.name)  # a mistyped name shows now, and not after hours
    has_steps = (run.folder / "demos.jsonl").exists() or (run.folder / "described.jsonl").exists()
    if not has_steps and devices.pick_device(run.cfg.device).type == "cpu" and shipped.scenes(run.cfg):
        env = make_env(run.cfg)
        if shipped.lend_scenes(run, dqa.stage(), env.persons_goal):
            if not env.official:
                say("Their goals are all templates. For goals in people's words too, run `alfworld-download` first.")
            return
    say(f"{run.folder} has no scenes.jsonl, so first: {'dqa.py' if has_steps else 'collect.py, dqa.py'}")
    if not has_steps:
        collect.main(run)
    dqa.main(run)


if __name__ == "__main__":
    main(RUN)
