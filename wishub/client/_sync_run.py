"""A run and a task, for ordinary, blocking code."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

from . import _units as units
from ._base import BaseRun, OwnRun
from ._caller import BLOCKING, drive
from ._records import Action, CallOptions, Priority
from ._task import BaseTask, Evidence, Option, Phase
from ._units import Unit


class _Working(BaseRun):
    def plan(self, steps: Iterable[str]) -> None:
        """Show the steps that the agent means to take."""
        drive(self._core.event(BLOCKING, self._state, "plan", None, data={"steps": list(steps)}))

    def step(self, text: str, *, progress: float | None = None) -> None:
        """Show what the agent is doing now. ``progress`` goes from 0 to 1."""
        drive(self._core.event(BLOCKING, self._state, "step", text, progress=progress))

    def reasoning(self, text: str) -> None:
        """Show why."""
        drive(self._core.event(BLOCKING, self._state, "reasoning", text))

    def log(self, text: str) -> None:
        """Add a line to the run's history."""
        drive(self._core.event(BLOCKING, self._state, "log", text))

    def usage(
        self, *, input_tokens: int = 0, output_tokens: int = 0, model: str | None = None
    ) -> None:
        """Add the tokens of one model call to the run's totals."""
        drive(self._core.usage(BLOCKING, self._state, input_tokens, output_tokens, model))

    def load_unit(self, ref: str, *, version: str | None = None) -> Unit:
        """Load a unit and record it. Without ``version``, the run keeps the one it loaded first."""
        return drive(units.load(BLOCKING, self._core.link, self._state, ref, version))

    def execute_unit(self, ref: str, inputs: dict[str, Any], *, version: str | None = None) -> Any:
        """Run a unit's code on the hub and return its outputs. Raises ``HubError`` if it fails."""
        return drive(units.execute(BLOCKING, self._core.link, self._state, ref, inputs, version))

    def ask(
        self,
        question: str,
        *,
        options: Sequence[str] = (),
        priority: Priority | None = None,
        timeout_seconds: int | None = None,
    ) -> str:
        """Wait for a person's answer. Raises ``Rejected`` if they decline, or ``Expired``."""
        fields = {"priority": priority, "timeout_seconds": timeout_seconds}
        return drive(self._core.ask(BLOCKING, self._state, question, options, **fields))

    def confirm_plan(
        self,
        steps: Iterable[str],
        *,
        estimated_cost: float | None = None,
        estimated_seconds: float | None = None,
        risks: Iterable[str] = (),
    ) -> list[str]:
        """Wait for a person's yes, and return the steps, which they may have changed."""
        fields = {"estimated_cost": estimated_cost, "estimated_seconds": estimated_seconds}
        asking = self._core.confirm_plan(BLOCKING, self._state, steps, risks=list(risks), **fields)
        return drive(asking)

    def hand_over(self, reason: str) -> str:
        """Give control to a person, wait until they hand it back, and return their note."""
        return drive(self._core.hand_over(BLOCKING, self._state, reason))

    def propose(
        self, tool: str, arguments: dict[str, Any], **options: Unpack[CallOptions]
    ) -> Action:
        """Wait for a yes to a call that you will run yourself, and then ``report``."""
        return drive(self._core.propose(BLOCKING, self._state, tool, arguments, options))[1]

    def report(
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
        drive(self._state.report(BLOCKING, action, output, error=error, **facts))


class Run(_Working, OwnRun):
    """One agent doing one job. Get one from ``Hub.run``."""

    def __enter__(self) -> Self:
        self._started = drive(self._core.enter(BLOCKING, self._title, self._fields))
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        drive(self._core.leave(BLOCKING, self._state, raised))

    def finish(self, output: Any = None, *, ok: bool = True) -> None:
        """End the run with a result. While a person has control, this waits for them."""
        drive(self._core.finish(BLOCKING, self._state, ok=ok, output=output))


class Task(_Working, BaseTask):
    """One attempt at a task, as a worker's function gets it. It is also the task's run."""

    def phase(self, name: Phase) -> None:
        """Show which part of the cycle the work is in."""
        drive(self._core.event(BLOCKING, self._state, "phase", name))

    def options(self, options: Iterable[Option], *, chosen: str, why: str = "") -> None:
        """Show the ways that were weighed, each with ``name``, ``pros`` and ``cons``."""
        data = {"options": list(options), "chosen": chosen}
        drive(self._core.event(BLOCKING, self._state, "options", why, data=data))

    def critique(self, text: str) -> None:
        """Say what is weak in the work."""
        drive(self._core.event(BLOCKING, self._state, "critique", text))

    def checkpoint(self, text: str, data: Any = None) -> None:
        """Save where the work stands, for a later attempt and for a failed test to go back to."""
        drive(self._checkpoint(BLOCKING, text, data))

    def evidence(self, text: str = "", **cited: Unpack[Evidence]) -> None:
        """Back up the result. ``passed=False`` undoes the writes since the checkpoint."""
        drive(self._evidence(BLOCKING, text, cited))

    def sleep(self, seconds: float) -> None:
        """Pause, but raise as ``check`` does the moment the task is cancelled."""
        drive(self._leased.pause(BLOCKING, seconds))
