"""The models that `auto` stands for, and the settings that come with them."""

import pytest
from PIL import Image
from support import call

from core.runs import config
from core.runs.run import Run

TAUGHT = "pretrained/reasoner"
PROMPTED = "HuggingFaceTB/SmolLM2-360M-Instruct"


@pytest.mark.parametrize(
    ("settings", "vlm", "reasoner", "answers"),
    [
        ([], "500M", TAUGHT, "odds"),
        (["vlm.name=auto", "dqa.ask_system=Ask.", "dqa.max_questions=1"], "500M", TAUGHT, "odds"),
        (["alfworld.view=sketch"], "256M", PROMPTED, "text"),
        (["alfworld.view=thor", f"reasoner.name={TAUGHT}"], "256M", TAUGHT, "text"),
        (["env=r2r"], "256M", PROMPTED, "text"),
        (["env=mine.py:Mine"], "256M", PROMPTED, "text"),
        (["reasoner.name=mine", "dqa.answers=text"], "500M", "mine", "text"),
        (["dqa.ask_system=Ask two things."], "500M", PROMPTED, "odds"),
        (["vlm.url=http://localhost/v1", "reasoner.url=http://localhost/v1"], "256M", PROMPTED, "odds"),
    ],
)
def test_only_the_taught_reasoner_goes_without_examples(settings, vlm, reasoner, answers):
    cfg, _ = config.load(overrides=settings)
    assert vlm in cfg.vlm.name and (cfg.reasoner.name, cfg.dqa.answers) == (reasoner, answers)
    assert bool(cfg.dqa.ask_examples) == bool(cfg.dqa.merge_examples) == (reasoner != TAUGHT)


def test_a_stored_runs_view_brings_its_own_models():
    call("collect", "alfworld.view=sketch", "alfworld.games=generated", "collect.games=1", "--out", "run")
    run = Run("", argv=["--out", "run"])
    run.follow("demos.jsonl")
    assert run.cfg.only(*config.SCENES) == config.load(overrides=["alfworld.view=sketch"])[0].only(*config.SCENES)


def test_the_picture_views_models_are_not_used_on_a_photograph_or_by_stream():
    Image.new("RGB", (8, 8)).save("a.png")
    for run in (Run("", "--input", argv=["--input", "a.png", "--preset", "quick"]), Run("", argv=[], part="eqa")):
        assert (run.cfg.reasoner.name, run.cfg.dqa.answers) == (PROMPTED, "text")
