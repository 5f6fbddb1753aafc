"""Announcing Claude Code's tools on its behalf."""

from contextlib import suppress

from apps.agents import selectors as agents
from apps.agents import tools
from apps.core.access import Caller
from apps.core.errors import Invalid
from apps.hooks import builtins


def announce_built_ins(actor: Caller) -> None:
    """This also brings earlier definitions up to date."""
    definitions = list(builtins.DEFINITIONS.values())
    tools.announce(actor=actor, agent_id=actor.name, definitions=definitions)


def introduce(actor: Caller, name: str) -> None:
    """Announce a tool that the hub has not met, with any built-in ones that it lacks."""
    if agents.tool(actor.name, name):
        return
    known = set(agents.agent(actor, actor.name).tools.values_list("name", flat=True))
    wanted = {name: builtins.stranger(name)} | builtins.DEFINITIONS
    missing = [definition for key, definition in wanted.items() if key not in known]
    # With no room for more tools, the call is still judged, as one to an unverified tool.
    with suppress(Invalid):
        tools.announce(actor=actor, agent_id=actor.name, definitions=missing)
