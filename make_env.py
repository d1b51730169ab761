"""The environment that `--env` names: ALFWorld, R2R, or a class in a file of your own. And the files that it reads."""

import inspect
import os
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from core.errors import UserError
from core.runs import inputs, play
from core.runs.config import ENVS, Config
from variants.r2r_scored import Scored
from worlds import house

__all__ = ["files_of", "make_env", "make_envs"]

SECONDS_TO_LOOK = 3
_opened_by: dict[Path, inputs.Opened] = defaultdict(inputs.Opened)  # an import reads its files only the first time


def make_env(cfg: Config) -> Any:
    if cfg.env == "alfworld":
        from alfworld_env import AlfWorld  # which takes seconds to import

        return AlfWorld(seed=cfg.data_seed, **cfg.alfworld)
    if cfg.env == "r2r":
        return r2r(cfg)
    return from_file(cfg.env, cfg.env_args)


def make_envs(cfg: Config, games: int, first: Any = None) -> list[Any]:
    """Enough to play a batch of `games` at once. `first` is one that is already made."""
    envs = [make_env(cfg) if first is None else first]
    envs += [make_env(cfg) for _ in range(min(cfg.batch, games) - 1)]
    return list({id(env): env for env in envs}.values())  # a factory may hand out one simulator again and again


def r2r(cfg: Config) -> Any:
    data = cfg.r2r.data or os.environ.get("R2R_DATA")
    if data == "generated" or not data:
        data = house.folder()
    env = Scored(**cfg.r2r | {"data": data})
    cfg["r2r.views"] = "skybox" if env.images else "captions"  # runs and adapters record what `auto` meant
    return env


def from_file(given: str, arguments: dict[str, Any]) -> Any:
    path = _file_in(given)
    name = given.rpartition(":")[2]
    if not path.is_file():
        raise UserError(f"there is no environment '{given}'. Use --env alfworld, r2r or FILE.py:Class.")
    sys.path.append(str(path.parent))  # for its own imports
    module = ModuleType(f"prism_env_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with inputs.noting_files(_opened_by[path]):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))  # an import could use bytecode from before an edit
        try:
            inspect.signature(getattr(module, name)).bind(**arguments)
        except (AttributeError, TypeError) as error:
            raise UserError(f"cannot make {given} ({error}). Check the class's name, and env_args.") from None
        env = getattr(module, name)(**arguments)
    with suppress(AttributeError):  # its first call may fill a cache, and so be the only one to read the data
        env.tasks = inputs.noting_files(_opened_by[path])(env.tasks)
    return env


def files_of(cfg: Config, env: Any, split: str, tasks: Sequence[str]) -> list[Path]:
    """The source and data on which the games depend.

    An environment may list its data with `files(tasks)`. Otherwise a second one is watched while it begins the tasks.
    """
    lists_them = play.has_method(env, "files", tasks)
    listed = [Path(path) for path in env.files(tasks)] if lists_them else []
    listed = [file for path in listed for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    if cfg.env in ENVS:
        return listed
    opened = _opened_by[_file_in(cfg.env)]
    if not lists_them:
        other = make_env(cfg)
        with inputs.noting_files(opened):
            _begin_some(other, split, tasks)
            play.close([other] if other is not env else [])
    named = {Path(os.path.abspath(os.path.expanduser(v))) for v in cfg.env_args.values() if isinstance(v, str)}
    return [*listed, *sorted(filter(os.path.isfile, (opened.read | named) - opened.written))]


def _begin_some(env: Any, split: str, tasks: Sequence[str]) -> None:
    env.tasks(split)
    guarded = play.Guarded(env, frames=None)
    deadline = time.monotonic() + SECONDS_TO_LOOK
    for task in tasks:
        with suppress(Exception):  # the games themselves will report it
            seen = guarded.observe(env.reset, task, before=None, looks=True)
            (action,) = play.expert([play.Episode(task, env)]) if hasattr(env, "expert") else [None]
            guarded.observe(env.step, action or seen["candidates"][0], before=seen, looks=True)
        if time.monotonic() > deadline:
            break


def _file_in(given: str) -> Path:
    return Path(given.rpartition(":")[0]).expanduser().resolve()
