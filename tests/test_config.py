"""The layers of settings, and what goes with a model."""

import dataclasses
import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import DOORS, call, document, shell

import dqa
import policy
import train_bc
import train_ppo
from alfworld_env import AlfWorld
from core import ROOT
from core.errors import UserError
from core.runs import adapters, config

URL = "http://localhost/v1"
SHIPPED = adapters.card(ROOT / "pretrained/alfworld-pictures")["settings"]


def test_every_value_in_config_yaml_is_the_one_that_runs_and_an_edit_takes_effect():
    written = yaml.safe_load((ROOT / "config.yaml").read_text())
    shown = yaml.safe_load(shell("train_ppo", "--show-config").stdout)
    assert shown | {"dqa": {key: shown["dqa"][key] for key in written["dqa"]}} == written

    for name in ("core", "configs", "pretrained/asker"):
        shutil.copytree(ROOT / name, name)
    shutil.copy(ROOT / "train_bc.py", ".")
    written["bc"] |= {"epochs": 5, "mine": 1.0}
    written["dqa"]["threshold"] = 1.5
    Path("config.yaml").write_text(yaml.safe_dump(written))
    shown = yaml.safe_load(subprocess.check_output([sys.executable, "train_bc.py", "--show-config", "bc.mine=2"]))
    assert (shown["bc"]["epochs"], shown["bc"]["mine"], shown["dqa"]["threshold"]) == (5, 2.0, 1.5)


def test_settings_are_laid_over_each_other_in_order_and_a_run_names_its_files(capsys):
    Path("mine.yaml").write_text("\ufeffbc:\r\n  lr: 1e-5\r\n  epochs: 7\r\n")
    cfg = config.load("env=r2r", "bc.epochs=9", "describe.prompt=Say: {what} # x", preset="paper", file="mine.yaml")
    assert (cfg.seed, cfg.policy.scoring, cfg.bc.batch, cfg.bc.lr, cfg.bc.epochs) == (0, "sum", 16, 1e-5, 9)
    assert cfg.describe.prompt == "Say: {what} # x"

    call("evaluate", "--env", DOORS, "--agent", "expert", "--config", "mine.yaml", "--out", "out")
    assert document("out/metrics.json")["layers"] == ["configs/own_env.yaml", "mine.yaml"]
    assert "config.yaml + configs/own_env.yaml + mine.yaml" in capsys.readouterr().out


def test_what_show_config_prints_gives_the_same_settings_again():
    Path("all.yaml").write_text(shell("collect", "--env", "r2r", "--preset", "paper", "--show-config").stdout)
    assert config.load(file="all.yaml") == config.load("env=r2r", preset="paper")


def test_the_pasted_files_have_the_defaults_of_your_own_environment():
    cfg = config.load("env=mine.py:Mine", "reasoner.name=mine", "vlm.name=mine")
    assert cfg.ppo.fill(train_ppo.Settings) == train_ppo.Settings()
    assert cfg.bc.fill(train_bc.Settings) == train_bc.Settings()
    for field in dataclasses.fields(dqa.Settings):
        if field.name.startswith(("ask_", "merge")):
            assert (cfg.dqa[field.name] or ()) == field.default
    words = ("done", "travel", "back", "retry", "here", "past", "view", "failed")
    assert [cfg.policy[key] for key in ("prompt", *words)] == [
        getattr(policy.Prompt, key) for key in ("template", *words)
    ]
    own = {name: each.default for name, each in inspect.signature(AlfWorld).parameters.items()}
    assert own == config.load(preset="sketch").alfworld | {"seed": 0, "train_human": 0, "train_admissible": 0}


@pytest.mark.parametrize(
    ("settings", "threshold", "asking"),
    [
        ([], "its own", "Ask."),
        (["alfworld.view=sketch", "dqa.max_questions=1", "policy.name=mine"], "its own", "Ask."),
        (["vlm.name=mine"], 0, "Ask."),
        ([f"vlm.url={URL}"], 0, "Ask."),
        (["reasoner.name=mine"], "its own", dqa.Settings.ask_system),
        ([f"reasoner.url={URL}"], "its own", dqa.Settings.ask_system),
        ([f"reasoner.name={ROOT}/pretrained/asker"], "its own", "Ask."),
        (["vlm.name=mine", "dqa.threshold=1", "dqa.ask_system=Mine."], 1, "Mine."),
    ],
)
@pytest.mark.parametrize("stored", [{}, SHIPPED], ids=["alone", "under a card"])
def test_what_was_tuned_for_a_model_reaches_no_other(settings, threshold, asking, stored):
    layers = config.Layers(settings)
    cfg = layers.resolve(layers.adoptable(stored))
    its_own = (config.load() | stored)["dqa.threshold"]
    assert its_own > 0 and cfg.dqa.threshold == (its_own if threshold == "its own" else threshold)
    assert cfg.dqa.ask_system == asking
    assert cfg.vlm.name == layers.given.get("vlm.name", config.load().vlm.name)


def test_a_stored_file_chooses_no_server_key_or_device():
    layers = config.Layers()
    sly = {"vlm.url": URL, "vlm.key_env": "HF_TOKEN", "served.retries": 9, "cache": "x", "device": "mps", "seed": 3}
    assert layers.adoptable(sly) == {"seed": 3}

    shutil.copytree(ROOT / "pretrained/r2r", "theirs")
    Path("theirs/prism.json").write_text('{"settings": {"env": "theirs/x.py:X", "vlm.url": "x", "policy.history": 9}}')
    assert not {"env", "vlm.url"} & adapters.card(Path("theirs"))["settings"].keys()


def test_zero_and_null_are_taken_where_they_mean_something():
    zeros = ["seed", "policy.history", "stream.examples", "ppo.gamma", "ppo.max_steps", "bc.rounds", "served.retries"]
    cfg = config.load(*(f"{key}=0" for key in zeros), "vlm.url=null", "collect.games=null")
    assert not any(cfg[key] for key in zeros) and cfg.vlm.url is cfg.collect.games is None


@pytest.mark.parametrize(
    "setting", ["ppo.gamma=99", "bc.lr=0", "bc.max_grad_norm=0", "ppo.clip=0", "bc.epochs=null", "vlm.key_env=sk-12"]
)
def test_a_value_that_cannot_be_meant_is_refused(setting):
    with pytest.raises(UserError, match=setting.partition("=")[0]):
        config.load(setting)


@given(st.floats(0, 1e6, exclude_min=True), st.integers(1, 10**6))
def test_a_number_survives_the_command_line(rate, count):
    cfg = config.load(f"bc.lr={rate!r}", f"bc.batch={count}", f"env_args.rates=[{rate:e}]", "env_args.name='1e3'")
    assert (cfg.bc.lr, cfg.bc.batch) == (rate, count)
    assert cfg.env_args == {"rates": [float(f"{rate:e}")], "name": "1e3"}


def test_an_exponent_with_no_point_is_a_number_in_env_args():
    Path("mine.yaml").write_text("env_args: {cost: 1e-3, day: 2026-01-01}")
    assert config.load("env_args.gain=2E5", file="mine.yaml").env_args == {
        "cost": 1e-3,
        "day": "2026-01-01",
        "gain": 2e5,
    }
