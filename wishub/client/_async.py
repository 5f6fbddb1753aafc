"""The client for asyncio."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

from . import _units as units
from ._base import BaseHub, BaseRun
from ._caller import AWAITING
from ._records import Action, CallOptions, Priority
from ._units import Draft, Filters, Unit


class AsyncHub(BaseHub):
    """One agent's connection to a hub. Tasks, threads and event loops may share it."""

    def run(
        self, title: str, *, task_type: str | None = None, owner: str | None = None
    ) -> "AsyncRun":
        """A run, to use in an ``async with`` statement. It fails if the block raises."""
        return AsyncRun(self._core, title, task_type, owner)

    async def announce(self, definitions: Iterable[dict[str, Any]] = ()) -> None:
        """Announce the decorated tools now, and any further MCP tool definitions."""
        self._core.definitions.add(definitions)
        await self._core.announce(AWAITING)

    async def serve_undos(self) -> int:
        """Run the undo calls that wait in this agent's ended runs, and return how many ran."""
        return await self._core.serve_undos(AWAITING)

    async def search_units(self, query: str, **filters: Unpack[Filters]) -> list[dict[str, Any]]:
        """The published units that match, best first. Each has ``id``, ``name`` and ``score``."""
        return await units.search(AWAITING, self._core.link, query, filters)

    async def load_unit(self, ref: str, *, version: str | None = None) -> Unit:
        """A unit by id, name or ``namespace:name``. Within a run, this is ``run.load_unit``."""
        run = self._core.current_run(instead="load the unit with run.load_unit")
        return await units.load(AWAITING, self._core.link, run, ref, version)

    async def propose_unit(
        self, skill_md: str | None = None, **draft: Unpack[Draft]
    ) -> dict[str, Any]:
        """Offer a new unit, or a change to ``base``, as a draft. It does not wait for a person."""
        return await units.propose(AWAITING, self._core.link, skill_md, draft)

    async def rate_unit(self, unit: Unit, score: int, comment: str = "") -> None:
        """Rate a version that was loaded, from 1 to 5. It replaces this agent's earlier rating."""
        await units.rate(AWAITING, self._core.link, unit, score, comment)

    async def close(self) -> None:
        """Send what is left and disconnect. This also happens when the program exits."""
        await asyncio.to_thread(self._core.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()


class AsyncRun(BaseRun):
    """One agent doing one job. Get one from ``AsyncHub.run``."""

    async def __aenter__(self) -> Self:
        self._started = await self._core.enter(AWAITING, self._title, self._fields)
        return self

    async def __aexit__(
        self, kind: object, raised: BaseException | None, traceback: object
    ) -> None:
        await self._core.leave(AWAITING, self._state, raised)

    async def plan(self, steps: Iterable[str]) -> None:
        """Show the steps that the agent means to take."""
        await self._core.event(AWAITING, self._state, "plan", None, data={"steps": list(steps)})

    async def step(self, text: str, *, progress: float | None = None) -> None:
        """Show what the agent is doing now. ``progress`` goes from 0 to 1."""
        await self._core.event(AWAITING, self._state, "step", text, progress=progress)

    async def reasoning(self, text: str) -> None:
        """Show why."""
        await self._core.event(AWAITING, self._state, "reasoning", text)

    async def log(self, text: str) -> None:
        """Add a line to the run's history."""
        await self._core.event(AWAITING, self._state, "log", text)

    async def usage(
        self, *, input_tokens: int = 0, output_tokens: int = 0, model: str | None = None
    ) -> None:
        """Add the tokens of one model call to the run's totals."""
        await self._core.usage(AWAITING, self._state, input_tokens, output_tokens, model)

    async def load_unit(self, ref: str, *, version: str | None = None) -> Unit:
        """Load a unit and record it. Without ``version``, the run keeps the one it loaded first."""
        return await units.load(AWAITING, self._core.link, self._state, ref, version)

    async def ask(
        self,
        question: str,
        *,
        options: Sequence[str] = (),
        priority: Priority | None = None,
        timeout_seconds: int | None = None,
    ) -> str:
        """Wait for a person's answer. Raises ``Rejected`` if they decline, or ``Expired``."""
        fields = {"priority": priority, "timeout_seconds": timeout_seconds}
        return await self._core.ask(AWAITING, self._state, question, options, **fields)

    async def hand_over(self, reason: str) -> str:
        """Give control to a person, wait until they hand it back, and return their note."""
        return await self._core.hand_over(AWAITING, self._state, reason)

    async def finish(self, output: Any = None, *, ok: bool = True) -> None:
        """End the run with a result. While a person has control, this waits for them."""
        await self._core.finish(AWAITING, self._state, ok=ok, output=output)

    async def propose(
        self, tool: str, arguments: dict[str, Any], **options: Unpack[CallOptions]
    ) -> Action:
        """Wait for a yes to a call that you will run yourself, and then ``report``."""
        return (await self._core.propose(AWAITING, self._state, tool, arguments, options))[1]

    async def report(
        self,
        action: Action,
        output: Any = None,
        *,
        error: str | None = None,
        cost: float | None = None,
        undo: dict[str, Any] | None = None,
        coverage: float | None = None,
        vulnerability: str | None = None,
    ) -> None:
        """Say how an action went: it failed if ``error`` is given. Raises no ``HubError``."""
        facts = {"cost": cost, "undo": undo, "coverage": coverage, "vulnerability": vulnerability}
        await self._state.report(AWAITING, action, output, error=error, **facts)
