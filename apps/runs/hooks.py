"""What higher apps do for runs. Each runs in the change's transaction, under the run's lock."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from apps.core.access import Caller
from apps.core.rows import Lookup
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
# The facts of a budget that this call does not fit in, if there is one.
shortfall: list[Callable[[Action], dict[str, str] | None]] = []
# This agent has spent these dollars in the run.
spent: list[Callable[[Run, str, Decimal], None]] = []
# Look-ups by a run's id that ending it makes. Several runs that end together share each query.
read_at_end: list[Lookup[Any]] = []
