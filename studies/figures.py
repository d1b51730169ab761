"""Remakes the figures of the README and the manual from results/.

A figure is a link to its evidence, whose title says what to count there. Folders under the target are seeds of one
agent, or parts of one set of frames.

    [125/134, 93% (88% to 96%)](../results/valid_unseen/dqa "won")

    "won", "steps"      games won, and their mean length
    "lead over PATH"    points ahead of another agent on the same games. PATH is from the target
    "present ARM"       objects that are there and that ARM affirms, or with "absent" those that are not
    "score", "spl" ...  that key of metrics.json

    python -m studies.figures
"""

import argparse
import re
from operator import itemgetter
from pathlib import Path

from core import ROOT
from core.runs import records, stats
from studies import tables

__all__ = ["figure", "main", "remade"]

LINK = re.compile(r'\[[^][]*\]\(((?:\.\./)*results/\S+) "([^"]+)"\)')
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def seeds(folder: Path) -> list[Path]:
    return sorted(file.parent for file in folder.rglob("episodes.jsonl"))


def won(folder: Path) -> str:
    played = [[game for _, game in records.objects(seed / "episodes.jsonl")] for seed in seeds(folder)]
    rows = list(map(stats.summary, played)) or [records.read_json(folder / "metrics.json")]
    return "; ".join(stats.share(row["wins"], row["episodes"], row["interval"]) for row in rows)


def lead(ours: list[Path], theirs: list[Path]) -> str:
    mean, low, high, _ = tables.lead(ours, theirs, tables.in_points)
    over_seeds = tables.over_seeds(ours, theirs)
    return f"{mean:+.1f} ({low:+.1f} to {high:+.1f}{over_seeds and '; over seeds too, ' + over_seeds})"


def affirmed(folder: Path, arm: str, is_present: bool) -> str:
    count = n = 0
    for file in folder.rglob("affirmed.md"):
        (row,) = (line for line in file.read_text().splitlines() if line.startswith(f"| {arm} |"))
        present, absent = re.findall(r"(\d+)/(\d+)", row)
        yes, asked = present if is_present else absent
        count += int(yes)
        n += int(asked)
    return stats.share(count, n)


def figure(folder: Path, title: str) -> str:
    match title.split():
        case ["won"]:
            return won(folder)
        case ["steps"]:
            return f"{tables.mean_of(seeds(folder), itemgetter('steps')):.1f}"
        case ["lead", "over", other]:
            return lead(seeds(folder), seeds(folder / other))
        case ["present" | "absent" as kind, arm]:
            return affirmed(folder, arm, kind == "present")
    metrics = records.read_json(folder / "metrics.json")
    if title == "score":
        return "{:.3f} ({:.3f} to {:.3f}, n = {})".format(metrics["score"], *metrics["interval"], metrics["questions"])
    return metrics[title] if isinstance(metrics[title], str) else f"{metrics[title]:#.3g}"


def remade(page: Path) -> str:
    def link(found: re.Match[str]) -> str:
        target, title = found.groups()
        return f'[{figure(page.parent / target, title)}]({target} "{title}")'

    return LINK.sub(link, page.read_text("utf-8"))


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    for page in PAGES:
        page.write_text(remade(page), "utf-8")


if __name__ == "__main__":
    main()
