"""What higher apps do for runs. Each runs in the change's transaction, under the run's lock."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from apps.core.access import Caller
from apps.runs.models import Run


@dataclass(frozen=True)
class Note:
    kind: str
    text: str
    data: Any
    # With its secrets, and uncut.
    whole_data: Any


noted: list[Callable[[Run, Note, Caller], None]] = []
ended: list[Callable[[Run, Caller], None]] = []
