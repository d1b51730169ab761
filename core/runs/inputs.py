"""What a stage's work was made from, by content: files, our environments' source, models, and package versions."""

import functools
import importlib.util
import math
import os
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from core import ROOT, VERSION
from core.hashes import fingerprint

Digests = dict[str, str]  # by path, in the order in which the stage listed them

PACKAGES = ("torch", "transformers", "peft", "alfworld", "textworld", "pillow")
SOURCES = {
    "alfworld": ("alfworld_env.py", "worlds/*.*"),
    "r2r": ("r2r_env.py", "variants/r2r_scored.py", "worlds/house.py"),
}
INSTALLED = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), site.getusersitepackages())
NOBODYS_DATA = (*INSTALLED, "/proc", "/sys", "/dev", "/etc")


def digests(files: Iterable[Path], folder: Path) -> Digests:
    """Of those that exist. Paths in `folder` or the working one are relative to the first, so that both can move."""
    folder = folder.resolve()
    found = {}
    for file in dict.fromkeys(file.resolve() for file in files if file.is_file()):
        is_near = file.is_relative_to(folder) or file.is_relative_to(Path.cwd())
        found[os.path.relpath(file, folder) if is_near else str(file)] = fingerprint([file])
    return found


def changed_files(then: Digests, now: Digests, folder: Path, since: float = math.inf) -> list[str]:
    """A file at a new path stands for the next one whose path is gone, so the same data elsewhere is no change.

    Given the time `since` when `then` was recorded, a file that has come or gone is one too.
    """
    gone = [path for path in then if path not in now]
    new = [path for path in now if path not in then]
    before = then | {path: then[old] for path, old in zip(new, gone, strict=False)}
    changes = [f"{path} has changed" for path in now if before.get(path, now[path]) != now[path]]
    if since < math.inf:  # two looks at an environment may get unequally far, so merely being unlisted is no change
        changes += [f"{path} is gone" for path in gone[len(new) :] if not (folder / path).exists()]
        changes += [f"{path} is new" for path in new[len(gone) :] if (folder / path).stat().st_ctime > since]
    return changes[:3] + [f"{len(changes) - 3} more files differ"] * (len(changes) > 3)


def our_source(env: str) -> dict[str, str]:
    """The keys name the version, so that a new release doesn't count as an edit."""
    files = sorted(file for pattern in SOURCES.get(env, ()) for file in ROOT.glob(pattern))
    return {f"the source of {file.relative_to(ROOT)} in PRISM {VERSION}": fingerprint([file]) for file in files}


def revisions(models: dict[str, Any]) -> dict[str, str]:
    """Of `loading.about` each model, by role, in words for `config.differences`."""
    found = {}
    for role, about in models.items():
        if "served" in about:
            found[f"the model that is served as the {role}"] = about["served"]
        else:
            found[f"the revision of the {role}'s weights"] = about["revision"]
    return found


@functools.cache
def versions() -> dict[str, str]:
    ours = VERSION
    if (ROOT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty"]
            ours += "+" + subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    return {"prism": ours, "python": sys.version.split()[0]} | {name: metadata.version(name) for name in PACKAGES}


# Watching what somebody's environment reads

_watchers: list[list[tuple[str, int]]] = []  # each has the paths that were opened, with their flags


@dataclass
class Opened:
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)


@contextmanager
def noting_files(opened: Opened) -> Iterator[None]:
    """`opened` gains the files that Python opens meanwhile, but for those of installed packages."""
    _watch()
    _watchers.append([])
    try:
        yield
    finally:
        events = set(_watchers.pop())
    for path, flags in events:
        with suppress(ValueError):  # of all but a module's bytecode
            path, flags = importlib.util.source_from_cache(path), os.O_RDONLY
        if os.path.isfile(path) and not any(map(Path(path).is_relative_to, NOBODYS_DATA)):
            (opened.written if flags & (os.O_WRONLY | os.O_RDWR) else opened.read).add(Path(path))


@functools.cache
def _watch() -> None:
    """An audit hook cannot be removed, so there is only ever one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):
            _watchers[-1].append((os.path.abspath(os.fsdecode(arguments[0])), arguments[2]))

    sys.addaudithook(hook)
