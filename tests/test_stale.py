"""Stored work is reused only if what made it is unchanged, and the agent that is scored is the one that was meant."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from PIL import Image
from support import DOORS, call, document, lines

import evaluate
from core.errors import UserError
from core.runs import cli, inputs, records
from worlds import house

QUIZ = """
import os
import quiz_rules

class Quiz:
    def tasks(self, split): return ["a", "b"]
    def expert(self): return "yes"
    def reset(self, task):
        self.task = task
        return {"goal": quiz_rules.GOAL, "views": [{"description": task}], "candidates": ["yes", "no"], "won": False}
    def step(self, action):
        won = action == open(f"{os.environ['QUIZ']}/{self.task}.txt").read()
        return {"reward": float(won), "won": won, "lost": not won}
"""
EVALUATE = ["evaluate", "--env", "quiz.py:Quiz", "--agent", "expert", "--out", "run"]


@pytest.fixture
def quiz(monkeypatch):
    Path("quiz.py").write_text(QUIZ)
    Path("quiz_rules.py").write_text("GOAL = 'answer'")
    monkeypatch.delitem(sys.modules, "quiz_rules", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder, answers in {"key": ("yes", "yes"), "same": ("yes", "yes"), "other": ("yes", "no")}.items():
        Path(folder).mkdir()
        for task, answer in zip("ab", answers, strict=True):
            Path(folder, f"{task}.txt").write_text(answer)
    monkeypatch.setenv("QUIZ", "key")


def edit(name):
    with open(name, "a") as file:
        file.write("\n# mended\n")


@pytest.mark.parametrize("name", ["quiz.py", "quiz_rules.py", "key/b.txt"])
def test_an_edit_to_an_environments_source_or_data_is_named_by_every_stage(quiz, toy_models, name, capsys):
    train = ["train_bc", "--env", "quiz.py:Quiz", *toy_models, "--out", "run"]
    call(*train)
    for _ in range(2):
        call(*EVALUATE)
    assert capsys.readouterr().out.count("this is its stored result") == 1

    edit(name)
    for command in (EVALUATE, ["collect", *train[1:]], train, ["train_ppo", *train[1:]]):
        with pytest.raises(UserError, match=f"{name} has changed"):
            call(*command)
    call(*train, "--accept-changes")
    call(*train)
    assert name in document("run/run.json")["stages"]["collect"]["accepted"][0]


def test_other_data_under_the_same_ids_is_a_change_and_the_same_data_elsewhere_is_none(quiz):
    def evaluate(data):
        command = [sys.executable, Path(__file__).parents[1] / "evaluate.py", *EVALUATE[1:]]
        return os.spawnve(os.P_WAIT, sys.executable, list(map(str, command)), os.environ | {"QUIZ": data})

    Path("key/b.txt").write_text("maybe")
    Path("same/b.txt").write_text("maybe")
    assert [evaluate(data) for data in ("key", "same", "other")] == [0, 0, 1]


def test_unfinished_games_of_an_environment_that_was_since_mended_are_played_again(quiz, capsys):
    Path("quiz.py").write_text(QUIZ.replace("won = action", "won = 1 / 0"))
    with pytest.raises(UserError, match="2 of 2 games crashed"):
        call(*EVALUATE)
    Path("quiz.py").write_text(QUIZ)
    call(*EVALUATE)
    assert document("run/metrics.json")["wins"] == 2 and "starts again, because" in capsys.readouterr().out


def test_other_r2r_data_and_an_edit_to_our_own_environment_are_named(monkeypatch):
    shutil.copytree(house.folder(), "data")
    command = ["evaluate", "--env", "r2r", "--agent", "expert", "--limit", 1, "r2r.views=captions", "--out", "run"]
    call(*command, "r2r.data=generated")
    call(*command, "r2r.data=data")
    file = Path("data/captions/generated_eval.json")
    file.write_text(file.read_text().replace("bare", "blue"))
    with pytest.raises(UserError, match=r"captions/generated_eval\.json has changed"):
        call(*command, "r2r.data=data")

    edited = dict.fromkeys(inputs.our_source("r2r"), "edited")
    monkeypatch.setattr(inputs, "our_source", lambda env: edited)
    with pytest.raises(UserError, match=r"the source of r2r_env\.py"):
        call(*command, "r2r.data=generated")


def test_official_games_are_judged_by_their_files(official, monkeypatch):
    game = min((official / "json_2.1.1").glob("valid_unseen/pick_and_place_simple*/*/game.tw-pddl")).parent
    copy = Path(shutil.copytree(game, "data" / game.relative_to(official)))
    monkeypatch.setattr("alfworld.ALFWORLD_DATA", str(Path("data").resolve()))
    call("evaluate", "--agent", "expert", "--out", "run")
    (copy / "game.tw-pddl").write_text((game / "game.tw-pddl").read_text().replace("Your task", "Your  task"))
    with pytest.raises(UserError, match=r"game\.tw-pddl has changed"):
        call("evaluate", "--agent", "expert", "--out", "run")


def test_frames_that_were_exported_again_and_weights_that_were_replaced_are_named(toy_models):
    shutil.copytree(toy_models[0].partition("=")[2], "vlm")
    Image.new("RGB", (8, 8), "red").save("a.png")
    records.write(Path("in.jsonl"), [{"image": "a.png"}])
    command = ["perceive", "--input", "in.jsonl", *toy_models, "vlm.name=vlm", "--out", "run"]
    call(*command)
    weights = Path("vlm/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    with pytest.raises(UserError, match="revision of the vlm's weights"):
        call(*command)
    Image.new("RGB", (8, 8), "blue").save("a.png")
    with pytest.raises(UserError, match=r"a\.png has changed"):
        call(*command)


def test_a_result_says_what_made_it_and_another_base_model_is_not_scored_in_silence(doors):
    shutil.copytree(doors[4].partition("=")[2], "llm")
    call("train_bc", *doors, "policy.name=llm", "perception=raw", "collect.games=2", "--out", "run")
    call("evaluate", "--env", DOORS, "--limit", 1, "--out", "run")
    metrics = document("run/metrics.json")
    assert metrics["adapter"] == "run/bc" and metrics["versions"]["prism"].startswith("0.")
    assert metrics["models"].keys() == {"vlm", "policy"} and metrics["models"]["policy"]["dtype"] == "float32"
    assert {"revision", "device", "packed"} < metrics["models"]["vlm"].keys()

    weights = Path("llm/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(UserError, match="revision of the policy's weights"):
        call("evaluate", "--env", DOORS, "--limit", 1, "--out", "run/again")


def test_the_run_that_out_lies_in_is_the_one_that_is_scored(doors):
    for out in (["--out", "mine"], []):
        call("train_bc", *doors, "perception=blind", "collect.games=2", *out)
    call("evaluate", "--env", DOORS, "--limit", 1, "--out", "mine/eval/first")
    assert document("mine/eval/first/metrics.json")["adapter"] == "mine/bc"
    call("collect", *doors, "--out", "untrained")
    with pytest.raises(UserError, match="no adapter in untrained/bc"):
        call("evaluate", "--env", DOORS, "--out", "untrained")


def test_ppo_neither_begins_from_a_bc_that_will_be_replaced_nor_outlives_one(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2")
    run = Path("runs/support")
    (run / "bc_state.pt").touch()
    with pytest.raises(UserError, match=r"train_bc\.py has not finished"):
        call("train_ppo", *doors)
    (run / "bc_state.pt").unlink()
    call("train_ppo", *doors)

    call("train_bc", *doors, "perception=blind", "collect.games=3", "--out", "other")
    shutil.copytree("other/bc", run / "bc", dirs_exist_ok=True)
    with pytest.raises(UserError, match="bc has been replaced since"):
        call("evaluate", *doors)
    call("evaluate", *doors, "--adapter", run / "ppo", "--limit", 1, "--out", "out")
    assert len(lines("out/episodes.jsonl")) == 1


PILE = """
import pathlib
import pile_data

class Pile:
    files = ["not", "a", "method"]
    def __init__(self, log): self.log = log
    def tasks(self, split): return pile_data.ids()
    def reset(self, task):
        open(self.log, "a").write(task)
        self.answers = [file.read_text() for file in sorted(pathlib.Path("key").iterdir())]
        return {"goal": "answer", "views": [{"description": task}], "candidates": ["yes", "no"], "won": False}
    def expert(self):
        import pile_solver
        return pile_solver.ANSWER
    def step(self, action): return {"reward": 0, "won": action == self.answers[-1], "timed_out": True}
"""


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda: edit("pile_solver.py"), "pile_solver.py has changed"),
        (lambda: Path("ids.txt").write_text("a  b"), "ids.txt has changed"),
        (lambda: Path("key/c.txt").write_text("no"), "c.txt is new"),
        (lambda: Path("key/b.txt").unlink(), "b.txt is gone"),
    ],
)
def test_files_that_come_go_or_are_read_late_or_once_count_and_a_log_does_not(quiz, change, named, monkeypatch):
    Path("pile.py").write_text(PILE)
    Path("pile_data.py").write_text("import functools\nids = functools.cache(lambda: open('ids.txt').read().split())")
    Path("pile_solver.py").write_text("ANSWER = 'yes'")
    Path("ids.txt").write_text("a b")
    for name in ("pile_data", "pile_solver"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    command = ["evaluate", "--env", "pile.py:Pile", "env_args.log=games.log", *EVALUATE[3:]]
    for _ in range(2):
        call(*command)
    time.sleep(0.02)  # a file's clock is coarse
    change()
    with pytest.raises(UserError, match=named):
        call(*command)


def test_a_listed_folder_counts_and_so_does_other_data_when_training_goes_on(quiz, toy_models, monkeypatch):
    Path("quiz.py").write_text(QUIZ + "    def files(self, tasks): return [os.environ['QUIZ']]\n")
    settings = ["--env", "quiz.py:Quiz", *toy_models, "--out", "run"]
    call("collect", *settings)
    monkeypatch.setenv("QUIZ", "other")
    with pytest.raises(UserError, match=r"other/b\.txt has changed"):
        call("train_bc", *settings)


def test_accepted_changes_cover_an_edited_input_and_a_strangers_run_json_is_passed_over(quiz):
    records.write(Path("in.jsonl"), [{"goal": "go", "views": [{"description": "A door."}]}])
    call("dqa", "--input", "in.jsonl", "--out", "run")
    with open("in.jsonl", "a") as file:
        file.write("\n")
    for more in (["--accept-changes"], []):
        call("dqa", "--input", "in.jsonl", "--out", "run", *more)
    assert "in.jsonl has changed" in document("run/run.json")["stages"]["dqa"]["accepted"][0]

    Path("run.json").write_text('{"job": 1}')
    adapter, _ = evaluate.choose_adapter(cli.parse("", "--adapter", argv=["--out", "new"]))
    assert adapter.parent.name == "pretrained"
