"""Agent types. Registering an agent of a new type makes it; defining one says what it may do."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from apps.agents.models import Agent, AgentType
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid


@db.atomic()
def define(*, actor: Caller, type_id: str, **fields: Any) -> AgentType:
    actor.require(Role.OPERATOR)
    kind, is_new = AgentType.objects.get_or_create(pk=type_id, defaults=fields)
    if not is_new:
        message = _("There is already an agent type called %(id)s.") % {"id": type_id}
        raise Conflict(message, code="AG_TYPE_001")
    audit.record("pool.defined", actor=actor, subject=("pool", type_id), data=fields)
    return kind


@db.atomic()
def change(*, actor: Caller, type_id: str, **fields: Any) -> AgentType:
    actor.require(Role.OPERATOR)
    kind = db.find(db.locked(AgentType.objects.all()), pk=type_id)
    if fields:
        db.change(kind, **fields)
        for agent in Agent.objects.filter(type=type_id, is_active=True):
            check_fit(kind, agent.pk, agent.capabilities)
        audit.record("pool.changed", actor=actor, subject=("pool", type_id), data=fields)
    return kind


def admit(agent: Agent) -> None:
    kind, _is_new = AgentType.objects.get_or_create(pk=agent.type)
    check_fit(kind, agent.pk, agent.capabilities)


def check_fit(kind: AgentType, agent_id: str, capabilities: Sequence[str]) -> None:
    if kind.capabilities and (unfit := sorted(set(capabilities) - set(kind.capabilities))):
        message = _("%(agent)s has capabilities that the type %(type)s does not list: %(unfit)s.")
        facts = {"agent": agent_id, "type": kind.pk, "unfit": ", ".join(unfit[:10])}
        raise Invalid(message % facts, code="AGT_002")
