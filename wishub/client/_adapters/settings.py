"""What ``gate`` was told about an agent: its hub, and the hints for its tools."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from .._base import HINTS, BaseHub, Hints
from .._core import Core
from .._errors import HubError
from .._records import Json
from .._sync import Hub
from .._transport import log


class Settings:
    def __init__(self, hub: BaseHub | None, hints: Mapping[str, Hints] | None) -> None:
        if hub is not None and not isinstance(hub, BaseHub):
            raise TypeError(f"hub must be a Hub or an AsyncHub, not {type(hub).__name__}.")
        self._hub = hub
        self._hints: dict[str, Json] = {name: dict(each) for name, each in (hints or {}).items()}
        self._warned: set[str] = set()
        for name, each in self._hints.items():
            if unknown := each.keys() - HINTS.keys():
                raise TypeError(f"{name} has no hint {min(unknown)!r}: use {', '.join(HINTS)}.")

    def attach(self, agent: object) -> None:
        """On a class of the agent's own, which the copies that a framework makes of it share."""
        kind = type(agent)
        members = {"_wishub_settings": self, "__module__": kind.__module__}
        agent.__class__ = type(kind.__name__, (kind,), members)

    @staticmethod
    def of(agent: object) -> "Settings | None":
        return getattr(type(agent), "_wishub_settings", None)

    @property
    def own_core(self) -> Core | None:
        return self._hub._core if self._hub else None

    def annotations(self, tool: str, declared: Mapping[str, Any]) -> Json:
        """The hints in MCP's spelling, whichever the framework keeps them in."""
        found = {}
        for hint, wire in HINTS.items():
            for spelling in (wire, f"{hint}_hint", hint):
                if isinstance(declared.get(spelling), bool):
                    found[wire] = declared[spelling]
        return found | {HINTS[hint]: value for hint, value in self._hints.get(tool, {}).items()}

    def warn_of_hosted(self, tool: str) -> None:
        if tool not in self._warned:
            self._warned.add(tool)
            log.warning("%s runs at the model's provider, so the hub cannot gate it.", tool)


def default_core() -> Core:
    """That of the ``with hub.run(...)`` around us, or else the environment's."""
    match Core.with_enclosing_run():
        case []:
            return _hub_at(os.environ.get("WISHUB_URL"), os.environ.get("WISHUB_KEY"))._core
        case [core]:
            return core
        case _:
            raise HubError("Runs of several hubs are open here: give gate() the hub to use.")


@functools.cache
def _hub_at(url: str | None, key: str | None) -> Hub:
    """Shared, so that a server which builds an agent for each request keeps one connection."""
    return Hub(url, key)
