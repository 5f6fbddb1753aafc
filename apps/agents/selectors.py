from django.db.models import QuerySet

from apps.agents.models import Agent, AgentKey, Tool
from apps.core import db
from apps.core.access import Caller, Role


def agents(reader: Caller) -> QuerySet[Agent]:
    rows = Agent.objects.select_related("owner")
    if reader.is_agent:
        return rows.filter(pk=reader.name)
    reader.require(Role.VIEWER)
    return rows


def agent(reader: Caller, agent_id: str) -> Agent:
    return db.find(agents(reader), pk=agent_id)


def locked_agent(actor: Caller, agent_id: str) -> Agent:
    return db.find(db.locked(agents(actor)), pk=agent_id)


def tool(agent_id: str, name: str) -> Tool | None:
    return next(iter(Tool.objects.filter(agent_id=agent_id, name=name).order_by()), None)


def keys_of(reader: Caller, agent_id: str) -> QuerySet[AgentKey]:
    reader.require(Role.OPERATOR)
    return agent(reader, agent_id).keys.all()
