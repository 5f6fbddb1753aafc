"""Carries hints between processes over the Redis channel layer, off the caller's thread."""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any
from uuid import uuid4

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

from apps.core.bus import bus

logger = logging.getLogger(__name__)

_AWAY = "Redis is unavailable, so live updates are slower: %r"
_GREET_EVERY_SECONDS = 5


def publish(hint_id: str, topics: list[str]) -> None:
    bus.deliver(hint_id, topics)
    if settings.WISHUB_REDIS_URL:
        _relay().send(hint_id, topics)


def stir(*topics: str) -> None:
    """A hint with no event behind it, once the transaction commits. It may be lost."""
    transaction.on_commit(lambda: publish(uuid4().hex, list(topics)), robust=True)


def listen() -> None:
    """Start passing other processes' hints to this one's bus."""
    if settings.WISHUB_REDIS_URL:
        _relay().listen()


class _Relay:
    """Servers greet each other, and one that is alone has nobody to send its hints to."""

    def __init__(self) -> None:
        self._layer: Any = get_channel_layer()
        self._group = f"{settings.WISHUB_NAMESPACE}.hints"
        self._loop = asyncio.new_event_loop()
        # None is a greeting.
        self._outbox: asyncio.Queue[tuple[str, list[str]] | None] = asyncio.Queue(10_000)
        self._name, self._is_server = uuid4().hex, False
        self._others: dict[str, float] = {}
        self._tasks = [asyncio.run_coroutine_threadsafe(self._send_all(), self._loop)]
        threading.Thread(target=self._loop.run_forever, name="wishub-relay", daemon=True).start()

    def send(self, hint_id: str, topics: list[str]) -> None:
        if self._others or not self._is_server:
            self._loop.call_soon_threadsafe(self._enqueue, (hint_id, topics))

    def listen(self) -> None:
        self._is_server = True
        for work in (self._receive_all(), self._greet()):
            self._tasks.append(asyncio.run_coroutine_threadsafe(work, self._loop))

    def _enqueue(self, hint: tuple[str, list[str]] | None) -> None:
        # Every server also follows the audit log, which makes up for a dropped hint.
        with suppress(asyncio.QueueFull):
            self._outbox.put_nowait(hint)

    async def _greet(self) -> None:
        while True:
            await asyncio.sleep(_GREET_EVERY_SECONDS)
            gone_by = time.monotonic() - 12 * _GREET_EVERY_SECONDS
            self._others = {name: at for name, at in self._others.items() if at > gone_by}
            self._enqueue(None)

    async def _send_all(self) -> None:
        while True:
            hints = [await self._outbox.get()]
            hints += [self._outbox.get_nowait() for _ in range(self._outbox.qsize())]
            server = self._name if self._is_server else ""
            message = {"type": "hints", "hints": list(filter(None, hints)), "server": server}
            try:
                async with asyncio.timeout(5):
                    await self._layer.group_send(self._group, message)
            except Exception as error:
                await self._back_off(error)

    async def _receive_all(self) -> None:
        while True:
            try:
                channel = await self._layer.new_channel()
                await self._layer.group_add(self._group, channel)
                self._enqueue(None)
                while True:
                    self._hear(await self._layer.receive(channel))
            except Exception as error:
                with suppress(Exception):
                    await self._layer.flush()
                await self._back_off(error)

    def _hear(self, message: dict[str, Any]) -> None:
        if (server := message.get("server")) == self._name:
            return
        if server:
            if server not in self._others:
                self._enqueue(None)
            self._others[server] = time.monotonic()
        for hint_id, topics in message["hints"]:
            bus.deliver(hint_id, topics)

    async def _back_off(self, error: Exception) -> None:
        logger.warning(_AWAY, error)
        await asyncio.sleep(2)


_starting = threading.Lock()
_only_relay = cache(_Relay)


def _relay() -> _Relay:
    with _starting:
        return _only_relay()
