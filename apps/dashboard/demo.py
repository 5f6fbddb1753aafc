"""The place where `wishub demo` plugs in its agent. An ordinary hub leaves it empty."""

from pathlib import Path
from typing import Protocol


class Demo(Protocol):
    folder: Path

    def start(self) -> None: ...


current: Demo | None = None
