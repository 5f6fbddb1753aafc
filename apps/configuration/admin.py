from typing import Any

from django.contrib import admin

from apps.configuration import services
from apps.configuration.models import Override
from apps.core.admin import ReadOnlyAdmin


@admin.register(Override)
class OverrideAdmin(ReadOnlyAdmin):
    list_display = ["key", "domain", "text", "changed_by", "changed_at"]
    search_fields = ["key", "domain"]
    actions = ["reset"]

    @admin.action(description="Reset")
    def reset(self, request: Any, rows: Any) -> None:
        self.apply(
            request,
            rows,
            lambda actor, row: services.reset(actor=actor, key=row.key, domain=row.domain),
        )
