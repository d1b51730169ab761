"""The `prism` command: `prism train_bc ...` is `python train_bc.py ...`, wherever the scripts are installed."""

import runpy
import sys
from pathlib import Path

SCRIPTS = ("collect", "perceive", "dqa", "train_bc", "train_ppo", "evaluate", "check")


def main() -> None:
    name = sys.argv[1].removesuffix(".py") if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        return print(f"usage: prism {{{','.join(SCRIPTS)}}} [options] [key=value ...]\nEach has its own --help.")
    if name not in SCRIPTS:
        sys.exit(f"error: there is no script '{name}'. Use one of {', '.join(SCRIPTS)}.")
    root = Path(__file__).resolve().parent.parent
    sys.path.insert(0, str(root))
    del sys.argv[0]
    runpy.run_path(str(root / f"{name}.py"), run_name="__main__")
