from typing import Any

from django.contrib import admin
from django.db.models import QuerySet

from apps.core.admin import ReadOnlyAdmin
from apps.notifications import services
from apps.notifications.models import Channel, Delivery


@admin.register(Channel)
class ChannelAdmin(ReadOnlyAdmin):
    list_display = ["name", "kind", "least_priority", "group", "is_enabled", "removed_at"]
    list_filter = ["kind", "is_enabled"]
    search_fields = ["name", "group"]
    exclude = ["sealed", "lease"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "channel", "recipient", "reason", "status", "attempts", "cause"]
    list_filter = ["status", "reason", "channel"]
    search_fields = ["recipient", "channel__name"]
    exclude = ["burst"]
    actions = ["retry"]

    @admin.action(description="Retry")
    def retry(self, request: Any, deliveries: QuerySet[Delivery]) -> None:
        self.apply(
            request, deliveries, lambda actor, row: services.retry(actor=actor, delivery_id=row.pk)
        )
