"""Where higher apps hear of executions."""

from collections.abc import Callable
from uuid import UUID

from apps.core.access import Caller
from apps.executions.models import Execution

# Called in the transaction that stores the result. Not for replays.
finished: list[Callable[[Execution], None]] = []
# Records that the agent's run uses the unit, and gives the id of the version that the run holds.
in_run: list[Callable[[Caller, UUID, str, str | None], str]] = []
