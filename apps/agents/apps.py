from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "apps.agents"
    label = "agents"

    def ready(self) -> None:
        from apps.agents import services
        from apps.agents.models import AgentKey
        from apps.core import access

        access.register_keys(AgentKey.PREFIX, services.agent_of)
