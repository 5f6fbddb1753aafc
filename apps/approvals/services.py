"""Opening, revising and closing requests. The caller holds the lock on the request's subject."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.agents.selectors import setting_for
from apps.approvals import hooks, selectors
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Priority, Status
from apps.audit import services as audit
from apps.core import db, payloads, rows
from apps.core.access import Caller
from apps.core.errors import TooMany
from apps.safety import storage


def check_room(agent_id: str, *, also_waiting: int = 0) -> None:
    limit = setting_for(agent_id, "open_approvals")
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
    agent_id: str | None = None,
    run_id: UUID | None = None,
    priority: str = Priority.NORMAL,
    timeout_seconds: float | None = None,
) -> Approval:
    seconds = setting_for(agent_id, f"deadline_{priority}_seconds")
    approval = Approval(
        kind=kind,
        subject_id=str(subject_id),
        agent_id=agent_id,
        run_id=run_id,
        priority=priority,
        deadline=timezone.now() + timedelta(seconds=min(seconds, timeout_seconds or seconds)),
        **_fields(terms, agent_id),
    )
    approval.enter(0)
    rows.add(approval)
    ask("opened", approval, actor, audience=approval.audience, stages=approval.stages)
    return approval


def revise(approval: Approval, terms: Terms, *, actor: Caller) -> None:
    """Change what is asked. An answer to the earlier revision no longer counts."""
    approval.votes.all().delete()
    db.change(approval, revision=approval.revision + 1, **_fields(terms, approval.agent_id))
    enter_stage(approval, 0)
    ask("revised", approval, actor, audience=approval.audience, stages=approval.stages)


def enter_stage(approval: Approval, stage: int) -> None:
    approval.enter(stage)
    rows.update(approval, "stage", "group", "excluded")


def ask(why: str, approval: Approval, actor: Caller, **data: Any) -> None:
    """Record that the request turns to people, or to other people than before."""
    record(f"approval.{why}", approval, actor, **data)
    for hook in hooks.needs_answer:
        hook(approval, why)


def close(
    approval: Approval,
    status: Status,
    *,
    actor: Caller,
    comment: str = "",
    known: dict[str, str] | None = None,
) -> None:
    """End a request without telling its handler."""
    kept = storage.protect(comment, context=f"approval/{approval.pk}", known=known)
    db.change(
        approval,
        status=status,
        decided_by=actor.name,
        decided_at=timezone.now(),
        comment=kept.shown,
        sealed_comment=kept.sealed,
    )
    record(f"approval.{status}", approval, actor, comment=approval.comment)


def close_open(kind: str, subject_id: object, status: Status, *, actor: Caller) -> bool:
    """End the subject's open request of this kind, because it was dealt with another way."""
    found = db.locked(selectors.pending(kind=kind, subject_id=str(subject_id))).first()
    if found:
        close(found, status, actor=actor)
    return found is not None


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
        agent_id=approval.agent_id or "",
        run_id=approval.run_id,
        data=facts | data,
    )


def _fields(terms: Terms, agent_id: str | None) -> dict[str, Any]:
    return asdict(terms) | {
        "title": payloads.shorten(terms.title, 300),
        "escalation_group": terms.escalation_group or setting_for(agent_id, "escalation_group"),
    }
