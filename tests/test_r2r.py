import itertools
import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import call, document, lines

import dqa
import r2r_env
from agent import prompt_of
from benchmarks import toys
from benchmarks.r2r import cut
from core import ROOT
from core.runs import config
from core.runs.run import stages
from examples import r2r_forward
from make_env import make_env
from r2r_env import FORWARD, LEFT, R2R, RIGHT, STOP, DataError
from variants import landmarks
from variants.r2r_scored import Scored
from worlds import house

TILTED = np.array([[-0.9343, -0.0015, -0.3566], [0.3565, -0.0201, -0.9341], [-0.0058, -0.9998, 0.0193]])
PLACES = {"a": (0, 0, 0), "b": (0, 4, 0), "c": (4, 4, 0), "upstairs": (0.1, 1, 3), "hidden": (0, 2, 0)}
EDGES = [{"a", "b"}, {"b", "c"}, {"a", "upstairs"}, {"a", "hidden"}]
SPLITS = ("train", "held_back")
ROUTE = {"scan": "s", "path_id": 7, "path": ["a", "b", "c"], "heading": 0.1, "instructions": ["Go. ", "b", "c", "d"]}


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))
    return Path(path)


@pytest.fixture(autouse=True)
def real(monkeypatch):
    folder = os.environ.get("R2R_DATA")
    monkeypatch.delenv("R2R_DATA", raising=False)
    return lambda: Path(folder) if folder else pytest.skip("needs R2R's data in $R2R_DATA: see docs/environments.md")


@pytest.fixture
def data(tmp_path):
    graph = [
        {
            "image_id": name,
            "pose": [1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z, 0, 0, 0, 1],
            "included": name != "hidden",
            "unobstructed": [{name, other} in EDGES for other in PLACES],
        }
        for name, (x, y, z) in PLACES.items()
    ]
    save(tmp_path / "d/connectivity/s_connectivity.json", graph)
    save(tmp_path / "d/captions/s.json", {name: [f"{name} {45 * i}" for i in range(8)] for name in PLACES})
    for split, route in {"train": ROUTE, "val_unseen": ROUTE, "test": ROUTE | {"path": ["a"]}}.items():
        save(tmp_path / f"d/annotations/R2R_{split}.json", [route])
    return tmp_path / "d"


def test_the_four_actions_move_and_see_as_the_simulator_does(data):
    env = R2R(data)
    assert env.tasks("train") == ["train/7_0", "train/7_1", "train/7_2"]
    seen = env.reset("train/7_0")
    assert [view["description"] for view in seen["views"]] == ["a 0", "a 270", "a 90"] and seen["goal"] == "Go."
    seen = env.step(FORWARD)  # not up the stairs, which are further from the middle, nor to what is excluded
    assert seen["truth"] == {"viewpoint": "b", "heading": 0} and seen["reward"] == pytest.approx(0.4)
    assert seen["candidates"] == [LEFT, RIGHT, STOP] and not env.step(FORWARD)["worked"]
    assert [env.step(action)["truth"]["heading"] for action in (LEFT, RIGHT, RIGHT, RIGHT)] == [315, 0, 45, 90]
    assert not env.step(FORWARD)["won"]
    seen = env.step(STOP)
    assert seen["won"] and seen["reward"] == 1 and seen["outcome"]["measures"]["spl"] == 1
    assert seen["outcome"]["cluster"] == env.reset("train/7_1")["outcome"]["cluster"] == "a to c"


def test_the_expert_follows_any_play_and_a_walk_out_of_steps_is_scored_where_it_ends(data):
    env = R2R(data, max_steps=7)
    env.reset("train/7_0")
    seen = [env.step(action) for action in (LEFT, LEFT)] + [env.step(env.expert()) for _ in range(5)]
    assert seen[-1]["truth"]["viewpoint"] == "c" and seen[-1]["timed_out"] and seen[-1]["won"]
    env.reset("train/7_0")
    assert env.step(STOP)["lost"]


def entries(*viewpoints):
    return [{"instr_id": f"7_{i}", "trajectory": [[name, 0, 0] for name in viewpoints]} for i in range(3)]


def test_the_metrics_of_a_worked_example(data):
    def measures(*walk):
        (outcome,) = Scored(data=data).score_file(save("t.json", entries(*walk)), ["train/7_0"])
        return list(outcome["measures"].values())

    assert measures(*"abcb") == [4, 1, 0, 12], "NE, OSR, SPL and length: it passed the goal"
    assert measures(*"ababc") == [0, 1, 0.5, 16]


@pytest.mark.parametrize("walk", [[["a"], ["b", "c"]], [["a", "b", "c"]], ["a", "b", "c"]])
def test_a_walk_in_hops_is_scored_as_its_whole_path(data, walk):
    file = save("t.json", [{"instr_id": "7_0", "trajectory": walk}])
    (outcome,) = Scored(data=data).score_file(file, ["train/7_0"])
    assert outcome["won"] and outcome["measures"]["path_length"] == 8


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (entries("a", "c"), "jumps from a to c"),
        (entries("a", "nowhere"), "jumps from a to nowhere"),
        (entries("b"), "starts at b"),
        (entries("a") * 2, "7_0 twice"),
        (entries("a")[:2], "lacks 1 trajectories, such as train/7_2"),
        ({"7_0": []}, "leaderboard's format"),
    ],
)
def test_a_bad_trajectory_is_named(data, content, named):
    with pytest.raises(DataError, match=named):
        Scored(data=data).score_file(save("t.json", content), R2R(data).tasks("train"))


@pytest.mark.parametrize(
    ("routes", "named"),
    [
        ([ROUTE | {"scan": "other"}], "graph of scan other"),
        ([ROUTE | {"instructions": []}], "path 7 .* no instruction"),
        ([ROUTE, ROUTE], "7_0 twice"),
        ([ROUTE | {"path": ["a", "hidden"]}], "names hidden"),
        ([{"path_id": 7, "instructions": ["x"]}], "not an R2R annotation"),
        *(([ROUTE | {"heading": heading}], "not an R2R annotation") for heading in (math.nan, math.inf, None, "north")),
    ],
)
def test_bad_annotations_are_named(data, routes, named):
    save(data / "annotations/R2R_bad.json", routes)
    with pytest.raises(DataError, match=named):
        R2R(data).reset(R2R(data).tasks("bad")[0])


@pytest.mark.parametrize("number", [math.nan, None, "x"])
def test_a_pose_that_is_not_numbers_is_named(data, number):
    (file,) = (data / "connectivity").glob(f"{ROUTE['scan']}_*")
    save(file, [node | {"pose": [number] * 16} for node in json.loads(file.read_bytes())])
    with pytest.raises(DataError, match="not a connectivity graph"):
        R2R(data).reset(R2R(data).tasks("train")[0])


def as_opengl(faces, rotation, heading, fov, size):
    """The simulator's way: its view matrix, OpenGL's table of cube faces, and rows that are read from the bottom."""
    c, s, ticks = math.cos(math.radians(180 + heading)), math.sin(math.radians(180 + heading)), np.arange(size) + 0.5
    view = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) @ np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])
    across, up = np.meshgrid(*[(ticks * 2 / size - 1) * math.tan(math.radians(fov / 2))] * 2)
    x, y, z = np.moveaxis(np.stack([across, up, -np.ones_like(up)], -1) @ view @ rotation, -1, 0)
    table = {2: (x, -z, -y), 4: (-x, z, -y), 0: (y, x, z), 5: (-y, x, -z), 1: (z, x, -y), 3: (-z, -x, -y)}
    picture = np.zeros((size, size, 3))
    for i, (major, sc, tc) in table.items():
        hit = major >= np.maximum(abs(sc), abs(tc))
        columns, rows = (((t[hit] / major[hit] + 1) / 2 * (faces[i].width - 1e-6)).astype(int) for t in (sc, tc))
        picture[hit] = np.asarray(faces[i])[rows, columns]
    return picture


def stored(faces, layout):
    if layout == "strip":
        Image.fromarray(np.hstack(faces)).save("v_skybox_small.jpg", quality=98, subsampling=0)
    for i, face in enumerate(faces * (layout == "six")):
        face.save(f"v_skybox{i}_sami.jpg", quality=98, subsampling=0)
    return r2r_env.skybox(Path(), "v")


@pytest.mark.parametrize("layout", ["strip", "six"])
def test_views_of_a_labelled_cube_are_the_simulators(layout):
    across, down = np.meshgrid(np.arange(256), np.arange(256))
    faces = [Image.fromarray(np.dstack([across, down, across * 0 + 50 * i]).astype("uint8")) for i in range(6)]
    loaded, rng = stored(faces, layout), np.random.default_rng(0)
    for rotation in [TILTED, np.round(TILTED), *(np.linalg.qr(rng.normal(size=(3, 3)))[0] for _ in range(4))]:
        for heading, fov in [(0, 90), (45, 90), (90, 60), (200, 130)]:
            ours = np.asarray(r2r_env.project(loaded, rotation, heading, fov, 256))
            wrong = abs(ours - as_opengl(faces, rotation, heading, fov, 256)).max(-1) > 6
            assert wrong.mean() < 0.015, "all but the pixels on the cube's edges"
            assert (ours.sum(-1) == 0).sum() < 5, "and no gap between faces"


def test_views_of_real_panoramas_are_upright_and_turn_clockwise(real):
    for file in sorted((real() / "panoramas").iterdir()):
        panorama = Image.open(file).convert("RGB")
        loaded, ticks = stored(cut(panorama, TILTED, 512), "six"), (np.arange(128) + 0.5) / 64 - 1
        for heading in (0, 135):
            right, down = np.meshgrid(ticks, ticks)
            column = (0.5 + heading / 360 + np.arctan(right) / (2 * np.pi)) % 1 * panorama.width
            row = (0.5 + np.arctan2(down, np.hypot(right, 1)) / np.pi) * panorama.height
            expected = np.asarray(panorama, float)[row.astype(int), column.astype(int)]
            ours = np.asarray(r2r_env.project(loaded, TILTED, heading, 90, 128), float)
            assert abs(ours - expected).mean() < abs(ours[:, ::-1] - expected).mean() / 4


@pytest.mark.parametrize("hops", [True, False])
def test_the_generated_house_runs_every_stage_with_dqa_on_each_view(toy_models, monkeypatch, hops):
    monkeypatch.setattr(dqa, "parse_questions", lambda reply: (["Do you see a bed?"], "ok"))
    common = ["--env", "r2r", *toy_models, "r2r.size=56", "r2r.max_steps=12", "r2r.sides=false", f"r2r.hops={hops}"]
    call("train_bc", *common, "collect.games=2")
    call("train_ppo", *common, "ppo.updates=1")
    call("evaluate", *common, "--limit", "2")
    step = lines("runs/r2r/eval/ppo-generated_eval/steps.jsonl")[0]
    first = R2R(house.folder(), hops=True, views="captions").reset(step["episode"])
    expected = [name for name, _ in names(first)] if hops else ["front", "left", "right"]
    assert [(view["name"], len(view["qa"])) for view in step["views"]] == [(name, 1) for name in expected]
    metrics = document("runs/r2r/eval/ppo-generated_eval/metrics.json")
    assert "generated" in metrics["games"] and metrics["navigation_error"] >= 0
    with pytest.raises(DataError, match="Set R2R_DATA"):
        call("evaluate", "--env", "r2r", "--agent", "expert", "--split", "val_unseen")


def test_in_the_generated_house_a_doorway_is_seen_where_the_agent_can_walk():
    env = R2R(house.folder(), size=64)
    env.reset(env.tasks("generated_train")[0])
    seen = [env.step(RIGHT) for _ in range(8)]
    doorways = [min(s["views"][0]["image"].getpixel((32, 24))) > 245 for s in seen]
    assert doorways == [FORWARD in s["candidates"] for s in seen] and any(doorways) and not all(doorways)


def test_captions_turn_dqa_off_and_the_test_split_gives_a_leaderboard_file(data, toy_models, capsys):
    common = ["--env", "r2r", f"r2r.data={data}", toy_models[2], "vlm.name=unused", "reasoner.name=unused"]
    call("train_bc", *common)
    assert "DQA is off" in capsys.readouterr().out
    call("evaluate", *common, "--split", "test", "--out", "out")
    metrics = document("out/metrics.json")
    assert metrics["success_rate"] is None and metrics["perception"] == "raw" and "spl" not in metrics
    call("evaluate", *common, "--trajectories", "out/leaderboard.json", "--out", "again")
    assert document("again/metrics.json")["path_length"] == metrics["path_length"]


def test_the_experts_corrections_are_learned_as_transcripts(toy_models, monkeypatch):
    monkeypatch.setattr(
        "agent.Agent.best_actions", lambda self, episodes: [c.candidates[0] for c in self.observe(episodes)]
    )
    settings = ["r2r.views=captions", "r2r.max_steps=12", "collect.games=2", "bc.batch=2", "bc.round_games=2"]
    call("train_bc", "--env", "r2r", *toy_models, *settings, "bc.rounds=1", "--out", "run")
    assert len(lines("run/round1.jsonl")) > 4
    assert [row["round"] for row in lines("run/bc_log.jsonl")] == [0, 1, 1]  # two walks an update, and two replayed


def names(seen):
    return [(view["name"], view["description"]) for view in seen["views"]]


def test_with_sides_the_views_are_the_ways_that_can_be_walked(data):
    env = R2R(data, sides=True)
    assert names(env.reset("train/7_0")) == [("front", "a 0")]
    assert names(env.step(FORWARD)) == [("right", "b 90"), ("back", "b 180")]
    env.fov = 10
    assert names(env.step(RIGHT)) == [("blocked", "b 45")]


def test_a_hop_turns_and_moves_and_of_two_neighbours_ahead_the_less_central_takes_the_next_way(data):
    env = R2R(data, hops=True)
    seen = env.reset("train/7_0")
    assert names(seen) == [("straight", "a 0"), ("slight right up", "a 45")]
    assert seen["candidates"] == ["straight", "slight right", STOP]
    seen = [env.step(env.expert()) for _ in range(3)]
    assert [step["truth"] for step in seen[:2]] == [{"viewpoint": "b", "heading": 0}, {"viewpoint": "c", "heading": 90}]
    assert seen[1]["candidates"] == ["back", STOP] and seen[2]["outcome"]["measures"]["spl"] == 1
    with pytest.raises(DataError, match="turns of 30"):
        R2R(data, hops=True, turn=30)


def test_stairs_are_named_from_both_ends(data):
    env = R2R(data, sides=True, fov=4)
    env.reset("train/7_0")
    assert (env._open_sides("a", 5), env._open_sides("upstairs", 95)) == ({"front up": 0}, {"right down": 90})


def test_no_scene_depends_on_where_the_goal_is(data):
    routes = [ROUTE, ROUTE | {"path_id": 8, "path": ["a", "upstairs"]}]
    save(data / "annotations/R2R_two.json", routes)
    perception = dqa.Perception(config.load("env=r2r"))
    walks = []
    for task in ("two/7_1", "two/8_1"):
        env = R2R(data, sides=True)
        seen = [env.reset(task), *map(env.step, [FORWARD, RIGHT, RIGHT, FORWARD])]
        walks.append([(step["views"], step["candidates"]) for step in perception(seen)])
    assert walks[0] == walks[1] and walks[0][1][0][0]["scene"] == "b"


@pytest.mark.parametrize(
    ("caption", "kept"),
    [
        ("The scene has a Kitchen with a stove, a stove and stairs.", "kitchen stair"),
        ("Two sofas by a white wall.", "sofa"),
        ("A room to the left of the wall.", ""),
        ("", ""),
    ],
)
def test_a_caption_keeps_the_first_landmarks_that_the_instruction_names(caption, kept):
    goal = "Go left of the sofa, up a stair and into the white kitchen room. Stop by the wall, near a lamp."
    assert landmarks.landmarks(caption, goal, 2, dqa.stances) == kept


def test_a_scene_that_was_asked_about_keeps_only_what_it_affirms():
    view = {"image": "a.png", "scene": "No bed. Sofa: yes. Seen: lamp, piano."}
    (step,) = landmarks.cut([{"goal": "Pass the bed, the piano and the sofa.", "views": [view]}], 2, dqa.stances)
    assert step["views"][0]["scene"] == "sofa piano"


@pytest.mark.parametrize(("views", "most"), [("skybox", 0), ("captions", 2)])
def test_a_run_of_the_first_release_keeps_its_whole_scenes_and_its_four_actions(views, most):
    entries = {"collect": {"settings": {"r2r.views": views}}, "dqa": {"settings": {"dqa.landmarks": 2}}}
    save("old/run.json", {"format": 1, "stages": entries})
    found = stages(Path("old"))
    assert (found["dqa"]["settings"]["dqa.landmarks"], found["collect"]["settings"]["r2r.hops"]) == (most, False)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("perception=dqa", "Goal: b\nstraight slight right up: straight\nright b back b:"),
        ("policy.view={name}", "Goal: b\nstraight slight right up: straight\nright back:"),
        ("perception=blind", "Goal: b\n: straight\n:"),
        ("r2r.instructions=false", "Goal: Walk.\nstraight slight right up: straight\nright back:"),
    ],
)
def test_the_transcript_and_what_each_control_is_denied(data, setting, expected):
    cfg = config.load("env=r2r", f"r2r.data={data}", setting)
    env = make_env(cfg)
    first, second = dqa.Perception(cfg)([env.reset("train/7_1"), env.step("straight")])
    assert prompt_of(cfg)(toys.tokenizer(), second, [first | {"action": "straight"}]) == expected


def test_houses_are_held_back_whole(data):
    save(data / "annotations/R2R_train.json", [ROUTE | {"scan": f"s{i % 9}", "path_id": i} for i in range(27)])
    env = Scored(data=data, held_back=10)
    train, held = ({env.routes(split)[task.split("/")[1]].scan for task in env.tasks(split)} for split in SPLITS)
    assert (len(train), len(held), train & held) == (7, 2, set())
    assert len(env.tasks("train")) + len(env.tasks("held_back")) == len(Scored(data=data).tasks("train")) == 81
    with pytest.raises(DataError, match="no house is held back"):
        Scored(data=data).tasks("held_back")


def test_the_walker_goes_forward_five_times_and_turns_only_where_it_must(data):
    trajectory = r2r_forward.walk(R2R(data), "train/7_0")
    visited = [viewpoint for viewpoint, _ in itertools.groupby(point[0] for point in trajectory)]
    assert visited[:4] == ["a", "b", "c", "b"] and len(visited) == 6


def test_the_generated_houses_captions_name_what_is_through_each_doorway():
    env = R2R(house.folder(), views="captions")
    env.reset(env.tasks("generated_train")[0])
    for seen in [env.step(RIGHT) for _ in range(8)]:
        there = env.graph.ahead(seen["truth"]["viewpoint"], seen["truth"]["heading"], env.fov)
        assert (there or "bare wall") in seen["views"][0]["description"]


def test_r2r_env_works_when_pasted_alone(data):
    shutil.copy(ROOT / "r2r_env.py", ".")
    program = "import r2r_env; env = r2r_env.R2R('d'); env.reset('train/7_0'); print(env.expert())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{FORWARD}\n"


def test_the_three_annotation_layouts_agree(real):
    plain = r2r_env.routes(real() / "annotations/R2R_val_unseen.json")
    variants = [r2r_env.routes(file) for file in (real() / "variants").iterdir()]
    assert len(plain) == 2349 and len(variants) == 2
    assert all(len(routes) >= 20 and routes.items() <= plain.items() for routes in variants)


@pytest.mark.parametrize(
    ("agent", "figures"),
    [("random", [9.84104, 9.21651, 0.21115, 0.15922, 0.13983]), ("shortest", [9.4797, 0, 1, 1, 1])],
)
def test_the_reference_trajectories_score_their_published_figures(real, agent, figures):
    file = real() / f"trajectories/val_unseen_{agent}_agent.json"
    call("evaluate", "--env", "r2r", f"r2r.data={real()}", "--trajectories", file, "--out", "out")
    names = ("path_length", "navigation_error", "oracle_success_rate", "success_rate", "spl")
    assert [document("out/metrics.json")[name] for name in names] == pytest.approx(figures, abs=5e-5)


def test_the_expert_reaches_every_goal_of_val_unseen(real):
    call("evaluate", "--env", "r2r", f"r2r.data={real()}", "--agent", "expert", "--out", "out")
    metrics = document("out/metrics.json")
    assert metrics["wins"] == 2349 and metrics["spl"] >= 0.98
