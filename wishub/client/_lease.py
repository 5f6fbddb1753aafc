"""A task's run while this process holds its lease: heartbeats, losing it, and handing it in."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from ._caller import Caller
from ._errors import HubError, LeaseLost
from ._link import Link
from ._proposal import MIN_POLL_SECONDS
from ._records import Action, Json
from ._run import POLL_SECONDS, RunState

T = TypeVar("T")

# A task that is done sooner costs the hub no heartbeat.
FIRST_HEARTBEAT_SECONDS = 1.0
LAPSED = "The lease has lapsed, so the task is no longer this worker's."


class LeasedRun(RunState):
    def __init__(self, link: Link, assignment: Json) -> None:
        self.assignment = assignment
        self.task_id: str = assignment["task_id"]
        self.lease = assignment["lease"]
        # Done as soon as the work should stop, for whatever reason.
        self.over: Future[None] = Future()
        self._why = ""
        self._is_handing_in = False
        self._waits: set[Future[Any]] = set()
        super().__init__(link, assignment | {"url": assignment["run_url"]})

    def interrupt(self, why: str = "") -> None:
        self._why = self._why or why
        with contextlib.suppress(InvalidStateError):
            self.over.set_result(None)
        for waiting in self._waits.copy():
            waiting.cancel()

    def lose(self, why: str = LAPSED) -> None:
        self.lost = True
        self.interrupt(why)

    def raise_if_ended(self, comment: str = "") -> None:
        if self._why and self.status != "stopped":
            raise LeaseLost(self._why)
        super().raise_if_ended(comment)

    def absorb(self, reply: Json) -> None:
        super().absorb(reply)
        if self.ended:
            # A run also fails with its last attempt, when that lapses or times out.
            self.lose("" if self.status == "stopped" else LAPSED)
        elif "action_id" in reply and _shows_a_lapse(reply):
            self.lose()

    async def _send(self, caller: Caller, topic: str, payload: Json) -> Json:
        self.raise_if_ended()
        try:
            with self._until_over(self.link.submit(topic, payload)) as sent:
                return await caller.result(sent)
        except HubError as error:
            if error.code in ("not_found", "lease_lapsed"):
                # An agent cannot see a run that has gone to another.
                await self._find_out(caller)
            self.raise_if_ended()
            raise

    async def pause(self, caller: Caller, seconds: float) -> None:
        with self._until_over(Future[None]()) as nothing:
            await caller.wait(nothing, seconds)
        self.raise_if_ended()

    @contextlib.contextmanager
    def _until_over(self, awaited: Future[T]) -> Iterator[Future[T]]:
        self._waits.add(awaited)
        if self.over.done():
            awaited.cancel()
        try:
            yield awaited
        finally:
            self._waits.discard(awaited)

    async def report_raised(self, caller: Caller, action: Action, raised: BaseException) -> None:
        # A tool that we cut short may have had its effect, so it must stay `unknown`.
        if not (self.over.done() and isinstance(raised, asyncio.CancelledError)):
            await super().report_raised(caller, action, raised)

    def keep_alive(self) -> Future[None]:
        """On the link's thread, so that work which blocks its own does not cost it the lease."""
        first = min(FIRST_HEARTBEAT_SECONDS, self.assignment["lease_seconds"] / 4)
        return self.link.spawn_later(first, self._beat)

    async def hand_in(self, caller: Caller, verb: str, **fields: Any) -> None:
        """Complete, fail or release."""
        await self.wait_for_reports(caller)
        self._is_handing_in = True
        try:
            await caller.result(self.link.submit(f"tasks.{verb}", self._named(**fields)))
        except HubError as error:
            self._is_handing_in = False
            if error.code not in ("lease_lapsed", "task_cancelled"):
                raise
            await caller.result(self.link.spawn(self._note_refusal(error)))
            self.raise_if_ended()

    async def _beat(self) -> None:
        while not self.lost:
            started = time.monotonic()
            await self._renew(POLL_SECONDS)
            await asyncio.sleep(started + MIN_POLL_SECONDS - time.monotonic())

    async def _find_out(self, caller: Caller) -> None:
        await caller.result(self.link.spawn(self._renew(0)))

    async def _renew(self, wait: float) -> None:
        try:
            self.absorb(await self.link.request("tasks.heartbeat", self._named(wait=wait)))
        except HubError as error:
            # Handing in ends the lease, and a waiting heartbeat may hear of that first.
            if not self._is_handing_in:
                await self._note_refusal(error)

    async def _note_refusal(self, error: HubError) -> None:
        if error.code == "task_cancelled":
            with contextlib.suppress(HubError):  # For the reason.
                self.absorb(await self.link.request("runs.get", {"run_id": self.run_id}))
        self.lose(LAPSED if error.code == "lease_lapsed" else str(error))

    def _named(self, **fields: Any) -> Json:
        return {"task_id": self.task_id, "lease": self.lease, **fields}


def _shows_a_lapse(action: Json) -> bool:
    if action["status"] == "unknown":
        # Within a lease, the hub would be asking a person what happened.
        return not action.get("awaits_outcome")
    return bool(action["verdict"]["code"] == "lease_lapsed")
