"""PRISM as an installed package: `from prism_agent import Agent`. The wheel carries this file as its __init__.py.

The scripts import each other by their plain names, so that they can be run and pasted. Here each such
import is led to `prism_agent.NAME`, so that your own policy.py, agent.py or core/ is neither used nor hidden.
"""

import builtins
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

OURS = {path.stem for path in Path(__file__).parent.iterdir() if path.suffix == ".py" or path.is_dir()}


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0) -> Any:
    top = name.partition(".")[0]
    if level or top not in OURS:
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{__name__}.{name}", globals, locals, fromlist)
    return module if fromlist else getattr(module, top)


class _Loader(SourceFileLoader):
    def exec_module(self, module: Any) -> None:
        module.__builtins__ = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())


def __getattr__(name: str) -> Any:
    if name not in ("Agent", "Decision"):
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.agent"), name)
