"""What higher apps do for tasks."""

from collections.abc import Callable

from apps.scheduling.models import Task

# Before a task for this agent type is taken. It may make the type, or refuse with the cause.
checking_type: list[Callable[[str], None]] = []

# The rest run in the change's transaction, which may hold the task's run.

# It joined its queue or was given to an agent. Called for one task of a batch's type.
queued: list[Callable[[Task], None]] = []
# It waits for `submitting.rescore`. The hook says whether a model will be asked.
wants_score: list[Callable[[Task], bool]] = []
# It completed, failed for good or was cancelled.
ended: list[Callable[[Task], None]] = []
