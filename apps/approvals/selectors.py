from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet

from apps.accounts import selectors as people
from apps.approvals import handlers
from apps.approvals.models import Approval, Audience, Status
from apps.core.access import Caller, Role


def approvals(reader: Caller, **filters: Any) -> QuerySet[Approval]:
    reader.require(Role.VIEWER)
    return Approval.objects.filter(**filters)


def pending(**filters: Any) -> QuerySet[Approval]:
    return Approval.objects.filter(status=Status.PENDING, **filters)


def waiting_for(person: Caller) -> QuerySet[Approval]:
    """The open requests that this person may answer."""
    theirs = Q(audience__in=[role for role in Audience.values if person.has(role)])
    return pending().filter(theirs | Q(escalated=True) if _takes_escalations(person) else theirs)


def most_pressing(rows: QuerySet[Approval]) -> QuerySet[Approval]:
    return rows.order_by("-escalated", "deadline")


def may_decide(person: Caller, approval: Approval) -> bool:
    return person.has(approval.audience) or (approval.escalated and _takes_escalations(person))


def details(rows: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
    described: dict[UUID, dict[str, Any]] = {}
    for kind in {approval.kind for approval in rows}:
        described |= handlers.of(kind).describe([a for a in rows if a.kind == kind])
    return described


def _takes_escalations(person: Caller) -> bool:
    group = settings.WISHUB_ESCALATION_GROUP
    return bool(group) and person.has(Role.VIEWER) and people.is_member(person, group)
