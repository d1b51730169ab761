"""How close each kind of perception comes to the simulator's text (Figures 3 and 6).

Give runs over the same frames; each is compared, frame by frame, with the first. The judge is the
`reasoner`: name a strong one, local or served. It sees the candidates in a shuffled order.

    python -m studies.descriptions --run runs/dqa --run runs/raw --run runs/goal_aware
"""

import random
import re
import statistics
import string
from collections import Counter
from collections.abc import Sequence

import dqa
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import stats
from studies import common
from variants import oracles

__all__ = ["main"]

METRICS = ("rouge", "meteor", "bertscore", "judge")
JUDGE = (
    "This is what a picture really shows: {truth}\n\n{candidates}\n\nWhich description names the most of those "
    "objects, and the fewest others? Style doesn't count. Reply with its letter alone, or with the word tie."
)
OPTIONS = {
    "run": common.RUN,
    "metrics": {"default": ",".join(METRICS), "help": "any of %(default)s"},
    "limit": {"type": int, "default": 1000, "help": "a seeded sample of this many frames"},
    "bert": {"default": "roberta-large:17", "metavar": "MODEL:LAYER", "help": "for BERTScore; default: %(default)s"},
}


def similarities(metric: str, texts: list[str], truths: list[str], bert: str) -> list[float]:
    if metric == "rouge":
        scorer = common.library("rouge_score.rouge_scorer").RougeScorer(["rougeL"], use_stemmer=True)
        return [scorer.score(truth, text)["rougeL"].fmeasure for text, truth in zip(texts, truths, strict=True)]
    if metric == "meteor":
        meteor = common.library("nltk.translate.meteor_score").single_meteor_score
        try:
            return [meteor(*(re.findall(r"\w+", t) for t in pair)) for pair in zip(truths, texts, strict=True)]
        except LookupError:
            raise UserError("METEOR needs WordNet. Run `python -m nltk.downloader wordnet`.") from None
    model, _, layer = bert.rpartition(":")
    if not layer.isdigit():
        raise UserError(f"--bert is '{bert}'. Give a model and a layer, such as roberta-base:10.")
    texts = [text or "." for text in texts]
    return list(common.library("bert_score").score(texts, truths, model_type=model, num_layers=int(layer))[2].tolist())


def judged(llm: dqa.LLM, texts: dict[str, list[str]], truths: list[str], seed: int) -> list[str]:
    """For each frame, the name of the run that the judge prefers, "tie" or "unreadable"."""
    rng, letters = random.Random(seed), string.ascii_uppercase[: len(texts)]
    orders = [dict(zip(letters, rng.sample(list(texts), len(texts)), strict=True)) for _ in truths]
    shown = [
        "\n".join(f"{letter}: {texts[name][i]}" for letter, name in order.items()) for i, order in enumerate(orders)
    ]
    chats = [dqa.chat("", JUDGE, [], truth=t, candidates=c) for t, c in zip(truths, shown, strict=True)]
    verdicts = []
    for order, reply in zip(orders, llm(chats, 12), strict=True):
        named = set(re.findall(rf"\b([{letters}]|[Tt]ie)\b", reply))
        verdicts.append(order.get(named.pop(), "tie") if len(named) == 1 else "unreadable")
    return verdicts


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, **OPTIONS)
    runs = {name: common.distinct(common.steps(path)) for name, path in common.named(run)}
    metrics, first = run.args.metrics.split(","), next(iter(runs))
    if not set(metrics) <= set(METRICS):
        raise UserError(f"--metrics is '{run.args.metrics}'. Use any of {','.join(METRICS)}.")
    shared = sorted(set.intersection(*map(set, runs.values())))
    if not (keys := random.Random(run.cfg.data_seed).sample(shared, min(len(shared), run.args.limit))):
        raise UserError("these runs have no frame in common. Make each with `dqa.py --input` from one demos.jsonl.")
    truths = [oracles.truth(runs[first][key], "scene") for key in keys]
    texts = {
        name: [" ".join(view["scene"] for view in steps[key]["views"]) for key in keys] for name, steps in runs.items()
    }

    lines, (page, axes) = [], common.figure(1, len(metrics), (3 * len(metrics), 3.5))
    for metric, axis in zip(metrics, axes, strict=True):
        if metric == "judge":
            votes = Counter(judged(Frozen(run.cfg, "reasoner"), texts, truths, run.cfg.seed))
            means = {name: votes[name] / len(keys) for name in [*texts, "tie", "unreadable"]}
            for name in means:
                p = f"{common.sign_test(votes[first], votes[name]):.2g}" if name in texts and name != first else ""
                lines.append([f"judge ({run.cfg.reasoner.name})", name, stats.share(votes[name], len(keys)), "", p])
        else:
            scores = {name: similarities(metric, each, truths, run.args.bert) for name, each in texts.items()}
            means = {name: statistics.mean(each) for name, each in scores.items()}
            for name in scores:
                *gap, p_value = common.paired([[a - b] for a, b in zip(scores[first], scores[name], strict=True)])
                cells = ["{:+.3f} ({:+.3f} to {:+.3f})".format(*gap), f"{p_value:.2g}"] if name != first else ["", ""]
                lines.append([metric, name, f"{means[name]:.3f}", *cells])
        axis.bar(list(means), list(means.values()), color=[f"C{i}" for i in range(len(means))])
        axis.set_title(metric)
        axis.tick_params(axis="x", rotation=30)
    head = [f"{len(keys)} frames", "run", "mean", f"{first} minus it", "p"]
    common.table(run.folder / "descriptions.md", head, lines)
    common.save(page, run.folder / "descriptions.png")


if __name__ == "__main__":
    main()
