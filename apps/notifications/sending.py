"""Empties a channel's outbox. No transaction is open while a server is spoken to."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.approvals import eligibility
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Role
from apps.core.errors import HubError
from apps.notifications import leases, notices, selectors
from apps.notifications.messages import Message
from apps.notifications.models import Cause, Delivery, Kind, Reason, Status
from apps.notifications.transports import NotSent, chat, mail, webhook

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 300
_QUIET = timedelta(seconds=60)
_MOST_MERGED = 500
_TRANSPORTS: dict[str, Callable[[Message], None]] = {
    Kind.EMAIL: mail.send,
    Kind.CHAT: chat.send,
    Kind.WEBHOOK: webhook.send,
}


def send_due(channel_id: UUID) -> None:
    if (lease := leases.take(channel_id)) is None:
        return
    rows = Delivery.objects.select_related("channel", "approval")
    try:
        while due := selectors.due().filter(channel_id=channel_id).values_list("pk", flat=True)[:1]:
            # Stopping at a failure keeps a dead server to about one attempt a second.
            if not leases.renew(lease) or not _handle(rows.get(pk=due[0])):
                break
    finally:
        leases.release(lease)


def _handle(delivery: Delivery) -> bool:
    """Skip, hold or send it. False if the server had better be left alone for a moment."""
    approval = delivery.approval
    person = User.objects.filter(username=delivery.recipient, is_active=True).first()
    dead_end = eligibility.dead_ends([approval]).get(approval, "") if approval else ""
    if cause := _why_skip(delivery, person, dead_end):
        _settle(delivery, [], Status.SKIPPED, cause=cause, detail="")
        return True
    if _hold(delivery):
        return True
    alike = _look_alikes(delivery, person)
    failure = _attempt(Message(delivery, person.email if person else "", len(alike), dead_end))
    if failure is None:
        _settle(delivery, alike, Status.SENT, cause="", detail="", attempts=F("attempts") + 1)
        return True
    facts = {"cause": failure.cause, "detail": failure.detail, "attempts": F("attempts") + 1}
    # A test has no request whose end would stop its retries.
    if failure.for_good or delivery.reason == Reason.TEST:
        _settle(delivery, alike, Status.FAILED, **facts)
        return True
    pause = min(2 ** min(delivery.attempts + 1, 16), _LONGEST_PAUSE_SECONDS)
    with db.atomic():
        due_at = timezone.now() + timedelta(seconds=pause)
        _pending(pk__in=[delivery.pk, *alike]).update(due_at=due_at, **facts)
        if failure.cause != delivery.cause:
            _record("delayed", delivery, cause=failure.cause)
    return False


def _why_skip(delivery: Delivery, person: User | None, dead_end: str) -> Cause | None:
    approval = delivery.approval
    if delivery.channel.removed_at:
        return Cause.REMOVED
    if approval and not approval.is_pending:
        return Cause.SETTLED
    if approval and (approval.revision, approval.stage) != (delivery.revision, delivery.stage):
        return Cause.SUPERSEDED
    if delivery.subject_id:
        if not (people := notices.awaited[delivery.reason](delivery.subject_id)):
            return Cause.SETTLED
        if delivery.recipient and delivery.recipient not in people:
            return Cause.NOT_THEIRS
    if not delivery.recipient:
        return None
    if person is None or not person.email:
        return Cause.NOT_THEIRS
    if approval is None or eligibility.may_decide(person.as_caller(), approval):
        return None
    return None if dead_end and Role.ADMIN in person.roles else Cause.NOT_THEIRS


def _hold(delivery: Delivery) -> bool:
    """After a message, its look-alikes gather for a while and then go as one."""
    if not delivery.burst:
        return False
    lately = Delivery.objects.filter(
        burst=delivery.burst, status=Status.SENT, finished_at__gt=timezone.now() - _QUIET
    )
    sent_at = lately.values_list("finished_at", flat=True).first()
    if sent_at:
        with db.atomic():
            _pending(burst=delivery.burst).update(due_at=sent_at + _QUIET)
    return sent_at is not None


def _look_alikes(delivery: Delivery, person: User | None) -> list[UUID]:
    if not delivery.burst:
        return []
    others = selectors.still_asked(_pending(burst=delivery.burst)).exclude(pk=delivery.pk)
    if person and delivery.reason != Reason.DEAD_END:
        others = others.filter(approval__in=eligibility.waiting_for(person.as_caller()))
    return list(others.values_list("pk", flat=True)[:_MOST_MERGED])


def _attempt(message: Message) -> NotSent | None:
    try:
        _TRANSPORTS[message.delivery.channel.kind](message)
    except NotSent as failure:
        return failure
    except Exception as error:
        if isinstance(error, HubError) and error.code == "wrong_secret_key":
            return NotSent(Cause.WRONG_KEY)
        # No traceback: the exception's text may hold the URL.
        logger.error("Delivery %s raised %s", message.delivery.pk, type(error).__name__)
        return NotSent(Cause.UNEXPECTED, type(error).__name__)
    return None


@db.atomic()
def _settle(delivery: Delivery, alike: Sequence[UUID], status: Status, **facts: Any) -> None:
    facts["finished_at"] = timezone.now()
    _pending(pk__in=alike).update(
        status=Status.MERGED if status == Status.SENT else status, **facts
    )
    if _pending(pk=delivery.pk).update(status=status, **facts):
        _record(status, delivery, cause=facts["cause"], look_alikes=len(alike))


def _pending(**lookup: Any) -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Status.PENDING, **lookup)


def _record(what: str, delivery: Delivery, **data: Any) -> None:
    facts = {
        "channel": delivery.channel.name,
        "recipient": delivery.recipient,
        "approval_id": delivery.approval_id and str(delivery.approval_id),
    }
    subject = ("notification", delivery.pk)
    audit.record(f"notification.{what}", actor=SYSTEM, subject=subject, data=facts | data)
