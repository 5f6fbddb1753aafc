"""Answers from people, and from the clock."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.selectors import setting_for
from apps.approvals import eligibility, handlers, selectors, services
from apps.approvals.models import Approval, Priority, Status
from apps.core import db, sweeps
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, HubError, Invalid
from apps.core.rows import Lookup
from apps.safety import storage

DECISIONS = ("approve", "reject", "modify")

_APPROVAL = Lookup(Approval, "id = %s")
_LOCK_APPROVAL = Lookup(Approval, "id = %s", lock=True)


def decide(
    *,
    actor: Caller,
    approval_id: UUID,
    decision: str,
    revision: int,
    comment: str = "",
    arguments: dict[str, Any] | None = None,
    grant: dict[str, Any] | None = None,
) -> Approval:
    """Answer a request. The first valid decision stands."""
    actor.require(Role.VIEWER)
    with db.atomic():
        approval, subject = _lock(approval_id)
        # The sweep may run late, so the clock decides.
        _enforce_deadline(approval, subject)
        refusal = eligibility.refusal(actor, approval)
        # Whoever has the role is told of a rival's decision or edit, whatever stage it led to.
        is_current = approval.is_pending and approval.revision == revision
        if refusal and (is_current or not actor.has(approval.audience)):
            raise refusal
        if is_current:
            _apply(approval, subject, actor, decision, comment.strip(), arguments)
            if grant is not None:
                if approval.status != Status.APPROVED:
                    raise Invalid(_("A grant goes with the answer that finally approves a call."))
                handlers.of(approval.kind).grant(subject, approval, actor, grant.get("hours"))
            return approval
    # Raised out here, so that an expiry found above is committed.
    raise _too_late(approval)


def decide_many(
    *, actor: Caller, approvals: Sequence[tuple[UUID, int]], decision: str, comment: str = ""
) -> dict[UUID, Approval | HubError]:
    """Give one answer to several requests. One that fails does not hold up the others."""
    results: dict[UUID, Approval | HubError] = {}
    for approval_id, revision in dict(approvals).items():
        try:
            results[approval_id] = decide(
                actor=actor,
                approval_id=approval_id,
                decision=decision,
                revision=revision,
                comment=comment,
            )
        except HubError as error:
            results[approval_id] = error
    return results


def enforce_deadlines() -> None:
    @db.atomic()
    def enforce(approval_id: UUID) -> None:
        _enforce_deadline(*_lock(approval_id))

    sweeps.each(selectors.pending(deadline__lte=timezone.now()).order_by("deadline"), enforce)


def _lock(approval_id: UUID) -> tuple[Approval, Any]:
    if (approval := _APPROVAL.first(approval_id)) is None:
        raise db.no_such(Approval)
    subject = handlers.of(approval.kind).lock(approval)
    return _LOCK_APPROVAL.all(approval_id)[0], subject


def _apply(
    approval: Approval,
    subject: Any,
    actor: Caller,
    decision: str,
    comment: str,
    arguments: dict[str, Any] | None,
) -> None:
    handler = handlers.of(approval.kind)
    if decision == "reject" and not comment and handler.needs_reason:
        raise Invalid(_("A rejection needs a comment, which the agent will read."))
    if handler.wants_answer and not comment:
        raise Invalid(_("Write your answer in the comment."))
    if (decision == "modify") != (arguments is not None):
        raise Invalid("arguments: Send them with the decision modify, and only with it.")
    if arguments is not None and (terms := handler.edit(subject, approval, arguments, actor)):
        db.change(approval, edited=True)
        services.revise(approval, terms, actor=actor)
        # The edit made it a matter for someone else, who now sees the new revision.
        if not eligibility.may_decide(actor, approval):
            return
    if handler.takes(subject, approval, actor, decision != "reject", comment):
        return
    known = handler.secrets(subject) if comment else {}
    is_vote = decision != "reject" and approval.takes_votes
    if is_vote and not _vote(approval, actor, storage.hide(comment, known)):
        return
    status = Status.REJECTED if decision == "reject" else Status.APPROVED
    services.close(approval, status, actor=actor, comment=comment, known=known)
    handler.settle(subject, approval, actor)


def _vote(approval: Approval, actor: Caller, comment: str) -> bool:
    """Count a yes, and say whether it completes the last stage."""
    vote = approval.votes.create(voter=actor.name, stage=approval.stage, comment=comment)
    services.record("approval.voted", approval, actor, stage=vote.stage, comment=vote.comment)
    if approval.votes.filter(stage=vote.stage).count() < approval.current_stage["quorum"]:
        return False
    if approval.stage + 1 == len(approval.chain):
        return True
    services.enter_stage(approval, approval.stage + 1)
    services.ask("next_stage", approval, actor, stage=approval.stage)
    return False


def _enforce_deadline(approval: Approval, subject: Any) -> None:
    now = timezone.now()
    if not approval.is_pending or approval.deadline > now:
        return
    if approval.priority == Priority.URGENT and not approval.escalated:
        seconds = setting_for(approval.agent_id, "deadline_urgent_seconds")
        db.change(approval, escalated=True, deadline=now + timedelta(seconds=seconds))
        services.ask("escalated", approval, SYSTEM)
    else:
        services.close(approval, Status.EXPIRED, actor=SYSTEM)
        handlers.of(approval.kind).settle(subject, approval, SYSTEM)


def _too_late(approval: Approval) -> Conflict:
    details = {
        "status": approval.status,
        "revision": approval.revision,
        "decided_by": approval.decided_by or None,
    }
    if approval.is_pending:
        message = _("This request changed after you saw it. Look at it again.")
        return Conflict(message, code="stale_revision", details=details)
    messages: dict[str, str] = {
        Status.APPROVED: _("%(name)s has already approved this request."),
        Status.REJECTED: _("%(name)s has already rejected this request."),
        Status.EXPIRED: _("This request has expired (decided by %(name)s)."),
        Status.CANCELLED: _("This request was cancelled by %(name)s."),
    }
    message = messages[approval.status] % {"name": approval.decided_by}
    return Conflict(message, code="already_decided", details=details)
