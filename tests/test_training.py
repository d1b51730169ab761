import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import peft
import pytest
import torch
import transformers as hf
from support import DOORS, SECRET, Doors, call, command, document, lines, weights

import dqa
import policy
import train_bc
from agent import Agent, Choice, load_model
from collect import played
from core.errors import UserError
from core.models.frozen import Frozen
from core.runs import adapters, config, play


def success(*arguments):
    out = f"eval{len(list(Path().glob('eval*')))}"
    call("evaluate", *arguments, "--out", out)
    return document(f"{out}/metrics.json")["success_rate"]


def agent_for(cfg):
    return Agent.build(cfg, None, trained=True)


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
    agent, batch = agent_for(config.load(*toy_models)), [(Choice("Goal:", ("wait", "open red")), 1)]
    scores = policy.score(agent.model, agent.tokenizer, "Goal:", ["wait", "open red"])
    torch.testing.assert_close(train_bc.losses(agent, batch, False)[0], -scores[1])
    torch.testing.assert_close(train_bc.losses(agent, batch, True)[0], -scores.log_softmax(0)[1])


def test_transcripts_give_the_same_update_from_one_row_for_each_episode(toy_models):
    cfg = config.load(*toy_models, "policy.memory=false", "policy.history=9", "policy.dtype=float32")
    step = {"goal": "leave", "views": [{"scene": "red"}], "candidates": ["wait", "open red"]}
    steps = [
        step | {"episode": goal, "goal": goal, "t": t, "action": step["candidates"][t % 2]}
        for goal, length in {"leave by red": 4, "chill an egg": 2}.items()
        for t in range(length)
    ]
    results = []
    for transcripts in (False, True):
        agent = agent_for(cfg)
        agent.scores([agent.choice(step, [])])  # the probe's passes are not counted
        with mock.patch.object(policy, "_forward", wraps=policy._forward) as forward:
            (figures,) = train_bc.train(agent, steps, train_bc.Settings(batch=6, transcripts=transcripts))
        results.append((figures, sum(len(each.args[1]) for each in forward.call_args_list)))
    (singly, rows), (together, fewer) = results
    assert (rows, fewer) == (6, 2) and together == pytest.approx(singly, rel=1e-4)


def test_a_transcript_ends_where_the_prompt_stops_growing():
    data = [(Choice(prompt, ("wait",)), 0) for prompt in ("a", "a b", "a b", "b c", "b c d")]
    assert [len(lesson) for lesson in train_bc.lessons(data, transcripts=True)] == [3, 2]
    assert train_bc.lessons(data, transcripts=False) == [[example] for example in data]


def test_the_adapter_is_standard_peft(doors):
    call("train_bc", *doors, "perception=blind", "bc.lr=0.02", "--out", "run")
    cfg = config.Config(config.load() | adapters.card(Path("run/bc"))["settings"])
    theirs = peft.AutoPeftModelForCausalLM.from_pretrained("run/bc")
    ours, tokenizer = load_model(cfg, Path("run/bc"), trained=False)
    base = hf.AutoModelForCausalLM.from_pretrained(cfg.policy.name)
    a, b, c = (policy.score(model, tokenizer, "Goal:", ["wait", "open red"]).cpu() for model in (ours, theirs, base))
    assert torch.allclose(a, b, atol=0.05) and not torch.allclose(a, c, atol=0.05)


@pytest.mark.parametrize("perception", ["dqa", "raw", "blind", "oracle"])
def test_nothing_under_truth_reaches_a_prompt_but_the_oracles(doors, monkeypatch, perception):
    heard, ask, encode = [], Frozen.__call__, policy.encode
    monkeypatch.setattr(
        Frozen, "__call__", lambda self, chats, n, **how: heard.append(str(chats)) or ask(self, chats, n, **how)
    )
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
    agent, prompts = agent_for(config.load(*toy_models, "perception=raw")), {}

    def act(episodes):
        for episode, choice in zip(episodes, agent.observe(episodes), strict=True):
            prompts[episode.task, episode.now["t"]] = choice
        return play.expert(episodes)

    steps = [step for episode in played([Doors(), Doors()], ["a-0", "a-1"], act, tmp_path) for step in episode.steps]
    assert [choice for choice, _ in train_bc.examples(steps, agent)] == [prompts[s["episode"], s["t"]] for s in steps]


def test_the_step_after_a_deed_is_repeated(toy_models):
    actions = ["go to shelf 1", "take mug", "go to desk 1", "take mug", "go to bed 1"]
    common = {"episode": "e", "goal": "tidy", "views": [{"scene": ""}], "candidates": actions}
    steps = [common | {"action": action, "worked": t != 3} for t, action in enumerate(actions)]
    taught = train_bc.examples(steps, agent_for(config.load(*toy_models)), repeats=3)
    assert [taken for _, taken in taught] == [0, 1, 2, 2, 2, 1, 4]


def test_each_episodes_last_step_is_repeated(toy_models):
    common = {"goal": "walk", "views": [{"scene": ""}], "candidates": ["Move", "Stop"]}
    walks = [("a", "Move"), ("a", "Stop"), ("b", "Move"), ("b", "Move"), ("b", "Stop")]
    steps = [common | {"episode": episode, "action": action} for episode, action in walks]
    taught = train_bc.examples(steps, agent_for(config.load(*toy_models)), last_repeats=2)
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
    taught = train_bc.examples(steps[:3], agent_for(config.load(*doors[2:])))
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
        ("ppo", ["ppo.init=none", "ppo.episodes=8", "ppo.updates=12", "ppo.lr=0.003", "ppo.kl_weight=0.1"], 3),
        ("ppo", ["ppo.init=none", "ppo.episodes=8", "ppo.updates=12", "ppo.explore=0.3", "ppo.replays=6"], 3),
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
    with pytest.raises(FloatingPointError, match="no longer finite"):
        call("train_bc", *doors, "perception=blind", "bc.save_every=1", "--out", "run")
    assert not Path("run/bc").exists() and not Path("run/bc_state.pt").exists()


def test_two_processes_give_the_records_and_weights_of_one(doors):
    def torchrun(*arguments):
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
        subprocess.run([*launcher, "--standalone", *command(*arguments)[1:]], check=True, timeout=300)

    for out, launch in {"one": call, "two": torchrun}.items():
        launch("train_bc", *doors, "collect.games=5", "bc.batch=3", f"cache={out}/cache", "--out", out)
        launch("evaluate", *doors, "--adapter", "one/bc", "--limit", "5", f"cache={out}/cache", "--out", f"{out}/eval")
    for name in ("demos", "scenes", "eval/episodes", "eval/steps"):
        assert lines(f"one/{name}.jsonl") == lines(f"two/{name}.jsonl")
    torch.testing.assert_close(weights("one/bc"), weights("two/bc"), atol=1e-4, rtol=0)
    one, two = ([row["loss"] for row in lines(f"{out}/bc_log.jsonl")] for out in ("one", "two"))
    assert one == pytest.approx(two, abs=1e-3)


@pytest.mark.parametrize("rounds", [0, 1])
def test_raising_the_epochs_goes_on_from_a_finished_adapter(doors, rounds):
    common = ["train_bc", *doors, "perception=blind", "collect.games=4", f"bc.rounds={rounds}", "bc.round_games=2"]
    call(*common, "--out", "run")
    log, first = lines("run/bc_log.jsonl"), weights("run/bc")
    shutil.copytree("run", "still")
    with mock.patch.object(torch.optim.AdamW, "step"):
        call(*common, "bc.epochs=3", "--out", "still")
    torch.testing.assert_close(weights("still/bc"), first, atol=0, rtol=0)

    call(*common, "bc.epochs=3", "--out", "run")
    longer = lines("run/bc_log.jsonl")
    assert longer[: len(log)] == log and {row["epoch"] for row in longer[len(log) :]} == {2, 3}
    assert any(not torch.equal(first[name], value) for name, value in weights("run/bc").items())
    call(*common, "--out", "run")
    assert lines("run/bc_log.jsonl") == longer
    with pytest.raises(UserError, match=r"bc\.epochs was 3 and is now 2"):
        call(*common, "bc.epochs=2", "--out", "run")


def test_an_adapter_that_ppo_has_built_on_is_not_trained_further(doors):
    call("train_bc", *doors, "perception=blind", "collect.games=2", "--out", "run")
    call("train_ppo", *doors, "ppo.updates=1", "--out", "run")
    with pytest.raises(UserError, match=r"bc\.epochs was 1 and is now 2"):
        call("train_bc", *doors, "bc.epochs=2", "--out", "run")


def test_logs_go_to_tensorboard_when_asked_for(doors):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    call("train_bc", *doors, "perception=blind", "collect.games=4", "--out", "plain")
    call("train_bc", *doors, "perception=blind", "collect.games=4", "tensorboard=true", "--out", "run")
    shown = [event.value for event in EventAccumulator("run/tensorboard/bc").Reload().Scalars("loss")]
    assert shown == pytest.approx([row["loss"] for row in lines("run/bc_log.jsonl")])
    assert not Path("plain/tensorboard").exists()
