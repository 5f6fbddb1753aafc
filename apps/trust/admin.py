from django.contrib import admin
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline
from apps.trust.models import LevelChange, Outcome, Standing


class ChangeInline(ReadOnlyInline):
    model = LevelChange
    fields = ["created_at", "before", "after", "reason"]
    readonly_fields = ["reason"]


@admin.register(Standing)
class StandingAdmin(ReadOnlyAdmin):
    list_display = ["agent", "owner", "task_type", "level", "finished_runs", "active_at"]
    list_filter = ["level", "task_type"]
    search_fields = ["agent__id", "owner__username"]
    inlines = [ChangeInline]

    def view_on_site(self, standing: Standing) -> str:
        return f"{reverse('agent', args=[standing.agent_id])}?standing={standing.pk}"


@admin.register(Outcome)
class OutcomeAdmin(ReadOnlyAdmin):
    list_display = ["title", "standing", "succeeded", "rating", "run_quality", "finished_at"]
    list_filter = ["succeeded", "rating"]
    search_fields = ["title", "=standing__agent__id", "=reviewed_by"]

    def view_on_site(self, outcome: Outcome) -> str:
        return reverse("run", args=[outcome.pk])
