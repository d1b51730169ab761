"""What the studies share: their command line, reading runs, paired tests, and tables."""

import importlib
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs import cli, play, records
from core.runs.config import differences
from core.runs.console import say
from core.runs.records import Step
from core.runs.run import Run

RUN = {"action": "append", "required": True, "metavar": "[NAME=]PATH", "help": "a folder or JSONL file; repeat it"}
COMPARED = ("difference, points", "games, or clusters, ahead : behind", "p (McNemar)")


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise UserError(f'this study needs {name}, from the `studies` extra. Run `pip install ".[studies]"`.') from None


def start(doc: str | None, argv: Sequence[str] | None = None, **options: Any) -> Run:
    """Output goes to --out, by default runs/studies."""
    run = cli.parse(doc, *((f"--{name}", spec) for name, spec in options.items()), argv=argv)
    run.folder = Path(run.args.out or "runs/studies").expanduser()
    try:
        run.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot write in {run.folder} ({error.strerror}). Use another --out DIR.") from None
    return run


def named(run: Run, seeds: bool = False, alike: bool = False) -> list[tuple[str, Path]]:
    """With `seeds`, a NAME= may be given more than once. With `alike`, any two may have one name."""
    pairs: list[tuple[str, Path]] = []
    for given in run.args.run:
        name, _, text = ("", "", given) if Path(given).exists() else given.rpartition("=")
        if not (path := Path(text).expanduser()).exists():
            raise UserError(f"there is no file or folder {path}. Check the path after --run.")
        label = name or (path if path.is_dir() else path.parent).resolve().name
        if label in dict(pairs) and not (name and seeds) and not alike:
            raise UserError(f"two runs are called '{label}'. Name each, as in --run raw={text}.")
        pairs.append((label, path))
    return pairs


def steps(path: Path) -> list[Step]:
    """The perceived steps of a training run or an evaluation."""
    files = [path] if path.is_file() else [f for f in (path / "scenes.jsonl", path / "steps.jsonl") if f.exists()]
    if not (found := list(records.read(files[0], ("goal", "views.scene"))) if files else []):
        raise UserError(f"{path} has no scenes.jsonl or steps.jsonl with steps. Run dqa.py or evaluate.py there first.")
    return found


def outcomes(folder: Path) -> dict[str, int]:
    """Each game of an evaluation, won (1) or lost (0)."""
    if not (folder / "episodes.jsonl").is_file():
        raise UserError(f"{folder} has no episodes.jsonl. Give a folder that evaluate.py wrote.")
    return {game["episode"]: int(game["won"]) for _, game in records.objects(folder / "episodes.jsonl")}


def check_same_rules(folders: Iterable[Path]) -> None:
    """Evaluations are paired game by game only if each game was the same one, with as many steps."""
    rules = {}
    for folder in folders:
        settings = records.read_json(folder / "metrics.json").get("settings", {})
        env = settings.get("env", "")
        keys = (f"{env}.max_steps", f"{env}.goals", "env_args")
        rules[folder] = {key: settings[key] for key in keys if key in settings} | {"env": Path(env).name}
    for (first, ours), (second, theirs) in itertools.pairwise(rules.items()):
        if changes := differences(ours, theirs):
            raise UserError(
                f"{first} and {second} played under other rules: {'; '.join(changes)}. Evaluate both alike."
            )


def task_type(env: Any, step: Step) -> str:
    try:
        return play.task_type(env, step["episode"])
    except (KeyError, IndexError, ValueError):
        raise UserError(f"{type(env).__name__} has no episode {step.get('episode')}. Give the run's --env.") from None


def distinct(all_steps: Iterable[Step]) -> dict[tuple[str, ...], Step]:
    """One step for each goal and picture: an agent that stands still would otherwise count many times."""

    def picture(view: dict[str, Any]) -> str:  # with no frame, the description is what runs have in common
        return Path(view["image"]).name if view.get("image") else view.get("description", view["scene"])

    return {(step["goal"], *map(picture, step["views"])): step for step in all_steps}


def sign_test(wins: int, losses: int) -> float:
    """Two-sided and exact. On games that only one of two agents won, it is McNemar's test."""
    return float(library("scipy.stats").binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def paired(clusters: Sequence[Sequence[float]]) -> tuple[float, float, float, float]:
    """The mean of some differences, the ends of its 95% bootstrap interval, and Wilcoxon's p. A cluster is one draw."""
    stats, numpy = library("scipy.stats"), library("numpy")
    totals = numpy.array([sum(cluster) for cluster in clusters], dtype=float)
    sizes = numpy.array([len(cluster) for cluster in clusters])
    mean = totals.sum() / sizes.sum()
    if len(set(totals / sizes)) == 1:
        return mean, mean, mean, sign_test(len(sizes) * bool(mean), 0)

    def drawn_mean(totals: Any, sizes: Any, axis: int) -> Any:
        return totals.sum(axis) / sizes.sum(axis)

    drawn = stats.bootstrap([totals, sizes], drawn_mean, paired=True, method="percentile", rng=0, batch=100)
    low, high = drawn.confidence_interval
    return mean, low, high, stats.wilcoxon(totals).pvalue


def compared(clusters: Sequence[Sequence[float]]) -> list[str]:
    """The cells under COMPARED, from each game's difference in points."""
    ahead = sum(sum(cluster) > 1e-9 for cluster in clusters)
    behind = sum(sum(cluster) < -1e-9 for cluster in clusters)
    lead = "{:+.1f} ({:+.1f} to {:+.1f})".format(*paired(clusters))
    return [lead, f"{ahead} : {behind}", f"{sign_test(ahead, behind):.2g}"]


def table(file: Path, head: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, and save it."""
    text = "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in [head, ["---"] * len(head), *rows])
    file.write_text(text + "\n", "utf-8")
    say(f"\n{text}\n({file})")


def _escaped(cell: Any) -> str:
    return re.sub(r"[\\|<*`\[]|\b_|_\b", r"\\\g<0>", " ".join(str(cell).split()))


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4), **options: Any
) -> tuple[Any, list[Any]]:
    page = library("matplotlib.figure").Figure(size, layout="constrained", dpi=110)
    axes = list(page.subplots(rows, columns, squeeze=False, **options).flat)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return page, axes


def save(page: Any, file: Path) -> None:
    page.savefig(file)
    say(f"({file})")
