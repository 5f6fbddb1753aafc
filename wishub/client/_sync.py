"""The client for ordinary, blocking code."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, Unpack

from . import _units as units
from ._base import BaseHub, BaseRun
from ._caller import BLOCKING, drive
from ._records import Action, CallOptions, Priority
from ._units import Draft, Filters, Unit


class Hub(BaseHub):
    """One agent's connection to a hub. Threads may share it."""

    def run(self, title: str, *, task_type: str | None = None, owner: str | None = None) -> "Run":
        """A run, to use in a ``with`` statement. It fails if the block raises."""
        return Run(self._core, title, task_type, owner)

    def announce(self, definitions: Iterable[dict[str, Any]] = ()) -> None:
        """Announce the decorated tools now, and any further MCP tool definitions."""
        self._core.definitions.add(definitions)
        drive(self._core.announce(BLOCKING))

    def serve_undos(self) -> int:
        """Run the undo calls that wait in this agent's ended runs, and return how many ran."""
        return drive(self._core.serve_undos(BLOCKING))

    def search_units(self, query: str, **filters: Unpack[Filters]) -> list[dict[str, Any]]:
        """The published units that match, best first. Each has ``id``, ``name`` and ``score``."""
        return drive(units.search(BLOCKING, self._core.link, query, filters))

    def load_unit(self, ref: str, *, version: str | None = None) -> Unit:
        """A unit by id, name or ``namespace:name``. Within a run, this is ``run.load_unit``."""
        run = self._core.current_run(instead="load the unit with run.load_unit")
        return drive(units.load(BLOCKING, self._core.link, run, ref, version))

    def propose_unit(self, skill_md: str | None = None, **draft: Unpack[Draft]) -> dict[str, Any]:
        """Offer a new unit, or a change to ``base``, as a draft. It does not wait for a person."""
        return drive(units.propose(BLOCKING, self._core.link, skill_md, draft))

    def rate_unit(self, unit: Unit, score: int, comment: str = "") -> None:
        """Rate a version that was loaded, from 1 to 5. It replaces this agent's earlier rating."""
        drive(units.rate(BLOCKING, self._core.link, unit, score, comment))

    def close(self) -> None:
        """Send what is left and disconnect. This also happens when the program exits."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


class Run(BaseRun):
    """One agent doing one job. Get one from ``Hub.run``."""

    def __enter__(self) -> Self:
        self._started = drive(self._core.enter(BLOCKING, self._title, self._fields))
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        drive(self._core.leave(BLOCKING, self._state, raised))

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

    def hand_over(self, reason: str) -> str:
        """Give control to a person, wait until they hand it back, and return their note."""
        return drive(self._core.hand_over(BLOCKING, self._state, reason))

    def finish(self, output: Any = None, *, ok: bool = True) -> None:
        """End the run with a result. While a person has control, this waits for them."""
        drive(self._core.finish(BLOCKING, self._state, ok=ok, output=output))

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
