"""Shows a run's first dialogues, and says so if the VLM makes little of its frames."""

import re
from collections import Counter
from collections.abc import Sequence

from core.runs.console import say
from core.runs.records import Step

SHOWN = 3
ENOUGH = 16  # distinct frames, to judge by


class Watch:
    def __init__(self, shown: int = SHOWN) -> None:
        self.shown = shown
        self.frames: set[str] = set()
        self.junk = 0
        self.answers: Counter[str] = Counter()
        self.warned: set[str] = set()

    def __call__(self, steps: Sequence[Step]) -> None:
        for step in steps:
            for view in step["views"]:
                if "image" in view and "description" in view and view["image"] not in self.frames:
                    self._note(step["goal"], view)
        if len(self.frames) < ENOUGH:
            return
        if self.junk > len(self.frames) / 2:
            self._warn("most descriptions are junk", "Try another describe.prompt, or a larger vlm.name")
        for answer, count in self.answers.most_common(1):
            if count >= max(ENOUGH, 0.95 * self.answers.total()):
                self._warn(f'nearly every answer is "{answer}"', "Try another dqa.threshold, or a larger vlm.name")

    def _note(self, goal: str, view: Step) -> None:
        if len(self.frames) < self.shown:
            say(dialogue(goal, view))
        self.frames.add(view["image"])
        self.junk += not re.search(r"[^\W\d]{3}", view["description"])
        self.answers.update(pair["answer"] for pair in view.get("qa", []))

    def _warn(self, finding: str, fix: str) -> None:
        if finding not in self.warned:
            self.warned.add(finding)
            say(f"warning: {finding}, over {len(self.frames)} frames. The VLM may not see what is in them. {fix}.")


def dialogue(goal: str, view: Step) -> str:
    asked = [f"{pair['question']} {pair['answer']}" for pair in view.get("qa", [])] or ["(no questions)"]
    head = [f"\n{view['image']}", f"goal: {goal}", f"description: {view.get('description', '')}"]
    return "\n".join([*head, *asked, f"scene: {view['scene']}\n"])
