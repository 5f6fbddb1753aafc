from django.contrib import admin
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, json_display
from apps.executions.models import Execution


@admin.register(Execution)
class ExecutionAdmin(ReadOnlyAdmin):
    list_display = ["id", "unit", "status", "sandbox", "actor", "milliseconds", "created_at"]
    list_filter = ["status", "sandbox", "egress"]
    list_select_related = ["unit"]
    search_fields = ["unit__id", "unit__name", "actor"]
    exclude = ["sealed_given", "sealed_result", "inputs", "outputs", "requests"]
    readonly_fields = ["shown_inputs", "shown_outputs", "shown_requests"]
    shown_inputs = json_display("inputs")
    shown_outputs = json_display("outputs")
    shown_requests = json_display("requests")

    def view_on_site(self, execution: Execution) -> str:
        return reverse("execution", args=[execution.pk])
