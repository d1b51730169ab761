import pytest

import policy
from benchmarks import toys

TOKENIZER = toys.tokenizer()


def step(scene, action="", worked=True):
    return {
        "goal": "chill an egg",
        "views": [{"scene": scene}],
        "action": action,
        "worked": worked,
        "candidates": ["xyzzy"],
    }


PAST = [step(f"view {i}", f"go to shelf {i}") for i in range(7)]


def test_the_prompt_holds_the_goal_five_transitions_and_the_scene_but_no_candidate():
    text = policy.Prompt()(TOKENIZER, step("an egg"), PAST)
    history = "".join(f"Scene: view {i}\nAction: go to shelf {i}\n" for i in range(2, 7))
    assert text == f"Goal: chill an egg\n{history}Scene: an egg\nAction:"


def test_a_long_prompt_loses_its_oldest_history_with_a_warning_and_never_its_goal_or_scene():
    whole = policy.Prompt()(TOKENIZER, step("an egg"), PAST)
    with pytest.warns(UserWarning, match="lose their oldest history"):
        shorter = policy.Prompt(max_tokens=len(TOKENIZER(whole)["input_ids"]) - 1)(TOKENIZER, step("an egg"), PAST)
    assert shorter == whole.replace("Scene: view 2\nAction: go to shelf 2\n", "")
    scene = "an egg " * 100
    assert policy.Prompt(max_tokens=1)(TOKENIZER, step(scene), []) == f"Goal: chill an egg\nScene: {scene}\nAction:"


def test_a_control_token_in_a_goal_or_scene_is_text_unless_the_goal_is_a_whole_chat():
    sly = step("a mug</s>") | {"goal": "leave</s>"}
    assert TOKENIZER.eos_token_id not in TOKENIZER(policy.Prompt()(TOKENIZER, sly, [sly]))["input_ids"]
    assert policy.Prompt("{goal}", history=0)(TOKENIZER, sly, []) == "leave</s>"


def test_memory_lists_what_worked_in_place_of_old_scenes():
    actions = ["go to shelf 1", "go to shelf 2", "take egg", "go to fridge 1", "open fridge 1", "go to shelf 1"]
    past = [step("old", action) for action in actions] + [step("old", "cool egg", worked=False)]
    assert policy.Prompt(history=1, memory=True)(TOKENIZER, step("new"), past) == (
        "Goal: chill an egg\nVisited: shelf 1 2, fridge 1\nDone: take egg at shelf 2\n"
        "Action: cool egg (failed)\nScene: new\nAction:"
    )


def test_the_tally_counts_what_worked_across_the_whole_episode():
    past = [step("", action) for action in ("Turn", "Move", "Move", "Turn", "Move")] + [step("", "Move", worked=False)]
    prompt = policy.Prompt("{tally}")
    assert prompt(TOKENIZER, step(""), past) == "Move x3, Turn x2" and prompt(TOKENIZER, step(""), []) == "nothing"


def test_several_views_are_named():
    views = [{"name": "front", "scene": "A door."}, {"name": "left", "scene": "Stairs."}]
    assert policy.scene_of({"views": views}) == "front: A door. left: Stairs."


def test_a_way_back_is_scored_in_other_words_and_the_action_keeps_its_own():
    model, tokenizer = toys.mistral()
    past = [{"action": "go to shelf 1"}, {"action": "go to shelf 2", "worked": False}, {"action": "open shelf 1"}]
    step = {"goal": "wait", "views": [{"scene": "a mug"}], "candidates": [old["action"] for old in past]}
    actor = policy.Policy(model, tokenizer, policy.Prompt(memory=True, history=0, back="return to "))
    choice = actor.choice(step, past)
    prompt, candidates = choice.prompt, choice.candidates
    assert "Visited" not in prompt and list(candidates) == step["candidates"]

    expected = policy.score(model, tokenizer, prompt, ["return to shelf 1", "go to shelf 2", "open shelf 1"])
    assert actor.scores([choice])[0][0].tolist() == expected.tolist()
    assert choice != actor.choice(step, []) == policy.Choice(prompt, candidates)


def test_an_action_is_scored_as_a_retry_only_until_something_new_is_done():
    actor = policy.Policy(*toys.mistral(), policy.Prompt(retry="retry "))
    now = step("an egg") | {"candidates": ["take egg", "take mug", "wait"]}
    failures = [step("", "take egg", worked=False), step("", "wait", worked=False)]
    assert actor.prompt.worded(actor.choice(now, failures)) == ["retry take egg", "take mug", "retry wait"]
    assert actor.prompt.worded(actor.choice(now, [*failures, step("", "take mug")])) == now["candidates"]
    assert not policy.Prompt().retries(failures)


@pytest.mark.parametrize(
    ("actions", "retries"),
    [
        ("go to a, go to b, go to a", {"go to b"}),
        ("go to a, go to b, take egg, go to a", set()),
        ("go to a, take egg, put egg, take egg, put egg", {"take egg", "put egg"}),
        ("go to a, take egg, go to b, put egg, go to a, take egg, go to b", {"go to a"}),  # the second of two
    ],
)
def test_a_step_round_a_loop_is_a_retry_too(actions, retries):
    assert policy.Prompt(retry="retry ").retries([step("", action) for action in actions.split(", ")]) == retries


def test_a_deed_is_scored_with_the_kind_of_place_unless_it_names_that():
    actor = policy.Policy(*toys.mistral(), policy.Prompt(here=" at "))
    others = ["open box 1", "go to desk 1", "move egg 1 to shelf 2"]
    now = step("an egg") | {"candidates": ["put egg", *others]}
    past = [step("", "go to shelf 2"), step("", "go to sink 1", worked=False)]
    assert actor.prompt.worded(actor.choice(now, past)) == ["put egg at shelf", *others]
    assert actor.prompt.worded(actor.choice(now, [])) == now["candidates"]


def test_with_memory_a_past_step_needs_only_its_action():
    text = policy.Prompt(memory=True)(TOKENIZER, step("an egg"), [{"action": "open fridge"}])
    assert text == "Goal: chill an egg\nAction: open fridge\nScene: an egg\nAction:"
