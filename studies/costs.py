"""The length of the decision prompt with the merge and with CONCAT, and latency and steps (Table 9).

CONCAT's prompts are rebuilt from the exchanges of the same steps. For a latency that compares with
the paper's, evaluate with `batch=1 cache=null`.

    python -m studies.costs --run runs/alfworld/eval/bc-valid_unseen --run runs/raw/eval
"""

import itertools
import statistics
from collections.abc import Sequence
from typing import Any

import dqa
import perceive
from core.runs import records
from core.runs.config import Config
from core.runs.records import Step
from core.runs.run import stages
from studies import common

__all__ = ["main"]


def mean_tokens(steps: list[Step], prompt: Any, tokenizer: Any) -> float:
    games = [list(game) for _, game in itertools.groupby(steps, lambda step: step.get("episode"))]
    texts = [prompt(tokenizer, step, game[:t]) for game in games for t, step in enumerate(game)]
    return statistics.mean(map(len, tokenizer(texts)["input_ids"]))


def main(argv: Sequence[str] | None = None) -> None:
    run, lines = common.start(__doc__, argv, run=common.RUN), []
    import transformers  # after --help

    from agent import prompt_of
    from core.models import loading

    for name, path in common.named(run):
        steps, metrics = common.steps(path), records.read_json(path / "metrics.json")
        entries = stages(path if path.is_dir() else path.parent).values()
        cfg = Config(
            run.cfg | {k: v for stage in entries for k, v in stage["settings"].items()} | {"policy.max_tokens": 10**9}
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(**loading.source(cfg.policy.name))
        prompt = prompt_of(cfg)
        line = [name, len(steps), f"{mean_tokens(steps, prompt, tokenizer):.0f}", ""]
        if all("qa" in view for step in steps for view in step["views"]):
            joined = perceive.with_scenes(steps, lambda step, view: dqa.concatenated(view))
            line[-1] = f"{mean_tokens(joined, prompt, tokenizer):.0f}"
        timing = metrics.get("timing", {})
        lines.append(
            [
                *line,
                metrics.get("mean_steps", ""),
                *(timing.get(key, "") for key in ("seconds_per_step", "batch", "cached")),
            ]
        )
    head = ["run", "steps", "prompt tokens", "with CONCAT", "steps a game", "seconds a step", "batch", "share cached"]
    common.table(run.folder / "costs.md", head, lines)


if __name__ == "__main__":
    main()
