"""What the release 05f5f2a offered still works: its names, flags and keys, its calls, and its stopped runs.

tests/stored/05f5f2a/ holds what that commit wrote, and never changes.
"""

import importlib
import inspect
import json
import random
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
import torch
import yaml
from support import Doors, call, document, lines, shell, weights

import perceive
import policy
import train_bc
import train_ppo
from agent import Agent, Choice
from benchmarks import toys
from core import adapters, config, play, records
from core.errors import UserError
from core.run import Run, Stage

STORED = Path(__file__).with_name("stored") / "05f5f2a"
SURFACE = json.loads((STORED / "surface.json").read_text())


def agent_for(cfg):
    return Agent.load(cfg, None, trained=True)


@pytest.mark.parametrize("module", SURFACE["names"])
def test_each_name_takes_the_calls_that_it_took(module):
    for name, released in SURFACE["names"][module].items():
        thing = importlib.import_module(module)
        for part in name.split("."):
            thing = getattr(thing, part)
        if released is None:
            continue
        # As in a def, but "x=" is optional.
        ordered, _, keywords = released.partition("* ")
        ordered, keywords = ([word for word in text.split() if word[0] != "*"] for text in (ordered, keywords))
        by_place = [word for word in ordered if word != "/"]
        only_by_place = ordered.index("/") if "/" in ordered else 0
        signature = inspect.signature(thing)
        for words in (by_place, [word for word in by_place if not word.endswith("=")]):
            names = [word.rstrip("=") for word in words]
            more = dict.fromkeys(word.rstrip("=") for word in keywords)
            in_order = signature.bind(*names, **more).arguments
            by_name = signature.bind(*names[:only_by_place], **{n: n for n in names[only_by_place:]}, **more).arguments
            assert in_order == by_name or "args" in in_order, f"{module}.{name} has moved an argument"


@pytest.mark.parametrize("script", SURFACE["flags"])
def test_each_script_has_its_flags(script):
    assert set(SURFACE["flags"][script]) <= set(re.findall(r"--[\w-]+", shell(script, "--help").stdout))


def test_each_key_and_preset_is_known():
    for preset in ("quick", "paper"):
        assert set(SURFACE["keys"]) <= set(config.load(preset)[0])


def test_each_newer_key_that_shapes_a_stage_says_what_stored_runs_did_without_it():
    sections = ("collect", "bc", "ppo", "eval", "stream", "quest", "sandbox", "baselines", "eqa")
    shaping = config.load()[0].only(*config.GAMES, *config.SCENES, *config.POLICY, *sections)
    assert set(shaping) - set(SURFACE["keys"]) == set(config.stored("settings"))


@pytest.fixture
def stored():
    """The command that made the stored runs. Its names are relative, so that the folders open anywhere."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    shutil.copy(Path(__file__).with_name("support.py"), ".")
    small = ["collect.games=4", "policy.dtype=float32", "policy.lora_rank=1", "policy.lora_targets=[q_proj]"]
    return ["--env", "support.py:Doors", "perception=blind", "device=cpu", *small, *toys.build(Path("models"))]


@pytest.fixture
def other_defaults(monkeypatch):
    changed = {"bc.lr": 0.5, "policy.history": 1, "policy.scoring": "relative", "data_seed": 3, "ppo.epochs": 7}
    defaults = config._defaults()
    monkeypatch.setattr(config, "_defaults", lambda: defaults | changed)


def assert_is_the_stored_bc_run(folder):
    ours, theirs = ([row["loss"] for row in lines(f"{run}/bc_log.jsonl")] for run in (folder, "done"))
    assert ours == pytest.approx(theirs, abs=1e-4)
    torch.testing.assert_close(weights(f"{folder}/bc"), weights("done/bc"), atol=1e-4, rtol=0)


def test_a_seeded_bc_run_gives_the_releases_losses(stored):
    call("train_bc", *stored, "bc.batch=1", "bc.lr=1.5e-3", "--out", "new")
    assert_is_the_stored_bc_run("new")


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
    assert (settings.advantage, settings.plays, settings.warmup, settings.validation_games) == ("critic", 1, 0, 0)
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
    saved["stages"]["collect"]["settings"]["alfworld.expert"] = "orderly"  # as if the preset had said so then
    records.write_json(Path("run/run.json"), saved)
    call("collect", *doors, "--preset", "paper", "--out", "run")
    saved["stages"]["collect"]["preset"] = "quick"
    records.write_json(Path("run/run.json"), saved)
    with pytest.raises(UserError, match=r"alfworld\.expert was 'orderly'"):
        call("collect", *doors, "--preset", "paper", "--out", "run")


def test_a_presets_number_of_updates_does_not_lengthen_a_stored_run(stored):
    stage = Stage("ppo", ["ppo.updates"], outputs=["ppo"], grows="ppo.updates")
    with pytest.raises(UserError, match="updates was 4 and is now 111"):
        Run("", argv=["--preset", "paper", "--out", "in_ppo"]).begin(stage)


def test_a_subclass_of_perception_can_bring_its_own_vlm():
    class Mine(perceive.Perception):
        def answer(self, frames, prompts, max_tokens):
            return ["mine"] * len(frames)

    for mode in ("raw", "goal_aware"):
        (step,) = Mine(config.load(overrides=[f"perception={mode}"])[0])([{"goal": "g", "views": [{"image": "a"}]}])
        assert step["views"][0]["scene"] == "mine"


def test_a_program_of_released_calls_still_collects_perceives_and_trains(doors, tmp_path):
    run = Run("", argv=[*doors, "perception=raw", "--out", "run"])
    run.begin("collect")
    episodes = play.play(play.make_envs(run.cfg, 2), ["a-0", "a-1"], play.expert, run.folder / "frames")
    records.write(run.folder / "mine.jsonl", (step for episode in episodes for step in episode.steps))
    perceive.convert(run, "dqa", run.folder / "mine.jsonl")
    steps = list(records.read(run.folder / "scenes.jsonl"))
    assert steps[0]["views"] == perceive.Perception(run.cfg)(steps[:1])[0]["views"]
    assert yaml.safe_load(Path("run/config.yaml").read_text())["perception"] == "raw"

    agent = Agent(run.cfg, *adapters.load(run.cfg, None, True))
    state = adapters.Progress(tmp_path, "bc", torch.optim.AdamW(policy.lora_parameters(agent.model)))
    train_bc.fit(agent, state, run.cfg, [list(train_bc.examples(steps, agent))] * 8, 0)
    log = lines("bc_log.jsonl")
    assert len(log) == 8 and log[-1]["loss"] < log[0]["loss"]
    past = [{"action": "go to bed 1"}, {"action": "take pen"}]
    assert policy.remembered(past) == ["Visited: bed 1\n", "Done: take pen at bed 1\n"]
    assert [policy.is_deed(step) for step in past] == [False, True]


def test_a_rollout_bootstraps_time_outs_and_nothing_else(toy_models):
    cfg, _ = config.load(overrides=[*toy_models, "perception=blind", "ppo.gamma=0.99"])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    actor.value_head.bias.data.fill_(0.5)
    forward = actor.forward
    actor.forward = lambda group: ([torch.tensor([0.2, 0.2, 0.6]).log()], forward(group)[1])
    groups, episodes = train_ppo.rollout(actor, [Doors()], Doors().tasks("train"), cfg.ppo, random.Random(0))
    ends = torch.tensor([len(episode.steps) for episode in episodes]).cumsum(0)
    targets = {(e.won, e.timed_out, round(groups[end - 1][0].target, 4)) for e, end in zip(episodes, ends, strict=True)}
    assert targets == {(True, False, 1.0), (False, False, 0.0), (False, True, 0.495)}


@pytest.mark.parametrize(("repeat", "rewards"), [(0, [0.2, -0.25, -0.1]), (1, [0.2, -0.25, -1.1])])
def test_a_rollout_pays_for_subgoals_and_charges_for_failures_and_repeats(toy_models, repeat, rewards):
    class Stuck(Doors):
        def observe(self, action):
            return super().observe(action) | {"worked": self.t != 2, "truth": {"subgoals": [0, 2, 2, 1][self.t]}}

    settings = ["ppo.failure_cost=0.25", "ppo.subgoal_reward=0.1", "ppo.gamma=0", f"ppo.repeat_cost={repeat}"]
    cfg, _ = config.load(overrides=[*toy_models, "perception=blind", *settings])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    actor.forward = lambda group: ([torch.tensor([0.0, 0.0, 1.0]).log()], torch.zeros(1))
    groups, _ = train_ppo.rollout(actor, [Stuck()], ["train-0"], cfg.ppo, random.Random(0))
    assert [sample.target for (sample,) in groups] == pytest.approx(rewards)


@pytest.mark.parametrize(
    ("settings", "steps", "loss"),
    [
        ([], 4, 0),
        (["ppo.centre=false"], 4, -(3**-0.5)),
        (["ppo.centre=false", "ppo.min_advantage=0.1"], 1, -4 / 3**0.5),
    ],
)
def test_advantages_may_stay_uncentred_and_small_ones_be_skipped(toy_models, tmp_path, settings, steps, loss):
    # Advantages of 1, 0, 0 and 0 have a deviation of sqrt(3)/4. At a ratio of 1 the loss is minus the advantage.
    cfg, _ = config.load(overrides=[*toy_models, "ppo.epochs=1", "ppo.minibatch=1", *settings])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    state = adapters.Progress(tmp_path, "ppo", torch.optim.SGD(actor.value_head.parameters(), lr=0))
    groups = [[train_ppo.Sample(Choice("Goal:", ("wait",)), advantage=advantage)] for advantage in (1.0, 0.0, 0.0, 0.0)]
    row = train_ppo.improve(actor, state, groups, cfg.ppo, False, random.Random(0))
    assert row["minibatches"] == steps and row["policy_loss"] == pytest.approx(loss, abs=1e-6)
