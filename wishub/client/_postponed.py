"""Results of quick reads, which go with the run's next call and so cost no request of their own.

If the process dies first, the hub takes the read's outcome as unknown, and a read may be repeated.
"""

import asyncio
import threading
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
        self._lock = threading.Lock()
        self._waiting: list[Json] = []
        self._on_their_way: set[Future[None]] = set()
        self._is_lingering = False

    def add(self, result: Json) -> bool:
        with self._lock:
            if len(self._waiting) >= _MOST:
                return False
            self._waiting.append(result)
            was_lingering, self._is_lingering = self._is_lingering, True
        if not was_lingering:
            self._link.errand("report a result", self._linger())
        return True

    def send(self) -> list[Future[None]]:
        """Send those that wait. The futures say when the hub has had them all."""
        results, earlier, stored = self._take()
        if not results:
            return earlier
        self._link.errand("report a result", self._send_alone(results, stored))
        return [*earlier, stored]

    def propose(self, call: Json) -> Future[Json]:
        """The hub judges a call only after these results, which may hold an injection."""
        results, earlier, stored = self._take()
        if not (results or earlier):
            return self._link.submit("actions.propose", call)

        async def ask() -> Json:
            try:
                for sent in earlier:
                    await asyncio.shield(asyncio.wrap_future(sent))
                if results:
                    return await self._link.request("actions.propose", call | {"results": results})
            except (HubUnreachable, BadKey):
                raise
            except HubError:
                await self._send_alone(results, stored)
            finally:
                self._settle(results, stored)
            return await self._link.request("actions.propose", call)

        return self._link.spawn(ask())

    def _take(self) -> tuple[list[Json], list[Future[None]], Future[None]]:
        stored: Future[None] = Future()
        with self._lock:
            results, self._waiting, earlier = self._waiting, [], list(self._on_their_way)
            if results:
                self._on_their_way.add(stored)
        return results, earlier, stored

    async def _linger(self) -> None:
        try:
            await asyncio.sleep(_LINGER_SECONDS)
        finally:
            self._is_lingering = False
        results, _earlier, stored = self._take()
        await self._send_alone(results, stored)

    async def _send_alone(self, results: list[Json], stored: Future[None]) -> None:
        try:
            for result in results:
                try:
                    await self._send(result)
                except HubError as error:
                    log.warning("Could not report a result in full: %s", error)
        finally:
            self._settle(results, stored)

    def _settle(self, results: list[Json], stored: Future[None]) -> None:
        with self._lock:
            is_open = stored in self._on_their_way
            self._on_their_way.discard(stored)
        if is_open:
            for result in results:
                self._noted(result["action_id"])
            stored.set_result(None)
