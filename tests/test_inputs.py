"""Inputs that could give a wrong number with no word: each gives the right one, or a line that names the cause."""

import json
import random
import shutil
from pathlib import Path

import numpy
import pytest
import torch
from PIL import Image
from support import DOORS, Doors, call, document, lines, weights

from core import errors, images
from core.errors import UserError
from core.models import devices, loading, packed
from core.models.cache import Cache
from core.runs import config, play, records
from core.runs.shards import Shards
from studies import common

STEP = {"goal": "leave", "views": [{"scene": "a door"}], "candidates": ["knock", "ring"], "action": "ring"}
NEEDS = ("goal", "views.scene", "action", "candidates")
FLAWED = f"{__file__}:Flawed"


# Records


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expert": "Ring"}, "not a candidate"),
        ({"worked": "false"}, "Write true or false"),
        ({"worked": None}, "Write true or false"),
        ({"goal": "smile \ud83d"}, "half a character"),
        ({"t": "3"}, "step's number"),
        ({"candidates": ["ring", "knock", "ring "]}, "there twice"),
        ({"goal": "go " * 40_000}, "goal of 120,000 characters, and the limit is 4,000"),
        ({"candidates": ["ring", "x" * 27_000]}, "candidate of 27,000 characters"),
        ({"candidates": ["ring", *(f"{i:900}" for i in range(99))]}, "candidates of 89,104 characters"),
    ],
)
def test_a_step_that_training_would_misread_is_refused_by_its_line(change, message):
    records.write(Path("steps.jsonl"), [STEP, STEP | change])
    with pytest.raises(UserError, match=f"line 2 .*{message}"):
        list(records.read(Path("steps.jsonl"), NEEDS))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(STEP).encode("utf-16"), "Save the file as UTF-8"),
        (json.dumps(STEP | {"goal": "é"}, ensure_ascii=False).encode("cp1252"), "Save the file as UTF-8"),
        (json.dumps([STEP]).encode(), "one JSON array"),
        (json.dumps([STEP], indent=1).encode(), "one JSON array"),
    ],
)
def test_a_file_in_another_form_is_told_how_to_be_saved(content, message):
    Path("steps.jsonl").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(records.read(Path("steps.jsonl")))


def test_the_order_of_an_episodes_lines_changes_no_weight_and_null_experts_are_counted(toy_models, capsys):
    first, second = (
        [STEP | {"episode": e, "t": t, "action": ("knock", "ring")[t % 2]} for t in range(3)] for e in "ab"
    )
    first[1]["expert"] = None
    mixed = [step for pair in zip(reversed(first), second, strict=True) for step in pair]
    for name, steps in {"clean": first + second, "mixed": mixed}.items():
        records.write(Path(f"{name}.jsonl"), steps)
        call("train_bc", *toy_models, "--input", f"{name}.jsonl", "--out", name)
    assert all(map(torch.equal, weights("clean/bc").values(), weights("mixed/bc").values()))
    assert '1 of the 6 steps have "expert": null' in capsys.readouterr().out


def test_an_episode_may_be_played_twice_but_not_jumbled():
    twice = [{"episode": "a", "t": t} for t in (0, 1, 0, 1)]
    assert records.in_order(twice, Path("x")) == twice
    with pytest.raises(UserError, match="a t twice"):
        records.in_order(sorted(twice, key=lambda step: step["t"]), Path("x"))


def test_edited_demonstrations_do_not_leave_stale_scenes_in_use(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2", "--out", "run")
    records.write(Path("run/demos.jsonl"), lines("run/demos.jsonl")[:2])
    with pytest.raises(UserError, match=r"demos\.jsonl has changed.*scenes\.jsonl, bc"):
        call("train_bc", "--out", "run")


# Environments


class Flawed(Doors):
    """It does what flaw.json says, so that it can be mended while its settings and its data stay the same."""

    def files(self, tasks):
        return []

    def observe(self, action):
        flaw = document("flaw.json")
        seen = super().observe(action)
        if self.number >= flaw.get("games", 99):
            return seen
        if flaw["kind"] == "reset" or (flaw["kind"] == "step" and action):
            raise RuntimeError("the hinge fell off")
        if flaw["kind"] == "key":
            del seen["won"]
        changes = {
            "stuck": {"candidates": []},
            "nan": {"reward": float("nan")},
            "array": {"views": [{"image": numpy.zeros(8)}]},
            "truth": {"truth": {"x": {1}}},
            "text": {"won": "false"},
        }
        return seen | changes.get(flaw["kind"], {})


def flaw(kind, **more):
    records.write_json(Path("flaw.json"), {"kind": kind, **more})


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("reset", "2 of 16 games crashed.*hinge"),
        ("step", "2 of 16 games crashed.*hinge"),
        ("stuck", "crashed.*no candidates"),
        ("nan", "not a finite number"),
        ("key", "lacks won"),
        ("array", "image cannot be shown"),
        ("truth", "JSON cannot hold"),
        ("text", "won is 'false'"),
    ],
)
@pytest.mark.parametrize(("script", "result"), [("evaluate", "metrics.json"), ("collect", "demos.jsonl")])
def test_a_broken_environment_fails_the_run_and_is_played_again_once_mended(script, result, kind, message, capsys):
    arguments = [script, "--env", FLAWED, "--out", "out", *["--agent", "expert"] * (script == "evaluate")]
    flaw(kind)
    with pytest.raises(UserError, match=message):
        call(*arguments)
    assert not Path("out", result).exists()
    flaw("none")
    call(*arguments)
    assert "(16/16" in capsys.readouterr().out and not list(Path("out").glob("*.parts"))


def test_one_crash_is_counted_apart_and_retried_alone(monkeypatch, capsys):
    arguments = ["evaluate", "--env", FLAWED, "--agent", "expert", "--out", "out"]
    flaw("step", games=1)
    call(*arguments)
    assert document("out/metrics.json")["errors"] == 1 and "Without them: 15/15" in capsys.readouterr().out
    flaw("none")
    replayed = []
    reset = play.Guarded.reset
    monkeypatch.setattr(play.Guarded, "reset", lambda self, task: replayed.append(task) or reset(self, task))
    call(*arguments)
    metrics = document("out/metrics.json")
    assert (metrics["wins"], metrics["errors"], replayed) == (16, 0, ["test-0"])


@pytest.mark.parametrize("kind", ["reset", "step", "nan"])
def test_ppo_saves_no_adapter_from_a_broken_environment(toy_models, kind):
    flaw(kind)
    with pytest.raises(UserError, match=r"crashed|finite"):
        call("train_ppo", "--env", FLAWED, *toy_models, "ppo.init=none", "perception=blind", "--out", "run")
    assert not Path("run/ppo").exists()


def test_a_good_try_stands_against_a_crash_in_any_processs_file():
    Path("out.parts").mkdir()
    records.write(Path("out.parts/0.jsonl"), [[0, "crash"], [1, "won"], [2, "crash"]])
    records.write(Path("out.parts/1.jsonl"), [[0, "won"], [1, "crash"]])
    shards = Shards(Path("out"), again="crash".__eq__)
    assert list(shards.results()) == ["won", "won", "crash"] and shards.done == {0, 1}


def test_ppo_outlives_one_bad_task(doors):
    settings = ["ppo.init=none", "perception=blind", "ppo.episodes=8", "ppo.updates=8", "env_args.broken=train-3"]
    call("train_ppo", *doors, *settings, "--out", "run")
    assert 0 < sum(row["errors"] for row in lines("run/ppo_log.jsonl")) <= 16


def test_a_method_that_closes_doors_is_left_alone(monkeypatch):
    monkeypatch.setattr(Doors, "close", lambda self, door: 1 / 0, raising=False)
    monkeypatch.setattr("collect.make_env", lambda cfg: Doors())
    call("collect", "--env", DOORS, "--out", "run")
    assert len(lines("run/demos.jsonl")) == 32


def test_an_environment_is_closed_when_its_stage_ends(monkeypatch):
    closed = []
    monkeypatch.setattr(Doors, "close", lambda self: closed.append(self), raising=False)
    monkeypatch.setattr("collect.make_env", lambda cfg: Doors())
    call("collect", "--env", DOORS, "--out", "run")
    assert len(closed) == 1


# Files and settings


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("evaluate --agent expert", "episodes.jsonl"),
        ("evaluate --agent expert", "report.html"),
        ("evaluate --agent expert", "metrics.json"),
        ("collect", "demos.jsonl"),
        ("train_bc perception=blind", "bc_log.jsonl"),
        ("train_ppo perception=blind ppo.init=none", "ppo_log.jsonl"),
    ],
)
def test_no_stage_replaces_or_takes_for_its_own_a_file_that_it_did_not_write(doors, arguments, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("mine")
    with pytest.raises(UserError, match=f"mine/{name} is there already"):
        call(*arguments.split(), *doors, "--out", "mine")
    assert Path("mine", name).read_text() == "mine"


def test_a_runs_config_that_is_given_back_to_it_is_left_alone():
    call("collect", "--env", DOORS, "--out", "run")
    Path("run/config.yaml").write_text(f"env: {DOORS}  # mine")
    call("evaluate", "--agent", "expert", "--config", "run/config.yaml", "--out", "run")
    call("dqa", "perception=blind", "--out", "run")
    assert Path("run/config.yaml").read_text().endswith("# mine")


# Images


def test_an_image_that_cannot_be_read_is_not_passed_over_and_other_files_are_named(toy_models, capsys):
    Path("in").mkdir()
    Image.new("RGB", (8, 8)).save("in/a.png")
    Path("in/notes.txt").write_text("")
    call("perceive", "--input", "in", *toy_models)
    assert "Left out, as not images: notes.txt" in capsys.readouterr().out
    Path("in/b.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(UserError, match=r"cannot read the image .*b\.HEIC"):
        call("perceive", "--input", "in", *toy_models)


@pytest.mark.parametrize(
    ("mode", "value", "grey"), [("F", 0.2, 51), ("F", 200, 200), ("I", 200, 200), ("I", 70_000, None)]
)
def test_a_32_bit_image_is_read_at_its_scale_or_refused(mode, value, grey):
    Image.new(mode, (2, 2), value).save("a.tif")
    if grey:
        assert images.read("a.tif").getpixel((0, 0)) == (grey,) * 3
    else:
        with pytest.raises(UserError, match="save it in 8 bits"):
            images.read("a.tif")


# Damage


def test_a_damaged_or_deleted_part_of_a_ppo_run_is_named_and_a_half_done_one_announced(doors, capsys):
    train = ["train_ppo", *doors, "ppo.init=none", "perception=blind", "--out", "run"]
    call(*train)
    call("evaluate", "--env", DOORS, "--adapter", "run/ppo", "--limit", 1, "--out", "whole")
    assert "not finished" not in capsys.readouterr().out
    records.write(Path("run/ppo_log.jsonl"), lines("run/ppo_log.jsonl")[:1])
    call("evaluate", "--env", DOORS, "--adapter", "run/ppo", "--limit", 1, "--out", "half")
    assert "1 of its 2 updates" in capsys.readouterr().out and "unfinished" in document("half/metrics.json")

    shutil.rmtree("run/ppo")
    with pytest.raises(UserError, match="run/ppo is gone"):
        call(*train)
    state = Path("run/ppo_state.pt").read_bytes()
    for size in (10, len(state) // 2):
        Path("run/ppo_state.pt").write_bytes(state[:size])
        with pytest.raises(UserError, match=r"ppo_state\.pt is damaged"):
            call(*train)


def test_a_cache_that_is_corrupt_past_its_header_is_named():
    cache = Cache("cache")
    cache.fetch(range(500), lambda missing: ["x" * 99] * 500)
    cache.db.close()
    data = cache.path.read_bytes()
    cache.path.write_bytes(data[:4096] + random.Random(0).randbytes(len(data) - 4096))
    with pytest.raises(UserError, match=r"cannot use the cache .* Delete it"):
        Cache("cache").fetch(range(500), lambda missing: ["x"] * len(missing))


def test_a_cell_cannot_break_its_table():
    common.table(Path("t.md"), ["task"], [["a|b\n<i>*c*"], ["pick_two"]])
    assert Path("t.md").read_text().splitlines()[2:] == [r"| a\|b \<i>\*c\* |", "| pick_two |"]


# Other machines


def test_a_small_policy_is_float32_on_a_gpu_and_a_large_or_frozen_model_is_not(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    asked = [(True, 1e8), (True, 7e9), (False, 1e8)]
    chosen = [devices.pick_dtype("auto", torch.device("cuda"), *each) for each in asked]
    assert chosen == [torch.float32, torch.bfloat16, torch.bfloat16]


def test_a_driver_that_torch_cannot_use_is_announced(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")
    with pytest.warns(UserWarning, match="Update the driver"):
        assert devices.pick_device().type == "cpu"


def test_a_card_with_no_kernels_and_a_mac_with_an_old_torch_each_get_one_line(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(UserError, match=r"cannot drive this GPU .*no kernel image.*device\)\. Install"):
        devices.pick_device()
    monkeypatch.setattr(torch, "__version__", "2.13.0")
    with pytest.raises(UserError, match=r"torch>=2\.14"):
        devices.pick_device("mps")
    monkeypatch.setattr(torch, "__version__", "2.14.0")
    assert devices.pick_device("mps").type == "mps"


def test_running_out_of_memory_gets_advice(capsys):
    errors.explain(torch.OutOfMemoryError, torch.OutOfMemoryError("CUDA out of memory"), None)
    assert "policy.checkpointing=true" in capsys.readouterr().err


def test_a_torch_without_the_private_operators_packs_nothing(toy_models, monkeypatch):
    monkeypatch.setattr(packed, "_packed", lambda weight, bias: torch.ops.quantized.no_such_operator(weight))
    monkeypatch.setattr(packed, "_has_kernels", packed._has_kernels.__wrapped__)
    model, _ = loading.frozen(loading.about(config.load(*toy_models).policy.name, "auto", "cpu"))
    assert type(model.lm_head) is torch.nn.Linear


def test_advice_holds_where_there_is_no_checkout(monkeypatch, tmp_path):
    monkeypatch.setattr(errors, "ROOT", tmp_path)
    advice = 'Run `python train_bc.py`, `python -m eqa.quest` or `pip install ".[eqa]"`. See docs/a.md, x/config.yaml.'
    assert UserError(advice).code == (
        'error: Run `prism train_bc`, `prism eqa.quest` or `pip install "prism-agent[eqa]"`. '
        f"See {tmp_path}/docs/a.md, x/config.yaml."
    )
