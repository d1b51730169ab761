"""What earlier releases stored, as this one would have written it. Nothing else knows about old versions."""

from collections.abc import Iterable
from typing import Any

FORMAT = 1  # of run.json and prism.json

# A key that shapes a stage's output gets a line here when it is added: the value that does what was done without it.
ADDED = {
    "alfworld.goals": "template",
    "alfworld.order": "",
    "alfworld.train_human": 0.0,
    "alfworld.train_admissible": 0.0,
    "collect.slips": 0.0,
    "r2r.sides": False,
    "r2r.hops": False,
    "r2r.held_back": 0,
    "r2r.instructions": True,
    "vlm.tiles": 1,
    "describe.stop_loops": False,
    "dqa.check": False,
    "dqa.doubt_prompt": "",
    "dqa.doubt": 0.0,
    "dqa.landmarks": 0,
    "dqa.answers": "text",
    "dqa.threshold": 0.0,
    "dqa.where_prompt": "",
    "policy.scoring": "sum",
    "policy.travel": "go to ",
    "policy.minor": ["open ", "close "],
    "policy.back": "",
    "policy.past": "Scene: {scene}\nAction: {action}\n",
    "policy.view": "",
    "policy.failed": " (failed)",
    "policy.retry": "",
    "policy.here": "",
    "bc.thinned": 0.0,
    "bc.transcripts": False,
    "ppo.plays": 1,
    "ppo.enough": 0,
    "ppo.max_steps": 0,
    "ppo.temperature": 1.0,
    "ppo.explore": 0.0,
    "ppo.replays": 0,
    "ppo.advantage": "critic",
    "ppo.certain": 1.0,
    "ppo.kl_weight": 0.0,
    "ppo.value_moves_policy": True,
    "ppo.validation_games": 0,
    "ppo.validate_every": 0,
    "eval.temperature": 0.0,
    "stream.sure": 0.0,
    "stream.ground": False,
    "quest.one_moment": False,
}
# Keys that are gone, each with the value at which it did nothing. At another it stays, and its stage can't go on.
REMOVED = {
    "ppo.subgoal_reward": 0,
    "ppo.failure_cost": 0,
    "ppo.repeat_cost": 0,
    "ppo.centre": True,
    "ppo.min_advantage": 0,
}
# For a stage whose entry in run.json doesn't list them.
TRAINED = ["bc", "round*.jsonl", "ppo"]
OUTPUTS = {
    "collect": ["demos.jsonl", "described.jsonl", "scenes.jsonl", *TRAINED],
    "perceive": ["described.jsonl", "scenes.jsonl", *TRAINED],
    "dqa": ["scenes.jsonl", *TRAINED],
    "bc": TRAINED,
    "ppo": ["ppo"],
    "evaluate": ["metrics.json"],
    "quest": ["quest.jsonl", "trajectories.jsonl", "metrics.json"],
    "eqa": ["metrics.json"],
}


def upgraded(stored: dict[str, Any], stage: str = "", others: Iterable[dict[str, Any]] = ()) -> dict[str, Any]:
    """An adapter's card, or the entry of a `stage` in run.json, among those of the `others`."""
    settings = {key: value for key, value in stored["settings"].items() if (key, value) not in REMOVED.items()}
    had_skyboxes = any(entry["settings"].get("r2r.views") == "skybox" for entry in (stored, *others))
    if had_skyboxes and "dqa.landmarks" in settings and "dqa.doubt" not in settings:  # 0.1 cut only captions
        settings["dqa.landmarks"] = 0
    sections = {key.partition(".")[0] for key in settings}
    settings |= {key: ADDED[key] for key in ADDED if key.partition(".")[0] in sections and key not in settings}
    settings.pop("ppo.warmup", None)  # neither this nor the next made a difference, so a run goes on without them
    if settings.get("ppo.advantage") == "episode":
        settings["ppo.advantage"] = "state"
    taught = settings.pop("stream.taught", None)
    if taught and settings.get("agent", "stream") == "stream":
        settings["coder.name"] = taught

    absent: dict[str, Any] = {"models": {}}
    if stage in OUTPUTS:
        absent["outputs"] = OUTPUTS[stage]
    if stage and "source" not in stored:
        absent["unchecked"] = True  # the files that it read were not recorded
    if "reads" in stored:
        absent["files"] = {stored["reads"]: settings["input"]}
    return stored | {key: absent[key] for key in absent if key not in stored} | {"settings": settings}
