import itertools
import json
import os
import random
import re
import sys
from pathlib import Path

import pytest
from alfworld.gen import constants
from fonticon_mdi7 import MDI7

from alfworld_env import AlfWorld
from benchmarks import engine as engine_benchmark
from core.errors import UserError
from core.runs import play
from worlds import engine, games, pictures, sketch

MUG = "generated_eval/pick_clean_then_place_in_recep-Mug-None-Shelf-1/{}"


@pytest.fixture(scope="module")
def env():
    return AlfWorld(games="generated", max_steps=200)  # in a large kitchen, a plain search can take over 50


@pytest.fixture(scope="module")
def listed():
    return AlfWorld(games="generated", candidates="admissible", expert="stock", skip_idle=False, max_steps=200)


def by_expert(env, task):
    seen, actions = env.reset(task), []
    while not (seen["won"] or seen["timed_out"]) and (action := env.expert()):
        assert action in seen["candidates"]
        seen = env.step(action)
        actions.append(action)
    return seen, actions


def edit_games(monkeypatch, part, edit):
    load = games.load
    monkeypatch.setattr(games, "load", lambda *game: load(*game) | {part: edit(load(*game)[part])})


def test_subgoals_rise_along_the_experts_path_and_fall_when_undone(env):
    totals = {}
    for task in env.tasks("generated_eval")[:6]:
        seen = env.reset(task)
        while not seen["won"]:
            before, action = seen["truth"]["subgoals"], env.expert()
            seen, verb = env.step(action), action.split()[0]
            assert seen["truth"]["subgoals"] - before == (verb in ("take", "put", "clean", "heat", "cool"))
            if verb == "take" and not before and env.task_type(task) == "heat":
                assert env.step(action.replace("take", "put"))["truth"]["subgoals"] == 0
                seen = env.step(action)
        totals[env.task_type(task)] = seen["truth"]["subgoals"]
    assert totals == {"pick": 2, "look": 1, "clean": 3, "heat": 3, "cool": 3, "pick2": 4}


def test_generated_games_cover_six_types_and_can_be_won(env):
    tasks = env.tasks("generated_eval")[:18]
    assert {env.task_type(task) for task in tasks} == {"pick", "look", "clean", "heat", "cool", "pick2"}
    for task in tasks:
        seen, actions = by_expert(env, task)
        assert seen["won"] and seen["reward"] == 1 and not seen["timed_out"] and len(actions) >= 3


def test_generated_games_are_seeded_and_keep_evaluation_rooms_apart():
    train, evaluation = games.generated("generated_train", 0), games.generated("generated_eval", 0)
    assert train == games.generated("generated_train", 0) != games.generated("generated_train", 1)
    rooms = {games.parse(task).room for task in train}
    assert len(rooms) > 60 and not rooms & ({games.parse(task).room for task in evaluation} | games.UNSEEN_ROOMS)
    assert games.load(None, train[0]) == games.load(None, train[0])


def test_open_candidates_are_the_same_whatever_the_objects():
    env = AlfWorld(games="generated", candidates="open", max_steps=200)

    def tour(trial):
        seen = [env.reset(MUG.format(trial))]
        for action in seen[0]["candidates"]:
            if action.startswith("go to"):
                seen.append(env.step(action))
                seen += [env.step(a) for a in seen[-1]["candidates"] if a.startswith("open")]
        return [s["candidates"] for s in seen], ["mug" in s["truth"]["visible"] for s in seen]

    (candidates, mugs), (other_candidates, other_mugs) = tour("a"), tour("b")
    assert mugs != other_mugs and candidates == other_candidates
    assert all("take mug" in options for options in candidates)


def test_admissible_candidates_give_away_what_is_visible(listed):
    _, actions = by_expert(listed, MUG.format("a"))
    assert re.fullmatch(r"take mug \d from \w+ \d+", next(action for action in actions if action.startswith("take")))
    assert not any("mug" in candidate for candidate in listed.reset(MUG.format("a"))["candidates"])


def relabel(command):
    verb, name = command.split()[:2]
    if verb in ("go", "open", "close", "examine"):
        return command.replace("examine", "go to")
    return f"{'put' if verb == 'move' else verb} {name}"


def test_the_experts_demonstrations_relabelled_still_win_through_the_open_list(env, listed):
    for task in env.tasks("generated_eval")[:6]:
        ending, commands = by_expert(listed, task)
        seen = env.reset(task)
        for command in commands:
            assert relabel(command) in seen["candidates"]
            seen = env.step(relabel(command))
        assert ending["won"] and seen["won"]


@pytest.mark.parametrize("candidates", ["env", "listed"])
def test_the_expert_places_two_objects_in_the_old_wording_too(candidates, request, monkeypatch):
    env = request.getfixturevalue(candidates)
    edit_games(monkeypatch, "grammar", lambda grammar: grammar.replace('"move {o} to {r}"', '"put {o} in/on {r}"'))
    seen, actions = by_expert(env, env.tasks("generated_eval")[5])
    assert seen["won"] and sum(action.startswith("put ") for action in actions) == 2


def test_an_action_that_does_not_apply_costs_a_step_until_time_runs_out():
    env = AlfWorld()
    first = env.reset(MUG.format("a"))
    for t in range(50):
        seen = env.step("take mug" if t % 2 else "dance")
        assert not seen["worked"] and seen["timed_out"] == (t == 49) and seen["reward"] == 0
    assert seen["views"][0]["image"].tobytes() == first["views"][0]["image"].tobytes()


def test_the_open_list_takes_only_the_goals_object_and_withdraws_a_failed_action_until_another_has_worked():
    env = AlfWorld(games="generated", candidates="open")
    assert [action for action in env.reset(MUG.format("a"))["candidates"] if action[:3] != "go "] == ["take mug"]
    assert "take mug" not in env.step("take mug")["candidates"]
    assert "take mug" in env.step("go to fridge 1")["candidates"]


def test_the_orderly_expert_wins_from_wherever_a_random_agent_has_left_the_game(env):
    rng = random.Random(0)
    for task in env.tasks("generated_eval")[:12]:
        seen = env.reset(task)
        while not (seen["won"] or seen["timed_out"]):
            mischief = [action for action in seen["candidates"] if not action.startswith("go")] or seen["candidates"]
            action = rng.choice(mischief) if env.t < 25 and rng.random() < 0.4 else env.expert()
            seen = env.step(action)
        assert seen["won"], task


def test_the_orderly_expert_searches_alike_wherever_the_object_is(env):
    a, b = (by_expert(env, MUG.format(trial))[1] for trial in "ab")
    searched = min(a.index("take mug"), b.index("take mug"))
    assert a != b and searched >= 1 and a[:searched] == b[:searched]


def test_receptacles_that_share_a_spot_are_faced_in_turn(env, monkeypatch):
    def one_spot(problem):
        spot = re.search(r"receptacleAtLocation \S+ (\S+)\)", problem)[1]
        return re.sub(r"(receptacleAtLocation \S+) \S+\)", rf"\1 {spot})", problem)

    edit_games(monkeypatch, "pddl_problem", one_spot)
    env.reset(MUG.format("a"))
    for place in ("sinkbasin", "fridge", "countertop"):
        seen = env.step(f"go to {place} 1")
        assert seen["worked"] and seen["truth"]["facing"] == place
    assert by_expert(env, MUG.format("a"))[0]["won"]


def test_an_object_listed_in_two_receptacles_is_in_one_place_once_taken(env, monkeypatch):
    def mug_everywhere(problem):
        places = re.findall(r"receptacleType (\S+) CounterTopType", problem)
        problem = re.sub(r"\(inReceptacle Mug.*", "", problem)
        return problem.replace("(:init", "(:init " + " ".join(f"(inReceptacle Mug_bar_0 {place})" for place in places))

    edit_games(monkeypatch, "pddl_problem", mug_everywhere)
    env.reset(MUG.format("a"))
    assert "mug" in env.step("go to countertop 2")["truth"]["visible"]
    env.step("go to countertop 1")
    assert env.step("take mug")["truth"]["held"] == "mug"
    seen = env.step("go to countertop 2")
    assert "a mug" in seen["truth"]["text"] and "mug" not in seen["truth"]["visible"]


def test_the_picture_follows_the_state_and_hides_what_is_shut_away(env):
    def pixels(seen):
        return seen["views"][0]["image"].tobytes()

    env.reset(MUG.format("a"))
    closed, opened, again = (env.step(f"{verb} fridge 1") for verb in ("go to", "open", "close"))
    assert opened["truth"]["visible"] and not closed["truth"]["visible"]
    assert pixels(closed) == pixels(again) != pixels(opened)
    assert pixels(env.step("go to cabinet 1")) == pixels(env.step("go to cabinet 2")), "no instance numbers"
    variants = [(None, ["mug"], None), (True, ["mug"], None), (None, ["mug", "cup"], None), (None, ["mug"], "egg")]
    assert len({sketch.draw("shelf", *variant).tobytes() for variant in variants}) == 4


def test_every_type_has_a_picture_that_lies_in_its_own_box_and_shows_no_name_unless_listed(monkeypatch):
    movable = sorted({thing.lower() for things in games.FITS.values() for thing in things})
    movable = [thing for thing in movable if not thing.endswith(("sliced", "papertowel", "paperroll"))]  # in no game
    assert set(movable) <= {*pictures.ART["emoji"], *pictures.ART["drawn"]}
    assert {place.lower() for place in games.FITS} - set(movable) <= set(pictures.FURNITURE)
    for a, b in itertools.combinations(pictures.layout("countertop", movable[:14]).values(), 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    written = []
    monkeypatch.setattr(pictures.ImageDraw.ImageDraw, "text", lambda self, at, text, *_, **__: written.append(text))
    frames = {pictures.draw("shelf", None, [thing], None).tobytes() for thing in movable}
    assert len(frames) == len(movable) and written == sorted(set(pictures.ART["labelled"]) & set(movable))


def test_the_picture_view_follows_the_state():
    env = AlfWorld(games="generated", view="pictures")
    env.reset(MUG.format("a"))
    closed, opened, again = (env.step(f"{verb} fridge 1")["views"][0]["image"] for verb in ("go to", "open", "close"))
    assert closed.tobytes() == again.tobytes() != opened.tobytes()


def test_the_expert_gives_up_on_a_listed_command_that_has_failed_twice(listed, monkeypatch):
    monkeypatch.setattr(listed.engine, "send", lambda command: False)
    assert len(by_expert(listed, MUG.format("a"))[1]) == 2


def test_every_type_has_an_icon():
    assert [name for name in constants.OBJECTS if sketch.icon(name.lower()) == MDI7.shape] == []


def test_the_memoised_engine_says_what_the_stock_one_says(env, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mine"])
    tasks = env.tasks("generated_eval")[1:3]
    traces = engine_benchmark.ours(tasks)
    assert sys.argv == ["mine"]
    files = [tmp_path / f"{i}.tw-pddl" for i in range(2)]
    for file, task in zip(files, tasks, strict=True):
        file.write_text(json.dumps(games.load(None, task)))
    assert engine_benchmark.stock(files, traces) == traces


def test_two_engines_in_one_game_at_once_each_give_what_a_lone_engine_gives(env):
    def wander(env, seed):
        rng = random.Random(seed)
        seen = env.reset(MUG.format("twice"))
        while not seen["won"] and env.t < 30:
            yield seen
            seen = env.step(env.expert() if rng.random() < 0.8 else rng.choice(seen["candidates"]))
        yield seen

    alone = []
    for seed in (0, 1):
        engine._translate.cache_clear()
        alone.append(list(wander(env, seed)))
    assert alone[0] != alone[1] and all(any(seen["truth"]["held"] for seen in walk) for walk in alone)

    other = AlfWorld(games="generated", max_steps=200)
    engine._translate.cache_clear()
    together = list(itertools.zip_longest(wander(env, 0), wander(other, 1)))
    assert together == list(itertools.zip_longest(*alone))
    assert engine._translate.cache_info().misses == 1, "the game is translated once"


def test_official_splits_are_never_replaced_by_generated_games(env, tmp_path, monkeypatch):
    monkeypatch.setattr(env, "data", tmp_path)
    with pytest.raises(UserError, match="alfworld-download"):
        env.tasks("valid_unseen")


def test_a_sample_is_seeded_and_spread_over_task_types(env):
    tasks = play.sample(env, "train", 12, seed=0)
    assert tasks == play.sample(env, "train", 20, seed=0)[:12] != play.sample(env, "train", 12, seed=1)
    assert sorted(map(env.task_type, tasks)) == sorted([*games.TASK_TYPES.values()] * 2)


def test_official_games_come_in_a_fixed_order_and_the_expert_wins_them(official):
    env = AlfWorld()
    train, held_back, unseen = map(env.tasks, ("train", "held_back", "valid_unseen"))
    assert (len(train) + len(held_back), len(unseen)) == (3553, 134) and train == sorted(train)
    assert not {task.split("/")[1] for task in train} & {task.split("/")[1] for task in held_back}
    assert sum(by_expert(env, task)[0]["won"] for task in random.Random(0).sample(train, 12)) >= 11


@pytest.mark.parametrize("candidates", ["env", "listed"])
def test_the_expert_wins_official_games_in_the_old_wording(candidates, request, monkeypatch):
    env = request.getfixturevalue(candidates)
    folder = Path(os.environ.get("PRISM_REFERENCE_DATA", "nowhere"), "alfworld-old-wording")
    if not folder.is_dir():
        pytest.skip("needs games from before alfworld 0.4.0, in $PRISM_REFERENCE_DATA/alfworld-old-wording")
    monkeypatch.setattr(env, "data", folder)
    assert [by_expert(env, task)[0]["won"] for task in env.tasks("valid_unseen")] == [True] * 6


def test_the_wide_list_hides_the_goals_object_among_seven_others_whatever_the_room_holds(env):
    first = env.reset(MUG.format("a"))["candidates"]
    takes = [action.removeprefix("take ") for action in first if action.startswith("take")]
    assert "mug" in takes and len(set(takes)) == 8 and takes == sorted(takes) and "use desklamp" in first
    assert set(takes) <= set(games.portable(1)) and "pillow" not in games.portable(1)
    assert set(takes) - {thing.split()[0] for thing, _ in env.engine.facts("inreceptacle")}, "some are not there"
    assert env.step("take mug")["candidates"] == first, "a failed action stays on offer"


def test_no_official_goal_stands_out_as_the_one_object_that_such_a_room_never_holds(official):
    goals = [games.parse(task) for split in ("train", "valid_unseen") for task in games.official(official, split)]
    assert {(goal.object, goal.room) for goal in goals if goal.object.lower() not in games.portable(goal.room)} == set()


def test_the_orderly_expert_searches_on_after_its_player_walks_past_the_object(env):
    _, actions = by_expert(env, MUG.format("a"))
    *search, found_at = actions[: actions.index("take mug")]
    env.reset(MUG.format("a"))
    for action in [*search, found_at, "go to drawer 1", "open drawer 1"]:
        env.step(action)
    assert env.expert().startswith("go to") and env.expert() not in [*search, found_at]


def test_peoples_goals_are_the_same_for_every_agent_and_all_can_be_played(official):
    every = AlfWorld(goals="every_human")
    tasks = every.tasks("valid_unseen")
    assert len(tasks) == len(set(tasks)) == 429
    game = tasks[0].removesuffix("#0")
    written = json.loads((official / "json_2.1.1" / game / "traj_data.json").read_bytes())["turk_annotations"]["anns"]
    template = AlfWorld().reset(game)
    seen = every.reset(f"{game}#1")
    assert seen["goal"] == written[1]["task_desc"].strip() != template["goal"]
    assert seen["candidates"] == template["candidates"] and by_expert(every, f"{game}#1")[0]["won"]
    assert seen["outcome"] == {"cluster": game} and not template["outcome"]
    assert all(path.is_file() for path in every.files(tasks))

    goals = {AlfWorld(goals="human", seed=seed).persons_goal(game) for seed in (0, 1)}
    assert len(goals) == 1 and goals <= {note["task_desc"].strip() for note in written}


def test_only_training_games_vary_in_wording_and_list(official):
    env = AlfWorld(train_human=0.65, train_admissible=1.0)
    train = env.tasks("train")
    assert 0.62 < sum(bool(env.persons_goal(task)) for task in train) / len(train) < 0.68
    assert "inventory" in env.reset(train[0])["candidates"]
    for split in ("held_back", "valid_unseen"):
        assert not any(map(env.persons_goal, env.tasks(split)))
        assert "inventory" not in env.reset(env.tasks(split)[0])["candidates"]


def test_generated_games_have_no_peoples_goals_and_say_so():
    with pytest.raises(UserError, match="only the official games"):
        AlfWorld(games="generated", goals="human").tasks("train")
    assert AlfWorld(train_human=1.0).persons_goal("generated_train/pick_and_place_simple-Mug-None-Shelf-1/a") is None


def test_an_order_in_ones_own_words_replaces_the_goal_of_the_demos_game_and_not_what_wins_it():
    env = AlfWorld(games="generated", seed=4, order="Find a vase and carry it over to the dresser.")
    (task,) = play.sample(env, "generated_eval", 1, 4)
    seen = env.reset(task)
    assert seen["goal"] == env.order and "place_simple-Vase-None-Dresser" in task
    while not seen["won"]:
        seen = env.step(env.expert())
