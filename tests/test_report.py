import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support import call, lines

from alfworld_env import AlfWorld
from core.runs import report, stats
from studies import compare

MARKUP = '</script><img src=x onerror="document.title=1"><b>bold</b> <!-- data -->'


@pytest.fixture
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return found or pytest.skip("needs Chromium or Chrome on PATH")


def test_a_walk_is_drawn_on_its_graph_beside_three_views(browser, tmp_path):
    r2r = ["--env", "r2r", "r2r.data=generated", "r2r.size=32", "r2r.hops=false", "r2r.sides=false"]
    call("evaluate", *r2r, "--agent", "expert", "--limit", 1, "--out", ".")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        edges, route, goal, walk, agent = (path.get_attribute("d") for path in page.locator("svg path").all())
        assert edges.count("M") == 8 and set(walk[1:].split("L")) == set(route[1:].split("L")) and agent != goal
        page.fill("#slider", page.get_attribute("#slider", "max"))
        assert page.locator("svg path").last.get_attribute("d") == goal and page.locator("img").count() == 3


def test_a_reader_steps_through_an_episode_and_model_text_stays_text(browser, tmp_path):
    steps = []
    for t, text in enumerate(["A shelf.", MARKUP]):
        Image.new("RGB", (64 + t, 64), "red").save(tmp_path / f"{t}.png")
        view = {"image": f"{t}.png", "description": text, "qa": [{"question": text, "answer": text}], "scene": text}
        steps.append(
            {
                "views": [view],
                "candidates": ["wait", text],
                "probabilities": [0.25, 0.75],
                "action": text,
                "worked": True,
                "prompt": text,
                "truth": {"scene": text},
            }
        )
    outcomes = [
        {"episode": "a", "task_type": "pick", "goal": MARKUP, "won": True, "steps": 2},
        {"episode": "b", "task_type": "pick", "goal": None, "won": False, "steps": 0, "error": "it broke"},
    ]
    metrics = stats.summary(outcomes) | {"per_task": stats.by_type(outcomes), "agent": "policy", "split": "test"}
    games = [{"outcome": outcomes[0], "steps": steps}, {"outcome": outcomes[1], "steps": []}]
    report.write(tmp_path / "report.html", [(tmp_path, metrics, games)])
    for frame in tmp_path.glob("*.png"):
        frame.unlink()

    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        assert "1 / 2" in page.inner_text("#rates") and page.inner_text(".scene") == "A shelf."

        page.click("#next")
        for part in (".description", ".question", ".answer", ".scene", ".action", ".prompt", ".truth"):
            assert page.inner_text(part) == MARKUP
        assert page.locator(".bar span").all_inner_texts() == [MARKUP, "75.0%", "wait", "25.0%"]
        assert page.eval_on_selector("img", "image => image.decode().then(() => image.naturalWidth)") == 65
        assert (
            page.locator("b").count() == 0 and page.locator("img").count() == 1 and page.title() == "PRISM evaluation"
        )

        page.keyboard.press("ArrowLeft")
        assert page.inner_text("#position") == "step 1 of 2"
        page.select_option("#episode", "1")
        assert "it broke" in page.inner_text(".ending") and not faults


def test_two_runs_show_what_differs_and_open_where_they_part_with_loops_and_failures_marked(browser, tmp_path):
    games = ["alfworld.games=generated", "--limit", 3]
    call("evaluate", *games, "--agent", "expert", "--out", "a/eval")
    call("evaluate", *games, "--agent", "random", "seed=1", "--out", "b/eval")
    steps = lines("b/eval/steps.jsonl")
    steps[1:4] = [steps[1] | {"worked": False, "disagreements": ["The scene misses the mug."]}] * 3
    Path("b/eval/steps.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
    compare.main(["--run", "a/eval", "--run", "b/eval", "--out", "."])

    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=browser).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto((tmp_path / "compare.html").as_uri())
        assert set(page.locator("#settings td:first-child").all_inner_texts()) == {"seed", "agent"}
        assert [text.split(" in ")[0] for text in page.locator(".ending").all_inner_texts()] == [
            "a/eval: won",
            "b/eval: lost",
        ]
        assert len(set(page.locator(".now").all_inner_texts())) == 2 and page.locator("img").count() == 2

        chips = page.locator(".timeline").last.locator("button")
        marks = [set(chips.nth(t).get_attribute("class").split()) - {"now"} for t in (2, 3)]
        assert marks == [{"failed", "misread"}, {"failed", "misread", "loop"}]
        assert page.locator(".fault").all_inner_texts() == ["Step 2, and 2 more: The scene misses the mug."]
        page.locator(".fault").click()
        assert page.inner_text("#position").startswith("step 2 of")
        assert page.inner_text(".wrong") == "The scene misses the mug."

        page.select_option("#type", index=1)
        assert page.locator("#episode option").count() == 1
        page.select_option("#outcome", "lost by both")
        assert page.inner_text("#goal") == "No game is of this kind." and not faults


@pytest.mark.parametrize(
    ("scene", "visible", "held", "said"),
    [
        ("Pepper shaker: yes.", ["peppershaker"], None, []),
        ("No pepper shaker. Seen: mug.", ["peppershaker"], None, ["The scene misses the peppershaker."]),
        ("Seen: pepper.", ["mug"], None, ["There is no peppershaker, but the scene has one."]),
        ("Seen: pepper.", [], "peppershaker", []),
    ],
)
def test_a_scene_is_marked_where_it_is_wrong_about_the_tasks_object(scene, visible, held, said):
    truth = {"needs": ["peppershaker", "drawer"], "visible": visible, "held": held, "facing": "shelf"}
    assert AlfWorld().disagreements({"views": [{"scene": scene}], "truth": truth, "action": "look"}) == said


@pytest.mark.parametrize(
    ("action", "facing", "held", "said"),
    [
        ("go to shelf 2", "shelf", None, ["It walks away from the mug."]),
        ("go to shelf 2", "drawer", None, []),  # it has delivered one, and goes for another
        ("go to shelf 2", "shelf", "mug", []),
        ("take pen", "shelf", None, ["It takes something that is no mug."]),
        ("take mug 1 from shelf 1", "shelf", None, []),
        ("move mug 1 to shelf 1", "shelf", "mug", ["It puts the mug down, and not at the drawer."]),
        ("put mug", "drawer", "mug", []),
    ],
)
def test_an_action_is_marked_where_it_mishandles_the_tasks_object(action, facing, held, said):
    truth = {"needs": ["mug", "fridge", "drawer"], "visible": ["mug", "pen"], "held": held, "facing": facing}
    step = {"views": [{"scene": "Mug: yes."}], "truth": truth, "action": action, "worked": True}
    assert AlfWorld().disagreements(step) == said
