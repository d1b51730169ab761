"""What STREAM says about the runs that users make."""

import io
import json
import math
import re
import shutil
from pathlib import Path

import pytest
import yaml
from support import DOORS, call, lines
from test_eqa import story

from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import config, records
from eqa import memory, sandbox, stream
from studies import people

UNKNOWN = "I don't know"


@pytest.fixture(scope="module")
def box():
    with sandbox.Sandbox(config.load()) as box:
        yield box


@pytest.fixture(scope="module")
def won(tmp_path_factory):
    """The expert's first generated game, which ends by putting a thing in a place."""
    folder = tmp_path_factory.mktemp("won")
    call("evaluate", "--agent", "expert", "alfworld.games=generated", "--limit", "1", "--out", folder)
    return folder


def taught(monkeypatch, programs, probability=1.0):
    monkeypatch.setattr(Frozen, "__call__", lambda self, chats, n: [programs[chat[-1]["content"]] for chat in chats])
    monkeypatch.setattr(Frozen, "logprobs", lambda self, chats: [math.log(probability)] * len(chats))


@pytest.fixture
def said(box, monkeypatch):
    def said(steps, line, question="well", t=None, probability=1.0):
        taught(monkeypatch, {question: line}, probability)
        return stream.Stream(config.load()).answer(box, steps, question, t).text

    return said


def troubled():
    """The story, after a failed take, with what the policy read."""
    steps = story()
    failure = steps[0] | {"action": "take cd", "worked": False, "truth": steps[0]["truth"] | {"did": None}}
    steps[0] |= {"candidates": ["wait", "take mug 1", "go"], "probabilities": [0.05, 0.8, 0.15]}
    steps[0]["views"] = [{"scene": "Mug: yes."}]
    steps[-1]["last_state"]["won"] = False
    return [failure, *steps]


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('len(did("pick up", "mugs"))', "1. I picked up mug 1 from shelf 1 at step 0."),
        ('after(did("pick up", "Mug"), did())[0]', "I went to safe 1 at step 1."),
        ('before(did("open", "safe 1"), did())[-1]', "I went to safe 1 at step 1."),
        ('order(did("open", "safe"), did("pick up", "mug"))', "After."),
        ('without(seen("item"), did("pick up"))', "Pen 1, on shelf 1, at step 1."),
        ('both(seen("openable"), did("go to"))', "Safe 1, at step 3."),
        ('places(did("pick up", "mug"))', "Shelf 1, at step 0."),
        ('bool(at("safe", sightings("pen")))', "No."),
        ('earliest("coffee mug")', "Mug 1, on shelf 1, at step 0."),
        ('found("mug")', "I picked up mug 1 from shelf 1 at step 0."),
        ('found("pen")', "Pen 1, on shelf 1, at step 0."),
        ('latest("mug")', "Mug 1, in my hand, at step 1."),
        ('by_distance(seen("place"), latest("pen"))[-1]', "Safe 1, at step 3."),
        ("commonest(did())", "Safe 1, at step 2."),
        ("kinds(repeated(did()))", "Safe."),
        ('direction("pen")', "Left."),
        ('state("safe")', "Open."),
        ("goal()", 'My goal was "open the safe".'),
        ("won()", "Yes."),
        ("bool(problems())", "No."),
        ("took()", "It took 3 steps."),
        ('took(did("pick up", "mug"))', "It took 1 step."),
        ('either(did("open", "safe"), did("close", "safe"))', "I opened safe 1 at step 2."),
        ('either(did("heat", "mug"), did("cool", "mug"))', "Neither."),
        ('bool(did("iron", "shirt"))', "No. None of my actions is called 'iron'."),
        ('at("mug", did())', f"{UNKNOWN}: I remember only what is in or on furniture, and not a mug."),
        ('latest("refrigerator")', f"{UNKNOWN}: I have never seen any refrigerator."),
        ('bool(did("clean", "elephant"))', f"{UNKNOWN}: nothing in my memory is called 'elephant'."),
        ('did("heat", "mug")[-1]', f"{UNKNOWN}: I remember no such moment."),
        ('did("fold")', f"{UNKNOWN}: none of my actions is called 'fold'."),
        ("why(did())", f"{UNKNOWN}: this run doesn't record what I read or how I chose."),
        ("None", f"{UNKNOWN}."),
    ],
)
def test_the_shorthand_answers_a_worked_story_in_the_users_nouns(said, line, text):
    assert said(story(), line) == text


@pytest.mark.parametrize(
    ("line", "t", "text"),
    [
        ("bool(problems())", None, "Yes. I failed to pick up cd from shelf 1 at step 0. I did not finish the task."),
        ("problems()", 0, "Nothing that I know of."),
        ("won()", None, "No."),
        ('bool(did("pick up", "cd"))', None, "No."),
        ('len(tried("pick up"))', 1, "1. I failed to pick up cd from shelf 1 at step 0."),
        (
            'why(did("pick up"))',
            None,
            'My goal was "open the safe". At step 1 I saw "Mug: yes.", and I gave "take mug 1" 80% and "go" 15%.',
        ),
    ],
)
def test_it_knows_what_failed_and_why_it_chose(said, line, t, text):
    assert said(troubled(), line, t=t) == text


def test_it_declines_when_the_coder_is_unsure_or_ignores_a_thing(said):
    line = 'bool(did("pick up", "mug"))'
    assert said(story(), line, "did you take the mug").startswith("Yes.")
    assert said(story(), line, "did you take the mug", probability=0.1) == f"{UNKNOWN}: I am not sure what you mean."
    assert said(story(), line, "did you take the mug off the couch").endswith("what you ask about the couch.")
    assert said(story(), line, "did you take a mug or pen").endswith("what you ask about the pen.")
    assert said(story(), 'bool(did("heat", "mug"))', "did you microwave the mug") == "No."


def without_last_state(folder, target, drop=0):
    shutil.copytree(folder, target)
    steps = lines(folder / "steps.jsonl")
    del steps[-1]["last_state"]
    records.write(Path(target, "steps.jsonl"), steps[: len(steps) - drop])
    return memory.episode(Path(target))


def test_the_last_action_is_remembered_whether_or_not_its_frame_was_kept(won, said):
    steps = memory.episode(won)
    thing, place = steps[0]["truth"]["needs"][0], steps[0]["truth"]["needs"][-1]
    assert Path(steps[-1]["last_state"]["views"][0]["image"]).exists()
    assert not Path(lines(won / "steps.jsonl")[-1]["last_state"]["views"][0]["image"]).is_absolute()
    for run in (steps, without_last_state(won, "old")):
        assert said(run, f'bool(at("{place}", seen("{thing}")))').startswith("Yes.")
        assert re.fullmatch(rf"I put {thing} \d+ [io]n {place} \d+ at step \d+\.", said(run, 'did("put down")[-1]'))
        assert (said(run, "bool(held())"), said(run, "won()")) == ("No.", "Yes.")


def test_what_a_last_walk_showed_is_not_guessed(won, said):
    steps = without_last_state(won, "old")[:1]
    assert steps[0]["action"].startswith("go to")
    for line in ('bool(seen("mug"))', 'latest("mug")', "now()", "len(images)"):
        assert "no frame from after my last action" in said(steps, line)
    assert said(steps, "did()").startswith("I went to") and "how it ended" in said(steps, "won()")


def test_another_environments_run_answers_what_its_actions_allow(said):
    call("evaluate", "--env", DOORS, "--agent", "expert", "--limit", "1", "--out", "doors")
    steps = memory.episode(Path("doors"))
    door = steps[-1]["action"].split()[1]
    assert said(steps, "did()") == f'I did "wait" at step 0 and opened {door} at step 1.'
    assert said(steps, "won()") == "Yes." and said(steps, 'bool(did("wait"))').startswith("Yes.")
    for line in ("seen()", 'bool(seen("mug"))', 'at("fridge", did())', "held()"):
        assert said(steps, line).endswith("but not the objects that I saw.")
    for line in ('bool(did("unlock"))', 'bool(did("pick up"))', 'bool(did("open", "door"))'):
        assert said(steps, line).startswith(UNKNOWN)


@pytest.mark.parametrize(
    ("hops", "action", "program"),
    [(False, "Move Forward", 'len(did("move", "forward"))'), (True, "Stop", 'len(did("stop"))')],
)
def test_a_walk_in_r2r_is_not_taken_for_putting_things_down(said, hops, action, program):
    r2r = ["--env", "r2r", "r2r.data=generated", f"r2r.hops={hops}"]
    call("evaluate", *r2r, "--agent", "expert", "--limit", "1", "--out", "walk")
    steps = memory.episode(Path("walk"))
    times = sum(step["action"] == action for step in steps)
    assert times and said(steps, program).startswith(f"{times}.")
    assert said(steps, 'did("put down")').startswith(UNKNOWN)


def test_a_last_state_of_another_shape_is_named():
    Path("steps.jsonl").write_text(json.dumps({"image": "a.png", "action": "go", "last_state": 3}))
    with pytest.raises(UserError, match='line 1 has a "last_state"'):
        memory.episode(Path("steps.jsonl"))


def test_a_conversation_goes_on_after_a_question_that_fails(won, monkeypatch, capsys):
    taught(monkeypatch, {"what is the weather": "None", "oops": "1 / 0", "how long": "took()"})
    monkeypatch.setattr("sys.stdin", io.StringIO("What is the weather?\noops\n\nhow long\n"))
    stream.main(["--run", str(won), "seed=1", "--step", "2"])
    assert re.findall("Answer: (.*)", capsys.readouterr().out) == [f"{UNKNOWN}.", f"{UNKNOWN}.", "It took 2 steps."]
    assert stream.ask(won, "how long", episode=1, step=1).value == 1


def test_the_shipped_coder_answers_a_new_user(won):
    thing, *_, place = memory.episode(won)[0]["truth"]["needs"]
    expected = {
        f"Where did you put the {thing}?": f"I put {thing}",
        f"is the {thing} in the {place}": "Yes.",
        "did anything go wrong?": "No.",
        f"was there ever a moment you had the {thing} in your hand": "Yes.",
        f"Did you put it in the {place} or the bathtub?": f"I put {thing}",
        "what were you trying to do": "My goal was",
        "did you finish?": "Yes.",
        "could you also walk the dog?": UNKNOWN,
    }
    assert {question: stream.ask(won, question).text[: len(text)] for question, text in expected.items()} == expected


@pytest.mark.parametrize(
    ("label", "text", "verdict"),
    [
        ({"answer": None}, None, "declined"),
        ({"answer": None}, "No.", "wrong"),
        ({"answer": "no"}, "No. None of my actions is called that.", "right"),
        ({"answer": "no"}, "Nothing that I know of.", "wrong"),
        ({"answer": ["step 1|step 5", "shelf 2"]}, "On shelf 2, at step 5.", "right"),
        ({"answer": ["%"]}, "I gave it 80%.", "right"),
        ({"answer": ["step 1"]}, "At step 12.", "wrong"),
        ({"answer": ["2 steps"]}, "It took 12 steps.", "wrong"),
        ({"answer": ["pen 1"], "never": ["mug 1"]}, "Pen 1 and mug 1.", "wrong"),
    ],
)
def test_an_answer_to_a_persons_question_is_judged_by_its_terms(label, text, verdict):
    assert people.verdict(label, stream.Answer(text or UNKNOWN, text, "", {}, None)) == verdict


def test_the_test_questions_are_apart_from_those_for_practice():
    book = yaml.safe_load(people.LABELS.read_bytes())
    test, practice = ({label["row"] for label in book[split]} for split in ("test", "practice"))
    assert len(test) == 150 and practice and not test & practice


def test_other_questions_than_were_labelled_are_refused():
    Path("other.csv").write_text("Question\nWhere is it?\n")
    with pytest.raises(UserError, match="not what was labelled"):
        people.main(["--input", "other.csv"])
