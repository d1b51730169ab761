"""Runs that a release stopped halfway go on as they would have. tests/stored/COMMIT/ is what it wrote."""

import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch
from support import call, document, lines, weights

import train_ppo
from benchmarks import toys
from core.errors import UserError
from core.runs import cli, config, records
from core.runs.run import Stage, stages

STORED = Path(__file__).with_name("stored")
of_each_release = pytest.mark.parametrize("stored", ["05f5f2a", "ce0efe1"], indirect=True)
of_ce0efe1 = pytest.mark.parametrize("stored", ["ce0efe1"], indirect=True)


@pytest.fixture
def stored(request):
    """The command that made the stored runs. Its names are relative, so that the folders open anywhere."""
    shutil.copytree(STORED / getattr(request, "param", "05f5f2a"), ".", dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("support.py"), ".")
    small = ["collect.games=4", "policy.dtype=float32", "policy.lora_rank=1", "policy.lora_targets=[q_proj]"]
    return ["--env", "support.py:Doors", "perception=blind", "device=cpu", *small, *toys.build(Path("models"))]


@pytest.fixture
def other_defaults(monkeypatch):
    changed = {"bc.lr": 0.5, "policy.history": 1, "policy.scoring": "relative", "data_seed": 3, "ppo.epochs": 7}
    defaults = config.defaults()
    monkeypatch.setattr(config, "defaults", lambda: defaults | changed)


def assert_is_the_stored_bc_run(folder):
    ours, theirs = ([row["loss"] for row in lines(f"{run}/bc_log.jsonl")] for run in (folder, "done"))
    assert ours == pytest.approx(theirs, abs=1e-4)
    torch.testing.assert_close(weights(f"{folder}/bc"), weights("done/bc"), atol=1e-4, rtol=0)


@of_each_release
def test_a_seeded_bc_run_gives_the_releases_losses(stored):
    call("train_bc", *stored, "bc.batch=1", "bc.lr=1.5e-3", "--out", "new")
    assert_is_the_stored_bc_run("new")


@of_each_release
def test_its_half_done_bc_run_ends_as_it_would_have_whatever_the_defaults_are_now(stored, other_defaults):
    assert 0 < len(lines("in_bc/bc_log.jsonl")) < len(lines("done/bc_log.jsonl"))
    call("train_bc", *stored, "bc.batch=1", "bc.save_every=4", "--out", "in_bc")
    assert_is_the_stored_bc_run("in_bc")


def test_its_half_done_ppo_run_goes_on_under_its_own_settings_and_no_new_one(stored, other_defaults):
    log = lines("in_ppo/ppo_log.jsonl")
    with mock.patch.object(train_ppo, "train", side_effect=train_ppo.train) as train:
        call("train_ppo", *stored, "ppo.init=done/bc", "ppo.updates=4", "--out", "in_ppo")
    agent, _, settings, *_ = train.call_args.args
    assert (settings.lr, settings.epochs, settings.episodes, settings.gamma, settings.clip) == (5e-5, 2, 2, 0.99, 0.1)
    assert (settings.advantage, settings.plays, settings.replays, settings.validation_games) == ("critic", 1, 0, 0)
    assert (agent.scoring, agent.prompt.history, settings.value_moves_policy) == ("sum", 2, True)
    resumed = lines("in_ppo/ppo_log.jsonl")
    assert resumed[:2] == log and [row["update"] for row in resumed] == [0, 1, 2, 3, 4]
    with pytest.raises(UserError, match=r"ppo\.plays was 1 and is now 2"):
        call("train_ppo", *stored, "ppo.plays=2", "--out", "in_ppo")


def test_its_adapter_is_scored_as_it_was_trained_and_takes_more_epochs(stored, other_defaults):
    call("evaluate", *stored, "--adapter", "done/bc", "--limit", 1, "--out", "out")
    assert document("out/metrics.json")["settings"]["policy.scoring"] == "sum"
    call("train_bc", *stored, "bc.epochs=2", "--out", "done")
    assert [row["epoch"] for row in lines("done/bc_log.jsonl")] == [1] * 8 + [2] * 8


def test_a_run_made_under_a_preset_outlives_a_change_to_that_preset(doors):
    call("collect", *doors, "--preset", "paper", "--out", "run")
    saved = document("run/run.json")
    saved["stages"]["collect"]["settings"]["collect.games"] = 16  # as if the preset had said so then
    records.write_json(Path("run/run.json"), saved)
    call("collect", *doors, "--preset", "paper", "--out", "run")
    saved["stages"]["collect"]["preset"] = "quick"
    records.write_json(Path("run/run.json"), saved)
    with pytest.raises(UserError, match=r"collect\.games was 16"):
        call("collect", *doors, "--preset", "paper", "--out", "run")


def test_a_presets_number_of_updates_does_not_lengthen_a_stored_run(stored):
    stage = Stage("ppo", ["ppo.updates"], outputs=["ppo"], grows="ppo.updates")
    with pytest.raises(UserError, match="updates was 4 and is now 111"):
        cli.parse("", argv=["--preset", "paper", "--out", "in_ppo"]).begin(stage)


@of_ce0efe1
def test_its_half_done_ppo_run_samples_the_games_that_it_would_have(stored):
    call("train_ppo", *stored, "ppo.init=done/bc", "--out", "in_ppo")
    ours, theirs = (
        [(row["wins"], row["mean_steps"]) for row in lines(f"{run}/ppo_log.jsonl")] for run in ("in_ppo", "done")
    )
    assert ours == theirs
    torch.testing.assert_close(weights("in_ppo/ppo"), weights("done/ppo"), atol=1e-3, rtol=0)


@of_ce0efe1
def test_its_ppo_run_goes_on_without_a_warm_up_or_the_episode_advantage(stored):
    file = Path("in_ppo/run.json")
    text = file.read_text().replace('"ppo.warmup": 2', '"ppo.warmup": 9')
    file.write_text(text.replace('"ppo.advantage": "state"', '"ppo.advantage": "episode"'))
    call("train_ppo", *stored, "ppo.init=done/bc", "--out", "in_ppo")
    torch.testing.assert_close(weights("in_ppo/ppo"), weights("done/ppo"), atol=1e-3, rtol=0)


@of_ce0efe1
def test_its_half_done_evaluation_goes_on_and_its_runs_config_can_be_given(stored):
    call("evaluate", *stored, "--adapter", "done/bc", "--limit", 4, "--out", "in_evaluation")
    assert lines("in_evaluation/episodes.jsonl") == lines("episodes.jsonl")
    assert "subgoal_reward" in Path("done/config.yaml").read_text()
    cfg = config.load(file="done/config.yaml")
    assert (cfg.ppo.lr, cfg.coder.name) == (0.01, "pretrained/coder")


@of_ce0efe1
def test_a_run_that_used_a_removed_setting_is_scored_but_not_continued_without_it(stored):
    saved = document("in_ppo/run.json")
    saved["stages"]["ppo"]["settings"]["ppo.failure_cost"] = 0.1
    records.write_json(Path("in_ppo/run.json"), saved)
    with pytest.raises(UserError, match=r"it had ppo\.failure_cost"):
        call("train_ppo", *stored, "--out", "in_ppo")
    call("evaluate", *stored, "--limit", 1, "--out", "in_ppo/eval")
    assert document("in_ppo/eval/metrics.json")["adapter"] == "in_ppo/ppo"


def test_each_key_that_shapes_a_stage_is_in_the_oldest_runs_or_has_its_upgrade(stored):
    call("train_ppo", *stored, "ppo.init=done/bc", "--out", "in_ppo")
    shaping = config.load().shaping(*config.GAMES, *config.SCENES, "policy", "bc", "ppo", "collect")
    known = {key for run in ("done", "in_ppo") for entry in stages(Path(run)).values() for key in entry["settings"]}
    assert set(shaping) <= known
