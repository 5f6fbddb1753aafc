"""What a sandbox is given, and what it gives back."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

MONTY = "monty"
BUBBLEWRAP = "bubblewrap"

Limit = Literal["time", "memory", "output"]

_LOG_CHARACTERS = 64 * 1024


class NoSandbox(Exception):
    """The code needs a sandbox that this machine lacks."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    memory: int = 256 << 20
    # For the result, and again for all that is printed.
    output: int = 1 << 20
    # For one file, and for each folder that can be written.
    disk: int = 64 << 20
    processes: int = 64

    def passed(self, limit: Limit) -> str:
        amount = {
            "time": f"{self.seconds:g} s",
            "memory": f"{self.memory >> 20} MiB",
            "output": f"{self.output >> 10} KiB",
        }[limit]
        return f"The code was stopped at its {limit} limit of {amount}."


@dataclass(frozen=True)
class Job:
    """Either `code` that defines `run(inputs)`, or a `script` that is one of the files."""

    code: str = ""
    inputs: Any = None
    script: str = ""
    args: Sequence[str] = ()
    stdin: str = ""
    # By path, the content and whether it is executable. Read only if bubblewrap is used.
    files: Callable[[], Mapping[str, tuple[bytes, bool]]] = dict
    limits: Limits = field(default_factory=Limits)
    # Empty to let the code's needs decide.
    sandbox: str = ""


@dataclass(frozen=True)
class Outcome:
    sandbox: str
    # JSON text, written by the code and not yet checked.
    result: str = "null"
    error: str = ""
    limit: Limit | None = None
    logs: str = ""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._at - time.monotonic())


def cut(logs: str) -> str:
    """The start and the end, which is where a traceback is."""
    if len(logs) <= _LOG_CHARACTERS:
        return logs
    half = _LOG_CHARACTERS // 2
    return f"{logs[:half]}\n[{len(logs) - 2 * half} characters left out]\n{logs[-half:]}"
