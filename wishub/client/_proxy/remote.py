"""A server behind a URL: the client's one stream of messages, spread over HTTP requests."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine, Mapping
from typing import Any, TypeVar

import httpx

from .._records import Json
from .._transport import log
from . import jsonrpc
from .endpoint import Endpoint, host_of
from .jsonrpc import CANCELLED, INITIALIZED, RequestId, member
from .session import Session
from .upstream import SessionExpired, Upstream, UpstreamFailed

T = TypeVar("T")

LEAVING_SECONDS = 0.8


class Address:
    def __init__(self, url: httpx.URL, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, headers
        self.name = host_of(url)

    async def connect(self) -> Upstream:
        return _Remote(Endpoint(self._url, self._headers))


class _Remote(Upstream):
    gone_reason = "The proxy shut down before the MCP server answered."
    # It can be replaced at any time, and may have no stream on which to say so.
    list_seconds = 60

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint = endpoint
        self._received: asyncio.Queue[Json | None] = asyncio.Queue()
        self._session = Session(endpoint, self._received.put_nowait)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._requests: dict[RequestId, asyncio.Task[None]] = {}
        # The latest step of a handshake, which later messages must not overtake.
        self._step: asyncio.Task[Any] | None = None
        self._renewal: asyncio.Task[UpstreamFailed | None] | None = None
        self._listener: asyncio.Task[None] | None = None
        self._stopped = False

    def send(self, message: Json) -> None:
        method = message.get("method")
        if self._stopped:
            return
        if method == CANCELLED:
            request_id = member(message, "params", "requestId")
            if jsonrpc.is_id(request_id) and request_id in self._requests:
                self._requests.pop(request_id).cancel()
            if not self._session.handshake:
                return  # In the 2026 protocol, closing the response is the cancellation.
        # A response does not queue: the handshake may be waiting for it.
        task = self._spawn(self._carry(message, after=self._step if method else None))
        if method in ("initialize", INITIALIZED):
            self._step = task
        if jsonrpc.is_request(message):
            self._requests[message["id"]] = task

    async def stop(self) -> None:
        self._stopped = True
        if last_words := self._tasks - {self._listener}:
            await asyncio.wait(last_words, timeout=LEAVING_SECONDS / 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._session.end(), LEAVING_SECONDS)
        await self._endpoint.close()
        self._received.put_nowait(None)

    async def _incoming(self) -> AsyncIterator[Json]:
        while (message := await self._received.get()) is not None:
            yield message

    async def _carry(self, message: Json, after: asyncio.Task[Any] | None) -> None:
        try:
            if after and not after.done():
                await asyncio.wait([after])
            await self._post(message)
        except UpstreamFailed as failure:
            self._fail(message, failure)
        except Exception as error:
            # Whatever a server sends, its client must get an answer.
            what = f"sent what the proxy cannot handle ({type(error).__name__})."
            self._fail(message, self._endpoint.failure(what, may_have_arrived=True))
        finally:
            request_id = message["id"] if jsonrpc.is_request(message) else ""
            if self._requests.get(request_id) is asyncio.current_task():
                del self._requests[request_id]

    async def _post(self, message: Json) -> None:
        session_id = self._session.id
        try:
            await self._session.post(message)
        except SessionExpired:
            if not jsonrpc.is_request(message):
                raise
            if failure := await asyncio.shield(self._renew(session_id)):
                raise failure from None
            if message["method"] == jsonrpc.CALL:
                raise  # The tool may be another one now, which is for the gate to check.
            await self._session.post(message)
        if message.get("method") == INITIALIZED:
            self._start_listening()

    def _fail(self, message: Json, failure: UpstreamFailed) -> None:
        if not jsonrpc.is_request(message):
            log.warning("A message was not delivered. %s", failure)
        elif not self._settle(message["id"], failure):
            log.warning("%s failed. %s", message["method"], failure)
            error = jsonrpc.error(message["id"], jsonrpc.INTERNAL_ERROR, str(failure))
            self._received.put_nowait(error)

    def _start_listening(self) -> None:
        async def listen() -> None:
            session_id = self._session.id
            if await self._session.listen():
                self._renew(session_id)

        if self._listener:
            self._listener.cancel()
        self._listener = self._spawn(listen())

    def _renew(self, expired: str | None) -> asyncio.Task[UpstreamFailed | None]:
        """A stdio client knows nothing of sessions, so its handshake is repeated for it."""
        if self._renewal is None or (self._renewal.done() and self._session.id == expired):
            self._renewal = self._step = self._spawn(self._repeat_handshake(expired))
        return self._renewal

    async def _repeat_handshake(self, expired: str | None) -> UpstreamFailed | None:
        answer: Json = {}
        try:
            if handshake := self._session.handshake:
                await self._session.post({**handshake, "id": self._new_id()}, answer.update)
            if "result" not in answer:
                raise self._endpoint.failure("has ended the session and refuses a new one.")
            await self._session.post(jsonrpc.notification(INITIALIZED, {}))
        except UpstreamFailed as failure:
            self._session.id = expired  # So that the next request tries again.
            return UpstreamFailed(str(failure))
        log.info("The MCP server had ended the session. A new one is open.")
        self._start_listening()
        self._received.put_nowait(jsonrpc.notification(jsonrpc.TOOLS_CHANGED, {}))
        return None

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
