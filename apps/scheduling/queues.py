"""The order of a queue: by priority, first in first out, and rising with the time waited."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

from django.conf import settings
from django.utils import timezone

from apps.core import rows
from apps.core.rows import Lookup
from apps.scheduling.models import Priority, Task

_RANKS = {priority: rank for rank, priority in enumerate(Priority.values)}
ANY_QUEUED = Lookup(Task, "line IN (%s, %s) ORDER BY line LIMIT 1", only=("id",))
_NEVER, _ALWAYS = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_AHEAD = "SELECT COUNT(*) FROM scheduling_task WHERE line = %s AND CASE priority {} END".format(
    " ".join(
        f"WHEN '{priority}' THEN"
        " queued_at <= %s OR (queued_at <= %s AND (queued_at, id) < (%s, %s))"
        for priority in _RANKS
    )
)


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


def heads_among(new: Sequence[Task], most: int, task_types: Sequence[str] = ()) -> list[Task]:
    """As `heads`, for a queue that holds only these, which joined it together."""
    fitting = [t for t in new if t.line and (not task_types or t.task_type in task_types)]
    return sorted(fitting, key=lambda task: _RANKS[task.priority])[:most]


def position(task: Task) -> int:
    """From 1, for the task that is next."""
    now = timezone.now()
    own = rank(task, now)
    # For each priority, the tasks that have waited long enough to outrank it or to equal it.
    spans: list[object] = []
    for priority in _RANKS:
        spans += [_reached(priority, own - 1, now), _reached(priority, own, now)]
        spans += [task.queued_at, task.pk]
    return int(rows.fetch(_AHEAD, task.line, *spans)[0][0]) + 1


def positions(tasks: Sequence[Task]) -> list[int | None]:
    """None for one that is in no queue. Tasks that joined together need only one count."""
    found: list[int | None] = []
    for before, task in zip([None, *tasks], tasks, strict=False):
        if before and (place := found[-1]) and _follows(task, before):
            found.append(place + 1)
        else:
            found.append(position(task) if task.line else None)
    return found


def length(line: str) -> int:
    if ANY_QUEUED.held((line, line)) == []:
        return 0
    return int(rows.fetch("SELECT COUNT(*) FROM scheduling_task WHERE line = %s", line)[0][0])


def _follows(task: Task, before: Task) -> bool:
    same = ("line", "priority", "queued_at")
    return task.pk == before.pk + 1 and all(getattr(task, n) == getattr(before, n) for n in same)


def _reached(priority: str, wanted: int, now: datetime) -> datetime:
    """A task of this priority that was queued by then has the wanted rank, or a better one."""
    if wanted < 0:
        return _NEVER
    steps = _RANKS[priority] - wanted
    return now - steps * _step() if steps > 0 else _ALWAYS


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
