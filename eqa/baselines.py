"""Answering with no program: an LLM that reads the history as text, and a VLM that looks at the frames."""

import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

import dqa
from core import images
from core.models.frozen import Frozen
from core.runs.config import Config
from core.runs.records import Step
from dqa import Perception
from eqa import memory
from eqa.quest import TYPES, located

Question = dict[str, Any]
FORMS = {  # with no example, since a small model gives the example as its answer
    "objects": "the ids of those objects, each a name and a number, separated by commas",
    "place": "the object's id and its position, as they are written above",
    "places": "each object's id and its position, as they are written above",
}
NUMBER = r"\W*?(-?\d+\.\d+)"


def evenly(items: list[int], count: int) -> list[int]:
    """At most `count`, and always the last."""
    return items if len(items) <= count else [items[math.ceil((i + 1) * len(items) / count) - 1] for i in range(count)]


def subsampled(known: dict[str, Any], limit: int) -> list[int]:
    """The paper's rule: the frames of all actions but walking, and each object at least once. Then thinned to fit."""
    kept = {t for t, verb, *_ in known["actions"] if verb != "go to"} | {len(known["images"]) - 1}
    shown = {thing[0] for t in kept for thing in known["images"][t][3]}
    for t, (*_, objects) in reversed(list(enumerate(known["images"]))):
        if new := {thing[0] for thing in objects} - shown:
            kept.add(t)
            shown |= new
    return evenly(sorted(kept), limit)


def parsed(reply: str, form: str, grounded: bool = True) -> Any:
    """The answer in QuEST's form, or None if the reply has none."""
    reply = reply.lower()
    if form not in FORMS:
        return next(iter(re.findall(rf"\b({form.replace(' or ', '|')})\b", reply)), None)
    if form == "objects":
        names = [re.sub(r"[^a-z]", "", name) for name in re.split(r"[,\n]|\band\b", reply)]
        ids = re.findall(r"\b(?!(?:at|step|yaw) )[a-z]+ \d+", reply)
        return sorted(set(ids if grounded else filter(None, names))) or None
    found = re.findall(rf"([a-z]+ \d+)(?: at)?{NUMBER * 3}", reply)
    places = [located({"id": name, "position": map(float, numbers)}) for name, *numbers in found]
    return None if not places else places[0] if form == "place" else sorted(set(places))


class Text:
    """The paper's TE-LLM, with or without the VLM's caption of each frame."""

    def __init__(self, cfg: Config, captions: bool) -> None:
        self.llm, self.perception, self.settings = Frozen(cfg, "coder"), captions and Perception(cfg), cfg.baselines

    def history(self, steps: Sequence[Step], t: int) -> str:
        known = memory.remember(steps, t)
        kept = subsampled(known, self.settings.frames)
        actions, lines = {when: f"{verb} {thing[0]}" for when, verb, thing, _ in known["actions"]}, []
        described = self.perception.describe([steps[i] for i in kept]) if self.perception else [None] * len(kept)
        for i, step in zip(kept, described, strict=True):
            (x, _, z), yaw, _, objects = known["images"][i]
            caption = f" Caption: {step['views'][0]['description']}." if step else ""
            things = "; ".join(located({"id": thing[0], "position": thing[2]}) for thing in objects) or "nothing"
            lines.append(f"Step {i}.{caption} At {x}, {z}, yaw {yaw}. Saw: {things}. Did: {actions.get(i, 'nothing')}.")
        return "\n".join(lines)

    def __call__(self, steps: Sequence[Step], questions: Sequence[Question]) -> list[dict[str, Any]]:
        """The questions about one step are asked together, so that their history is read once."""
        rows = {}
        for t in dict.fromkeys(q["t"] for q in questions):
            history = self.history(steps, t)
            forms = {i: TYPES[q["type"]]["form"] for i, q in enumerate(questions) if q["t"] == t}
            chats = []
            for i, form in forms.items():
                slots = {"history": history, "question": questions[i]["asked"], "form": FORMS.get(form, form)}
                chats.append(dqa.chat("", self.settings.text_prompt, [], **slots))
            for (i, form), reply in zip(forms.items(), self.llm(chats, self.settings.tokens), strict=True):
                rows[i] = {"reply": reply, "given": parsed(reply, form)}
        return [rows[i] for i in range(len(questions))]


class Video:
    """The frames as one sheet, in order. It cannot know ids, so its lists are scored by type."""

    def __init__(self, cfg: Config) -> None:
        self.perception, self.settings = Perception(cfg), cfg.baselines

    def sheet(self, steps: Sequence[Step], t: int, folder: Path) -> str:
        kept = evenly(list(range(t + 1)), self.settings.video_frames)
        side = math.ceil(math.sqrt(len(kept)))
        sheet = Image.new("RGB", (side * 320, side * 320), "white")
        for i, step in enumerate(kept):
            sheet.paste(
                images.read(steps[step]["views"][0]["image"]).resize((312, 312)), (i % side * 320, i // side * 320)
            )
        return images.store(sheet, folder)

    def __call__(self, steps: Sequence[Step], questions: Sequence[Question]) -> list[dict[str, Any]]:
        forms = [TYPES[q["type"]]["form"] for q in questions]
        prompts = [
            self.settings.video_prompt.format(question=q["asked"], form="a list of names" if form in FORMS else form)
            for q, form in zip(questions, forms, strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            sheets = [self.sheet(steps, q["t"], Path(folder)) for q in questions]
            replies = self.perception.answer(sheets, prompts, self.settings.tokens)
        return [{"reply": r, "given": parsed(r, form, grounded=False)} for r, form in zip(replies, forms, strict=True)]
