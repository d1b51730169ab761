"""The policy: an action's score is the summed log-prob of its tokens after the decision prompt (equation 5).

All of a step's candidates are scored in one forward pass. They hang off the prompt as a prefix
tree: a 4D mask lets each token see the prompt and its own ancestors, and position ids put it where
it would stand alone. This file needs only torch, and works with any causal LM of transformers:

    policy.score(model, tokenizer, "Goal: boil an egg\\nAction:", ["take egg", "open fridge"])
"""

import itertools
import os
import warnings
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Step = dict[str, Any]
Encoded = tuple[list[int], list[list[int]]]  # a prompt's tokens, and each action's

TERMINATOR = "\n"  # without one, "go to cabinet 1" would always beat "go to cabinet 12"
SPANS = ("sliding_window", "window_size", "attention_chunk_size", "max_position_embeddings")
_takes_trees: weakref.WeakKeyDictionary[Any, dict[Any, bool]] = weakref.WeakKeyDictionary()
_warned: weakref.WeakSet[Any] = weakref.WeakSet()


# The decision prompt


@dataclass(frozen=True)
class Prompt:
    """From the `policy` section of config.yaml, which explains each key."""

    template: str = "Goal: {goal}\n{history}Scene: {scene}\nAction:"
    history: int = 5
    memory: bool = False
    max_tokens: int = 1024
    done: int = 4

    def __call__(self, tokenizer: Any, step: Step, past: Sequence[Step]) -> str:
        """Reads only the goal, the scenes and the agent's own actions. The candidates are never shown."""
        lines = remembered(past, self.done) if self.memory else []
        for old in past[max(0, len(past) - self.history) :]:
            action = f"Action: {old['action']}{'' if old.get('worked', True) else ' (failed)'}\n"
            lines.append(action if self.memory else f"Scene: {scene_of(old)}\n{action}")
        scene, deeds = scene_of(step), Counter(old["action"] for old in past if is_deed(old))
        tally = ", ".join(f"{deed} x{n}" for deed, n in sorted(deeds.items())) or "nothing"
        while True:
            text = self.template.format(goal=step["goal"], history="".join(lines), scene=scene, tally=tally)
            if len(tokenizer(text)["input_ids"]) <= self.max_tokens or not (lines or scene):
                return text
            if lines:
                lines.pop(0)
            else:
                scene = scene[: len(scene) * 9 // 10]


def scene_of(step: Step) -> str:
    views = step["views"]
    if len(views) == 1:
        return views[0]["scene"]
    return " ".join(f"{view.get('name', 'view')}: {view['scene']}" for view in views if view["scene"])


def is_deed(step: Step) -> bool:
    """Whether its action did something worth remembering, as taking, putting and heating do."""
    return step.get("worked", True) and not step["action"].startswith(("go to ", "open ", "close "))


def remembered(past: Sequence[Step], limit: int = 4) -> list[str]:
    """Two short lines, such as "Visited: shelf 1 2, fridge 1" and "Done: take egg at shelf 2, cool egg at fridge 1"."""
    places, deeds = [], []
    for step in past:
        if (action := step["action"]).startswith("go to ") and step.get("worked", True):
            places.append(action.removeprefix("go to "))
        elif is_deed(step):
            deeds.append(f"{action} at {places[-1]}" if places and not action.endswith(places[-1]) else action)
    runs = itertools.groupby((place.partition(" ") for place in dict.fromkeys(places)), key=lambda parts: parts[0])
    visited = [" ".join([kind, *(rest for _, _, rest in run if rest)]) for kind, run in runs]
    done = [deed if (n := len(list(run))) == 1 else f"{deed} x{n}" for deed, run in itertools.groupby(deeds)][-limit:]
    return [f"{name}: {', '.join(items)}\n" for name, items in (("Visited", visited), ("Done", done)) if items]


def encode(tokenizer: Any, prompt: str, actions: Sequence[str]) -> Encoded:
    """Each action is tokenised together with the prompt, as the model would meet it, and split off after."""
    prompt = prompt.rstrip(" ")
    join = " " if prompt and not prompt[-1].isspace() else ""
    texts = [prompt] + [prompt + join + action.strip() + TERMINATOR for action in actions]
    alone, *rows = tokenizer(texts, add_special_tokens=False)["input_ids"]
    shared = len(os.path.commonprefix([alone, *rows]))
    bos = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
    wants_bos = not shared or tokenizer("a")["input_ids"][:1] == bos
    start = bos if wants_bos and alone[:1] != bos else []  # a chat template brings its own
    return start + alone[:shared], [row[shared:] for row in rows]


# The scorer


def score(model: Any, tokenizer: Any, prompt: str, actions: list[str]) -> Tensor:
    """One summed log-prob for each action, from text."""
    tokens, candidates = encode(tokenizer, prompt, actions)
    return action_logprobs(model, [tokens], [candidates])[0]


def action_logprobs(model: Any, prompts: list[list[int]], actions: list[list[list[int]]]) -> list[Tensor]:
    """For each prompt, one summed log-prob for each of its actions, in float32 and with gradients."""
    return scores_and_states(model, prompts, actions, states=False)[0] if prompts else []


def scores_and_states(
    model: Any, prompts: Sequence[list[int]], actions: Sequence[list[list[int]]], states: bool = True
) -> tuple[list[Tensor], Tensor]:
    """Also the last hidden state of each prompt, [prompts, width], for the value head."""
    if len(prompts) != len(actions) or not all(prompts) or not all(group and all(group) for group in actions):
        raise ValueError("give each prompt at least one token and one action, and each action at least one token")
    trees = [_tree(group) for group in actions]
    length = max(map(len, prompts)) + max(map(len, trees)) - 1
    config = model.config.get_text_config()
    span = min((n for name in SPANS if isinstance(n := getattr(config, name, None), int) and n > 0), default=length)
    if length <= span and _probe(model):
        return _in_one_pass(model, prompts, actions, trees, states)
    if model not in _warned:
        _warned.add(model)
        why = f"attends over only {span} tokens" if length > span else "ignores 4D masks or position ids"
        warnings.warn(f"{config.model_type} {why}: scoring one action at a time, exact but slower", stacklevel=3)
    return _row_by_row(model, prompts, actions, states)


def _tree(actions: list[list[int]]) -> dict[tuple[int, ...], int]:
    """Numbers every proper prefix of an action. The root, (), is the prompt's last token."""
    prefixes = dict.fromkeys(tuple(action[:n]) for action in actions for n in range(len(action)))
    return {prefix: i for i, prefix in enumerate(prefixes)}


def _in_one_pass(
    model: Any,
    prompts: Sequence[list[int]],
    actions: Sequence[list[list[int]]],
    trees: list[dict[tuple[int, ...], int]],
    states: bool,
) -> tuple[list[Tensor], Tensor]:
    """A row is [padding, prompt, tree, padding], with every root in one column so that logits are few."""
    root, nodes = max(map(len, prompts)) - 1, max(map(len, trees))
    tokens = torch.zeros(len(prompts), root + nodes, dtype=torch.long)
    positions = torch.zeros_like(tokens)
    sees = torch.eye(root + nodes, dtype=torch.bool).repeat(len(prompts), 1, 1)  # [rows, query, key]
    for row, (prompt, tree) in enumerate(zip(prompts, trees, strict=True)):
        start, end = root + 1 - len(prompt), root + len(tree)
        tokens[row, start:end] = torch.tensor(prompt + [prefix[-1] for prefix in tree if prefix])
        positions[row, start:end] = torch.tensor([*range(len(prompt) - 1), *(len(prompt) - 1 + len(p) for p in tree)])
        sees[row, start:end, start : root + 1] = torch.ones(end - start, len(prompt), dtype=torch.bool).tril()
        lineage = torch.tensor([(i, tree[prefix[:n]]) for prefix, i in tree.items() for n in range(len(prefix) + 1)])
        sees[row, root + lineage[:, 0], root + lineage[:, 1]] = True
    logits, hidden = _forward(model, tokens, nodes, states, sees, positions)

    scores = []
    for logprobs, group, tree in zip(logits.float().log_softmax(-1), actions, trees, strict=True):
        edges = [(tree[tuple(action[:n])], token) for action in group for n, token in enumerate(action)]
        node, token = torch.tensor(edges, device=logits.device).T
        pieces = logprobs[node, token].split([len(action) for action in group])
        scores.append(torch.nn.utils.rnn.pad_sequence(list(pieces)).sum(0))
    return scores, hidden


def _row_by_row(
    model: Any, prompts: Sequence[list[int]], actions: Sequence[list[list[int]]], states: bool
) -> tuple[list[Tensor], Tensor]:
    """No padding, mask or position ids, so it is right for every causal model."""
    scores, hiddens = [], []
    for prompt, group in zip(prompts, actions, strict=True):
        sums = []
        for action in group:
            logits, hidden = _forward(model, torch.tensor([prompt + action[:-1]]), len(action), states)
            sums.append(logits[0].float().log_softmax(-1)[range(len(action)), action].sum())
        scores.append(torch.stack(sums))
        hiddens.append(hidden)
    return scores, torch.cat(hiddens)


def _forward(
    model: Any, tokens: Tensor, last: int, states: bool, sees: Tensor | None = None, positions: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The logits of the `last` tokens, through the model's own head, and the hidden state of the first of them."""
    inputs = {"input_ids": tokens}
    if sees is not None and positions is not None:  # additive, because eager attention would add a boolean mask as is
        mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(~sees, torch.finfo(model.dtype).min)
        inputs |= {"attention_mask": mask[:, None], "position_ids": positions}
    inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
    output = model(**inputs, logits_to_keep=last, output_hidden_states=states, use_cache=False)
    return output.logits[:, -last:], output.hidden_states[-1][:, -last] if states else torch.empty(0)


def _probe(model: Any) -> bool:
    """Whether a tree is right for this model, found by trying once, so that there is no list to keep.

    A masked token must change nothing (convolutions and recurrence fail), positions must matter
    (ALiBi fails), and an explicit causal mask must be the model's own behaviour.
    """
    known, attention = _takes_trees.setdefault(model, {}), getattr(model.config, "_attn_implementation", None)
    if attention not in known:
        tokens = torch.tensor([[3, 4, 5, 6], [3, 4, 5, 6], [3, 4, 7, 6], [3, 4, 5, 6]])
        positions = torch.tensor([[0, 1, 2, 3], [0, 1, 2, 2], [0, 1, 2, 2], [0, 1, 2, 3]])
        sees = torch.ones(4, 4, 4, dtype=torch.bool).tril()
        sees[1:, 3, 2] = False
        modes = {module: module.training for module in model.modules()}
        try:
            with torch.no_grad():
                rows = [(tokens[i, None], 1, False, sees[i, None], positions[i, None]) for i in range(4)]
                causal, branch, other_sibling, moved = (_forward(model.eval(), *row)[0].float() for row in rows)
                plain = _forward(model, tokens[:1], 1, False)[0].float()
            noise = min(16 * torch.finfo(model.dtype).eps, 0.03) * plain.abs().max()
            leak, shift = (branch - other_sibling).abs().max(), (branch - moved).abs().max()
            known[attention] = bool(leak < shift / 100 and (causal - plain).abs().max() <= 4 * noise)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError):
            known[attention] = False
        finally:
            for module, training in modes.items():
                module.training = training
    return known[attention]


class ValueHead(torch.nn.Linear):
    """The value of a state, from the prompt's last hidden state. It is float32, and starts at zero."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.config.get_text_config().hidden_size, 1, device=model.device, dtype=torch.float32)
        torch.nn.init.zeros_(self.weight)
        torch.nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        # At unit length, one learning rate suits every model.
        return super().forward(torch.nn.functional.normalize(input.float(), dim=-1)).squeeze(-1)
