"""What goes to a chat model and comes back."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from apps.inference.errors import ModelError

# As the chat protocol has it: `role`, `content`, and `tool_calls` or `tool_call_id`.
Message = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass
class Usage:
    """Of every request that a reply took, including those that had to be repeated."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: Decimal = Decimal(0)


@dataclass(frozen=True)
class Reply:
    # Beside calls, it is the model's reason for them.
    text: str
    calls: list[Call] = field(default_factory=list)
    # The JSON, if a schema was given.
    value: Any = None
    usage: Usage = field(default_factory=Usage)


class ChatError(ModelError):
    """The message may quote the server's complaint, masked. `usage` is what the tries cost."""

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage or Usage()


class Malformed(Exception):
    """The message completes "The reply…", and is also shown to the model."""
