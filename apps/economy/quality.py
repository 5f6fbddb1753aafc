"""An agent's record over the last 30 days, from what the hub itself saw."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Avg, Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.models import Agent
from apps.approvals.models import Approval
from apps.audit.models import Event
from apps.configuration import in_force
from apps.core.access import AGENT, Caller, Role
from apps.economy import errors, switch, tiers
from apps.runs.models import Run, RunStatus
from apps.trust.models import Outcome
from apps.trust.selectors import WINDOW

_TIMED = 100
_HELD = ("run.paused", "run.taken_over", "run.handed_over")


@dataclass(frozen=True)
class Report:
    agent: Agent
    record: tiers.Record
    target_seconds: int
    quality: tiers.Quality


def agents(reader: Caller) -> QuerySet[Agent]:
    switch.require(reader, Role.VIEWER, AGENT)
    rows = Agent.objects.select_related("owner")
    return rows.filter(pk=reader.name) if reader.is_agent else rows


def named(reader: Caller, agent_id: str) -> Report:
    if agent := agents(reader).filter(pk=agent_id).first():
        return of(agent)
    raise errors.NoAgent(_("There is no such %(thing)s.") % {"thing": Agent._meta.verbose_name})


def of(agent: Agent) -> Report:
    since = timezone.now() - WINDOW
    # Its owner may spend what it earns, so their stars do not count.
    by_others = ~Q(reviewed_by=agent.owner.username)
    counts = Outcome.objects.filter(standing__agent=agent, finished_at__gt=since).aggregate(
        runs=Count("pk"),
        good=Count("pk", filter=Q(succeeded=True)),
        ratings=Count("rating", filter=by_others),
        mean_stars=Avg("rating", filter=by_others),
    )
    times = _working_seconds(agent, since)
    record = tiers.Record(
        succeeded=counts.pop("good"),
        timed_runs=len(times),
        median_seconds=statistics.median(times) if times else None,
        **counts,
    )
    target = in_force.value("response_target_seconds", agent.type)
    return Report(agent, record, target, tiers.assess(record, target_seconds=target))


def _working_seconds(agent: Agent, since: datetime) -> list[float]:
    """A conversation lasts as long as its person talks, and a retry waits its turn."""
    held = Event.objects.filter(run_id=OuterRef("pk"), kind__in=_HELD)
    outcome = Outcome.objects.filter(pk=OuterRef("pk"))
    runs = Run.objects.filter(
        ~Exists(held),
        agent=agent,
        created_at__gt=since,
        status=RunStatus.SUCCEEDED,
        conversation="",
        attempt__lte=1,
    ).annotate(ended=outcome.values("finished_at"))
    spans = list(runs.filter(ended__isnull=False).values_list("pk", "created_at", "ended")[:_TIMED])
    waits: dict[UUID | None, list[tuple[datetime, datetime | None]]] = defaultdict(list)
    asked = Approval.objects.filter(run_id__in=[pk for pk, _start, _end in spans])
    for run_id, opened, decided in asked.order_by("created_at").values_list(
        "run_id", "created_at", "decided_at"
    ):
        waits[run_id].append((opened, decided))
    return [_worked(start, end, waits[pk]).total_seconds() for pk, start, end in spans]


def _worked(
    start: datetime, end: datetime, waits: list[tuple[datetime, datetime | None]]
) -> timedelta:
    """The time in which no request was open. `waits` are in the order of their opening."""
    worked, reached = timedelta(), start
    for opened, decided in waits:
        worked += max(min(opened, end) - reached, timedelta())
        reached = max(reached, decided or end)
    return worked + max(end - reached, timedelta())
