from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "apps.agents"
    label = "agents"

    def ready(self) -> None:
        from apps.accounts import keys
        from apps.agents import permissions, services
        from apps.agents.models import AgentKey

        keys.register(AgentKey.PREFIX, services.agent_of)
        permissions.register()
