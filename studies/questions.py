"""Questions for each step (Figure 7), and a t-SNE of generated against oracle questions (Figure 8).

A point is the mean BERT embedding of one step's questions, and a line joins the two of a step.

    python -m studies.questions --run runs/alfworld
"""

import random
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from core.errors import UserError
from core.runs.records import Step
from dqa import Perception
from make_env import make_env
from studies import common
from variants import oracles

__all__ = ["main"]

OPTIONS = {
    "run": common.RUN,
    "limit": {"type": int, "default": 200, "help": "steps in the t-SNE"},
    "bert": {"default": "google-bert/bert-base-uncased", "metavar": "MODEL"},
}


def asked(step: Step) -> list[str]:
    return [pair["question"] for view in step["views"] for pair in view.get("qa", [])]


def embed(name: str, groups: list[list[str]]) -> Any:
    import torch

    from core.models import loading

    vectors = loading.embed(name, [text for group in groups for text in group])
    return torch.stack([part.mean(0) for part in vectors.split([len(group) for group in groups])])


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, **OPTIONS)
    env, runs = make_env(run.cfg), {name: common.steps(path) for name, path in common.named(run)}
    counts: dict[str, list[float]] = defaultdict(list)
    for name, step in ((name, step) for name, steps in runs.items() for step in steps):
        for kind in {common.task_type(env, step), "all"}:
            counts[f"{name} {kind}"].append(len(asked(step)) / len(step["views"]))
    means = {label: statistics.mean(counts[label]) for label in sorted(counts)}
    lines = [
        [label, len(counts[label]), f"{mean:.2f} ± {statistics.pstdev(counts[label]):.2f}"]
        for label, mean in means.items()
    ]
    common.table(run.folder / "questions.md", ["run and task", "steps", "questions for each view"], lines)
    page, (axis,) = common.figure()
    axis.barh(list(means), list(means.values()))
    axis.set_xlabel("questions for each view")
    common.save(page, run.folder / "questions.png")

    steps = [step for step in common.distinct(next(iter(runs.values()))).values() if asked(step)]
    steps = random.Random(run.cfg.data_seed).sample(steps, min(len(steps), run.args.limit))
    if len(steps) < 2:
        raise UserError(
            "the first run has too few steps with questions for a t-SNE. Give one made with perception=dqa."
        )
    table = Perception(run.cfg).table
    vectors = embed(run.args.bert, [*map(asked, steps), *(oracles.questions(step, table) for step in steps)])
    unique, index = vectors.unique(dim=0, return_inverse=True)  # t-SNE would scatter equal points
    tsne = common.library("sklearn.manifold").TSNE(perplexity=min(30, len(unique) / 3), init="random", random_state=0)
    ours, theirs = tsne.fit_transform(unique.numpy())[index.numpy()].reshape(2, len(steps), 2)
    page, (axis,) = common.figure(size=(6, 6))
    axis.plot([ours[:, 0], theirs[:, 0]], [ours[:, 1], theirs[:, 1]], color="0.8", linewidth=0.5, zorder=0)
    axis.scatter(*ours.T, s=14, label="generated")
    axis.scatter(*theirs.T, s=14, marker="^", label="oracle")
    generated, oracle = (vectors / vectors.norm(dim=1, keepdim=True)).chunk(2)
    own, other = ((generated * oracle.roll(shift, 0)).sum(1).mean() for shift in (0, 1))
    axis.set(xticks=[], yticks=[], title=f"{len(steps)} steps; cosine {own:.2f} within a step, {other:.2f} across")
    axis.legend(frameon=False)
    common.save(page, run.folder / "tsne.png")


if __name__ == "__main__":
    main()
