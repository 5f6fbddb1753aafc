from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.core.access import Caller, Role
from apps.notifications.models import Channel, Delivery, Status


def channels(reader: Caller) -> QuerySet[Channel]:
    reader.require(Role.ADMIN)
    return Channel.objects.filter(removed_at=None)


def deliveries(
    reader: Caller,
    *,
    status: str = "",
    channel_id: UUID | None = None,
    approval_id: UUID | None = None,
) -> QuerySet[Delivery]:
    """Newest first."""
    reader.require(Role.ADMIN)
    lookups = {"status": status, "channel_id": channel_id, "approval_id": approval_id}
    rows = Delivery.objects.select_related("channel", "approval")
    return rows.filter(**{name: value for name, value in lookups.items() if value})


def due() -> QuerySet[Delivery]:
    """Longest due first. A channel that is off holds its messages, and a removed one skips them."""
    is_served = Q(channel__is_enabled=True) | Q(channel__removed_at__isnull=False)
    rows = Delivery.objects.filter(is_served, status=Status.PENDING, due_at__lte=timezone.now())
    return rows.order_by("due_at", "created_at")


def still_asked(rows: QuerySet[Delivery]) -> QuerySet[Delivery]:
    """Those whose request is open, at the revision and stage that they announce."""
    return rows.filter(
        approval__status="pending",
        approval__revision=F("revision"),
        approval__stage=F("stage"),
    )


def channels_with_work() -> list[UUID]:
    unleased = due().filter(channel__leased_until__lte=timezone.now())
    return list(unleased.order_by().values_list("channel_id", flat=True).distinct())
