"""report.html: one file, with no outside resource, in which to step through the games of one evaluation or of two."""

import base64
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from core import images
from core.runs import records

Evaluation = tuple[Path, dict[str, Any], Iterable[dict[str, Any]]]  # its folder, its metrics and its games


def write(path: Path, evaluations: list[Evaluation], chart: Any = None) -> None:
    """A game has an "outcome" and "steps". Each, and each distinct frame, is streamed out as a block of JSON.

    `chart(outcome)` is an environment's `map`.
    """
    before, after = Path(__file__).with_name("report.html").read_bytes().split(b"<!-- data -->")
    frames: set[str] = set()
    graphs: set[str] = set()
    with records.atomic(path) as file:
        file.write(before)
        for number, (folder, metrics, games) in enumerate(evaluations):
            file.write(block("metrics", metrics))
            for game in games:
                steps = [step | {"truth": step.get("truth", {}).get("scene")} for step in game["steps"]]
                outcome = {key: value for key, value in game["outcome"].items() if key != "trajectory"}
                plan = chart(game["outcome"]) if chart else None
                if plan and (edges := plan.pop("edges")) and plan["name"] not in graphs:
                    graphs.add(plan["name"])
                    file.write(block("graph", [plan["name"], edges]))
                file.write(block("game", {"run": number, "outcome": outcome, "steps": steps, "map": plan}))

                for frame in sorted({view["image"] for step in steps for view in step["views"] if "image" in view}):
                    if frame not in frames and (folder / frame).exists():  # a deleted picture must not cost the results
                        frames.add(frame)
                        file.write(block("frame", [frame, thumbnail(folder / frame)]))
        file.write(after)


def block(kind: str, value: Any) -> bytes:
    data = json.dumps(value).replace("<", "\\u003c")  # so that no model's text can end the element
    return f'<script type="application/json" class="{kind}">{data}</script>\n'.encode()


def thumbnail(path: Path) -> str:
    image = images.read(path)
    image.thumbnail((512, 512))
    image.save(data := io.BytesIO(), "WEBP", quality=60, method=2)
    return "data:image/webp;base64," + base64.b64encode(data.getvalue()).decode()
