"""Streamable HTTP: what one message, and the session around it, look like on the wire."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

import httpx

from .._records import Json
from . import headers, jsonrpc
from .catalogue import VERSION
from .endpoint import Endpoint, Position, is_stream, messages_of
from .jsonrpc import member
from .upstream import SessionExpired, UpstreamFailed

# For what a server answers without doing any work.
PROMPT_SECONDS = 30
# A stream that is read to its end leaves a connection that can be used again.
DRAIN_SECONDS = 1
RESUME_ATTEMPTS = 3
# A stream that lasted this long was cut for being quiet, which is no failure to resume it.
HEALTHY_SECONDS = 5
MAX_PAUSE_SECONDS = 30

Receive = Callable[[Json], None]


class Session:
    def __init__(self, endpoint: Endpoint, deliver: Receive) -> None:
        self._endpoint, self._deliver = endpoint, deliver
        self.id: str | None = None
        self.handshake: Json | None = None
        """The ``initialize`` request that the server accepted. The 2026 protocol has none."""
        self._version: str | None = None
        self._schemas: dict[str, Any] = {}

    async def post(self, message: Json, on_answer: Receive | None = None) -> None:
        """Send a message once. A request ends in its answer, or else in ``UpstreamFailed``."""
        answered = False
        limit = asyncio.timeout(PROMPT_SECONDS if _is_prompt(message) else None)

        def receive(incoming: Json) -> bool:
            nonlocal answered
            if answered or not _answers(incoming, message):
                if "method" in incoming:
                    self._deliver(incoming)
                return False
            answered = True
            self._learn(message, incoming.get("result"))
            (on_answer or self._deliver)({**incoming, "id": message["id"]})
            if not limit.expired():
                limit.reschedule(asyncio.get_running_loop().time() + DRAIN_SECONDS)
            return True

        position = Position()
        try:
            async with limit:
                try:
                    await self._post(message, position, receive)
                except UpstreamFailed:
                    if not answered and not self._can_resume(position):
                        raise
                if jsonrpc.is_request(message) and not answered:
                    await self._resume(position, receive)
        except TimeoutError:
            if not answered:
                what = f"did not answer within {PROMPT_SECONDS} s."
                raise self._endpoint.failure(what, may_have_arrived=True) from None

    async def listen(self) -> bool:
        """Follow the GET stream. True once the session has expired; false if there is no stream."""
        position, offered, failures = Position(), False, 0
        while True:
            failures = min(failures + 1, 10)
            with contextlib.suppress(UpstreamFailed):
                async with self._get(position) as response:
                    status = response.status_code
                    if is_stream(response):
                        offered, failures = True, 0
                        async for message in messages_of(response, position):
                            self._deliver(message)
                    elif status < 500 and status not in (408, 409, 429):
                        # A server without a route for GET says 404 too.
                        return status == 404 and offered and self.id is not None
            await asyncio.sleep(min(position.retry_seconds * 2**failures, MAX_PAUSE_SECONDS))

    async def end(self) -> None:
        if self.id:
            with contextlib.suppress(UpstreamFailed):
                async with self._endpoint.open("DELETE", self._headers()):
                    self.id = None

    async def _post(
        self, message: Json, position: Position, receive: Callable[[Json], bool]
    ) -> None:
        sent = self._headers_for(message)
        async with self._endpoint.open("POST", sent, jsonrpc.dump(message)) as response:
            status = response.status_code
            if status == 404 and headers.SESSION in sent:
                raise SessionExpired(str(self._endpoint.failure("has ended the session.")))
            if response.is_success and message.get("method") == "initialize":
                self.id = response.headers.get(headers.SESSION)
            if not jsonrpc.is_request(message):
                if not response.is_success:
                    raise self._endpoint.refusal(response)
                if not is_stream(response):
                    await response.aread()
            elif response.is_success:
                async for incoming in messages_of(response, position):
                    receive(incoming)
            else:
                # A client chooses its protocol by the server's own error, so that is passed on.
                if status < 500 and status not in (401, 403):
                    async for body in messages_of(response, position):
                        if isinstance(member(body, "error", "code"), int):
                            error = {"message": "", **body["error"]}
                            receive({"jsonrpc": "2.0", "id": message["id"], "error": error})
                            return
                raise self._endpoint.refusal(response)

    async def _resume(self, position: Position, receive: Callable[[Json], bool]) -> None:
        """Ask for the rest of a response. The request itself is not sent again."""
        failures = 0
        while self._can_resume(position) and failures < RESUME_ATTEMPTS:
            await asyncio.sleep(position.retry_seconds)
            failures += 1
            event_id, opened = position.event_id, None
            with contextlib.suppress(UpstreamFailed):
                async with self._get(position) as response:
                    if is_stream(response):
                        opened = time.monotonic()
                        async for message in messages_of(response, position):
                            if receive(message):
                                return
            lasted = time.monotonic() - opened if opened else 0
            if position.event_id != event_id or lasted > HEALTHY_SECONDS:
                failures = 0
        raise self._endpoint.failure("sent no MCP answer.", may_have_arrived=True)

    def _can_resume(self, position: Position) -> bool:
        return bool(position.event_id and (self.handshake or self.id))

    def _get(self, position: Position) -> contextlib.AbstractAsyncContextManager[httpx.Response]:
        after = {"Last-Event-ID": position.event_id} if position.event_id else {}
        return self._endpoint.open("GET", self._headers() | after)

    def _headers(self) -> dict[str, str]:
        values = {headers.SESSION: self.id, headers.PROTOCOL: self._version}
        return {name: value for name, value in values.items() if value}

    def _headers_for(self, message: Json) -> dict[str, str]:
        if message.get("method") == "initialize":
            return {}
        version = version_in(message) or (None if self.handshake else self._version)
        return headers.mirrored(message, version, self._schemas) if version else self._headers()

    def _learn(self, request: Json, result: Any) -> None:
        if not isinstance(result, dict):
            return
        if request["method"] == "initialize":
            version = result.get("protocolVersion")
            self.handshake, self._version = request, version if isinstance(version, str) else None
        elif not self.handshake:
            self._version = version_in(request)
        if request["method"] == "tools/list" and isinstance(result.get("tools"), list):
            for tool in result["tools"]:
                self._schemas[str(member(tool, "name"))] = member(tool, "inputSchema")


def version_in(message: Json) -> str | None:
    """Only the 2026 protocol names its version in each request."""
    version = member(message, "params", "_meta", VERSION)
    return version if isinstance(version, str) else None


def _is_prompt(message: Json) -> bool:
    if not jsonrpc.is_request(message):
        return True
    method: str = message["method"]
    return method in ("initialize", "server/discover", "ping") or method.endswith("/list")


def _answers(incoming: Json, request: Json) -> bool:
    if "method" in incoming or not jsonrpc.is_request(request):
        return False
    if isinstance(incoming.get("error"), dict):
        return incoming.get("id") in (request["id"], None)
    return "result" in incoming and incoming.get("id") == request["id"]
