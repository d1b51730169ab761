"""alfworld's ThorEnv, controller and expert, and ai2thor's server, all run. Only Unity is replaced."""

import functools
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import fake_unity
import numpy
import pytest
from support import call, document, lines
from test_alfworld import by_expert

from alfworld_env import AlfWorld
from collect import played
from core import images
from core.errors import UserError
from core.runs import config, play
from eqa import sandbox
from worlds import games
from worlds.thor import _pixels_by_colour

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb: apt-get install xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.fixture
def build(official, display, tmp_path, monkeypatch):
    if not fake_unity.DATA.is_dir():
        pytest.skip("needs real THOR metadata and frames, in $PRISM_REFERENCE_DATA/thor")
    monkeypatch.setenv("DISPLAY", display)
    (path := tmp_path / "my build").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{fake_unity.__file__}"\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def thor(build):
    made = []
    yield lambda **options: made.append(AlfWorld(view="thor", thor_build=build, **options)) or made[-1]
    for env in made:
        env.engine.close()


@functools.cache
def within_reach(number):
    if f"FloorPlan{number}" not in fake_unity.rooms():
        return set()
    room = fake_unity.Room(f"FloorPlan{number}")
    places = {key for keys in room.spots.values() for key in keys}
    return {t["objectType"] for key, t in room.things.items() if places & {key, *(t["parentReceptacles"] or [])}}


def playable(env, kind, target=""):
    """Games in the rooms at hand whose object and target those rooms have."""
    wanted = [(task, games.parse(task)) for task in env.tasks("train") if env.task_type(task) == kind]
    return [task for task, game in wanted if {game.object, game.target} <= within_reach(game.room) and target in task]


@pytest.mark.parametrize(("candidates", "expert"), [("admissible", "stock"), ("open", "orderly")])
def test_the_expert_wins_each_type_of_game(thor, candidates, expert):
    env = thor(candidates=candidates, expert=expert, max_steps=100)
    for kind in games.TASK_TYPES.values():
        task = playable(env, kind)[0]
        seen, actions = by_expert(env, task)
        assert seen["won"], (task, actions)
        assert seen["goal"] in games.load(env.data, task)["grammar"], "the chosen game, in the text game's words"
    assert seen["views"][0]["image"].tobytes() == fake_unity.picture().tobytes(), "RGB, the right way up"


def test_a_sofa_can_be_reached_and_nothing_out_of_reach_can_be_opened(thor):
    env = thor(candidates="admissible")
    seen = env.reset(playable(env, "pick", "Sofa")[0])
    assert "go to sofa 1" in seen["candidates"] and env.step("go to sofa 1")["truth"]["facing"] == "sofa"
    assert not env.step("open drawer 1")["worked"]


@pytest.mark.parametrize(("fault", "cause"), [("die", "has ended"), ("hang", "has not answered")])
def test_a_failed_unity_loses_one_game_and_is_started_again(thor, monkeypatch, tmp_path, fault, cause):
    env = thor(thor_timeout=6)
    monkeypatch.setenv("FAKE_UNITY", f"{fault} at PickupObject")
    episodes = played([env], playable(env, "pick")[:1] * 2, play.expert, tmp_path)
    assert cause in next(episodes).error
    monkeypatch.delenv("FAKE_UNITY")
    assert next(episodes).won


def test_several_unity_processes_play_at_once(build, monkeypatch):
    tasks, made, init = playable(AlfWorld(), "pick")[:3], [], AlfWorld.__init__
    monkeypatch.setattr(AlfWorld, "tasks", lambda self, split: tasks)
    monkeypatch.setattr(AlfWorld, "__init__", lambda self, **options: made.append(self) or init(self, **options))
    closed, close = [], AlfWorld.close
    monkeypatch.setattr(AlfWorld, "close", lambda self: closed.append(self.engine.unity.unity_pid) or close(self))
    call("evaluate", "--agent", "expert", "alfworld.view=thor", f"alfworld.thor_build={build}", "--out", "out")
    assert len(set(closed)) == len(made) == document("out/metrics.json")["wins"] == 3
    assert images.read(Path("out", lines("out/steps.jsonl")[0]["views"][0]["image"])).size == (60, 60)


def test_pixels_are_counted_as_alfworld_counts_them():
    frame = numpy.random.default_rng(0).integers(253, 256, (20, 30, 3), numpy.uint8)
    assert list(_pixels_by_colour(frame).items()) == list(Counter(map(tuple, frame.reshape(-1, 3))).items())


def test_a_missing_build_or_display_is_named_at_once(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":9999")
    with pytest.raises(UserError, match="download_binary"):
        AlfWorld(view="thor", games="official")
    if sys.platform == "linux":
        with pytest.raises(UserError, match="xvfb-run"):
            AlfWorld(view="thor", games="official", thor_build=os.path.realpath(sys.executable))


def test_thor_episodes_record_a_memory_with_boxes_and_depth(thor, tmp_path):
    env = thor()
    (episode,) = played([env], playable(env, "pick")[:1], play.expert, tmp_path)
    program = """
def answer(images, actions):
    thing = [action for action in actions if action.action_type == "pick up"][0].obj
    return [thing.obj_type, images[thing.timestep].get_depth(thing), len(thing.box), len(thing.position)]
"""
    with sandbox.Sandbox(config.load()) as box:
        assert box.run(program, episode.steps).value == [games.parse(episode.task).object.lower(), 2.5, 4, 3]
