"""The paper's preset, its models' architectures and its ablations, on tiny random models of the real classes."""

import importlib.util
import json
from pathlib import Path

import pytest
import torch
import transformers as hf
from PIL import Image
from support import DEVICE, call, document, lines, weights

import check
import dqa
import policy
import train_bc
from agent import Agent, Choice
from benchmarks import toys
from core import images
from core.errors import UserError
from core.models import local
from core.runs import config
from dqa import Perception

VLMS = [
    "idefics2",
    *(
        pytest.param(
            name,
            marks=pytest.mark.skipif(
                not importlib.util.find_spec("torchvision"), reason="needs torchvision: make test-torchvision"
            ),
        )
        for name in ("internvl", "qwen3_vl")
    ),
]
STEP = {"episode": "e", "goal": "heat an egg", "views": [{"image": "a.png", "description": "A pan."}]}
STEP["truth"] = {"needs": ["egg", "microwave"], "visible": ["egg"], "facing": "fridge", "scene": "fridge: egg."}


@pytest.fixture(autouse=True)
def asks(monkeypatch):
    monkeypatch.setattr(dqa, "parse_questions", lambda reply: (["Do you see a mug?", "Do you see a cup?"], "ok"))


def saved(name, parts):
    for part in parts:
        part.save_pretrained(name)
    return Path(name).resolve()


def test_the_preset_has_table_8_and_no_departure():
    cfg = config.load(preset="paper")
    assert (cfg.policy.lora_rank, cfg.policy.lora_alpha, cfg.policy.lora_targets) == (32, 16, ["q_proj", "v_proj"])
    assert (cfg.policy.history, cfg.bc.lr, cfg.ppo.lr) == (5, 1e-4, 5e-6)
    assert (cfg.ppo.clip, cfg.ppo.entropy_weight, cfg.ppo.gamma) == (0.1, 0.001, 0.99)
    assert (cfg.ppo.advantage, cfg.ppo.plays, cfg.policy.scoring) == ("critic", 1, "sum")
    assert not any([cfg.ppo.replays, cfg.ppo.kl_weight, cfg.ppo.validation_games, cfg.ppo.max_steps, cfg.ppo.anneal])
    assert (cfg.ppo.temperature, cfg.ppo.keep, cfg.ppo.validate_every, cfg.policy.failed) == (1, "best", 0, "")
    assert (cfg.alfworld.view, cfg.alfworld.candidates, cfg.alfworld.expert) == ("thor", "admissible", "stock")
    for cfg in (config.load(f"env={env}", preset="paper") for env in ("alfworld", "r2r")):
        off = [cfg.policy.memory, cfg.bc.normalise, cfg.bc.rounds, cfg.alfworld.skip_idle, cfg.describe.drop_repeats]
        assert not any([*off, cfg.dqa.ask_examples, cfg.dqa.merge_examples, cfg.collect.games])
        assert not any([cfg.r2r.sides, cfg.r2r.held_back, cfg.dqa.landmarks, cfg.policy.view, cfg.bc.transcripts])
        assert (cfg.policy.past, cfg.policy.scoring) == (policy.Prompt.past, "sum")
        assert (
            cfg.bc.repeats == cfg.bc.last_repeats == 1
            and "{tally}" not in cfg.policy.prompt
            and cfg.policy.history == 5
            and cfg.policy.name == cfg.reasoner.name
            and "JSON" in cfg.dqa.ask_system
        )


@pytest.mark.parametrize(
    ("setting", "scene"),
    [
        ("perception=raw", "A pan."),
        ("perception=goal_aware", "(seen: Your goal: heat an egg. Name"),
        ("dqa.merge=concat", "A pan. Do you see a mug? (seen: Do you see a mug?) Do you see a cup? (seen:"),
        ("dqa.merge=qa_only", "Do you see a mug? (seen: Do you see a mug?) Do you see a cup? (seen:"),
        ("dqa.max_questions=1", "merged Seen: A pan. Do you see a mug? (seen: Do you see a mug?)$"),
        ("perception=oracle_questions", "merged Seen: A pan. Do you see an egg? (seen: Do you see an egg?) Do"),
        ("perception=oracle_qa", "merged Seen: A pan. Do you see an egg? Yes. Do you see a microwave? No.$"),
        ("perception=oracle_qa questions.file=q.jsonl", "merged Seen: A pan. Do you see the fridge? Yes.$"),
        ("perception=fixed_questions dqa.merge=concat", "A pan. Do you see a door? (seen: Do you see a door?) Do"),
    ],
)
def test_each_ablation_gives_the_policy_its_own_text(setting, scene, monkeypatch):
    Path("q.jsonl").write_text(json.dumps({"goal": "heat an egg", "questions": ["Do you see the fridge?"]}))
    monkeypatch.setattr(dqa, "parse_scene", lambda reply: " ".join(reply.split()))
    perception = Perception(
        config.load(*setting.split(), "describe.drop_repeats=false", "dqa.check=false", preset="sketch")
    )
    perception.vlm = lambda chats, n: [f"(seen: {chat[-1]['content']})" for chat in chats]
    perception.llm = lambda chats, n: [f"merged {chat[-1]['content']}" for chat in chats]
    assert (perception([STEP])[0]["views"][0]["scene"] + "$").startswith(scene)


def test_a_questions_file_that_lacks_a_goal_or_its_questions_is_named():
    for line, named in [({"goal": "other", "questions": []}, "no line for the goal"), ({"goal": "x"}, "line 1")]:
        Path("q.jsonl").write_text(json.dumps(line))
        with pytest.raises(UserError, match=named):
            Perception(config.load("perception=oracle_qa", "questions.file=q.jsonl"))([STEP])


@pytest.mark.parametrize(
    ("vlm", "llm"),
    [
        ("idefics2", "mistral"),
        *(pytest.param(*v.values, "qwen3", marks=v.marks) for v in VLMS[1:]),
        ("idefics2", "qwen3"),
    ],
)
def test_the_preset_runs_every_stage_on_each_architecture(doors, vlm, llm):
    torch.manual_seed(0)
    names = {"vlm": saved("v", getattr(toys, vlm)()), "reasoner": saved("l", getattr(toys, llm)())}
    settings = [*doors, "--preset", "paper", "dqa.answer_tokens=2", f"policy.name={names['reasoner']}"]
    settings += [f"{role}.name={folder}" for role, folder in names.items()]
    call("train_bc", *settings, "collect.games=2", "policy.checkpointing=true")
    call("train_ppo", *settings, "collect.games=2", "ppo.updates=1", "ppo.episodes=2", "policy.checkpointing=true")
    call("evaluate", *settings, "--limit", "2", "--out", "out")
    assert document("out/metrics.json")["dqa"]["questions"] >= 4 and not document("out/metrics.json")["errors"]
    assert lines("runs/support/ppo_log.jsonl")[0]["first_ratio_error"] < 1e-5
    assert {name.split(".")[-3] for name in weights("runs/support/ppo")} == {"q_proj", "v_proj"}


@pytest.mark.parametrize("vlm", VLMS)
def test_the_monolithic_policy_scores_exactly_from_the_picture_and_trains(doors, vlm):
    torch.manual_seed(0)
    settings = [*doors, "perception=pixels", f"vlm.name={saved('v', getattr(toys, vlm)())}", "policy.dtype=float32"]
    agent = Agent.build(config.load(*settings[2:]), None, trained=False)
    red, blue = (images.store(Image.new("RGB", (56, 56), colour), Path()) for colour in ("red", "blue"))
    scores = agent.scores([Choice("Go:", ("wait", "open red"), (frame,)) for frame in (red, blue)])[0]
    assert not torch.allclose(*scores, atol=1e-5, rtol=0)

    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Go:"}]}]
    text = agent.processor.apply_chat_template(chat, add_generation_prompt=True)
    options = {"images": [[images.read(red)]], "add_special_tokens": False, "return_tensors": "pt"}
    start, whole = (agent.processor(text=[text + ending], **options).to(DEVICE) for ending in ("", " open red\n"))
    logprobs = agent.model(**whole).logits[0, :-1].log_softmax(-1).gather(1, whole["input_ids"][0, 1:, None])
    torch.testing.assert_close(scores[0][1], logprobs[start["input_ids"].shape[1] - 1 :].sum(), atol=1e-3, rtol=0)

    call("train_bc", *settings, "collect.games=2")
    call("evaluate", *settings[:2], "--limit", "1", "--out", "out")
    trained = weights("runs/support/bc")
    assert not any("vis" in name or "connector" in name for name in trained)
    assert all(value.any() for value in trained.values()) and document("out/metrics.json")["perception"] == "pixels"


@pytest.mark.parametrize("vlm", VLMS[1:])
def test_batched_answers_of_the_other_vlms_are_those_of_one_at_a_time(vlm):
    torch.manual_seed(0)
    model, processor = getattr(toys, vlm)()
    ask = local.LocalVLM(model.eval(), processor, 4, None, "toy")
    asked = [
        (Image.new("RGB", (56, 56), "red"), "what?"),
        (Image.new("RGB", (120, 56), "blue"), "is a mug here at all?"),
    ]
    chats = [[{"role": "user", "content": text, "image": image}] for image, text in asked]
    assert ask(chats, 6) == [ask([chat], 6)[0] for chat in chats] and len(set(ask(chats, 6))) == 2


def test_checkpointing_keeps_fewer_activations_and_changes_no_gradient(toy_models):
    def gradients(*settings):
        agent, kept = Agent.build(config.load(*toy_models, *settings), None, trained=True), []
        with torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.append(1) or tensor, lambda tensor: tensor):
            loss = train_bc.losses(agent, [(Choice("Goal: go", ("wait", "open red")), 0)], True)
        loss.backward()
        assert not any(module.training for module in agent.model.modules())
        return [p.grad for p in agent.model.parameters() if p.requires_grad], len(kept)

    (plain, many), (checkpointed, few) = gradients(), gradients("policy.checkpointing=true")
    torch.testing.assert_close(plain, checkpointed)
    assert few < many / 2


def test_four_bit_models_train_and_play(doors):
    wide = toys.TINY_TEXT | {"hidden_size": 64}
    llm, vlm = (
        saved("l", toys.mistral(wide)),
        saved(
            "v",
            toys.idefics2(
                wide,
                toys.TINY_VISION | {"hidden_size": 64, "intermediate_size": 64},
                toys.TINY_RESAMPLER | {"resampler_head_dim": 16},
            ),
        ),
    )
    settings = [*doors, f"vlm.name={vlm}", f"reasoner.name={llm}", f"policy.name={llm}", "policy.checkpointing=true"]
    settings += [f"{role}.dtype=4bit" for role in ("vlm", "reasoner", "policy")]
    call("train_bc", *settings, "collect.games=2")
    call("evaluate", *settings, "--limit", "1", "--out", "out")
    agent = Agent.build(config.load(*settings[2:]), Path("runs/support/bc"), trained=False)
    assert any(type(module).__name__ == "Linear4bit" for module in agent.model.modules())
    assert all(value.any() for value in weights("runs/support/bc").values())


def test_a_chat_template_with_no_system_role_gets_it_in_the_first_turn():
    model, tokenizer = toys.mistral()
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    tokenizer.chat_template = refusal + toys.TEMPLATE
    assert "user: Be brief.\n\nHello" in local.LocalLLM(model, tokenizer, 1).render(dqa.chat("Be brief.", "Hello", []))


def test_the_self_check_fails_a_wrong_scorer_and_a_blind_vlm(toy_models, monkeypatch, capsys):
    with pytest.raises(UserError, match="answers failed"):
        call("check", "--only", "models", *toy_models)
    assert "ok     scoring" in capsys.readouterr().out
    agent, scorer = Agent.build(config.load(*toy_models), None, trained=False), policy.action_logprobs
    monkeypatch.setattr(policy, "action_logprobs", lambda model, p, a: scorer(model, [p[0][1:]], a))
    assert not check.scoring(agent)[0] and isinstance(agent.model.get_base_model(), hf.MistralForCausalLM)
