"""The one-pass scorer against a row per action, the prompt alone and lm-eval; 400 tokens and 30 actions.

The comparison with lm-eval needs `pip install ".[benchmarks]"`. Every side uses the same stock model.

    python -m benchmarks.scorer
"""

import importlib.util
import logging
from typing import Any

import torch
from torch import Tensor

import policy
from benchmarks.common import agree, hardware, timed, verdict
from core.models import loading
from core.runs import cli

PLACES = {"cabinet": 12, "countertop": 3, "drawer": 4, "fridge": 1, "microwave": 1, "shelf": 3, "sinkbasin": 1}
ACTIONS = [f"go to {place} {i + 1}" for place, count in PLACES.items() for i in range(count)]
ACTIONS += ["close cabinet 2", "put mug", "clean mug", "heat mug", "cool mug"]


def prompt_of(tokenizer: Any, length: int) -> str:
    text = "Goal: put a clean mug in shelf\n" + "".join(
        f"Scene: cup, fork. No mug.\nAction: {a}\n" for a in ACTIONS * 3
    )
    end = tokenizer("\nAction:", add_special_tokens=False)["input_ids"]
    return str(tokenizer.decode(tokenizer(text, add_special_tokens=False)["input_ids"][: length - len(end)] + end))


def rows(model: Any, prompt: list[int], actions: list[list[int]]) -> Tensor:
    """The usual way, done well: one batch with a row for each action, and logits only after the prompt."""
    longest = max(map(len, actions))
    tokens = torch.tensor([prompt + action + [0] * (longest - len(action)) for action in actions], device=model.device)
    logprobs = model(input_ids=tokens[:, :-1], logits_to_keep=longest, use_cache=False).logits.float().log_softmax(-1)
    return torch.stack([row[range(len(action)), action].sum() for row, action in zip(logprobs, actions, strict=True)])


@torch.no_grad()
def main() -> None:
    cfg = cli.parse(__doc__).cfg
    hardware()
    model, tokenizer = loading.load(loading.about(cfg.policy.name, "float32", cfg.device))
    text = prompt_of(tokenizer, 400)
    prompt, actions = policy.encode(tokenizer, text, ACTIONS)
    print(f"{len(prompt)} tokens, {len(actions)} actions")

    ours, scores = timed(lambda: policy.score(model, tokenizer, text, ACTIONS).cpu(), 6)
    tokens = torch.tensor([prompt], device=model.device)
    alone, _ = timed(lambda: model(input_ids=tokens, logits_to_keep=1, use_cache=False).logits.cpu(), 6)
    by_row, expected = timed(lambda: rows(model, prompt, actions).cpu(), 2)
    agree(torch.allclose(scores, expected, atol=1e-3), "the scores")
    print(f"ours {ours:.2f} s, the prompt alone {alone:.2f} s, a row per action {by_row:.2f} s")
    verdict("a row per action / ours", by_row / ours, at_least=20)
    verdict("ours / the prompt alone", ours / alone, at_most=1.5)

    if not importlib.util.find_spec("lm_eval"):
        return print('lm-eval is not installed, so that comparison is left out: pip install ".[benchmarks]"')
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    requests = [Instance("loglikelihood", {}, (text, f" {a}{policy.TERMINATOR}"), i) for i, a in enumerate(ACTIONS)]
    seconds = {}
    for size in (1, 4, 30):
        harness = HFLM(pretrained=model, tokenizer=tokenizer, batch_size=size)
        seconds[size], results = timed(lambda: harness.loglikelihood(requests, disable_tqdm=True))  # noqa: B023
        agree(torch.allclose(scores, torch.tensor([logprob for logprob, _ in results]), atol=1e-3), "the scores")
    print("lm-eval: " + ", ".join(f"{time:.2f} s at batch size {size}" for size, time in seconds.items()))
    verdict("lm-eval at its best / ours", min(seconds.values()) / ours, at_least=15)


if __name__ == "__main__":
    main()
