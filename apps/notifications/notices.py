"""Messages about what waits for a person outside the inbox. A higher app says who that is."""

from collections.abc import Callable, Collection

from django.conf import settings

from apps.accounts.models import User
from apps.approvals.models import Priority
from apps.core import crypto
from apps.notifications import outbox
from apps.notifications.models import Delivery, Kind, Reason, Status

# Each takes a subject's id, and names the people whom it waits for: none once it is settled.
awaited: dict[str, Callable[[str], Collection[str]]] = {}


def announce(reason: Reason, subject_id: str, *, title: str, link: str) -> None:
    """In the subject's transaction. Whoever has yet to be told of it gets no second message."""
    if not (channels := outbox.channels_for(Priority.NORMAL, groups=())):
        return
    unsent = Delivery.objects.filter(status=Status.PENDING, reason=reason, subject_id=subject_id)
    covered = {person or channel for person, channel in unsent.values_list("recipient", "channel")}
    people = User.objects.filter(username__in=awaited[reason](subject_id), is_active=True)
    names = [person.username for person in people if person.email]
    for channel in channels:
        for recipient in names if channel.kind == Kind.EMAIL else [""]:
            if (recipient or channel.pk) in covered:
                continue
            covered.add(recipient or channel.pk)
            burst = crypto.digest([str(channel.pk), recipient, reason])
            channel.deliveries.create(
                reason=reason,
                subject_id=subject_id,
                title=title,
                recipient=recipient,
                link=link if settings.WISHUB_BASE_URL else "",
                burst="" if channel.kind == Kind.WEBHOOK else burst,
            )
