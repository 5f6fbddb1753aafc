"""A run and a task, for asyncio."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

from . import _units as units
from ._base import BaseRun, OwnRun
from ._caller import AWAITING
from ._records import Action, CallOptions, Priority
from ._task import BaseTask, Evidence, Option, Phase
from ._units import Unit


class _Working(BaseRun):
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

    async def execute_unit(
        self, ref: str, inputs: dict[str, Any], *, version: str | None = None
    ) -> Any:
        """Run a unit's code on the hub and return its outputs. Raises ``HubError`` if it fails."""
        return await units.execute(AWAITING, self._core.link, self._state, ref, inputs, version)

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

    async def confirm_plan(
        self,
        steps: Iterable[str],
        *,
        estimated_cost: float | None = None,
        estimated_seconds: float | None = None,
        risks: Iterable[str] = (),
    ) -> list[str]:
        """Wait for a person's yes, and return the steps, which they may have changed."""
        fields = {"estimated_cost": estimated_cost, "estimated_seconds": estimated_seconds}
        asking = self._core.confirm_plan(AWAITING, self._state, steps, risks=list(risks), **fields)
        return await asking

    async def hand_over(self, reason: str) -> str:
        """Give control to a person, wait until they hand it back, and return their note."""
        return await self._core.hand_over(AWAITING, self._state, reason)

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


class AsyncRun(_Working, OwnRun):
    """One agent doing one job. Get one from ``AsyncHub.run``."""

    async def __aenter__(self) -> Self:
        self._started = await self._core.enter(AWAITING, self._title, self._fields)
        return self

    async def __aexit__(
        self, kind: object, raised: BaseException | None, traceback: object
    ) -> None:
        await self._core.leave(AWAITING, self._state, raised)

    async def finish(self, output: Any = None, *, ok: bool = True) -> None:
        """End the run with a result. While a person has control, this waits for them."""
        await self._core.finish(AWAITING, self._state, ok=ok, output=output)


class AsyncTask(_Working, BaseTask):
    """One attempt at a task, as a worker's async function gets it. It is also the task's run."""

    async def phase(self, name: Phase) -> None:
        """Show which part of the cycle the work is in."""
        await self._core.event(AWAITING, self._state, "phase", name)

    async def options(self, options: Iterable[Option], *, chosen: str, why: str = "") -> None:
        """Show the ways that were weighed, each with ``name``, ``pros`` and ``cons``."""
        data = {"options": list(options), "chosen": chosen}
        await self._core.event(AWAITING, self._state, "options", why, data=data)

    async def critique(self, text: str) -> None:
        """Say what is weak in the work."""
        await self._core.event(AWAITING, self._state, "critique", text)

    async def checkpoint(self, text: str, data: Any = None) -> None:
        """Save where the work stands, for a later attempt and for a failed test to go back to."""
        await self._checkpoint(AWAITING, text, data)

    async def evidence(self, text: str = "", **cited: Unpack[Evidence]) -> None:
        """Back up the result. ``passed=False`` undoes the writes since the checkpoint."""
        await self._evidence(AWAITING, text, cited)

    async def sleep(self, seconds: float) -> None:
        """Pause, but raise as ``check`` does the moment the task is cancelled."""
        await self._leased.pause(AWAITING, seconds)
