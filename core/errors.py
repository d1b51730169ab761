"""The one exception that users are meant to see, and one line in place of a traceback for a few other mishaps."""

import errno
import re
import sys
from typing import Any

from core import ROOT


class UserError(SystemExit):
    """Bad input. Uncaught, it prints one line (the cause, then the fix) and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__("error: " + as_installed(" ".join(message.split())))


def as_installed(advice: str) -> str:
    """Advice is written for a checkout. Installed from the wheel, the commands and the files are elsewhere."""
    if (ROOT / "pyproject.toml").exists():
        return advice
    advice = advice.replace('pip install ".[', 'pip install "prism-agent[')
    advice = re.sub(r"\bpython (?:(\w+)\.py|-m ((?:eqa|studies|benchmarks)\.\w+))", r"prism \1\2", advice)
    ours = r"(?<![\w/])(docs/\w+\.md|configs/(\w+\.yaml)?|(?<=like )config\.yaml|config\.yaml(?= and))"
    return re.sub(ours, lambda match: f"{ROOT}/{match[0]}", advice)


def explain(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """A `sys.excepthook`. torch and SQLite each report a full disk in their own way."""
    causes = [error, error.__context__]
    full = any(getattr(each, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for each in causes)
    if isinstance(error, KeyboardInterrupt):
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
    elif full or "disk is full" in str(error) or "No space left on device" in str(error):
        print("\nerror: the disk is full. Free some space, and the same command goes on from here.", file=sys.stderr)
    elif isinstance(error, FloatingPointError):  # a trainer's, which may be pasted where there is no UserError
        print(f"\nerror: {error}.", file=sys.stderr)
    elif "File too large" in f"{error} {error.__context__}":
        print("\nerror: a file has reached the size limit. Raise `ulimit -f`, and run this again.", file=sys.stderr)
    elif kind.__name__ in ("OutOfMemoryError", "MemoryError") or "can't allocate memory" in str(error):
        print(
            "\nerror: out of memory. Lower batch and policy.batch, or set policy.checkpointing=true, and the same "
            "command goes on from here. A new run can also take dtype=4bit or a url for its vlm and reasoner.",
            file=sys.stderr,
        )
    else:
        sys.__excepthook__(kind, error, trace)
