"""Opening, revising and closing requests. The caller holds the lock on the request's subject."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from apps.approvals import selectors
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Priority, Status
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller
from apps.core.errors import TooMany
from apps.safety import storage


def check_room(agent_id: str, *, also_waiting: int = 0) -> None:
    limit = settings.WISHUB_OPEN_APPROVALS
    if selectors.pending(agent_id=agent_id).count() + also_waiting >= limit:
        raise TooMany(
            f"An agent may have {limit} open approvals at most.",
            code="too_many_open_approvals",
            details={"limit": limit},
        )


def open_request(
    kind: str,
    terms: Terms,
    *,
    actor: Caller,
    subject_id: object,
    agent_id: str,
    run_id: UUID | None = None,
    priority: str = Priority.NORMAL,
    timeout_seconds: float | None = None,
) -> Approval:
    seconds = settings.WISHUB_DEADLINE_SECONDS[priority]
    approval = Approval.objects.create(
        kind=kind,
        subject_id=str(subject_id),
        agent_id=agent_id,
        run_id=run_id,
        priority=priority,
        deadline=timezone.now() + timedelta(seconds=min(seconds, timeout_seconds or seconds)),
        **_fields(terms),
    )
    record("approval.opened", approval, actor, audience=approval.audience)
    return approval


def revise(approval: Approval, terms: Terms, *, actor: Caller) -> None:
    """Change what is asked. An answer to the earlier revision no longer counts."""
    db.change(approval, revision=approval.revision + 1, **_fields(terms))
    record("approval.revised", approval, actor, audience=approval.audience)


def close(approval: Approval, status: Status, *, actor: Caller, comment: str = "") -> None:
    """End a request without telling its handler."""
    kept = storage.protect(comment, context=f"approval/{approval.pk}")
    db.change(
        approval,
        status=status,
        decided_by=actor.name,
        decided_at=timezone.now(),
        comment=kept.shown,
        sealed_comment=kept.sealed,
    )
    record(f"approval.{status}", approval, actor, comment=approval.comment)


def whole_comment(approval: Approval) -> str:
    """The comment with its secrets, for the agent that it was written to."""
    context = f"approval/{approval.pk}"
    return str(storage.reveal(approval.comment, approval.sealed_comment, context=context))


def record(kind: str, approval: Approval, actor: Caller, **data: Any) -> None:
    facts = {
        "kind": approval.kind,
        "title": approval.title,
        "status": approval.status,
        "revision": approval.revision,
    }
    audit.record(
        kind,
        actor=actor,
        subject=("approval", approval.pk),
        agent_id=approval.agent_id,
        run_id=approval.run_id,
        data=facts | data,
    )


def _fields(terms: Terms) -> dict[str, str]:
    return asdict(terms) | {"title": payloads.shorten(terms.title, 300)}
