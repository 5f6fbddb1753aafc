"""The websocket at /ws/v1."""

import asyncio
import logging
import time
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from django.utils import timezone
from rest_framework import serializers

from apps.core import draining, limits, payloads, pool, visits, waiting
from apps.core.access import Caller
from apps.core.bus import bus
from apps.core.errors import Invalid, NotAuthenticated, TooMany, Unavailable
from apps.core.failures import explain
from apps.core.serializers import Anything, Choice, Count, Input, parse
from apps.gateway import groups, streams, topics
from apps.gateway.identity import Credentials
from apps.monitoring import meters

logger = logging.getLogger("wishub.requests")

REVOKED = 4401
CONNECT_AGAIN = 4503
_OWN_TOPICS = ("subscribe", "unsubscribe", "ping")
_MAX_OPEN = 2000
_RECHECK_SECONDS = 60.0


class Request(Input):
    message_id = Anything()
    type = Choice(["request"])
    topic = serializers.CharField(max_length=100)
    payload = Anything(default=dict)
    timestamp = Anything(required=False)


class Subscription(Input):
    stream = serializers.CharField(max_length=100)
    after = Count(default=0)


class Socket(AsyncWebsocketConsumer):
    """Hints come from the process's bus, so a socket has no channel of its own."""

    caller: Caller

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._streams: dict[str, asyncio.Task[None]] = {}
        self.scope, self.base_send = scope, send
        try:
            with meters.sockets.track_inprogress(), suppress(StopConsumer):
                # Channels' own loop makes a task for each message, and tidies connections on one
                # thread that all sockets queue for.
                while True:
                    message = await receive()
                    await getattr(self, message["type"].replace(".", "_"))(message)
        finally:
            self._cancel_all()

    async def connect(self) -> None:
        self._credentials = Credentials.of(self.scope)
        mark = bus.mark
        try:
            self.caller = await pool.run(self._credentials.caller)
        except NotAuthenticated:
            await self.close()
            return
        except Exception as error:
            if not isinstance(explain(error), Unavailable):
                raise
            # A refused handshake is a 403, which would say that the key is bad.
            await self.accept()
            await self.close(code=CONNECT_AGAIN)
            return
        await self.accept()
        self._spawn(self._guard(mark))

    async def websocket_disconnect(self, message: Any) -> None:
        self._cancel_all()
        raise StopConsumer

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if not hasattr(self, "caller"):
            return
        raw = text_data.encode() if text_data is not None else bytes_data or b""
        message: Any = None
        visits.begin().caller = f"{self.caller.type}:{self.caller.name}"
        try:
            if len(raw) > limits.BODY_BYTES:
                raise limits.body_too_large()
            message = payloads.loads(raw)
            request = parse(Request, message)
            if not isinstance(request["payload"], dict):
                raise Invalid("payload: It must be an object.")
            limits.requests.count(self.caller.key_id or self.caller.name)
            if draining.begun.is_set():
                raise draining.refusal()
            if len(self._tasks) > _MAX_OPEN:
                raise TooMany(f"A socket may have {_MAX_OPEN} requests and streams open.")
        except Exception as error:
            await self._fail(message if isinstance(message, dict) else {}, error)
        else:
            # An empty set means that the guard has closed the socket.
            if self._tasks:
                self._spawn(self._serve(request, len(raw)))

    async def _serve(self, request: dict[str, Any], size: int) -> None:
        topic, payload = request["topic"], request["payload"]
        try:
            if topic == "subscribe":
                await self._subscribe(request, **parse(Subscription, payload))
            elif topic == "unsubscribe":
                self._end_stream(parse(Subscription, payload)["stream"])
                await self._reply(request, "response", {})
            elif topic == "ping":
                await self._reply(request, "response", {})
            else:
                started = time.monotonic()
                data = await self._perform(topic, payload, size)
                if visit := visits.current.get():
                    seconds = time.monotonic() - started - visit.held
                    meters.socket_seconds.labels(topic).observe(seconds)
                await self._reply(request, "response", data)
        except Exception as error:
            await self._fail(request, error)

    async def _perform(self, topic: str, payload: dict[str, Any], size: int) -> Any:
        may_join = size <= groups.MOST_BYTES and topics.goes_together(topic, payload)
        if may_join and (data := await groups.perform(topic, self.caller, payload)):
            return data
        return await waiting.settle(lambda: topics.perform(topic, self.caller, payload))

    async def _subscribe(self, request: dict[str, Any], stream: str, after: int) -> None:
        await pool.run(lambda: streams.check(stream, self.caller))
        self._end_stream(stream)
        if task := asyncio.current_task():
            self._streams[stream] = task
        with streams.open_stream(stream, after=after) as notifications:
            await self._reply(request, "response", {"stream": stream})
            async for payload in notifications:
                notice = {"message_id": uuid.uuid4().hex, "topic": stream}
                await self._reply(notice, "notification", payload)

    async def _guard(self, mark: int) -> None:
        """Close the socket when its key or session stops being valid, and follow role changes."""
        about = [f"key/{self.caller.key_id}", f"{self.caller.type}/{self.caller.name}"]
        with bus.listen([*about, draining.TOPIC], since=mark) as listener:
            while not draining.begun.is_set():
                seconds = _RECHECK_SECONDS
                if self.caller.expires_at:
                    left = (self.caller.expires_at - timezone.now()).total_seconds()
                    seconds = min(seconds, max(left, 0.1))
                await listener.wait(seconds)
                try:
                    self.caller = await pool.run(self._credentials.caller)
                except Exception as error:
                    # If the database cannot say, the client connects again once it can.
                    unsure = isinstance(explain(error), Unavailable)
                    await self.close(code=CONNECT_AGAIN if unsure else REVOKED)
                    self._cancel_all()
                    return
        # Streams never end, but each request gets its answer first.
        while requests := self._tasks - {asyncio.current_task(), *self._streams.values()}:
            await asyncio.wait(requests, timeout=0.1)
        await self.close(code=CONNECT_AGAIN)
        self._cancel_all()

    async def _fail(self, request: dict[str, Any], exception: Exception) -> None:
        error = explain(exception)
        await self._reply(request, "error", error.as_dict() | {"status": error.status})

    async def _reply(self, request: dict[str, Any], kind: str, payload: Any) -> None:
        message = {
            "message_id": request.get("message_id"),
            "type": kind,
            "topic": request.get("topic"),
            "payload": payload,
            "timestamp": timezone.now().isoformat(),
        }
        if kind != "notification":
            _count(request.get("topic"), payload["status"] if kind == "error" else 200)
        # The client may have left before word of it has reached this consumer.
        with suppress(Disconnected):
            await self.send(text_data=payloads.dumps(message))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _end_stream(self, stream: str) -> None:
        if task := self._streams.pop(stream, None):
            task.cancel()

    def _cancel_all(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()


def _count(topic: object, status: int) -> None:
    if not (isinstance(topic, str) and (topic in _OWN_TOPICS or topics.exists(topic))):
        topic = "unknown"
    meters.socket_requests.labels(topic, status).inc()
    if topic != "ping" and logger.isEnabledFor(logging.INFO) and (visit := visits.current.get()):
        facts = {"topic": topic, "status": status, "caller": visit.caller}
        logger.info("Socket request", extra={"facts": facts})
