from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from apps.audit.models import Event
from apps.core import relay, rows
from apps.core.access import Caller

HINTED = ("id", "kind", "subject_type", "subject_id", "seq", "run_id", "agent_id")


def record(
    kind: str,
    *,
    actor: Caller,
    subject: tuple[str, object],
    agent_id: str = "",
    run_id: UUID | None = None,
    seq: int | None = None,
    data: dict[str, Any] | None = None,
) -> Event:
    """Write an event in the caller's transaction, and publish it once that commits.

    It has its id once the transaction's writes are sent, which `rows.flush` does at once.
    """
    event = rows.new(
        Event,
        kind=kind,
        actor_type=actor.type,
        actor=actor.name,
        subject_type=subject[0],
        subject_id=str(subject[1]),
        agent_id=agent_id,
        run_id=run_id,
        seq=seq,
        data=data or {},
    )
    rows.add(event)
    # robust: a failure to publish must not turn a saved change into an error.
    transaction.on_commit(lambda: relay.publish(*hint(event)), robust=True)
    return event


def hint(event: Any) -> tuple[str, list[str]]:
    """The event's name and topics on the bus. It reads only the fields in `HINTED`."""
    topics = [event.subject_type, f"{event.subject_type}/{event.subject_id}"]
    if event.seq is not None:
        topics.append(f"runs/{event.run_id}")
    elif event.agent_id:
        topics += f"{event.subject_type}@{event.agent_id}", f"{event.kind}@{event.agent_id}"
    return str(event.id), topics


def hinted(hint_ids: Sequence[str]) -> QuerySet[Event]:
    """The events that these hints name, oldest first."""
    return Event.objects.filter(pk__in=hint_ids).order_by("id")
