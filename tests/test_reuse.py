"""The examples of docs/reuse.md, and the check of an environment."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import Doors, call, document

import check
from core import ROOT

KEY_DOOR = f"{ROOT}/examples/key_door.py:KeyDoor"
PAGE = (ROOT / "docs/reuse.md").read_text()
_, SCORING, ASKING, CLONING, REINFORCING, ENVIRONMENT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(("file", "example"), [("policy.py", SCORING), ("dqa.py", ASKING)], ids=["policy", "dqa"])
def test_an_example_runs_beside_one_copied_file(file, example):
    shutil.copy(ROOT / file, ".")
    assert subprocess.check_output([sys.executable, "-c", example], text=True) == example.rpartition("# ")[2]


@pytest.mark.parametrize(
    ("file", "example"), [("train_bc.py", CLONING), ("train_ppo.py", REINFORCING)], ids=["bc", "ppo"]
)
def test_a_trainer_copied_with_policy_alone_teaches_a_tiny_model(file, example, toy_models):
    for name in ("policy.py", file):
        shutil.copy(ROOT / name, ".")
    tiny = toy_models[2].partition("=")[2]
    example = example.replace("HuggingFaceTB/SmolLM2-135M-Instruct", tiny).replace("Settings(", "Settings(lr=5e-3, ")
    seeded = f"import torch; torch.manual_seed(0)\n{example}"  # a new adapter's weights are random
    said = subprocess.check_output([sys.executable, "-c", seeded], text=True, env=os.environ | {"PYTHONPATH": ""})
    assert said.splitlines()[-1] == example.rpartition("# ")[2].strip()


def test_the_example_environment_goes_through_its_commands(toy_models):
    Path("my_env.py").write_text(ENVIRONMENT)
    for script, arguments in re.findall(r"^python (\w+)\.py (--env .*)", PAGE, re.MULTILINE):
        call(script, *shlex.split(arguments), *toy_models)
    assert document("runs/my_env/eval/bc-test/metrics.json")["episodes"] == 8


@pytest.mark.parametrize(
    "arguments", ["alfworld.games=generated", "--env r2r r2r.data=generated r2r.size=32", f"--env {KEY_DOOR}"]
)
def test_our_environments_conform(arguments, capsys):
    call("check", "--only", "env", *arguments.split())
    assert "conforms" in capsys.readouterr().out


COUNT = itertools.count()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda seen: tuple(seen.values()), "is a tuple"),
        (lambda seen: seen | {"views": [{"image": [0]}]}, "cannot be shown"),
        (lambda seen: seen | {"candidates": ["wait", "wait"]}, "distinct texts"),
        (lambda seen: seen | {"candidates": ["wait"]}, "expert() gave 'open red'"),
        (lambda seen: seen | {"reward": None}, "finite number"),
        (lambda seen: seen | {"truth": {"where": {1}}}, "JSON"),
        (lambda seen: seen | dict.fromkeys(("won", "lost", "timed_out"), False), "Set timed_out"),
        (lambda seen: seen | {"goal": f"leave {next(COUNT)}"}, "Seed it"),
        (lambda seen: seen | {"won": False, "lost": seen["won"] or seen["lost"]}, "won none"),
        (lambda seen: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_each_kind_of_fault_is_named(change, named):
    class Faulty(Doors):
        def observe(self, action):
            return change(super().observe(action))

    assert check.problems(Doors(), Doors()) == []
    assert named in "; ".join(check.problems(Faulty(), Faulty()))
