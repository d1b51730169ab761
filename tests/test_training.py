import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import peft
import pytest
import torch
import transformers as hf
from support import DOORS, SECRET, Doors, call, command, document, lines, weights

import dqa
import policy
import train_bc
import train_ppo
from agent import Agent, Choice
from core import adapters, config, play
from core.errors import UserError
from core.frozen import Frozen


def success(*arguments):
    out = f"eval{len(list(Path().glob('eval*')))}"
    call("evaluate", *arguments, "--out", out)
    return document(f"{out}/metrics.json")["success_rate"]


def agent_for(cfg):
    return Agent.load(cfg, None, trained=True)


def test_gae_matches_a_worked_example_with_a_time_out():
    # The deltas are 0 + .9 * .6 - .5 = .04, then 0 + .9 * .7 - .6 = .03, then 0 + .9 * .8 - .7 = .02.
    # Each advantage is its delta plus .9 * .5 of the next advantage.
    assert train_ppo.gae([0, 0, 0], [0.5, 0.6, 0.7], 0.8, 0.9, 0.5) == pytest.approx([0.05755, 0.039, 0.02])
    # Won in place of timing out, the last delta is 1 - .7.
    assert train_ppo.gae([0, 0, 1], [0.5, 0.6, 0.7], 0.0, 0.9, 0.5) == pytest.approx([0.11425, 0.165, 0.3])


def test_a_rollout_bootstraps_time_outs_and_nothing_else(toy_models):
    cfg, _ = config.load(overrides=[*toy_models, "perception=blind"])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    actor.value_head.bias.data.fill_(0.5)
    forward = actor.forward
    actor.forward = lambda group: ([torch.tensor([0.2, 0.2, 0.6]).log()], forward(group)[1])
    groups, episodes = train_ppo.rollout(actor, [Doors()], Doors().tasks("train"), cfg.ppo, random.Random(0))
    ends = torch.tensor([len(episode.steps) for episode in episodes]).cumsum(0)
    targets = {(e.won, e.timed_out, round(groups[end - 1][0].target, 4)) for e, end in zip(episodes, ends, strict=True)}
    assert targets == {(True, False, 1.0), (False, False, 0.0), (False, True, 0.495)}


@pytest.mark.parametrize(("repeat", "rewards"), [(0, [0.2, -0.25, -0.1]), (1, [0.2, -0.25, -1.1])])
def test_a_rollout_pays_for_subgoals_and_charges_for_failures_and_repeats(toy_models, repeat, rewards):
    class Stuck(Doors):
        def observe(self, action):
            return super().observe(action) | {"worked": self.t != 2, "truth": {"subgoals": [0, 2, 2, 1][self.t]}}

    settings = ["ppo.failure_cost=0.25", "ppo.subgoal_reward=0.1", "ppo.gamma=0", f"ppo.repeat_cost={repeat}"]
    cfg, _ = config.load(overrides=[*toy_models, "perception=blind", *settings])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    actor.forward = lambda group: ([torch.tensor([0.0, 0.0, 1.0]).log()], torch.zeros(1))
    groups, _ = train_ppo.rollout(actor, [Stuck()], ["train-0"], cfg.ppo, random.Random(0))
    assert [sample.target for (sample,) in groups] == pytest.approx(rewards)


@pytest.mark.parametrize(
    ("settings", "steps", "loss"),
    [
        ([], 4, 0),
        (["ppo.centre=false"], 4, -(3**-0.5)),
        (["ppo.centre=false", "ppo.min_advantage=0.1"], 1, -4 / 3**0.5),
    ],
)
def test_advantages_may_stay_uncentred_and_small_ones_be_skipped(toy_models, tmp_path, settings, steps, loss):
    # Advantages of 1, 0, 0 and 0 have a deviation of sqrt(3)/4. At a ratio of 1 the loss is minus the advantage.
    cfg, _ = config.load(overrides=[*toy_models, "ppo.epochs=1", "ppo.minibatch=1", *settings])
    agent = agent_for(cfg)
    actor = train_ppo.ActorCritic(agent, policy.ValueHead(agent.model))
    state = adapters.Progress(tmp_path, "ppo", torch.optim.SGD(actor.value_head.parameters(), lr=0))
    groups = [[train_ppo.Sample(Choice("Goal:", ("wait",)), advantage=advantage)] for advantage in (1.0, 0.0, 0.0, 0.0)]
    row = train_ppo.improve(actor, state, groups, cfg.ppo, False, random.Random(0))
    assert row["minibatches"] == steps and row["policy_loss"] == pytest.approx(loss, abs=1e-6)


@pytest.mark.parametrize(("anneal", "rates"), [(False, [0.2, 0.2]), (True, [0.2, 0.1])])
def test_the_learning_rate_may_fall_to_zero(doors, monkeypatch, anneal, rates):
    monkeypatch.setattr(train_ppo, "improve", lambda _, state, *rest: {"used": state.optimizer.param_groups[0]["lr"]})
    call("train_ppo", *doors, "perception=blind", "ppo.init=none", "ppo.lr=0.2", f"ppo.anneal={anneal}", "--out", "run")
    assert [row["used"] for row in lines("run/ppo_log.jsonl")[:-1]] == rates


@pytest.mark.parametrize("dtype", ["auto", "bfloat16"])
def test_first_ppo_ratio_is_one(doors, dtype):
    settings = ["policy.batch=3", f"policy.dtype={dtype}", "ppo.lr=0.01", "ppo.episodes=8", "ppo.minibatch=6"]
    call("train_ppo", *doors, "ppo.init=none", "perception=raw", *settings, "--out", "run")
    first, second, _ = lines("run/ppo_log.jsonl")
    assert first["first_ratio_error"] < 1e-6 and second["first_ratio_error"] < 1e-6
    assert first["approx_kl"] > 1e-6, "later minibatches do move"


@pytest.mark.parametrize("normalise", [True, False])
def test_bc_learns_which_door_to_open(doors, normalise):
    assert success(*doors, "perception=blind", "--adapter", "none") <= 0.5
    call(
        "train_bc",
        *doors,
        "perception=blind",
        "bc.epochs=40",
        "bc.lr=0.005",
        "policy.batch=4",
        f"bc.normalise={normalise}",
        "--out",
        "run",
    )
    assert success("--env", DOORS, "--adapter", "run/bc") == 1


def test_equation_6_is_the_summed_log_prob_of_the_experts_action(toy_models):
    agent, batch = agent_for(config.load(overrides=toy_models)[0]), [(Choice("Goal:", ("wait", "open red")), 1)]
    scores = policy.score(agent.model, agent.tokenizer, "Goal:", ["wait", "open red"])
    torch.testing.assert_close(train_bc.losses(agent, batch, False)[0], -scores[1])
    torch.testing.assert_close(train_bc.losses(agent, batch, True)[0], -scores.log_softmax(0)[1])


def test_ppo_learns_which_door_to_open_and_keeps_its_best_weights(doors):
    call(
        "train_bc",
        *doors,
        "perception=blind",
        "policy.lora_targets=[q_proj, v_proj]",
        "policy.lora_rank=32",
        "bc.lr=0.01",
        "--out",
        "run",
    )
    call(
        "train_ppo",
        *doors,
        "ppo.updates=20",
        "ppo.episodes=48",
        "ppo.lr=0.002",
        "ppo.entropy_weight=0.02",
        "policy.batch=16",
        "--out",
        "run",
    )
    log = lines("run/ppo_log.jsonl")
    assert log[0]["success_rate"] <= 0.6 and log[-1]["success_rate"] >= 0.85
    best = max(log[1:], key=lambda row: (row["success_rate"], row["update"]))
    assert document("run/ppo/prism.json")["training"]["update"] == best["update"]
    assert success("--env", DOORS, "--adapter", "run/ppo") == 1


@pytest.mark.parametrize(("keep", "update"), [("best", 1), ("last", 2)])
def test_ppo_keeps_the_best_weights_or_the_last(doors, monkeypatch, keep, update):
    rates, summary = iter([0.0, 1.0, 0.5]), train_ppo.stats.summary
    monkeypatch.setattr(train_ppo.stats, "by_type", lambda outcomes: {})
    monkeypatch.setattr(train_ppo.stats, "summary", lambda rows: summary(rows) | {"success_rate": next(rates)})
    call("train_ppo", *doors, "perception=blind", "ppo.init=none", "ppo.updates=2", f"ppo.keep={keep}", "--out", "run")
    assert document("run/ppo/prism.json")["training"]["update"] == update


def test_the_adapter_is_standard_peft(doors):
    call("train_bc", *doors, "perception=blind", "bc.lr=0.02", "--out", "run")
    cfg = config.Config(config.load()[0] | adapters.card(Path("run/bc")))
    theirs = peft.AutoPeftModelForCausalLM.from_pretrained("run/bc")
    ours, tokenizer = adapters.load(cfg, Path("run/bc"), trained=False)
    base = hf.AutoModelForCausalLM.from_pretrained(cfg.policy.name)
    a, b, c = (policy.score(model, tokenizer, "Goal:", ["wait", "open red"]) for model in (ours, theirs, base))
    assert torch.allclose(a, b, atol=0.05) and not torch.allclose(a, c, atol=0.05)


@pytest.mark.parametrize("perception", ["dqa", "raw", "blind", "oracle"])
def test_nothing_under_truth_reaches_a_prompt_but_the_oracles(doors, monkeypatch, perception):
    heard, ask, encode = [], Frozen.__call__, policy.encode
    monkeypatch.setattr(Frozen, "__call__", lambda self, chats, n: heard.append(str(chats)) or ask(self, chats, n))
    monkeypatch.setattr(
        policy, "encode", lambda tokenizer, *texts: heard.append(str(texts)) or encode(tokenizer, *texts)
    )
    monkeypatch.setattr(
        dqa, "parse_questions", lambda reply: (["Do you see a door?"], "ok")
    )  # random models ask nothing
    for script, *arguments in [
        ("train_bc", "collect.games=2", f"perception={perception}"),
        ("train_ppo", "ppo.updates=1"),
        ("evaluate", "--limit", "2"),
    ]:
        heard.clear()
        call(script, *doors, *arguments)
        assert "leave by" in "".join(heard) and ("Do you see a door?" in "".join(heard)) == (perception == "dqa")
        assert (SECRET in "".join(heard)) == (perception == "oracle")
    assert SECRET in Path("runs/support/scenes.jsonl").read_text()


def test_bc_reads_the_prompts_that_the_policy_meets_in_play(toy_models, tmp_path):
    agent, prompts = agent_for(config.load(overrides=[*toy_models, "perception=raw"])[0]), {}

    def act(episodes):
        for episode, choice in zip(episodes, agent.observe(episodes), strict=True):
            prompts[episode.task, episode.now["t"]] = choice
        return play.expert(episodes)

    steps = [step for episode in play.play([Doors(), Doors()], ["a-0", "a-1"], act, tmp_path) for step in episode.steps]
    assert [choice for choice, _ in train_bc.examples(steps, agent)] == [prompts[s["episode"], s["t"]] for s in steps]


def test_the_step_after_a_deed_is_repeated(toy_models):
    actions = ["go to shelf 1", "take mug", "go to desk 1", "take mug", "go to bed 1"]
    common = {"episode": "e", "goal": "tidy", "views": [{"scene": ""}], "candidates": actions}
    steps = [common | {"action": action, "worked": t != 3} for t, action in enumerate(actions)]
    taught = train_bc.examples(steps, agent_for(config.load(overrides=toy_models)[0]), repeats=3)
    assert [taken for _, taken in taught] == [0, 1, 2, 2, 2, 1, 4]


def test_each_episodes_last_step_is_repeated(toy_models):
    common = {"goal": "walk", "views": [{"scene": ""}], "candidates": ["Move", "Stop"]}
    walks = [("a", "Move"), ("a", "Stop"), ("b", "Move"), ("b", "Move"), ("b", "Stop")]
    steps = [common | {"episode": episode, "action": action} for episode, action in walks]
    taught = train_bc.examples(steps, agent_for(config.load(overrides=toy_models)[0]), last_repeats=2)
    assert [taken for _, taken in taught] == [0, 1, 1, 0, 0, 1, 1]


def test_a_round_labels_the_policys_own_states_in_new_games_and_then_hands_over(doors, monkeypatch):
    monkeypatch.setattr(
        Agent, "best_actions", lambda self, episodes: self.observe(episodes) and ["wait"] * len(episodes)
    )
    rounds = ["collect.games=4", "bc.rounds=1", "bc.round_games=2", "bc.round_mistakes=1"]
    call("train_bc", *doors, "perception=blind", *rounds, "--out", "run")
    steps = lines("run/round1.jsonl")
    assert not {step["episode"] for step in steps} & {step["episode"] for step in lines("run/demos.jsonl")}
    right = steps[0]["goal"].replace("leave by", "open")
    assert [(s["action"], s["expert"]) for s in steps[:3]] == [("wait", "wait"), ("wait", right), (right, right)]
    taught = train_bc.examples(steps[:3], agent_for(config.load(overrides=doors[2:])[0]))
    assert [choice.candidates[taken] for choice, taken in taught] == ["wait", right, right]
    assert [row["round"] for row in lines("run/bc_log.jsonl")][-3:] == [1, 1, 1]


@pytest.mark.parametrize(
    ("stage", "settings", "after"),
    [
        ("bc", ["bc.epochs=8", "bc.save_every=5"], 13),
        (
            "bc",
            ["collect.games=4", "bc.epochs=1", "bc.batch=1", "bc.save_every=3", "bc.rounds=3", "bc.round_games=4"],
            13,
        ),
        ("ppo", ["ppo.init=none", "ppo.episodes=4", "ppo.updates=12", "ppo.lr=0.003"], 3),
    ],
)
def test_a_killed_trainer_resumes_to_the_same_weights_and_log(doors, stage, settings, after):
    arguments, log = (
        [f"train_{stage}", *doors, "perception=blind", *settings, "--out"],
        Path(f"killed/{stage}_log.jsonl"),
    )
    with subprocess.Popen(
        command(*arguments, "killed"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not (log.exists() and log.read_text().count("\n") >= after):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL and Path(f"killed/{stage}_state.pt").exists()
    call(*arguments, "killed")
    call(*arguments, "whole")
    assert lines(log) == lines(f"whole/{stage}_log.jsonl")
    torch.testing.assert_close(weights(f"killed/{stage}"), weights(f"whole/{stage}"), atol=0, rtol=0)


def test_a_loss_that_is_not_finite_is_never_saved(doors, monkeypatch):
    losses = train_bc.losses
    monkeypatch.setattr(train_bc, "losses", lambda *arguments: losses(*arguments) * torch.nan)
    with pytest.raises(UserError, match="no longer finite"):
        call("train_bc", *doors, "perception=blind", "bc.save_every=1", "--out", "run")
    assert not Path("run/bc").exists() and not Path("run/bc_state.pt").exists()


def test_two_processes_give_the_records_and_weights_of_one(doors):
    def torchrun(*arguments):
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
        subprocess.run([*launcher, "--standalone", *command(*arguments)[1:]], check=True, timeout=300)

    for out, launch in {"one": call, "two": torchrun}.items():
        launch("train_bc", *doors, "collect.games=5", "bc.batch=3", f"cache={out}/cache", "--out", out)
        launch("evaluate", *doors, "--adapter", "one/bc", "--limit", "5", f"cache={out}/cache", "--out", f"{out}/eval")
    for name in ("demos", "described", "scenes", "eval/episodes", "eval/steps"):
        assert lines(f"one/{name}.jsonl") == lines(f"two/{name}.jsonl")
    torch.testing.assert_close(weights("one/bc"), weights("two/bc"), atol=1e-4, rtol=0)
    one, two = ([row["loss"] for row in lines(f"{out}/bc_log.jsonl")] for out in ("one", "two"))
    assert one == pytest.approx(two, abs=1e-3)
