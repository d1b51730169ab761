"""The shipped agents, and their scenes."""

import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch
from support import call, document, lines

import dqa
import evaluate
import train_bc
from core import ROOT
from core.errors import UserError
from core.models import devices, hub
from core.runs import adapters, cli, config, records, shipped
from pretrained import pack
from worlds import games

PICTURES = ROOT / "pretrained" / "alfworld-pictures"
WIDE = ROOT / "pretrained" / "alfworld-wide"
SKETCH = ROOT / "pretrained" / "alfworld"
R2R = ROOT / "pretrained" / "r2r"
TWO_UPDATES = ["bc.epochs=1", "bc.batch=700", "bc.repeats=1", "bc.normalise=false", "policy.batch=64", "device=cpu"]
EACH_STEP_ONCE = [*TWO_UPDATES, "bc.thinned=0"]


@pytest.mark.parametrize(
    ("settings", "folder"), [([], WIDE), (["alfworld.candidates=open"], PICTURES), (["alfworld.view=sketch"], SKETCH)]
)
def test_with_no_run_the_shipped_adapter_still_wins_an_official_game_from_pixels(official, settings, folder):
    call("evaluate", "--split", "held_back", "--limit", 1, "alfworld.max_steps=15", *settings)
    metrics = document(f"runs/alfworld/eval/{folder.name}-held_back/metrics.json")
    assert (metrics["adapter"], metrics["perception"], metrics["wins"]) == (str(folder), "dqa", 1)


def test_an_evaluation_that_was_begun_with_the_sketch_agent_goes_on_with_it():
    call("evaluate", "--agent", "expert", "--limit", 1, "alfworld.games=generated", "--preset", "sketch", "--out", "a")
    adapter, _ = evaluate.choose_adapter(cli.parse("", "--adapter", argv=["--out", "a"]))
    assert adapter == SKETCH


@pytest.mark.parametrize(("folder", "settings"), [(WIDE, []), (R2R, ["env=r2r", "r2r.views=captions"])])
def test_a_shipped_agent_has_the_default_policy_and_keeps_its_own_dialogue(folder, settings):
    card = adapters.card(folder)["settings"]
    defaults = config.load(*settings)
    assert set(config.differences(card, defaults)) == set(config.differences(card, defaults.shaping(*config.SCENES)))
    layers = config.Layers(settings)
    assert card.items() <= layers.resolve(layers.adoptable(card)).items()
    assert card["dqa.check"] and card["describe.stop_loops"] and card["dqa.doubt"]
    assert sum(file.stat().st_size for file in folder.iterdir()) < 8e6


def test_each_list_of_candidates_gets_the_agent_that_was_trained_on_it():
    assert shipped.agent("alfworld", {"alfworld.candidates": "wide"}) == WIDE
    assert shipped.agent("alfworld", {"alfworld.candidates": "open"}) == PICTURES
    layers = config.Layers()
    cfg = layers.resolve(layers.adoptable(adapters.card(PICTURES)["settings"]))
    assert (cfg.alfworld.candidates, cfg.alfworld.train_human, cfg.policy.here, cfg.policy.retry) == ("open", 0, "", "")


def test_the_sketch_agents_steps_train_a_policy_for_sketches(toy_models):
    steps = list(records.read(SKETCH / "scenes.jsonl.gz"))
    call("train_bc", "--input", SKETCH / "scenes.jsonl.gz", toy_models[2], *EACH_STEP_ONCE, "--out", "run")
    assert document("run/bc/prism.json")["examples"] == len(steps) and len(lines("run/bc_log.jsonl")) == 2
    ours, theirs = (
        config.Config(adapters.card(folder)["settings"], env="alfworld") for folder in (SKETCH, Path("run/bc"))
    )
    assert ours.shaping(*config.SCENES, "alfworld") == theirs.shaping(*config.SCENES, "alfworld")


def test_the_shipped_scenes_hold_no_persons_sentence_and_take_them_from_the_users_copy(official):
    stored = {step["episode"]: step["goal"] for step in records.read(shipped.scenes(config.load()))}
    assert all(goal == games.template_goal(official, task) for task, goal in stored.items())
    train_bc.make_scenes(cli.parse("", argv=["--out", "run", "device=cpu"]))
    lent = {step["episode"]: step["goal"] for step in lines("run/scenes.jsonl")}
    peoples = [task for task in stored if lent[task] != stored[task]]
    assert 0.55 < len(peoples) / len(stored) < 0.75
    assert all(lent[task] in games.peoples_goals(official, task) for task in peoples)


def test_a_reasoner_that_was_taught_anew_makes_its_own_scenes():
    with mock.patch.object(hub, "revision", return_value="other weights"):
        assert shipped.scenes(config.load()) is None


def test_with_no_gpu_bc_learns_from_the_shipped_scenes_and_says_so(toy_models, capsys, monkeypatch):
    monkeypatch.setattr("alfworld.ALFWORLD_DATA", "nowhere")
    monkeypatch.setattr(train_bc, "train_on", lambda *_: iter(()))
    steps = list(records.read(shipped.scenes(config.load())))
    assert len({step["episode"] for step in steps}) > 340 and all(s["episode"].startswith("train/") for s in steps)
    call("train_bc", toy_models[2], *EACH_STEP_ONCE, "--out", "run")
    said = capsys.readouterr().out
    assert "ready-made" in said and "all templates" in said
    assert 0.98 * len(steps) < document("run/bc/prism.json")["examples"] < len(steps), "all but the retries"
    call("train_bc", "--out", "run")
    assert "is complete" in capsys.readouterr().out


def test_with_a_gpu_a_run_makes_its_own_scenes():
    with (
        mock.patch.object(devices, "pick_device", return_value=torch.device("cuda")),
        mock.patch("collect.main", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        call("train_bc", "--out", "run")
    assert not Path("run").exists()


def test_no_game_is_collected_into_a_run_that_would_not_learn_from_it():
    run = cli.parse("", argv=["--out", "run"])
    assert shipped.lend_scenes(run, dqa.stage(), lambda task: None)
    run.lock.release()
    with pytest.raises(UserError, match=r"scenes\.jsonl is there already"):
        call("collect", "--out", "run")


def test_no_official_training_game_lies_in_a_floor_plan_of_generated_eval(official):
    trained_in = {
        games.parse(task).room for task in [*games.official(official, "train"), *games.generated("generated_train", 0)]
    }
    assert not trained_in & {games.parse(task).room for task in games.generated("generated_eval", 0)}


def test_each_shipped_adapter_pins_its_base():
    for file in ROOT.glob("pretrained/*/adapter_config.json"):
        base, revision = hub.base_of(file.parent)
        assert revision == hub.known()[base]["revision"] == hub.revision(base, revision)


@pytest.mark.parametrize(
    "setting",
    [
        "collect.games=3",
        "data_seed=1",
        "perception=raw",
        "dqa.threshold=1",
        "alfworld.view=sketch",
        "env=r2r",
        "reasoner.url=http://localhost/v1",
    ],
)
def test_other_settings_make_their_own_scenes(setting):
    assert shipped.scenes(config.load(setting)) is None


def test_the_r2r_agent_carries_none_of_its_data():
    assert not list(R2R.glob("*.jsonl*"))


def test_with_no_run_and_no_data_the_r2r_agent_plays_the_generated_house(monkeypatch):
    monkeypatch.delenv("R2R_DATA", raising=False)
    call("evaluate", "--env", "r2r", "--limit", 2)
    metrics = document("runs/r2r/eval/r2r-generated_eval/metrics.json")
    assert (metrics["adapter"], metrics["episodes"], metrics["errors"]) == (str(R2R), 2, 0)
    assert "generated" in metrics["games"] and metrics["wins"] > 0 and metrics["dqa"]["questions"] > 0


def test_packing_an_r2r_adapter_never_passes_on_its_instructions():
    shutil.copytree(R2R, "run/bc")
    Path("run/scenes.jsonl").write_text('{"goal": "Walk to the sofa.", "views": [], "truth": {}}\n')
    with mock.patch("sys.argv", ["pack", "--adapter", "run/bc", "--out", "packed"]):
        pack.main()
    assert {file.name for file in Path("packed").iterdir()} == {file.name for file in R2R.iterdir()}
