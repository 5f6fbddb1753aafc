"""What the hub acknowledged, as its clients wrote it down."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Receipts:
    # The ids. Each task is to leave its id among the effects, and to have it as its result.
    tasks: list[str] = field(default_factory=list)
    # By id: the status that it ended in, and the effect that it was to have or not to have.
    actions: dict[str, tuple[str, str]] = field(default_factory=dict)
    # By approval id: its status.
    decisions: dict[str, str] = field(default_factory=dict)
    # By unit id and version: each file's SHA-256.
    units: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    # By id: its status and results.
    workflows: dict[str, tuple[str, Any]] = field(default_factory=dict)
    # By position: the hashes of audit entries, read before each fault.
    anchors: dict[int, str] = field(default_factory=dict)

    def counts(self) -> dict[str, int]:
        return {name: len(kept) for name, kept in vars(self).items()}

    def total(self) -> int:
        return sum(self.counts().values())
