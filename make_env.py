"""The environment that `--env` names: ALFWorld, R2R, or a class in a file of your own."""

import importlib.util
import inspect
import os
import sys
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.runs.config import Config

__all__ = ["make_env", "make_envs"]


def make_env(cfg: Config) -> Any:
    if cfg.env == "alfworld":
        from alfworld_env import AlfWorld

        return AlfWorld(seed=cfg.data_seed, **cfg.alfworld)
    if cfg.env == "r2r":
        return r2r(cfg)
    return from_file(cfg.env, cfg.env_args)


def make_envs(cfg: Config, games: int, first: Any = None) -> list[Any]:
    """Enough to play a batch of `games` at once. `first` is one that is already made."""
    envs = [first or make_env(cfg)]
    while len(envs) < min(cfg.batch, games):
        envs.append(make_env(cfg))
    return envs


def r2r(cfg: Config) -> Any:
    from variants.r2r_scored import Scored
    from worlds import house

    data = cfg.r2r.data or os.environ.get("R2R_DATA")
    if data == "generated" or not data:
        data = house.folder()
    env = Scored(**cfg.r2r | {"data": data})
    cfg["r2r.views"] = "skybox" if env.images else "captions"  # runs and adapters record what `auto` meant
    return env


def from_file(given: str, arguments: dict[str, Any]) -> Any:
    file, _, name = given.rpartition(":")
    path = Path(file).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"prism_env_{path.stem}", path) if path.is_file() else None
    if not (spec and spec.loader):
        raise UserError(f"there is no environment '{given}'. Use --env alfworld, r2r or FILE.py:Class.")
    sys.path.append(str(path.parent))  # for its own imports
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    try:
        inspect.signature(getattr(module, name)).bind(**arguments)
    except (AttributeError, TypeError) as error:
        raise UserError(f"cannot make {given} ({error}). Check the class's name, and env_args.") from None
    return getattr(module, name)(**arguments)
