from typing import Any

from django.contrib import admin
from django.db.models import QuerySet

from apps.core.admin import ReadOnlyAdmin
from apps.runner import services
from apps.runner.models import Checkpoint, McpServer


@admin.register(McpServer)
class McpServerAdmin(ReadOnlyAdmin):
    list_display = ["name", "transport", "address", "status", "checked_at"]
    list_filter = ["status", "transport"]
    search_fields = ["name"]
    exclude = ["sealed", "revision"]
    actions = ["refresh"]

    @admin.action(description="Read its tools again")
    def refresh(self, request: Any, rows: QuerySet[McpServer]) -> None:
        self.apply(request, rows, lambda actor, row: services.refresh(actor=actor, name=row.pk))


@admin.register(Checkpoint)
class CheckpointAdmin(ReadOnlyAdmin):
    list_display = ["run", "status", "steps", "updated_at"]
    list_filter = ["status"]
    search_fields = ["run__task_id", "run__title"]
    exclude = ["sealed", "lease", "turn"]
