"""What a release stored must open in every later one. Each folder of tests/stored/ is one format, and never changes.

To add a format, run `PYTHONPATH=. python tests/test_formats.py`, which writes the present one.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pytest
import torch
from support import call, document, lines, weights

from benchmarks import toys
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import config, records, shards
from core.runs.checkpoints import Checkpoint
from core.runs.upgrade import FORMAT

STORED = Path(__file__).with_name("stored")
SETTINGS = ["--env", "support.py:Doors", "collect.games=2", "describe.tokens=2", "dqa.ask_tokens=2", "device=cpu"]
SETTINGS += ["policy.lora_rank=1", "policy.lora_targets=[q_proj]", "bc.batch=1", "bc.save_every=2", "cache=null"]


def prepare():
    """Relative names, so that the folders open anywhere."""
    shutil.copy(Path(__file__).with_name("support.py"), ".")
    return [*SETTINGS, *toys.build(Path("models"))]


def stopped_after(owner, name, *arguments):
    """Run a script until the first call of a method has returned."""
    method = getattr(owner, name)

    def last(*given, **named):
        method(*given, **named)
        raise KeyboardInterrupt

    with mock.patch.object(owner, name, last), pytest.raises(KeyboardInterrupt):
        call(*arguments)


def write(target):
    settings = prepare()
    call("train_bc", *settings, "--out", "done")
    call("train_ppo", *settings, "--out", "done")
    call("evaluate", *settings, "--adapter", "done/ppo", "--limit", 1, "--out", "done/eval")
    stopped_after(shards.Shards, "add", "train_bc", *settings, "--out", "collecting")
    stopped_after(Checkpoint, "save", "train_bc", *settings, "--out", "in_bc")
    stopped_after(Checkpoint, "save", "train_ppo", *settings, "ppo.init=done/bc", "--out", "in_ppo")
    for name in ("done", "collecting", "in_bc", "in_ppo"):
        shutil.copytree(name, target / name, ignore=shutil.ignore_patterns("*.lock", "*.html", "config.yaml"))


@pytest.fixture(params=range(1, FORMAT + 1))
def settings(request):
    shutil.copytree(STORED / f"format{request.param}", ".", dirs_exist_ok=True)
    return prepare()


def test_a_finished_run_feeds_every_later_stage(settings):
    call("train_bc", "--input", "done/scenes.jsonl", *settings, "--out", "again")
    assert document("again/bc/prism.json")["examples"] == document("done/bc/prism.json")["examples"]
    before = document("done/eval/metrics.json")
    for out in ("done/eval", "new"):
        call("evaluate", *settings, "--adapter", "done/ppo", "--limit", 1, "--out", out)
    assert document("done/eval/metrics.json") == before and document("new/metrics.json")["weights"] == before["weights"]


def test_a_stored_cache_keeps_its_entries_under_the_same_keys(settings):
    vlm = Frozen(config.load("cache=done/cache"), "vlm")
    vlm.identity = ["any", "http://localhost:1/v1"]
    frame = next(records.read(Path("done/demos.jsonl")))["views"][0]["image"]
    assert vlm([[{"role": "user", "content": "What is it?", "image": frame}]], 8) == ["a stored reply"]


def test_a_stopped_stage_goes_on(settings):
    with mock.patch.object(shards.Shards, "add", autospec=True, side_effect=shards.Shards.add) as add:
        call("collect", *settings, "--out", "collecting")
    steps = lines("collecting/demos.jsonl")
    last_states = [step.pop("last_state") for step in steps if "last_state" in step]  # of the one game played now
    assert add.call_count == len(last_states) == 1 and steps == lines("done/demos.jsonl")


@pytest.mark.parametrize(("stage", "more"), [("bc", []), ("ppo", ["ppo.init=done/bc"])])
def test_a_checkpoint_gives_back_its_weights_and_log(settings, stage, more):
    log, state = lines(f"in_{stage}/{stage}_log.jsonl"), torch.load(f"in_{stage}/{stage}_state.pt", weights_only=True)
    with mock.patch.object(torch.optim.AdamW, "step"):
        call(f"train_{stage}", *settings, *more, "--out", f"in_{stage}")
    resumed = lines(f"in_{stage}/{stage}_log.jsonl")
    assert resumed[: len(log)] == log and len(resumed) == len(lines(f"done/{stage}_log.jsonl"))
    torch.testing.assert_close(list(weights(f"in_{stage}/{stage}").values()), state["parameters"][:4], atol=0, rtol=0)


def test_a_later_format_is_refused_untouched(settings):
    records.write_json(Path("done/run.json"), later := document("done/run.json") | {"format": FORMAT + 1})
    with pytest.raises(UserError, match="Update PRISM"):
        call("train_ppo", *settings, "--out", "done")
    assert document("done/run.json") == later


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write(STORED.resolve() / f"format{FORMAT}")
