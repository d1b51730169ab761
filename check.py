"""Check the models of a config before spending days on them: is the scoring exact, do the questions parse, and
do the answers depend on the picture? It exits with 1 if not.

    python check.py --preset paper
    python check.py reasoner.name=Qwen/Qwen3-4B policy.name=Qwen/Qwen3-4B
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dqa
from core import images
from core.config import Config
from core.errors import UserError
from core.run import Run, say
from perceive import Perception
from worlds import sketch

Finding = tuple[bool, str]
ACTIONS = ("go to cabinet 1", "go to cabinet 12", "take mug", "open fridge 1")
SHOWN = (["laptop", "book"], ["apple", "knife"])


def scoring(agent: Any) -> Finding:
    """The scorer against one plain forward pass for each action."""
    import torch

    import policy

    prompt, actions = policy.encode(agent.tokenizer, "Goal: put a mug in cabinet\nScene: a mug\nAction:", ACTIONS)
    with torch.no_grad():
        (ours,) = policy.action_logprobs(agent.model, [prompt], [actions])
        rows = [agent.model(input_ids=torch.tensor([prompt + action], device=ours.device)).logits for action in actions]
    picked = [
        row[0, len(prompt) - 1 :].float().log_softmax(-1)[range(len(a)), a]
        for row, a in zip(rows, actions, strict=True)
    ]
    error = (ours - torch.stack([logprobs.sum() for logprobs in picked])).abs().max().item()
    allowed = 0.01 if agent.model.dtype == torch.float32 else 0.5  # bfloat16 alone moves a log-prob by a few tenths
    return error <= allowed, f"scoring: within {error:.1e} of a plain pass for each action ({allowed} is allowed)"


def seeing(perception: Perception, folder: Path) -> Iterator[Finding]:
    frames = [images.store(sketch.draw("desk", None, things, None), folder) for things in SHOWN]
    steps: list[dqa.Step] = [{"goal": "put a laptop in drawer", "views": [{"image": frame}]} for frame in frames]
    steps = dqa.refine(perception.describe(steps), perception.llm, perception.answer, perception.asking)
    views = [step["views"][0] for step in steps]
    for view, things in zip(views, SHOWN, strict=True):
        say(f"A desk with {' and '.join(things)}:\n  {view['description']}\n  {view['qa']}\n  {view['scene']}")
    states = [view["dqa"]["questions"] for view in views]
    yield "malformed" not in states and bool(views[1]["qa"]), f"questions: {', '.join(states)} (see dqa.ask_*)"
    merges = [view["dqa"]["merge"] for view in views]
    yield "malformed" not in merges, f"merge: {', '.join(merges)} (see dqa.merge_*)"

    asking = perception.asking
    prompts = [asking.answer_prompt.format(question="Do you see a laptop?")] * 2
    there, gone = perception.answer(frames, prompts, asking.answer_tokens)
    denies = [bool(re.search(r"\b(no|not)\b|n't", answer.lower())) for answer in (there, gone)]
    yield denies == [False, True], f"answers: {there.strip()!r} with a laptop, {gone.strip()!r} with none"


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    from agent import Agent

    agent = Agent.load(Config(run.cfg | {"perception": "dqa", "cache": None}), None, trained=False)
    with tempfile.TemporaryDirectory() as folder:
        findings = [scoring(agent), *seeing(agent.perception, Path(folder))]
    for passed, text in findings:
        say(f"{'ok' if passed else 'FAILED':7}{text}")
    if failed := [text.partition(":")[0] for passed, text in findings if not passed]:
        raise UserError(f"{' and '.join(failed)} failed. Try another model, or change its prompts in config.yaml.")


if __name__ == "__main__":
    main()
