from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.approvals import handlers
from apps.approvals.models import DECIDED, UNUSUAL, Approval, Status
from apps.core.access import Caller, Role


def approvals(reader: Caller, **filters: Any) -> QuerySet[Approval]:
    reader.require(Role.VIEWER)
    return Approval.objects.filter(**filters)


def listed(reader: Caller, **filters: Any) -> QuerySet[Approval]:
    """Newest first. SQLite takes a partial index only where a query repeats its condition."""
    rows = approvals(reader, **filters)
    if filters.get("status", Status.PENDING) != Status.PENDING:
        rows = rows.filter(DECIDED)
    return rows.filter(UNUSUAL) if filters.get("kind", "action") != "action" else rows


def pending(**filters: Any) -> QuerySet[Approval]:
    return Approval.objects.filter(status=Status.PENDING, **filters)


def most_pressing(rows: QuerySet[Approval]) -> QuerySet[Approval]:
    return rows.order_by("-escalated", "deadline")


def details(rows: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
    described: dict[UUID, dict[str, Any]] = {}
    for kind in {approval.kind for approval in rows}:
        described |= handlers.of(kind).describe([a for a in rows if a.kind == kind])
    return described
