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
from core.errors import UserError
from core.runs.config import Config
from core.runs.run import Run, say
from dqa import Perception
from worlds import sketch

__all__ = ["ACTIONS", "SHOWN", "Finding", "main", "scoring", "seeing"]

Finding = tuple[bool, str]  # whether it passed, and "NAME: what was found"
ACTIONS = ("go to cabinet 1", "go to cabinet 12", "take mug", "open fridge 1")
SHOWN = (["laptop", "book"], ["apple", "knife"])  # two desks, with a laptop and without


def scoring(agent: Any) -> Finding:
    """The scorer against one plain forward pass for each action."""
    import torch

    import policy

    prompt, actions = policy.encode(agent.tokenizer, "Goal: put a mug in cabinet\nScene: a mug\nAction:", ACTIONS)
    plain = []
    with torch.no_grad():
        (ours,) = policy.action_logprobs(agent.model, [prompt], [actions])  # [actions]
        for action in actions:
            tokens = torch.tensor([prompt + action], device=ours.device)  # [1, prompt + action]
            logits = agent.model(input_ids=tokens).logits[0, len(prompt) - 1 : -1]  # [action, vocabulary]
            logprobs = logits.float().log_softmax(-1)
            plain.append(logprobs[range(len(action)), action].sum())

    error = (ours - torch.stack(plain)).abs().max().item()
    allowed = 0.01 if agent.model.dtype == torch.float32 else 0.5  # bfloat16 alone moves a log-prob by a few tenths
    return error <= allowed, f"scoring: within {error:.1e} of a plain pass for each action ({allowed} is allowed)"


def seeing(perception: Perception, folder: Path) -> Iterator[Finding]:
    pictures = [sketch.draw("desk", is_open=None, visible=things, held=None) for things in SHOWN]
    frames = [images.store(picture, folder) for picture in pictures]
    steps: list[dqa.Step] = [{"goal": "put a laptop in drawer", "views": [{"image": frame}]} for frame in frames]
    steps = perception.describe(steps)
    steps = dqa.refine(steps, perception.llm, perception.answer, perception.asking)
    views = [step["views"][0] for step in steps]
    for view, things in zip(views, SHOWN, strict=True):
        say(f"A desk with {' and '.join(things)}:\n  {view['description']}\n  {view['qa']}\n  {view['scene']}")

    states = [view["dqa"]["questions"] for view in views]
    asks_when_missing = bool(views[1]["qa"])
    passed = "malformed" not in states and asks_when_missing
    yield passed, f"questions: {', '.join(states)} (see dqa.ask_*)"

    merges = [view["dqa"]["merge"] for view in views]
    passed = "malformed" not in merges
    yield passed, f"merge: {', '.join(merges)} (see dqa.merge_*)"

    prompt = perception.asking.answer_prompt.format(question="Do you see a laptop?")
    there, gone = perception.answer(frames, [prompt, prompt], perception.asking.answer_tokens)
    passed = _denies(gone) and not _denies(there)
    yield passed, f"answers: {there.strip()!r} with a laptop, {gone.strip()!r} with none"


def _denies(answer: str) -> bool:
    return bool(re.search(r"\b(no|not)\b|n't", answer.lower()))


def main(run: Run | None = None) -> None:
    run = run or Run(__doc__)
    from agent import Agent  # only now, so that --help doesn't wait for torch

    cfg = Config(run.cfg | {"perception": "dqa", "cache": None})
    agent = Agent.load(cfg, None, trained=False)
    findings = [scoring(agent)]
    with tempfile.TemporaryDirectory() as folder:
        findings += seeing(agent.perception, Path(folder))

    for passed, text in findings:
        verdict = "ok" if passed else "FAILED"
        say(f"{verdict:7}{text}")
    failed = [text.partition(":")[0] for passed, text in findings if not passed]
    if failed:
        raise UserError(
            f"{' and '.join(failed)} failed. Try another model, or change its prompts (configs/prompts.yaml)."
        )
