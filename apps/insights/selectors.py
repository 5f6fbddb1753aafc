"""How often people are asked, and how long they take. The database does the counting."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, DateField, F, Q, QuerySet, Window
from django.db.models.functions import Cast, RowNumber
from django.utils import timezone

from apps.agents import selectors as agents
from apps.approvals.models import Status
from apps.core.access import SYSTEM, Caller, Role
from apps.insights.figures import Counts, Day, Report, ToolCounts, Waits
from apps.runs.models import Action, ActionStatus

PERIODS = (7, 30, 90)
_TOP_TOOLS = 10

_PROMPT = Q(approval__isnull=False, called_by="")
_COUNTS = {"actions": Count("*"), "prompts": Count("approval", filter=_PROMPT)}
# SQLite has a cast built in, whereas TruncDate calls back into Python for every row.
_DAY = Cast("created_at", DateField())


def report(reader: Caller, *, days: int, agent_id: str | None = None) -> Report:
    """The last `days` days in UTC, today included. An action counts on the day it was proposed."""
    reader.require(Role.VIEWER)
    # Naming every status lets the index on status and time serve the period.
    actions = Action.objects.filter(status__in=ActionStatus.values)
    if agent_id:
        actions = Action.objects.filter(agent=agents.agent(reader, agent_id))
    first = timezone.now().date() - timedelta(days=days - 1)
    start, length = datetime.combine(first, time.min, UTC), timedelta(days=days)
    actions = actions.filter(created_at__lt=start + length)
    current = actions.filter(created_at__gte=start)

    counts = _counts_by_day(actions.filter(created_at__gte=start - length))
    waits = _waits(current, by_day=True)
    dates = [first + timedelta(days=offset) for offset in range(days)]
    return Report(
        days=days,
        agent_id=agent_id,
        counts=_total(each for day, each in counts.items() if day >= first),
        previous=_total(each for day, each in counts.items() if day < first),
        waits=_waits(current, by_day=False).get(None, Waits()),
        daily=[Day(day, counts.get(day, Counts()), waits.get(day, Waits())) for day in dates],
        tools=_asking_most(current),
    )


def _counts_by_day(actions: QuerySet[Action]) -> dict[date, Counts]:
    rows: Any = actions.values(day=_DAY).annotate(**_COUNTS)
    return {row["day"]: Counts(actions=row["actions"], prompts=row["prompts"]) for row in rows}


def _total(parts: Iterable[Counts]) -> Counts:
    days = list(parts)
    return Counts(actions=sum(d.actions for d in days), prompts=sum(d.prompts for d in days))


def _asking_most(actions: QuerySet[Action]) -> list[ToolCounts]:
    unedited = _PROMPT & Q(approval__status=Status.APPROVED, approval__edited=False)
    rows: Any = actions.values("agent_id", "tool").annotate(
        **_COUNTS, approved_unedited=Count("approval", filter=unedited)
    )
    ranked = rows.filter(prompts__gt=0).order_by("-prompts", "agent_id", "tool")
    return [ToolCounts(**row) for row in ranked[:_TOP_TOOLS]]


def _waits(actions: QuerySet[Action], *, by_day: bool) -> dict[date | None, Waits]:
    """SQLite has no percentiles, so the waits are ranked and only the needed ranks are read."""
    decided = actions.filter(_PROMPT, approval__status__in=[Status.APPROVED, Status.REJECTED])
    group = _DAY if by_day else None
    wait = F("approval__decided_at") - F("approval__created_at")
    ranked = decided.exclude(approval__decided_by=SYSTEM.name).annotate(
        day=_DAY,
        wait=wait,
        rank=Window(RowNumber(), partition_by=group, order_by=wait.asc()),
        total=Window(Count("*"), partition_by=group),
    )
    # The ranks of `_percentiles`. Both databases round a division of integers down.
    count = F("total")
    needed = Q(rank=(count + 1) / 2) | Q(rank=count / 2 + 1) | Q(rank=(9 * count + 9) / 10)
    found: dict[tuple[date | None, int], dict[int, float]] = defaultdict(dict)
    rows = ranked.filter(needed).values_list("day", "total", "rank", "wait")
    for day, total, rank, waited in rows:
        found[day if by_day else None, total][rank] = max(0, waited.total_seconds())
    return {day: _percentiles(total, seconds) for (day, total), seconds in found.items()}


def _percentiles(total: int, by_rank: dict[int, float]) -> Waits:
    median = (by_rank[(total + 1) // 2] + by_rank[total // 2 + 1]) / 2
    p90 = by_rank[(9 * total + 9) // 10]
    return Waits(decisions=total, median_seconds=round(median, 3), p90_seconds=round(p90, 3))
