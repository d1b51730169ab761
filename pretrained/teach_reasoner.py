"""Writes the lessons of the shipped reasoner: what to ask about for a goal, and how to merge the answers into a scene.

It needs ALFWorld's official games and R2R's annotations, whose training goals are in people's words.

Of its 5,800 lessons, 1,900 are a sample of those, less `held_back`, and ask about the names that a rule finds in them.
In three of ten, one name is swapped for another, so that it learns to copy any. 300 are ALFWorld's templates, 700 are
model-written orders, and 700 are merges by template. The other 2,200 are model-written everyday goals, and ask about
what SmolLM2-1.7B says that each needs. These take about 50 minutes on one core with bfloat16:

    python -m pretrained.teach_reasoner --out runs/asker
    python train_bc.py --config pretrained/teaching.yaml --out runs/asker
    python -m pretrained.pack --adapter runs/asker/bc --out pretrained/asker
"""

import os
import random
import re
from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice, pairwise
from pathlib import Path

import yaml

import dqa
from core.errors import UserError
from core.models.chats import Chat
from core.models.frozen import Frozen
from core.runs import cli, config, records
from core.runs.console import progress, say
from make_env import make_env
from pretrained.lessons import chosen, lesson
from worlds import games
from worlds.naming import SPACED, names

__all__ = ["main"]

Need = tuple[str, list[str]]  # a goal, and the things to ask about

TEXTS = yaml.safe_load(Path(__file__).with_name("reasoner_lessons.yaml").read_bytes())
WORDS = {key: set(TEXTS[key].split()) for key in ("breaks", "states", "not_things", "uncounted")}
LESSONS = {"people": 1400, "templates": 300, "routes": 500, "orders": 700, "everyday": 2200, "merges": 700}
IMPLIED = {"heat": "microwave", "cool": "fridge", "clean": "sink", "look": "lamp"}  # by task type
IMPLIES = r"heat|hot|warm|cook|microwave|cool|cold|chill|froz|clean|wash|rins|wet|look|examin"
ALSO_CALLED = {"fridge": "refrigerator", "lamp": "light"}
SINGULAR = [("knives", "knife"), ("lves$", "lf"), ("(ch|sh|x|ss|to)es$", r"\1"), ("(?<![sui])s$", "")]


# The things that a goal names


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z][a-z'-]*|[^\sa-z]", text.lower())


def breaks_in(texts: Iterable[str]) -> set[str]:
    """The words that are no part of a name. Verbs and prepositions give themselves away by the article after them."""
    pairs = [pair for text in texts for pair in pairwise(words_of(text))]
    counts = Counter(word for word, _ in pairs)
    before_article = Counter(word for word, following in pairs if following in ("a", "an", "the"))
    return WORDS["breaks"] | {word for word in counts if before_article[word] > 0.15 * counts[word]}


def named(goal: str, breaks: set[str]) -> list[str]:
    """In order, as the goal spells them."""
    marked = " ".join("|" if word in breaks - {"of"} or not word[0].isalpha() else word for word in words_of(goal))
    things = []
    for phrase in marked.split("|"):
        parts = [[word for word in part.split() if word not in WORDS["states"]] for part in re.split(r"\bof\b", phrase)]
        parts = [part for part in parts if part and is_thing(part)]
        things.append(" of ".join(" ".join(part) for part in parts))
    return [thing for thing in dict.fromkeys(things) if thing]


def is_thing(words: list[str]) -> bool:
    is_a_kind = len(words) > 1 and words[-1] in ("room", "stand")
    return is_a_kind or words[-1].removesuffix("s") not in WORDS["not_things"]


def question(thing: str) -> str:
    """About one of them, in everyday spelling."""
    thing = " ".join(SPACED.get(word, word) for word in thing.split())
    head, of, rest = thing.partition(" of ")
    if head.split()[-1] in WORDS["uncounted"]:
        return f"Do you see {thing}?"
    for plural, singular in SINGULAR:
        if re.search(plural, head):
            head = re.sub(plural, singular, head)
            break
    return f"Do you see {'an' if head[0] in 'aeiou' else 'a'} {head}{of}{rest}?"


# Goals


def household_goals(cfg: config.Config) -> tuple[list[Need], list[Need]]:
    """In people's words, and in ALFWorld's. A goal is left out unless it names the task's object."""
    env = make_env(config.Config(cfg | {"env": "alfworld", "alfworld.games": "official"}))
    people = []
    templates = []
    for task in env.tasks("train"):
        people += [(task, goal) for goal in games.peoples_goals(env.data, task)]
        templates.append((task, games.template_goal(env.data, task)))
    breaks = breaks_in(goal for _, goal in people) | {"examine", "find"}

    def needs(goals: list[tuple[str, str]]) -> list[Need]:
        found = {}
        for task, goal in goals:
            things = named(goal, breaks)
            tool = IMPLIED.get(env.task_type(task), "")
            is_named = any(tool in thing or ALSO_CALLED.get(tool, tool) in thing for thing in things)
            is_implied = not is_named and re.search(IMPLIES, goal.lower())
            if any(names(thing, games.parse(task).object) for thing in things):
                found[goal] = [*things, tool] if is_implied else things
        return list(found.items())

    return without_slips(needs(people), least=2), needs(templates)


def routes(cfg: config.Config) -> list[Need]:
    if not (cfg.r2r.data or os.environ.get("R2R_DATA")):
        raise UserError("the lessons need R2R's training instructions. Set R2R_DATA, as docs/environments.md says.")
    env = make_env(config.Config(cfg | {"env": "r2r"}))
    goals = [" ".join(env.lookup(task)[0].instruction.split()) for task in env.tasks("train")]
    breaks = breaks_in(goals)
    return without_slips([(goal, named(goal, breaks)) for goal in goals], least=3)


def without_slips(needs: list[Need], least: int) -> list[Need]:
    """A very rare name may be a slip of `named`, and a goal with many takes too many questions."""
    counts = Counter(thing for _, things in needs for thing in things)
    return [need for need in needs if 0 < len(need[1]) <= 5 and all(counts[thing] >= least for thing in need[1])]


def everyday(cfg: config.Config) -> dict[str, list[str]]:
    """What the large model says that each needs."""
    how = TEXTS["teacher"]
    teacher = Frozen(config.Config(cfg | {"reasoner.name": how["name"]}), "reasoner")
    goals = [*TEXTS["activities"].split(", "), *TEXTS["remarks"].split(", ")]
    replies = []
    for start in progress("teacher", None, "batch", over=range(0, len(goals), cfg.batch)):
        batch = goals[start : start + cfg.batch]
        replies += teacher([dqa.chat(how["system"], how["prompt"], how["examples"], goal=goal) for goal in batch], 16)

    needs = {}
    for goal, reply in zip(goals, replies, strict=True):
        things = [thing.strip(" .") for thing in reply.lower().split(",")[:3]]
        needs[goal] = [thing for thing in dict.fromkeys(things) if re.fullmatch(r"[a-z-]+( [a-z-]+){0,2}", thing)]
    return {goal: things for goal, things in needs.items() if things}


def wish(goal: str, things: list[str], rng: random.Random) -> Need:
    is_activity = goal in TEXTS["activities"].split(", ")
    return chosen(TEXTS["wishes"], rng).format(goal=goal) if is_activity else goal, things


def some_thing(nouns: list[str], rng: random.Random) -> str:
    noun = rng.choice(nouns)
    return f"{rng.choice(TEXTS['looks'])} {noun}" if rng.random() < 0.3 else noun


def order(nouns: list[str], rng: random.Random) -> Need:
    text = chosen(TEXTS["orders"], rng)
    slots = {slot: some_thing(nouns, rng) for slot in re.findall(r"{(\w+)}", text)}
    return text.format(**slots), list(slots.values())


def swapped(need: Need, nouns: list[str], rng: random.Random) -> Need:
    """Now and then with another thing in the place of one, so that the reasoner learns to copy any name."""
    goal, things = need
    old = rng.choice(things)
    if rng.random() < 0.7 or goal.count(old) != 1 or old in IMPLIED.values():
        return need
    new = some_thing(nouns, rng)
    return goal.replace(old, new), [new if thing == old else thing for thing in things]


def retyped(goal: str, rng: random.Random) -> str:
    """With or without a capital and a full stop."""
    goal = goal.rstrip(".")
    return rng.choice([goal, goal, goal[0].lower() + goal[1:], goal[0].upper() + goal[1:] + "."])


# Lessons


def asking(how: dqa.Settings, need: Need, rng: random.Random) -> tuple[Chat, str]:
    goal, things = need
    chat = dqa.chat(how.ask_system, how.ask_prompt, [], goal=retyped(goal, rng))
    return chat, " ".join(dict.fromkeys(map(question, things)))


def merging(how: dqa.Settings, need: Need, nouns: list[str], rng: random.Random) -> tuple[Chat, str]:
    """The description is made up. It may name what was asked about, even where the answer is no."""
    qa = [{"question": asked, "answer": rng.choice(["Yes.", "No."])} for asked in dict.fromkeys(map(question, need[1]))]
    items = [some_thing(nouns, rng) for _ in range(rng.choice([0, 1, 2, 3, 4, 5, 6, 8]))]
    for pair in qa:
        if rng.random() < 0.3:
            items.append(rng.choice(["{}", "{}", "{}", "{}s", "white {}"]).format(dqa.thing_of(pair["question"])))
    rng.shuffle(items)
    description = rng.choice([", ".join(items).capitalize(), ", ".join(map(str.capitalize, items))])
    view = {"description": description, "qa": qa}
    chat = dqa.chat(how.merge_system, how.merge_prompt, [], description=description, qa=dqa.exchange(view))
    return chat, dqa.stated(view)


def main() -> None:
    run = cli.parse(__doc__)
    from transformers import AutoTokenizer

    cfg = run.cfg
    rng = random.Random(cfg.data_seed)
    people, templates = household_goals(cfg)
    walks = routes(cfg)
    taught = everyday(cfg)
    counts = Counter(thing for _, things in people + walks for thing in things)
    common = {thing for thing, count in counts.items() if count >= 10}
    nouns = sorted(common.union(*taught.values())) + TEXTS["things"].split(", ") * 3

    needs = [swapped(need, nouns, rng) for need in rng.sample(people, LESSONS["people"])]
    needs += [swapped(need, nouns, rng) for need in rng.sample(walks, LESSONS["routes"])]
    needs += rng.sample(templates, LESSONS["templates"])
    needs += [order(nouns, rng) for _ in range(LESSONS["orders"])]
    needs += [wish(*need, rng) for need in islice(cycle(taught.items()), LESSONS["everyday"])]

    how = cfg.dqa.fill(dqa.Settings)
    pairs = [asking(how, need, rng) for need in needs]
    pairs += [merging(how, need, nouns, rng) for need in rng.sample(needs, LESSONS["merges"])]

    tokenizer = AutoTokenizer.from_pretrained(cfg.policy.name)
    target = Path(run.args.out or "runs/asker") / "scenes.jsonl"
    target.parent.mkdir(parents=True, exist_ok=True)
    records.write(target, (lesson(tokenizer, chat, reply) for chat, reply in pairs))
    say(f"They draw on {len(people)} goals in people's words, {len(walks)} routes and {len(taught)} everyday goals.")
    say(f"{len(pairs)} lessons are in {target}")


if __name__ == "__main__":
    main()
