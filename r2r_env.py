"""Room-to-Room navigation (Anderson et al., 2018) with no simulator: the graphs, four actions and the metrics.

Views are projected from Matterport's skyboxes, or read from NavGPT's captions. This file needs only
NumPy and Pillow, and works when copied alone:

    env = R2R("data/r2r")
    seen = env.reset(env.tasks("val_unseen")[0])
    while not (seen["won"] or seen["lost"] or seen["timed_out"]):
        seen = env.step(env.expert())
"""

import functools
import heapq
import itertools
import json
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

LEFT, RIGHT, FORWARD, STOP = "Turn Left", "Turn Right", "Move Forward", "Stop"
VIEWS = {"front": 0, "left": -90, "right": 90}  # degrees from the heading
SUCCESS = 3.0  # metres along the graph
# For each skybox face, three rows that turn a direction in the camera's frame into (right, down, depth).
FACES = np.array(
    [
        [[-1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
        [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
        [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
        [[-1, 0, 0], [0, 0, 1], [0, 1, 0]],
    ]
)
PAD = 4  # pixels repeated around a face, so that no seam shows
Pose = tuple[str, int]  # a viewpoint, and a heading in turns clockwise from +y


class DataError(SystemExit):
    """Uncaught, it prints one line, the cause and then the fix, and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__(f"error: {message}")


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or f"not JSON: {error}"
        raise DataError(f"cannot read {what} from {path} ({cause}). docs/r2r.md says what goes there.") from None


# The data


class Graph:
    def __init__(self, data: Path, scan: str) -> None:
        file = data / "connectivity" / f"{scan}_connectivity.json"
        nodes = read_json(file, f"the graph of scan {scan}")
        try:
            self.poses = {n["image_id"]: np.reshape(n["pose"], (4, 4)) for n in nodes if n["included"]}
            self.neighbours = {
                a["image_id"]: [b["image_id"] for b in itertools.compress(nodes, a["unobstructed"]) if b["included"]]
                for a in nodes
                if a["included"]
            }
        except (KeyError, TypeError, ValueError):
            raise DataError(f"{file} is not a connectivity graph. Get it from Matterport3DSimulator.") from None
        self.places = {name: pose[:3, 3].tolist() for name, pose in self.poses.items()}
        self.index = {name: i for i, name in enumerate(self.poses)}
        self.metres = np.where(np.eye(len(self.poses)), 0, np.inf)
        for a, others in self.neighbours.items():
            for b in others:
                self.metres[self.index[a], self.index[b]] = math.dist(self.places[a], self.places[b])
        for k in range(len(self.poses)):  # Floyd and Warshall
            np.minimum(self.metres, self.metres[:, k, None] + self.metres[k], out=self.metres)

    def distance(self, a: str, b: str) -> float:
        return float(self.metres[self.index[a], self.index[b]])

    def ahead(self, here: str, heading: float, fov: float) -> str | None:
        """As in the simulator: of the neighbours in view, the one nearest to the middle of the picture."""
        options = []
        for there in self.neighbours[here]:
            x, y, z = (b - a for a, b in zip(self.places[here], self.places[there], strict=True))
            off = (math.degrees(math.atan2(x, y)) - heading + 180) % 360 - 180
            if abs(off) <= fov / 2 and there != here:
                options.append((math.hypot(off, math.degrees(math.atan2(z, math.hypot(x, y)))), there))
        return min(options)[1] if options else None


class Route(NamedTuple):
    scan: str
    path: list[str]  # only its start, in the test split
    heading: float
    instruction: str


graph = functools.lru_cache(128)(Graph)  # shared by all environments
captions = functools.lru_cache(128)(read_json)


@functools.cache
def routes(file: Path) -> dict[str, Route]:
    """From the plain, `_enc` or `_instr` layout. Only the first three instructions of a path are ever scored."""
    found: dict[str, Route] = {}
    try:
        for entry in read_json(file, "instructions"):
            texts = {f"{entry['path_id']}_{i}": text for i, text in enumerate(entry.get("instructions", []))}
            for name, text in ({entry["instr_id"]: entry["instruction"]} if "instr_id" in entry else texts).items():
                if name in found:
                    raise DataError(f"{file} has instruction {name} twice. Remove one.")
                if name.endswith(("_0", "_1", "_2")):
                    path = [entry["path"][0], *entry["path"][1:]]
                    found[name] = Route(entry["scan"], path, float(entry["heading"]), " ".join(text.split()))
            if not (texts or "instr_id" in entry):
                raise DataError(f"path {entry['path_id']} in {file} has no instruction. Add one, or remove the path.")
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{file} is not an R2R annotation file ({error!r}). See docs/r2r.md.") from None
    return found


# The views


def skybox(folder: Path, viewpoint: str, size: int = 512) -> list[Image.Image]:
    """The six padded faces, from one strip or from six files."""
    strip = folder / f"{viewpoint}_skybox_small.jpg"
    files, faces = [strip] if strip.exists() else [folder / f"{viewpoint}_skybox{i}_sami.jpg" for i in range(6)], []
    for file in files:
        try:
            with Image.open(file) as image:
                image.draft("RGB", (size, size))  # a JPEG decodes faster at half size, and is sampled better
                faces += np.split(np.asarray(image.convert("RGB")), 6 // len(files), axis=1)
        except (OSError, ValueError) as error:
            raise DataError(
                f"cannot read the skybox {file} ({error}). Restore it, or set r2r.views=captions."
            ) from None
    return [Image.fromarray(np.pad(face, ((PAD, PAD), (PAD, PAD), (0, 0)), "edge")) for face in faces]


def project(faces: list[Image.Image], rotation: Any, heading: float, fov: float, size: int) -> Image.Image:
    """A level, square view. Each face is a plane, so its part of the picture is one perspective warp."""
    sin, cos, half = math.sin(math.radians(heading)), math.cos(math.radians(heading)), math.tan(math.radians(fov / 2))
    axes = np.array([[cos, 0, sin], [-sin, 0, cos], [0, -1, 0]])  # the view's right, down and ahead, in the world
    rays = rotation.T @ axes @ np.array([[2 * half / size, 0, -half], [0, 2 * half / size, -half], [0, 0, 1]])
    view = Image.new("RGB", (size, size))
    for face, to_face in zip(faces, FACES @ rays, strict=True):
        (u, v, depth), outline = to_face, [(0.0, 0.0), (size, 0.0), (size, size), (0.0, size)]
        for edge in (depth - u, depth + u, depth - v, depth + v):
            outline = _clip(outline, *edge.tolist())
        if not outline:
            continue
        left, top = (math.floor(min(values)) for values in zip(*outline, strict=True))
        width, height = (math.ceil(max(point[i] for point in outline)) - start for i, start in enumerate((left, top)))
        middle, radius = face.width / 2, face.width / 2 - PAD
        warp = np.array([[radius, 0, middle], [0, radius, middle], [0, 0, 1]]) @ to_face
        warp = warp @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
        part = face.transform((width, height), Image.Transform.PERSPECTIVE, (warp / warp[2, 2]).ravel()[:8].tolist())
        ImageDraw.Draw(mask := Image.new("1", part.size)).polygon([(x - left, y - top) for x, y in outline], 1)
        view.paste(part, (left, top), mask)
    return view


def _clip(outline: list[tuple[float, float]], a: float, b: float, c: float) -> list[tuple[float, float]]:
    """The part of a convex polygon in which ax + by + c > 0."""
    kept = []
    for (x, y), (next_x, next_y) in zip(outline, outline[1:] + outline[:1], strict=True):
        here, there = a * x + b * y + c, a * next_x + b * next_y + c
        kept += [(x, y)] * (here > 0)
        if (here > 0) != (there > 0):
            kept.append((x + (next_x - x) * here / (here - there), y + (next_y - y) * here / (here - there)))
    return kept


# The environment


class R2R:
    def __init__(
        self,
        data: str | Path | None = None,
        skyboxes: str | Path | None = None,
        views: str = "auto",
        turn: int = 45,
        fov: float = 90.0,
        size: int = 512,
        max_steps: int = 30,
    ) -> None:
        """`data` defaults to $R2R_DATA, and `skyboxes` to its v1/scans. `turn` and `fov` are in degrees."""
        self.data = Path(data or os.environ.get("R2R_DATA") or "$R2R_DATA").expanduser()
        if not (self.data / "connectivity").is_dir():
            raise DataError(f"there is no {self.data / 'connectivity'}. Set R2R_DATA as docs/r2r.md says.")
        if 360 % turn or not 0 < fov < 180:
            raise DataError(f"a turn of {turn} and a fov of {fov}. The turn must divide 360, and the fov be under 180.")
        self.skyboxes = Path(skyboxes or self.data / "v1" / "scans").expanduser()
        self.images = views == "skybox" or (views == "auto" and bool(skyboxes or self.skyboxes.is_dir()))
        self.turn, self.fov, self.size, self.max_steps = turn, fov, size, max_steps
        self.faces = functools.lru_cache(1)(skybox)

    def routes(self, split: str) -> dict[str, Route]:
        files = [self.data / "annotations" / f"R2R_{split}{layout}.json" for layout in ("", "_enc", "_instr")]
        if not any(file.exists() for file in files):
            raise DataError(f"{files[0].parent} has no {files[0].name}. Check the split's name, and docs/r2r.md.")
        return routes(next(file for file in files if file.exists()))

    def tasks(self, split: str) -> list[str]:
        return [f"{split}/{name}" for name in self.routes(split)]

    def reset(self, task: str) -> dict[str, Any]:
        self.route, self.graph = self.lookup(task)
        self.poses = [(self.route.path[0], round(math.degrees(self.route.heading) / self.turn) % (360 // self.turn))]
        self.t, self.stopped, self.plan = 0, False, dict[Pose, str]()
        return self._observe(worked=True, progress=0.0)

    def step(self, action: str) -> dict[str, Any]:
        """The reward is 1 for ending near the goal, and a tenth for each metre gained on it."""
        before, after, goal = self.poses[-1], self._moves(self.poses[-1]).get(action), self.route.path[-1]
        self.poses += [after] if after else []
        self.t, self.stopped = self.t + 1, action == STOP
        progress = self.graph.distance(before[0], goal) - self.graph.distance(self.poses[-1][0], goal)
        return self._observe(self.stopped or bool(after), progress if len(self.route.path) > 1 else 0.0)

    def expert(self) -> str:
        """A* over (viewpoint, heading) for the fewest metres, then the fewest actions. It follows any play."""
        if len(self.route.path) == 1:
            raise DataError("this split has no goals, so it has no expert. Use --agent policy or random.")
        if self.poses[-1] not in self.plan:
            goal, seen = self.route.path[-1], dict[Pose, dict[Pose, str]]()
            queue: list[Any] = [(0.0, 0, 0.0, self.poses[-1], [])]
            while queue and not (seen and next(reversed(seen))[0] == goal):
                _, count, metres, pose, plan = heapq.heappop(queue)
                if pose not in seen:
                    seen[pose] = dict(plan)
                    for action, to in self._moves(pose).items():
                        walked = metres + self.graph.distance(pose[0], to[0])
                        bound = round(walked + self.graph.distance(to[0], goal), 6)
                        heapq.heappush(queue, (bound, count + 1, walked, to, [*plan, (pose, action)]))
            end = min(seen, key=lambda pose: self.graph.distance(pose[0], goal))  # wide turns can't reach every goal
            self.plan = seen[end] | {end: STOP}
        return self.plan[self.poses[-1]]

    def lookup(self, task: str) -> tuple[Route, Graph]:
        split, name = task.split("/")
        route = self.routes(split)[name]
        scan = graph(self.data, route.scan)
        if unknown := [viewpoint for viewpoint in route.path if viewpoint not in scan.index]:
            raise DataError(f"instruction {name} names {unknown[0]}, which scan {route.scan} lacks. Check its graph.")
        return route, scan

    def _moves(self, pose: Pose) -> dict[str, Pose]:
        (here, heading), turns = pose, 360 // self.turn
        moves = {LEFT: (here, (heading - 1) % turns), RIGHT: (here, (heading + 1) % turns)}
        there = self.graph.ahead(here, heading * self.turn, self.fov)
        return moves | ({FORWARD: (there, heading)} if there else {})

    def _view(self, viewpoint: str, heading: float) -> dict[str, Any]:
        if self.images:
            faces = self.faces(self.skyboxes / self.route.scan / "matterport_skybox_images", viewpoint, self.size)
            return {"image": project(faces, self.graph.poses[viewpoint][:3, :3], heading, self.fov, self.size)}
        known = captions(self.data / "captions" / f"{self.route.scan}.json", "captions")
        if not isinstance(known, dict) or len(texts := known.get(viewpoint, [])) != 8:
            raise DataError(f"scan {self.route.scan} lacks the 8 captions of {viewpoint}. Get NavGPT's whole file.")
        return {"description": " ".join(texts[round(heading / 45) % 8].split())}

    def _observe(self, worked: bool, progress: float) -> dict[str, Any]:
        (here, turns), over = self.poses[-1], self.stopped or self.t >= self.max_steps
        trajectory = [[viewpoint, math.radians(heading * self.turn), 0.0] for viewpoint, heading in self.poses]
        outcome = score(self.route, self.graph, trajectory)
        won = over and bool(outcome["won"])  # out of steps, it is scored where it stands
        return {
            "goal": self.route.instruction,
            "views": [{"name": name} | self._view(here, turns * self.turn + side) for name, side in VIEWS.items()],
            "candidates": [*self._moves(self.poses[-1]), STOP],
            "worked": worked,
            "reward": won + progress / 10,
            "won": won,
            "lost": self.stopped and not won,
            "timed_out": over and not self.stopped,
            "truth": {"viewpoint": here, "heading": turns * self.turn},
            "outcome": outcome,
        }


def score(route: Route, scan: Graph, trajectory: list[list[Any]]) -> dict[str, Any]:
    """With no goal, as in the test split, `won` is None and only the length is measured."""
    visited, goal = [viewpoint for viewpoint, *_ in trajectory], route.path[-1]
    length = sum(scan.distance(a, b) for a, b in itertools.pairwise(visited))
    if len(route.path) == 1:
        return {"won": None, "trajectory": trajectory, "measures": {"path_length": length}}
    error, shortest = scan.distance(visited[-1], goal), scan.distance(visited[0], goal)
    measures = {
        "navigation_error": error,
        "oracle_success_rate": float(min(scan.distance(viewpoint, goal) for viewpoint in visited) < SUCCESS),
        "spl": (error < SUCCESS) * (shortest / length if length > shortest else 1.0),
        "path_length": length,
    }
    return {"won": error < SUCCESS, "trajectory": trajectory, "measures": measures}
