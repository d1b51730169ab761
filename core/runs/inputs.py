"""What a stage's work was made from, by content: files, our environments' source, models, and package versions."""

import functools
import importlib.util
import os
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
    """Of those that exist. Paths within `folder` are relative to it, so that it can be moved."""
    folder = folder.resolve()
    found = {}
    for file in dict.fromkeys(file.resolve() for file in files if file.is_file()):
        found[str(file.relative_to(folder) if file.is_relative_to(folder) else file)] = fingerprint([file])
    return found


def changed_files(then: Digests, now: Digests) -> list[str]:
    """A file at a new path stands for the next one whose path is gone, so the same data elsewhere is no change."""
    gone = iter([digest for path, digest in then.items() if path not in now])
    changed = [path for path, digest in now.items() if digest != (then.get(path) or next(gone, digest))]
    more = [f"so have {len(changed) - 3} more files"] if len(changed) > 3 else []
    return [f"{path} has changed" for path in changed[:3]] + more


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


@contextmanager
def noting_files(read: set[Path]) -> Iterator[None]:
    """`read` gains the files that Python opens meanwhile, but for installed packages and those that it writes."""
    _watch()
    _watchers.append([])
    try:
        yield
    finally:
        opened = _watchers.pop()
    written = {path for path, flags in opened if flags & (os.O_WRONLY | os.O_RDWR)}
    for path in {path for path, _ in opened} - written:
        with suppress(ValueError):  # of all but a module's bytecode
            path = importlib.util.source_from_cache(path)
        if os.path.isfile(path) and not any(map(Path(path).is_relative_to, NOBODYS_DATA)):
            read.add(Path(path))


@functools.cache
def _watch() -> None:
    """An audit hook cannot be removed, so there is only ever one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):
            _watchers[-1].append((os.path.abspath(os.fsdecode(arguments[0])), arguments[2]))

    sys.addaudithook(hook)
