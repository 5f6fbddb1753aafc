"""Results of quick reads, which go with the run's next call and so cost no request of their own.

A result may hold an injection, so every call carries all that the hub has not acknowledged. The hub
keeps the first of a result that comes twice.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from ._errors import BadKey, HubError, HubUnreachable
from ._link import Link
from ._records import Json
from ._transport import log

# A slower tool reports at once, since its agent should hear what people said meanwhile.
QUICK_SECONDS = 0.05
# With the call that carries them, they must stay far below the limit of a request.
SMALL_BYTES = 2048
_MOST = 20
_LINGER_SECONDS = 0.025


class Postponed:
    def __init__(
        self, link: Link, send: Callable[[Json], Awaitable[None]], noted: Callable[[str], None]
    ) -> None:
        """``send`` reports one result by itself, and ``noted`` hears that one is dealt with."""
        self._link, self._send, self._noted = link, send, noted
        # By action, with the time at which each stops waiting for a call.
        self._unstored: dict[str, tuple[Json, float]] = {}
        self._is_lingering = False
        self._pid = os.getpid()

    def add(self, result: Json) -> bool:
        # A forked child may hand the output to its parent and be gone before it reports.
        if len(self._unstored) >= _MOST or self._pid != os.getpid():
            return False
        self._unstored[result["action_id"]] = result, time.monotonic() + _LINGER_SECONDS
        if not self._is_lingering:
            self._is_lingering = True
            self._link.errand("report a result", self._linger())
        return True

    def send(self) -> list[Future[None]]:
        """Send them now. The future, if there is one, says when that is over."""
        results = self._results()
        return [self._link.errand("report a result", self._send_alone(results))] if results else []

    def propose(self, call: Json) -> Future[Json]:
        if results := self._results():
            return self._link.spawn(self._carry(results, call))
        return self._link.submit("actions.propose", call)

    async def _carry(self, results: list[Json], call: Json) -> Json:
        try:
            reply = await self._link.request("actions.propose", call | {"results": results})
        except (HubUnreachable, BadKey):
            raise
        except HubError:
            # It was the call or one of the results, and each has to get its own answer.
            await self._send_alone(results)
            return await self._link.request("actions.propose", call)
        for result in results:
            self._forget(result)
        return reply

    async def _linger(self) -> None:
        while self._unstored:
            self._is_lingering = True
            try:
                await asyncio.sleep(_LINGER_SECONDS)
                await self._send_alone(self._results(due_by=time.monotonic()))
            finally:
                self._is_lingering = False
        self._is_lingering = False

    async def _send_alone(self, results: list[Json]) -> None:
        for result in results:
            try:
                await self._send(result)
            except HubUnreachable:
                raise
            except HubError as error:
                log.warning("Could not report a result in full: %s", error)
            self._forget(result)

    def _results(self, *, due_by: float = float("inf")) -> list[Json]:
        return [result for result, due in self._unstored.copy().values() if due <= due_by]

    def _forget(self, result: Json) -> None:
        if self._unstored.pop(result["action_id"], None):
            self._noted(result["action_id"])
