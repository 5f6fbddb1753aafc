"""Tools: an agent announces them, and a person verifies one exact definition of each."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import hooks, schemas, selectors
from apps.agents.models import Agent, Tool
from apps.agents.services import record
from apps.core import db, payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, Invalid, NotFound

MAX_TOOLS = 1000
_PINNED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")


def announce(*, actor: Caller, agent_id: str, definitions: Sequence[dict[str, Any]]) -> list[Tool]:
    """Add or update tools by name. A definition that changed needs verifying again."""
    actor.require(AGENT, Role.OPERATOR)
    _check(definitions)
    with db.atomic():
        agent = selectors.locked_agent(actor, agent_id)
        known = {tool.name: tool for tool in agent.tools.all()}
        if len(known.keys() | {definition["name"] for definition in definitions}) > MAX_TOOLS:
            raise Invalid(f"An agent may have {MAX_TOOLS} tools at most.", code="too_many_tools")
        tools = [known.get(d["name"]) or Tool(agent=agent, name=d["name"]) for d in definitions]
        changed = {
            tool.name: tool.fingerprint
            for tool, definition in zip(tools, definitions, strict=True)
            if _pin(tool, definition)
        }
        if changed:
            record("tools.announced", agent, actor, tools=changed)
            _tell_hooks(agent, actor)
    return tools


@db.atomic()
def verify(
    *,
    actor: Caller,
    agent_id: str,
    names: Sequence[str] | None = None,
    fingerprints: Mapping[str, str] | None = None,
    overrides: Mapping[str, Mapping[str, bool]] | None = None,
) -> list[Tool]:
    """Vouch for tools. With `fingerprints`, for exactly the definitions that the person saw."""
    actor.require(Role.OPERATOR)
    agent = selectors.locked_agent(actor, agent_id)
    known = {tool.name: tool for tool in agent.tools.all()}
    if names is None:
        names = list(known if fingerprints is None else fingerprints)
    overrides = overrides or {}
    if missing := sorted({*names, *overrides} - known.keys()):
        message = _("The agent has announced no tool called %(names)s.")
        raise NotFound(message % {"names": ", ".join(missing[:10])})
    if unlisted := sorted(overrides.keys() - set(names)):
        raise Invalid(f"overrides: {', '.join(unlisted[:10])} must be among the tools to verify.")
    tools = [known[name] for name in dict.fromkeys(names)]
    for tool in tools:
        if fingerprints is not None and fingerprints.get(tool.name) != tool.fingerprint:
            message = _("%(tool)s changed while you were reviewing it. Look at it again.")
            raise Conflict(message % {"tool": tool.name}, code="tool_changed")
    any_unverified = not all(tool.verified for tool in tools)
    mark_verified(agent, tools, actor, overrides)
    if any_unverified:
        _tell_hooks(agent, actor)
    return tools


def mark_verified(
    agent: Agent, tools: Sequence[Tool], actor: Caller, overrides: Mapping[str, Mapping[str, bool]]
) -> None:
    """The caller holds the agent's lock, and has made sure that the actor may verify."""
    verified = {}
    for tool in tools:
        corrected = dict(overrides.get(tool.name, tool.overrides))
        if not tool.verified or corrected != tool.overrides:
            db.change(
                tool,
                verified_by=actor.name,
                verified_at=timezone.now(),
                overrides=corrected,
                last_verified_definition=tool.definition,
            )
            verified[tool.name] = {"fingerprint": tool.fingerprint, "overrides": corrected}
    if verified:
        record("tools.verified", agent, actor, tools=verified)


@db.atomic()
def authorise(*, actor: Caller, agent_id: str, name: str, classes: Sequence[str]) -> Tool:
    """Name the classes of a destructive tool's calls that may run alone at `auto`."""
    actor.require(Role.ADMIN)
    agent = selectors.locked_agent(actor, agent_id)
    tool = db.find(agent.tools.all(), name=name)
    if not tool.verified:
        raise Conflict(_("Verify the tool first."), code="tool_unverified")
    db.change(tool, auto_classes=list(dict.fromkeys(classes)))
    record("tools.authorised", agent, actor, tool=name, classes=tool.auto_classes)
    return tool


def _pin(tool: Tool, definition: dict[str, Any]) -> bool:
    pinned = {key: definition[key] for key in _PINNED if definition.get(key) is not None}
    fingerprint = hashlib.sha256(payloads.canonical(pinned).encode()).hexdigest()
    if fingerprint == tool.fingerprint:
        return False
    if flaw := schemas.flaw_in(pinned.get("inputSchema", {})):
        raise Invalid(f"The inputSchema of {tool.name} is not a JSON Schema. {flaw}")
    tool.definition, tool.fingerprint, tool.announced_at = pinned, fingerprint, timezone.now()
    tool.verified_by, tool.verified_at, tool.overrides, tool.auto_classes = "", None, {}, []
    tool.save()
    return True


def _check(definitions: Sequence[dict[str, Any]]) -> None:
    kinds = {"description": str, "title": str, "inputSchema": dict, "annotations": dict}
    for index, definition in enumerate(definitions):
        name = definition.get("name")
        if not isinstance(name, str) or not 0 < len(name) <= 200 or name != name.strip():
            raise Invalid(f"tools.{index}.name: A tool needs a name of 1 to 200 characters.")
        for key, kind in kinds.items():
            if not isinstance(definition.get(key), kind | None):
                wanted = "text" if kind is str else "an object"
                raise Invalid(f"tools.{index}.{key}: It must be {wanted}.")
    for name, count in Counter(definition["name"] for definition in definitions).items():
        if count > 1:
            raise Invalid(f"tools: {name} is listed twice.")


def _tell_hooks(agent: Agent, actor: Caller) -> None:
    for hook in hooks.unverified_tools_changed:
        hook(agent, actor)
