"""Steps as JSONL, streamed. In a file, image paths are relative to it; in memory, they are absolute."""

import gzip
import json
import os
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from core.errors import UserError

Step = dict[str, Any]
Chat = list[dict[str, Any]]  # {"role", "content"} messages; a VLM's one message also has an "image"
MAX_LINE, MAX_DEPTH, MAX_CANDIDATES = 16 * 2**20, 100, 1000
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff"}


def is_images(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def image_files(path: Path) -> list[Path]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")]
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
    with closing(_lines(path)) as lines:
        for number, line in enumerate(lines, 1):
            where = f"{path}, line {number}"
            if len(line) > MAX_LINE:
                raise UserError(
                    f"{where} is over {MAX_LINE >> 20} MB. Write one step on each line, with images as paths."
                )
            try:
                text = line.decode("utf-8-sig").strip()
                record = json.loads(text) if text else None
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise UserError(f"{where} is not JSON in UTF-8 ({cause}). Mend or remove that line.") from None
            if text and not isinstance(record, dict):
                raise UserError(f"{where} is not a JSON object. Write one {{...}} on each line.")
            if line.count(b"[") + line.count(b"{") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
                raise UserError(f"{where} is nested over {MAX_DEPTH} deep. Flatten it.")
            if record is not None:
                yield where, record


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth, level = (
            depth + 1,
            [item for each in level for item in (each.values() if isinstance(each, dict) else each)],
        )
    return depth


def _lines(path: Path) -> Generator[bytes, None, None]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from iter(lambda: file.readline(MAX_LINE + 1), b"")
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read {path} ({cause}). Check the path, and that the file is whole.") from None


def _step(step: Step, folder: Path, needs: Sequence[str], where: str) -> Step:
    if "views" not in step and "image" in step:
        step["views"] = [{"name": "front"} | {k: step.pop(k) for k in ("image", "description", "scene") if k in step}]
    views = step.get("views")
    if not (views and isinstance(views, list) and all(isinstance(view, dict) for view in views)):
        raise UserError(f'{where} has no view. Give it "image": PATH, or a list of "views" (docs/records.md).')
    if isinstance(step.get("candidates"), list) and len(step["candidates"]) > MAX_CANDIDATES:
        raise UserError(f"{where} has over {MAX_CANDIDATES} candidates. Offer fewer.")
    for need in needs:
        key, holders = need.removeprefix("views."), views if need.startswith("views.") else [step]
        values = [holder.get(key, holder.get("description") if key == "image" else None) for holder in holders]
        if key == "candidates":
            values = values[0] if isinstance(values[0], list) and step.get("action") in values[0] else [None]
        if not all(isinstance(value, str) for value in values):
            what = "list of candidates that includes its action" if key == "candidates" else f'"{key}" text'
            raise UserError(f"{where} has no {what}. Add it, or give the file that the previous stage wrote.")
    for view, key in _files(views):
        view[key] = os.path.normpath(folder.resolve() / os.path.expanduser(view[key]))
    return step


def _files(views: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str]]:
    return [(view, key) for view in views for key in ("image", "depth") if isinstance(view.get(key), str)]


def relative(step: Step, folder: Path) -> Step:
    """`step` as it is written in a file in `folder`."""
    views = [dict(view) for view in step["views"]]
    for view, key in _files(views):
        view[key] = Path(os.path.relpath(view[key], folder.resolve())).as_posix()
    return step | {"views": views}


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
