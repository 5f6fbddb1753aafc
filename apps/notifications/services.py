"""What admins do with channels and deliveries."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import selectors as people
from apps.accounts.models import Group
from apps.audit import services as audit
from apps.core import db, links
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.notifications import selectors
from apps.notifications.models import Cause, Channel, Delivery, Kind, Reason, Status
from apps.notifications.transports import chat, webhook


def add_channel(*, actor: Caller, kind: str, url: str = "", **fields: Any) -> tuple[Channel, str]:
    """The channel and, for a webhook, its signing secret."""
    actor.require(Role.ADMIN)
    _check_url(kind, url)
    _check_group(fields.get("group", ""))
    channel = Channel(kind=kind, **fields)
    secret = webhook.new_secret() if kind == Kind.WEBHOOK else ""
    if url:
        channel.seal({"url": url, "secret": secret})
    with db.atomic():
        channel.save(force_insert=True)
        _record("channel.added", channel, actor, kind=kind, **fields)
    return channel, secret


def change_channel(
    *, actor: Caller, channel_id: UUID, url: str | None = None, **fields: Any
) -> Channel:
    """A new URL keeps the signing secret, and the messages that wait go to it."""
    if url is not None:
        _check_url(db.find(selectors.channels(actor), pk=channel_id).kind, url)
    with db.atomic():
        channel = _locked(actor, channel_id)
        changes = {name: value for name, value in fields.items() if getattr(channel, name) != value}
        _check_group(changes.get("group", ""))
        if url:
            channel.seal(channel.unseal() | {"url": url})
        if changes or url:
            db.change(channel, sealed=channel.sealed, **changes)
            _record("channel.changed", channel, actor, url_changed=bool(url), **changes)
    return channel


@db.atomic()
def remove_channel(*, actor: Caller, channel_id: UUID) -> Channel:
    """Erase its URL and secret. Its deliveries stay on record."""
    channel, now = _locked(actor, channel_id), timezone.now()
    db.change(channel, removed_at=now, is_enabled=False, sealed="")
    skipped = channel.deliveries.filter(status=Status.PENDING).update(
        status=Status.SKIPPED, cause=Cause.REMOVED, detail="", finished_at=now
    )
    _record("channel.removed", channel, actor, skipped=skipped)
    return channel


@db.atomic()
def send_test(*, actor: Caller, channel_id: UUID) -> Delivery:
    """Queue a test message. An e-mail goes to whoever asks for it."""
    channel = _locked(actor, channel_id)
    _require_enabled(channel)
    if channel.kind == Kind.EMAIL and not people.person(actor, actor.name).email:
        raise Invalid(_("The test goes to your own e-mail address. Set one under People first."))
    _record("channel.tested", channel, actor)
    return channel.deliveries.create(
        reason=Reason.TEST,
        recipient=actor.name if channel.kind == Kind.EMAIL else "",
        link=links.page("inbox") if settings.WISHUB_BASE_URL else "",
    )


@db.atomic()
def retry(*, actor: Caller, delivery_id: UUID) -> Delivery:
    """Make a failed or pending message due now."""
    delivery = db.find(db.locked(selectors.deliveries(actor)), pk=delivery_id)
    if delivery.status not in (Status.FAILED, Status.PENDING):
        raise Conflict(_("Only a failed or pending message can be retried."), code="not_retryable")
    _require_enabled(delivery.channel)
    db.change(delivery, status=Status.PENDING, due_at=timezone.now(), finished_at=None)
    data = {"channel": delivery.channel.name, "recipient": delivery.recipient}
    subject = ("notification", delivery.pk)
    audit.record("notification.retried", actor=actor, subject=subject, data=data)
    return delivery


def _locked(actor: Caller, channel_id: UUID) -> Channel:
    return db.find(db.locked(selectors.channels(actor)), pk=channel_id)


def _require_enabled(channel: Channel) -> None:
    if not channel.is_enabled:
        raise Conflict(_("This channel is switched off or removed."), code="channel_off")


def _check_url(kind: str, url: str) -> None:
    if kind == Kind.CHAT:
        chat.check(url)
    elif kind == Kind.WEBHOOK:
        webhook.check(url)
    elif url:
        raise Invalid(_("An e-mail channel takes no URL. Its server is WISHUB_SMTP_URL."))


def _check_group(name: str) -> None:
    # A misspelt group would silence the channel without a sign.
    if name and not Group.objects.filter(name=name).exists():
        raise Invalid(_("There is no group named %(name)s.") % {"name": name})


def _record(event: str, channel: Channel, actor: Caller, /, **data: Any) -> None:
    facts = {"name": channel.name} | data
    audit.record(event, actor=actor, subject=("channel", channel.pk), data=facts)
