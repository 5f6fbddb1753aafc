from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, json_display
from apps.runs.models import Action, Halt, Load, Message, Question, Run
from apps.runs.services import control


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["title", "agent", "owner", "task_type", "status", "created_at"]
    list_filter = ["status", "created_at", "agent"]
    search_fields = ["title", "=agent__id", "=conversation"]
    exclude = ["output", "sealed_secrets", "lease"]
    readonly_fields = ["shown_output"]
    shown_output = json_display("output")
    actions = ["pause", "resume", "stop"]

    def view_on_site(self, run: Run) -> str:
        return reverse("run", args=[run.pk])

    @admin.action(description="Pause")
    def pause(self, request: Any, runs: QuerySet[Run]) -> None:
        self._command(request, runs, "pause")

    @admin.action(description="Resume")
    def resume(self, request: Any, runs: QuerySet[Run]) -> None:
        self._command(request, runs, "resume")

    @admin.action(description="Stop")
    def stop(self, request: Any, runs: QuerySet[Run]) -> None:
        self._command(request, runs, "stop")

    def _command(self, request: Any, runs: QuerySet[Run], command: str) -> None:
        self.apply(
            request,
            runs,
            lambda actor, run: control.command(actor=actor, run_id=run.pk, command=command),
        )


@admin.register(Action)
class ActionAdmin(ReadOnlyAdmin):
    list_display = ["tool", "agent", "run", "status", "score", "decided_by", "created_at"]
    list_filter = ["status", "created_at", "agent"]
    search_fields = ["=tool", "=key", "=decided_by"]
    ordering = ["-created_at"]
    fields = [
        ("tool", "key", "call_class"),
        ("agent", "run", "approval"),
        ("status", "decided_by", "called_by"),
        ("created_at", "started_at", "finished_at"),
        ("estimated_cost", "cost"),
        "basis",
        "comment",
        "shown_arguments",
        "shown_risk",
        "shown_output",
        "error",
    ]
    shown_arguments = json_display("arguments")
    shown_risk = json_display("risk")
    shown_output = json_display("output")

    @admin.display(description="risk")
    def score(self, action: Action) -> int:
        return int(action.risk["score"])

    def view_on_site(self, action: Action) -> str:
        return reverse("action", args=[action.pk])


@admin.register(Halt)
class HaltAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "thrown_by", "reason", "created_at"]


@admin.register(Load)
class LoadAdmin(ReadOnlyAdmin):
    list_display = ["unit", "version", "run", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["=unit__id", "=unit__name"]
    ordering = ["-id"]


@admin.register(Question)
class QuestionAdmin(ReadOnlyAdmin):
    list_display = ["text", "run"]
    search_fields = ["text"]


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["kind", "run", "author", "created_at", "acknowledged_at"]
    list_filter = ["kind"]
    exclude = ["content", "sealed_content"]
    readonly_fields = ["shown_content"]
    shown_content = json_display("content")
