from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "apps.approvals"
    label = "approvals"

    def ready(self) -> None:
        from apps.accounts.models import Group
        from apps.agents.models import AgentType
        from apps.approvals import decisions, permissions
        from apps.configuration import hooks as configuration
        from apps.core import sweeps

        configuration.domains["agent_type"] = lambda: AgentType.objects.values_list("pk", flat=True)
        configuration.names["escalation_group"] = lambda: [g.name for g in Group.objects.all()]
        sweeps.register(decisions.enforce_deadlines)
        permissions.register()
