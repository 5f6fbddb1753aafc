"""The plain data that the client hands to an agent."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
Priority = Literal["urgent", "high", "normal", "low"]


class CallOptions(TypedDict, total=False):
    """What an agent may say about one call, beside its arguments."""

    key: str
    confidence: float
    rationale: str
    estimated_cost: float
    priority: Priority
    timeout_seconds: int
    risk: dict[str, int]
    cwd: str


@dataclass(frozen=True, kw_only=True)
class Action:
    """A call that the hub said yes to. Run it only if ``execute`` is true."""

    action_id: str
    tool: str
    arguments: Json
    """The arguments to run with: a person may have edited them."""
    edited: bool
    execute: bool
    """False when this key, or an earlier attempt, has made the call; ``output`` is its result."""
    output: Any = None
    _claim: str = field(repr=False)
    _only_reads: bool = field(default=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Message:
    """Something a person told the agent. ``str(message)`` is ready to show to a model."""

    kind: str
    """``feedback``, ``edit``, ``comment``, ``hand_back``, ``plan`` or ``backtrack``, so far."""
    text: str
    author: str | None = None
    data: Json = field(default_factory=dict)

    def __str__(self) -> str:
        who = self.author or "A person"
        said = f" They said: {self.text}" if self.text else ""
        match self.kind:
            case "edit":
                return (
                    f"{who} edited the call to {self.data['tool']} before approving it. It ran "
                    f"with {_brief(self.data['arguments'])} instead. Do not repeat the original "
                    f"call.{said}"
                )
            case "comment":
                return f"{who} approved the call to {self.data['tool']}.{said}"
            case "hand_back":
                calls = self.data.get("calls")
                done = f" Calls made by hand meanwhile: {_brief(calls)}." if calls else ""
                return f"{who} took over and has handed control back.{done}{said}"
            case "plan":
                return f"{who} confirmed this plan: {_brief(self.data['steps'])}.{said}"
            case "backtrack":
                undoing, lasting = (
                    _brief([f"{call['tool']} {call['summary']}" for call in self.data[name]])
                    for name in ("undoing", "cannot_undo")
                )
                return (
                    f"A test failed, so go back to the checkpoint "
                    f"{_brief(self.data['checkpoint']['text'])}. Calls sent to be undone: "
                    f"{undoing}. Calls that cannot be undone: {lasting}."
                )
            case _:
                return f"{who} says: {self.text}"


def _brief(value: Any, limit: int = 8000) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= limit else f"{text[:limit]}… (cut)"
