"""Run folders, evaluation and bad input, through the scripts."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import DOORS, Doors, call, document, lines, shell

import evaluate
import perceive
from collect import played
from core import images
from core.errors import UserError
from core.models import local
from core.runs import cli, config, play, records, stats


def test_the_three_commands_run_in_order_on_generated_games(toy_models, capsys):
    small = [*toy_models, "alfworld.games=generated", "alfworld.max_steps=8"]
    call("train_bc", *small, "collect.games=4")
    said = capsys.readouterr().out
    assert (
        "generated" in said and "on the cpu in float32" in said.replace("cuda", "cpu") and "collect.py, dqa.py" in said
    )
    step = lines("runs/alfworld/scenes.jsonl")[0]
    assert {"episode", "t", "goal", "views", "candidates", "expert", "action", "worked", "reward", "truth"} == set(step)
    assert {"name", "image", "description", "qa", "scene"} < set(step["views"][0])
    assert step["views"][0]["image"].startswith("frames/")

    call("train_ppo", *small, "ppo.updates=1", "ppo.episodes=2")
    capsys.readouterr()
    call("evaluate", "--env", "alfworld", "--limit", "2", *small[-2:])
    said, out = capsys.readouterr().out, Path("runs/alfworld/eval/ppo-generated_eval")
    assert (
        "generated" in said.splitlines()[0]
        and "adapter: runs/alfworld/ppo" in said
        and str(out / "report.html") in said
    )
    metrics = document(out / "metrics.json")
    assert metrics["episodes"] == len(lines(out / "episodes.jsonl")) == 2 and "generated" in metrics["games"]
    for step in lines(out / "steps.jsonl"):
        assert step["probabilities"][step["candidates"].index(step["action"])] == max(step["probabilities"])


def test_a_repeated_evaluation_calls_no_frozen_model(doors, monkeypatch, capsys):
    call("evaluate", *doors, "--adapter", "none", "--out", "first")
    monkeypatch.setattr(local.LocalLLM, "__init__", lambda *_: pytest.fail("a frozen model was loaded"))
    call("evaluate", *doors, "--adapter", "none", "--out", "second")
    assert lines("first/steps.jsonl") == lines("second/steps.jsonl") and "(100%)" in capsys.readouterr().out


def test_expert_and_random_agents_play_the_same_sample_without_torch(tmp_path, monkeypatch):
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked" / "torch.py").write_text("raise SystemExit('torch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "blocked"))
    played = []
    for agent in ("expert", "random"):
        result = shell("evaluate", "--agent", agent, "--limit", 3, "alfworld.games=generated")
        assert result.returncode == 0, result.stderr
        played.append(lines(f"runs/alfworld/eval/{agent}-generated_eval/episodes.jsonl"))
    assert [e["episode"] for e in played[0]] == [e["episode"] for e in played[1]]
    assert [sum(e["won"] for e in episodes) for episodes in played] == [3, 0]


def test_a_game_that_raises_is_lost_and_reported_and_the_rest_go_on(capsys):
    call("evaluate", "--env", DOORS, "--agent", "expert", "env_args.broken=test-3", "--out", "out")
    metrics = document("out/metrics.json")
    assert (metrics["wins"], metrics["episodes"], metrics["errors"]) == (15, 16, 1)
    assert "hinge" in lines("out/episodes.jsonl")[3]["error"] and "hinge" in capsys.readouterr().err


def test_only_winning_episodes_become_demonstrations():
    call("collect", "--env", DOORS, "env_args.broken=train-3", "--out", "run")
    assert {step["episode"] for step in lines("run/demos.jsonl")} == set(Doors().tasks("train")) - {"train-3"}


def test_wilson_interval_matches_published_values():
    assert stats.wilson(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)  # Newcombe (1998)
    assert stats.wilson(0, 20) == pytest.approx([0, 0.1611], abs=1e-4)


@given(st.lists(st.booleans(), min_size=1, max_size=40))
def test_games_that_always_go_alike_count_once(wins):
    alone = [{"won": won} for won in wins]
    thrice = [{"won": won, "cluster": number} for number, won in enumerate(wins)] * 3
    once = pytest.approx(stats.wilson(sum(wins), len(wins)), abs=2e-4)
    assert stats.interval(alone) == once and stats.interval(thrice) == once


def test_the_interval_covers_the_true_rate_when_a_clusters_games_go_partly_alike():
    rng = random.Random(0)
    covered = Counter()
    for _ in range(400):
        chances = [rng.betavariate(0.3, 0.7) for _ in range(60)]
        games = [{"won": rng.random() < chance, "cluster": n} for n, chance in enumerate(chances) for _ in range(3)]
        naive = stats.wilson(sum(game["won"] for game in games), len(games))
        for name, (low, high) in {"ours": stats.interval(games), "naive": naive}.items():
            covered[name] += low <= 0.3 <= high
    assert covered["naive"] < 360 < 370 < covered["ours"] < 392


def test_an_interrupted_stage_resumes_with_nothing_lost_or_doubled(doors, monkeypatch):
    for out in ("whole", "broken"):
        call("collect", *doors, "--out", out)
    call("perceive", *doors, "--out", "whole")
    describe, chunks = perceive.describe, []

    def second_chunk_dies(steps, *arguments, **settings):
        chunks.append(len(steps))
        if len(chunks) == 2:
            raise KeyboardInterrupt
        return describe(steps, *arguments, **settings)

    monkeypatch.setattr(perceive, "describe", second_chunk_dies)
    with pytest.raises(KeyboardInterrupt):
        call("perceive", *doors, "batch=2", "--out", "broken")
    with open("broken/described.jsonl.parts/0.jsonl", "ab") as file:
        file.write(b'[2, {"torn')
    shutil.move("broken", "moved here")
    call("perceive", *doors, "--out", "moved here")
    assert chunks == [2, 2, 16, 14] and lines("moved here/described.jsonl") == lines("whole/described.jsonl")


def test_other_settings_are_named_and_nothing_is_mixed(doors):
    call("train_bc", *doors, "perception=raw", "collect.games=2", "--out", "run")
    before = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    for script, change, message in [
        ("collect", "collect.games=3", "collect.games was 2 and is now 3"),
        ("train_bc", "bc.lr=1e-4", "bc.lr was 0.001 and is now 0.0001"),
        ("train_bc", "perception=dqa", "perception was 'raw' and is now 'dqa'"),
        ("train_ppo", "policy.history=1", "policy.history was 2 and is now 1"),
    ]:
        with pytest.raises(UserError, match=message):
            call(script, *doors, change, "--out", "run")
    assert before == {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}


def test_deleting_an_early_file_does_not_leave_later_ones_in_use(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2", "--out", "run")
    Path("run/demos.jsonl").unlink()
    with pytest.raises(UserError, match=r"delete its scenes\.jsonl, bc"):
        call("train_bc", *doors, "collect.games=3", "--out", "run")


def test_the_runs_config_keeps_what_each_stage_used(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2", "bc.lr=1e-4", "--out", "run")
    call("train_ppo", *doors, "ppo.updates=1", "--out", "run")
    cfg = config.load(file="run/config.yaml")
    assert (cfg.perception, cfg.bc.lr, cfg.ppo.updates) == ("blind", 1e-4, 1)


def test_seeds_share_one_set_of_scenes_and_their_settings(doors):
    call("train_bc", *doors, "perception=raw", "collect.games=2", "--out", "run")
    call("train_bc", "--input", "run/scenes.jsonl", "seed=1", doors[4], "--out", "other")
    assert document("other/bc/prism.json")["settings"]["perception"] == "raw"
    assert lines("other/bc_log.jsonl") != lines("run/bc_log.jsonl") and not Path("other/demos.jsonl").exists()


def test_settings_follow_an_input_through_another_folder(doors):
    call("collect", *doors, "collect.games=3", "data_seed=5", "--out", "a")
    call("dqa", *doors, "--input", "a/demos.jsonl", "perception=blind", "--out", "b")
    call("train_bc", *doors, "bc.rounds=1", "bc.round_games=13", "--out", "b")
    played = [step["episode"] for name in ("a/demos", "b/round1") for step in lines(f"{name}.jsonl") if not step["t"]]
    assert sorted(played) == sorted(Doors().tasks("train"))
    with pytest.raises(UserError, match="env was"):
        call("evaluate", "--adapter", "b/bc")


def test_an_adapter_is_not_silently_scored_under_other_settings(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2")
    with pytest.raises(UserError, match="perception was 'blind' and is now 'oracle'"):
        call("evaluate", *doors, "perception=oracle")
    call("evaluate", *doors, "perception=oracle", "eval.allow_mismatch=true")
    assert "perception" in document("runs/support/eval/bc-test/metrics.json")["mismatch"][0]


@pytest.mark.parametrize(("temperature", "share"), [(1, 0.25), (0.5, 0.1), (1e-6, 0)])
def test_a_temperature_sharpens_the_chances_that_actions_are_drawn_with(temperature, share):
    now = {"t": 0, "candidates": ["rare", "usual"], "probabilities": [0.25, 0.75]}
    episodes = [play.Episode(str(task), None, now) for task in range(2000)]
    act = evaluate.sampling(SimpleNamespace(best_actions=len), temperature, seed=0)
    assert act(episodes).count("rare") / 2000 == pytest.approx(share, abs=0.025)


def test_sampled_games_differ_from_greedy_ones_and_not_with_the_batch(doors):
    def actions(out, *settings):
        call("evaluate", *doors, "--adapter", "none", "perception=blind", *settings, "--out", out)
        return [step["action"] for step in lines(f"{out}/steps.jsonl")]

    sampled = ["policy.scoring=initials", "eval.temperature=1"]
    assert actions("one", *sampled, "batch=1") == actions("five", *sampled, "batch=5") != actions("best", sampled[0])


def test_a_folder_in_use_is_refused():
    Path("run").mkdir()
    with FileLock("run/.lock"):
        result = shell("collect", "--env", DOORS, "--out", "run")
    assert result.returncode == 1 and "another process" in result.stderr


def test_a_stage_keeps_unknown_keys_and_takes_a_bare_goal_and_image(toy_models):
    Path("in").mkdir()
    Image.new("RGB", (40, 30), "red").save("in/café.jpg")
    Path("in/steps.jsonl").write_bytes('\ufeff{"goal": "é", "image": "café.jpg", "mine": [1]}\r\n\r\n'.encode())
    call("dqa", *toy_models, "--input", "in/steps.jsonl", "--out", "out")
    (step,) = lines("out/scenes.jsonl")
    assert (step["goal"], step["mine"], step["views"][0]["image"]) == ("é", [1], "../in/café.jpg")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("perceive --input missing.jsonl", "no file or folder missing.jsonl"),
        ("perceive", "no runs/alfworld/demos.jsonl. Run the earlier stages"),
        ("perceive --input broken.jsonl", "broken.jsonl, line 3 is not JSON"),
        ("perceive --input empty.jsonl", "has no steps"),
        ("perceive --input text.png", "cannot read the image"),
        ("perceive --input good.png vlm.name=./no/such/model", "cannot get the model './no/such/model'"),
        ("dqa --input good.png", "--goal"),
        ("dqa --input aimless.jsonl", 'line 1 has no "goal"'),
        ("train_bc --input aimless.jsonl", 'line 1 has no "goal"'),
        ("train_ppo", "no adapter in runs/alfworld/bc"),
        ("evaluate --adapter nobody/nothing", "no adapter in nobody/nothing"),
        ("evaluate --env DOORS", "python train_bc.py"),
        ("evaluate --agent expert --split nowhere", "no split 'nowhere'"),
        ("evaluate --limit 0", "Give 1 or more"),
        ("train_ppo --limit -1", "Give 1 or more"),
        ("evaluate --agent psychic", "invalid choice"),
        ("collect --env mars", "no environment 'mars'"),
        ("collect --env DOORS env_args.colour=red", "unexpected keyword argument 'colour'"),
        ("collect bc.lrr=1", "Did you mean 'bc.lr'"),
        ("collect bc=3", "is a section"),
        ("collect bc.epochs=many", "Give a whole number"),
        ("collect batch=0", "above 0"),
        ("collect bc.lr=.nan", "finite"),
        ("collect perception=sonar", "Use one of dqa, "),
        ("collect dqa.ask_prompt={weather}", "unknown slot"),
        ("collect dqa.ask_examples=[{goal:x}]", "incomplete"),
        ("collect vlm.url=http://me:key@localhost/v1", "no key in it"),
        ("collect --preset slow", "no preset 'slow'"),
        ("collect --config missing.yaml", "cannot read the config"),
        ("collect --config broken.yaml", "broken.yaml, line 2, is not valid YAML"),
        ("collect --config twice.yaml", "twice.yaml, line 3, is not valid YAML (it gives 'bc' again"),
        ("collect --out good.png alfworld.games=generated", "cannot write in good.png"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(arguments, message):
    Image.new("RGB", (8, 8)).save("good.png")
    files = {
        "text.png": "hello",
        "empty.jsonl": "\n",
        "aimless.jsonl": '{"image": "good.png"}',
        "broken.yaml": "a: 1\n b: 2",
        "twice.yaml": "bc: {lr: 0.1}\nseed: 1\nbc: {epochs: 2}",
    }
    for name, text in (files | {"broken.jsonl": '{"image": "good.png"}\n\n{"image": '}).items():
        Path(name).write_text(text)
    with pytest.raises(UserError) as error:
        call(*(DOORS if word == "DOORS" else word for word in arguments.split()))
    assert message in error.value.code and "\n" not in error.value.code


def test_an_unknown_model_gets_one_line_and_a_failing_exit_and_blocks_no_retry(toy_models):
    Image.new("RGB", (8, 8)).save("good.png")
    result = shell("perceive", "--input", "good.png", "vlm.name=HuggingFaceTB/no-such-model", "--out", "out")
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert result.stderr.startswith("error: cannot get the model 'HuggingFaceTB/no-such-model'")
    call("perceive", "--input", "good.png", *toy_models, "--out", "out")
    assert len(lines("out/described.jsonl")) == 1


@given(goals=st.lists(st.text(min_size=1), max_size=4), ending=st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_any_text_survives_jsonl(tmp_path_factory, goals, ending):
    path = tmp_path_factory.getbasetemp() / "steps.jsonl"
    path.write_bytes(ending.join(json.dumps({"goal": g, "image": "a.png"}, ensure_ascii=False) for g in goals).encode())
    assert [step["goal"] for step in records.read(path, ["goal"])] == goals


def test_images_are_read_as_a_viewer_shows_them():
    Image.new("RGBA", (2, 1), (0, 0, 0, 0)).save("clear.png")
    Image.new("I;16", (2, 1), 128 * 257).save("deep.png")
    (exif := Image.Exif())[0x0112] = 6
    Image.new("CMYK", (2, 1)).save("turned.jpg", exif=exif)
    clear, deep, turned = map(images.read, ("clear.png", "deep.png", "turned.jpg"))
    assert (clear.getpixel((0, 0)), deep.getpixel((0, 0)), turned.size, turned.mode) == (
        (255,) * 3,
        (128,) * 3,
        (1, 2),
        "RGB",
    )


def test_every_task_is_played_once_however_many_run_at_a_time(tmp_path):
    tasks = Doors().tasks("test")
    episodes = list(played([Doors() for _ in range(5)], tasks, play.expert, tmp_path))
    assert sorted(episode.task for episode in episodes) == sorted(tasks) and all(episode.won for episode in episodes)


def test_a_config_that_no_run_wrote_is_never_replaced():
    Path("exp").mkdir()
    Path("exp/config.yaml").write_text("seed: 1  # mine")
    with pytest.raises(UserError, match=r"exp/config\.yaml is there already"):
        call("collect", "--env", DOORS, "--config", "exp/config.yaml", "--out", "exp")
    assert [path.read_text() for path in Path("exp").iterdir()] == ["seed: 1  # mine"]


def test_a_stopped_evaluation_goes_on_in_the_environment_that_it_began_in(monkeypatch):
    first = {"outcome": {"episode": "test-0", "task_type": "all", "won": True, "steps": 0}, "steps": []}
    arguments = ["evaluate", "--env", DOORS, "--agent", "expert"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("evaluate.play_split", lambda run, env, tasks, agent, shards: shards.add(0, first) or 1 / 0)
        call(*arguments, "env_args.broken=test-3")
    call(*arguments)
    assert document("runs/support/eval/expert-test/metrics.json")["errors"] == 1


def test_an_environment_that_is_taken_over_brings_its_own_defaults():
    call("collect", "--env", DOORS, "--out", "run")
    run = cli.parse("", argv=["--out", "run", "bc.last_repeats=2"])
    assert (run.cfg.ppo.max_steps, run.cfg.bc.repeats) == (16, 3)  # ALFWorld's
    run.follow("scenes.jsonl")
    assert (run.cfg.env, run.cfg.ppo.max_steps, run.cfg.bc.repeats, run.cfg.bc.last_repeats) == (DOORS, 0, 1, 2)


def test_work_on_a_photograph_is_found_by_its_settings(toy_models):
    Image.new("RGB", (8, 8)).save("a.png")
    call("perceive", "--input", "a.png", *toy_models)
    call("perceive", "--input", "a.png", *toy_models)
    assert len(list(Path("runs/images").iterdir())) == 1
    call("perceive", "--input", "a.png", *toy_models, "describe.tokens=3")
    assert len(list(Path("runs/images").iterdir())) == 2
