"""The metrics that agents report about themselves."""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import selectors as agents
from apps.agents.services import record
from apps.core import db, payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, Invalid, NotFound
from apps.monitoring.models import MetricType, Sample, Series
from apps.safety import storage

NOT_FOUND, NOT_REPORTED, NO_PLUGIN = "MON_001", "MON_002", "MON_003"

MOST_SERIES = 200
SAMPLES_KEPT = 1000
KEPT_FOR = timedelta(days=30)
_PRUNED_AT_ONCE = 5000


def report(
    *,
    actor: Caller,
    agent_id: str,
    metric_name: str,
    metric_type: str,
    value: float,
    labels: dict[str, str],
) -> Series:
    actor.require(AGENT)
    agent = agents.agent(actor, agent_id)
    if metric_type == MetricType.COUNTER and value < 0:
        raise Invalid(
            "value: A counter is given what to add, so not less than 0.", code=NOT_REPORTED
        )
    labels = _masked(labels)
    digest = hashlib.sha256(payloads.canonical(labels).encode()).hexdigest()
    same = db.locked(agent.series.filter(name=metric_name, labels_digest=digest))
    with db.atomic():
        if (series := same.first()) is None:
            # The agent's lock orders who may add a series.
            agents.locked_agent(actor, agent_id)
            series = same.first()
        known = series or agent.series.filter(name=metric_name).first()
        if known and known.type != metric_type:
            raise Conflict(f"{metric_name} is a {known.type}.", code=NOT_REPORTED)
        if series is None:
            _check_room(agent.series.count())
            series = Series(agent=agent, name=metric_name, type=metric_type, min=value, max=value)
            series.labels, series.labels_digest = labels, digest
        series.count, series.sum, series.last = series.count + 1, series.sum + value, value
        series.min, series.max = min(series.min, value), max(series.max, value)
        series.reported_at = timezone.now()
        series.save()
        series.samples.create(number=series.count, value=value, reported_at=series.reported_at)
        if series.count > SAMPLES_KEPT:
            series.samples.filter(number__lte=series.count - SAMPLES_KEPT).delete()
    return series


def series_of(
    reader: Caller, agent_id: str, *, metric_name: str = "", labels: dict[str, str] | None = None
) -> list[Series]:
    """Those that have all of these labels."""
    rows = agents.agent(reader, agent_id).series.order_by("name", "pk")
    found = list(rows.filter(name=metric_name) if metric_name else rows)
    if metric_name and not found:
        raise _no_such(metric_name)
    wanted = _masked(labels or {}).items()
    return [series for series in found if wanted <= series.labels.items()]


def samples(
    reader: Caller,
    agent_id: str,
    *,
    start_time: datetime | None = None,
    end_time: datetime | None = None,
    **which: Any,
) -> QuerySet[Sample]:
    rows = Sample.objects.filter(series__in=series_of(reader, agent_id, **which))
    if start_time:
        rows = rows.filter(reported_at__gte=start_time)
    if end_time:
        rows = rows.filter(reported_at__lte=end_time)
    return rows.select_related("series").order_by("-pk")


@db.atomic()
def forget(*, actor: Caller, agent_id: str, metric_name: str) -> int:
    """Delete a metric, and say how many series it had."""
    actor.require(Role.OPERATOR, AGENT)
    agent = agents.locked_agent(actor, agent_id)
    if not (count := _delete(agent.series.filter(name=metric_name))):
        raise _no_such(metric_name)
    record("agent.metric_deleted", agent, actor, metric_name=metric_name)
    return count


def prune() -> None:
    before = timezone.now() - KEPT_FOR
    old = Sample.objects.filter(reported_at__lt=before).values_list("pk", flat=True)
    if ids := list(old[:_PRUNED_AT_ONCE]):
        with db.atomic():
            Sample.objects.filter(pk__in=ids).delete()
    idle = Series.objects.filter(reported_at__lt=before)
    if len(ids) < _PRUNED_AT_ONCE and idle.exists():
        with db.atomic():
            _delete(idle)


def _delete(rows: QuerySet[Series]) -> int:
    # Locked first, so that no report adds a sample between the two deletions.
    ids = [series.pk for series in db.locked(rows.order_by("pk"))]
    Series.objects.filter(pk__in=ids).delete()
    return len(ids)


def _check_room(count: int) -> None:
    if count >= MOST_SERIES:
        message = f"An agent may have {MOST_SERIES} series. Each set of labels is one."
        raise Invalid(message, code=NOT_REPORTED, details={"limit": MOST_SERIES})


def _masked(labels: dict[str, str]) -> dict[str, str]:
    return dict(storage.hide(labels))


def _no_such(metric_name: str) -> NotFound:
    message = _("This agent has reported no metric %(name)s.") % {"name": metric_name}
    return NotFound(message, code=NOT_FOUND)
