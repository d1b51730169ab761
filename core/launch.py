"""The `prism` command: `prism train_bc ...` is `python train_bc.py ...`, wherever the scripts are installed."""

import runpy
import sys

from core import ROOT
from core.errors import as_installed


def main() -> None:
    """`prism eqa.stream` is `python -m eqa.stream`."""
    files = [
        file
        for pattern in ("*.py", "eqa/*.py", "studies/*.py", "benchmarks/gpu.py")
        for file in sorted(ROOT.glob(pattern))
    ]
    runnable = [file for file in files if '\nif __name__ == "__main__":' in file.read_text("utf-8")]
    scripts = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in runnable}
    name = sys.argv[1].removesuffix(".py") if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help"):
        return print(f"usage: prism SCRIPT [options] [key=value ...]\nEach has its own --help: {', '.join(scripts)}.")
    if name not in scripts:
        sys.exit(f"error: there is no script '{name}'. Use one of {', '.join(scripts)}.")
    sys.path.append(str(ROOT))  # for an environment's file that imports one of ours by its plain name
    del sys.argv[0]
    try:
        runpy.run_path(str(scripts[name]), run_name="__main__")
    except SystemExit as stop:  # r2r_env.py stands alone, and has an error of its own
        if isinstance(stop.code, str):
            stop.code = as_installed(stop.code)
        raise
