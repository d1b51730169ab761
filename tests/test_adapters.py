"""Adapters made by plain peft: each gives peft's own scores, to evaluate and to train on, or a refusal."""

import gc
import weakref
from pathlib import Path

import peft
import pytest
import torch
import transformers
from PIL import Image

import policy
from agent import Agent, load_model
from benchmarks import toys
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import adapters, config

QUESTION = ("Goal: leave by red\nAction:", ["open red", "open blue", "wait"])
LORA = {"target_modules": ["q_proj", "down_proj"], "task_type": "CAUSAL_LM"}
KINDS = {
    "plain": peft.LoraConfig(**LORA),
    "bin": peft.LoraConfig(**LORA),
    "rslora": peft.LoraConfig(**LORA, use_rslora=True, rank_pattern={"q_proj": 2}, lora_dropout=0.5),
    "dora": peft.LoraConfig(**LORA, use_dora=True),
    "lora_bias": peft.LoraConfig(**LORA, lora_bias=True),
    "tied_head": peft.LoraConfig(**LORA | {"target_modules": ["q_proj", "lm_head"]}),
    "embeddings": peft.LoraConfig(**LORA | {"target_modules": ["q_proj", "embed_tokens"]}),
    "saved_head": peft.LoraConfig(**LORA, modules_to_save=["lm_head"]),
    "tokens": peft.LoraConfig(**LORA, trainable_token_indices=list(range(400))),
    "carried": peft.LoraConfig(**LORA),
    "ia3": peft.IA3Config(**LORA, feedforward_modules=["down_proj"]),
    "loha": peft.LoHaConfig(**LORA, alpha=64),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


@pytest.fixture(scope="module")
def cfg(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tied")
    torch.manual_seed(0)
    for part in toys.mistral(toys.TINY_TEXT | {"tie_word_embeddings": True}):
        part.save_pretrained(folder)
    return config.load(f"policy.name={folder}", "device=cpu")


def base(cfg):
    return transformers.AutoModelForCausalLM.from_pretrained(cfg.policy.name)


def trained(model, kind):
    model = peft.get_peft_model(model, kind).eval()
    for weight in policy.lora_parameters(model):
        weight.data += 0.1 * torch.randn_like(weight)
    return model


def test_no_model_of_ours_and_none_that_is_trained_takes_kernels_from_the_hub(cfg):
    new = policy.add_lora(base(cfg))
    new.save_pretrained("new")
    frozen = Frozen(config.Config(cfg | {"reasoner.name": cfg.policy.name}), "reasoner").model.model
    assert not any(model.use_kernels for model in (new, policy.load_lora(base(cfg), "new"), frozen))


@pytest.mark.parametrize("kind", KINDS)
def test_an_adapter_scores_as_in_peft_and_all_of_it_trains_and_is_saved(cfg, kind):
    model = base(cfg)
    if kind == "carried":
        model.get_input_embeddings().weight.data *= 1.5
    theirs = trained(model, KINDS[kind])
    theirs.save_pretrained("theirs", safe_serialization=kind != "bin", save_embedding_layers=kind == "carried")
    right = policy.score(theirs, toys.tokenizer(), *QUESTION)
    assert not torch.allclose(right, policy.score(base(cfg), toys.tokenizer(), *QUESTION), atol=0.5)
    assert adapters.card(Path("theirs"))["settings"] == {
        "policy.name": cfg.policy.name,
        "policy.scoring": "sum",
        "policy.back": "",
    }

    playing, tokenizer = load_model(cfg, Path("theirs"), trained=False)
    learning, _ = load_model(cfg, Path("theirs"), trained=True)
    adapters.save(Agent(cfg, learning, tokenizer), Path("ours"))
    for model in (playing, load_model(cfg, Path("ours"), trained=False)[0], learning):
        scores = policy.score(model, tokenizer, *QUESTION)
        assert torch.allclose(scores, right, atol=0.15)
    scores.sum().backward()
    learned = [weight for weight in policy.lora_parameters(learning) if weight.grad is not None]
    assert len(learned) == len(policy.lora_parameters(theirs))


def test_an_adapter_whose_keys_do_not_match_is_refused(cfg):
    trained(base(cfg).model, peft.LoraConfig(target_modules=["q_proj"])).save_pretrained("headless")
    with pytest.raises(UserError, match="don't match the layers"):
        load_model(cfg, Path("headless"), trained=False)


def test_an_adapter_that_adds_tokens_is_refused(cfg):
    trained(base(cfg), peft.PromptTuningConfig(num_virtual_tokens=2, task_type="CAUSAL_LM")).save_pretrained("soft")
    with pytest.raises(UserError, match="tokens in the prompt"):
        load_model(cfg, Path("soft"), trained=False)


def test_one_mistyped_target_among_good_ones_is_refused(cfg):
    with pytest.raises(UserError, match="no layer called v_prj"):
        load_model(config.Config(cfg | {"policy.lora_targets": ["q_proj", "v_prj"]}), None, trained=True)


def test_a_frozen_model_may_be_an_adapter_and_its_replies_are_its_own(cfg):
    theirs = trained(base(cfg), KINDS["plain"])
    theirs.save_pretrained("taught")
    for part in (theirs.merge_and_unload(), toys.tokenizer()):
        part.save_pretrained("merged")
    chat = [{"role": "user", "content": "go to shelf"}]
    replies = [
        Frozen(config.Config(cfg | {"reasoner.name": name, "reasoner.dtype": "float32"}), "reasoner")([chat], 6)
        for name in (cfg.policy.name, "taught", "merged")
    ]
    assert replies[0] != replies[1] == replies[2]


def test_a_finished_vlm_is_freed_without_the_garbage_collector(toy_models):
    Image.new("RGB", (56, 56)).save("a.png")
    vlm = Frozen(config.load(*toy_models), "vlm")
    vlm([[{"role": "user", "content": "what", "image": "a.png"}]], 2)
    held = weakref.ref(vlm.model.model)
    gc.collect()
    gc.disable()
    try:
        del vlm
        assert held() is None
    finally:
        gc.enable()
