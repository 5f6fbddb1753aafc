"""A function that does an agent's tasks: claiming them, and shutting down."""

import asyncio
import contextlib
import inspect
import threading
import time
import uuid
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypedDict

from ._attempt import Attempt, release
from ._attempt import Work as Work
from ._caller import AWAITING
from ._core import Core
from ._errors import HubError, HubUnreachable
from ._lease import LeasedRun
from ._link import Link
from ._proposal import MIN_POLL_SECONDS
from ._records import Json
from ._run import POLL_SECONDS
from ._signals import calling_on_signals
from ._threads import Threads
from ._transport import log

MAX_CLAIMED = 100
# A claim that has had no answer for this long is waiting for a task, and is safe to drop.
_ANSWER_SECONDS = 1.0
_UNDOS_EVERY_SECONDS = 15.0
# While tasks stream in and slots are to spare, fewer and larger claims get more of them done.
_STREAM_PAUSE_SECONDS = 0.05


class WorkerOptions(TypedDict, total=False):
    concurrency: int | None
    grace_seconds: float


class BaseWorker:
    def __init__(
        self,
        core: Core,
        function: Work,
        *,
        concurrency: int | None = None,
        grace_seconds: float = 20,
    ) -> None:
        if concurrency is not None and (not isinstance(concurrency, int) or concurrency < 1):
            raise ValueError(f"concurrency must be a whole number from 1, not {concurrency!r}.")
        if not grace_seconds >= 0:
            raise ValueError(f"grace_seconds must be 0 or more, not {grace_seconds!r}.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A worker's function returns its result, so it is no generator.")
        try:
            inspect.signature(function).bind(None)
        except TypeError as error:
            raise TypeError(f"A worker's function takes one argument, the task: {error}.") from None
        self.function = function
        self._core, self._concurrency, self._grace_seconds = core, concurrency, grace_seconds
        self._serving = threading.Lock()
        self._stops: tuple[Future[None], Future[None]] = Future(), Future()

    def stop(self) -> None:
        """Shut down as SIGTERM does, from any thread. A second call ends the grace period."""
        for stop in self._stops:
            with contextlib.suppress(InvalidStateError):
                return stop.set_result(None)
        return None

    async def _serve(self, signals: bool) -> None:
        if not self._serving.acquire(blocking=False):
            raise RuntimeError("This worker is already serving.")
        stopping, hurrying = map(asyncio.wrap_future, self._stops)
        try:
            with calling_on_signals(self.stop) if signals else contextlib.nullcontext():
                shift = _Shift(self._core, self.function, stopping, hurrying)
                await shift.work(self._concurrency, self._grace_seconds)
        finally:
            self._stops = Future(), Future()
            self._serving.release()


class Worker(BaseWorker):
    """Get one from ``Hub.worker``."""

    def serve(self, *, signals: bool = True) -> None:
        """Do tasks until ``stop`` or, on the main thread, until SIGTERM or SIGINT."""
        asyncio.run(self._serve(signals))


class AsyncWorker(BaseWorker):
    """Get one from ``AsyncHub.worker``."""

    async def serve(self, *, signals: bool = True) -> None:
        """Do tasks until ``stop``, SIGTERM or SIGINT. Cancelling it gives them back at once."""
        await self._serve(signals)


class _Shift:
    """One call of ``serve``."""

    def __init__(
        self,
        core: Core,
        function: Work,
        stopping: asyncio.Future[None],
        hurrying: asyncio.Future[None],
    ) -> None:
        self._core, self._function = core, function
        self._stopping, self._hurrying = stopping, hurrying
        self._attempts: dict[asyncio.Future[None], Attempt] = {}
        self._claim: asyncio.Future[Json] | None = None
        self._claimed_at = 0.0
        self._threads = Threads()

    async def work(self, concurrency: int | None, grace_seconds: float) -> None:
        await self._core.announce(AWAITING)
        slots = await self._slots(concurrency)
        link, undoing = self._core.link.twin(), asyncio.create_task(self._serve_undos())
        try:
            try:
                await self._take_tasks(link, slots)
            finally:
                await self._hang_up(link)
            log.info("Shutting down, with %d tasks at work.", len(self._attempts))
            finished = asyncio.create_task(asyncio.wait([undoing, *self._attempts]))
            await _first(finished, self._hurrying, seconds=grace_seconds)
            finished.cancel()
        finally:
            undoing.cancel()
            self._threads.close()
            await asyncio.gather(*(each.give_back() for each in list(self._attempts.values())))

    async def _slots(self, concurrency: int | None) -> int:
        link = self._core.link
        me = await AWAITING.result(link.submit("me", {}))
        if me["type"] != "agent":
            message = f"A worker needs an agent's key, and this one belongs to {me['name']}."
            raise HubError(message, code="forbidden")
        agent = await AWAITING.result(link.submit("agents.get", {"agent_id": me["name"]}))
        allowed: int = agent["max_concurrent_tasks"]
        if concurrency and concurrency > allowed:
            log.warning("The hub gives %s only %d tasks at once.", me["name"], allowed)
        log.info("%s is taking tasks of the type %s.", me["name"], agent["agent_type"])
        return concurrency or allowed

    async def _take_tasks(self, link: Link, slots: int) -> None:
        key = uuid.uuid4().hex
        while not self._stopping.done():
            if (free := slots - len(self._attempts)) <= 0:
                await _first(self._stopping, *self._attempts)
                continue
            asked: Json = {"key": key, "limit": min(free, MAX_CLAIMED), "wait": POLL_SECONDS}
            self._claim = claim = asyncio.wrap_future(link.submit("tasks.claim", asked))
            self._claimed_at = time.monotonic()
            await _first(self._stopping, claim)
            if self._stopping.done():
                return
            self._claim = None
            try:
                given = claim.result()["tasks"]
            except HubUnreachable as error:
                # With the same key, in case it was only the reply that was lost.
                log.warning("%s Still trying.", error)
                given = []
            for assignment in given:
                attempt = Attempt(self._core, self._function, assignment, self._threads)
                self._attempts[attempt.done] = attempt
                attempt.done.add_done_callback(self._attempts.pop)
            if given:
                key = uuid.uuid4().hex
                if 1 < len(given) < asked["limit"]:
                    await asyncio.sleep(_STREAM_PAUSE_SECONDS)
            else:
                await asyncio.sleep(self._claimed_at + MIN_POLL_SECONDS - time.monotonic())

    async def _hang_up(self, link: Link) -> None:
        claim = self._claim
        try:
            if claim:
                left = self._claimed_at + _ANSWER_SECONDS - time.monotonic()
                await _first(claim, seconds=max(0, left))
        finally:
            await asyncio.to_thread(link.close, 0)
        if claim and not claim.cancel() and not claim.cancelled() and not claim.exception():
            unstarted = [LeasedRun(self._core.link, each) for each in claim.result()["tasks"]]
            await asyncio.gather(*map(release, unstarted))

    async def _serve_undos(self) -> None:
        """A person may roll a task back long after it ended."""
        while not self._stopping.done():
            try:
                await self._core.serve_undos(AWAITING)
            except HubError as error:
                log.warning("Could not serve the undos of ended runs: %s", error)
            await _first(self._stopping, seconds=_UNDOS_EVERY_SECONDS)


async def _first(*futures: asyncio.Future[Any], seconds: float | None = None) -> None:
    await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
