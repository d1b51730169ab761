"""report.html: one file, with no outside resource, in which to step through evaluated episodes."""

import base64
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from core import images
from core.runs import records


def write(path: Path, metrics: dict[str, Any], games: Iterable[dict[str, Any]], chart: Any = None) -> None:
    """`games` have an "outcome" and "steps". Each, and each distinct frame, is streamed out as a block of JSON.

    `chart(outcome)` is an environment's `map`.
    """
    before, after = Path(__file__).with_name("report.html").read_bytes().split(b"<!-- data -->")
    frames, graphs = set[str](), set[str]()
    with records.atomic(path) as file:
        file.write(before + block("metrics", metrics))
        for game in games:
            steps = [{key: value for key, value in step.items() if key != "truth"} for step in game["steps"]]
            outcome = {key: value for key, value in game["outcome"].items() if key != "trajectory"}
            plan = chart(game["outcome"]) if chart else None
            if plan and (edges := plan.pop("edges")) and plan["name"] not in graphs:
                graphs.add(plan["name"])
                file.write(block("graph", [plan["name"], edges]))
            file.write(block("game", {"outcome": outcome, "steps": steps, "map": plan}))
            shown = {view["image"] for step in steps for view in step["views"] if "image" in view}
            for frame in sorted(shown - frames):
                if (path.parent / frame).exists():  # a deleted picture must not cost the results
                    file.write(block("frame", [frame, thumbnail(path.parent / frame)]))
            frames |= shown
        file.write(after)


def block(kind: str, value: Any) -> bytes:
    data = json.dumps(value).replace("<", "\\u003c")  # so that no model's text can end the element
    return f'<script type="application/json" class="{kind}">{data}</script>\n'.encode()


def thumbnail(path: Path) -> str:
    image = images.read(path)
    image.thumbnail((512, 512))
    image.save(data := io.BytesIO(), "WEBP", quality=60, method=2)
    return "data:image/webp;base64," + base64.b64encode(data.getvalue()).decode()
