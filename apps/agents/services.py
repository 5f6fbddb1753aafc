"""Agents: registering and changing them, and their keys."""

import re
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps import safety
from apps.accounts import keys
from apps.accounts import selectors as people
from apps.agents import hooks, selectors, types
from apps.agents.models import Agent, AgentKey
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.core.rows import Lookup

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
# These decide what runs unasked for every call of the agent.
_ADMIN_ONLY = {"level", "observe"}
_KEY = Lookup(AgentKey, "digest = %s AND (SELECT is_active FROM agents_agent WHERE id = agent_id)")


def register(*, actor: Caller, agent_id: str, owner: str = "", **fields: Any) -> tuple[Agent, str]:
    """The agent and its first key."""
    actor.require(Role.OPERATOR)
    # /agents/register is a route, so no agent can have that id.
    if not _ID.fullmatch(agent_id) or agent_id == "register":
        raise Invalid(_("An agent's id has up to 100 ASCII letters, digits and . - _."))
    if owner not in ("", actor.name):
        actor.require(Role.ADMIN)
    agent = Agent(id=agent_id, owner=people.person(actor, owner or actor.name))
    changes = _apply(agent, fields, actor)
    try:
        with db.atomic():
            types.admit(agent)
            agent.save(force_insert=True)
            record("agent.registered", agent, actor, **changes)
            return agent, issue_key(actor=actor, agent_id=agent_id)[1]
    except IntegrityError:
        message = _("There is already an agent with the id %(id)s.") % {"id": agent_id}
        raise Conflict(message, code="agent_exists") from None


@db.atomic()
def change(*, actor: Caller, agent_id: str, **fields: Any) -> Agent:
    actor.require(Role.OPERATOR)
    agent = selectors.locked_agent(actor, agent_id)
    if changes := _apply(agent, fields, actor):
        if "capabilities" in changes:
            types.admit(agent)
        agent.save(update_fields=list(changes))
        record("agent.changed", agent, actor, **changes)
    if "level" in changes:
        for hook in hooks.level_set:
            hook(agent, actor)
    if changes.get("is_active") is False:
        for hook in hooks.deactivated:
            hook(agent, actor)
    return agent


def issue_key(*, actor: Caller, agent_id: str, **options: Any) -> tuple[AgentKey, str]:
    actor.require(Role.OPERATOR)
    return keys.issue(AgentKey, actor=actor, agent=selectors.agent(actor, agent_id), **options)


def rotate_key(*, actor: Caller, agent_id: str, **options: Any) -> tuple[AgentKey, str]:
    own = selectors.keys_of(actor, agent_id)
    return keys.rotate(own, actor=actor, agent=selectors.agent(actor, agent_id), **options)


def revoke_key(*, actor: Caller, agent_id: str, key_id: UUID) -> AgentKey:
    return keys.revoke(selectors.keys_of(actor, agent_id), actor=actor, key_id=key_id)


def agent_of(key_digest: str) -> Caller | None:
    key = keys.find_valid(_KEY, key_digest)
    return keys.using(key, Caller("agent", key.agent_id)) if key else None


def record(kind: str, agent: Agent, actor: Caller, /, **data: Any) -> None:
    audit.record(kind, actor=actor, subject=("agent", agent.pk), agent_id=agent.pk, data=data)


def _apply(agent: Agent, fields: dict[str, Any], actor: Caller) -> dict[str, Any]:
    if "workspaces" in fields:
        fields = fields | {"workspaces": _checked_workspaces(fields["workspaces"])}
    changes = {name: value for name, value in fields.items() if getattr(agent, name) != value}
    if _ADMIN_ONLY & changes.keys():
        actor.require(Role.ADMIN)
    for name, value in changes.items():
        setattr(agent, name, value)
    return changes


def _checked_workspaces(folders: Sequence[str]) -> list[str]:
    normalised = [safety.normalise_path(folder) for folder in folders]
    for given, folder in zip(folders, normalised, strict=True):
        if not safety.is_absolute(folder) or folder.rstrip("/") == "" or folder.endswith(":/"):
            message = _(
                "A workspace is the full path of a folder below the root, unlike “%(path)s”."
            )
            raise Invalid(message % {"path": given})
    return list(dict.fromkeys(normalised))
