"""Writes the lessons of the shipped reasoner: what to ask, and how to merge the answers into a scene.

The reasoner of `--preset photos` writes the questions for each of many training goals. A lesson pairs a goal with a
made-up description, and keeps those of its questions that the description leaves open. The scenes are by template.

    python -m pretrained.teach_reasoner --out runs/reasoner   -> scenes.jsonl (docs/method.md)
"""

import random
import re
from pathlib import Path

import dqa
from core.models.chats import Chat
from core.models.frozen import Frozen
from core.runs import cli, config, records
from core.runs.console import progress, say
from make_env import make_env
from pretrained.lessons import lesson
from studies.affirmed import OTHER_NAMES, affirms
from worlds import games

__all__ = ["main"]

AS_THE_VLM_PREFERS = r"Is there \1 in the image?"
GOALS = 160
LESSONS = 800  # of asking; half as many are of merging
CLUTTER = ["wall", "table", "floor", "shelf", "cabinet", "door", "hand", "bottle", "white background", "drawer", "sink"]
WHERE = ["Left.", "Right.", "Top left.", "Bottom right.", "Left side.", "Center.", "Top.", "Middle.", "Foreground."]
WHERE += ["On {}.", "In {}.", "Under {}.", "On the {}.", "On top of the {}.", "Next to {}.", "{}.", "Above {}."]


def training_goals(cfg: config.Config, rng: random.Random) -> dict[str, str]:
    """Each with its object. They go round the objects, so that rare ones are taught too."""
    env = make_env(cfg)
    by_object: dict[str, list[str]] = {}
    for task in env.tasks("train"):
        by_object.setdefault(games.parse(task).object, []).append(task)
    goals: dict[str, str] = {}
    while len(goals) < GOALS:
        for thing, tasks in by_object.items():
            grammar = games.load(env.data, rng.choice(tasks))["grammar"]
            goals |= dict.fromkeys(re.findall(r"Your task is to: (.*?)\.?\"", grammar), thing)
    return dict(sorted(goals.items()))


def taught_questions(objects: dict[str, str], cache: str | None) -> dict[str, list[str]]:
    """What the large model asks when the description says nothing. A reply that forgets the object is dropped."""
    goals = list(objects)
    cfg = config.load(f"cache={cache or 'null'}", preset="photos")
    teacher = Frozen(cfg, "reasoner")
    how = cfg.dqa.fill(dqa.Settings)
    replies = []
    for start in progress("questions", None, "batch", over=range(0, len(goals), cfg.batch)):
        slots = [{"description": "A room", "goal": goal} for goal in goals[start : start + cfg.batch]]
        chats = [dqa.chat(how.ask_system, how.ask_prompt, how.ask_examples, **each) for each in slots]
        replies += teacher(chats, how.ask_tokens)

    questions = {}
    for goal, reply in zip(goals, replies, strict=True):
        asked, _ = dqa.parse_questions(reply)
        if main := [question for question in asked if affirms(question, objects[goal])][:1]:
            asked = list(dict.fromkeys(main + asked))[: how.max_questions]
            questions[goal] = [re.sub(r"Do you see (.*)\?", AS_THE_VLM_PREFERS, question) for question in asked]
    return questions


def description(things: list[str], nouns: list[str], rng: random.Random) -> str:
    """A list of these things, some under another name, among others."""
    items = rng.sample(nouns, rng.randint(0, 6)) + rng.sample(CLUTTER, rng.randint(1, 2))
    for thing in things:
        items.append(rng.choice([thing, thing, *OTHER_NAMES.get(thing.replace(" ", ""), [])]))
    rng.shuffle(items)
    style = rng.choice(["{}", "{}", "{}", "{}", "{}", "a {}", "{colour} {}"])
    items = [style.format(item, colour=rng.choice(["red", "blue", "white", "brown"])) for item in items]
    text = ", ".join(dict.fromkeys(items))
    listed = ", ".join(item.capitalize() for item in text.split(", "))
    return rng.choice([listed, listed, listed, text.capitalize(), f"The image contains {text}"])


def asking(
    how: dqa.Settings, goal: str, questions: list[str], nouns: list[str], rng: random.Random
) -> tuple[Chat, str]:
    things = [dqa.thing_of(question) for question in questions]
    chance = rng.choice([0.0, 0.4, 0.4, 1.0])
    seen = description([thing for thing in things if thing and rng.random() < chance], nouns, rng)
    missing = [
        question for question, thing in zip(questions, things, strict=True) if not (thing and affirms(seen, thing))
    ]
    chat = dqa.chat(how.ask_system, how.ask_prompt, [], description=seen, goal=goal)
    return chat, " ".join(missing) or "I have all the information."


def merging(how: dqa.Settings, questions: list[str], nouns: list[str], rng: random.Random) -> tuple[Chat, str]:
    questions = [question for question in questions if dqa.thing_of(question)]
    questions = [question for question in questions if rng.random() < 0.8] or questions[:1]
    qa = []
    sentences = []
    for question in questions:
        thing = dqa.thing_of(question)
        if rng.random() < 0.5:
            qa.append({"question": question, "answer": "No."})
            sentences.append(f"No {thing}.")
            continue
        where = rng.choice(WHERE).format(rng.choice(CLUTTER)).capitalize()
        qa.append({"question": question, "answer": f"Yes. {where}"})
        sentences.append(f"{thing.capitalize()}: {where.lower()}")
    unasked = [noun for noun in nouns if not affirms(" ".join(questions), noun)]
    seen = description([], unasked, rng)
    items = seen.split(", ")
    for pair in qa:
        if rng.random() < 0.15:  # the description names it after all, and a no strikes it out
            place = rng.randint(1, len(items))
            items.insert(place, dqa.thing_of(pair["question"]).capitalize())
    denied = [dqa.thing_of(pair["question"]).capitalize() for pair in qa if pair["answer"] == "No."]
    kept = ", ".join(item for item in items if item not in denied)
    seen = ", ".join(items)
    chat = dqa.chat(how.merge_system, how.merge_prompt, [], description=seen, qa=dqa.exchange({"qa": qa}))
    return chat, " ".join([*sentences, f"Seen: {kept}."])


def main() -> None:
    run = cli.parse(__doc__)
    from transformers import AutoTokenizer

    cfg = run.cfg
    rng = random.Random(cfg.data_seed)
    questions = taught_questions(training_goals(cfg, rng), cfg.cache)
    nouns = sorted({dqa.thing_of(question) for asked in questions.values() for question in asked} - {""})

    how = cfg.dqa.fill(dqa.Settings)
    goals = rng.choices(list(questions), k=LESSONS)
    pairs = [asking(how, goal, questions[goal], nouns, rng) for goal in goals]
    pairs += [merging(how, questions[goal], nouns, rng) for goal in goals[: LESSONS // 2]]

    tokenizer = AutoTokenizer.from_pretrained(cfg.policy.name)
    target = Path(run.args.out or "runs/reasoner") / "scenes.jsonl"
    target.parent.mkdir(parents=True, exist_ok=True)
    records.write(target, (lesson(tokenizer, chat, reply) for chat, reply in pairs))
    records.write_json(target.with_name("questions.json"), questions)
    say(f"{len(pairs)} lessons are in {target}")


if __name__ == "__main__":
    main()
