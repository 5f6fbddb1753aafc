"""A framework's tool, and one call's outcome, as the shared code sees them."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from .._caller import Caller
from .._records import Json


@dataclass(frozen=True)
class Outcome:
    value: Any
    """For the framework."""
    output: Any = None
    """For the hub, as is ``error``."""
    error: str | None = None

    @property
    def report(self) -> Json:
        return {"output": self.output} if self.error is None else {"error": self.error}


@dataclass(frozen=True, kw_only=True)
class FrameworkTool:
    name: str
    description: str
    schema: Json
    hints: Mapping[str, Any]
    function: object
    """The Python function behind it, if there is one. ``@hub.tool`` may gate that already."""
    call_by_hand: Callable[[Caller, Json], Awaitable[Outcome]]


class NotRun(Exception):
    """The call did not run and the agent goes on. The message is for the model."""


class Replayed(Exception):
    """An earlier attempt at the task made this call. ``output`` stands in for the tool's value."""

    def __init__(self, output: Any) -> None:
        super().__init__()
        self.output = output


class BadArguments(Exception):
    """The framework's validation refused arguments that a person wrote."""


def why_invalid(error: ValidationError) -> str:
    """One line, and without the values, which may be secrets."""
    problems = [(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]
    return "; ".join(f"{where or 'arguments'}: {what}" for where, what in problems) + "."


def as_json(arguments: Json) -> Json:
    """For arguments that code, and not the model, may have put Python objects into."""
    return dict(to_jsonable_python(arguments, fallback=repr))
