"""The parts of a task that are the same sync and async."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Required, TypedDict

from ._base import BaseRun
from ._caller import Caller
from ._core import Core
from ._lease import LeasedRun
from ._records import Action, Json
from ._run import without_none
from ._units import Unit
from ._values import check_keywords, exact

Phase = Literal["plan", "implement", "test", "refine"]


class Option(TypedDict, total=False):
    name: Required[str]
    pros: str
    cons: str


class Evidence(TypedDict, total=False):
    steps: Iterable[str]
    action: str | Action | Callable[..., Any]
    """An action, its id, or a tool, which stands for its latest call."""
    unit: str | Unit
    url: str
    passed: bool
    """Says that it was a test."""


@dataclass(frozen=True)
class Checkpoint:
    text: str
    data: Any = None


class BaseTask(BaseRun):
    def __init__(self, core: Core, run: LeasedRun) -> None:
        self._core = core
        self._started = self._leased = run
        given = run.assignment
        self.task_id: str = given["task_id"]
        self.title: str = given["title"]
        self.data: dict[str, Any] = given["task_data"]
        self.attempt: int = given["attempt"]
        self.timeout_seconds: int | None = given["timeout_seconds"]
        self.risk: dict[str, Any] = given["risk"]
        self.score: int = self.risk["score"]
        self.band: str = self.risk["band"]
        self.last_error: str = given["last_error"]
        saved = given["checkpoint"]
        self.last_checkpoint = Checkpoint(saved["text"], saved["data"]) if saved else None

    @property
    def cancelled(self) -> bool:
        """The work should stop: the task was cancelled, or is no longer this worker's."""
        return self._leased.over.done()

    def check(self) -> None:
        """Raise ``RunEnded`` if the work should stop. It asks the hub nothing, so it is cheap."""
        self._leased.raise_if_ended()

    def last_action(self, tool: str | Callable[..., Any] | None = None) -> str:
        """The id of this attempt's latest call, or of its latest to this tool."""
        name = tool
        if callable(name):
            _core, gated = getattr(name, "_wishub_gate", (None, None))
            if gated is None:
                raise TypeError(f"{tool!r} is not a tool of a hub.")
            name = str(gated.name)
        if name not in self._leased.latest_actions:
            raise LookupError(f"This attempt has made no call to {name or 'a tool'}.")
        return self._leased.latest_actions[name]

    async def _checkpoint(self, caller: Caller, text: str, data: Any) -> None:
        saved = Checkpoint(text, exact(data, "The checkpoint"))
        await self._core.event(caller, self._leased, "checkpoint", text, data=saved.data)
        self.last_checkpoint = saved

    async def _evidence(self, caller: Caller, text: str, cited: Evidence) -> None:
        check_keywords("evidence", cited, Evidence)
        action, unit, steps = cited.get("action"), cited.get("unit"), cited.get("steps")
        if callable(action):
            action = self.last_action(action)
        data: Json = without_none(
            steps=[steps] if isinstance(steps, str) else list(steps or ()) or None,
            action_id=action.action_id if isinstance(action, Action) else action,
            wisunit_id=unit.id if isinstance(unit, Unit) else unit,
            url=cited.get("url"),
            passed=cited.get("passed"),
        )
        # The hub can undo only the calls whose results it has.
        await self._leased.wait_for_reports(caller)
        await self._core.event(caller, self._leased, "evidence", text, data=data)
        await self._core.undo(caller, self._leased)
