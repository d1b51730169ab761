"""Hangs, kills, a full disk, Ctrl-C, input past the limits, and --help."""

import errno
import functools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image
from support import DOORS, Doors, call, command, document, lines, shell, weights

from collect import played
from core import ROOT, errors, images
from core.errors import UserError
from core.runs import play, records

SLOW = """
import time
from support import Doors

class Slow(Doors):
    def step(self, action):
        open("begun", "w").close()
        time.sleep(0.05)
        return super().step(action)
"""


def test_a_game_that_hangs_is_lost_and_the_next_is_played(tmp_path):
    class Hangs(Doors):
        timeout = 0.2

        def step(self, action):
            time.sleep(60 * (self.task == "a-0"))
            return super().step(action)

    hung, next_one = played([Hangs()], ["a-0", "a-1"], play.expert, tmp_path)
    assert "no answer in 0.2 s" in hung.error and next_one.won


def test_ctrl_c_gets_one_line_and_the_same_command_finishes_the_work(monkeypatch):
    Path("slow.py").write_text(SLOW)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    arguments = ["collect", "--env", "slow.py:Slow", "--out", "run"]
    heeds = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True, preexec_fn=heeds) as process:
        while process.poll() is None and not Path("begun").exists():
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode and "Traceback" not in said and "same command" in said
    call(*arguments)
    call("collect", "--env", DOORS, "--out", "whole")
    assert lines("run/demos.jsonl") == lines("whole/demos.jsonl")


def test_an_evaluation_whose_frames_were_deleted_halfway_still_gives_its_results(monkeypatch):
    arguments = ["evaluate", "--env", DOORS, "--agent", "expert", "--out", "run"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("evaluate.write", lambda *_: 1 / 0)
        call(*arguments)
    shutil.rmtree("run/frames")
    call(*arguments)
    assert document("run/metrics.json")["wins"] == 16 and Path("run/report.html").exists()


def test_a_full_disk_leaves_the_last_checkpoint_and_gets_one_line(doors, monkeypatch, capsys):
    arguments, fsync = ["train_bc", *doors, "perception=blind", "bc.save_every=3", "--out"], os.fsync

    def full_at_the_second_checkpoint(file):
        if Path("run/bc_state.pt").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(file)

    with monkeypatch.context() as patch, pytest.raises(OSError) as error:
        patch.setattr(os, "fsync", full_at_the_second_checkpoint)
        call(*arguments, "run")
    capsys.readouterr()
    errors.explain(error.type, error.value, None)
    assert capsys.readouterr().err.strip().startswith("error: the disk is full") and not list(
        Path("run").glob(".*.tmp")
    )
    call(*arguments, "run")
    call(*arguments, "whole")
    torch.testing.assert_close(weights("run/bc"), weights("whole/bc"), atol=0, rtol=0)


@pytest.mark.parametrize(("script", "size"), [("collect", 4000), ("train_bc", 40_000)])
def test_a_limit_on_the_size_of_files_gets_one_line(doors, script, size):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    result = shell(script, *doors, "perception=blind", preexec_fn=limit)
    assert result.returncode == 1 and "ulimit -f" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ({"note": "x" * records.MAX_LINE}, "over 16 MB"),
        ({"note": json.loads("[" * 101 + "]" * 101)}, "nested over 100"),
        ({"candidates": list(map(str, range(1001)))}, "over 1000 candidates"),
    ],
    ids=["line", "nesting", "candidates"],
)
def test_a_step_past_a_limit_is_refused(extra, named):
    records.write(Path("in.jsonl"), [{"image": "a.png"}, {"image": "a.png"} | extra])
    with pytest.raises(UserError, match=f"line 2 .*{named}"):
        list(records.read(Path("in.jsonl"), ["views.image"]))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_huge_image_is_refused_before_it_is_decoded():
    Image.new("1", (13000, 12000)).save("huge.png")
    with pytest.raises(UserError, match="150 million pixels"):
        images.check("huge.png")


def test_text_that_the_locale_cannot_print_is_escaped():
    result = shell("collect", "--env", DOORS, "--out", "caf\u00e9", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and "caf\\xe9" in result.stdout


SCRIPTS = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for folder in ("", "eqa", "studies", "benchmarks", "pretrained")
    for file in sorted((ROOT / folder).glob("*.py"))
    if '\nif __name__ == "__main__":' in file.read_text()
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_help_and_the_config_wait_for_no_heavy_import(script, tmp_path):
    for name in ("torch", "transformers", "textworld"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('{name} was imported')")
    blocked = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    said = subprocess.check_output([sys.executable, "-m", script, "--help"], env=blocked, text=True)
    assert script in said
    has_settings = not script.startswith(("benchmarks.", "studies.figures"))
    assert ("key=value" in said) == has_settings
    if has_settings:
        said = subprocess.check_output([sys.executable, "-m", script, "seed=7", "--show-config"], env=blocked)
        assert yaml.safe_load(said)["seed"] == 7


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("train_bc", ["collect.games=6", "bc.batch=2", "bc.save_every=2", "bc.rounds=1", "bc.round_games=2"]),
        ("train_ppo", ["ppo.init=none", "ppo.updates=40", "ppo.episodes=4", "ppo.lr=0.003", "perception=blind"]),
        ("evaluate", ["--adapter", "none", "--limit", "6"]),
    ],
)
def test_kills_at_random_moments_change_no_result(doors, script, settings):
    """train_bc runs the three stages before it, so they are killed too."""
    killer = [sys.executable, Path(__file__).with_name("killer.py"), "0", script, *doors, *settings, "batch=1"]
    killer.append("device=cpu")
    forkable = {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(killer, capture_output=True, text=True, env=os.environ | forkable, timeout=600)
    assert result.returncode == 0 and int(result.stdout.split()[-1]) >= 3, result.stderr[-2000:]

    def files(folder):
        skipped = ("*.tmp", "*.parts/*", "config.yaml", "*.pt", "metrics.json", "*.html")  # scraps, and what has times
        found = [path for path in Path(folder).rglob("*") if path.is_file() and not any(map(path.match, skipped))]
        return {str(path.relative_to(folder)): path.read_bytes() for path in found}

    assert files("killed") == files("whole")
