"""The client for ordinary, blocking code."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, Unpack, overload

from . import _approvals as approvals
from . import _evolutions as evolutions
from . import _submitting as submitting
from . import _units as units
from ._approvals import Answer, Decision
from ._base import BaseHub
from ._caller import BLOCKING, drive
from ._submitting import Terms
from ._sync_run import Run
from ._units import Draft, Filters, Unit
from ._worker import Work, Worker, WorkerOptions


class Hub(BaseHub):
    """One agent's connection to a hub. Threads may share it."""

    def run(self, title: str, *, task_type: str | None = None, owner: str | None = None) -> Run:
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

    def execute_unit(self, ref: str, inputs: dict[str, Any], *, version: str | None = None) -> Any:
        """Run a unit's code on the hub. Within a run, this is ``run.execute_unit``."""
        run = self._core.current_run(instead="use run.execute_unit")
        return drive(units.execute(BLOCKING, self._core.link, run, ref, inputs, version))

    def propose_unit(self, skill_md: str | None = None, **draft: Unpack[Draft]) -> dict[str, Any]:
        """Offer a new unit, or a change to ``base``, as a draft. It does not wait for a person."""
        run = self._core.current_run(instead="propose it from the run's own thread")
        return drive(units.propose(BLOCKING, self._core.link, run, skill_md, draft))

    def rate_unit(self, unit: Unit, score: int, comment: str = "") -> None:
        """Rate a version that was loaded, from 1 to 5. It replaces this agent's earlier rating."""
        drive(units.rate(BLOCKING, self._core.link, unit, score, comment))

    def list_evolutions(
        self, ref: str | None = None, *, stage: str | None = None
    ) -> list[dict[str, Any]]:
        """The newest 100 evolutions under way, of one unit or of all."""
        return drive(evolutions.listed(BLOCKING, self._core.link, ref, stage))

    def get_evolution(self, evolution_id: str) -> dict[str, Any]:
        """An evolution, with the cases that this agent may see and its own candidates."""
        return drive(evolutions.get(BLOCKING, self._core.link, evolution_id))

    def submit_candidate(
        self, evolution_id: str, updates: dict[str, Any], *, note: str = ""
    ) -> dict[str, Any]:
        """Offer the unit's next version. Returns the evolution once it is compared, or in 30 s."""
        run = self._core.current_run(instead="submit it from the run's own thread")
        return drive(evolutions.submit(BLOCKING, self._core.link, run, evolution_id, updates, note))

    @overload
    def worker(self, function: Work, /, **options: Unpack[WorkerOptions]) -> Worker: ...

    @overload
    def worker(self, /, **options: Unpack[WorkerOptions]) -> Callable[[Work], Worker]: ...

    def worker(self, function: Work | None = None, /, **options: Unpack[WorkerOptions]) -> Any:
        """Make a function, sync or async, do this agent's tasks. Start it with ``serve``."""
        if function is None:
            return lambda function: self.worker(function, **options)
        return Worker(self._core, function, **options)

    def submit_task(
        self, agent_type: str, task_data: dict[str, Any], **terms: Unpack[Terms]
    ) -> dict[str, Any]:
        """Queue a task and return it. This and the methods below take a person's key."""
        return drive(submitting.submit(BLOCKING, self._core.link, agent_type, task_data, terms))

    def submit_tasks(self, tasks: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Queue up to 1,000, or none. Each has the arguments of ``submit_task`` by name."""
        return drive(submitting.submit_many(BLOCKING, self._core.link, tasks))

    def get_task(self, task_id: str) -> dict[str, Any]:
        """A task as it now stands."""
        return drive(submitting.get(BLOCKING, self._core.link, task_id))

    def wait_for_task(self, task_id: str, *, seconds: float | None = None) -> dict[str, Any]:
        """A task once it has ended, in whatever way. Raises ``TimeoutError`` after ``seconds``."""
        return drive(submitting.wait(BLOCKING, self._core.link, task_id, seconds))

    def cancel_task(self, task_id: str, reason: str = "") -> dict[str, Any]:
        """Cancel a task that is queued or running, and return it."""
        return drive(submitting.cancel(BLOCKING, self._core.link, task_id, reason))

    def invoke(self, agent_id: str, task_data: dict[str, Any], **terms: Unpack[Terms]) -> Any:
        """Give one agent a task, wait, and return its result. Raises ``TaskFailed``."""
        return drive(submitting.invoke(BLOCKING, self._core.link, agent_id, task_data, terms))

    def list_approvals(
        self, *, status: str = "pending", kind: str | None = None
    ) -> list[dict[str, Any]]:
        """The newest 100 requests."""
        return drive(approvals.listed(BLOCKING, self._core.link, status, kind))

    def decide(
        self, approval_id: str, decision: Decision, *, revision: int, **answer: Unpack[Answer]
    ) -> dict[str, Any]:
        """Answer a request as it was at ``revision``. Raises ``HubError`` if that is too late."""
        link = self._core.link
        return drive(approvals.decide(BLOCKING, link, approval_id, decision, revision, answer))

    def close(self) -> None:
        """Send what is left and disconnect. This also happens when the program exits."""
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
