"""Changes of a standing's level. The caller holds the standing's lock."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from apps.agents import selectors as agents
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller
from apps.core.rows import Lookup
from apps.trust.models import Standing

# What higher apps do, in the same transaction, when an agent is demoted.
demoted: list[Callable[[str], None]] = []

_LOCK = Lookup(Standing, "agent_id = %s AND owner_id = %s AND task_type = %s", lock=True)


def locked(agent_id: str, owner_id: int, task_type: str) -> Standing:
    for found in _LOCK.hold(agent_id, owner_id, task_type):
        found.agent = agents.by_id(agent_id, held=True)
        return found
    rows = db.locked(Standing.objects.select_related("agent", "owner"))
    return rows.get_or_create(agent_id=agent_id, owner_id=owner_id, task_type=task_type)[0]


def move(
    standing: Standing,
    level: str,
    cause: str,
    actor: Caller,
    *,
    run_id: UUID | None = None,
    **facts: Any,
) -> None:
    before = standing.level_for(standing.agent)
    db.change(standing, level=level, authorised=standing.authorised if level == "auto" else [])
    change = standing.changes.create(
        before=before, after=level, cause=cause, run_id=run_id, facts=facts
    )
    for hook in demoted if change.is_demotion else ():
        hook(standing.agent_id)
    kind = "trust.demoted" if change.is_demotion else f"trust.{cause}"
    audit.record(
        kind,
        actor=actor,
        subject=("standing", standing.pk),
        agent_id=standing.agent_id,
        run_id=run_id,
        data={"task_type": standing.task_type, "owner": standing.owner.username}
        | {"before": before, "after": level, "cause": cause}
        | facts,
    )
