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
from core.models.frozen import Frozen
from core.runs import config, records
from core.runs.watch import Watch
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

    refined = dqa.refine(steps, llm, vlm, dqa.Settings(max_questions=2, check=False))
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


def test_a_share_of_the_doubt_about_an_image_comes_off_its_odds():
    def odds(images, prompts):
        return [{"photo": -4, "drawing": 4}[image] if "Drawn?" in prompts else 0.5 for image in images]

    step = {"goal": "drink", "views": [{"image": name, "description": ""} for name in ("photo", "drawing")]}
    settings = dqa.Settings(answers="odds", doubt_prompt="Drawn?", doubt=0.25, merge="concat")
    (step,) = dqa.refine([step], lambda *_: [MUG, MUG], None, settings, odds=odds)
    pairs = [view["qa"][0] for view in step["views"]]
    assert [(pair["odds"], pair["answer"]) for pair in pairs] == [(1.5, "Yes."), (-0.5, "No.")]


def test_the_default_dialogue_asks_what_a_goal_needs_and_questions_what_the_description_invents():
    pictures.draw("diningtable", None, ["tomato"], None).save("a.png")
    goals = {
        "put a cool tomato in fridge": "tomato",
        "put a teddybear in fridge": "teddy bear",
        "Carry the gold watch over to the sofa.": "gold watch",
        "go to the blue key": "blue key",
        "wash the dishes": "sponge",
        "Walk past the piano, turn left and wait by the stairs.": "piano",
    }
    steps = [{"goal": goal, "image": "a.png", "description": "Table, fridge"} for goal in goals]
    records.write(Path("steps.jsonl"), [*steps, {"goal": "find a door", "image": "b.png"}])
    pictures.draw(None, None, [], None).save("b.png")
    call("dqa", "--input", "steps.jsonl", "--out", "out")
    *views, bare = (step["views"][0] for step in lines("out/scenes.jsonl"))
    assert all(thing in dqa.findings(view) for thing, view in zip(goals.values(), views, strict=True))
    assert views[0]["scene"].startswith("Tomato: yes.") and views[1]["scene"].startswith("No teddy bear.")
    assert "fridge" in dqa.findings(views[0]) and "door" in bare["description"].lower()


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


def answered(scene="", description="", **found):
    qa = [{"question": f"Do you see a {thing.replace('_', ' ')}?", "answer": said} for thing, said in found.items()]
    return {"image": "x", "description": description, "scene": scene, "qa": qa}


@pytest.mark.parametrize(
    ("scene", "found", "is_wrong"),
    [
        ("Pen: desk.", {"pen": "No."}, True),
        ("No pen. Seen: desk, pens.", {"pen": "No."}, True),
        ("No pen. Seen: pencil, open box.", {"pen": "No."}, False),
        ("A desk.", {"pen": "No."}, False),
        ("A desk.", {"pen": "Yes, on the desk."}, True),
        ("Pen: no. Seen: pen.", {"pen": "Yes."}, True),
        ("The pen isn't there.", {"pen": "Yes."}, True),
        ("A desk with a pen and no mug.", {"pen": "No.", "mug": "No."}, True),
        ("A desk with a pen and no mug.", {"pen": "Yes.", "mug": "No."}, False),
        ("There is no mug, but two glasses stand there.", {"glass": "No."}, True),
        ("There is no mug, cup or teddybear.", {"cup": "No.", "teddy_bear": "No."}, False),
        ("Coffee table: yes. No table.", {"coffee_table": "Yes.", "table": "No."}, False),
        ("No red key. Key: yes.", {"red_key": "No.", "key": "Yes."}, False),
        ("A pen.", {"pen": "It is hard to say."}, False),
        ("Toilet: yes. No sink. Seen: towel.", {"towel": "Yes.", "sink": "No."}, True),
        ("Bruh toothbrush: yes.", {"toothbrush": "Yes."}, True),
        ("Pens: yes, teddybear: yes.", {"pen": "Yes.", "teddy_bear": "Yes."}, False),
    ],
)
def test_a_scene_that_turns_an_answer_round_or_drops_or_invents_a_yes_is_found(scene, found, is_wrong):
    assert dqa.contradicts(answered(scene, **found)) == is_wrong


THINGS = st.sampled_from(["mug", "red mug", "keys", "key", "glass", "table", "coffee table", "C++ book", "tasse à thé"])


@given(st.dictionaries(THINGS, st.sampled_from(["Yes.", "No."]), min_size=1), st.lists(THINGS), st.text(max_size=20))
def test_whatever_the_llm_merges_the_scene_agrees_with_the_answers(found, seen, reply):
    view = answered(description=", ".join(seen), **found)
    step = {"goal": "tidy", "views": [view]}
    (step,) = dqa.refine([step], lambda *_: [f"{reply} {', '.join(seen)}"], None, given=lambda _: view["qa"])
    is_itself_consistent = not {"key", "keys"} <= found.keys()
    assert not (is_itself_consistent and dqa.contradicts(step["views"][0]))


def test_a_failed_merge_falls_back_on_the_answers_and_is_counted():
    view = answered(description="Desk, Pens, lamp", pen="No.", mug="Yes.")
    for reply, state in (("Pen: desk. Mug: yes.", "contradicted"), ("", "malformed")):
        step = {"goal": "write", "views": [view]}
        refined = dqa.refine([step], lambda *_, reply=reply: [reply], None, given=lambda _: view["qa"])
        assert refined[0]["views"][0]["scene"] == "No pen. Mug: yes. Seen: desk, lamp."
        assert refined[0]["views"][0]["dqa"]["merge"] == state and dqa.tally(refined)["fell_back"] == 1


@pytest.mark.parametrize(
    ("reply", "description"),
    [
        (" Door, wall, wall, wall, wall, wall", "Door, wall"),
        (" 1. 2. 3. 4. 5.", ""),
        (" 1, 2, 3, html", ""),
        (" A, B, C, D", ""),
        (" wall wall wall wall wall", "wall"),
        (" Book, lamp, book, lamp, book, lamp, pen", "Book, lamp"),
        (" 1. Table\n2. Plant\n3. Plant\n4. Plant\n5. Pen", "Table, Plant"),
        (" 1. Table 2. Kitchen counter 3. Trash can", "Table, Kitchen counter, Trash can"),
        (" Potato, Potato, Salt, Salt, Bread.", "Potato, Salt, Bread"),
        (" 3.5 inch disk, 2 cups, 杯, 碗, 刀", "3.5 inch disk, 2 cups, 杯, 碗, 刀"),
        (" [Open drawer, Spoon]", "Open drawer, Spoon"),
        (Cut(" Table, chair, coffee ma"), "Table, chair"),
    ],
)
def test_a_description_ends_where_it_loops_or_counts(reply, description):
    assert perceive.one_line(perceive.without_loops(reply), drop_repeats=True) == description


def test_a_vlm_stops_writing_when_asked_to_and_its_cache_keeps_the_two_replies_apart(toy_models):
    Image.new("RGB", (56, 56)).save("a.png")
    vlm = Frozen(config.load(*toy_models), "vlm")
    chats = perceive.chats_of(["a.png"], ["What is it?"])
    (whole,), (stopped,) = vlm(chats, 12), vlm(chats, 12, until=bool)
    assert whole.startswith(stopped) and 0 < len(stopped) < len(whole) and not isinstance(stopped, Cut)


def test_a_run_shows_its_first_dialogues_and_warns_once_of_junk_and_of_like_answers(capsys):
    def steps(description, answers):
        views = [answered("A scene.", description, mug=answers[i % len(answers)]) for i in range(40)]
        return [{"goal": "drink", "views": [view | {"image": f"{i}.png"}]} for i, view in enumerate(views)]

    Watch()(steps("A desk", ["Yes.", "No.", "No."]))
    said = capsys.readouterr().out
    assert said.count("scene: A scene.") == 3 and "Do you see a mug? Yes." in said and "warning" not in said
    watch = Watch()
    for step in steps("1, 2, A", ["No."]):
        watch([step])
    said = capsys.readouterr().out
    assert said.count("most descriptions are junk") == said.count('nearly every answer is "No."') == 1


def test_every_environment_has_the_same_dialogue():
    dialogues = [config.load(f"env={env}", "dqa.landmarks=0") for env in ("alfworld", "r2r", "mine.py:Mine")]
    first, *others = (cfg.shaping(*config.SCENES) for cfg in dialogues)
    assert others == [first, first]


@pytest.mark.parametrize("script", ["perceive", "dqa"])
def test_a_file_of_your_own_steps_stays_out_of_the_training_run(toy_models, script):
    Image.new("RGB", (56, 56)).save("a.png")
    records.write(Path("mine.jsonl"), [{"goal": "make tea", "image": "a.png"}])
    call(script, "--input", "mine.jsonl", *toy_models)
    assert [folder.name for folder in Path("runs").iterdir()] == ["images"]
