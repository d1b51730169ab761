"""What evaluation adds to R2R: which split to play, files in the leaderboard's format, and the report's map."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from r2r_env import R2R, DataError, Route, read_json, score


class Scored(R2R):
    """`--env r2r`. Its data may be the generated house of worlds/house.py."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.generated = (self.data / "annotations" / "R2R_generated_train.json").exists()
        self.eval_split = "generated_eval" if self.generated else "val_unseen"
        self.eval_limit = 12 if self.generated else None

    def routes(self, split: str) -> dict[str, Route]:
        if self.generated and split not in ("train", "generated_train", "generated_eval"):
            raise DataError(f"the generated house has no split '{split}'. Set R2R_DATA to the real data (docs/r2r.md).")
        return super().routes("generated_train" if self.generated and split == "train" else split)

    def source(self, split: str) -> str:
        if self.generated:
            return "instructions in a generated house (not R2R's)"
        return "R2R instructions, " + ("skybox views" if self.images else "captions (no image to ask: DQA is off)")

    def submission(self, outcomes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """The leaderboard's format."""
        return [{"instr_id": o["episode"].split("/")[1], "trajectory": o.get("trajectory", [])} for o in outcomes]

    def score_file(self, file: Path, tasks: Sequence[str]) -> list[dict[str, Any]]:
        """The outcome of each task, from a file in the leaderboard's format. Its other entries are ignored."""
        given: dict[str, Any] = {}
        try:
            for entry in read_json(file, "trajectories"):
                if entry["instr_id"] in given:
                    raise DataError(f"{file} has instruction {entry['instr_id']} twice. Keep one.")
                given[entry["instr_id"]] = [[str(point[0]), *point[1:]] for point in entry["trajectory"]]
        except (KeyError, IndexError, TypeError):
            form = '[{"instr_id": "12_0", "trajectory": [[VIEWPOINT, HEADING, ELEVATION], ...]}, ...]'
            raise DataError(f"{file} is not in the leaderboard's format. Write {form}.") from None
        if missing := [task for task in tasks if not given.get(task.split("/")[1])]:
            raise DataError(f"{file} lacks {len(missing)} trajectories, such as {missing[0]}. Check --split.")
        outcomes = []
        for task in tasks:
            (route, scan), trajectory = self.lookup(task), given[task.split("/")[1]]
            if trajectory[0][0] != route.path[0]:
                raise DataError(f"{task} in {file} starts at {trajectory[0][0]}. Begin it with {route.path[0]}.")
            for (a, *_), (b, *_) in itertools.pairwise(trajectory):
                if a != b and b not in scan.neighbours[a]:
                    raise DataError(f"{task} in {file} jumps from {a} to {b}, which no edge joins. List every step.")
            about = {"episode": task, "goal": route.instruction, "timed_out": False, "steps": len(trajectory) - 1}
            outcomes.append(about | score(route, scan, trajectory))
        return outcomes

    def map(self, outcome: dict[str, Any]) -> dict[str, Any]:
        """From above, in metres: a named graph's edges, the route of the instruction, and the walk."""
        route, scan = self.lookup(outcome["episode"])
        flat = {name: [round(x, 2), round(-y, 2)] for name, (x, y, _) in scan.places.items()}
        edges = [flat[a] + flat[b] for a, others in scan.neighbours.items() for b in others if a < b]
        walk = [flat[viewpoint] for viewpoint, *_ in outcome.get("trajectory", [])]
        return {"name": route.scan, "edges": edges, "route": [flat[name] for name in route.path], "walk": walk}
