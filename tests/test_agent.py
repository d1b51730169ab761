"""The agent as a program uses it."""

import pytest
import transformers
from PIL import Image
from support import DOORS, Doors, call, document, lines

import policy
from agent import Agent
from core.errors import UserError


@pytest.fixture
def agent(doors):
    call("train_bc", *doors, "perception=raw", "collect.games=4", "bc.lr=0.02", "policy.dtype=float32", "--out", "run")
    return Agent.pretrained("run/bc", settings=["device=cpu"])


def test_it_decides_as_evaluation_does_from_a_path_or_an_image_and_keeps_its_history_until_reset(agent, doors):
    call("evaluate", *doors, "device=cpu", "--adapter", "run/bc", "--limit", 2, "--out", "out")
    steps = lines("out/steps.jsonl")
    assert [step["t"] for step in steps].count(0) == 2 < len(steps)
    for opened in (str, Image.open):
        for step in steps:
            if step["t"] == 0:
                agent.reset()
            (view,) = step["views"]
            decision = agent.act(step["goal"], opened(f"out/{view['image']}"), step["candidates"])
            assert (decision.action, decision.scene) == (step["action"], view["scene"])
            assert list(decision.probabilities.values()) == pytest.approx(step["probabilities"], abs=2e-4)
            assert len(agent.history) == step["t"] + 1


def test_a_failed_action_shows_in_the_next_prompt_and_bad_input_is_named(agent):
    seen = Doors().reset("a-0")
    given = seen["goal"], seen["views"][0]["image"]
    agent.act(*given, ["wait"])
    agent.act(*given, ["wait"], worked=False)
    assert "wait (failed)" in agent.choice(agent.history[-1], agent.history[:-1]).prompt
    for candidates in ([], "wait"):
        with pytest.raises(ValueError, match="list of one or more"):
            agent.act(*given, candidates)
    with pytest.raises(UserError, match="cannot read the image"):
        agent.act("leave", "missing.png", ["wait"])
    with pytest.raises(UserError, match="no adapter in nowhere"):
        Agent.pretrained("nowhere")
    assert len(agent.history) == 2


def test_a_saved_policy_chooses_alike_however_it_is_loaded(toy_models, monkeypatch):
    base = toy_models[2].partition("=")[2]
    model = policy.add_lora(transformers.AutoModelForCausalLM.from_pretrained(base), init_lora_weights=False)
    prompt = policy.Prompt("{goal}: {history}{scene}", history=1, back="wait at ", failed="?")
    actor = policy.Policy(model, transformers.AutoTokenizer.from_pretrained(base), prompt, scoring="relative")
    actor.save("mine")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: {"someone/doors": "mine"}[name])

    def scores(actor):
        step = {"goal": "leave", "views": [{"scene": "red"}], "candidates": ["go to shelf", "open red"]}
        past = [step | {"action": "go to shelf"}, step | {"action": "open red", "worked": False}]
        return actor.scores([actor.choice(step, past)])[0][0].tolist()

    for name in ("mine", "someone/doors"):
        for loaded in (policy.Policy.load(name), Agent.pretrained(name, ["device=cpu"])):
            assert scores(loaded) == pytest.approx(scores(actor), abs=1e-5)
    call("evaluate", "--env", DOORS, "--adapter", "someone/doors", "perception=blind", "--limit", 1, "--out", "out")
    assert document("out/metrics.json")["settings"]["policy.scoring"] == "relative"


def test_the_policy_alone_loads_what_a_trainer_wrote(agent):
    alone = policy.Policy.load("run/bc")
    choice = agent.choice({"goal": "leave", "views": [{"scene": "red"}], "candidates": ["wait", "open red"]}, [])
    assert alone.scores([choice])[0][0].tolist() == pytest.approx(agent.scores([choice])[0][0].tolist(), abs=1e-5)
    assert policy.lora_parameters(alone.model)
