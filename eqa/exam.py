"""A frozen test set for STREAM: QuEST's types in other words, and kinds of question that QuEST lacks.

Nothing may be tuned on it, so whoever tunes STREAM should read neither this file nor eqa/exam.yaml. Answers come
from the simulator's labels, by code that shares nothing with the API or the reference programs.

    pytest tests/test_exam.py
"""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from core.runs.records import Step
from eqa import quest

__all__ = ["KINDS", "questions"]

EXAM = yaml.safe_load(Path(__file__).with_name("exam.yaml").read_bytes())
PARTS = ("reworded", "new")
KINDS: dict[str, dict[str, str]] = {
    kind: {"form": entry["form"], "part": part} for part in PARTS for kind, entry in EXAM[part].items()
}
VERBS = {"go": "go to", "take": "pick up", "move": "put down", "put": "put down"}  # the others keep their names
ABOUT_ONE_THING = ("what_objects_in_same", "what_is_inside_on", "what_object_state")

Case = tuple[dict[str, str], Any]  # the slots of a valid question, and its answer


class Deed(NamedTuple):
    t: int
    verb: str
    id: str
    type: str


class History:
    """The simulator's labels for the frames up to step `t`, and for the actions that worked before it."""

    def __init__(self, steps: Sequence[Step], t: int) -> None:
        self.steps = steps
        self.t = t
        self.frames = [step["truth"]["objects"] for step in steps[: t + 1]]
        self.latest = {thing["id"]: thing for frame in self.frames for thing in frame}
        self.seen = Counter(thing["type"] for thing in self.latest.values())

        self.deeds: list[Deed] = []
        for when, step in enumerate(steps[:t]):
            if did := step["truth"].get("did"):
                verb = VERBS.get(did["verb"], did["verb"])
                self.deeds.append(Deed(when, verb, did["id"], _type_of(did["id"])))
        self.times = Counter((deed.verb, deed.type) for deed in self.deeds)

    def done_to(self, verb: str) -> list[str]:
        """Ids, oldest first, with repeats."""
        return [deed.id for deed in self.deeds if deed.verb == verb]

    def action_at(self, when: int) -> str | None:
        """None if that step failed, or did something that the API has no word for."""
        for deed in self.deeds:
            if deed.t == when and deed.verb in (*EXAM["verbs"], "use"):
                return f"{deed.verb} {deed.id}"
        return None


def questions(steps: Sequence[Step], count: int, seed: int, given: Counter[Any]) -> Iterator[dict[str, Any]]:
    """Up to `count` of each kind. A two-way question takes the answer that has been `given` less so far."""
    episode = steps[0]["episode"]
    for kind, about in KINDS.items():
        rng = random.Random(f"exam {seed} {episode} {kind}")
        entry = EXAM[about["part"]][kind]
        asked: list[Case] = []
        for t in rng.sample(range(len(steps)), min(len(steps), 40 * count)):
            history = History(steps, t)
            valid = [case for case in _cases(kind, history) if case not in asked]
            valid = _balanced(kind, valid, given, rng)
            if not valid:
                continue

            slots, answer = rng.choice(valid)
            asked.append((slots, answer))
            if " or " in about["form"]:
                given[kind, answer] += 1
            phrasing = rng.randrange(len(entry["phrasings"]))
            yield {
                "episode": episode,
                "t": t,
                "type": kind,
                "slots": slots,
                "answer": answer,
                "form": about["form"],
                "part": about["part"],
                "phrasing": phrasing,
                "question": entry["phrasings"][phrasing].format(**_words(slots, history, rng)),
                "program": entry["program"].format(**slots),
            }
            if len(asked) == count:
                break


def _balanced(kind: str, cases: list[Case], given: Counter[Any], rng: random.Random) -> list[Case]:
    form = KINDS[kind]["form"]
    if " or " in form:
        fewest = min(given[kind, option] for option in form.split(" or "))
        return [(slots, answer) for slots, answer in cases if given[kind, answer] == fewest]
    if form == "number" and cases:  # most counts are 0 or 1, so the number is drawn first
        number = rng.choice(sorted({answer for _, answer in cases}))
        return [(slots, answer) for slots, answer in cases if answer == number]
    return cases


def _cases(kind: str, history: History) -> list[Case]:
    """Every question of this kind that has one clear answer, which is not an empty list."""
    cases = NEW[kind](history) if kind in NEW else _of_quest(kind, history)
    answered = [(slots, answer) for slots, answer in cases if answer not in (None, [])]
    return [(slots, answer) for slots, answer in answered if _can_be_named(slots, history)]


def _can_be_named(slots: dict[str, str], history: History) -> bool:
    for name in (slots[slot] for slot in ("a", "b") if slot in slots):
        if name not in EXAM["names"]:
            return False
        if any(other in history.seen for other in EXAM["confusable"].get(name, [])):
            return False
    return True


def _type_of(name: str) -> str:
    return name.partition(" ")[0]


# The wording


def _words(slots: dict[str, str], history: History, rng: random.Random) -> dict[str, str]:
    """All that a phrasing may use, in everyday words."""
    words = dict(slots)
    for slot in ("verb", "second_verb"):
        if slot in slots:
            plain, past, ing = rng.choice(EXAM["verbs"][slots[slot]])
            words |= {slot: plain, f"{slot}_past": past, f"{slot}_ing": ing}
    for slot in ("a", "b"):
        if slot in slots:
            words |= _noun(slot, slots[slot], history, rng)
    if "direction" in slots:
        words["your_side"] = rng.choice(EXAM["sides"][slots["direction"]])
    return words


def _noun(slot: str, thing: str, history: History, rng: random.Random) -> dict[str, str]:
    name = rng.choice(EXAM["names"][thing])
    plural = EXAM["plurals"].get(name, f"{name}s")
    counted = EXAM["counted"].get(name, name)
    indefinite = f"an {counted}" if counted[0] in "aeiou" else f"a {counted}"
    unique = history.seen[thing] == 1
    return {
        slot: name,
        f"{slot}_plural": plural,
        f"an_{slot}": indefinite,
        f"one_{slot}": f"the {name}" if unique else indefinite,
        f"the_{slot}": f"the {name}" if unique else f"the {plural}",
        f"in_{slot}": "in" if thing in EXAM["containers"] else "on",
    }


# The answers


def _of_quest(kind: str, history: History) -> list[Case]:
    """QuEST takes "the drawer" to mean the latest of several. Here it is asked only when there is one."""
    cases = quest.cases(kind, history.steps, history.t)
    if kind in ABOUT_ONE_THING:
        return [(slots, answer) for slots, answer in cases if history.seen[slots["a"]] == 1]
    if kind == "where_put_pick_obj":
        return [(slots, answer) for slots, answer in cases if history.times[slots["verb"], slots["a"]] == 1]
    return cases


def _possible_deeds(history: History) -> list[tuple[str, str]]:
    """Each (verb, type) that was done, or that could have been done to something seen."""
    pairs = {(verb, name) for verb, name in history.times if verb in EXAM["verbs"]}
    for thing in history.latest.values():
        if thing["open"] is not None:
            pairs.add(("open", thing["type"]))
        elif thing["type"] in quest.MOVABLE:
            pairs.add(("pick up", thing["type"]))
    return sorted(pairs)


def _count_deeds(history: History) -> list[Case]:
    return [({"verb": verb, "a": name}, history.times[verb, name]) for verb, name in _possible_deeds(history)]


def _count_seen(history: History) -> list[Case]:
    return [({"a": name}, number) for name, number in history.seen.items()]


def _first_or_last(history: History) -> list[Case]:
    cases: list[Case] = []
    for verb in ("pick up", "put down", "open", "close"):
        ids = history.done_to(verb)
        if len(set(ids)) > 1:
            cases.append(({"verb": verb, "order": "first"}, [ids[0]]))
            cases.append(({"verb": verb, "order": "last"}, [ids[-1]]))
    return cases


def _last_action(history: History) -> list[Case]:
    return [({}, history.action_at(history.t - 1))]


def _action_after(history: History) -> list[Case]:
    once = [deed for deed in history.deeds if history.times[deed.verb, deed.type] == 1]
    handled = [deed for deed in once if deed.verb in EXAM["verbs"] and deed.verb != "go to"]
    return [({"verb": deed.verb, "a": deed.type}, history.action_at(deed.t + 1)) for deed in handled]


def _never_opened(history: History) -> list[Case]:
    ever_open = {thing["id"] for frame in history.frames for thing in frame if thing["open"]}
    cases: list[Case] = []
    for name in history.seen:
        things = [thing for thing in history.latest.values() if thing["type"] == name]
        ids = {thing["id"] for thing in things}
        all_have_doors = all(thing["open"] is not None for thing in things)
        found_open = (ids & ever_open) - set(history.done_to("open"))
        if len(ids) > 1 and all_have_doors and not found_open:
            cases.append(({"a": name}, sorted(ids - ever_open)))
    return cases


def _left_open(history: History) -> list[Case]:
    still_open = {name for name, thing in history.latest.items() if thing["open"]}
    found_open = still_open - set(history.done_to("open"))
    return [] if found_open else [({}, sorted(still_open))]


def _did_both(history: History) -> list[Case]:
    """At least one of the two was done, so that a "no" takes checking both."""
    deeds = [(verb, name) for verb, name in _possible_deeds(history) if verb != "go to"]
    cases: list[Case] = []
    for (verb, a), (second_verb, b) in itertools.permutations(deeds, 2):
        done = [history.times[verb, a] > 0, history.times[second_verb, b] > 0]
        if a != b and any(done):
            slots = {"verb": verb, "a": a, "second_verb": second_verb, "b": b}
            cases.append((slots, "yes" if all(done) else "no"))
    return cases


def _holding_now(history: History) -> list[Case]:
    return [({}, [thing["id"] for thing in history.frames[-1] if thing["held"]])]


def _taken_from(history: History) -> list[Case]:
    taken: dict[str, set[str]] = {}
    for deed in history.deeds:
        for thing in history.frames[deed.t]:
            if deed.verb == "pick up" and thing["id"] == deed.id and thing["on"]:
                taken.setdefault(_type_of(thing["on"]), set()).add(deed.id)
    return [({"a": place}, sorted(ids)) for place, ids in taken.items()]


def _all_handled(history: History) -> list[Case]:
    verbs = [verb for verb in EXAM["verbs"] if verb != "go to"]
    return [({"verb": verb}, sorted(set(history.done_to(verb)))) for verb in verbs]


def _ever_in(history: History) -> list[Case]:
    """Only of things that were seen somewhere, and places that were seen to hold something."""
    pairs = {(thing["type"], _type_of(thing["on"])) for frame in history.frames for thing in frame if thing["on"]}
    things = sorted({thing for thing, _ in pairs})
    places = sorted({place for _, place in pairs})
    return [({"a": a, "b": b}, "yes" if (a, b) in pairs else "no") for a in things for b in places]


NEW: dict[str, Callable[[History], list[Case]]] = {
    "count_deeds": _count_deeds,
    "count_seen": _count_seen,
    "first_or_last": _first_or_last,
    "last_action": _last_action,
    "action_after": _action_after,
    "never_opened": _never_opened,
    "left_open": _left_open,
    "did_both": _did_both,
    "holding_now": _holding_now,
    "taken_from": _taken_from,
    "all_handled": _all_handled,
    "ever_in": _ever_in,
}
