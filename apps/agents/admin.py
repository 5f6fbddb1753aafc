from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.accounts.admin import KeyAdmin
from apps.agents import services
from apps.agents.models import Agent, AgentKey, AgentType, Tool
from apps.core.access import Caller
from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline, json_display


class ToolInline(ReadOnlyInline):
    model = Tool
    fields = ["name", "verified_by", "verified_at", "announced_at"]


@admin.register(Agent)
class AgentAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "type", "owner", "level", "observe", "is_active"]
    list_filter = ["level", "observe", "is_active", "type"]
    search_fields = ["id", "name", "owner__username"]
    inlines = [ToolInline]
    actions = ["deactivate", "activate"]

    def view_on_site(self, agent: Agent) -> str:
        return reverse("agent", args=[agent.pk])

    @admin.action(description="Deactivate and stop their runs")
    def deactivate(self, request: Any, agents: QuerySet[Agent]) -> None:
        self._set_active(request, agents, False)

    @admin.action(description="Activate")
    def activate(self, request: Any, agents: QuerySet[Agent]) -> None:
        self._set_active(request, agents, True)

    def _set_active(self, request: Any, agents: QuerySet[Agent], active: bool) -> None:
        self.apply(
            request,
            agents,
            lambda actor, agent: services.change(actor=actor, agent_id=agent.pk, is_active=active),
        )


@admin.register(Tool)
class ToolAdmin(ReadOnlyAdmin):
    list_display = ["name", "agent", "verified_by", "verified_at", "announced_at"]
    list_filter = [("verified_at", admin.EmptyFieldListFilter), "agent"]
    search_fields = ["name", "agent__id"]
    exclude = ["definition", "sealed_definition", "last_verified_definition"]
    readonly_fields = ["shown_definition"]
    shown_definition = json_display("definition")

    def view_on_site(self, tool: Tool) -> str:
        return reverse("agent-connect", args=[tool.agent_id])


@admin.register(AgentKey)
class AgentKeyAdmin(KeyAdmin):
    list_display = ["hint", "agent", "name", "scopes", "last_used_at", "expires_at", "revoked_at"]
    search_fields = ["hint", "name", "agent__id"]

    def rotate_one(self, actor: Caller, key: AgentKey) -> str:
        return services.rotate_key(actor=actor, agent_id=key.agent_id, key_id=key.pk)[1]

    def revoke_one(self, actor: Caller, key: AgentKey) -> None:
        services.revoke_key(actor=actor, agent_id=key.agent_id, key_id=key.pk)


@admin.register(AgentType)
class AgentTypeAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "capabilities", "created_at"]
    search_fields = ["id", "name"]
