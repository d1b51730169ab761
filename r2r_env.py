"""Room-to-Room navigation (Anderson et al., 2018) with no simulator: the graphs, the actions and the metrics.

Views are projected from Matterport's skyboxes, or read from NavGPT's captions. This file needs only
NumPy, Pillow and networkx, and works when copied alone:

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

import networkx
import numpy as np
from PIL import Image, ImageDraw

__all__ = [
    "FACES",
    "FORWARD",
    "LEFT",
    "PAD",
    "R2R",
    "RIGHT",
    "STOP",
    "SUCCESS",
    "VIEWS",
    "DataError",
    "Graph",
    "Pose",
    "Route",
    "captions",
    "graph",
    "project",
    "read_json",
    "routes",
    "score",
    "skybox",
]

LEFT = "Turn Left"
RIGHT = "Turn Right"
FORWARD = "Move Forward"
STOP = "Stop"
VIEWS = {"front": 0, "left": -90, "right": 90}  # degrees from the heading
BEHIND = {"back": 180}  # a further view, with `sides`
WAYS = {  # the views and the actions, with `hops`
    "sharp left": -135,
    "left": -90,
    "slight left": -45,
    "straight": 0,
    "slight right": 45,
    "right": 90,
    "sharp right": 135,
    "back": 180,
}
STAIRS = 0.35  # metres up or down in one move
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
)  # [6, 3, 3]
PAD = 4  # pixels repeated around a face, so that no seam shows
Pose = tuple[str, int]  # a viewpoint, and a heading in turns clockwise from +y
_Point = tuple[float, float]  # pixels right and down


class DataError(SystemExit):
    """Uncaught, it prints one line, the cause and then the fix, and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__(f"error: {message}")


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or f"not JSON: {error}"
        raise DataError(f"cannot read {what} from {path} ({cause}). See docs/environments.md.") from None


# The data


class Graph:
    def __init__(self, data: Path, scan: str) -> None:
        file = data / "connectivity" / f"{scan}_connectivity.json"
        nodes = read_json(file, f"the graph of scan {scan}")
        self.poses: dict[str, np.ndarray] = {}  # [4, 4], from the camera's frame to the world's
        self.neighbours: dict[str, list[str]] = {}
        try:
            for node in nodes:
                if not node["included"]:
                    continue
                name = node["image_id"]
                reachable = itertools.compress(nodes, node["unobstructed"])
                self.poses[name] = np.asarray_chkfinite(node["pose"], float).reshape(4, 4)
                self.neighbours[name] = [other["image_id"] for other in reachable if other["included"]]
        except (KeyError, TypeError, ValueError):
            raise DataError(f"{file} is not a connectivity graph. Get it from Matterport3DSimulator.") from None
        self.places = {name: pose[:3, 3].tolist() for name, pose in self.poses.items()}  # x, y, z, with z up
        self.index = {name: i for i, name in enumerate(self.poses)}
        edges = networkx.empty_graph(self.poses, networkx.DiGraph)
        for a, others in self.neighbours.items():
            edges.add_weighted_edges_from((a, b, math.dist(self.places[a], self.places[b])) for b in others)
        self.metres = networkx.floyd_warshall_numpy(edges)  # [from, to]

    def distance(self, a: str, b: str) -> float:
        return float(self.metres[self.index[a], self.index[b]])

    def angles(self, here: str, there: str, heading: float) -> tuple[float, float]:
        """In degrees, how far `there` is to the right of the heading, from -180 to 180, and how far above."""
        x, y, z = (b - a for a, b in zip(self.places[here], self.places[there], strict=True))
        bearing = math.degrees(math.atan2(x, y))
        return (bearing - heading + 180) % 360 - 180, math.degrees(math.atan2(z, math.hypot(x, y)))

    def ahead(self, here: str, heading: float, fov: float) -> str | None:
        """As in the simulator: of the neighbours in view, the one nearest to the middle of the picture."""
        in_view = []
        for there in self.neighbours[here]:
            sideways, upwards = self.angles(here, there, heading)
            if abs(sideways) <= fov / 2 and there != here:
                in_view.append((math.hypot(sideways, upwards), there))
        if not in_view:
            return None
        _, nearest = min(in_view)
        return nearest

    def ways(self, here: str, heading: float) -> dict[str, str]:
        """The neighbour that each open way leads to. Of two that lie one way, the less central takes the next way."""
        pairs = itertools.product(WAYS, set(self.neighbours[here]) - {here})
        fits = [(abs(self.angles(here, there, heading + WAYS[way])[0]), way, there) for way, there in pairs]
        found: dict[str, str] = {}
        for off, way, there in sorted(fits):
            if off <= 45 and way not in found and there not in found.values():
                found[way] = there
        return {way: found[way] for way in WAYS if way in found}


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
            if "instr_id" in entry:  # the `_instr` layout has an entry for each instruction
                texts = {entry["instr_id"]: entry["instruction"]}
            if not texts:
                raise DataError(f"path {entry['path_id']} in {file} has no instruction. Add one, or remove the path.")

            for name, text in texts.items():
                if name in found:
                    raise DataError(f"{file} has instruction {name} twice. Remove one.")
                if name.endswith(("_0", "_1", "_2")):
                    start = entry["path"][0]  # an empty path fails here
                    found[name] = Route(
                        scan=entry["scan"],
                        path=[start, *entry["path"][1:]],
                        heading=float(np.asarray_chkfinite(entry["heading"], float)),
                        instruction=" ".join(text.split()),
                    )
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{file} is not an R2R annotation file ({error!r}). See docs/environments.md.") from None
    return found


# The views


def skybox(folder: Path, viewpoint: str, size: int = 512) -> list[Image.Image]:
    """The six padded faces, from one strip or from six files."""
    files = [folder / f"{viewpoint}_skybox_small.jpg"]
    if not files[0].exists():
        files = [folder / f"{viewpoint}_skybox{i}_sami.jpg" for i in range(6)]
    faces_per_file = 6 // len(files)

    faces = []
    for file in files:
        try:
            with Image.open(file) as image:
                image.draft("RGB", (size, size))  # a JPEG decodes faster at half size, and is sampled better
                pixels = np.asarray(image.convert("RGB"))  # [side, faces_per_file * side, 3]
            faces += np.split(pixels, faces_per_file, axis=1)
        except (OSError, ValueError) as error:
            raise DataError(
                f"cannot read the skybox {file} ({error}). Restore it, or set r2r.views=captions."
            ) from None

    margins = ((PAD, PAD), (PAD, PAD), (0, 0))
    return [Image.fromarray(np.pad(face, margins, mode="edge")) for face in faces]


def project(faces: list[Image.Image], rotation: Any, heading: float, fov: float, size: int) -> Image.Image:
    """A level, square view. Each face is a plane, so its part of the picture is one perspective warp."""
    sin = math.sin(math.radians(heading))
    cos = math.cos(math.radians(heading))
    half = math.tan(math.radians(fov / 2))  # of the picture's width, at a depth of 1
    pixel = 2 * half / size

    # Each is [3, 3]. Together they take a pixel (x, y, 1) to the direction in which it looks.
    pixel_to_view = np.array([[pixel, 0, -half], [0, pixel, -half], [0, 0, 1]])
    view_to_world = np.array([[cos, 0, sin], [-sin, 0, cos], [0, -1, 0]])  # columns: right, down and ahead
    pixel_to_camera = rotation.T @ view_to_world @ pixel_to_view
    pixel_to_faces = FACES @ pixel_to_camera  # [6, 3, 3]

    view = Image.new("RGB", (size, size))
    for face, pixel_to_face in zip(faces, pixel_to_faces, strict=True):
        outline = _outline(pixel_to_face, size)
        if outline:
            _paint(view, face, pixel_to_face, outline)
    return view


def _outline(pixel_to_face: np.ndarray, size: int) -> list[_Point]:
    """The polygon of the pixels that look at a face: those for which depth exceeds both |right| and |down|."""
    right, down, depth = pixel_to_face  # each [3]
    outline = [(0.0, 0.0), (size, 0.0), (size, size), (0.0, size)]
    for edge in (depth - right, depth + right, depth - down, depth + down):
        outline = _clip(outline, *edge.tolist())
    return outline


def _clip(outline: list[_Point], a: float, b: float, c: float) -> list[_Point]:
    """The part of a convex polygon in which ax + by + c > 0."""
    kept = []
    following = outline[1:] + outline[:1]
    for (x, y), (next_x, next_y) in zip(outline, following, strict=True):
        here = a * x + b * y + c
        there = a * next_x + b * next_y + c
        if here > 0:
            kept.append((x, y))
        if (here > 0) != (there > 0):
            crossing_x = x + (next_x - x) * here / (here - there)
            crossing_y = y + (next_y - y) * here / (here - there)
            kept.append((crossing_x, crossing_y))
    return kept


def _paint(view: Image.Image, face: Image.Image, pixel_to_face: np.ndarray, outline: list[_Point]) -> None:
    """Fill the outline from the face. For speed, only the box around the outline is warped."""
    xs, ys = zip(*outline, strict=True)
    left = math.floor(min(xs))
    top = math.floor(min(ys))
    width = math.ceil(max(xs)) - left
    height = math.ceil(max(ys)) - top

    middle = face.width / 2
    radius = middle - PAD
    box_to_pixel = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
    face_to_image = np.array([[radius, 0, middle], [0, radius, middle], [0, 0, 1]])
    warp = face_to_image @ pixel_to_face @ box_to_pixel  # [3, 3]
    coefficients = (warp / warp[2, 2]).ravel()[:8]  # Pillow takes the ninth to be 1
    part = face.transform((width, height), Image.Transform.PERSPECTIVE, coefficients.tolist())

    mask = Image.new("1", part.size)
    ImageDraw.Draw(mask).polygon([(x - left, y - top) for x, y in outline], fill=1)
    view.paste(part, (left, top), mask)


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
        sides: bool = False,
        hops: bool = False,
    ) -> None:
        """`data` defaults to $R2R_DATA, and `skyboxes` to its v1/scans. `turn` and `fov` are in degrees.

        With `sides`, the views say where one can walk, in place of being the paper's three.
        With `hops` they do so for eight ways, and an action turns one of those ways and moves, in one step.
        """
        self.data = Path(data or os.environ.get("R2R_DATA") or "$R2R_DATA").expanduser()
        if not (self.data / "connectivity").is_dir():
            raise DataError(f"there is no {self.data / 'connectivity'}. Set R2R_DATA as docs/environments.md says.")
        if 360 % turn != 0 or not 0 < fov < 180:
            raise DataError(f"a turn of {turn} and a fov of {fov}. The turn must divide 360, and the fov be under 180.")
        if hops and 45 % turn != 0:
            raise DataError(f"hops are 45 degrees apart, which turns of {turn} cannot make. Set r2r.hops=false.")
        self.turn = turn
        self.fov = fov
        self.size = size
        self.max_steps = max_steps
        self.sides = sides
        self.hops = hops

        self.skyboxes = Path(skyboxes or self.data / "v1" / "scans").expanduser()
        if views == "auto":
            self.images = bool(skyboxes) or self.skyboxes.is_dir()
        else:
            self.images = views == "skybox"
        self.faces = functools.lru_cache(1)(skybox)  # all the views from one viewpoint share them

    def routes(self, split: str) -> dict[str, Route]:
        folder = self.data / "annotations"
        for layout in ("", "_enc", "_instr"):
            file = folder / f"R2R_{split}{layout}.json"
            if file.exists():
                return routes(file)
        raise DataError(f"{folder} has no R2R_{split}.json. Check the split's name, and docs/environments.md.")

    def tasks(self, split: str) -> list[str]:
        return [f"{split}/{name}" for name in self.routes(split)]

    def reset(self, task: str) -> dict[str, Any]:
        self.route, self.graph = self.lookup(task)
        turns = round(math.degrees(self.route.heading) / self.turn)
        self.poses = [self._pose(self.route.path[0], turns)]
        self.t = 0
        self.stopped = False
        self.plan: dict[Pose, str] = {}  # the expert's
        return self._observe(worked=True, progress=0.0)

    def step(self, action: str) -> dict[str, Any]:
        """The reward is 1 for ending near the goal, and a tenth for each metre gained on it."""
        before = self.poses[-1]
        moves = self._moves(before)
        if action in moves:
            self.poses.append(moves[action])
        self.t += 1
        self.stopped = action == STOP

        progress = 0.0
        if _has_goal(self.route):
            progress = self._metres_left(before) - self._metres_left(self.poses[-1])
        return self._observe(worked=self.stopped or action in moves, progress=progress)

    def expert(self) -> str:
        """A* over (viewpoint, heading) for the fewest metres, then the fewest actions. It follows any play."""
        if not _has_goal(self.route):
            raise DataError("this split has no goals, so it has no expert. Use --agent policy or random.")
        pose = self.poses[-1]
        if pose not in self.plan:
            self.plan = self._search(pose)
        return self.plan[pose]

    def lookup(self, task: str) -> tuple[Route, Graph]:
        split, name = task.split("/")
        route = self.routes(split)[name]
        scan = graph(self.data, route.scan)
        unknown = [viewpoint for viewpoint in route.path if viewpoint not in scan.index]
        if unknown:
            raise DataError(f"instruction {name} names {unknown[0]}, which scan {route.scan} lacks. Check its graph.")
        return route, scan

    def _search(self, start: Pose) -> dict[Pose, str]:
        """The action to take at each pose on the best way from `start`."""
        ways: dict[Pose, list[tuple[Pose, str]]] = {}  # the best way to each pose reached
        # An entry is (a lower bound on the whole walk, actions taken, metres walked, pose, the way there).
        queue: list[Any] = [(0.0, 0, 0.0, start, [])]
        while queue:
            _, count, metres, pose, way = heapq.heappop(queue)
            if pose in ways:
                continue
            ways[pose] = way
            here, _ = pose
            if here == self.route.path[-1]:
                break
            for action, after in self._moves(pose).items():
                there, _ = after
                walked = metres + self.graph.distance(here, there)
                bound = round(walked + self._metres_left(after), 6)  # so that equal walks tie
                heapq.heappush(queue, (bound, count + 1, walked, after, [*way, (pose, action)]))

        end = min(ways, key=self._metres_left)  # wide turns can't reach every goal
        return dict(ways[end]) | {end: STOP}

    def _metres_left(self, pose: Pose) -> float:
        viewpoint, _ = pose
        return self.graph.distance(viewpoint, self.route.path[-1])

    def _pose(self, viewpoint: str, turns: int) -> Pose:
        full_circle = 360 // self.turn
        return viewpoint, turns % full_circle

    def _moves(self, pose: Pose) -> dict[str, Pose]:
        here, turns = pose
        if self.hops:
            ways = self.graph.ways(here, turns * self.turn).items()
            return {name: self._pose(there, turns + WAYS[name] // self.turn) for name, there in ways}
        moves = {LEFT: self._pose(here, turns - 1), RIGHT: self._pose(here, turns + 1)}
        there = self.graph.ahead(here, heading=turns * self.turn, fov=self.fov)
        if there:
            moves[FORWARD] = (there, turns)
        return moves

    def _picture(self, viewpoint: str, heading: float) -> Image.Image:
        folder = self.skyboxes / self.route.scan / "matterport_skybox_images"
        faces = self.faces(folder, viewpoint, self.size)
        rotation = self.graph.poses[viewpoint][:3, :3]
        return project(faces, rotation, heading=heading, fov=self.fov, size=self.size)

    def _caption(self, viewpoint: str, heading: float) -> str:
        known = captions(self.data / "captions" / f"{self.route.scan}.json", "captions")
        texts = known.get(viewpoint, []) if isinstance(known, dict) else []
        if len(texts) != 8:
            raise DataError(f"scan {self.route.scan} lacks the 8 captions of {viewpoint}. Get NavGPT's whole file.")
        nearest = round(heading / 45) % 8
        return " ".join(texts[nearest].split())

    def _open_sides(self, viewpoint: str, heading: float) -> dict[str, int]:
        """Those that can be walked to, as a range sensor would tell."""
        angles = WAYS if self.hops else VIEWS | BEHIND
        if self.hops:
            opened = self.graph.ways(viewpoint, heading)
        else:
            ahead = {name: self.graph.ahead(viewpoint, heading + side, self.fov) for name, side in angles.items()}
            opened = {name: there for name, there in ahead.items() if there}

        sides = {}
        for name, there in opened.items():
            rise = self.graph.places[there][2] - self.graph.places[viewpoint][2]
            slope = " up" if rise > STAIRS else " down" if rise < -STAIRS else ""
            sides[name + slope] = angles[name]
        return sides or {"blocked": 0}

    def _views(self, viewpoint: str, heading: float) -> list[dict[str, Any]]:
        views: list[dict[str, Any]] = []
        sides = self._open_sides(viewpoint, heading) if self.sides or self.hops else VIEWS
        for name, side in sides.items():
            if self.images:
                views.append({"name": name, "image": self._picture(viewpoint, heading + side)})
            else:
                views.append({"name": name, "description": self._caption(viewpoint, heading + side)})
        return views

    def _observe(self, worked: bool, progress: float) -> dict[str, Any]:
        # In the leaderboard's form: viewpoint, heading and elevation.
        trajectory = [[viewpoint, math.radians(turns * self.turn), 0.0] for viewpoint, turns in self.poses]
        outcome = score(self.route, self.graph, trajectory)
        over = self.stopped or self.t >= self.max_steps
        won = over and bool(outcome["won"])  # out of steps, it is scored where it stands
        reward = progress / 10
        if won:
            reward += 1

        here, turns = self.poses[-1]
        heading = turns * self.turn
        return {
            "goal": self.route.instruction,
            "views": self._views(here, heading),
            "candidates": [*self._moves(self.poses[-1]), STOP],
            "worked": worked,
            "reward": reward,
            "won": won,
            "lost": self.stopped and not won,
            "timed_out": over and not self.stopped,
            "truth": {"viewpoint": here, "heading": heading},
            "outcome": outcome,
        }


# The metrics


def score(route: Route, scan: Graph, trajectory: list[list[Any]]) -> dict[str, Any]:
    """With no goal, as in the test split, `won` is None and only the length is measured."""
    visited = [viewpoint for viewpoint, *_ in trajectory]
    length = sum(scan.distance(a, b) for a, b in itertools.pairwise(visited))
    if not _has_goal(route):
        return {"won": None, "trajectory": trajectory, "measures": {"path_length": length}}

    metres_left = [scan.distance(viewpoint, route.path[-1]) for viewpoint in visited]
    shortest = metres_left[0]
    error = metres_left[-1]
    won = error < SUCCESS
    efficiency = shortest / length if length > shortest else 1.0
    measures = {
        "navigation_error": error,
        "oracle_success_rate": float(min(metres_left) < SUCCESS),
        "spl": efficiency if won else 0.0,
        "path_length": length,
    }
    path = f"{route.path[0]} to {route.path[-1]}"  # its three instructions are not independent trials
    return {"won": won, "trajectory": trajectory, "measures": measures, "cluster": path}


def _has_goal(route: Route) -> bool:
    return len(route.path) > 1
