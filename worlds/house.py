"""Two small generated houses, written in R2R's own file layout, so that navigation runs with no data.

Rooms lie on a grid, and each holds one landmark. Through a doorway, a picture shows the landmark
of the next room, and a caption names it. One house is for training and the other for evaluation.
"""

import itertools
import json
import math
import os
import random
import tempfile
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw

from worlds import sketch

LANDMARKS = ("sofa", "bed", "piano", "fridge", "toilet", "desk", "television", "stairs", "fireplace")
SIDE = 3  # rooms
SPACING = 2.25  # metres between them, and the moves in a path: both as in R2R
MOVES = range(4, 7)
WAYS = ((0, 1), (1, 0), (0, -1), (-1, 0))  # clockwise from +y. With this pose they are faces 1 to 4
SKEW = math.radians(20)  # of the grid, clockwise: under half a turn, so that a door is in view from two headings
Room = tuple[int, int]


def folder() -> Path:
    """Made on first use, under the user's cache."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "prism").expanduser()
    if not (home / "house3").exists():
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            for split in ("generated_train", "generated_eval"):
                _build(Path(scratch, "house"), split)
            with suppress(OSError):  # another process was first
                Path(scratch, "house").rename(home / "house3")
    return home / "house3"


def _build(data: Path, scan: str) -> None:
    rng, rooms = random.Random(scan), [(x, y) for x in range(SIDE) for y in range(SIDE)]
    names = dict(zip(rooms, rng.sample(LANDMARKS, len(rooms)), strict=True))
    paths = [{start: [start]} for start in rooms]
    doors = _doors(rooms, rng)
    for known in paths:  # the doors form a tree, so each pair of rooms has one path
        for _, (a, b) in itertools.product(rooms, doors):
            if a in known and b not in known:
                known[b] = [*known[a], b]

    graph = [
        {
            "image_id": names[x, y],
            "pose": _pose(x * SPACING, y * SPACING),
            "included": True,
            "unobstructed": [((x, y), other) in doors for other in rooms],
        }
        for x, y in rooms
    ]
    routes = []
    for i, path in enumerate(path for known in paths for path in known.values() if len(path) - 1 in MOVES):
        facing = rng.randrange(4)
        route = {
            "scan": scan,
            "path_id": i,
            "path": [names[room] for room in path],
            "heading": facing * math.pi / 2 + 0.3,
        }
        routes.append(route | {"instructions": [_instruction(path, facing, names)]})

    (skyboxes := data / "v1" / "scans" / scan / "matterport_skybox_images").mkdir(parents=True)
    captions: dict[str, list[str]] = {name: [] for name in names.values()}
    for x, y in rooms:
        strip = Image.new("RGB", (6 * sketch.SIZE, sketch.SIZE), sketch.DOOR)
        for i, (dx, dy) in enumerate(WAYS, 1):
            beyond = names[x + dx, y + dy] if ((x, y), (x + dx, y + dy)) in doors else None
            strip.paste(_wall(beyond), (i * sketch.SIZE, 0))
            caption = f"A doorway to a room with the {beyond}." if beyond else "A bare wall."
            captions[names[x, y]] += [caption] * 2  # each wall is seen at two of the eight headings
        strip.save(skyboxes / f"{names[x, y]}_skybox_small.jpg", quality=90)

    files = {
        f"connectivity/{scan}_connectivity": graph,
        f"annotations/R2R_{scan}": routes,
        f"captions/{scan}": captions,
    }
    for name, content in files.items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / f"{name}.json").write_text(json.dumps(content))


def _pose(x: float, y: float) -> list[float]:
    cos, sin = math.cos(SKEW), math.sin(SKEW)
    return [-cos, 0, -sin, x * cos + y * sin, sin, 0, -cos, y * cos - x * sin, 0, -1, 0, 1.5, 0, 0, 0, 1]


def _doors(rooms: list[Room], rng: random.Random) -> list[tuple[Room, Room]]:
    joined, doors = [rng.choice(rooms)], []
    while len(joined) < len(rooms):
        a, b = rng.choice([(a, b) for a in joined for b in rooms if b not in joined and math.dist(a, b) == 1])
        joined.append(b)
        doors += [(a, b), (b, a)]
    return doors


def _instruction(path: list[Room], facing: int, names: dict[Room, str]) -> str:
    parts = []
    for a, b in itertools.pairwise(path):
        way = WAYS.index((b[0] - a[0], b[1] - a[1]))
        turn = ("", "turn right and ", "turn around and ", "turn left and ")[(way - facing) % 4]
        parts.append(f"{turn}walk to the {names[b]}")
        facing = way
    return f"{', then '.join(parts).capitalize()}. Stop there."


def _wall(beyond: str | None) -> Image.Image:
    image, middle = Image.new("RGB", (sketch.SIZE, sketch.SIZE), sketch.HAND), sketch.SIZE // 2
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 440, sketch.SIZE, sketch.SIZE), sketch.DOOR)
    if beyond:
        pen.rectangle((middle - 130, 100, middle + 130, 440), sketch.PAPER, sketch.INK, 3)
        pen.text((middle, 230), sketch.icon(beyond), sketch.INK, sketch.font(True, 130), "mm")
        pen.text((middle, 340), beyond, sketch.INK, sketch.font(False, 48), "mm")
    return image
