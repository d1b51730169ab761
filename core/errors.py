"""The one exception that users are meant to see."""


class UserError(SystemExit):
    """Bad input. Uncaught, it prints one line (the cause, then the fix) and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__("error: " + " ".join(message.split()))
