"""The state of the whole hub. Each query reads only open work, through an index."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from apps.approvals import models as approvals
from apps.audit.models import Event
from apps.core.access import Caller, Role
from apps.monitoring.models import Duty, Process
from apps.notifications import models as notifications
from apps.scheduling import models as scheduling


@dataclass(frozen=True)
class Backlog:
    count: int = 0
    oldest_seconds: float = 0


@dataclass(frozen=True)
class Queue:
    agent_type: str
    queued: int
    pending: int
    running: int
    oldest_seconds: float


@dataclass(frozen=True)
class Broker:
    state: str
    jobs: int | None = None


@dataclass(frozen=True)
class Status:
    version: str
    database: str
    deployment: str
    redis: Broker
    processes: list[Process]
    queues: list[Queue]
    approvals: dict[str, Backlog]
    unsealed_events: Backlog
    outbox: Backlog

    @property
    def servers(self) -> int:
        return sum(process.duty == Duty.SERVER for process in self._live)

    @property
    def grpc_servers(self) -> int:
        return sum(bool(process.grpc_address) for process in self._live)

    @property
    def workers(self) -> int:
        """An embedded hub's server is its worker too."""
        return sum(process.swept_at is not None for process in self._live)

    @property
    def sweep_lag_seconds(self) -> float | None:
        """Any one worker does all the sweeps, so the best counts."""
        lags = [process.sweep_lag for process in self.processes]
        return min((lag for lag in lags if lag is not None), default=None)

    @property
    def failing_sweeps(self) -> list[str]:
        return sorted({name for process in self._live for name in process.failing_sweeps})

    @property
    def open_approvals(self) -> Backlog:
        each = self.approvals.values()
        return Backlog(sum(b.count for b in each), max(b.oldest_seconds for b in each))

    @property
    def _live(self) -> list[Process]:
        return [process for process in self.processes if process.state != "silent"]


def for_admin(reader: Caller) -> Status:
    reader.require(Role.ADMIN)
    return read()


def read() -> Status:
    pending = approvals.Approval.objects.filter(status=approvals.Status.PENDING)
    unsent = notifications.Delivery.objects.filter(status=notifications.Status.PENDING)
    return Status(
        version=settings.WISHUB_VERSION,
        database=connection.vendor,
        deployment="production" if settings.WISHUB_REDIS_URL else "embedded",
        processes=list(Process.objects.all()),
        queues=_queues(),
        approvals=dict.fromkeys(approvals.Priority.values, Backlog())
        | _backlogs(pending, "priority", "created_at"),
        unsealed_events=_backlog(Event.objects.filter(position=None)),
        outbox=_backlog(unsent),
        redis=_broker(),
    )


def _queues() -> list[Queue]:
    # A query for each status: with all three in one, SQLite walks every task there ever was.
    queued, pending, running = (
        _backlogs(scheduling.Task.objects.filter(status=status), "agent_type", "queued_at")
        for status in ("queued", "pending", "running")
    )
    none = Backlog()
    return [
        Queue(
            name,
            queued=queued.get(name, none).count,
            pending=pending.get(name, none).count,
            running=running.get(name, none).count,
            oldest_seconds=queued.get(name, none).oldest_seconds,
        )
        for name in sorted(queued | pending | running)
    ]


def _backlog(rows: QuerySet[Any]) -> Backlog:
    found = rows.aggregate(n=Count("pk"), since=Min("created_at"))
    return Backlog(found["n"], _age(found["since"]))


def _backlogs(rows: QuerySet[Any], by: str, since: str) -> dict[str, Backlog]:
    groups = rows.order_by().values_list(by).annotate(Count("pk"), Min(since))
    return {name: Backlog(count, _age(oldest)) for name, count, oldest in groups}


def _age(moment: datetime | None) -> float:
    return max(0, (timezone.now() - moment).total_seconds()) if moment else 0


def _broker() -> Broker:
    if not settings.WISHUB_REDIS_URL:
        return Broker("not_used")
    from django_redis import get_redis_connection  # type: ignore[import-untyped]
    from redis import RedisError

    try:
        return Broker("up", get_redis_connection().llen(settings.CELERY_TASK_DEFAULT_QUEUE))
    except RedisError:
        return Broker("down")
