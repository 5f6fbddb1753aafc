"""The order of a queue: by priority, first in first out, and rising with the time waited."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from django.conf import settings
from django.db import connection
from django.db.models import Count, Q
from django.utils import timezone

from apps.core.rows import Lookup
from apps.scheduling.models import Priority, Task

_RANKS = {priority: rank for rank, priority in enumerate(Priority.values)}


def rank(task: Task, now: datetime) -> int:
    """Its priority now, from 0 for critical."""
    risen = max(timedelta(), now - task.queued_at) // _step()
    return max(0, _RANKS[task.priority] - risen)


def heads(lines: Sequence[str], most: int, task_types: Sequence[str] = ()) -> list[Task]:
    """The next tasks. Each priority's oldest are its best, so no more than those are read."""
    parameters = [
        value
        for line in lines
        for priority in _RANKS
        for value in (line, priority, *task_types, most)
    ]
    now, found = timezone.now(), _heads(len(lines), len(task_types)).all(*parameters)
    return sorted(found, key=lambda task: (rank(task, now), task.queued_at, task.pk))[:most]


def position(task: Task) -> int:
    """From 1, for the task that is next."""
    now = timezone.now()
    own = rank(task, now)
    older = Q(queued_at__lt=task.queued_at) | Q(queued_at=task.queued_at, pk__lt=task.pk)
    ahead = _ranked_up_to(own, now) & older
    if own:
        ahead |= _ranked_up_to(own - 1, now)
    counted = Task.objects.filter(line=task.line).aggregate(ahead=Count("pk", filter=ahead))
    return int(counted["ahead"]) + 1


def length(line: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT COUNT(*) FROM scheduling_task WHERE line = %s", [line])
        return int(cursor.fetchone()[0])


def _ranked_up_to(limit: int, now: datetime) -> Q:
    reached = Q(priority__in=Priority.values[: limit + 1])
    for priority in Priority.values[limit + 1 :]:
        reached |= Q(priority=priority, queued_at__lte=now - (_RANKS[priority] - limit) * _step())
    return reached


def _step() -> timedelta:
    return timedelta(seconds=settings.WISHUB_AGEING_SECONDS)


@cache
def _heads(lines: int, task_types: int) -> Lookup[Task]:
    only = f" AND task_type IN ({', '.join(['%s'] * task_types)})" if task_types else ""
    oldest = (
        f"SELECT id FROM (SELECT id FROM scheduling_task WHERE line = %s AND priority = %s{only}"
        " ORDER BY queued_at, id LIMIT %s) AS oldest"
    )
    return Lookup(Task, f"id IN ({' UNION ALL '.join([oldest] * lines * len(_RANKS))})")
