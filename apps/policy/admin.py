from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin
from apps.policy import grants, rules
from apps.policy.models import Grant, Rule


@admin.register(Rule)
class RuleAdmin(ReadOnlyAdmin):
    list_display = ["name", "effect", "tool", "agent_id", "task_type", "enabled", "changed_by"]
    list_filter = ["effect", "enabled"]
    search_fields = ["name", "tool", "agent_id", "condition"]
    actions = ["enable", "disable"]

    def view_on_site(self, rule: Rule) -> str:
        return reverse("rule", args=[rule.pk])

    @admin.action(description="Enable")
    def enable(self, request: Any, chosen: QuerySet[Rule]) -> None:
        self.apply(request, chosen, lambda a, r: rules.change(actor=a, rule_id=r.pk, enabled=True))

    @admin.action(description="Disable")
    def disable(self, request: Any, chosen: QuerySet[Rule]) -> None:
        self.apply(request, chosen, lambda a, r: rules.change(actor=a, rule_id=r.pk, enabled=False))


@admin.register(Grant)
class GrantAdmin(ReadOnlyAdmin):
    list_display = ["tool", "agent", "call_class", "max_risk", "granted_by", "expires_at"]
    list_filter = ["agent"]
    search_fields = ["tool", "call_class", "=granted_by"]
    actions = ["revoke"]

    @admin.action(description="Revoke")
    def revoke(self, request: Any, chosen: QuerySet[Grant]) -> None:
        self.apply(request, chosen, lambda actor, g: grants.revoke(actor=actor, grant_id=g.pk))
