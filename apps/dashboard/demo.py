"""Where `wishub demo` plugs in its agents and its guide. An ordinary hub leaves it empty."""

from typing import Protocol

from apps.core.access import Caller


class Demo(Protocol):
    def guide(self) -> object:
        """What `demo/_guide.html` shows."""

    def start(self, scene: str, person: Caller) -> str:
        """Gives the address of the page where the scene can be watched."""


current: Demo | None = None
