"""Demonstrations that slip, and steps with fewer candidates."""

import random

from hypothesis import given
from hypothesis import strategies as st
from support import call, lines

import policy
import train_bc
from benchmarks import toys
from policy import Choice

CANDIDATES = ("go to shelf 1", "go to shelf 2", "go to sink 1", "open shelf 1", "take egg", "take mug")
CHOICE = Choice("Action:", CANDIDATES, returns=frozenset({"go to shelf 1"}))


def test_the_expert_slips_often_into_what_it_does_at_another_time_and_still_wins():
    for out in "ab":
        call("collect", "alfworld.games=generated", "collect.games=4", "collect.slips=0.4", "--out", out)
    steps = lines("a/demos.jsonl")
    slips = [step for step in steps if step["action"] != step["expert"]]
    assert steps == lines("b/demos.jsonl") and 0.25 < len(slips) / len(steps) < 0.55
    assert all(step["expert"] in step["candidates"] for step in steps)

    advised = {(step["episode"], step["expert"]) for step in steps}
    assert sum((step["episode"], step["action"]) in advised for step in slips) > len(slips) / 3
    assert any(step["action"].startswith("take") and not step["worked"] for step in slips)
    assert sum(step["reward"] for step in steps) == len({step["episode"] for step in steps})


def test_with_no_slips_every_step_is_the_experts_own():
    call("collect", "alfworld.games=generated", "collect.games=1", "collect.slips=0", "--out", "run")
    assert all(step["worked"] and "expert" not in step for step in lines("run/demos.jsonl"))


@given(st.integers(0, len(CANDIDATES) - 1), st.integers())
def test_a_thinned_step_keeps_its_answer_or_else_offers_one_new_place_for_it(taken, seed):
    choice, right = train_bc.thin((CHOICE, taken), policy.Prompt(), random.Random(seed))
    assert 2 <= len(set(choice.candidates)) == len(choice.candidates) and set(choice.candidates) <= set(CANDIDATES)
    if CANDIDATES[taken] in ("go to shelf 2", "go to sink 1"):
        assert [action for action in choice.candidates if action.startswith("go")] == [choice.candidates[right]]
        assert choice.candidates[right] not in CHOICE.returns
    else:
        assert choice.candidates[right] == CANDIDATES[taken]


def test_thinned_steps_come_in_every_size():
    sizes = {len(train_bc.thin((CHOICE, 5), policy.Prompt(), random.Random(seed))[0].candidates) for seed in range(99)}
    assert sizes == {2, 3, 4, 5, 6}


def test_a_deed_that_was_tried_in_vain_loses_to_a_new_place():
    deed = next(i for i, action in enumerate(CANDIDATES) if action.startswith("take"))
    prompt = policy.Prompt(retry="retry ")
    thinned = [train_bc.thin((CHOICE, deed), prompt, random.Random(seed), tried=True) for seed in range(40)]
    answers = {(choice.candidates[right], CANDIDATES[deed] in choice.retries) for choice, right in thinned}
    assert answers == {("go to shelf 2", True), ("go to sink 1", True)}


def test_steps_up_to_the_first_deed_are_also_taught_with_no_history():
    actor = policy.Policy(*toys.mistral(), policy.Prompt("{history}{scene}", past="{action}. "))
    actions = ("go to shelf 1", "open shelf 1", "take mug", "go to sink 1")
    game = [
        {"episode": "e", "goal": "", "views": [{"scene": f"scene {t}"}], "candidates": CANDIDATES, "action": action}
        for t, action in enumerate(actions)
    ]
    for thinned, alone in ((0, ["scene 0"]), (1, ["scene 0", "scene 1", "scene 2"])):
        taught = train_bc.course(game, actor, train_bc.Settings(thinned=thinned))
        assert [choice.prompt for [(choice, _)] in taught if choice.prompt.startswith("scene")] == alone

    twice = [step | {"t": t} for t, step in enumerate(game)] * 2
    assert [step["t"] for step in train_bc.openings(twice, actor.prompt)] == [1, 2, 1, 2]


def test_a_step_round_a_loop_is_never_taught():
    actor = policy.Policy(*toys.mistral(), policy.Prompt(retry="retry "))
    step = {"episode": "e", "goal": "rest", "views": [{"scene": "A bed."}], "candidates": ["sit", "lie"]}
    steps = [step | {"action": action, "worked": False} for action in ("sit", "sit", "lie")]
    assert [taken for _, taken in train_bc.examples(steps, actor)] == [0, 1]
