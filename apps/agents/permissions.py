"""Agents in "may X do Y", as those who act and as what is acted on."""

from apps.accounts import permissions
from apps.agents import selectors
from apps.agents.models import Agent
from apps.core.access import Caller


def register() -> None:
    permissions.register_subjects("agent", _subject)
    permissions.register("agent", "read", "agents.get", selectors.agent)
    permissions.register("agent", "write", "agents.change", selectors.agent)
    permissions.register("agent", "admin", "trust.set_level", selectors.agent)


def _subject(agent_id: str) -> permissions.Subject | None:
    if (agent := Agent.objects.filter(pk=agent_id).first()) is None:
        return None
    return permissions.Subject(Caller("agent", agent.pk), agent.is_active, agent.keys.all())
