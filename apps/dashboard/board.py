"""The columns of the task board, and a task's attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.approvals import selectors as approvals
from apps.core import counting
from apps.core.access import Caller
from apps.runs import selectors as runs
from apps.scheduling import queues, selectors
from apps.scheduling.models import Priority, Status, Task

_SHOWN = 12
_STARTS = ("run.started", "attempt.started")
_ENDS = ("attempt.failed", "attempt.released", "attempt.in_review", "run.succeeded", "run.stopped")


@dataclass(frozen=True)
class Column:
    name: str
    status: str
    count: counting.Total
    tasks: Sequence[Task]


def columns(reader: Caller, **filters: str) -> list[Column]:
    asking = Exists(approvals.pending(run_id=OuterRef("run_id")))
    tasks = selectors.brief(selectors.tasks(reader, **filters)).annotate(asking=asking)
    tasks = tasks.select_related("run").defer("run__output")

    def column(name: str, *statuses: str) -> Column:
        newest = [task for status in statuses for task in tasks.filter(status=status)[:_SHOWN]]
        newest.sort(key=lambda task: task.finished_at or task.created_at, reverse=True)
        counts = (counting.count(tasks.filter(status=status)) for status in statuses)
        return Column(name, statuses[0], sum(counts, counting.Total()), newest[:_SHOWN])

    queued, now = tasks.filter(status=Status.QUEUED), timezone.now()
    oldest = [t for p in Priority.values for t in queued.filter(priority=p).order_by("id")[:_SHOWN]]
    oldest.sort(key=lambda task: (queues.rank(task, now), task.queued_at))
    return [
        Column(_("Queued"), Status.QUEUED, counting.Total(queued.count()), oldest[:_SHOWN]),
        column(_("In progress"), Status.RUNNING, Status.PENDING),
        column(_("Completed"), Status.COMPLETED),
        column(_("Failed or cancelled"), Status.FAILED, Status.CANCELLED),
    ]


@dataclass
class Attempt:
    number: int
    agent_id: str
    started_at: datetime
    # The kind of the event that ended it, and that event's words.
    ending: str = ""
    text: str = ""


def attempts(run_id: UUID) -> list[Attempt]:
    """The latest ones, newest first."""
    events = runs.events(run_id).filter(kind__in=_STARTS + _ENDS).reverse()[:60]
    found: list[Attempt] = []
    for event in reversed(list(events)):
        if event.kind in _STARTS:
            found.append(Attempt(event.data.get("attempt", 1), event.agent_id, event.created_at))
        elif found and found[-1].ending in ("", "attempt.in_review"):
            found[-1].ending, found[-1].text = event.kind, event.data["text"]
    return found[::-1]
