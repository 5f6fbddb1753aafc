"""Writes the messages that a request calls for, in its own transaction. Nothing is sent here."""

from collections.abc import Collection, Sequence

from django.conf import settings

from apps.accounts.models import User
from apps.approvals import eligibility
from apps.approvals.models import Approval, Priority
from apps.core import crypto, links
from apps.core.access import Role
from apps.core.rows import Lookup
from apps.notifications.models import Channel, Delivery, Kind, Reason

_ENABLED = Lookup(Channel, "is_enabled")
_RISING: list[str] = [Priority.LOW, Priority.NORMAL, Priority.HIGH, Priority.URGENT]


def channels_for(priority: str, *, groups: Collection[str]) -> list[Channel]:
    """Those whose filters let it through, oldest first."""
    wanting = [
        channel
        for channel in _ENABLED.all()
        if channel.group in ("", *groups)
        and _RISING.index(priority) >= _RISING.index(channel.least_priority)
    ]
    return sorted(wanting, key=lambda channel: channel.created_at)


def announce(approval: Approval, why: str) -> None:
    asked = [approval.group, approval.escalation_group if approval.escalated else ""]
    if not (channels := channels_for(approval.priority, groups=asked)):
        return
    link = _link(approval)
    deliveries = [
        Delivery(
            channel=channel,
            approval=approval,
            revision=approval.revision,
            stage=approval.stage,
            reason=reason,
            recipient=recipient,
            link=link,
            burst=_burst(channel, approval, reason, recipient),
        )
        for channel in channels
        for recipient, reason in _recipients(channel, approval, why)
    ]
    Delivery.objects.bulk_create(deliveries, ignore_conflicts=True)


def _recipients(channel: Channel, approval: Approval, why: str) -> Sequence[tuple[str, str]]:
    if channel.kind != Kind.EMAIL:
        return [("", why)]
    reasons = dict.fromkeys(eligibility.who_may_answer(approval), why)
    if eligibility.dead_ends([approval]):
        for user in User.objects.filter(is_active=True):
            if Role.ADMIN in user.roles:
                reasons.setdefault(user, Reason.DEAD_END)
    return [(user.username, reason) for user, reason in reasons.items() if user.email]


def _link(approval: Approval) -> str:
    if settings.WISHUB_BASE_URL:
        return links.page("request", approval.pk)
    # A worker escalates, and has no address. The server that opened the request had one.
    return approval.deliveries.exclude(link="").values_list("link", flat=True).first() or ""


def _burst(channel: Channel, approval: Approval, reason: str, recipient: str) -> str:
    if channel.kind == Kind.WEBHOOK:
        return ""
    alike = approval.likeness or str(approval.pk)
    return crypto.digest(
        [str(channel.pk), recipient, alike, approval.priority, approval.stage, reason]
    )
