import copy
import subprocess
import sys
import warnings

import peft
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from support import DEVICE

import policy
from benchmarks import toys
from core import ROOT
from core.models import devices, packed

SMALL = toys.TINY_TEXT | {"vocab_size": 50, "pad_token_id": 0}
TREE = {
    "llama": hf.LlamaConfig(**SMALL),
    "qwen3": hf.Qwen3Config(**SMALL, head_dim=8),
    "gpt2": hf.GPT2Config(vocab_size=50, n_embd=32, n_layer=2, n_head=4, initializer_range=0.2),
    "mistral, wide window": hf.MistralConfig(**SMALL, sliding_window=64),
    "gemma2, soft-capped": hf.Gemma2Config(**SMALL, head_dim=8, final_logit_softcapping=1.0, sliding_window=64),
    "granite, scaled logits": hf.GraniteConfig(**SMALL, logits_scaling=3.0),
    "mixtral": hf.MixtralConfig(**SMALL, num_local_experts=4),
}
ROWS = {
    "mistral, narrow window": hf.MistralConfig(**SMALL, sliding_window=4),
    "gemma2, narrow window": hf.Gemma2Config(**SMALL, head_dim=8, sliding_window=4),
    "lfm2": hf.Lfm2Config(**SMALL, layer_types=["conv", "full_attention"]),
    "mamba": hf.MambaConfig(vocab_size=50, hidden_size=32, num_hidden_layers=2, initializer_range=0.2),
    "bloom": hf.BloomConfig(vocab_size=50, hidden_size=32, n_layer=2, n_head=4, initializer_range=0.2),
    "mpt": hf.MptConfig(vocab_size=50, d_model=32, n_layers=2, n_heads=4, initializer_range=0.2),
}
PROMPTS = [[1, 9, 8, 7, 6, 5, 4, 3, 11], [1, 20, 21], [1, 9, 8, 7]]  # the first extends the last
ACTIONS = [[[5, 6, 2], [5, 6, 7, 2], [5, 8, 2], [9], [5, 6, 2], [5, 6]], [[30, 31, 32, 33, 2], [2]], [[6, 5], [4]]]


def one_at_a_time(model, prompt, actions):
    scores = []
    for action in actions:
        logprobs = (
            model(input_ids=torch.tensor([prompt + action], device=model.device)).logits[0].float().log_softmax(-1)
        )
        scores.append(sum(logprobs[len(prompt) - 1 + i, token] for i, token in enumerate(action)))
    return torch.stack(scores)


def build(config, **options):
    torch.manual_seed(0)
    return hf.AutoModelForCausalLM.from_config(copy.deepcopy(config), **options).to(DEVICE).eval()


def with_lora(model):
    return peft.get_peft_model(
        model, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    ).eval()


def gradient(model, scores):
    loss = sum((s * torch.arange(1, len(s) + 1, device=s.device)).sum() for s in scores)
    parts = torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad], allow_unused=True)
    return torch.cat([part.flatten() for part in parts if part is not None])


def assert_exact(model):
    ours = policy.action_logprobs(model, PROMPTS, ACTIONS)
    expected = [one_at_a_time(model, *pair) for pair in zip(PROMPTS, ACTIONS, strict=True)]
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-5)
    ours, expected = gradient(model, ours), gradient(model, expected)
    assert (ours - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("attention", ["eager", None])  # the default is sdpa, where the model has it
@pytest.mark.parametrize("name", TREE)
def test_one_pass_gives_the_values_and_gradients_of_one_action_at_a_time(name, attention):
    model = build(TREE[name], attn_implementation=attention)
    assert_exact(model)
    calls = []
    model.register_forward_hook(lambda *_: calls.append(1))
    policy.action_logprobs(model, PROMPTS, ACTIONS)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ROWS)
def test_where_a_tree_is_wrong_an_exact_path_takes_over_and_says_so_once(name):
    model = build(ROWS[name])
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert_exact(model)
        policy.action_logprobs(model, PROMPTS, ACTIONS)
    assert sum("one action at a time" in str(warning.message) for warning in said) == 1


@pytest.mark.parametrize("checkpointing", [False, True])
def test_lora_is_scored_exactly(checkpointing):
    model = with_lora(build(TREE["llama"]))
    if checkpointing:
        model.activation_checkpointing_enable()
        model.train()
    assert_exact(model)
    assert model.training == checkpointing


@pytest.mark.filterwarnings("ignore:.*one action at a time")
@pytest.mark.parametrize(("name", "tree"), [("llama", True), ("lfm2", False), ("mpt", False)])
def test_bfloat16_does_not_fool_the_choice_of_path(name, tree):
    model = build((TREE | ROWS)[name], dtype=torch.bfloat16)
    assert policy._probe(model) == tree
    assert policy.action_logprobs(model, PROMPTS, ACTIONS)[0].dtype == torch.float32


@pytest.mark.parametrize(("bfloat16", "error"), [(False, 1e-4), (True, 0.03)])
def test_packed_weights_keep_the_scores_and_gradients(bfloat16, error, monkeypatch):
    if bfloat16 and not devices.cpu_has_bfloat16():
        pytest.skip("this CPU has no bfloat16")
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: bfloat16)
    model = with_lora(build(TREE["llama"]).bfloat16().float().cpu())
    scores = policy.action_logprobs(model, PROMPTS, ACTIONS)
    expected = gradient(model, scores)
    if not packed.is_possible(model.device):
        pytest.skip("weights are packed only on x86")
    with model.disable_adapter():
        frozen = policy.action_logprobs(model, PROMPTS, ACTIONS)
    packed.pack(model, trained=True)
    assert sum(isinstance(module, packed.PackedLora) for module in model.modules()) == 4
    with model.disable_adapter():
        torch.testing.assert_close(policy.action_logprobs(model, PROMPTS, ACTIONS), frozen, atol=error, rtol=error / 10)
    after = policy.action_logprobs(model, PROMPTS, ACTIONS)
    torch.testing.assert_close(after, scores, atol=error, rtol=error / 10)
    assert (gradient(model, after) - expected).norm() < error * expected.norm()


def test_another_attention_kernel_under_a_mask_does_not_fool_the_choice_of_path(monkeypatch):
    attend = torch.nn.functional.scaled_dot_product_attention

    def rounding_otherwise(*tensors, attn_mask=None, **options):
        return attend(*tensors, attn_mask=attn_mask, **options) * (1 if attn_mask is None else 1 + 1e-4)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", rounding_otherwise)
    assert policy._probe(build(TREE["llama"]))


LLAMA = build(TREE["llama"])
tokens = st.lists(st.integers(0, 3), min_size=1, max_size=5)


@given(st.lists(st.tuples(tokens, st.lists(tokens, min_size=1, max_size=6)), min_size=1, max_size=3))
@torch.no_grad()
def test_any_batch_of_trees_is_scored_exactly(batch):
    prompts, actions = map(list, zip(*batch, strict=True))
    scores, states = policy.scores_and_states(LLAMA, prompts, actions)
    torch.testing.assert_close(scores, [one_at_a_time(LLAMA, *pair) for pair in batch], atol=1e-4, rtol=1e-5)
    expected = [LLAMA.model(torch.tensor([prompt], device=DEVICE)).last_hidden_state[0, -1] for prompt in prompts]
    torch.testing.assert_close(states, torch.stack(expected), atol=1e-4, rtol=1e-4)


short = st.lists(st.integers(0, 1), min_size=1, max_size=7)  # so that many begin alike


@given(
    st.lists(st.lists(st.tuples(short, st.lists(tokens, min_size=1, max_size=3)), min_size=1, max_size=4), max_size=4)
)
@torch.no_grad()
def test_batches_are_scored_exactly_whatever_was_read_before(batches):
    prefixes = policy.Prefixes(3)
    for batch in batches:
        prompts, actions = map(list, zip(*batch, strict=True))
        scores, states = policy.scores_and_states(LLAMA, prompts, actions, prefixes=prefixes)
        torch.testing.assert_close(
            (scores, states), policy._row_by_row(LLAMA, prompts, actions, True), atol=1e-4, rtol=1e-4
        )


def widths(model):
    """Grows by the shape of each forward pass's tokens."""
    shapes = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: shapes.append(tuple(inputs[0].shape)))
    return shapes


@pytest.mark.parametrize("attention", ["eager", None])
@pytest.mark.parametrize("name", TREE)
@torch.no_grad()
def test_prompts_that_extend_one_another_are_read_once(name, attention):
    model = build(TREE[name], attn_implementation=attention)
    prompts = [list(range(1, end)) for end in (11, 21, 31)]
    actions = [[[40, 41], [42]]] * 3  # two nodes
    expected = [one_at_a_time(model, *pair) for pair in zip(prompts, actions, strict=True)]
    policy._probe(model)
    shapes = widths(model)

    together = policy.action_logprobs(model, prompts, actions)
    prefixes = policy.Prefixes(1)
    in_turn = [policy.scores_and_states(model, [prompt], actions[:1], False, prefixes)[0][0] for prompt in prompts]
    torch.testing.assert_close([together, in_turn], [expected, expected], atol=1e-4, rtol=1e-5)
    assert shapes == [(1, 29 + 6), (1, 9 + 2), (1, 10 + 2), (1, 10 + 2)]


@torch.no_grad()
def test_what_the_adapter_has_read_is_not_taken_for_what_the_frozen_model_would():
    torch.manual_seed(0)
    model, tokenizer = toys.mistral()
    model = with_lora(model)
    choices = [policy.Choice(prompt, ("go", "wait")) for prompt in ("go to shelf", "go to shelf a mug Action:")]
    expected, _ = policy.Policy(model, tokenizer, scoring="relative").scores(choices)
    actor = policy.Policy(model, tokenizer, scoring="relative")
    with actor.remembering(policy.Prefixes(2)):
        torch.testing.assert_close([actor.scores([choice])[0][0] for choice in choices], expected, atol=1e-4, rtol=0)
    assert actor.prefixes is None


@pytest.mark.parametrize(
    ("prompts", "actions"), [([[]], [[[1]]]), ([[1]], [[]]), ([[1]], [[[]]]), ([[1], [2]], [[[1]]])]
)
def test_nothing_to_score_is_refused(prompts, actions):
    with pytest.raises(ValueError, match="at least one token"):
        policy.action_logprobs(LLAMA, prompts, actions)


@pytest.mark.parametrize("prompt", ["Action:", "Action: ", "Action:\n", "a (b"])
def test_actions_are_tokenised_as_they_would_be_after_the_prompt(prompt):
    tokenizer = hf.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    actions = ["go to cabinet 1", "go to cabinet 12"]
    head, (short, long) = policy.encode(tokenizer, prompt, actions)
    join = "" if prompt[-1].isspace() else " "
    assert [head + short, head + long] == [tokenizer(f"{prompt}{join}{action}\n")["input_ids"] for action in actions]
    assert long[: len(short)] != short


def test_bos_comes_once_where_the_tokenizer_wants_one():
    tokenizer = toys.tokenizer()
    assert tokenizer.bos_token_id not in policy.encode(tokenizer, "Goal", ["go"])[0]
    tokenizer.add_bos_token = True
    for prompt in ("Goal", "<s>Goal", ""):
        head, _ = policy.encode(tokenizer, prompt, ["go"])
        assert head[0] == tokenizer.bos_token_id and head.count(tokenizer.bos_token_id) == 1


def test_policy_works_when_pasted_alone(tmp_path):
    (tmp_path / "policy.py").write_bytes((ROOT / "policy.py").read_bytes())
    program = """
import policy, transformers as hf
name = "HuggingFaceTB/SmolLM2-135M-Instruct"
model = hf.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
tokenizer = hf.AutoTokenizer.from_pretrained(name)
print(policy.score(model, tokenizer, "The capital of France is", ["Rome", "Paris", "a mug"]).argmax().item())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "1"


@given(st.lists(tokens, min_size=2, max_size=8, unique_by=tuple))
def test_a_stem_is_the_shortest_beginning_that_no_other_action_has(bodies):
    actions = [[*body, 9] for body in bodies]
    for action, stem in zip(actions, policy.stems(actions), strict=True):
        assert [other for other in actions if other[: len(stem)] == stem] == [action]
        if sum(other[0] == action[0] for other in actions) == 1:
            assert stem == action
        else:
            assert sum(other[: len(stem) - 1] == stem[:-1] for other in actions) > 1


def test_initials_cut_every_action_where_it_parts_from_the_others():
    assert policy.stems([[1, 2, 9], [1, 3, 9], [4, 5, 9], [6, 9]], of_all=True) == [[1, 2], [1, 3], [4], [6]]


def test_stems_are_scored_as_equation_5_scores_them():
    torch.manual_seed(0)
    model, tokenizer = toys.mistral()
    actor = policy.Policy(model, tokenizer, scoring="stems")
    several = policy.Choice("Action:", ("go to shelf", "go to mug egg", "wait a mug"))
    (ours,), _ = actor.scores([several])
    prompt, (shelf, mug, wait) = policy.encode(tokenizer, several.prompt, several.candidates)
    torch.testing.assert_close(ours, one_at_a_time(model, prompt, [shelf[:3], mug[:3], wait]))
