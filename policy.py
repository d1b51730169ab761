"""The policy (equation 5): an action's score is the summed log-prob of its tokens after the decision prompt.

In order: the scorer, LoRA, the prompt, and `Policy`, which joins the three. This file imports nothing of
ours, and works with any causal LM of transformers:

    policy.score(model, tokenizer, "Goal: boil an egg\\nAction:", ["take egg", "open fridge"])
"""

import itertools
import json
import os
import warnings
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import peft
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

__all__ = [
    "Choice",
    "Policy",
    "Prefixes",
    "Prompt",
    "ValueHead",
    "action_logprobs",
    "add_lora",
    "encode",
    "load_lora",
    "lora_parameters",
    "scene_of",
    "score",
    "scores_and_states",
    "stems",
    "with_weights",
]

Step = dict[str, Any]  # one moment of a game: its goal, views and candidates, and later its action
Tokens = list[int]
Encoded = tuple[Tokens, list[Tokens]]  # a prompt's tokens, and each action's
Tree = dict[tuple[int, ...], int]  # a node number for each proper prefix of an action

TERMINATOR = "\n"  # without one, "press 1" would always beat "press 12"
SPANS = ("sliding_window", "window_size", "attention_chunk_size", "max_position_embeddings")


# The scorer


def score(model: Any, tokenizer: Any, prompt: str, actions: list[str]) -> Tensor:
    """Equation 5 in logs, from text: the log-prob of each action's tokens after the prompt. [actions]"""
    prompt_tokens, action_tokens = encode(tokenizer, prompt, actions)
    return action_logprobs(model, [prompt_tokens], [action_tokens])[0]


def encode(tokenizer: Any, prompt: str, actions: Sequence[str]) -> Encoded:
    """Each action is tokenised together with the prompt, as the model would meet it, and split off after."""
    prompt = prompt.rstrip(" ")
    join = " " if prompt and not prompt[-1].isspace() else ""
    continued = [prompt + join + action.strip() + TERMINATOR for action in actions]
    alone, *rows = tokenizer([prompt, *continued], add_special_tokens=False)["input_ids"]
    shared = len(os.path.commonprefix([alone, *rows]))
    prompt_tokens = alone[:shared]

    bos = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
    wants_bos = not shared or tokenizer("a")["input_ids"][:1] == bos
    has_bos = alone[:1] == bos  # a chat template brings its own
    if wants_bos and not has_bos:
        prompt_tokens = bos + prompt_tokens
    return prompt_tokens, [row[shared:] for row in rows]


def stems(actions: list[Tokens], of_all: bool = False) -> list[Tokens]:
    """Actions that begin alike, or all of them, each up to the token that tells it from the others."""
    sharing = Counter(tuple(action[:n]) for action in actions for n in range(1, len(action)))
    cut = []
    for action in actions:
        shared = sum(sharing[tuple(action[:n])] > 1 for n in range(1, len(action)))
        cut.append(action[: shared + 1] if shared or of_all else action)
    return cut


def action_logprobs(model: Any, prompts: list[Tokens], actions: list[list[Tokens]]) -> list[Tensor]:
    """For each prompt, one summed log-prob for each of its actions, in float32 and with gradients."""
    if not prompts:
        return []
    scores, _ = scores_and_states(model, prompts, actions, states=False)
    return scores


def scores_and_states(
    model: Any,
    prompts: Sequence[Tokens],
    actions: Sequence[list[Tokens]],
    states: bool = True,
    prefixes: "Prefixes | None" = None,
) -> tuple[list[Tensor], Tensor]:
    """The same, and the last hidden state of each prompt, [prompts, width], for the value head."""
    has_actions = all(group and all(group) for group in actions)
    if len(prompts) != len(actions) or not all(prompts) or not has_actions:
        raise ValueError("give each prompt at least one token and one action, and each action at least one token")
    trees = [_tree(group) for group in actions]
    rows = _rows(prompts)
    nodes = max(sum(len(trees[member]) for member in row) for row in rows)
    if _takes_a_tree(model, max(map(len, prompts)) - 1 + nodes):
        return _in_one_pass(model, prompts, actions, trees, rows, states, prefixes)
    return _row_by_row(model, prompts, actions, states)


def _row_by_row(
    model: Any, prompts: Sequence[Tokens], actions: Sequence[list[Tokens]], states: bool
) -> tuple[list[Tensor], Tensor]:
    """Equation 5 as written, with a forward pass for each action. It is right for every causal model."""
    scores = []
    hiddens = []
    for prompt, group in zip(prompts, actions, strict=True):
        sums = []
        for action in group:
            tokens = torch.tensor([prompt + action[:-1]])
            logits, hidden = _forward(model, tokens, last=len(action), states=states)
            logprobs = logits[0].float().log_softmax(-1)  # [action tokens, vocabulary]
            sums.append(logprobs[range(len(action)), action].sum())  # the product over tokens, in logs
        scores.append(torch.stack(sums))
        hiddens.append(hidden[:, 0] if states else hidden)
    return scores, torch.cat(hiddens)


def _in_one_pass(
    model: Any,
    prompts: Sequence[Tokens],
    actions: Sequence[list[Tokens]],
    trees: list[Tree],
    rows: list[list[int]],
    states: bool,
    prefixes: "Prefixes | None",
) -> tuple[list[Tensor], Tensor]:
    """The same sums from a single pass, in which the actions hang off their prompt as a prefix tree.

    "take egg" and "take mug" become the nodes (take), (take egg) and (take mug), so "take" is read once.
    Prompts that extend one another share a row, whose trunk is the longest of them, and each has its own tree.
    A mask lets each token see its part of the trunk and its own ancestors, and position ids put it where it would
    stand alone. A row is [padding, trunk, trees, padding], with the trees in the last columns so that logits are few.
    """
    trunks = [prompts[row[0]][:-1] for row in rows]  # a prompt's last token is the root of its tree
    known, cache = prefixes.recall(trunks) if prefixes else ([0] * len(rows), None)  # tokens already read
    past = max(known)
    fork = max(len(trunk) - n for trunk, n in zip(trunks, known, strict=True))  # the column at which the trees begin
    nodes = max(sum(len(trees[member]) for member in row) for row in rows)

    tokens = torch.zeros(len(rows), fork + nodes, dtype=torch.long)  # [rows, columns]
    positions = torch.zeros_like(tokens)
    sees = torch.eye(past + fork + nodes, dtype=torch.bool)[past:].repeat(len(rows), 1, 1)  # [rows, query, key]
    trunk_keys = []
    roots = {}  # each prompt's row, and the number of its first node there
    for row, (members, trunk, n) in enumerate(zip(rows, trunks, known, strict=True)):
        start = fork - (len(trunk) - n)
        tokens[row, start:fork] = torch.tensor(trunk[n:])
        positions[row, start:fork] = torch.arange(n, len(trunk))
        keys = torch.cat([torch.arange(n), past + torch.arange(start, fork)])  # of the trunk's tokens, in order
        sees[row, start:fork, keys] = torch.ones(fork - start, len(trunk), dtype=torch.bool).tril(n)
        trunk_keys.append(keys)

        root = fork
        for member in members:
            *before, last = prompts[member]
            tree = trees[member]
            end = root + len(tree)
            tokens[row, root:end] = torch.tensor([prefix[-1] if prefix else last for prefix in tree])
            positions[row, root:end] = torch.tensor([len(before) + len(prefix) for prefix in tree])
            sees[row, root:end, keys[: len(before)]] = True
            lineage = [(tree[prefix], tree[prefix[:depth]]) for prefix in tree for depth in range(len(prefix) + 1)]
            node, ancestor = torch.tensor(lineage).T
            sees[row, root + node, past + root + ancestor] = True
            roots[member] = row, root - fork
            root = end

    logits, hidden = _forward(model, tokens, nodes, states, sees, positions, cache)
    logprobs = logits.float().log_softmax(-1)  # [rows, nodes, vocabulary]
    if prefixes and cache is not None and cache.layers:  # a model that takes no such cache reads all of each prompt
        prefixes.keep(trunks, trunk_keys, cache)

    # Each token of each action is an edge out of a node.
    places = [roots[member] for member in range(len(prompts))]
    edges = []
    for (row, root), group, tree in zip(places, actions, trees, strict=True):
        edges += [(row, root + tree[tuple(action[:n])], token) for action in group for n, token in enumerate(action)]
    by_edge = logprobs[torch.tensor(edges, device=logits.device).unbind(1)]
    by_action = by_edge.split([len(action) for group in actions for action in group])
    sums = pad_sequence(list(by_action)).sum(0)  # [all actions]
    scores = list(sums.split([len(group) for group in actions]))
    return scores, torch.stack([hidden[place] for place in places]) if states else hidden


def _rows(prompts: Sequence[Tokens]) -> list[list[int]]:
    """The prompts' numbers, in groups whose first begins with each of the others."""
    rows: list[list[int]] = []
    for member, prompt in sorted(enumerate(prompts), key=lambda pair: -len(pair[1])):
        for row in rows:
            if prompts[row[0]][: len(prompt)] == prompt:
                row.append(member)
                break
        else:
            rows.append([member])
    return rows


def _tree(actions: list[Tokens]) -> Tree:
    """The root, (), is the prompt's last token."""
    prefixes = dict.fromkeys(tuple(action[:n]) for action in actions for n in range(len(action)))
    return {prefix: number for number, prefix in enumerate(prefixes)}


def _forward(
    model: Any,
    tokens: Tensor,
    last: int,
    states: bool,
    sees: Tensor | None = None,
    positions: Tensor | None = None,
    cache: Any = None,
) -> tuple[Tensor, Tensor]:
    """The logits of the `last` tokens, through the model's own head, and if asked their hidden states."""
    inputs = {"input_ids": tokens}
    if sees is not None and positions is not None:
        # Additive, because eager attention would add a boolean mask as it is.
        mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(~sees, torch.finfo(model.dtype).min)
        inputs["attention_mask"] = mask[:, None]  # [rows, 1, query, key]
        inputs["position_ids"] = positions
    inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
    caching = {"use_cache": False} if cache is None else {"use_cache": True, "cache": cache}
    output = model(**inputs, **caching, logits_to_keep=last, output_hidden_states=states)
    hidden = output.hidden_states[-1][:, -last:] if states else torch.empty(0)  # [rows, last, width]
    return output.logits[:, -last:], hidden


# LoRA


def add_lora(
    model: Any, rank: int = 8, alpha: int = 16, targets: Sequence[str] | str = "all-linear", **options: Any
) -> Any:
    """`model` with a new adapter, which changes nothing until it is trained. `options` go to peft."""
    model.use_kernels = False  # it trains in eval mode, for which the hub's kernels need give no gradient
    options = options or {"task_type": "CAUSAL_LM"}
    lora = peft.LoraConfig(r=rank, lora_alpha=alpha, target_modules=targets, **options)  # type: ignore[arg-type]
    return peft.get_peft_model(model, lora).eval()  # dropout would move PPO's first ratio off 1


def load_lora(model: Any, folder: str | Path, trainable: bool = True) -> Any:
    """`model` with the adapter that `save_pretrained` wrote in `folder`."""
    model.use_kernels = False
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Found missing adapter keys")  # peft would go on without them
        return peft.PeftModel.from_pretrained(model, folder, is_trainable=trainable).eval()


def lora_parameters(model: Any) -> list[Tensor]:
    """All that training changes."""
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


@contextmanager
def with_weights(model: Any, weights: Sequence[Tensor]) -> Iterator[None]:
    """Within it, the adapter has these weights in place of its own."""
    parameters = lora_parameters(model)
    own = [parameter.data for parameter in parameters]
    for parameter, weight in zip(parameters, weights, strict=True):
        parameter.data = weight
    try:
        yield
    finally:
        for parameter, weight in zip(parameters, own, strict=True):
            parameter.data = weight


# The decision prompt


@dataclass(frozen=True)
class Prompt:
    """What equation 5 conditions on: the goal g, the history H and the scene d_f. The candidates are never shown."""

    template: str = "Goal: {goal}\n{history}Scene: {scene}\nAction:"  # it may also have {tally}
    history: int = 5  # past steps that are shown
    memory: bool = False  # not in the paper: list places visited and things done, in place of those steps' scenes
    max_tokens: int = 1024  # a longer prompt loses its oldest history. The goal and the scene stay whole
    done: int = 4  # things done that the memory lists
    travel: str = "go to "  # the environment's words: an action that begins so leads to the place that it names,
    minor: Sequence[str] = ("open ", "close ")  # and one that begins so is not worth remembering
    back: str = ""  # not in the paper: words for `travel` to a place already visited, in place of listing those
    past: str = "Scene: {scene}\nAction: {action}\n"  # a past step, when there is no `memory`
    view: str = ""  # how each view is written, from its {name} and {scene}; by default, as `scene_of` does
    failed: str = " (failed)"  # not in the paper: it follows a past action that had no effect
    retry: str = ""  # not in the paper: a word before each candidate that has failed, or would go round a loop
    here: str = ""  # not in the paper: words that join each deed among the candidates to the kind of place it is at

    def __call__(self, tokenizer: Any, step: Step, past: Sequence[Step]) -> str:
        lines = self.remembered(past) if self.memory else []
        for old in past[max(0, len(past) - self.history) :]:
            action = old["action"] if old.get("worked", True) else old["action"] + self.failed
            if self.memory:
                lines.append(f"Action: {action}\n")
            else:
                lines.append(self.past.format(scene=self.scene(old), action=action))

        slots = {"goal": step["goal"], "scene": self.scene(step), "tally": self.tally(past)}
        while True:
            text = self.filled(tokenizer, history="".join(lines), **slots)
            if not lines or len(tokenizer(text)["input_ids"]) <= self.max_tokens:
                return text
            warnings.warn(f"prompts over max_tokens={self.max_tokens} lose their oldest history", stacklevel=1)
            lines.pop(0)

    def filled(self, tokenizer: Any, **slots: str) -> str:
        """A control token in a slot is broken by a zero-width space, unless the goal is the whole prompt: a chat."""
        for token in tokenizer.added_tokens_decoder.values() if self.template != "{goal}" else ():
            if token.special:
                broken = f"{token.content[0]}\u200b{token.content[1:]}"
                slots = {name: text.replace(token.content, broken) for name, text in slots.items()}
        return self.template.format(**slots)

    def scene(self, step: Step) -> str:
        if not self.view:
            return scene_of(step)
        views = [self.view.format(name=view.get("name", "view"), scene=view["scene"]) for view in step["views"]]
        return " ".join(view.strip() for view in views)

    def returns(self, past: Sequence[Step]) -> frozenset[str]:
        """The actions that would lead back to a place, if those are worded otherwise."""
        return frozenset(step["action"] for step in past if self.back and self.is_travel(step))

    def retries(self, past: Sequence[Step]) -> frozenset[str]:
        """The actions that it has tried from this place, with nothing new done since, if those are worded otherwise."""
        place = ""
        done = set()
        tried = []
        for step in past if self.retry else ():
            tried.append((place, step["action"]))
            if self.is_travel(step):
                place = step["action"]
            elif step.get("worked", True) and tried[-1] not in done:
                done.add(tried[-1])
                tried = []
        return frozenset(action for where, action in tried if where == place)

    def place(self, past: Sequence[Step]) -> str:
        """The kind of place that it is at, if the candidates say so: "shelf", after "go to shelf 2"."""
        places = [step["action"].removeprefix(self.travel) for step in past if self.here and self.is_travel(step)]
        return places[-1].partition(" ")[0] if places else ""

    def worded(self, choice: "Choice") -> list[str]:
        """The candidates as they are scored.

        A small model learns to shun one word far sooner than to read a list. And it can copy the goal's "shelf" into
        "put mug at shelf", where it would otherwise have to compare the goal with where it is.
        """
        texts = []
        for action in choice.candidates:
            text = action
            if action in choice.returns:
                text = self.back + action.removeprefix(self.travel)
            elif choice.place not in action and not action.startswith((self.travel, *self.minor)):
                text = action + self.here + choice.place
            texts.append(self.retry + text if action in choice.retries else text)
        return texts

    def is_travel(self, step: Step) -> bool:
        return bool(self.travel) and step.get("worked", True) and step["action"].startswith(self.travel)

    def is_deed(self, step: Step) -> bool:
        """Whether its action did something worth remembering."""
        is_minor = step["action"].startswith(tuple(self.minor))
        return step.get("worked", True) and not is_minor and not self.is_travel(step)

    def tally(self, past: Sequence[Step]) -> str:
        """How often each thing was done: "knock x2, ring x1"."""
        counts = Counter(step["action"] for step in past if self.is_deed(step))
        return ", ".join(f"{deed} x{count}" for deed, count in sorted(counts.items())) or "nothing"

    def remembered(self, past: Sequence[Step]) -> list[str]:
        """Up to two short lines: "Visited: door 1 2, gate 1" and "Done: knock at door 2 x2, ring at gate 1"."""
        places = []
        deeds = []
        for step in past:
            action = step["action"]
            if self.is_travel(step):
                places.append(action.removeprefix(self.travel))
            elif self.is_deed(step):
                needs_place = places and not action.endswith(places[-1])
                deeds.append(f"{action} at {places[-1]}" if needs_place else action)

        visited = []
        for kind, run in itertools.groupby(dict.fromkeys(places), key=lambda place: place.partition(" ")[0]):
            numbers = [place.partition(" ")[2] for place in run]
            visited.append(" ".join([kind, *filter(None, numbers)]))

        done = []
        for deed, run in itertools.groupby(deeds):
            times = len(list(run))
            done.append(deed if times == 1 else f"{deed} x{times}")

        lists = {"Visited": [] if self.back else visited, "Done": done[-self.done :]}
        return [f"{name}: {', '.join(items)}\n" for name, items in lists.items() if items]


def scene_of(step: Step) -> str:
    views = step["views"]
    if len(views) == 1:
        return views[0]["scene"]
    return " ".join(f"{view.get('name', 'view')}: {view['scene']}" for view in views if view["scene"])


# The three together


@dataclass(frozen=True)
class Choice:
    """A choice to be made: all that the policy is given for one decision. Equal choices get equal scores."""

    prompt: str
    candidates: tuple[str, ...]
    frames: tuple[str, ...] = ()  # only the paper's monolithic baseline gets any
    returns: frozenset[str] = frozenset()  # actions that lead back to a place already visited
    retries: frozenset[str] = frozenset()  # and those that it has tried here in vain
    place: str = ""  # the kind of place that it is at


class Policy:
    """pi_theta: a model under LoRA that chooses among candidates.

    Equation 5 gives a probability among all texts. Here it is renormalised over the candidates, as the softmax
    of their scores, so that one can be sampled. With `scoring="sum"` a score is the log of equation 5. That
    favours short actions so much that a new adapter never tries the others. The others are not in the paper.
    "stems" cuts actions that begin alike where they part, which spares the model most of the candidates' tokens.
    "initials" also cuts the rest to their first token, which suits a few fixed actions.
    "relative" is what the adapter adds to the sum, per token, so a new adapter starts uniform.

    `batch` is how many choices share a forward pass.
    """

    def __init__(
        self, model: Any, tokenizer: Any, prompt: Prompt | None = None, scoring: str = "sum", batch: int = 1
    ) -> None:
        if scoring not in ("sum", "stems", "initials", "relative"):
            raise ValueError(f"scoring is '{scoring}'. Use sum, stems, initials or relative")
        self.model = model
        self.tokenizer = tokenizer
        self.prompt = prompt or Prompt()
        self.scoring = scoring
        self.batch = batch
        self.prefixes: Prefixes | None = None  # only for as long as the weights stand still
        self._frozen: dict[Choice, Tensor] = {}

    def save(self, folder: str | Path, **card: Any) -> None:
        """A standard peft adapter, and a prism.json with what peft leaves out: the scoring and the prompt."""
        if not isinstance(self.model, peft.PeftModel):
            raise ValueError("this model has no adapter of its own to save. Train one: see add_lora")
        vars(self.model)["create_or_update_model_card"] = lambda _: None  # peft would leave a blank form, README.md
        self.model.save_pretrained(str(folder), save_embedding_layers=getattr(self.model, "carries_embeddings", False))

        own = {
            "name": self.model.active_peft_config.base_model_name_or_path,
            "scoring": self.scoring,
            **asdict(self.prompt),
        }
        own["prompt"] = own.pop("template")
        own["dtype"] = "bfloat16" if self.model.dtype == torch.bfloat16 else "float32"
        card = {"format": 1, "settings": {f"policy.{key}": value for key, value in own.items()}} | card
        Path(folder, "prism.json").write_text(json.dumps(card, indent=2) + "\n")

    @staticmethod
    def load(folder: str | Path, device: str = "cpu") -> "Policy":
        """What `save` or a trainer wrote in `folder`, or under that hub id. It can be trained further."""
        if not Path(folder).is_dir():
            folder = huggingface_hub.snapshot_download(str(folder), allow_patterns=["adapter_*", "prism.json"])
        settings = json.loads(Path(folder, "prism.json").read_bytes())["settings"]
        own = {key.removeprefix("policy."): value for key, value in settings.items() if key.startswith("policy.")}
        prompt = Prompt(own["prompt"], **{key: own[key] for key in asdict(Prompt()) if key in own})

        revision = peft.PeftConfig.from_pretrained(str(folder)).revision
        dtype = "bfloat16" if own["dtype"] == "bfloat16" else "float32"
        options = {"revision": revision, "dtype": dtype, "device_map": device, "output_loading_info": True}
        models: Any = transformers.AutoModelForCausalLM
        model, report = models.from_pretrained(own["name"], **options)
        if report["missing_keys"]:
            raise ValueError(f"{own['name']} lacks some of its weights, such as {min(report['missing_keys'])}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(own["name"], revision=revision)
        return Policy(load_lora(model, folder), tokenizer, prompt, own.get("scoring", "sum"))

    def perceive(self, steps: Sequence[Step]) -> list[Step]:
        """Give each view its `scene`. Here views are text already; PRISM's agent runs equations 1 to 4 instead."""
        return [
            step | {"views": [{"scene": view.get("description")} | view for view in step["views"]]} for step in steps
        ]

    def choice(self, step: Step, past: Sequence[Step]) -> Choice:
        if step.get("markov"):  # the environment says that only the present matters
            past = []
        candidates = step["candidates"] or ["wait"]  # a final state has none, but may be asked for its value
        return Choice(
            self.prompt(self.tokenizer, step, past),
            tuple(candidates),
            returns=self.prompt.returns(past),
            retries=self.prompt.retries(past),
            place=self.prompt.place(past),
        )

    def scores(self, choices: Sequence[Choice], states: bool = False) -> tuple[list[Tensor], Tensor]:
        """For each choice its candidates' scores and, if asked, each prompt's last hidden state, [choices, width]."""
        if self.scoring != "relative":
            return self.summed_logprobs(choices, states)
        frozen = self._frozen_logprobs(choices)
        adapted, hidden = self.summed_logprobs(choices, states)
        scores = []
        for choice, ours, theirs in zip(choices, adapted, frozen, strict=True):
            _, actions = encode(self.tokenizer, choice.prompt, self.prompt.worded(choice))
            lengths = ours.new_tensor([len(action) for action in actions])
            scores.append((ours - theirs) / lengths)
        return scores, hidden

    def summed_logprobs(self, choices: Sequence[Choice], states: bool) -> tuple[list[Tensor], Tensor]:
        encoded = [encode(self.tokenizer, choice.prompt, self.prompt.worded(choice)) for choice in choices]
        prompts = [prompt for prompt, _ in encoded]
        actions = [group for _, group in encoded]
        if self.scoring in ("stems", "initials"):
            actions = [stems(group, of_all=self.scoring == "initials") for group in actions]
        return scores_and_states(self.model, prompts, actions, states, self.prefixes)

    @contextmanager
    def remembering(self, prefixes: "Prefixes | None") -> Iterator[None]:
        """Within it, what one prompt has read is not read again for the next. The weights must not change."""
        outer = self.prefixes
        self.prefixes = prefixes
        try:
            yield
        finally:
            self.prefixes = outer

    def _frozen_logprobs(self, choices: Sequence[Choice]) -> list[Tensor]:
        """Those of the model with its adapter off. They never change, so some thousands are kept."""
        if len(self._frozen) > 8192:
            self._frozen.clear()
        if new := [choice for choice in choices if choice not in self._frozen]:
            with torch.no_grad(), self.model.disable_adapter(), self.remembering(None):
                logprobs, _ = self.summed_logprobs(new, states=False)
            self._frozen.update(zip(new, logprobs, strict=True))
        return [self._frozen[choice] for choice in choices]


class ValueHead(torch.nn.Linear):
    """The critic, V(d_f, H, g): linear in the prompt's last hidden state. It is float32, and starts at zero."""

    def __init__(self, model: Any) -> None:
        width = model.config.get_text_config().hidden_size
        super().__init__(width, 1, device=model.device, dtype=torch.float32)
        torch.nn.init.zeros_(self.weight)
        torch.nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        unit = torch.nn.functional.normalize(input.float(), dim=-1)  # so that one learning rate suits every model
        return super().forward(unit).squeeze(-1)  # [states]


# The KV cache of a rollout, and whether a model can take a tree. None of this is the method.


class Prefixes:
    """The keys and values of the last few prompts. One that begins like any of them is read from where it differs."""

    def __init__(self, size: int) -> None:
        """`size` is the number of games that are played at once. Each round of them may come in any order."""
        self.kept: deque[tuple[Tokens, list[tuple[Tensor, Tensor]]]] = deque(maxlen=2 * size)

    def recall(self, trunks: list[Tokens]) -> tuple[list[int], Any]:
        """How many tokens of each trunk are known, and a cache with a row of those for each, padded on the right."""
        cache = transformers.DynamicCache()
        if not self.kept:
            return [0] * len(trunks), cache
        known = []
        rows = []
        for trunk in trunks:
            shared = [len(os.path.commonprefix([trunk, tokens])) for tokens, _ in self.kept]
            n = max(shared)
            _, layers = self.kept[shared.index(n)]
            known.append(n)
            rows.append([(keys[:n], values[:n]) for keys, values in layers])  # each [tokens, heads, width]
        for number, layer in enumerate(zip(*rows, strict=True)):
            keys, values = (pad_sequence(list(each)).permute(1, 2, 0, 3) for each in zip(*layer, strict=True))
            cache.update(keys, values, number)  # [rows, heads, tokens, width]
        return known, cache

    def keep(self, trunks: list[Tokens], columns: list[Tensor], cache: Any) -> None:
        """`columns` says where in its row of the cache each trunk lies."""
        for row, (trunk, where) in enumerate(zip(trunks, columns, strict=True)):
            layers = [(layer.keys[row].transpose(0, 1), layer.values[row].transpose(0, 1)) for layer in cache.layers]
            self.kept.append((trunk, [(keys[where], values[where]) for keys, values in layers]))


_probed: weakref.WeakKeyDictionary[Any, dict[Any, bool]] = weakref.WeakKeyDictionary()
_warned: weakref.WeakSet[Any] = weakref.WeakSet()


def _takes_a_tree(model: Any, length: int) -> bool:
    """If not, it says why, once."""
    config = model.config.get_text_config()
    limits = [getattr(config, name, None) for name in SPANS]
    span = min((limit for limit in limits if isinstance(limit, int) and limit > 0), default=length)
    if length <= span and _probe(model):
        return True
    if model not in _warned:
        _warned.add(model)
        why = f"attends over only {span} tokens" if length > span else "ignores 4D masks or position ids"
        warnings.warn(f"{config.model_type} {why}: scoring one action at a time, exact but slower", stacklevel=4)
    return False


def _probe(model: Any) -> bool:
    """Found by trying once for each kind of attention, so that there is no list of architectures to keep."""
    known = _probed.setdefault(model, {})
    attention = getattr(model.config, "_attn_implementation", None)
    if attention not in known:
        modes = {module: module.training for module in model.modules()}
        try:
            known[attention] = _heeds_masks_and_positions(model.eval())
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError):
            known[attention] = False
        finally:
            for module, training in modes.items():
                module.training = training
    return known[attention]


@torch.no_grad()
def _heeds_masks_and_positions(model: Any) -> bool:
    def logits(tokens: Tokens, positions: Tokens, sees: Tensor | None) -> Tensor:
        last, _ = _forward(model, torch.tensor([tokens]), 1, False, sees, torch.tensor([positions]))
        return last.float()

    chain = torch.ones(1, 4, 4, dtype=torch.bool).tril()
    fork = chain.clone()
    fork[0, 3, 2] = False  # the last two tokens are siblings
    plain = logits([3, 4, 5, 6], [0, 1, 2, 3], None)
    causal = logits([3, 4, 5, 6], [0, 1, 2, 3], chain)
    branch = logits([3, 4, 5, 6], [0, 1, 2, 2], fork)
    other_sibling = logits([3, 4, 7, 6], [0, 1, 2, 2], fork)
    moved = logits([3, 4, 5, 6], [0, 1, 2, 3], fork)

    leak = (branch - other_sibling).abs().max()  # a masked token must change nothing: convolutions and recurrence fail
    shift = (branch - moved).abs().max()  # positions must matter: ALiBi fails
    drift = (causal - plain).abs().max()  # an explicit causal mask must be the model's own behaviour
    rounding = min(max(64 * torch.finfo(model.dtype).eps, 1e-3), 0.12)  # a mask may choose another attention kernel
    return bool(leak < shift / 100 and drift <= rounding * plain.abs().max())
