from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, json_display
from apps.scheduling.models import Task
from apps.scheduling.services import submitting


@admin.register(Task)
class TaskAdmin(ReadOnlyAdmin):
    list_display = ["task_id", "title", "agent_type", "status", "priority", "agent", "attempts"]
    list_filter = ["status", "priority", "agent_type"]
    search_fields = ["task_id", "title"]
    exclude = ["data", "result", "sealed_data", "sealed_result", "sealed_checkpoint", "handed_in"]
    readonly_fields = ["shown_data", "shown_result"]
    shown_data, shown_result = json_display("data"), json_display("result")
    actions = ["cancel", "retry"]

    def view_on_site(self, task: Task) -> str:
        return reverse("task", args=[task.task_id])

    @admin.action(description="Cancel")
    def cancel(self, request: Any, tasks: QuerySet[Task]) -> None:
        self.apply(request, tasks, lambda by, t: submitting.cancel(actor=by, task_id=t.task_id))

    @admin.action(description="Try again")
    def retry(self, request: Any, tasks: QuerySet[Task]) -> None:
        self.apply(request, tasks, lambda by, t: submitting.retry(actor=by, task_id=t.task_id))
