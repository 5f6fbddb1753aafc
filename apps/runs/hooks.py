"""What higher apps do for runs. Each runs in the change's transaction, under the run's lock."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from apps.core.access import Caller
from apps.runs.models import Action, Run


@dataclass(frozen=True)
class Note:
    kind: str
    text: str
    data: Any
    # With its secrets, and uncut.
    whole_data: Any


noted: list[Callable[[Run, Note, Caller], None]] = []
resumed: list[Callable[[Run, Caller], None]] = []
ended: list[Callable[[Run, Caller], None]] = []
# A person edited or rejected this action. Called once its request is settled.
corrected: list[Callable[[Action, Caller], None]] = []
# A person rated a run that has ended. No lock is held.
reviewed: list[Callable[[Run, int, str], None]] = []
