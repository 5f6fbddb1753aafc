"""Where higher apps hear of executions."""

from collections.abc import Callable

from apps.executions.models import Execution

# Called in the transaction that stores the result. Not for replays.
finished: list[Callable[[Execution], None]] = []
