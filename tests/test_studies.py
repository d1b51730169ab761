import json
from pathlib import Path

import pytest
from PIL import Image
from support import call

from core import ROOT
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import records, stats
from studies import (
    affirmed,
    amounts,
    answers,
    costs,
    descriptions,
    limits,
    picture,
    questions,
    seeds,
    sightings,
    tables,
)

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
THINGS = ("mug", "pen", "egg", "cup", "pan", "box", "vase", "book")


def evaluation(name, wins, steps=10):
    games = [
        {
            "episode": f"g{i}",
            "task_type": ("heat", "cool")[i % 2],
            "won": i < wins,
            "steps": steps + i % 3 * (i >= wins),
        }
        for i in range(20)
    ]
    Path(name).mkdir()
    records.write(Path(name, "episodes.jsonl"), games)
    records.write_json(
        Path(name, "metrics.json"), stats.summary(games) | {"per_task": stats.by_type(games), "games": "toy"}
    )


def perceived(name, scene):
    """The VLM says yes to all but the pen, and only the first six things are there."""
    steps = []
    for i, thing in enumerate(THINGS):
        qa = [{"question": f"Do you see a {thing}?", "answer": "No." if thing == "pen" else "Yes, I do."}]
        qa += [{"question": "Do you see a way out?", "answer": "Yes."}] * (i == 0)
        view = {"image": f"{i}.png", "description": "A long, long account.", "qa": qa, "scene": scene.format(thing)}
        truth = {"scene": f"shelf: {thing}, candle.", "visible": [thing] * (i < 6), "needs": [thing, "shelf"]}
        steps.append(
            {
                "episode": f"train/pick_and_place_simple-Mug-None-Shelf-1/{i}",
                "goal": "tidy",
                "views": [view],
                "truth": truth,
                "action": "go",
            }
        )
    Path(name).mkdir()
    records.write(Path(name, "scenes.jsonl"), steps)


def read(name):
    return Path("runs/studies", name).read_text()


def test_runs_with_no_frames_are_paired_by_their_descriptions():
    shipped = ROOT / "pretrained/alfworld/scenes.jsonl.gz"
    call("dqa", "--input", shipped, "perception=raw", "--out", "raw")
    descriptions.main(["--run", f"dqa={shipped}", "--run", "raw", "--metrics", "rouge", "--limit", "200"])
    assert read("descriptions.md").startswith("| 200 frames |")
    with pytest.raises(UserError, match="no frames"):
        answers.main(["--run", str(shipped)])


def test_tables_give_the_spread_over_seeds_and_paired_differences():
    for name, wins in {"a": 16, "b": 18, "c": 10}.items():
        evaluation(name, wins)
    tables.main(["--run", "dqa=a", "--run", "dqa=b", "--run", "raw=c"])
    assert "| 85.0 ± 7.1 |" in read("success.md") and "30% to 70%" in read("success.md")
    tables.main(["--run", "a", "--run", "c"])
    assert "| +30.0 (" in read("differences.md") and f"| 6 : 0 | {2 / 2**6:.2g} |" in read("differences.md")
    with pytest.raises(UserError, match="two runs are called 'a'"):
        tables.main(["--run", "a", "--run", "./a"])
    Path("c/episodes.jsonl").write_text('{"episode": "other", "won": true, "steps": 1}')
    with pytest.raises(UserError, match="different games"):
        tables.main(["--run", "a", "--run", "c"])


def test_games_that_go_alike_in_a_cluster_narrow_no_interval_and_lower_no_p():
    said = []
    for copies in (1, 3):
        for agent, wins in {"a": 30, "a1": 33, "b": 20, "b1": 22}.items():
            games = [
                {"episode": f"{i}_{copy}", "task_type": "all", "won": i < wins, "steps": 5 + i % 9, "cluster": i}
                for i in range(50)
                for copy in range(copies)
            ]
            folder = Path(f"{copies}", agent, "eval")
            folder.mkdir(parents=True)
            records.write(folder / "episodes.jsonl", games)
            metrics = stats.summary(games) | {"per_task": stats.by_type(games), "games": "toy"}
            records.write_json(folder / "metrics.json", metrics)
        runs = [f"--run={agent[0]}={copies}/{agent}/eval" for agent in ("a", "a1", "b", "b1")]
        tables.main(runs)
        limits.main(runs)
        _, _, *after_ppo = seeds.on_evaluation(Path(f"{copies}/b/eval"), Path(f"{copies}/a/eval"))
        said.append([read("differences.md"), read("limits.md").splitlines()[2:], after_ppo])
    once, thrice = said
    assert once == thrice and "| +21.0 (" in once[0] and once[2][1:] == ["10 : 0", f"{2 / 2**10:.2g}"]


def test_seeds_that_disagree_widen_the_interval_of_a_difference():
    for name, wins in {"a": 16, "b": 16, "c": 10, "d": 10, "e": 4, "f": 16}.items():
        evaluation(name, wins)
    assert tables.over_seeds([Path("a"), Path("b")], [Path("c"), Path("d")]) == "+8.0 to +52.0"  # t over 20 games
    low, high = map(float, tables.over_seeds([Path("a"), Path("b")], [Path("e"), Path("f")]).split(" to "))
    assert low < 0 and (low + high) / 2 == pytest.approx(30, abs=0.1)


@pytest.mark.parametrize("study", [tables, limits])
def test_runs_with_different_step_limits_are_not_paired(study):
    for name, limit in {"a": 50, "b": 30}.items():
        evaluation(name, 10)
        file = Path(name, "metrics.json")
        settings = {"env": "alfworld", "alfworld.max_steps": limit}
        records.write_json(file, records.read_json(file) | {"settings": settings})
    with pytest.raises(UserError, match="max_steps was 50 and is now 30"):
        study.main(["--run", "a", "--run", "b"])


def test_a_slow_agent_falls_behind_only_under_a_shorter_limit():
    evaluation("quick", 16, steps=10)
    evaluation("quick1", 18, steps=10)
    evaluation("slow", 16, steps=11)
    limits.main(["--run", "quick", "--run", "slow"])
    assert "| 10 steps | 13 steps |" in read("limits.md")
    assert "| slow, % | 0.0 | 80.0 |" in read("limits.md")
    assert "| quick minus slow | +80.0 (" in read("limits.md")
    assert ") | +0.0 (+0.0 to +0.0) |" in read("limits.md")
    limits.main(["--run", "both=quick", "--run", "both=quick1"])
    assert "| both, % | 85.0 | 85.0 |" in read("limits.md")


def test_limits_are_compared_only_on_the_same_games():
    evaluation("a", 16)
    Path("b").mkdir()
    with pytest.raises(UserError, match=r"b has no episodes\.jsonl"):
        limits.main(["--run", "a", "--run", "b"])
    Path("b/episodes.jsonl").write_text('{"episode": "other", "won": true, "steps": 1}')
    with pytest.raises(UserError, match="different games"):
        limits.main(["--run", "seeds=a", "--run", "seeds=b"])


@pytest.mark.parametrize("folder", ["ppo", "a"], ids=["alone", "beside an evaluation"])
def test_a_ppo_log_becomes_learning_curves(folder):
    evaluation("a", 5)
    Path(folder).mkdir(exist_ok=True)
    log = [json.loads(Path("a/metrics.json").read_text()) | {"update": i} for i in range(3)]
    records.write(Path(folder, "ppo_log.jsonl"), log)
    tables.main(["--run", folder])
    assert len(Image.open("runs/studies/ppo.png").getcolors(10**6)) > 50


def test_small_rollouts_are_pooled_into_the_points_of_a_curve():
    heat = {"heat": {"wins": 1, "episodes": 2}}
    log = [{"update": i, "wins": i, "episodes": 20, "per_task": heat if i == 3 else {}} for i in range(8)]
    assert [point[:2] for point in tables.pooled(log, "all")] == [(10, 0.025), (50, 0.125), (90, 0.225), (130, 0.325)]
    assert tables.pooled(log, "heat") == [(50, 0.5, *stats.wilson(1, 2))]
    assert len(tables.pooled(log[:3], "all")) == 3


def test_answers_are_scored_against_what_was_drawn():
    perceived("run", "{}")
    answers.main(["--run", "run"])
    assert f"| run | all | {stats.share(5, 7)} | {stats.share(5, 6)} | 0.77 | {stats.share(2, 2)} | 1 |" in read(
        "answers.md"
    )


def test_the_better_descriptions_win_and_a_judge_that_always_says_a_prefers_neither(monkeypatch):
    perceived("good", "A shelf with a {} and a candle.")
    perceived("poor", "A picture of things.")
    monkeypatch.setattr(Frozen, "__call__", lambda self, chats, n: ["A" for _ in chats])
    descriptions.main(
        ["--run", "good", "--run", "poor", "--metrics", "rouge,bertscore,judge", "--bert", f"{ENCODER}:4"]
    )
    rows = [row.split(" | ") for row in read("descriptions.md").splitlines()]
    assert [row[3][0] for row in rows if row[1] == "poor" and row[3]] == ["+", "+"] and rows[2][2] == "0.545"
    assert all(row[2][0] not in "08" for row in rows if "judge" in row[0] and row[1] in ("good", "poor"))

    def fair(chats, n):
        return ["Text A." if "A: good" in chat[0]["content"] else "B" for chat in chats]

    assert descriptions.judged(fair, {"x": ["poor"] * 9, "y": ["good"] * 9}, ["truth"] * 9, 0) == ["y"] * 9
    assert descriptions.judged(lambda *_: ["B is better than A."], {"x": [""], "y": [""]}, [""], 0) == ["unreadable"]


def test_questions_are_counted_and_embedded_and_concat_is_longer(toy_models):
    perceived("run", "{}")
    questions.main(["--run", "run", "--bert", ENCODER])
    assert "| run pick | 8 | 1.12 ±" in read("questions.md") and Path("runs/studies/tsne.png").exists()
    costs.main(["--run", "run", toy_models[2]])
    merged, concatenated = map(int, read("costs.md").splitlines()[-1].split(" | ")[2:4])
    assert concatenated > merged + 20


@pytest.mark.parametrize(
    ("text", "affirmed_it"),
    [
        ("Soapbar: yes. Seen: sink.", True),
        ("Soapbar: no. Seen: sink.", False),
        ("Soapbar: no. Seen: two soap bars.", True),
        ("I don't see a soap bar.", False),
        ("There is no towel, but there is a soap bar", True),
        ("A soap bottle.", False),
    ],
)
def test_what_counts_as_affirming_an_object(text, affirmed_it):
    assert affirmed.affirms(text, "SoapBar") == affirmed_it


def test_each_picture_gets_a_goal_about_what_is_there_and_one_about_what_is_not(toy_models):
    for name in "ab":
        Image.new("RGB", (56, 56), "red").save(f"{name}.png")
    records.write(
        Path("f.jsonl"), [{"image": "a.png", "visible": ["Mug", "Floor"]}, {"image": "b.png", "visible": ["Pen"]}]
    )
    affirmed.main(["--input", "f.jsonl", *toy_models])
    steps = list(records.read(Path("runs/studies/affirmed-dqa.jsonl")))
    assert [tuple(step["truth"].values()) for step in steps] == [
        ("Mug", True),
        ("Pen", False),
        ("Pen", True),
        ("Mug", False),
    ]
    assert f"| raw | {stats.share(0, 2)}" in read("affirmed.md")


def test_seeds_become_one_curve_and_a_paired_difference_each():
    def evaluation(folder, won):
        Path(folder).mkdir(parents=True)
        records.write(Path(folder, "episodes.jsonl"), [{"episode": game, "won": game in won} for game in "abcd"])

    evaluation("start", "ab")
    for folder, won in {"one": "bcd", "two": "ab"}.items():
        evaluation(f"{folder}/eval", won)
        validations = [
            {"success_rate": won, "won": [won] * 32, "interval": stats.wilson(won, 1), "clusters": 1} for won in (0, 1)
        ]
        log = [{"update": i, "episodes": 4, "success_rate": 0.5, "validation": v} for i, v in enumerate(validations)]
        records.write(Path(folder, "ppo_log.jsonl"), log)
    seeds.main(["--run", "ppo=one", "--run", "ppo=two", "--start", "start"])
    one, two = Path("runs/studies/evaluation.md").read_text().splitlines()[2:]
    assert "| +25.0 (" in one and "| 2 : 1 |" in one and "| +0.0 (" in two
    one_game_over_and_over = "| 32/32, 100% (21% to 100%) | +100.0 (-73.4 to +100.0) |"
    assert Path("runs/studies/validation.md").read_text().count(one_game_over_and_over) == 2
    assert len(Image.open("runs/studies/seeds.png").getcolors(10**6)) > 50
    records.write(Path("two/eval/episodes.jsonl"), [{"episode": "z", "won": True}])
    with pytest.raises(SystemExit, match="different games"):
        seeds.main(["--run", "two", "--start", "start"])


def test_sightings_count_a_place_once_and_give_each_loss_its_cause():
    def step(frame, scene, action, visible=(), held=None):
        truth = {"needs": ["mug"], "facing": frame, "visible": list(visible), "held": held}
        return {"goal": "tidy", "views": [{"image": f"{frame}.png", "scene": scene}], "action": action, "truth": truth}

    guess = step("desk", "A pen.", "take mug")
    find = step("shelf", "A mug.", "take mug", ["mug"])
    carry = step("bed", "A mug.", "go to desk 1", ["mug"], held="mug")
    games = {
        "won": [step(None, "A room.", "go to desk 1"), guess, guess, find, carry],
        "dropped": [find, carry],
        "passed": [find | {"action": "go to desk 1"}],
        "missed": [step("shelf", "There is no mug.", "go to desk 1", ["mug"])],
        "wandered": [guess | {"action": "go to bed 1"}],
    }
    Path("run").mkdir()
    with pytest.raises(UserError, match=r"has no episodes\.jsonl"):
        sightings.main(["--run", "run"])
    records.write(Path("run/steps.jsonl"), [each | {"episode": name} for name in games for each in games[name]])
    records.write(Path("run/episodes.jsonl"), [{"episode": name, "won": name == "won"} for name in games])
    sightings.main(["--run", "run"])

    cells = [line.split(" | ")[1] for line in read("sightings.md").splitlines()[2:]]
    assert cells == [f"{stats.share(*counts)} |" for counts in ((3, 4), (2, 4), (1, 2))]
    assert [sightings.cause_of_loss(games[name]) for name in list(games)[1:]] == list(sightings.CAUSES)
    assert read("losses.md").count(stats.share(1, 4)) == 4


def test_amounts_are_put_in_order_and_a_name_that_is_no_number_is_refused():
    evaluation("few", 4)
    evaluation("many", 15)
    amounts.main(["--run", "1000=many", "--run", "300=few"])
    rows = Path("runs/studies/amounts.md").read_text().splitlines()[2:]
    assert [row.split(",")[0] for row in rows] == ["| 300 | 4/20", "| 1000 | 15/20"]
    with pytest.raises(UserError, match="not a number of games"):
        amounts.main(["--run", "few"])


def test_navigation_measures_are_paired_by_game_whatever_the_files_order():
    for name, shift, order in (("near", 0, 1), ("far", 2, -1)):
        evaluation(name, 5)
        games = [game for _, game in records.objects(Path(name, "episodes.jsonl"))]
        for i, game in enumerate(games):
            game["measures"] = {"navigation_error": i + shift, "oracle_success_rate": 1.0, "spl": 0.25}
        records.write(Path(name, "episodes.jsonl"), games[::order])
    tables.main(["--run", "near", "--run", "far"])
    text = Path("runs/studies/navigation.md").read_text()
    assert "| NE | far | 11.50 (" in text and "-2.00 (-2.00 to -2.00)" in text
    assert "| SPL | near | 25.00 (25.00 to 25.00) |" in text


def test_the_animation_has_a_frame_for_each_step_of_the_chosen_game():
    Image.new("RGB", (32, 32), "red").save("frame.png")
    view = {"image": "frame.png", "description": "Red", "qa": [{"question": "A mug?", "answer": "No."}], "scene": "Red"}
    step = {"goal": "tidy", "views": [view], "candidates": ["go"], "probabilities": [1.0], "action": "go"}
    records.write(Path("steps.jsonl"), [step | {"episode": game, "t": t} for game in "ab" for t in range(3)])
    picture.main(["--run", "steps.jsonl", "--line", "5"])
    assert Image.open("runs/studies/game.gif").n_frames == 3
