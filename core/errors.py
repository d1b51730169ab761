"""The one exception that users are meant to see, and one line in place of a traceback for two other mishaps."""

import errno
import sys
from typing import Any


class UserError(SystemExit):
    """Bad input. Uncaught, it prints one line (the cause, then the fix) and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__("error: " + " ".join(message.split()))


def explain(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """A `sys.excepthook`. torch and SQLite each report a full disk in their own way."""
    causes = [error, error.__context__]
    full = any(getattr(each, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for each in causes)
    if isinstance(error, KeyboardInterrupt):
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
    elif full or "disk is full" in str(error) or "No space left on device" in str(error):
        print("\nerror: the disk is full. Free some space, and the same command goes on from here.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
