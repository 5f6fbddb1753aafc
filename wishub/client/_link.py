"""The thread that talks to the hub.

All traffic runs on an event loop of its own. So a slow tool cannot starve the socket's pings,
threads and event loops share one connection, and a result or a withdrawal still goes out after
its caller was cancelled.
"""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ._errors import BadKey, HubError
from ._records import Json
from ._transport import Transport, log

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:8000"


class Link:
    def __init__(self, url: str | None, key: str | None, retry_seconds: float) -> None:
        self.url = (url or os.environ.get("WISHUB_URL") or DEFAULT_URL).rstrip("/")
        self._key = (key or os.environ.get("WISHUB_KEY") or "").strip()
        self._retry_seconds = retry_seconds
        self._lock = threading.Lock()
        self._worker: _Worker | None = None
        self._errands: set[Future[None]] = set()

    def is_same_agent(self, other: "Link") -> bool:
        return (self.url, self._key) == (other.url, other._key)

    def twin(self) -> "Link":
        """The same agent on a connection of its own. Closing one is what ends its long polls."""
        return Link(self.url, self._key, self._retry_seconds)

    def check(self) -> None:
        """Called on first use, so that a module full of tools can be imported without a key."""
        if not self._key:
            raise BadKey("No key: set WISHUB_KEY to the agent's key.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadKey("The key holds characters that no key has.")
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise HubError(f"The hub's address must look like {DEFAULT_URL}, not {self.url!r}.")

    def submit(self, topic: str, payload: Json) -> Future[Json]:
        """Start a request, from any thread."""
        worker = self._start()
        return worker.submit(worker.transport.request(topic, payload))

    def spawn(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start work that goes on until it is cancelled, and that closing does not wait for."""
        return self._start().submit(work)

    def spawn_later(
        self, seconds: float, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> Future[None]:
        """As ``spawn``, but cancelling the future before then costs next to nothing."""
        worker, wanted = self._start(), Future[None]()

        def begin() -> None:
            if not wanted.cancelled():
                started = worker.submit(work())
                wanted.add_done_callback(lambda _: started.cancel())

        worker.call_later(seconds, begin)
        return wanted

    async def request(self, topic: str, payload: Json) -> Json:
        """Make a request from within an errand."""
        return await self._start().transport.request(topic, payload)

    def errand(self, what: str, work: Coroutine[Any, Any, object]) -> Future[None]:
        """Do something that should happen even if nobody waits for it. Failure is only logged."""

        async def attempt() -> None:
            try:
                await work
            except HubError as error:
                log.warning("Could not %s: %s", what, error)

        future = self._start().submit(attempt())
        self._errands.add(future)
        future.add_done_callback(self._errands.discard)
        return future

    def close(self, grace: float) -> None:
        """Give the errands ``grace`` seconds, then disconnect. A later request reconnects."""
        if self._worker is None or self._worker.pid != os.getpid():
            return
        if concurrent.futures.wait(self._errands.copy(), grace).not_done:
            log.warning("Closing with reports that the hub at %s has not received.", self.url)
        with self._lock:
            worker, self._worker = self._worker, None
        if worker:
            worker.stop()

    def _start(self) -> "_Worker":
        with self._lock:
            # A forked child inherits the socket but not the thread, and must use neither.
            if self._worker is None or self._worker.pid != os.getpid():
                self.check()
                self._errands = set()
                self._worker = _Worker(Transport(self.url, self._key, self._retry_seconds))
            return self._worker


class _Worker:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.pid = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="wishub-client", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def call_later(self, seconds: float, call: Callable[[], None]) -> None:
        self._loop.call_soon_threadsafe(self._loop.call_later, seconds, call)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(2)

    def _run(self) -> None:
        self._loop.run_until_complete(self._serve())
        self._loop.close()

    async def _serve(self) -> None:
        await self._stopping.wait()
        await self.transport.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
