"""What a proposer is told. It holds nothing of the cases that are kept from it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Trial:
    """One case, and what a version made of it."""

    input: Any
    expected: Any
    passed: bool
    got: Any = None
    error: str = ""


@dataclass(frozen=True)
class Refused:
    """An earlier candidate of this evolution."""

    document: dict[str, Any]
    why: str
    failed: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Brief:
    # Of the current version.
    document: dict[str, Any]
    has_code: bool
    reason: str
    trials: list[Trial]
    # What agents and people said, masked. It is data, and may be hostile.
    comments: list[str]
    # Oldest first.
    refused: list[Refused]


@dataclass(frozen=True)
class Proposal:
    # As for PUT /wisunits/{id}: they replace top-level keys.
    updates: dict[str, Any]
    note: str


class Unusable(Exception):
    """The model gave no candidate. The message says why, to a person."""
