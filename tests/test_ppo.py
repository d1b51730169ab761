"""PPO's parts on worked examples, and the whole loop on tiny models."""

import dataclasses
import json
import math
from pathlib import Path

import pytest
import torch
from support import DEVICE, DOORS, Doors, call, document, lines, weights

import policy
import train_ppo
from benchmarks import toys
from core.errors import UserError
from core.runs import ppo_log
from core.runs.play import Guarded
from examples.key_door import KeyDoor
from policy import Choice
from train_ppo import Game, Sample, Settings, TrainState

CRITIC = Settings(advantage="critic", value_warmup=0, enough=0, kl_weight=0, gamma=0.95, temperature=1)
ONE_STEP = Settings(epochs=1, minibatch=64, certain=1, kl_weight=0, temperature=1, lr=1e-3)


def tiny(scoring="relative", batch=1):
    torch.manual_seed(0)
    model, tokenizer = toys.mistral()
    return policy.Policy(policy.add_lora(model).to(DEVICE), tokenizer, policy.Prompt(history=0), scoring, batch)


class Text(Doors):
    def observe(self, action):
        return super().observe(action) | {"views": [{"description": f"time {self.t}"}]}


def rollout(actor, settings, env=Text, tasks=("a-0", "a-1") * 8):
    state = TrainState(actor.model, settings)
    torch.manual_seed(0)
    games = train_ppo.play(actor, state.critic, [env() for _ in range(4)], tasks, settings)
    train_ppo.estimate_advantages(games, settings)
    return state, games


def game(task, scenes, won):
    steps = [{"views": [{"scene": scene}], "reward": 0.0} for scene in scenes]
    steps[-1]["reward"] = float(won)
    return Game(task, None, {"won": won}, steps, [Sample(Choice(scene, ("x", "y"))) for scene in scenes])


def snapshot(actor):
    return torch.cat([parameter.detach().flatten() for parameter in policy.lora_parameters(actor.model)])


def changed(settings, **changes):
    return dataclasses.replace(settings, **changes)


def test_gae_matches_a_worked_example_with_a_time_out():
    # The deltas are 0 + .9 * .6 - .5 = .04, then 0 + .9 * .7 - .6 = .03, then 0 + .9 * .8 - .7 = .02.
    # Each advantage is its delta plus .9 * .5 of the next advantage.
    assert train_ppo.gae([0, 0, 0], [0.5, 0.6, 0.7], 0.8, 0.9, 0.5) == pytest.approx([0.05755, 0.039, 0.02])
    # Won in place of timing out, the last delta is 1 - .7.
    assert train_ppo.gae([0, 0, 1], [0.5, 0.6, 0.7], 0.0, 0.9, 0.5) == pytest.approx([0.11425, 0.165, 0.3])


def test_a_step_is_measured_against_the_plays_of_its_own_task():
    # The returns from the start are 0.5, 0 and 0.25, so their mean is 0.25. To each game's advantage add each step's
    # own. From the hall the returns are the same, from the cellar 0 and 0.5, and from the door 1 and 1.
    expected = [[0.5, 0.25], [-0.5, -0.5], [0, 0.25, 0], [0]]
    games = [game("a", ["hall", "door"], True), game("a", ["hall", "cellar"], False)]
    games += [game("a", ["hall", "cellar", "door"], True), game("easy", ["hall"], True)]
    train_ppo.estimate_advantages(games, Settings(gamma=0.5))
    assert [[sample.advantage for sample in each.samples] for each in games] == expected


def test_a_rollout_bootstraps_time_outs_and_nothing_else():
    actor = tiny()
    state = TrainState(actor.model, CRITIC)
    state.critic.bias.data.fill_(0.5)
    torch.manual_seed(0)
    settings = changed(CRITIC, gamma=0.9, max_steps=1)
    games = train_ppo.play(actor, state.critic, [Text()], Doors().tasks("a"), settings)
    train_ppo.estimate_advantages(games, settings)
    ends = {(each.seen["won"], each.seen["lost"], round(each.samples[-1].target, 4)) for each in games}
    assert ends == {(True, False, 1.0), (False, True, 0.0), (False, False, 0.45)}


def test_a_time_out_that_offers_no_candidates_is_bootstrapped_too():
    class Closing(Text):
        def step(self, action):
            return self.observe("wait") | {"timed_out": True, "candidates": []}

    actor = tiny()
    critic = policy.ValueHead(actor.model)
    critic.bias.data.fill_(0.5)
    assert train_ppo.play(actor, critic, [Closing()], ["a-0"], CRITIC)[0].last_value == 0.5


def test_a_choice_that_recurs_is_scored_once_in_the_rollout_and_once_in_a_minibatch(monkeypatch):
    actor, scored = tiny(), []
    scores = actor.scores
    monkeypatch.setattr(actor, "scores", lambda choices, **k: scored.extend(choices) or scores(choices, **k))
    state, games = rollout(actor, ONE_STEP)
    assert len(scored) == len(set(scored)) <= 6 and len(games) == 16
    scored.clear()
    assert train_ppo.learn(actor, state, games, ONE_STEP)["samples"] > 2 * len(scored) == 2 * len(set(scored))


def test_the_minibatches_of_two_frequent_prompts_are_mixed_and_each_takes_one_pass():
    samples = [Sample(Choice(light, ("go", "wait"))) for light in ("blue", "red") for _ in range(64)]
    minibatches = train_ppo.shuffled_minibatches(samples, 8, torch.Generator().manual_seed(0))
    prompts = [{sample.choice.prompt for sample in minibatch} for minibatch in minibatches]
    assert prompts.count({"blue"}) == prompts.count({"red"}) == 8
    assert {"blue"} in prompts[:8] and {"red"} in prompts[:8]


@pytest.mark.parametrize("batch", [1, 3, 16])
def test_a_minibatch_is_counted_in_samples_and_its_step_does_not_depend_on_the_passes(batch):
    def after(batch):
        actor = tiny(batch=batch)
        settings = changed(CRITIC, minibatch=5, target_kl=10)
        state, games = rollout(actor, settings)
        figures = train_ppo.learn(actor, state, games, settings)
        assert figures["minibatches"] == settings.epochs * math.ceil(sum(len(each.steps) for each in games) / 5)
        return snapshot(actor)

    torch.testing.assert_close(after(batch), after(2), atol=2e-5, rtol=0)


def test_with_no_critic_the_steps_that_have_no_gradient_are_skipped():
    actor = tiny()
    games = [game("a", ["hall", "door"], True), game("a", ["hall", "cellar"], False), game("alone", ["hall"], True)]
    for sample in (sample for each in games for sample in each.samples):
        sample.logprobs = torch.tensor([0.5, 0.5]).log()
        sample.logprob = math.log(0.99 if sample.choice.prompt == "door" else 0.5)
    train_ppo.estimate_advantages(games, Settings())
    assert train_ppo.learn(actor, TrainState(actor.model, Settings()), games, Settings())["samples"] == 3


def test_a_lone_mistake_among_certain_wins_is_still_pushed_down():
    actor = tiny()
    games = [game("a", ["hall"], won) for won in (True, True, True, False)]
    for each in games:
        each.samples[0].logprobs = torch.tensor([0.5, 0.5]).log()
        each.samples[0].logprob = math.log(0.99 if each.seen["won"] else 0.01)
    train_ppo.estimate_advantages(games, Settings())
    assert train_ppo.learn(actor, TrainState(actor.model, Settings()), games, Settings())["policy_loss"] > 1


def test_a_misspelt_mode_is_refused():
    with pytest.raises(ValueError, match="critic or state"):
        Settings(advantage="gae")
    with pytest.raises(ValueError, match="sum, stems, initials or relative"):
        tiny("mean")


def test_the_critic_learns_the_chance_of_winning_while_the_policy_stands_still():
    actor = tiny()
    settings = changed(
        CRITIC,
        updates=12,
        value_warmup=12,
        value_lr=0.1,
        minibatch=8,
        value_moves_policy=True,
        episodes=32,
        validation_games=0,
    )
    before, state = snapshot(actor), TrainState(actor.model, settings)

    class Fated(Text):
        def step(self, action):
            return super().step("open red")  # whatever is chosen, so the goal alone decides

    reports = list(train_ppo.train(actor, [Fated()], changed(settings, keep="last"), state))
    assert torch.equal(snapshot(actor), before)
    assert reports[0].figures["explained_variance"] == 0 and reports[-2].figures["explained_variance"] > 0.9
    assert all(abs(each.samples[0].value - each.seen["won"]) < 0.2 for each in reports[-1].games)


def test_clipping_stops_the_push_on_a_ratio_that_has_moved_far_enough():
    def furthest(clip):
        actor = tiny()
        settings = changed(ONE_STEP, epochs=20, lr=4e-4, clip=clip, target_kl=10)
        state, games = rollout(actor, settings, tasks=["a-0"] * 16)
        figures = train_ppo.learn(actor, state, games, settings)
        first = games[0].samples[0]
        ratios = (actor.scores([first.choice])[0][0].log_softmax(0).cpu() - first.logprobs).exp()
        return ratios[0].item(), figures["clip_fraction"]

    (held, clipped), (free, never) = furthest(0.05), furthest(100)
    assert 1.05 < held < 1.3 and free > held + 0.3 and clipped > 0.3 and never == 0


def test_the_guard_stops_an_update_before_a_step_from_too_far_away():
    def update(target_kl):
        actor = tiny()
        settings = changed(ONE_STEP, epochs=12, clip=100, target_kl=target_kl)
        state, games = rollout(actor, settings)
        return train_ppo.learn(actor, state, games, settings)["minibatches"], snapshot(actor)

    steps, guarded = update(0.01)
    assert 1 <= steps < 10 and update(1e9)[0] == 12
    actor = tiny()
    settings = changed(ONE_STEP, epochs=int(steps), clip=100, target_kl=1e9)
    train_ppo.learn(actor, *rollout(actor, settings), settings)
    torch.testing.assert_close(snapshot(actor), guarded)  # the minibatch that tripped it moved nothing


def test_the_guards_kl_is_exact_over_all_the_candidates():
    actor = tiny()
    state, games = rollout(actor, ONE_STEP)
    old = torch.tensor([0.5, 0.25, 0.25])
    for sample in (sample for each in games for sample in each.samples):
        sample.logprobs = old.log()
    figures = train_ppo.learn(actor, state, games, changed(ONE_STEP, target_kl=0.05))
    assert figures["approx_kl"] == pytest.approx((old * (old * 3).log()).sum().item(), abs=1e-5)
    assert figures["minibatches"] == 0


def test_a_rollout_rounds_as_its_update_will_even_in_float32():
    """A float32 model's packed layers may multiply in bfloat16, where a last bit's difference grows to a tenth."""
    actor = tiny("sum", 1)
    _, games = rollout(actor, ONE_STEP)
    for sample in (sample for game in games for sample in game.samples):
        with torch.no_grad():
            (scores,), _ = actor.scores([sample.choice])
        assert torch.equal(sample.logprobs, scores.log_softmax(0).cpu().log_softmax(0))


@pytest.mark.parametrize("batch", [1, 4])
def test_a_temperature_sharpens_the_rollout_and_the_update_alike(batch):
    actor = tiny("relative", batch)
    for parameter in policy.lora_parameters(actor.model):
        parameter.data.normal_(std=0.1)  # a new adapter is uniform at any temperature
    settings = changed(ONE_STEP, temperature=0.5, kl_weight=1, advantage="critic", value_warmup=0)
    state, games = rollout(actor, settings)
    first = games[0].samples[0]
    plain = actor.scores([first.choice])[0][0].log_softmax(0).detach().cpu()
    torch.testing.assert_close(first.logprobs, (2 * plain).log_softmax(0), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(first.logprobs, plain, atol=0.01)

    assert train_ppo.learn(actor, state, games, settings)["first_ratio_error"] < 1e-4
    torch.testing.assert_close(state.start_logprobs[first.choice], first.logprobs, atol=1e-4, rtol=1e-4)


def test_a_kl_weight_holds_the_policy_near_its_start():
    def entropy(kl_weight):
        settings = Settings(updates=10, enough=0, lr=3e-3, kl_weight=kl_weight, validation_games=0)
        return list(train_ppo.train(tiny(), [Text()], settings))[-2].figures["entropy"]

    assert entropy(10) > 1.0 and entropy(0) < 0.7  # the start's is ln 3


def test_a_new_adapter_starts_uniform_under_relative_scores_and_not_under_summed_ones():
    choice = Choice("Goal:", ("wait", "open red", "go to shelf 12"))
    relative, summed = (tiny(scoring).scores([choice])[0][0].softmax(0) for scoring in ("relative", "sum"))
    assert relative.tolist() == pytest.approx([1 / 3] * 3) and summed.max() > 0.9


@pytest.mark.parametrize("advantage", ["critic", "state"])
def test_credit_crosses_three_steps_to_win_the_example_environment(advantage):
    class TwoRooms(KeyDoor):  # few enough for a random model, which can't read
        def tasks(self, split):
            return ["chest-vase-red-blue", "desk-coat-green-red"]

    actor = tiny(batch=16)
    settings = Settings(advantage=advantage, updates=16, episodes=48, plays=8, minibatch=64, lr=3e-3, kl_weight=0)
    envs, critic = [TwoRooms() for _ in range(16)], policy.ValueHead(actor.model)
    reports = list(train_ppo.train(actor, envs, settings))
    games = train_ppo.play(actor, critic, envs, envs[0].tasks(""), settings, greedy=True)
    assert reports[0].success_rate < 0.4 and reports[-1].success_rate >= 0.9
    assert [len(each.steps) for each in games] == [3, 3]


@pytest.mark.parametrize(
    ("scores", "keep", "kept"), [([1, 3, 2], "best", 1), ([2, 2, 1], "best", 0), ([3, 2, 1], "last", 2)]
)
def test_the_weights_that_validate_best_are_kept_the_start_included(doors, monkeypatch, capsys, scores, keep, kept):
    merits, seen, learn = iter(scores), [], train_ppo.learn
    monkeypatch.setattr(train_ppo, "merit", lambda games, gamma: [next(merits)])
    monkeypatch.setattr(train_ppo, "beats", lambda *_: True)
    monkeypatch.setattr(train_ppo, "learn", lambda actor, *a: (seen.append(snapshot(actor)), learn(actor, *a))[1])
    settings = ["ppo.init=none", "ppo.updates=2", "ppo.episodes=16", "ppo.validate_every=1", f"ppo.keep={keep}"]
    call("train_ppo", *doors, "perception=blind", *settings, "--out", "run")
    saved = sum(value.abs().sum() for value in weights("run/ppo").values())
    assert [bool(torch.isclose(saved, each.abs().sum())) for each in seen] == [kept == 0, kept == 1]
    assert document("run/ppo/prism.json")["training"]["update"] == kept
    assert ("nothing clearly better" in capsys.readouterr().out) == (kept == 0)


def test_validation_is_greedy_on_fixed_tasks_that_are_never_trained_on():
    def reports(seed):
        return list(train_ppo.train(tiny("sum"), [Text()], Settings(updates=3, enough=0, validate_every=2, seed=seed)))

    first, second = reports(0), reports(1)
    assert [bool(report.validation) for report in first] == [True, False, True, True]
    validated = [[each.task for each in report.validation] for report in first + second if report.validation]
    trained = {each.task for report in first + second for each in report.games}
    assert len(validated[0]) == 4 and validated == [validated[0]] * 6 and not trained & set(validated[0])
    assert all(s.taken == s.logprobs.argmax() for each in first[-1].validation for s in each.samples)
    assert [each.task for each in first[0].games] != [each.task for each in second[0].games]
    assert len({each.task for each in first[0].games}) == Settings.episodes // Settings.plays


def test_with_a_limit_every_seed_plays_the_same_few_tasks(doors, monkeypatch):
    played = []
    reset = Guarded.reset
    monkeypatch.setattr(Guarded, "reset", lambda env, task: played[-1].add(task) or reset(env, task))
    common = ["train_ppo", *doors, "perception=blind", "ppo.init=none", "ppo.episodes=16"]
    for seed in (0, 1):
        played.append(set())
        call(*common, "--limit", 5, f"seed={seed}", "--out", seed)
    assert played[0] == played[1] and len(played[0]) == 5
    with pytest.raises(UserError, match="games"):
        call(*common, "seed=1", "ppo.updates=3", "--out", 1)


def test_with_no_reward_nothing_moves_and_the_script_says_so(doors, capsys):
    Path("barren.py").write_text(
        "from support import Doors\nclass Barren(Doors):\n    def step(self, action): return super().step('wait')\n"
    )
    call("train_ppo", *doors, "--env", "barren.py:Barren", "perception=blind", "ppo.init=none", "ppo.keep=last")
    assert "nothing to learn from" in capsys.readouterr().out
    assert not any(value.any() for name, value in weights("runs/barren/ppo").items() if "lora_B" in name)


@pytest.mark.parametrize(("anneal", "rate"), [(False, 1e-3), (True, 2.5e-4)])
def test_the_learning_rate_may_fall_to_zero(anneal, rate):
    actor = tiny()
    settings = changed(ONE_STEP, updates=4, anneal=anneal)
    before = snapshot(actor)
    state, games = rollout(actor, settings)
    state.update = 3
    train_ppo.learn(actor, state, games, settings)
    assert (snapshot(actor) - before).abs().max().item() == pytest.approx(rate, rel=0.01)  # Adam's first step


def test_the_kls_weight_falls_with_the_learning_rate():
    def advantages(**changes):
        actor = tiny()
        settings = changed(ONE_STEP, updates=4, **changes)
        state, games = rollout(actor, settings)
        state.start = [weight + 0.1 for weight in state.start]
        state.update = 3
        train_ppo.learn(actor, state, games, settings)
        return [sample.advantage for game in games for sample in game.samples]

    assert advantages(kl_weight=4) == advantages(kl_weight=1, anneal=False) != advantages(kl_weight=4, anneal=False)


@pytest.mark.parametrize("dtype", ["auto", "bfloat16"])
@pytest.mark.parametrize("batch", [1, 3])
def test_first_ppo_ratio_is_one(doors, dtype, batch):
    settings = [f"policy.batch={batch}", f"policy.dtype={dtype}", "ppo.lr=0.01", "ppo.episodes=16", "ppo.minibatch=6"]
    call("train_ppo", *doors, "ppo.init=none", "perception=raw", *settings, "--out", "run")
    first, second, _ = lines("run/ppo_log.jsonl")
    assert first["first_ratio_error"] < 1e-6 and second["first_ratio_error"] < 1e-6
    assert first["approx_kl"] > 1e-6, "later minibatches do move"


def test_the_script_learns_which_door_to_open_and_its_adapter_says_how_it_scores(doors):
    settings = ["ppo.init=none", "ppo.updates=10", "ppo.episodes=24", "ppo.lr=0.003", "ppo.validation_games=16"]
    call("train_ppo", *doors, "perception=blind", *settings, "--out", "run")
    log = lines("run/ppo_log.jsonl")
    assert log[0]["success_rate"] <= 0.7 and log[-1]["success_rate"] >= 0.85
    call("evaluate", "--env", DOORS, "--adapter", "run/ppo", "--out", "out")
    metrics = document("out/metrics.json")
    assert (metrics["success_rate"], metrics["settings"]["policy.scoring"]) == (1, "relative")


def test_raising_the_updates_goes_on_as_a_longer_run_would_have(doors):
    common = ["train_ppo", *doors, "perception=blind", "ppo.init=none", "ppo.episodes=8", "ppo.validate_every=2"]
    common += ["ppo.enough=16", "ppo.anneal=false"]
    call(*common, "ppo.updates=2", "--out", "short")
    call(*common, "ppo.updates=4", "--out", "short")
    call(*common, "ppo.updates=4", "--out", "long")
    assert lines("short/ppo_log.jsonl") == lines("long/ppo_log.jsonl")
    torch.testing.assert_close(weights("short/ppo"), weights("long/ppo"), atol=0, rtol=0)
    with pytest.raises(UserError, match=r"ppo\.updates was 4 and is now 3"):
        call(*common, "ppo.updates=3", "--out", "short")


def test_a_game_that_crashes_is_lost_and_the_others_are_played(tmp_path):
    actor = tiny()
    envs = [Guarded(Text(broken="a-0"), tmp_path)]
    games = train_ppo.play(actor, policy.ValueHead(actor.model), envs, ["a-0", "a-1"], CRITIC)
    assert ["crash" in each.seen for each in games] == [True, False] and games[0].ended


def results(wins, steps=1):
    return [game(str(i), ["hall"] * steps, won == "1") for i, won in enumerate(wins)]


@pytest.mark.parametrize(
    ("new", "start", "is_better"),
    [
        (results("1" * 22 + "0" * 10), results("1" * 21 + "0" * 11), False),
        (results("1" * 32), results("1" * 31 + "0"), False),
        (results("111100"), results("000000"), False),
        (results("111110"), results("000000"), True),
        (results("111111110"), results("000000001"), True),
        (results("011111111"), results("100000000"), False),  # it gave up the one game that is held back
        (results("111110"), results("111110", steps=2), True),
        (results("1111111110"), results("1111111111", steps=2), False),
    ],
)
def test_new_weights_beat_the_start_only_by_more_than_luck(new, start, is_better):
    assert train_ppo.beats(new, start, held_back=1, is_every_task=False, gamma=0.9) == is_better


def test_a_lead_of_one_game_keeps_the_start_and_the_last_weights_lie_beside_it(doors):
    _, held_back = train_ppo.split_tasks([f"a-{i}" for i in range(200)], Settings())
    Path("lottery.py").write_text(
        "from support import Doors\nclass Lottery(Doors):\n"
        "    def tasks(self, split): return [f'a-{i}' for i in range(200)]\n"
        "    def step(self, action):\n"
        f"        won = self.task in {held_back[1:22]} or (action == 'wait' and self.task not in {held_back[1:]})\n"
        "        return {'reward': float(won), 'won': won, 'lost': not won}\n"
    )
    settings = ["ppo.init=none", "ppo.keep=best", "ppo.episodes=16", "ppo.lr=0.01", "ppo.validation_games=32"]
    call("train_ppo", *doors, "--env", "lottery.py:Lottery", "perception=blind", *settings)
    assert [row["validation"]["wins"] for row in lines("runs/lottery/ppo_log.jsonl")[::2]] == [21, 22]
    kept, last = (weights(f"runs/lottery/{name}") for name in ("ppo", "ppo_last"))
    assert [any(each[name].any() for name in each if "lora_B" in name) for each in (kept, last)] == [False, True]


@pytest.mark.parametrize("advantage", ["state", "critic"])
def test_the_scale_of_the_rewards_and_an_environment_that_seeds_torch_change_nothing(advantage):
    def trained(scale, seeds):
        class Scaled(Text):
            def observe(self, action):
                if seeds:
                    torch.manual_seed(0)
                seen = super().observe(action)
                return seen | {"reward": scale * (seen["reward"] - 1)}

        actor = tiny()
        list(train_ppo.train(actor, [Scaled()], Settings(updates=3, advantage=advantage, validation_games=0)))
        return snapshot(actor)

    plain = trained(1, seeds=False)
    assert not torch.equal(plain, snapshot(tiny()))
    for scale, seeds in [(2**-40, False), (2**20, True)]:
        torch.testing.assert_close(trained(scale, seeds), plain)


def test_a_crash_is_no_reward_when_rewards_are_costs():
    class Ledge(Text):
        def step(self, action):
            if action == "wait":
                raise RuntimeError("the physics blew up")
            return {"reward": -1.0 if action == "open red" else -2.0, "won": action == "open red", "lost": True}

    settings = Settings(updates=10, episodes=32, plays=8, lr=3e-3, validation_games=0)
    first, *_, last = train_ppo.train(tiny(), [Guarded(Ledge(), None)], settings)
    assert first.success_rate < 0.6 and last.success_rate > 0.8


def test_one_environment_cannot_play_several_games_at_once():
    with pytest.raises(ValueError, match="one game at a time"):
        next(train_ppo.train(tiny(), [Text()] * 2))


def test_a_run_says_what_its_last_weights_gained_on_the_start_with_an_interval():
    start = [1] * 10 + [0] * 20
    last = [0] + [1] * 17 + [0] * 12  # eight games are gained, and one is lost
    log = Path("ppo_log.jsonl")
    log.write_text("".join(json.dumps({"validation": {"won": won}}) + "\n" for won in (start, [1] * 30, last)))
    said = ppo_log.verdict(log, 1, Path("ppo"))
    assert "start won 10 and the last weights 17: +23 points (95% interval +3 to +41)" in said


class Lottery:
    """Only every eighth task can be won, so only there do plays disagree."""

    def tasks(self, split):
        return [str(number) for number in range(64)]

    def reset(self, task):
        self.can_win = int(task) % 8 == 0
        return {"goal": "win", "views": [{"description": "A wheel."}], "candidates": ["spin", "wait"], "won": False}

    def step(self, action):
        won = self.can_win and action == "spin"
        return {"reward": float(won), "won": won, "lost": not won}


def test_a_rollout_goes_on_until_enough_plays_disagree_and_the_next_takes_other_tasks():
    settings = Settings(updates=2, episodes=4, enough=8, validation_games=0)
    first, second, last = (report.games for report in train_ppo.train(tiny(), [Lottery()], settings))
    assert train_ppo.telling_steps(first, 1) == 8 and train_ppo.telling_steps(first[:-4], 1) == 4
    assert not {game.task for game in first} & {game.task for game in second}
    assert len(last) == 4  # it only measures


def test_a_rollout_in_which_no_plays_disagree_ends_all_the_same():
    class Hopeless(Lottery):
        def tasks(self, split):
            return ["1"]

    report = next(train_ppo.train(tiny(), [Hopeless()], Settings(episodes=4, validation_games=0)))
    assert len(report.games) == 64 and report.figures["samples"] == 0


def test_leaning_to_the_start_is_on_average_the_gradient_of_the_kl_from_it():
    actor = tiny()
    logits = torch.tensor([2.0, 0.0, -1.0], requires_grad=True)
    logprobs = logits.log_softmax(0)
    choice = Choice("Goal:", ("wait", "open red", "open blue"))
    samples = [Sample(choice, taken, logprobs=logprobs.detach()) for taken in range(3)]
    train_ppo.lean_to_start(actor, TrainState(actor.model, Settings()), samples, 0.7, temperature=1)

    advantages = torch.tensor([sample.advantage for sample in samples])
    (sampled,) = torch.autograd.grad(logprobs.exp() @ advantages, logits, retain_graph=True)
    (exact,) = torch.autograd.grad(-0.7 * logprobs.exp() @ (logprobs + math.log(3)), logits)  # the start is uniform
    torch.testing.assert_close(sampled, exact)
    assert advantages[2] > advantages[1] > 0 > advantages[0]


def test_a_rollout_goes_on_only_while_its_games_are_cheap_and_have_plays_to_compare():
    class Numbered(Lottery):
        def reset(self, task):
            return super().reset("1") | {"goal": task}

    def games(**settings):
        settings = Settings(episodes=4, enough=3, validation_games=0, **settings)
        return len(next(train_ppo.train(tiny(), [Numbered()], settings)).games)

    assert games(plays=4) == 12 and games(plays=1, advantage="critic") == 4


def test_a_new_adapter_is_replaced_by_its_last_weights_although_one_game_cannot_show_a_gain(doors):
    call("train_ppo", *doors, "perception=blind", "ppo.init=none", "ppo.episodes=16", "--out", "run")
    assert document("run/ppo/prism.json")["training"]["update"] == 2
    torch.testing.assert_close(weights("run/ppo"), weights("run/ppo_last"), atol=0, rtol=0)


def test_an_exploring_step_gives_each_first_word_the_same_odds_and_keeps_the_policys_within_it():
    choice = Choice("", ("go left", "use lamp", "go right"))
    odds = train_ppo.any_kind(choice, torch.tensor([math.log(0.75), -200, math.log(0.25)]))
    assert odds.tolist() == pytest.approx([0.75, 1, 0.25])


def test_a_win_is_imitated_back_to_where_it_went_in_circles_and_without_what_failed():
    actions = ["go desk", "take pen", "put pen", "take pen", "use lamp", "go desk", "use lamp"]
    steps = [{"action": action, "worked": t != 4} for t, action in enumerate(actions)]
    samples = [Sample(Choice(str(t), (action,))) for t, action in enumerate(actions)]
    straight = train_ppo.home_straight(Game("a", None, {"won": True}, steps, samples))
    assert sorted(sample.choice.prompt for sample in straight) == ["2", "3", "5", "6"]


def test_equation_7_is_not_applied_to_steps_that_the_policy_did_not_choose():
    actor = tiny()
    settings = changed(CRITIC, explore=0.5, target_kl=10)
    state, games = rollout(actor, settings)
    explored = [sample.explored for each in games for sample in each.samples]
    assert 0 < train_ppo.learn(actor, state, games, settings)["samples"] == explored.count(False) < len(explored)
    greedy = train_ppo.play(actor, state.critic, [Text()], ["a-0"], changed(settings, explore=1), greedy=True)
    assert not any(sample.explored for sample in greedy[0].samples)


@pytest.mark.parametrize(("explore", "replays", "wins"), [(0.5, 16, 1), (0, 16, 0), (0.5, 0, 0)])
def test_an_action_that_the_start_rules_out_is_learned_only_by_exploring_and_imitating(explore, replays, wins):
    class Lamp:
        def tasks(self, split):
            return ["a", "b"]

        def reset(self, task):
            return {"goal": "", "views": [{"description": ""}], "candidates": ["wait", "go to shelf 12"], "won": False}

        def step(self, action):
            return {"won": action != "wait", "lost": action == "wait", "reward": action != "wait"}

    actor = tiny("sum")
    settings = Settings(updates=24, explore=explore, replays=replays, enough=0, kl_weight=0, lr=3e-2, keep="last")
    *_, last = train_ppo.train(actor, [Lamp()], settings)
    (greedy,) = train_ppo.play(actor, policy.ValueHead(actor.model), [Lamp()], ["a"], settings, greedy=True)
    assert greedy.won == wins and (last.success_rate > 0) == bool(explore)
