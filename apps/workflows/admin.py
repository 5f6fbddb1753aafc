from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline, json_display
from apps.workflows.models import Blackboard, Step, Workflow
from apps.workflows.services import submitting


class StepInline(ReadOnlyInline):
    model = Step
    fields = ["step_id", "status", "task", "execution", "checkpoint", "checkpoint_hash", "error"]


class BlackboardInline(ReadOnlyInline):
    model = Blackboard
    fields = ["version", "expires_at"]


@admin.register(Workflow)
class WorkflowAdmin(ReadOnlyAdmin):
    list_display = ["workflow_id", "name", "status", "mode", "owner", "created_at"]
    list_filter = ["status", "mode"]
    search_fields = ["workflow_id", "name"]
    exclude = ["definition", "sealed_definition"]
    readonly_fields = ["shown_definition"]
    shown_definition = json_display("definition")
    inlines = [StepInline, BlackboardInline]
    actions = ["cancel", "resume"]

    def view_on_site(self, workflow: Workflow) -> str:
        return reverse("workflow", args=[workflow.workflow_id])

    @admin.action(description="Cancel")
    def cancel(self, request: Any, rows: QuerySet[Workflow]) -> None:
        self.apply(
            request, rows, lambda by, w: submitting.cancel(actor=by, workflow_id=w.workflow_id)
        )

    @admin.action(description="Resume")
    def resume(self, request: Any, rows: QuerySet[Workflow]) -> None:
        self.apply(
            request, rows, lambda by, w: submitting.resume(actor=by, workflow_id=w.workflow_id)
        )
