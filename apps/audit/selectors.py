from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from apps.audit.models import ChainHead, Event
from apps.core.access import Caller, Role
from apps.core.planning import unindexed

_NEWEST_FIRST = ("-created_at", "-id")
# Most of a log is of these, so a person or an agent narrows it more than they do.
_BUSY_FAMILIES = ("action", "approval", "run", "task")
# Steps from one kind to the next in the index, where DISTINCT would read the whole of it.
_KINDS = """
    WITH RECURSIVE kinds(kind) AS (
        SELECT MIN(kind) FROM audit_event
        UNION ALL
        SELECT (SELECT MIN(kind) FROM audit_event WHERE kind > kinds.kind)
        FROM kinds WHERE kind IS NOT NULL
    ) SELECT kind FROM kinds WHERE kind IS NOT NULL
"""


def events(
    reader: Caller,
    *,
    kind: str = "",
    actor: str = "",
    agent_id: str = "",
    run_id: UUID | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Event]:
    """Newest first. `kind` is a whole kind (`action.approved`) or its family (`action`)."""
    reader.require(Role.VIEWER)
    lookups = {
        "kind" if "." in kind else "kind__startswith": kind if "." in kind else kind and f"{kind}.",
        "actor": actor,
        "agent_id": agent_id,
        "created_at__gte": since,
        "created_at__lt": until,
    }
    wanted = Q(**{name: value for name, value in lookups.items() if value})
    if run_id:
        wanted = Q(run_id=run_id) & unindexed(wanted)
    return Event.objects.filter(wanted).order_by(*_NEWEST_FIRST)


def newest(
    reader: Caller, most: int, *, kind: str = "", before: int = 0, **filters: Any
) -> QuerySet[Event]:
    """Starts with the first `most` of `events`, or of those that follow the id `before`."""
    seen = Q()
    if before:
        last = Event.objects.filter(pk__lte=before).only("created_at").order_by("pk").last()
        if last is None:
            return events(reader).none()
        # Of two upper bounds, SQLite would seek to only one.
        until = last.created_at + timedelta.resolution
        filters["until"] = min(until, filters.get("until", until))
        seen = Q(created_at=last.created_at, pk__gte=before)
    narrower = {"run_id", "actor", "agent_id"} if kind in _BUSY_FAMILIES else {"run_id"}
    if not kind or "." in kind or narrower & filters.keys():
        return events(reader, kind=kind, **filters).exclude(seen)
    # The index has each kind in order but not a family, so its kinds are read one by one.
    rows: Any = events(reader, **filters).exclude(seen).values("pk")
    ids = [rows.filter(kind=each)[:most] for each in _kinds_in(kind)]
    if len(ids) > 1 and not connection.features.supports_slicing_ordering_in_compound:
        ids = [Event.objects.filter(pk__in=top).values("pk") for top in ids]
    return events(reader).filter(pk__in=ids[0].union(*ids[1:], all=True) if ids else [])


def _kinds_in(family: str) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_KINDS)
        return [kind for (kind,) in cursor.fetchall() if kind.startswith(f"{family}.")]


def sealed_up_to() -> int:
    """The position of the last event in the chain."""
    return ChainHead.objects.values_list("position", flat=True).first() or 0
