"""Serves Django from the fixed threads.

Django's own ASGI handler starts a thread, and so a database connection, for each request. This
one runs a request's whole middleware chain in one turn on the pool, and gives the thread back
while a body arrives or a long poll waits.
"""

import asyncio
import io
import sys
import tempfile
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import IO, Any

from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from apps.core import draining, limits, outages, pool, visits, waiting
from apps.core.bus import bus
from apps.core.errors import Invalid
from apps.core.failures import error_response, explain

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

_CHUNK_BYTES = 256 * 1024
_GIVE_WAY_SECONDS = 0.0001


class _Body:
    """It closes when nobody holds it: a thread may still be reading after its client has left."""

    def __init__(self, *, on_disk: bool) -> None:
        # An upload goes to disk, since nobody has checked its sender's key yet.
        self.file: IO[bytes] = tempfile.TemporaryFile() if on_disk else io.BytesIO()  # noqa: SIM115
        weakref.finalize(self, _close, self.file)


def _close(file: IO[bytes]) -> None:
    # Closing writes what is buffered, which a full disk refuses once more.
    with suppress(OSError):
        file.close()


class HTTPHandler(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._refreshes = asyncio.Semaphore(1)

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        try:
            await self._read_and_attend(scope, receive, send)
        except OSError as error:
            if not outages.is_disk_full(error):
                raise
            await send_response(error_response(explain(error)), send)

    async def _read_and_attend(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        limit = limits.body_bytes(scope["path"])
        body = _Body(on_disk=limit != limits.BODY_BYTES)
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body.file.write(message.get("body", b""))
            if body.file.tell() > limit:
                return await send_response(error_response(limits.body_too_large(limit)), send)
            if not message.get("more_body"):
                body.file.flush()
                return await self._attend(scope, body, receive, send)

    async def _attend(
        self, scope: dict[str, Any], body: _Body, receive: Receive, send: Send
    ) -> None:
        serving = asyncio.ensure_future(self._serve(scope, body, send))
        gone = asyncio.ensure_future(receive())
        try:
            # A poll must end with its client, or it would claim an action for nobody.
            await asyncio.wait([serving, gone], return_when=asyncio.FIRST_COMPLETED)
            if serving.done():
                serving.result()
        finally:
            serving.cancel()
            gone.cancel()

    async def _serve(self, scope: dict[str, Any], body: _Body, send: Send) -> None:
        is_page = not scope["path"].startswith("/api")
        is_refresh = is_page and any(name == b"x-refresh" for name, _value in scope["headers"])
        async with self._refreshing() if is_refresh else nullcontext():
            response = await waiting.settle(lambda: self._respond(scope, body))
        await send_response(response, send)

    @asynccontextmanager
    async def _refreshing(self) -> AsyncIterator[None]:
        """Live pages all refresh on the same event. They take turns, and give way to agents."""
        async with self._refreshes:
            usual = sys.getswitchinterval()
            # A call needs the interpreter back after each query, and would wait 5 ms every time.
            sys.setswitchinterval(_GIVE_WAY_SECONDS)
            try:
                yield
            finally:
                sys.setswitchinterval(usual)

    def _respond(
        self, scope: dict[str, Any], body: _Body
    ) -> tuple[HttpResponseBase, waiting.Hold | None]:
        length = body.file.seek(0, io.SEEK_END)
        body.file.seek(0)
        try:
            request = ASGIRequest(scope, body.file)
        except (ValueError, LookupError):
            return error_response(Invalid("The address or a header cannot be decoded.")), None
        # A chunked body has no length, and without one it would be read as empty.
        request.META["CONTENT_LENGTH"] = str(length)
        response = self.get_response(request)
        if visit := visits.current.get():
            _describe(visit, request)
        return response, getattr(response, "hold", None)


def _describe(visit: visits.Visit, request: HttpRequest) -> None:
    if (match := request.resolver_match) and not match.route.startswith("^"):
        visit.route = "/admin/" if match.app_name == "admin" else f"/{match.route}"
    elif request.path.startswith("/static/"):
        visit.route = "/static/"
    # Only what the request has already found out: asking for its user would cost a query.
    if caller := getattr(request, "auth", None):
        visit.caller = f"{caller.type}:{caller.name}"
    elif name := getattr(getattr(request, "_cached_user", None), "username", ""):
        visit.caller = f"person:{name}"


async def send_response(response: HttpResponseBase, send: Send) -> None:
    if isinstance(response, HttpResponse):
        response["Content-Length"] = len(response.content)
    headers = [(name.encode("ascii"), value.encode("latin1")) for name, value in response.items()]
    headers += [
        (b"Set-Cookie", c.OutputString().encode("ascii")) for c in response.cookies.values()
    ]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    if isinstance(response, HttpResponse):
        await send({"type": "http.response.body", "body": response.content})
    elif isinstance(response, waiting.Feed):
        await _send_feed(response, send)
    elif isinstance(response, StreamingHttpResponse):
        parts = iter(response)
        try:
            while chunk := await pool.run(lambda: _gather(parts)):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            await pool.run(response.close)


async def _send_feed(feed: waiting.Feed, send: Send) -> None:
    while True:
        mark = bus.mark
        chunk, hold = await pool.run(feed.read)
        if draining.begun.is_set():
            hold = None
        await send({"type": "http.response.body", "body": chunk, "more_body": hold is not None})
        if hold is None:
            return
        with bus.listen((*hold.topics, draining.TOPIC), since=mark) as listener:
            await listener.wait(hold.seconds)


def _gather(parts: Iterator[bytes]) -> bytes:
    chunk = bytearray()
    for part in parts:
        chunk += part
        if len(chunk) >= _CHUNK_BYTES:
            break
    return bytes(chunk)
