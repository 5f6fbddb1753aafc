"""How a tool call can end."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    output: Any = None
    # Empty if it worked.
    error: str = ""
    # The `tool` and `arguments` that would take it back.
    undo: dict[str, Any] | None = None


class Unreachable(Exception):
    """A server could not be used, and no call was sent to it."""


class CutOff(Exception):
    """A call was sent and no answer came, so nobody knows whether it happened."""
