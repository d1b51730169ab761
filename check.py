"""Check the environment and then the models of a config, before spending days on them. It exits with 1 on a fault.

Does the environment keep to the contract, and replay alike? Is the scoring exact, do the questions parse, and do the
answers depend on the picture?

    python check.py --env my_env.py:MyEnv --only env
    python check.py --preset paper --only models
"""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dqa
from core import images
from core.errors import UserError
from core.runs import cli, contract
from core.runs.config import Config
from core.runs.console import say
from core.runs.run import Run
from make_env import make_env
from worlds import sketch

__all__ = ["ACTIONS", "SHOWN", "Finding", "main", "problems", "scoring", "seeing", "walk"]

Finding = tuple[bool, str]  # whether it passed, and "NAME: what was found"
ACTIONS = ("go to cabinet 1", "go to cabinet 12", "take mug", "open fridge 1")
SHOWN = (["laptop", "book"], ["apple", "knife"])  # two desks, with a laptop and without
MAX_STEPS = 1000
ONLY = {"choices": ("env", "models")}


# The environment


def walk(env: Any, task: str, by_expert: bool) -> list[dict[str, Any]]:
    """Plays one episode, and returns what an agent met in it."""
    rng = random.Random(0)
    met = []
    seen = contract.observation(env.reset(task), before=None)
    for _ in range(MAX_STEPS):
        met.append({key: seen[key] for key in ("goal", "views", "candidates", "won")})
        if contract.is_over(seen):
            return met
        if not seen["candidates"]:
            raise contract.Breach("there are no candidates, but the episode is not won, lost or timed_out")
        action = env.expert() if by_expert else rng.choice(seen["candidates"])
        if action is None:
            return met
        if action not in seen["candidates"]:
            raise contract.Breach(f"expert() gave '{action}', which is not among the candidates")
        seen = contract.observation(env.step(action), before=seen)
    raise contract.Breach(f"an episode was still going after {MAX_STEPS} steps. Set timed_out at a step limit")


def problems(env: Any, other: Any) -> list[str]:
    """The first fault, if any, since it could cause the rest. `env` and `other` are two instances of one class."""
    try:
        tasks = contract.task_ids(env.tasks("train"))
        if not tasks:
            return ['tasks("train") is empty']
        if tasks != contract.task_ids(other.tasks("train")):
            return ["tasks() gives another order each time. Sort them"]
        first = walk(env, tasks[0], by_expert=False)
        if hasattr(env, "expert") and not any(walk(env, task, by_expert=True)[-1]["won"] for task in tasks[:3]):
            return ["the expert won none of the first three tasks"]
        if any(walk(each, tasks[0], by_expert=False) != first for each in (env, other)):
            return ["the same task and actions gave another episode, so runs can't resume. Seed it by the task"]
        contract.task_ids(env.tasks(getattr(env, "eval_split", "test")))
    except contract.Breach as breach:
        return [str(breach)]
    except Exception as error:
        return [f"it raised {type(error).__name__}: {error}"]
    return []


# The models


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


def seeing(perception: dqa.Perception, folder: Path) -> Iterator[Finding]:
    pictures = [sketch.draw("desk", is_open=None, visible=things, held=None) for things in SHOWN]
    frames = [images.store(picture, folder) for picture in pictures]
    steps: list[dqa.Step] = [{"goal": "put a laptop in drawer", "views": [{"image": frame}]} for frame in frames]
    steps = perception.describe(steps)
    steps = dqa.refine(steps, perception.llm, perception.answer, perception.asking, odds=perception.odds)
    views = [step["views"][0] for step in steps]
    for view, things in zip(views, SHOWN, strict=True):
        say(f"A desk with {' and '.join(things)}:\n  {view['description']}\n  {view['qa']}\n  {view['scene']}")

    states = [view["dqa"]["questions"] for view in views]
    asks_when_missing = bool(views[1]["qa"])
    passed = "malformed" not in states and asks_when_missing
    yield passed, f"questions: {', '.join(states)} (see dqa.ask_*)"

    merges = [view["dqa"]["merge"] for view in views]
    passed = not {"malformed", "contradicted"} & set(merges)
    yield passed, f"merge: {', '.join(merges)} (see dqa.merge_*)"

    prompts = [dqa.put("Do you see a laptop?", view, perception.asking) for view in views]
    there, gone = perception.answer(frames, prompts, perception.asking.answer_tokens)
    passed = _denies(gone) and not _denies(there)
    yield passed, f"answers: {there.strip()!r} with a laptop, {gone.strip()!r} with none"


def _denies(answer: str) -> bool:
    return bool(re.search(r"\b(no|not)\b|n't", answer.lower()))


def check_models(cfg: Config) -> None:
    from agent import Agent  # only now, so that checking an environment doesn't wait for torch

    agent = Agent.build(Config(cfg | {"perception": "dqa", "cache": None}), None, trained=False)
    findings = [scoring(agent)]
    with tempfile.TemporaryDirectory() as folder:
        findings += seeing(agent.perception, Path(folder))

    for passed, text in findings:
        say(f"{'ok' if passed else 'FAILED':7}{text}")
    if failed := [text.partition(":")[0] for passed, text in findings if not passed]:
        raise UserError(f"{' and '.join(failed)} failed. Try another model, or other prompts (configs/models.yaml).")


def main(run: Run | None = None) -> None:
    run = run or cli.parse(__doc__, ("--only", ONLY))
    cfg = run.cfg
    if run.args.only != "models":
        if faults := problems(make_env(cfg), make_env(cfg)):
            raise UserError(f"in {cfg.env}, {faults[0]}. docs/environments.md has the contract.")
        say(f"{cfg.env} conforms.")
    if run.args.only != "env":
        check_models(cfg)


if __name__ == "__main__":
    main()
