"""Steps as JSONL, streamed. In a file, image paths are relative to it; in memory, they are absolute."""

import copy
import gzip
import itertools
import json
import mimetypes
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from core.errors import UserError

Step = dict[str, Any]
MAX_LINE, MAX_DEPTH, MAX_CANDIDATES = 16 * 2**20, 100, 1000
MAX_GOAL, MAX_CANDIDATE, MAX_ALL_CANDIDATES, MAX_DESCRIPTION = 4000, 1000, 32_000, 20_000  # characters
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff"}


def is_images(path: Path) -> bool:
    return path.is_dir() or _is_image(path)


def _is_image(file: Path) -> bool:
    """Also of a kind that Pillow cannot read, such as HEIC, so that it is refused and not passed over."""
    kind, _ = mimetypes.guess_type(file.name)
    return file.suffix.lower() in IMAGE_SUFFIXES or (kind or "").startswith("image/")


def image_files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    files = [file for file in files if _is_image(file) and not file.name.startswith(".")]
    if not files:
        raise UserError(f"there are no images in {path}. Give a JSONL file, an image or a folder of images.")
    return files


def read(path: Path, needs: Sequence[str] = (), goal: str | None = None) -> Iterator[Step]:
    """The steps of a JSONL file, or one for each image. `needs` names keys, or `views.KEY`, that each must have."""
    given = {"goal": goal} if goal else {}
    if is_images(path):
        for file in image_files(path):
            yield _step({"image": file.name} | given, file.parent, needs, str(file))
        return
    for where, record in objects(path):
        yield _step(record | given, path.parent, needs, where)


def objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of any JSONL file, which may be gzipped, after where it stands."""
    for number, line in enumerate(_lines(path), 1):
        where = f"{path}, line {number}"
        if len(line) > MAX_LINE:
            raise UserError(f"{where} is over {MAX_LINE >> 20} MB. Write one step on each line, with images as paths.")
        if not line.strip():
            continue
        if line.lstrip().startswith("["):
            raise UserError(f"{path} is one JSON array. Write one {{...}} on each line, as `jq -c '.[]'` does.")
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise UserError(f"{where} is not JSON ({cause}). Write one whole {{...}} on each line.") from None
        if not isinstance(record, dict):
            raise UserError(f"{where} is not a JSON object. Write one {{...}} on each line.")
        if line.count("[") + line.count("{") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
            raise UserError(f"{where} is nested over {MAX_DEPTH} deep. Flatten it.")
        yield where, record


def _depth(value: Any) -> int:
    depth = 0
    level = [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
    return depth


def _lines(path: Path) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from iter(lambda: file.readline(MAX_LINE + 1), "")
    except UnicodeError:
        raise UserError(f"{path} is not in UTF-8. Save the file as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read {path} ({cause}). Check the path, and that the file is whole.") from None


def _step(step: Step, folder: Path, needs: Sequence[str], where: str) -> Step:
    if "views" not in step and "image" in step:
        step["views"] = [{"name": "front"} | {k: step.pop(k) for k in ("image", "description", "scene") if k in step}]
    views = step.get("views")
    if not (views and isinstance(views, list) and all(isinstance(view, dict) for view in views)):
        raise UserError(f'{where} has no view. Give it "image": PATH, or a list of "views" (docs/running.md).')
    match step.get("last_state", {"views": []}):
        case {"views": list(last)} if all(isinstance(view, dict) for view in last):
            pass
        case _:
            raise UserError(f'{where} has a "last_state" with no list of views (docs/running.md). Rename that key.')
    for need in needs:
        key, holders = need.removeprefix("views."), views if need.startswith("views.") else [step]
        values = [holder.get(key, holder.get("description") if key == "image" else None) for holder in holders]
        if key == "candidates":
            values = values[0] if isinstance(values[0], list) and step.get("action") in values[0] else [None]
        if not all(isinstance(value, str) for value in values):
            what = "list of candidates that includes its action" if key == "candidates" else f'"{key}" text'
            raise UserError(f"{where} has no {what}. Add it, or give the file that the previous stage wrote.")
    if "candidates" in needs:
        _check_lesson(step, where)
    if needs and (fault := unfit(step.get("goal"), step.get("candidates"), views)):
        raise UserError(f"{where} has {fault}. Mend it.")
    for view, key in _files(step):
        view[key] = os.path.normpath(folder.resolve() / os.path.expanduser(view[key]))
    return step


def _check_lesson(step: Step, where: str) -> None:
    """What training would otherwise misread."""
    candidates = step["candidates"]
    stripped = [candidate.strip() for candidate in candidates]
    if not all(stripped) or len(set(stripped)) < len(stripped):
        raise UserError(f"{where} has a candidate that is empty, or is there twice. List each action once.")
    if step.get("expert") is not None and step["expert"] not in candidates:
        raise UserError(f'{where} has the "expert" {step["expert"]!r:.60}, which is not a candidate. Spell it as one.')
    if step.get("worked", True) not in (True, False):
        raise UserError(f'{where} has "worked": {json.dumps(step["worked"]):.20}. Write true or false, unquoted.')
    if not isinstance(step.get("t", 0), int | float):
        raise UserError(f'{where} has "t": {json.dumps(step["t"]):.20}. Write the step\'s number, unquoted.')


def unfit(goal: Any, candidates: Any, views: Sequence[dict[str, Any]] = ()) -> str:
    """What no model should be given, if anything. Attention's memory grows with the square of a text's length."""
    actions = [str(each) for each in candidates] if isinstance(candidates, list | tuple) else []
    if len(actions) > MAX_CANDIDATES:
        return f"over {MAX_CANDIDATES} candidates"
    texts = [
        ("a goal", str(goal), MAX_GOAL),
        *(("a candidate", action, MAX_CANDIDATE) for action in actions),
        ("candidates", "".join(actions), MAX_ALL_CANDIDATES),
        *((f"a {key}", str(view.get(key)), MAX_DESCRIPTION) for view in views for key in ("description", "scene")),
    ]
    for what, text, most in texts:
        if len(text) > most:
            return f"{what} of {len(text):,} characters, and the limit is {most:,}"
        if half := re.search("[\ud800-\udfff]", text):
            return f"{what} with half a character, {half[0]!a}, as when an emoji is cut in two or text is not UTF-8"
    return ""


def in_order(steps: Iterable[Step], path: Path) -> list[Step]:
    """Each episode's steps together and by `t`, wherever their lines stand. Episodes keep the order they began in."""
    episodes: dict[Any, list[Step]] = {}
    for number, step in enumerate(steps):
        name = json.dumps(step["episode"]) if step.get("episode") is not None else number
        episodes.setdefault(name, []).append(step)

    for name, episode in episodes.items():
        times = [step["t"] for step in episode if "t" in step]
        if len(set(times)) == len(episode):
            episode.sort(key=lambda step: step["t"])
        elif times and not all(later == 0 or later > earlier for earlier, later in itertools.pairwise(times)):
            raise UserError(f"in {path}, episode {name} has a t twice, out of order. Give each play its own episode.")
    return [step for episode in episodes.values() for step in episode]


def _files(step: Step) -> list[tuple[dict[str, Any], str]]:
    views = [*step["views"], *step.get("last_state", {}).get("views", [])]
    return [(view, key) for view in views for key in ("image", "depth") if isinstance(view.get(key), str)]


def frames_of(steps: Iterable[Step]) -> list[Path]:
    return [Path(view[key]) for step in steps for view, key in _files({"views": step["views"]})]


def relative(step: Step, folder: Path) -> Step:
    """`step` as it is written in a file in `folder`."""
    step = step | {key: copy.deepcopy(step[key]) for key in step.keys() & {"views", "last_state"}}
    for view, key in _files(step):
        view[key] = Path(os.path.relpath(view[key], folder.resolve())).as_posix()
    return step


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all."""
    scratch = path.with_name(f".{path.name}.tmp")
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def line(record: Any) -> bytes:
    return json.dumps(record).encode() + b"\n"


def write(path: Path, records: Iterable[Any]) -> None:
    with atomic(path) as file:
        file.writelines(map(line, records))


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    """{} if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise UserError(f"{path} is damaged. Restore it, or start again in another folder.") from None
