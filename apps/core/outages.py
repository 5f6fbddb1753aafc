"""What this process has seen of the database being away, or out of room."""

import errno
from datetime import datetime, timedelta

from django.utils import timezone

# PostgreSQL's classes: no connection, no resources, shutting down, and failed input or output.
_AWAY = ("08", "53", "57P", "58", "SQLITE_FULL", "SQLITE_IOERR")
_FULL = ("53100", "SQLITE_FULL")

_seen_at: datetime | None = None


def note(error: BaseException) -> None:
    """Takes Django's errors. A deadlock or a slow statement is no outage."""
    global _seen_at
    # The driver's error has no code if there was no server to give one.
    if error.__cause__ and (not (code := _code_of(error)) or code.startswith(_AWAY)):
        _seen_at = timezone.now()


def seen_within(seconds: float) -> bool:
    return _seen_at is not None and timezone.now() - _seen_at < timedelta(seconds=seconds)


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return _code_of(error) in _FULL


def _code_of(error: BaseException) -> str:
    cause = error.__cause__
    return getattr(cause, "pgcode", None) or getattr(cause, "sqlite_errorname", "")
