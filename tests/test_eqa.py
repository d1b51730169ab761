import ast
import copy
import itertools
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import call, document, lines

from core import ROOT
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import config, records
from dqa import Perception
from eqa import baselines, evaluate, memory, nouns, quest, sandbox, stream
from pretrained import teach_coder

SMALL = ["alfworld.games=generated", "quest.steps=70"]
PROMPTED = ["coder.name=any", "stream.examples=12"]  # with all the examples, it needs no embedding model


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quest")
    quest.main([*SMALL, "--limit", "4", "--out", str(folder)])
    return folder


@pytest.fixture(scope="module")
def steps(made):
    return max(memory.episodes(made), key=len)


@pytest.fixture(scope="module")
def box():
    limits = ["sandbox.seconds=2", "sandbox.megabytes=32", "sandbox.looks=2"]  # memory runs out long before time does
    with sandbox.Sandbox(config.load(*limits)) as box:
        yield box


def program(body):
    return "def answer(images, actions):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def thing(name, x, z, box=(0, 0, 9, 9), **labels):
    about = {"id": name, "type": name.split()[0], "position": [x, 1.0, z], "box": list(box), "on": None, "open": None}
    return about | {"receptacle": False, "held": False} | labels


def story():
    """The agent stands at the origin. It takes a mug from a shelf to the north, and turns east to a shut safe."""
    shelf, safe = (
        thing("shelf 1", 0, 1, (0, 0, 99, 99), receptacle=True),
        thing("safe 1", 1, 0, receptacle=True, open=False),
    )
    mug, pen = thing("mug 1", 0.1, 1, on="shelf 1"), thing("pen 1", -0.1, 1, on="shelf 1")
    frames = [(0, [shelf, mug, pen]), (0, [shelf, pen, thing("mug 1", 0, 0, held=True)]), (90, [safe])]
    deeds = [{"verb": "take"} | mug, {"verb": "go"} | safe, {"verb": "open"} | safe]
    steps = [
        {
            "episode": "e",
            "goal": "open the safe",
            "action": f"{did['verb']} {did['id']}",
            "views": [{"image": "x.png"}],
            "truth": {"pose": {"position": [0, 1, 0], "yaw": yaw}, "objects": objects, "did": did},
        }
        for (yaw, objects), did in zip(frames, deeds, strict=True)
    ]
    steps[-1]["last_state"] = {"won": True, "views": [{"image": "y.png"}], "truth": steps[-1]["truth"] | {"did": None}}
    return steps


@pytest.mark.parametrize(
    ("kind", "t", "slot", "answer"),
    [
        ("did_you_do", 0, ("pick up", "mug"), "no"),
        ("did_you_do", 1, ("pick up", "mug"), "yes"),
        ("did_you_do", 2, ("open", "safe"), "no"),
        ("have_seen", 1, ("pen",), "yes"),
        ("where_have_seen_last", 2, ("pen",), ["pen 1 at -0.10, 1.00, 1.00"]),
        ("what_objects_see_now", 1, (), ["mug 1", "pen 1", "shelf 1"]),
        ("what_objects_in_same", 0, ("pen",), ["mug 1"]),
        ("what_is_inside_on", 2, ("shelf",), ["pen 1"]),
        ("what_objects_lbr", 2, ("left",), ["pen 1", "shelf 1"]),
        ("where_put_pick_obj", 2, ("pick up", "mug"), "mug 1 at 0.10, 1.00, 1.00"),
    ],
)
def test_the_answers_and_the_reference_programs_match_a_worked_story(box, kind, t, slot, answer):
    ((slots, found),) = [case for case in quest.cases(kind, story(), t) if set(slot) <= set(case[0].values())]
    result = box.run(stream.PROGRAMS[kind]["program"].format(**slots), story(), t)
    assert found == answer == evaluate.in_form(result.value, quest.TYPES[kind]["form"])


def test_memory_holds_no_label_and_nothing_after_the_question(steps):
    altered = copy.deepcopy(steps)
    for t, step in enumerate(altered):
        for each in step["truth"]["objects"]:
            each.update(on="secret", open="secret")
        step["truth"] |= {"did": None} if t >= 10 else {}
        step["truth"] |= {"objects": []} if t > 10 else {}
    assert memory.remember(altered, 10) == memory.remember(steps, 10) != memory.remember(steps, 9)
    assert len(memory.remember(story())["actions"]) == 3, "at the end, the last action is known too"


def test_quest_has_all_types_balanced_answers_and_trajectories_that_fail(made):
    questions = lines(made / "quest.jsonl")
    assert {q["type"] for q in questions} == set(quest.TYPES) and len(quest.TYPES) == 10
    assert max(Counter((q["episode"], q["type"]) for q in questions).values()) == 3
    for kind in (kind for kind, about in quest.TYPES.items() if " or " in about["form"]):
        first, second = Counter(q["answer"] for q in questions if q["type"] == kind).values()
        assert abs(first - second) <= 1
    assert not all(step["worked"] for step in lines(made / "trajectories.jsonl"))
    imports = [
        ast.unparse(n) for n in ast.parse((ROOT / "eqa/quest.py").read_text()).body if "Import" in type(n).__name__
    ]
    assert [line for line in imports if "eqa" in line] == ["from eqa.memory import episodes, file_in, has_objects"]


def test_old_trajectories_are_not_reused_under_other_settings(made):
    shutil.copytree(made, "again")
    Path("again/quest.jsonl").unlink()
    with pytest.raises(UserError, match=r"delete its trajectories\.jsonl"):
        quest.main([*SMALL, "--limit", "5", "--out", "again"])


def test_a_moved_object_takes_a_place_at_its_new_receptacle(made):
    puts = [
        (a, b)
        for s in memory.episodes(made)
        for a, b in itertools.pairwise(s)
        if a["action"][:4] == "move" and a["worked"]
    ]
    assert puts
    for before, after in puts:
        objects = {each["id"]: each for each in after["truth"]["objects"]}
        moved = objects[before["truth"]["did"]["id"]]
        assert moved["position"] == pytest.approx(objects[moved["on"]]["position"], abs=0.16)


def test_reference_programs_are_right_wherever_they_need_no_vlm(made, monkeypatch):
    monkeypatch.setattr(Perception, "answer", lambda self, frames, prompts, n: ["It is closed."])
    evaluate.main(["--agent", "reference", "--input", str(made / "quest.jsonl"), "--out", "out"])
    metrics = document("out/metrics.json")
    assert 0.4 <= metrics["per_type"].pop("what_object_state")["score"] <= 0.6
    assert {row["score"] for row in metrics["per_type"].values()} == {1} and metrics["executability"] == 1
    assert metrics["spatiotemporal"]["score"] == 1 > metrics["spatial"]["score"] and metrics["questions"] > 90


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("while True:\n    pass", "TimeoutError"),
        ("return [0] * 10**9", "MemoryError"),
        ("x = []\nwhile True:\n    x.append('a' * 10**6 + str(len(x)))", "MemoryError"),
        ("return answer(images, actions)", "RecursionError"),
        ("while True:\n    print('a' * 1000)", "MemoryError"),
        ("return 'a' * 10**6", "ValueError"),
        ("import os\nreturn os.environ", "SyntaxError"),
        ("exec('import os\\nos.getenv(\"PRISM_API_KEY\")')", "RuntimeError"),
        ("return open('mine.txt').read()", "PermissionError"),
        ("open('new.txt', 'w').write('x')", "PermissionError"),
        ("return ().__class__.__base__.__subclasses__()", "AttributeError"),
        ("return _look(3, None, 'What happens next?')", "KeyError"),
        ("return _look(-1, None, 'What happens last?')", "KeyError"),
        ("return [images[0].objects[0].verify_property('red') for _ in range(3)]", "RuntimeError"),
        ("return lambda: 1 +", "SyntaxError"),
    ],
)
def test_a_bad_program_fails_its_own_question_only(box, steps, monkeypatch, body, error):
    Path("mine.txt").write_text("private")
    monkeypatch.setattr(Perception, "answer", lambda self, frames, prompts, n: ["Yes."])
    history = steps[next(t for t, step in enumerate(steps) if step["truth"]["objects"]) :]
    assert box.run(program(body), history, 2).error.startswith(error) and not Path("new.txt").exists()
    assert box.run(program("return len(images)"), history, 2) == (3, [], None)


def test_the_llm_reads_an_api_that_is_generated_from_the_code(monkeypatch):
    names = "SceneObjectAPI ActionAPI RGBDImageAPI get_all_objects_images get_relative_position verify_property"
    assert all(name in sandbox.described() for name in [*names.split(), "get_object_state"])
    assert not re.search(r"\b_\w", sandbox.described()) and "def get_last_seen(obj_type: str)" in sandbox.described()
    monkeypatch.setattr(sandbox, "API", sandbox.API + 'def fly(far: bool) -> int:\n    """Up."""\n    return 1\n')
    assert sandbox.described().endswith("def fly(far: bool) -> int  # Up.")


def test_one_program_serves_many_objects_and_is_repaired_once_without_seeing_the_data(box, monkeypatch):
    heard = []

    def coder(self, chats, n):
        heard.extend(json.dumps(chat) for chat in chats)
        bodies = ['return get_last_seen("mug")', "return {}[images[0].objects[1].id]"]
        return [f"Sure:\n```python\n{program(bodies['thing1' in c[-1]['content']])}```\nDone." for c in chats]

    monkeypatch.setattr(Frozen, "__call__", coder)
    asked = [(f"Where is the {name}?", 2, "have_seen") for name in ("pen", "Mug", "alarm clock")]
    pen, mug, clock = stream.Stream(config.load(*PROMPTED))(box, story(), asked)
    assert '"pen"' in pen[0] and stream.spoken(pen[1].value).startswith("Pen 1, on shelf 1") and pen[1].steps == [1]
    assert mug[1].value["id"] == "mug 1" and '"alarmclock"' in clock[0] and "never seen" in clock[1].error
    assert len(heard) == 6 and len(set(heard)) == 2
    assert "mug 1" not in "".join(heard) and "Have you seen" not in heard[0] and "Did you open" in heard[0]


def answered(box, monkeypatch, question, bodies, *settings):
    """The result, and the last message of each request, when the coder writes these programs in turn."""
    heard, replies = [], map(program, bodies)

    def coder(self, chats, n):
        heard.extend(chat[-1]["content"] for chat in chats)
        return [next(replies) for _ in chats]

    monkeypatch.setattr(Frozen, "__call__", coder)
    writer = stream.Stream(config.load(*PROMPTED, *settings))
    return writer(box, story(), [(question, 2, None)])[0][1], heard


@pytest.mark.parametrize("first", ["return 1 / 0", 'get_last_seen("thing1")', "return True"])
def test_an_error_no_answer_or_an_ignored_object_is_asked_again_in_natural_nouns(box, monkeypatch, first):
    result, heard = answered(box, monkeypatch, "Is the pen in the safe?", [first, 'return "mug" + " " + "shelf"'])
    assert heard == ["Is the thing1 in the thing2?", "Is the mug in the shelf?"] and result.value == "pen safe"


def test_a_failure_is_quoted_without_the_data_when_the_same_words_are_tried_again(box, monkeypatch):
    result, (first, second) = answered(
        box, monkeypatch, "What now?", ["return {}[images[0].objects[1].id]", "return 1"]
    )
    assert result.value == 1 and second.startswith(first) and "(KeyError)" in second and "mug 1" not in second


def test_a_program_that_still_ignores_a_thing_gives_no_answer(box, monkeypatch):
    result, heard = answered(box, monkeypatch, "Is there a pen?", ["return True", "return True"])
    assert len(heard) == 2 and result.value is None and result.error.endswith("about the pen")


@pytest.mark.parametrize("position", ["get_last_seen('pen').position", "get_last_seen('pen').get_position()"])
def test_a_bare_position_is_grounded_to_its_object_and_other_numbers_are_not(box, position):
    assert box.run(program(f"return {position}"), story(), 2).value["id"] == "pen 1"
    assert box.run(program("return [-0.1, 1.0, 1]"), story(), 2).value == [-0.1, 1.0, 1]


def test_the_most_similar_examples_are_shown_with_the_nearest_last():
    chat = stream.Stream(config.load()).chat("Is the thing1 open or closed?", None)
    shown = [message["content"] for message in chat if message["role"] == "assistant"]
    assert len(shown) == 3 and "get_object_state" in shown[-1]


def test_a_finished_run_can_be_asked_about_its_last_action(monkeypatch, capsys):
    call(
        "evaluate",
        "--agent",
        "expert",
        "alfworld.games=generated",
        "--split",
        "generated_eval",
        "--limit",
        "1",
        "--out",
        "run",
    )
    verb, name = lines("run/steps.jsonl")[-1]["action"].split()
    body = f'return get_actions("{verb.replace("put", "put down")}", "thing1")[-1].obj'
    monkeypatch.setattr(Frozen, "__call__", lambda self, chats, n: [program(body)])
    stream.main(["--run", "run", f"Where did you leave the {name}?", *PROMPTED])
    out = capsys.readouterr().out
    assert f"Answer: {name.title()} " in out and Path(re.search(r"Frame of step \d+: (.*)", out)[1]).exists()
    with pytest.raises(UserError, match="no episode '7'"):
        stream.main(["--run", "run", "--episode", "7", "What?"])


def test_the_text_baselines_history_follows_the_papers_rule(steps):
    known = memory.remember(steps)
    kept = baselines.subsampled(known, 1000)
    assert {t for t, verb, *_ in known["actions"] if verb != "go to"} <= set(kept) and len(kept) < len(steps)
    assert {o[0] for t in kept for o in known["images"][t][3]} == {o[0] for i in known["images"] for o in i[3]}
    assert len(baselines.subsampled(known, 5)) == 5 and baselines.subsampled(known, 5)[-1] == len(steps)


@pytest.mark.parametrize(
    ("reply", "form", "answer"),
    [
        ("No, nothing.", "yes or no", "no"),
        ("I do not know", "yes or no", None),
        ("Mug 1, and pen 12.", "objects", ["mug 1", "pen 12"]),
        ("Step 3: mug 1 at 0.10, 1.00, 1.00", "objects", ["mug 1"]),
        ("mug 1 at (0.1, 1.00, -2.5)", "place", "mug 1 at 0.10, 1.00, -2.50"),
    ],
)
def test_a_baselines_reply_is_read_in_the_form_that_was_asked_for(reply, form, answer):
    assert baselines.parsed(reply, form) == answer


def test_lists_score_jaccard_and_a_failed_program_scores_nothing():
    assert [evaluate.score(given, ["a", "b"]) for given in (["a", "b"], ["b", "c"], [], None)] == [1, 1 / 3, 0, 0]
    rows = [{"episode": "e", "given": given, "score": float(given == "yes")} for given in ("yes", "no", None, None)]
    assert [evaluate.summary(rows)[key] for key in ("executability", "score", "score_when_executable")] == [
        0.5,
        0.25,
        0.5,
    ]


@pytest.mark.parametrize("agent", ["stream", "text", "captions", "video", "majority"])
def test_each_agent_is_scored_by_the_one_command(agent, made, toy_models):
    models = [
        *toy_models,
        toy_models[1].replace("reasoner", "coder"),
        "stream.examples=12",
        "stream.tokens=4",
        "baselines.tokens=4",
    ]
    source = ["--limit", "1"] if agent == "majority" else ["--input", str(made / "quest.jsonl")]
    evaluate.main(["--agent", agent, *SMALL, *models, "baselines.frames=2", "eqa.sample=12", *source, "--out", "out"])
    metrics, answers = document("out/metrics.json"), [row for _, row in records.objects(Path("out/answers.jsonl"))]
    assert metrics["questions"] == len(answers) == 12
    assert metrics["score"] == pytest.approx(sum(row["score"] for row in answers) / 12)
    assert (metrics["score"] > 0) == (agent == "majority"), "random models get nothing right"
    assert agent != "video" or not any(row["type"].startswith("where") for row in answers)


def test_everyday_names_find_their_types():
    seen = ["fridge", "remotecontrol", "sofa", "garbagecan", "sinkbasin", "knife", "soapbottle"]
    said = ["refrigerators", "TV remote", "couch", "trash can", "sink", "knives", "soap bottle"]
    assert [nouns.type_named(noun, seen, config.load().stream.embedder) for noun in said] == seen


def test_every_lesson_is_a_program_that_runs(box, steps, monkeypatch):
    monkeypatch.setattr(Perception, "answer", lambda self, frames, prompts, n: ["Closed."])
    rng = random.Random(0)
    for kind in teach_coder.BOOK["kinds"]:
        monkeypatch.setattr(teach_coder, "BOOK", teach_coder.BOOK | {"kinds": [kind]})
        question, line = teach_coder.draw(rng)
        error = box.run(program(f"return {line}"), steps).error or "IndexError"
        assert error.startswith(("IndexError", "ValueError", "LookupError")), (line, error)
        assert not re.search(r"[{}()|]", question)


def test_only_naming_another_coder_replaces_the_taught_one(made):
    settings = ["stream.tokens=200", "coder.dtype=float32", "coder.name=mine", "coder.url=http://localhost/v1"]
    assert [stream.Stream(config.load(each)).taught for each in settings] == [True, True, False, False]
    with pytest.raises(UserError, match="reads no prompt"):
        evaluate.main(["--agent", "text", "--input", str(made / "quest.jsonl"), "--out", "out"])


def test_a_program_may_ask_for_thousands_of_depths(box):
    body = "return len([image.get_depth(each) for image in images for each in image.objects])"
    assert box.run(program(body), story() * 400).value == 2801


def test_questions_can_all_be_asked_at_one_moment(steps):
    questions = list(quest.questions(steps, 3, 0, Counter(), one_moment=True))
    assert len({q["t"] for q in questions}) == 1 and len({q["question"] for q in questions}) == len(questions) > 10
