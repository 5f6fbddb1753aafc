"""The request being served, for its log lines and its metrics."""

import re
import secrets
from contextvars import ContextVar
from dataclasses import dataclass

_SANE_ID = re.compile(r"[A-Za-z0-9_.:=-]{1,64}")


@dataclass
class Visit:
    id: str
    # The pattern that matched, and never the path, which may hold a one-time link.
    route: str = "unmatched"
    caller: str = ""
    # Seconds that a long poll spent waiting, which say nothing of the hub's speed.
    held: float = 0


current: ContextVar[Visit | None] = ContextVar("visit", default=None)


def begin(given_id: str = "") -> Visit:
    visit = Visit(given_id if _SANE_ID.fullmatch(given_id) else secrets.token_hex(16))
    current.set(visit)
    return visit
