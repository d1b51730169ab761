"""The manual's links lead somewhere, and its figures are those of results/."""

import json
import re
from pathlib import Path

import pytest

from core import ROOT
from studies import figures

PAGES = [*figures.PAGES, ROOT / "CHANGELOG.md", ROOT / "studies/README.md", *ROOT.glob("pretrained/*/README.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^#) ]*)#?([^) ]*)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


@pytest.mark.parametrize("page", figures.PAGES, ids=lambda page: page.name)
def test_the_figures_are_those_of_the_stored_results(page):
    assert figures.remade(page) == page.read_text(), "run python -m studies.figures"


def test_a_figure_is_counted_from_its_games():
    for folder, wins in (("a/0", 9), ("a/1", 7), ("b", 5)):
        Path("results", folder).mkdir(parents=True)
        games = (json.dumps({"episode": f"g{i}", "won": i < wins, "steps": i}) + "\n" for i in range(10))
        Path("results", folder, "episodes.jsonl").write_text("".join(games))
    Path("page.md").write_text('[stale](results/b "won"), [](results/a "lead over ../b") and [kept](results/b)')
    won, lead, kept = re.findall(r"\[(.*?)\]", figures.remade(Path("page.md")))
    assert won == "5/10, 50% (24% to 76%)" and lead.startswith("+30.0 (") and kept == "kept"
