"""Precision, recall and F1 of the VLM's answers against the simulator, per task type (Table 10).

Each distinct question about each distinct frame counts once. One that names no ALFWorld type, or
whose answer doesn't begin with yes or no, is not scored.

    python -m studies.answers --run runs/alfworld/eval/bc-valid_unseen
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from alfworld.gen import constants

from core.errors import UserError
from core.runs import stats
from make_env import make_env
from studies import common
from variants import oracles

__all__ = ["main"]

TYPES = {name.lower() for name in [*constants.OBJECTS, *constants.RECEPTACLES]}


def main(argv: Sequence[str] | None = None) -> None:
    run, lines = common.start(__doc__, argv, run=common.RUN), []
    env = make_env(run.cfg)
    for name, path in common.named(run):
        verdicts: dict[str, dict[tuple[str, str], tuple[bool, bool] | None]] = defaultdict(dict)
        for step in common.steps(path):
            if not all("image" in view for view in step["views"]):
                raise UserError(f"{path} has scenes but no frames. Give an evaluation's folder.")
            for image, pair in ((view["image"], pair) for view in step["views"] for pair in view.get("qa", [])):
                thing, said = oracles.subject(pair["question"]), re.match(r"\W*(yes|no)\b", pair["answer"].lower())
                known = thing in TYPES or thing.removesuffix("s") in TYPES
                verdict = (said[1] == "yes", oracles.is_shown(thing, step)) if known and said else None
                for kind in (common.task_type(env, step), "all"):
                    verdicts[kind][image, pair["question"]] = verdict
        for kind in sorted(verdicts, key=lambda kind: (kind == "all", kind)):
            n = Counter(verdicts[kind].values())
            hits, false, missed = n[True, True], n[True, False], n[False, True]
            shares = [stats.share(hits, hits + false), stats.share(hits, hits + missed)]
            f1 = f"{2 * hits / max(2 * hits + false + missed, 1):.2f}"
            lines.append([name, kind, *shares, f1, stats.share(false, false + n[False, False]), n[None]])
    head = ["run", "task", "precision", "recall", "F1", "yes, when it isn't there", "not scored"]
    common.table(run.folder / "answers.md", head, lines)


if __name__ == "__main__":
    main()
