"""Score an agent on QuEST, making the questions first if they are missing. Writes answers.jsonl and metrics.json.

    stream          a generated program
    reference       the model-written program for that type: the ceiling
    text, captions  an untaught LLM that `coder.name` names, reading the steps, without and with the VLM's captions
    video           the VLM, over tiled frames. It cannot know ids, so it is scored by type, and is not asked where
    majority        each type's commonest answer in training

`executability` is the share of answers in the right form. The interval of `score` resamples whole trajectories. Both
are also `per_type`. `score_when_executable`, `spatial` and `spatiotemporal` are the paper's measures.

Agents share the questions under runs/eqa/. With --out, share them by --input quest.jsonl.

    python -m eqa.evaluate --agent stream --split valid_unseen --limit 40
"""

import copy
import json
import random
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.hashes import fingerprint
from core.models.frozen import Frozen
from core.runs import cli, records, stats
from core.runs.config import SEEING, Config
from core.runs.console import progress, say
from core.runs.records import Step
from core.runs.run import Run, Stage, stages
from core.runs.shards import WORLD, Shards
from eqa import baselines, memory, quest, sandbox, stream
from eqa.baselines import Question
from eqa.quest import TYPES

try:
    from scipy.stats import bootstrap
except ImportError:
    raise UserError('QuEST needs the `eqa` extra. Run `pip install ".[eqa]"`.') from None

__all__ = ["elsewhere", "in_form", "load_agent", "main", "metrics_of", "score", "summary"]

Agent = Callable[[Sequence[Step], Sequence[Question]], list[dict[str, Any]]]
ANSWERING = ("coder", "stream", "sandbox", "baselines", "eqa")
STAGE = Stage(
    "eqa", (*SEEING, "data_seed", "quest.each", *ANSWERING), outputs=("metrics.json",), beside=("answers.jsonl",)
)
AGENT = {"choices": ("stream", "text", "captions", "video", "majority", "reference"), "default": "stream"}


def in_form(value: Any, form: str) -> Any:
    """A program's result as an answer of this form, or None if it is not one."""
    if " or " in form:
        word = ("no", "yes")[value] if isinstance(value, bool) else str(value).lower()
        return word if word in form.split(" or ") else None
    things = value if isinstance(value, list) else [value]
    try:
        if form == "objects":
            return sorted({thing if isinstance(thing, str) else str(thing["id"]) for thing in things})
        places = sorted({quest.located(thing) for thing in things})
    except (TypeError, KeyError, IndexError, ValueError):
        return None
    return places if form == "places" else places[0] if len(places) == 1 else None


def score(given: Any, answer: Any) -> float:
    """Jaccard for a list, and accuracy for the rest. No answer scores 0."""
    if given is None or not isinstance(answer, list):
        return float(given == answer)
    return len(set(given) & set(answer)) / len(set(given) | set(answer)) if given or answer else 1.0


def summary(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Questions about one trajectory are not independent, so the score's interval resamples whole trajectories."""
    ran, by_episode = [row["score"] for row in rows if row["given"] is not None], dict[str, list[float]]()
    for row in rows:
        by_episode.setdefault(row["episode"], []).append(row["score"])
    totals, counts = zip(*((sum(scores), len(scores)) for scores in by_episode.values()), strict=True)
    low, high = stats.wilson(sum(ran), len(rows))  # the floor on its width: resampling gives none to a perfect score
    if len(totals) > 1:
        options = {"paired": True, "vectorized": True, "method": "percentile", "n_resamples": 2000, "rng": 0}
        resampled = bootstrap((totals, counts), lambda a, b, axis: a.sum(axis) / b.sum(axis), **options)
        low = min(low, float(resampled.confidence_interval.low))
        high = max(high, float(resampled.confidence_interval.high))
    return {
        "questions": len(rows),
        "executability": len(ran) / len(rows),
        "executability_interval": stats.wilson(len(ran), len(rows)),
        "score": sum(ran) / len(rows),
        "interval": [round(low, 4), round(high, 4)],
        "score_when_executable": statistics.fmean(ran) if ran else None,
    }


def metrics_of(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The two groups are the paper's averages: plain means over their types."""
    per_type = {kind: summary(mine) for kind in TYPES if (mine := [row for row in rows if row["type"] == kind])}
    metrics = summary(rows) | {"per_type": per_type}
    for group in ("spatial", "spatiotemporal"):
        parts = [row for kind, row in per_type.items() if TYPES[kind]["group"] == group]
        values = {
            key: [p[key] for p in parts if p[key] is not None]
            for key in ("executability", "score", "score_when_executable")
        }
        metrics[group] = {key: statistics.fmean(each) if each else None for key, each in values.items()}
    return metrics


def elsewhere(run: Run, folder: Path) -> Run:
    other = copy.copy(run)
    other.folder, other.lock = folder, None
    return other


def models_of(cfg: Config, agent: str) -> dict[str, Any]:
    """By role, what a result records of each model that this agent may ask."""
    needs_prompts = agent in ("text", "captions") or (agent == "stream" and not cfg.eqa.own_examples)
    if needs_prompts and stream.is_taught(cfg):
        raise UserError(
            f"{cfg.coder.name} was taught to write programs, and reads no prompt. Name another LLM, such as "
            "coder.name=HuggingFaceTB/SmolLM2-1.7B-Instruct."
        )
    users = {"coder": ("stream", "text", "captions"), "vlm": ("stream", "reference", "captions", "video")}
    return {role: Frozen(cfg, role).about for role, agents in users.items() if agent in agents}


def load_agent(run: Run, stack: ExitStack) -> Agent:
    cfg, name = run.cfg, run.args.agent
    if name in ("text", "captions"):
        return baselines.Text(cfg, captions=name == "captions")
    if name == "video":
        return baselines.Video(cfg)
    if name == "majority":  # learned on other games than it is scored on
        trained, counts = (
            quest.make(elsewhere(run, run.folder / "train"), "train", min(run.args.limit or 10, 10)),
            Counter[Any](),
        )
        counts.update((q["type"], json.dumps(q["answer"])) for _, q in records.objects(trained))
        commonest = {kind: json.loads(answer) for (kind, answer), _ in reversed(counts.most_common())}
        return lambda steps, questions: [{"given": commonest.get(q["type"])} for q in questions]

    box, writer = stack.enter_context(sandbox.Sandbox(cfg)), stream.Stream(cfg)
    hidden = {kind: None if cfg.eqa.own_examples else kind for kind in TYPES}

    def programs(steps: Sequence[Step], questions: Sequence[Question]) -> list[dict[str, Any]]:
        if name == "reference":
            texts = [stream.PROGRAMS[q["type"]]["program"].format(**q["slots"]) for q in questions]
            done = [(text, box.run(text, steps, q["t"])) for text, q in zip(texts, questions, strict=True)]
        else:
            done = writer(box, steps, [(q["asked"], q["t"], hidden[q["type"]]) for q in questions])
        return [
            {"program": text, "error": result.error, "given": in_form(result.value, TYPES[q["type"]]["form"])}
            for q, (text, result) in zip(questions, done, strict=True)
        ]

    return programs


def main(argv: Sequence[str] | None = None) -> None:
    run = cli.parse(__doc__, ("--agent", AGENT), "--split", "--limit", "--input", argv=argv)
    args, cfg = run.args, run.cfg
    home = quest.home(args.split, args.limit)
    changed = sorted(
        f"{k}={cfg[k]}" for k in run.layers.given if k.split(".")[0] in ("eqa", "stream", "coder", "baselines")
    )
    run.folder = run.folder if args.out else home / "-".join([args.agent, *[fingerprint(changed)[:6]] * bool(changed)])
    if "evaluate" in stages(run.folder):
        raise UserError(f"{run.folder} holds the metrics of evaluate.py. Use another --out DIR.")
    run.resume(STAGE)
    maker = run if args.out else elsewhere(run, home)
    file = run.input or quest.make(maker, args.split, args.limit)
    if maker is not run and maker.lock:
        maker.lock.release()
    questions = [question for _, question in records.objects(file)]
    needs = {"episode", "t", "from", "answer", cfg.eqa.wording}
    if not questions or not all(needs <= q.keys() and q.get("type") in TYPES for q in questions):
        raise UserError(f"{file} has no questions, or some are incomplete. Make it with `python -m eqa.quest`.")
    if args.agent == "video":  # as in the paper, it is not asked for positions
        questions = [q for q in questions if not TYPES[q["type"]]["form"].startswith("place")]
    chosen = sorted(
        random.Random(cfg.data_seed).sample(range(len(questions)), min(cfg.eqa.sample or 10**9, len(questions)))
    )
    by_episode: dict[str, list[Question]] = {}
    for q in map(questions.__getitem__, chosen):
        by_episode.setdefault(q["episode"], []).append(q | {"asked": q[cfg.eqa.wording]})
    trajectories = file.parent / questions[0]["from"]
    files = [file, trajectories, *records.frames_of(chain.from_iterable(memory.episodes(trajectories)))]
    run.begin(STAGE, files, models_of(cfg, args.agent), agent=args.agent, input=fingerprint([file]))

    if not (run.folder / "metrics.json").exists():
        shards, played = Shards(run.folder / "metrics.json"), memory.episodes(trajectories)
        with ExitStack() as stack, progress(args.agent, len(by_episode), "trajectory", len(shards.done)) as bar:
            agent = load_agent(run, stack)
            for i, steps in shards.todo(steps for steps in played if steps[0]["episode"] in by_episode):
                mine = by_episode[steps[0]["episode"]]
                rows = [q | row for q, row in zip(mine, agent(steps, mine), strict=True)]
                for row in rows:
                    by_type = args.agent == "video" and isinstance(row["answer"], list)
                    row["score"] = score(
                        row["given"], [a.split()[0] for a in row["answer"]] if by_type else row["answer"]
                    )
                shards.add(i, rows)
                bar.update(WORLD)

        def write() -> None:
            rows = [row for rows in shards.results() for row in rows]
            records.write(run.folder / "answers.jsonl", rows)
            games = stages(file.parent).get("quest", {}).get("settings", {}).get("about")
            about = {"agent": args.agent, "trajectories": len(by_episode), "games": games}
            records.write_json(run.folder / "metrics.json", metrics_of(rows) | about | run.provenance(STAGE))

        shards.finish(write)

    metrics = records.read_json(run.folder / "metrics.json")
    say(f"{'':22} questions  executable  score  95% interval  when executable")
    for kind, row in (metrics["per_type"] | {"all": metrics}).items():
        interval, ran = "{:.2f} to {:.2f}".format(*row["interval"]), row["score_when_executable"] or 0
        say(f"{kind:22} {row['questions']:9} {row['executability']:11.2f} {row['score']:6.2f}  {interval} {ran:16.2f}")
    say(f"Every answer is in {run.folder / 'answers.jsonl'}")


if __name__ == "__main__":
    main()
