"""QuEST: questions about trajectories, with answers from the simulator's state. It shares no code with the API.

An explorer plays the games, at random and with failures, unless --run names episodes that are already played.

    python -m eqa.quest --split valid_unseen --limit 40     -> trajectories.jsonl, quest.jsonl
    python -m eqa.quest --run runs/alfworld/eval/bc-valid_unseen --out runs/eqa/mine
"""

import cmath
import math
import os
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

import collect
from core.errors import UserError
from core.hashes import fingerprint
from core.runs import cli, play, records
from core.runs.config import GAMES, Config
from core.runs.console import say
from core.runs.records import Step
from core.runs.run import Run, Stage
from eqa.memory import episodes, file_in, has_objects
from make_env import make_env
from worlds.games import FITS

__all__ = ["cases", "explorer", "home", "located", "main", "make", "questions", "side_of", "worded"]

STAGE = Stage("quest", (*GAMES, "quest"), outputs=("quest.jsonl", "trajectories.jsonl", "metrics.json"))
TYPES = yaml.safe_load(Path(__file__).with_name("questions.yaml").read_bytes())
DEEDS = {"take": "pick up", "move": "put down", "put": "put down"} | {
    v: v for v in ("open", "close", "heat", "cool", "clean")
}
PAST = {"pick up": "picked up", "put down": "put down", "close": "closed"}
SIDES = {"left": "to the left of", "right": "to the right of", "behind": "behind"}
MOVABLE = sorted({thing.lower() for things in FITS.values() for thing in things})
Case = tuple[dict[str, str], Any]  # the slots of a valid question, and its answer


def located(thing: dict[str, Any]) -> str:
    return "{} at {:.2f}, {:.2f}, {:.2f}".format(thing["id"], *thing["position"])


def worded(verb: str, slot: str = "verb") -> dict[str, str]:
    return {slot: verb, f"{slot}_past": PAST.get(verb, f"{verb}ed")}


def side_of(pose: dict[str, Any], position: list[float]) -> str:
    offset = complex(position[2] - pose["position"][2], position[0] - pose["position"][0])
    bearing = math.degrees(cmath.phase(offset * cmath.rect(1, -math.radians(pose["yaw"]))))  # clockwise from ahead
    return "front" if abs(bearing) <= 45 else "behind" if abs(bearing) >= 135 else "right" if bearing > 0 else "left"


def cases(kind: str, steps: Sequence[Step], t: int) -> list[Case]:
    """Every question of this type that the history up to step `t` answers in exactly one way."""
    frames = [step["truth"]["objects"] for step in steps[: t + 1]]
    deeds: dict[tuple[str, str], list[tuple[int, dict[str, Any]]]] = {}
    for when, did in enumerate(step["truth"].get("did") for step in steps[:t]):
        if did and did["verb"] in DEEDS:
            deeds.setdefault((DEEDS[did["verb"]], did["id"].split()[0]), []).append((when, did))
    last = {thing["type"]: frame for frame in frames for thing in frame}
    latest = {name: [thing for thing in frame if thing["type"] == name] for name, frame in last.items()}
    single = {name: things[0] for name, things in latest.items() if len(things) == 1}

    if kind == "did_you_do":
        tried = [(verb, name) for name in last for verb in ("pick up", "put down", "clean") if name in MOVABLE]
        tried += [(verb, name) for name in last for verb in ("open", "close") if latest[name][0]["open"] is not None]
        return [(worded(v) | {"a": a}, "yes" if (v, a) in deeds else "no") for v, a in dict.fromkeys([*deeds, *tried])]
    if kind == "did_you_do_a_before_b":
        once = {deed: times[0][0] for deed, times in deeds.items() if len(times) == 1}
        return [
            (worded(v) | worded(w, "second_verb") | {"a": a, "b": b}, "before" if once[v, a] < once[w, b] else "after")
            for v, a in once
            for w, b in once
            if a != b
        ]
    if kind == "have_seen":
        return [({"a": name}, "yes" if name in last else "no") for name in dict.fromkeys([*last, *MOVABLE])]
    if kind == "where_have_seen_last":
        free = {name: things for name, things in latest.items() if not any(thing["held"] for thing in things)}
        return [({"a": name}, sorted(map(located, things))) for name, things in free.items() if name in MOVABLE]
    if kind == "what_objects_see_now":
        return [({}, sorted(thing["id"] for thing in frames[t]))]
    if kind == "what_objects_in_same":
        return [
            ({"a": name}, sorted(o["id"] for o in last[name] if o["on"] == thing["on"] and o is not thing))
            for name, thing in single.items()
            if thing["on"]
        ]
    if kind == "what_objects_lbr":
        known = {thing["id"]: thing for frame in frames for thing in frame}.values()
        sides = {o["id"]: side_of(steps[t]["truth"]["pose"], o["position"]) for o in known if not o["held"]}
        return [({"direction": d, "side": s}, sorted(o for o in sides if sides[o] == d)) for d, s in SIDES.items()]
    if kind == "what_is_inside_on":
        return [({"a": name}, sorted(o["id"] for o in last[name] if o["on"] == x["id"])) for name, x in single.items()]
    if kind == "what_object_state":
        return [({"a": name}, "open" if x["open"] else "closed") for name, x in single.items() if x["open"] is not None]
    moves = {deed: times[-1][1] for deed, times in deeds.items() if deed[0] in ("pick up", "put down")}
    return [(worded(verb) | {"a": name}, located(did)) for (verb, name), did in moves.items()]


def questions(
    steps: Sequence[Step], count: int, seed: int, given: Counter[Any], one_moment: bool = False
) -> Iterator[dict[str, Any]]:
    """Up to `count` of each type. A two-way question takes the answer that has been `given` less so far."""
    rng = random.Random(f"{seed} {steps[0]['episode']}")
    moment = [rng.randrange(len(steps) // 2, len(steps))] * count if one_moment else []
    for kind, about in TYPES.items():
        asked = list[Case]()
        for t in moment or rng.sample(range(len(steps)), min(len(steps), 10 * count)):
            valid = [case for case in cases(kind, steps, t) if case[1] and case not in asked]
            if " or " in about["form"]:
                fewest = min(given[kind, option] for option in about["form"].split(" or "))
                valid = [case for case in valid if given[kind, case[1]] == fewest]
            if valid:
                asked.append(case := rng.choice(valid))
                slots, answer = case
                given[kind, str(answer)] += " or " in about["form"]
                texts = {"question": about["template"], "reworded": rng.choice(about["reworded"])}
                about_it = {"episode": steps[0]["episode"], "t": t, "type": kind, "slots": slots, "answer": answer}
                yield about_it | {key: text.format(**slots) for key, text in texts.items()}
            if len(asked) == count:
                break


def explorer(cfg: Config) -> play.Act:
    """Mostly a random kind of action; now and then the expert's, or one that cannot work."""

    def choose(episode: play.Episode) -> str | None:
        rng, options = random.Random(f"{cfg.data_seed} {episode.task} {episode.now['t']}"), episode.now["candidates"]
        if episode.now["t"] >= cfg.quest.steps * random.Random(episode.task).uniform(0.25, 1):
            return None
        verbs = sorted({option.split()[0] for option in options} - {"look", "inventory", "help", "examine", "slice"})
        luck, verb = rng.random(), rng.choices(verbs, [3 if verb == "go" else 1 for verb in verbs])[0]
        if luck < 0.1:
            return f"take {rng.choice(MOVABLE)} 9 from {episode.env.facing or 'floor 1'}"
        return (luck < 0.15 and episode.env.expert()) or rng.choice([o for o in options if o.startswith(verb)])

    return lambda playing: [choose(episode) for episode in playing]


def home(name: str | None, limit: int | None) -> Path:
    """Where questions go with no --out, so that all agents share them."""
    return Path("runs", "eqa", f"{name or 'default'}-{limit or 40}")


def make(run: Run, split: str | None, limit: int | None, played: Path | None = None) -> Path:
    """quest.jsonl in the run's folder, made if it is not there."""
    run.resume(STAGE)
    cfg, target = run.cfg, run.folder / "quest.jsonl"
    if limit is not None and limit < 1:
        raise UserError(f"--limit is {limit}. Give 1 or more.")
    if played:
        source, games = played, [steps[0]["episode"] for steps in episodes(played)][:limit]
        if not all(map(has_objects, episodes(played))):
            raise UserError(f"{played} has steps with no truth.objects. Give episodes that were played in ALFWorld.")
        about = f"episodes of {played}"
        files = [file_in(played)]
    else:
        exploring = Config(cfg | {"env": "alfworld", "alfworld.candidates": "admissible", "alfworld.max_steps": 10**9})
        env, source = make_env(exploring), run.folder / "trajectories.jsonl"
        split = split or env.eval_split
        games, about = play.sample(env, split, limit or 40, cfg.data_seed), f"{play.source(env, split)}; split {split}"
        files = env.files(games)
    say(f"quest: {len(games)} of the {about}")
    run.begin(STAGE, files, games=fingerprint(games), about=about)
    if not source.exists():
        collect.record([env], games, explorer(cfg), source, keep=lambda game: True)
    if not target.exists():
        given, where = (
            Counter[Any](),
            {"from": Path(os.path.relpath(source.resolve(), run.folder.resolve())).as_posix()},
        )
        chosen = (steps for steps in episodes(source) if steps[0]["episode"] in games)
        asked = (questions(steps, cfg.quest.each, cfg.data_seed, given, cfg.quest.one_moment) for steps in chosen)
        records.write(target, (question | where for some in asked for question in some))
    return target


def main(argv: Sequence[str] | None = None) -> None:
    run = cli.parse(__doc__, "--split", "--limit", ("--run", {"metavar": "DIR", "help": "played episodes"}), argv=argv)
    played = run.args.run and Path(run.args.run).expanduser()
    run.folder = (
        run.folder if run.args.out else home(played.resolve().name if played else run.args.split, run.args.limit)
    )
    target = make(run, run.args.split, run.args.limit, played)
    counts = Counter(question["type"] for _, question in records.objects(target))
    say("\n".join(f"{counts[kind]:6} {kind}" for kind in TYPES) + f"\n{counts.total():6} questions are in {target}")


if __name__ == "__main__":
    main()
