from support import call, document, lines

from core import adapters, config, records
from core.config import ROOT

SHIPPED = ROOT / "pretrained" / "alfworld"


def test_with_no_run_the_shipped_adapter_still_wins_an_official_game_from_pixels(official):
    call("evaluate", "--env", "alfworld", "--split", "held_back", "--limit", 1, "alfworld.max_steps=15")
    metrics = document("runs/alfworld/eval/alfworld-held_back/metrics.json")
    assert (metrics["adapter"], metrics["perception"], metrics["wins"]) == (str(SHIPPED), "dqa", 1)


def test_it_was_trained_with_the_default_settings_and_is_small():
    assert adapters.card(SHIPPED).items() <= config.load()[0].items()
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 8e6


def test_its_steps_train_a_policy_with_no_frames(toy_models):
    steps = list(records.read(SHIPPED / "scenes.jsonl.gz"))
    assert len({step["episode"] for step in steps}) == 120 and all(s["episode"].startswith("train/") for s in steps)
    call(
        "train_bc",
        "--input",
        SHIPPED / "scenes.jsonl.gz",
        toy_models[2],
        "bc.batch=700",
        "bc.repeats=1",
        "bc.normalise=false",
        "policy.batch=64",
        "--out",
        "run",
    )
    assert document("run/bc/prism.json")["examples"] == len(steps) and len(lines("run/bc_log.jsonl")) == 2
