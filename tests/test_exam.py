"""The frozen test set. A failure here quotes its questions, so whoever tunes STREAM should run it with `--tb=no`."""

import random
import re
from collections import Counter

import pytest
import yaml

from core import ROOT
from core.runs import config
from dqa import Perception
from eqa import evaluate, exam, memory, quest, sandbox

ENTRIES = exam.EXAM["reworded"] | exam.EXAM["new"]
FIELDS = {"episode", "t", "type", "slots", "answer", "form", "part", "phrasing", "question", "program"}


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    quest.main(["alfworld.games=generated", "quest.steps=70", "--limit", "4", "--out", str(folder)])
    return {steps[0]["episode"]: steps for steps in memory.episodes(folder)}


@pytest.fixture(scope="module")
def asked(episodes):
    return drawn(episodes, seed=0)


def drawn(episodes, seed):
    given = Counter()
    return [question for steps in episodes.values() for question in exam.questions(steps, 3, seed, given)]


def in_form(value, form):
    if form == "number":
        return value
    if form == "action":
        return f"{value['action']} {value['id']}"
    return evaluate.in_form(value, form)


def door(is_open):
    return "open" if is_open else "closed"


def plain(text):
    return " ".join(re.findall(r"[\w{}]+", text.lower()))


def strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in strings(each)]
    return [value] if isinstance(value, str) else []


def test_every_reference_program_gives_the_answer_from_the_labels(episodes, asked, monkeypatch):
    is_open = {step["views"][0]["image"]: step["truth"]["open"] for steps in episodes.values() for step in steps}
    monkeypatch.setattr(sandbox.Sandbox, "cropped", lambda self, frame, box: frame)
    monkeypatch.setattr(Perception, "answer", lambda self, frames, prompts, n: [door(is_open[frames[0]])])

    assert {q["type"] for q in asked} == set(exam.KINDS)
    with sandbox.Sandbox(config.load()) as box:
        for q in asked:
            result = box.run(q["program"], episodes[q["episode"]], q["t"])
            assert result.error is None, q
            assert in_form(result.value, q["form"]) == q["answer"], q


def test_there_are_ten_old_types_and_twelve_new_kinds_with_enough_phrasings():
    assert Counter(about["part"] for about in exam.KINDS.values()) == {"reworded": 10, "new": 12}
    for kind, about in exam.KINDS.items():
        if about["part"] == "reworded":
            assert about["form"] == quest.TYPES[kind]["form"]
            assert len(ENTRIES[kind]["phrasings"]) >= 8
        else:
            assert len(ENTRIES[kind]["phrasings"]) >= 4


def test_no_phrasing_repeats_another_or_one_of_quest():
    known = yaml.safe_load((ROOT / "eqa/questions.yaml").read_bytes())
    phrasings = [plain(text) for entry in ENTRIES.values() for text in entry["phrasings"]]
    assert len(set(phrasings)) == len(phrasings)
    assert not set(phrasings) & {plain(text) for text in strings(known)}


def test_every_phrasing_can_be_filled_and_names_the_slots_of_its_question(episodes, asked):
    for q in {q["type"]: q for q in asked}.values():
        history = exam.History(episodes[q["episode"]], q["t"])
        words = exam._words(q["slots"], history, random.Random(0))
        for phrasing in ENTRIES[q["type"]]["phrasings"]:
            assert "{" not in phrasing.format(**words)
            for slot in q["slots"].keys() & {"a", "b", "verb", "second_verb", "order"}:
                assert re.search(rf"{{((an|one|the)_)?{slot}(_plural|_past|_ing)?}}", phrasing), (slot, phrasing)


def test_questions_are_complete_capped_and_balanced(asked):
    assert all(q.keys() == FIELDS for q in asked)
    assert all(type(q["answer"]) is int for q in asked if q["form"] == "number")
    assert max(Counter((q["episode"], q["type"]) for q in asked).values()) == 3
    for kind, about in exam.KINDS.items():
        if " or " in about["form"]:
            first, second = Counter(q["answer"] for q in asked if q["type"] == kind).values()
            assert abs(first - second) <= 1, kind


def test_the_seed_decides_the_questions(episodes, asked):
    assert drawn(episodes, seed=0) == asked != drawn(episodes, seed=1)
