"""A call as the gate scores it, and a reason for a point of its score."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from apps.agents.hints import Hints


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    # None for a tool that nobody has verified.
    hints: Hints | None = None
    workspaces: Sequence[str] = ()
    high_cost: Decimal = Decimal(5)
    # The arguments that the tool's schema names, if it names any.
    parameters: Collection[str] = ()
    # By argument: an `agents.arguments.Kind`.
    kinds: Mapping[str, str] = field(default_factory=dict)
    # Where relative paths start. Like the arguments, it says what the call is.
    cwd: str = ""
    # An earlier result in the run showed signs of prompt injection.
    flagged: bool = False
    # The rest is the agent's word, and can only raise the score.
    estimated_cost: Decimal | None = None
    confidence: float | None = None
    rationale: str = ""
    declared: Mapping[str, int] = field(default_factory=dict)
    resolved_paths: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reason:
    subject: str  # A dimension, or a trigger that has a cause of its own.
    points: int
    code: str
    facts: dict[str, Any] = field(default_factory=dict)
