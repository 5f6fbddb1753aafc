"""Grants: given with an approval, found by the gate, and ended."""

from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.agents.selectors import setting_for
from apps.audit import services as audit
from apps.core import crypto, db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.rows import Lookup
from apps.policy.models import Grant
from apps.policy.risk import Risk

OF_RUN = Lookup(Grant, "run_id = %s AND expires_at IS NULL")


def listed(reader: Caller, *, active: bool | None = None, **filters: Any) -> QuerySet[Grant]:
    reader.require(Role.VIEWER)
    rows = Grant.objects.filter(**filters)
    return rows if active is None else rows.filter(_active() if active else ~_active())


def give(
    *,
    actor: Caller,
    risk: Risk,
    cost: Decimal | None,
    run_id: UUID,
    hours: float | None,
    **call: Any,
) -> Grant:
    """`call` has the agent, the approval, the tool, its fingerprint and the class as shown."""
    grant = Grant.objects.create(
        class_digest=crypto.digest(risk.call_class),
        max_risk=risk.score,
        triggers=[trigger for trigger in risk.triggers if trigger != "out_of_bounds"],
        # The trigger alone would let a yes to $6 cover $6,000.
        max_cost=max(cost or 0, Decimal(setting_for(call["agent_id"], "high_cost_usd"))),
        run_id=None if hours else run_id,
        expires_at=timezone.now() + timedelta(hours=hours) if hours else None,
        granted_by=actor.name,
        **call,
    )
    _record(
        "grant.given", grant, actor, max_risk=grant.max_risk, triggers=grant.triggers, hours=hours
    )
    return grant


def covering(*, run_id: UUID, risk: Risk, cost: Decimal | None, **call: str) -> Grant | None:
    """`call` has the agent, the tool and its fingerprint."""
    fitting = Grant.objects.filter(
        _active(),
        Q(run_id=None) | Q(run_id=run_id),
        class_digest=crypto.digest(risk.call_class),
        max_risk__gte=risk.score,
        max_cost__gte=cost or 0,
        **call,
    )
    return next((grant for grant in fitting if set(risk.triggers) <= set(grant.triggers)), None)


@db.atomic()
def revoke(*, actor: Caller, grant_id: UUID) -> Grant:
    actor.require(Role.OPERATOR, Role.APPROVER)
    grant = db.find(db.locked(Grant.objects.all()), pk=grant_id)
    if grant.is_active:
        db.change(grant, expires_at=timezone.now(), revoked_by=actor.name)
        _record("grant.revoked", grant, actor)
    return grant


def revoke_all(agent_id: str) -> None:
    """Grants were given to the agent as it was trusted then, so a demotion ends them."""
    for grant in db.locked(Grant.objects.filter(_active(), agent_id=agent_id).order_by("pk")):
        db.change(grant, expires_at=timezone.now(), revoked_by=SYSTEM.name)
        _record("grant.revoked", grant, SYSTEM)


def end_with_run(run_id: UUID) -> None:
    for grant in OF_RUN.all(run_id):
        db.change(grant, expires_at=timezone.now())


def _active() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


def _record(kind: str, grant: Grant, actor: Caller, **data: Any) -> None:
    audit.record(
        kind,
        actor=actor,
        subject=("grant", grant.pk),
        agent_id=grant.agent_id,
        run_id=grant.run_id,
        data={"tool": grant.tool, "class": grant.call_class} | data,
    )
