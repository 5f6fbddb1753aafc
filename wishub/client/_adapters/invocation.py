"""One invocation of a framework's agent, and the hub run that it opens or joins."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

from .._caller import Caller
from .._core import Core
from .._errors import HubError
from .._records import Json
from .._run import ERRAND_SECONDS, RunState
from .narration import Narration
from .settings import Settings, default_core
from .tools import BadArguments, FrameworkTool

_current: ContextVar["Invocation | None"] = ContextVar("wishub_invocation", default=None)


def current() -> "Invocation | None":
    return _current.get()


def settings_for(agent: object) -> Settings | None:
    """An agent that a gated one reaches is gated like it, unless it has settings of its own."""
    outer = current()
    return Settings.of(agent) or (outer.settings if outer else None)


@contextlib.asynccontextmanager
async def invoke(settings: Settings, caller: Caller, prompt: str) -> AsyncIterator["Invocation"]:
    invocation = await Invocation.start(settings, caller, prompt)
    try:
        yield invocation
    except BaseException as raised:
        await invocation.end(caller, raised)
        raise
    await invocation.end(caller, None)


class Invocation:
    def __init__(self, settings: Settings, core: Core, run: RunState, *, owns_run: bool) -> None:
        self.settings, self.core, self.run = settings, core, run
        self.narration = Narration(run)
        self.output: Any = None
        # A failure that the framework keeps for later instead of raising it.
        self.failure: BaseException | None = None
        self._owns_run = owns_run
        self._fatal: HubError | None = None
        self._lent: Json = {}

    @classmethod
    async def start(cls, settings: Settings, caller: Caller, prompt: str) -> "Invocation":
        outer = current()
        core = settings.own_core or (outer.core if outer else default_core())
        if run := core.enclosing_run() or _run_of_same_agent(core):
            return cls(settings, core, run, owns_run=False)
        run = await core.start(caller, " ".join(prompt.split()) or "Agent", {})
        return cls(settings, core, run, owns_run=True)

    async def end(self, caller: Caller, raised: BaseException | None) -> None:
        """Raises the hub's own error where the framework has wrapped or swallowed it."""
        fatal = self._fatal if raised is None or isinstance(raised, Exception) else None
        try:
            await self.narration.catch_up(caller)
        finally:
            await self._leave(caller, fatal or raised or self.failure)
        if fatal and fatal is not raised:
            raise fatal from None

    async def _leave(self, caller: Caller, raised: BaseException | None) -> None:
        try:
            if not self._owns_run:
                return
            if isinstance(raised, GeneratorExit) and not self.run.ended:
                # Whoever stops reading a stream has what they came for.
                await caller.wait(self.run.finish_in_background(ok=True), ERRAND_SECONDS)
            await self.core.leave(caller, self.run, raised, self.output)
        finally:
            for name, lent in self._lent.items():
                if self.run.framework_tools.get(name) is lent:
                    del self.run.framework_tools[name]

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Never across a ``yield`` to the user, whose other invocations would join this one."""
        token = _current.set(self)
        try:
            with self.core.within(self.run):
                yield
        finally:
            _current.reset(token)

    def abort(self, error: HubError) -> None:
        self._fatal = self._fatal or error

    def check(self) -> None:
        """Before each model request: this is what ends the loop of a stopped agent."""
        if self._fatal:
            raise self._fatal
        try:
            self.run.raise_if_ended()
        except HubError as error:
            self.abort(error)
            raise

    async def announce(self, caller: Caller, tools: Iterable[FrameworkTool]) -> None:
        for tool in tools:
            self.add(tool)
        try:
            await self.core.announce(caller)
        except HubError as error:
            self.abort(error)
            raise

    def add(self, tool: FrameworkTool) -> Core | None:
        """Make a tool known. Returns the core of the ``@hub.tool`` that gates it, if one does."""
        core: Core | None
        decorated: Any
        core, decorated = getattr(tool.function, "_wishub_gate", (None, None))
        if core is None:
            definition: Json = {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.schema,
            }
            if annotations := self.settings.annotations(tool.name, tool.hints):
                definition["annotations"] = annotations
            self.core.definitions.add([definition])
            lent = partial(self._call_by_hand, tool)
            if self.run.framework_tools.setdefault(tool.name, lent) is lent:
                self._lent[tool.name] = lent
        elif core.link.is_same_agent(self.core.link):
            self.core.tools[decorated.name] = decorated
            self.core.definitions.add([decorated.definition])
        return core

    async def _call_by_hand(self, tool: FrameworkTool, caller: Caller, arguments: Json) -> Json:
        with self.active():
            try:
                return (await tool.call_by_hand(caller, arguments)).report
            except BadArguments as error:
                return {"error": f"The arguments do not fit {tool.name}: {error}"}


def _run_of_same_agent(core: Core) -> RunState | None:
    """Two ``Hub`` objects with one address and key are one agent."""
    for other in Core.with_enclosing_run():
        if other.link.is_same_agent(core.link):
            return other.enclosing_run()
    return None
