from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Hints:
    """A tool's annotations. The defaults are MCP's, and assume the worst."""

    read_only: bool = False
    destructive: bool = True
    open_world: bool = True

    @classmethod
    def read(cls, annotations: Mapping[str, Any]) -> Self:
        read_only = annotations.get("readOnlyHint") is True
        return cls(
            read_only=read_only,
            # Readers often leave destructiveHint out, so it counts only for the others.
            destructive=not read_only and annotations.get("destructiveHint") is not False,
            open_world=annotations.get("openWorldHint") is not False,
        )
