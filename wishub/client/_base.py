"""The parts of the public classes that never wait, and so are the same sync and async."""

import copy
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar, Unpack, cast, overload

from ._core import Core
from ._gated import gate
from ._link import Link
from ._records import CallOptions, Json, Message
from ._run import RunState, without_none

F = TypeVar("F", bound=Callable[..., Any])


class Hints(TypedDict, total=False):
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool


class ToolOptions(Hints, total=False):
    name: str
    description: str
    undo: Callable[..., dict[str, Any] | None]
    cost: Callable[..., float | None]
    estimated_cost: float | Callable[..., float]


HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


class BaseHub:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 120
    ) -> None:
        """``url`` and ``key`` default to ``WISHUB_URL`` and ``WISHUB_KEY``.

        Nothing connects until the first run or call. A hub that goes away after that is retried
        for ``retry_seconds``.
        """
        self._core = Core(Link(url, key, retry_seconds))

    @overload
    def tool(self, function: F, /, **options: Unpack[ToolOptions]) -> F: ...

    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...

    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Make a function ask the hub before each call.

        The schema comes from its type hints and the description from its docstring. A hint that
        is left out takes MCP's cautious default: destructive and open world.

        ``undo`` and ``cost`` get the function's result, then its arguments by name. ``undo``
        returns ``{"tool": ..., "arguments": ...}`` and ``cost`` dollars; either may return None.
        ``estimated_cost`` is what budgets reserve: dollars, or a function of the arguments.
        """
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            raise TypeError(f"tool() got an unexpected keyword argument {min(unknown)!r}")
        if function is None:
            return lambda function: self.tool(function, **options)

        from ._tool import Tool  # pydantic is slow to import, and the proxy does without it.

        hints = {HINTS[name]: value for name, value in options.items() if name in HINTS}
        tool = Tool(function, options.get("name"), options.get("description"), hints)
        tool.derive("undo", options.get("undo"))
        tool.derive("cost", options.get("cost"))
        tool.estimated_cost = options.get("estimated_cost")
        self._core.tools[tool.name] = tool
        self._core.definitions.add([tool.definition])
        return gate(self._core, tool)

    def definitions(self) -> list[dict[str, Any]]:
        """The MCP definitions of this agent's tools, as they are announced."""
        return copy.deepcopy(self._core.definitions.all())


class BaseRun:
    _core: Core
    _started: RunState | None = None

    @property
    def _state(self) -> RunState:
        if self._started is None:
            raise RuntimeError("The run has not started: use it in a `with` statement.")
        return self._started

    @property
    def run_id(self) -> str:
        return self._state.run_id

    @property
    def url(self) -> str:
        """The run's live view."""
        return self._state.url

    @property
    def status(self) -> str:
        """The status in the hub's latest reply."""
        return self._state.status

    def take_messages(self) -> list[Message]:
        """Feedback, edits and other notes that arrived since this was last called."""
        return self._state.take_messages()

    def bind(self, tool: F, /, **options: Unpack[CallOptions]) -> F:
        """The same tool, tied to this run in any thread, and called with these options."""
        core, gated = getattr(tool, "_wishub_gate", (None, None))
        if gated is None or core is not self._core:
            raise TypeError(f"{tool!r} is not a tool of this hub.")
        return cast(F, gate(self._core, gated, self._state, options))


class OwnRun(BaseRun):
    """A run that the agent starts, unlike a task's."""

    def __init__(self, core: Core, title: str, task_type: str | None, owner: str | None) -> None:
        self._core, self._title = core, title
        self._fields: Json = without_none(task_type=task_type, owner=owner)
