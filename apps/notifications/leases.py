"""A channel has one sender at a time. If it dies, its lease lapses and another takes over."""

import uuid
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from apps.core import db
from apps.notifications.models import Channel

_LENGTH = timedelta(seconds=60)


@db.atomic()
def take(channel_id: UUID) -> UUID | None:
    lease, now = uuid.uuid4(), timezone.now()
    free = Channel.objects.filter(pk=channel_id, leased_until__lte=now)
    return lease if free.update(lease=lease, leased_until=now + _LENGTH) else None


@db.atomic()
def renew(lease: UUID) -> bool:
    return bool(Channel.objects.filter(lease=lease).update(leased_until=timezone.now() + _LENGTH))


@db.atomic()
def release(lease: UUID) -> None:
    Channel.objects.filter(lease=lease).update(lease=None, leased_until=timezone.now())
