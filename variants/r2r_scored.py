"""What runs add to R2R: its splits, a control, files in the leaderboard's format, and the report's map."""

import itertools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from r2r_env import R2R, DataError, Graph, Route, read_json, score

__all__ = ["Scored"]


class Scored(R2R):
    """`--env r2r`. Its data may be the generated house of worlds/house.py."""

    def __init__(self, held_back: int = 0, instructions: bool = True, **settings: Any) -> None:
        """`held_back` houses leave `train`, a quarter at most, and make a split of that name."""
        super().__init__(**settings)
        self.held_back = held_back
        self.instructions = instructions
        self.generated = (self.data / "annotations" / "R2R_generated_train.json").exists()
        self.eval_split = "generated_eval" if self.generated else "val_unseen"
        self.eval_limit = 12 if self.generated else None

    def routes(self, split: str) -> dict[str, Route]:
        if split == "held_back":
            split = "train"
        if self.generated and split == "train":
            split = "generated_train"
        if self.generated and split not in ("generated_train", "generated_eval"):
            raise DataError(f"the generated house has no split '{split}'. Set R2R_DATA (docs/environments.md).")
        return super().routes(split)

    def tasks(self, split: str) -> list[str]:
        if split not in ("train", "held_back"):
            return super().tasks(split)
        routes = self.routes(split)
        scans = sorted({route.scan for route in routes.values()})
        held = random.Random("held_back").sample(scans, min(self.held_back, len(scans) // 4))
        if split == "held_back" and not held:
            raise DataError("no house is held back. That needs four training houses, and r2r.held_back above 0.")
        return [f"{split}/{name}" for name, route in routes.items() if (route.scan in held) == (split == "held_back")]

    def lookup(self, task: str) -> tuple[Route, Graph]:
        route, scan = super().lookup(task)
        return route if self.instructions else route._replace(instruction="Walk."), scan

    def source(self, split: str) -> str:
        if self.generated:
            return "instructions in a generated house (not R2R's)"
        if self.images:
            return "R2R instructions, skybox views"
        return "R2R instructions, captions (no image to ask: DQA is off)"

    def files(self, tasks: Sequence[str]) -> list[Path]:
        """The data of these instructions. Of a house's skyboxes, those where they begin stand for the rest."""
        split = tasks[0].split("/")[0]
        routes = self.routes(split)
        starts = {(route.scan, route.path[0]) for route in (routes[_instruction_id(task)] for task in tasks)}
        files = sorted(self.data.glob(f"annotations/R2R_*{split.replace('held_back', 'train')}*.json"))
        for scan, viewpoint in sorted(starts):
            files.append(self.data / "connectivity" / f"{scan}_connectivity.json")
            if self.images:
                folder = self.skyboxes / scan / "matterport_skybox_images"
                files += [folder / f"{viewpoint}_skybox{end}.jpg" for end in ("_small", "1_sami")]
            else:
                files.append(self.data / "captions" / f"{scan}.json")
        return files

    def submission(self, outcomes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """The leaderboard's format."""
        return [
            {"instr_id": _instruction_id(outcome["episode"]), "trajectory": outcome.get("trajectory", [])}
            for outcome in outcomes
        ]

    def score_file(self, file: Path, tasks: Sequence[str]) -> list[dict[str, Any]]:
        """The outcome of each task, from a file in the leaderboard's format. Its other entries are ignored."""
        trajectories = _read_trajectories(file)
        missing = [task for task in tasks if not trajectories.get(_instruction_id(task))]
        if missing:
            raise DataError(f"{file} lacks {len(missing)} trajectories, such as {missing[0]}. Check --split.")

        outcomes = []
        for task in tasks:
            route, scan = self.lookup(task)
            trajectory = trajectories[_instruction_id(task)]
            _check_walk(trajectory, route, scan, where=f"{task} in {file}")
            about = {"episode": task, "goal": route.instruction, "timed_out": False, "steps": len(trajectory) - 1}
            outcomes.append(about | score(route, scan, trajectory))
        return outcomes

    def map(self, outcome: dict[str, Any]) -> dict[str, Any]:
        """From above, in metres: a named graph's edges, the route of the instruction, and the walk."""
        route, scan = self.lookup(outcome["episode"])
        points = {name: [round(x, 2), round(-y, 2)] for name, (x, y, _) in scan.places.items()}  # a page's y runs down
        edges = []
        for a, others in scan.neighbours.items():
            edges += [[*points[a], *points[b]] for b in others if a < b]
        return {
            "name": route.scan,
            "edges": edges,
            "route": [points[viewpoint] for viewpoint in route.path],
            "walk": [points[viewpoint] for viewpoint, *_ in outcome.get("trajectory", [])],
        }


def _instruction_id(task: str) -> str:
    return task.split("/")[1]  # "val_unseen/12_0" -> "12_0"


def _read_trajectories(file: Path) -> dict[str, list[list[Any]]]:
    trajectories = {}
    try:
        for entry in read_json(file, "trajectories"):
            name = entry["instr_id"]
            if name in trajectories:
                raise DataError(f"{file} has instruction {name} twice. Keep one.")
            trajectories[name] = [point for hop in entry["trajectory"] for point in _points(hop)]
    except (KeyError, IndexError, TypeError):
        form = '[{"instr_id": "12_0", "trajectory": [[VIEWPOINT, HEADING, ELEVATION], ...]}, ...]'
        raise DataError(f"{file} is not in the leaderboard's format. Write {form}.") from None
    return trajectories


def _points(hop: Any) -> list[list[Any]]:
    """The leaderboard has [VIEWPOINT, HEADING, ELEVATION]. DUET and its heirs have the viewpoints passed in one hop."""
    if isinstance(hop, str):
        return [[hop]]
    if hop and all(isinstance(item, str) for item in hop):
        return [[viewpoint] for viewpoint in hop]
    return [[str(hop[0]), *hop[1:]]]


def _check_walk(trajectory: list[list[Any]], route: Route, scan: Graph, where: str) -> None:
    visited = [viewpoint for viewpoint, *_ in trajectory]
    if visited[0] != route.path[0]:
        raise DataError(f"{where} starts at {visited[0]}. Begin it with {route.path[0]}.")
    for a, b in itertools.pairwise(visited):
        if a != b and b not in scan.neighbours[a]:
            raise DataError(f"{where} jumps from {a} to {b}, which no edge joins. List every step.")
