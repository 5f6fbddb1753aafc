from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline, json_display
from apps.evolution.models import Call, Candidate, Case, Correction, Evolution
from apps.evolution.services import cases, course


class CandidateInline(ReadOnlyInline):
    model = Candidate
    fields = ["version", "untested", "refusal", "created_at"]
    show_change_link = False


@admin.register(Evolution)
class EvolutionAdmin(ReadOnlyAdmin):
    list_display = ["id", "unit", "trigger", "status", "stage", "started_by", "created_at"]
    list_filter = ["status", "stage", "trigger"]
    list_select_related = ["unit"]
    search_fields = ["unit__id", "unit__name"]
    exclude = ["baseline"]
    inlines = [CandidateInline]
    actions = ["end"]

    def view_on_site(self, evolution: Evolution) -> str:
        return reverse("evolution", args=[evolution.pk])

    @admin.action(description="End, and withdraw what is rolling out")
    def end(self, request: Any, rows: QuerySet[Evolution]) -> None:
        self.apply(
            request, rows, lambda actor, row: course.cancel(actor=actor, evolution_id=row.pk)
        )


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin):
    list_display = ["id", "version", "source", "agent_id", "success", "score", "created_at"]
    list_filter = ["source", "success"]
    list_select_related = ["version"]
    search_fields = ["agent_id", "version__unit__id"]
    exclude = ["tally"]


@admin.register(Case)
class CaseAdmin(ReadOnlyAdmin):
    list_display = ["id", "unit", "author", "is_held_out", "is_removed", "created_at"]
    list_filter = ["is_held_out", "is_removed"]
    list_select_related = ["unit"]
    search_fields = ["unit__id", "unit__name", "author"]
    exclude = ["sealed", "input", "expected", "input_digest"]
    readonly_fields = ["shown_input", "shown_expected"]
    shown_input = json_display("input")
    shown_expected = json_display("expected")
    actions = ["remove"]

    @admin.action(description="Remove from their units")
    def remove(self, request: Any, rows: QuerySet[Case]) -> None:
        self.apply(
            request,
            rows,
            lambda actor, row: cases.remove(actor=actor, ref=row.unit_id, case_id=row.pk),
        )


@admin.register(Correction)
class CorrectionAdmin(ReadOnlyAdmin):
    list_display = ["id", "version", "action", "is_blamed", "case", "created_at"]
    list_filter = ["is_blamed"]
    list_select_related = ["version", "action", "case"]
    search_fields = ["version__unit__id", "version__unit__name"]
