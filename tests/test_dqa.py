import copy
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import call, lines

import dqa
import perceive
from core.errors import UserError
from core.models.chats import Cut
from core.runs import config, records
from worlds import pictures, sketch

MUG, PAN = "Do you see a mug?", "Do you see a pan?"


@pytest.mark.parametrize(
    ("reply", "questions", "state"),
    [
        (f"{MUG} {PAN}", [MUG, PAN], "ok"),
        (f'{{"question1": "{MUG}", "question2": "{PAN}"}}', [MUG, PAN], "ok"),
        (f'["{MUG}"]', [MUG], "ok"),
        (f'Sure!\n```json\n{{"question1": "{MUG}", "question2": "Do you see a p', [MUG], "repaired"),
        (f"1. do you see a mug\n2. {PAN}", [MUG, PAN], "repaired"),
        (f"{MUG} {MUG}", [MUG], "repaired"),
        (f"{MUG} Do you see a", [MUG], "repaired"),
        (f"{MUG} I have all the information.", [MUG], "repaired"),
        ("I have all the information.", [], "complete"),
        ('{"question1": "I have all the information."}', [], "complete"),
        ('{"question1": "Do you see ... ?"}', [], "malformed"),
        ('{"question1": null}', [], "malformed"),
        ("The mug is on the shelf.", [], "malformed"),
        ("", [], "malformed"),
        ("I have all the information. Is there anything else you need?", [], "complete"),
        (f"Here are my questions: {MUG}", [MUG], "repaired"),
        ("On the shelf, do you see a mug?", ["On the shelf, do you see a mug?"], "ok"),
        ("Voyez-vous une tasse ? ¿Ves una taza?", ["Voyez-vous une tasse ?", "¿Ves una taza?"], "ok"),
        ("好的。你看到水壶了吗\uff1f有杯子吗\uff1f", ["你看到水壶了吗\uff1f", "有杯子吗\uff1f"], "repaired"),
        ("1. هل ترى كوبا؟", ["هل ترى كوبا؟"], "repaired"),
        ('{"q1": "Siehst du Dr. Pepper?", "q2": "Siehst du ein', ["Siehst du Dr. Pepper?"], "repaired"),
        ('Do you see a 2*4 plank, a_b or a 27" screen?', ['Do you see a 2*4 plank, a_b or a 27" screen?'], "ok"),
        ("Do you see Mrs. Dash: the jar?", ["Do you see Mrs. Dash: the jar?"], "ok"),
        (f"[THINK]{PAN}[/THINK]{MUG}", [MUG], "ok"),
        (f"<thinking>{PAN}</thinking>{MUG}", [MUG], "ok"),
        (f"<|channel|>analysis<|message|>{PAN}<|end|><|channel|>final<|message|>{MUG}<|return|>", [MUG], "ok"),
        (f"<|channel|>analysis<|message|>{PAN}", [], "malformed"),
        ("Question 1 Is there a 1.5 l bottle?", ["Is there a 1.5 l bottle?"], "repaired"),
        (f"Perhaps {PAN} No.</think>\n{MUG}", [MUG], "ok"),
        (f"<think>Perhaps {PAN}", [], "malformed"),
        ('**Do you see** a "mug"?\n_Do you see a `pan`?_', ['Do you see a "mug"?', PAN], "ok"),
        ("Is there a kettle? Where is the mug?", ["Is there a kettle?", "Where is the mug?"], "ok"),
        ("The mug is here. Is there a kettle?", ["Is there a kettle?"], "repaired"),
    ],
)
def test_questions_are_parsed_or_repaired(reply, questions, state):
    assert dqa.parse_questions(reply) == (questions, state)


@given(st.lists(st.sampled_from(["Do you see", " a mug", "?", '"', "{", "}", "[", "]", ":", ",", "\n", "é", "1"])))
def test_whatever_the_reply_the_questions_are_whole_and_distinct(pieces):
    questions, state = dqa.parse_questions("".join(pieces))
    assert all(q.endswith("?") and q.count("?") == 1 for q in questions)
    assert len(set(questions)) == len(questions)
    assert bool(questions) == (state in ("ok", "repaired"))


def test_each_view_gets_its_own_questions_answers_and_scene_or_falls_back():
    replies = {
        "lacks": f"{MUG} {PAN} Do you see a third?",
        "whole": "I have all the information.",
        "junk": "?!",
        "mute": PAN,
    }
    views = [{"image": f"{name}.png", "description": name, "extra": 1} for name in replies]
    steps = [{"goal": "wash up", "views": views[:3], "mine": True}, {"goal": "cook", "views": views[3:]}]
    before, prompts = copy.deepcopy(steps), []

    def llm(chats, max_tokens):
        prompts.append([chat[-1]["content"] for chat in chats])
        return list(replies.values()) if len(prompts) == 1 else ["A  mug\nand a pan.", " "]

    def vlm(images, questions, max_tokens):
        return [f"In {image}." for image in images]

    refined = dqa.refine(steps, llm, vlm, dqa.Settings(max_questions=2))
    assert [v["scene"] for step in refined for v in step["views"]] == ["A mug and a pan.", "whole", "junk", "mute"]
    assert prompts[0][3] == "Description: mute\nGoal: cook"
    assert prompts[1][0] == f"Description: lacks\n{MUG} In lacks.png.\n{PAN} In lacks.png."
    assert refined[1]["views"][0]["qa"] == [{"question": PAN, "answer": "In mute.png."}]
    assert list(dqa.tally(refined).values()) == [4, 3, 1, 0, 2, 0]
    assert steps == before and refined[0]["mine"] and refined[0]["views"][0]["extra"] == 1


def test_the_real_models_ask_about_the_goal_and_answer_from_the_picture(tmp_path, capsys):
    (folder := tmp_path / "my pictures").mkdir()
    sketch.draw("countertop", None, ["bowl", "fork", "mug"], None).save(folder / "a.png")
    sketch.draw("countertop", None, ["bowl", "fork"], None).save(folder / "b.png")
    call("dqa", "--input", folder, "--goal", "put a clean mug in cabinet", "--preset", "sketch", "--out", "out")
    views = [step["views"][0] for step in lines("out/scenes.jsonl")]
    answers = [next(pair["answer"] for pair in view["qa"] if "mug" in pair["question"]) for view in views]
    assert answers[0].startswith("Yes") and answers[1].startswith("No")
    assert "mug" in views[0]["scene"].lower() and views[0]["scene"] in capsys.readouterr().out


def test_odds_decide_yes_or_no_and_only_a_yes_is_asked_where():
    questions = ["Is there a mug in the image?", PAN, "Do you see an egg?", "What colour is it?"]
    heard = []

    def vlm(images, prompts, max_tokens):
        heard.extend(prompts)
        return ["Left."] * len(prompts)

    settings = dqa.Settings(answers="odds", threshold=1, where_prompt="Where is the {thing}?", merge="concat")
    step = {"goal": "cook", "views": [{"image": "x", "description": "A room."}]}
    (step,) = dqa.refine([step], lambda *_: [" ".join(questions)], vlm, settings, odds=lambda *_: [1.5, 0.5, None])
    assert [pair["answer"] for pair in step["views"][0]["qa"]] == ["Yes. Left.", "No.", "Left.", "Left."]
    assert heard == ["Where is the mug?", *questions[2:]]


def test_the_taught_reasoner_asks_only_what_is_missing_and_its_scene_agrees(tmp_path):
    pictures.draw("diningtable", None, ["tomato"], None).save("a.png")
    step = {"goal": "put a cool tomato in fridge", "image": "a.png"}
    steps = [step | {"description": description} for description in ("Table", "Table", "Tomato, Fridge")]
    steps[1]["goal"] = "put a teddybear in fridge"
    records.write(Path("steps.jsonl"), steps)
    call("dqa", "--input", "steps.jsonl", "--out", "out")
    found, absent, known = (step["views"][0] for step in lines("out/scenes.jsonl"))
    assert found["scene"].startswith("Tomato: ") and found["scene"].endswith("No fridge. Seen: Table.")
    assert absent["scene"].startswith("No teddy bear.")
    assert known["dqa"]["questions"] == "complete" and known["scene"] == "Tomato, Fridge"


def test_a_model_with_no_chat_template_is_refused(toy_models):
    Image.new("RGB", (56, 56)).save("a.png")
    shutil.copytree(toy_models[1].partition("=")[2], "base")
    Path("base/chat_template.jinja").unlink()
    with pytest.raises(UserError, match="no chat template"):
        call("dqa", "--input", "a.png", "--goal", "make tea", *toy_models, "reasoner.name=base")


def test_a_vlm_that_is_a_plain_function_is_read_from_its_text():
    perception = dqa.Perception(config.load("dqa.merge=qa_only"))
    perception.vlm = lambda chats, _: ["Yes, one."] * len(chats)
    perception.llm = lambda chats, _: ["Do you see a mug?"] * len(chats)
    (step,) = perception([{"goal": "drink", "views": [{"image": "x"}]}])
    assert step["views"][0]["scene"] == "Do you see a mug? Yes, one."


def test_a_merge_that_ran_out_of_tokens_is_recorded_so():
    replies = iter([[MUG], [Cut("A mug and a")]])
    step = {"goal": "drink", "views": [{"image": "x", "description": "A room."}]}
    refined = dqa.refine([step], lambda *_: next(replies), lambda *_: ["Yes."])
    assert refined[0]["views"][0]["dqa"]["merge"] == "cut" and dqa.tally(refined)["cut"] == 1


@pytest.mark.parametrize(
    "text", ['A sign says "Why?" by a 2*4 plank, 5 * 3 cm, and my_file_.', "3.5 inch disk, 1,000 g, C++, -5 °C, चाबी"]
)
def test_a_scene_and_a_description_keep_their_characters(text):
    assert dqa.parse_scene(text) == text and perceive.one_line(text, drop_repeats=True) == text.rstrip(".")
