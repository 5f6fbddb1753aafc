"""Tools: an agent announces them, and a person verifies one exact definition of each."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import arguments, hooks, schemas, selectors
from apps.agents.models import Agent, Tool
from apps.agents.services import record
from apps.core import db, payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, Invalid, NotFound
from apps.safety import storage

MAX_TOOLS = 1000
_PINNED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
_WORST = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}


def announce(*, actor: Caller, agent_id: str, definitions: Sequence[dict[str, Any]]) -> list[Tool]:
    """Add or update tools by name. A definition that changed needs verifying again."""
    actor.require(AGENT, Role.OPERATOR)
    _check(definitions)
    # Checking and masking can be slow, so they come before the transaction.
    current = set(selectors.agent(actor, agent_id).tools.values_list("fingerprint", flat=True))
    pins = [_Pin(definition) for definition in definitions]
    for pin in pins:
        if pin.fingerprint not in current:
            pin.prepare()
    with db.atomic():
        agent = selectors.locked_agent(actor, agent_id)
        known = {tool.name: tool for tool in agent.tools.all()}
        if len(known.keys() | {definition["name"] for definition in definitions}) > MAX_TOOLS:
            raise Invalid(f"An agent may have {MAX_TOOLS} tools at most.", code="too_many_tools")
        tools = [known.get(d["name"]) or Tool(agent=agent, name=d["name"]) for d in definitions]
        changed = {
            tool.name: tool.fingerprint
            for tool, pin in zip(tools, pins, strict=True)
            if pin.apply(tool)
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
    argument_kinds: Mapping[str, Mapping[str, str]] | None = None,
) -> list[Tool]:
    """Vouch for tools. With `fingerprints`, for exactly the definitions that the person saw."""
    actor.require(Role.OPERATOR)
    agent = selectors.locked_agent(actor, agent_id)
    known = {tool.name: tool for tool in agent.tools.all()}
    if names is None:
        names = list(known if fingerprints is None else fingerprints)
    overrides, argument_kinds = overrides or {}, argument_kinds or {}
    if missing := sorted({*names, *overrides, *argument_kinds} - known.keys()):
        message = _("The agent has announced no tool called %(names)s.")
        raise NotFound(message % {"names": ", ".join(missing[:10])})
    for field, corrected in ("overrides", overrides), ("argument_kinds", argument_kinds):
        if unlisted := ", ".join(sorted(corrected.keys() - set(names))[:10]):
            raise Invalid(f"{field}: {unlisted} must be among the tools to verify.")
    tools = [known[name] for name in dict.fromkeys(names)]
    for tool in tools:
        if fingerprints is not None and fingerprints.get(tool.name) != tool.fingerprint:
            message = _("%(tool)s changed while you were reviewing it. Look at it again.")
            raise Conflict(message % {"tool": tool.name}, code="tool_changed")
    for name, kinds in argument_kinds.items():
        _set_kinds(agent, known[name], kinds, actor)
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
def unverify(*, actor: Caller, agent_id: str, names: Sequence[str]) -> list[Tool]:
    """Take a verification back, so that the tool's calls ask again."""
    actor.require(Role.OPERATOR)
    agent = selectors.locked_agent(actor, agent_id)
    tools = [db.find(agent.tools.all(), name=name) for name in dict.fromkeys(names)]
    if verified := [tool for tool in tools if tool.verified]:
        for tool in verified:
            db.change(tool, last_verified_definition=None, **_distrust(tool))
        record("tools.unverified", agent, actor, tools=[tool.name for tool in verified])
        _tell_hooks(agent, actor)
    return tools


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


class _Pin:
    def __init__(self, definition: dict[str, Any]) -> None:
        self._pinned = {key: definition[key] for key in _PINNED if definition.get(key) is not None}
        self._kept: storage.Kept | None = None
        self.fingerprint = hashlib.sha256(payloads.canonical(self._pinned).encode()).hexdigest()

    def prepare(self) -> storage.Kept:
        if self._kept is None:
            if flaw := schemas.flaw_in(self._pinned.get("inputSchema", {})):
                name = self._pinned["name"]
                raise Invalid(f"The inputSchema of {name} cannot be used. {flaw}")
            self._kept = storage.protect(self._pinned, context="tool")
        return self._kept

    def apply(self, tool: Tool) -> bool:
        """Give the tool this definition, and say whether that changed it."""
        if self.fingerprint == tool.fingerprint:
            return False
        kept = self.prepare()
        tool.definition, tool.sealed_definition = kept.shown, kept.sealed
        tool.fingerprint, tool.announced_at = self.fingerprint, timezone.now()
        for name, value in _distrust(tool).items():
            setattr(tool, name, value)
        tool.save()
        return True


def _set_kinds(agent: Agent, tool: Tool, kinds: Mapping[str, str], actor: Caller) -> None:
    declared = arguments.declared(tool.definition)
    if declared and (unknown := sorted(kinds.keys() - declared.keys())):
        raise Invalid(f"argument_kinds: {tool.name} has no argument {unknown[0][:200]}.")
    if kinds != tool.argument_kinds:
        db.change(tool, argument_kinds=dict(kinds))
        record("tools.arguments_described", agent, actor, tool=tool.name, kinds=dict(kinds))


def _distrust(tool: Tool) -> dict[str, Any]:
    # A person's doubts stay, or changing a definition would be a way to be rid of them.
    doubts = {hint: value for hint, value in tool.overrides.items() if value == _WORST[hint]}
    return {"verified_by": "", "verified_at": None, "overrides": doubts, "auto_classes": []}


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
