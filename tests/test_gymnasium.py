"""The Gymnasium example, on the real environments."""

import functools
import itertools
import re
from statistics import fmean

import pytest
from PIL import Image
from support import call, document, lines

from core import ROOT
from core.runs import stats
from examples.gymnasium_env import Gymnasium
from examples.gymnasium_tasks import Blackjack, FrozenLake, GoToLocal
from studies import progress

TASKS = ROOT / "examples" / "gymnasium_tasks.py"


def ending(env, actions, task="0"):
    env.reset(task)
    *_, seen = map(env.step, actions)
    return [flag for flag in ("won", "lost", "timed_out") if seen[flag]]


def test_terminated_is_a_win_or_a_loss_and_truncated_is_a_time_out():
    lake = FrozenLake()
    assert ending(lake, ["down", "down", "right", "right", "down", "right"]) == ["won"]
    assert ending(lake, ["right", "down"]) == ["lost"]
    assert ending(lake, ["left"] * 99) == [] and ending(lake, ["left"] * 100) == ["timed_out"]


def test_a_pole_that_falls_is_lost_although_every_step_was_rewarded():
    def after_pushing_left(**options):
        env = Gymnasium("CartPole-v1", "keep the pole up", ["left", "right"], **options)
        env.reset("0")
        while not (seen := env.step("left"))["lost"] and not seen["won"]:
            assert seen["reward"] == 1
        return seen

    assert after_pushing_left()["lost"] and after_pushing_left(wins_at=5)["won"]


def test_a_seed_is_a_task_and_no_test_seed_is_trained_on():
    env = Blackjack()
    hands = [env.reset(task)["views"][0]["description"] for task in ("0", "1", "0")]
    assert hands[0] == hands[2] == "The dealer shows 10. You have 11." != hands[1]
    assert not set(env.tasks("train")) & {*env.tasks("test"), *env.tasks("held_back")}


def test_actions_that_are_not_discrete_are_refused():
    with pytest.raises(ValueError, match="needs discrete ones"):
        Gymnasium("Pendulum-v1", "swing up", ["push"])


def test_with_no_words_the_agent_gets_the_rendered_frames():
    arguments = ["env_args.id=FrozenLake-v1", "env_args.goal=reach the gift", "env_args.actions=[left,down,right,up]"]
    env = f"{ROOT}/examples/gymnasium_env.py:Gymnasium"
    call("evaluate", "--env", env, *arguments, "--agent", "random", "--limit", 2, "--out", "run")
    assert {Image.open(f"run/{step['views'][0]['image']}").size for step in lines("run/steps.jsonl")} == {(256, 256)}


def test_babyais_words_put_the_goal_straight_ahead_when_its_bot_has_won():
    env = GoToLocal()
    for task in env.tasks("held_back")[:10]:
        seen = env.reset(task)
        while not seen["won"]:
            seen = env.step(env.expert())
        assert f"{' '.join(seen['goal'].split()[-2:])} 1 forward." in seen["views"][0]["description"]


def test_many_plays_of_frozen_lakes_one_game_count_as_one():
    call("evaluate", "--env", f"{TASKS}:FrozenLake", "--agent", "expert", "--limit", 20, "--out", "run")
    assert document("run/metrics.json")["wins"] == 20 and document("run/metrics.json")["interval"] == stats.wilson(1, 1)
    _, low, _ = stats.paired_gain([0] * 32, [1] * 32, worth=1)
    assert low < 0 and stats.paired_gain([0] * 32, [1] * 32, worth=32)[1] == pytest.approx(0.83, abs=0.005)


def test_the_scripts_train_and_score_a_public_task(toy_models):
    env = ["--env", f"{TASKS}:Blackjack", *toy_models]
    call("train_ppo", *env, "ppo.init=none", "--out", "run")
    call("evaluate", *env, "--limit", 5, "--out", "run/eval")
    metrics = document("run/eval/metrics.json")
    assert metrics["adapter"] == "run/ppo" and metrics["episodes"] == 5 and -1 <= metrics["return"] <= 1


def test_the_prompt_has_no_history_in_evaluation_or_in_the_demonstrations(toy_models):
    env = ["--env", f"{TASKS}:FrozenLake", *toy_models]
    call("train_bc", *env, "collect.games=1", "--out", "run")
    assert [step["markov"] for step in lines("run/scenes.jsonl")] == [True] * 6
    call("evaluate", *env, "--limit", 1, "--out", "run/eval")
    assert re.fullmatch(
        r"Goal: reach the gift\nScene: Row \d, column \d.\nAction:", lines("run/eval/steps.jsonl")[1]["prompt"]
    )


def test_the_lakes_expert_wins_from_every_square_of_ice():
    lake = FrozenLake()
    for square in (0, 1, 2, 3, 4, 6, 8, 9, 10, 13, 14):
        lake.reset("0")
        lake.env.unwrapped.s = square
        assert any(lake.step(lake.expert())["won"] for _ in range(6))


def test_blackjacks_expert_makes_the_choice_that_is_worth_most():
    cards = [*range(1, 10), 10, 10, 10, 10]

    def drawn(total, is_soft, card):
        hard = total - 10 * is_soft + card
        is_soft = (is_soft or card == 1) and hard <= 11
        return hard + 10 * is_soft, is_soft

    @functools.cache
    def stick(ours, total, is_soft):
        if total >= 17:
            return 1 if total > 21 else (ours > total) - (ours < total)
        return fmean(stick(ours, *drawn(total, is_soft, card)) for card in cards)

    @functools.cache
    def worth(total, is_soft, dealer):
        if total > 21:
            return {"bust": -1}
        hit = fmean(max(worth(*drawn(total, is_soft, card), dealer).values()) for card in cards)
        return {"stick": stick(total, *drawn(0, False, dealer)), "hit": hit}

    env = Blackjack()
    hands = [(total, False) for total in range(4, 22)] + [(total, True) for total in range(12, 22)]
    for (total, is_soft), dealer in itertools.product(hands, range(1, 11)):
        env.words((total, dealer, is_soft))
        values = worth(total, is_soft, dealer)
        assert values[env.expert()] == max(values.values()), (total, is_soft, dealer)


def test_progress_is_the_share_of_the_way_from_chance_to_the_expert(toy_models):
    env = ["--env", f"{TASKS}:Blackjack"]
    call("train_ppo", *env, *toy_models, "ppo.init=none", "--out", "run")
    progress.main([*env, "--run", "run", "--limit", "400", "--out", "study"])
    figures = document("study/metrics.json")
    chance, expert, agent = (float(figures[name].split()[0]) for name in ("random", "expert", "agent"))
    assert chance < -0.25 < expert
    assert int(figures["of the way"].split("%")[0]) == pytest.approx(100 * (agent - chance) / (expert - chance), abs=1)
