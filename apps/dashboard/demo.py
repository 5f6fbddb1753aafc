"""The place where `wishub demo` plugs in its agent. An ordinary hub leaves it empty."""

from typing import Protocol


class Demo(Protocol):
    def start(self, scene: str) -> None: ...


current: Demo | None = None
