from typing import Any

from django.db.models import QuerySet

from apps.agents.models import Agent, AgentKey, Tool
from apps.configuration import in_force
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.rows import Lookup, Question

_AGENT = Lookup(Agent, "id = %s")
_TOOL = Lookup(Tool, "agent_id = %s AND name = %s")
# An agent's type never changes, and the gate has read the agent before it needs a setting.
_types: dict[str, str] = {}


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
    return _TOOL.first(agent_id, name)


def by_id(agent_id: str, *, held: bool = False) -> Agent:
    """For an id that a stored row holds, on behalf of no reader. See `Lookup.hold` for `held`."""
    found = (_AGENT.hold if held else _AGENT.all)(agent_id)[0]
    _types[agent_id] = found.type
    return found


def type_of(agent_id: str) -> str:
    return _types.get(agent_id) or by_id(agent_id).type


def asking_about(agent_id: str, tool_name: str) -> list[Question]:
    return [(_AGENT, agent_id), (_TOOL, agent_id, tool_name)]


def setting_for(agent_id: str | None, key: str) -> Any:
    """A policy setting as it holds for this agent's type."""
    if not agent_id:
        return in_force.value(key)
    return in_force.value(key, lambda: type_of(agent_id))


def keys_of(reader: Caller, agent_id: str) -> QuerySet[AgentKey]:
    reader.require(Role.OPERATOR)
    return agent(reader, agent_id).keys.all()
