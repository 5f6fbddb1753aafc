"""One module for each kind of channel. Its `send` returns, or raises `NotSent`."""

from apps.notifications.models import Cause

TIMEOUT_SECONDS = 10


class NotSent(Exception):
    """`detail` is a status code or an exception's class, and never text from outside."""

    def __init__(self, cause: Cause, detail: object = "", *, for_good: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.for_good = cause, str(detail), for_good
