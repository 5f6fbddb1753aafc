"""Long polls that hold neither a thread nor a connection.

An operation that has nothing final to say returns its answer so far with a `Hold`. It is run
again whenever one of the hold's topics stirs, so it must be safe to repeat.
"""

import asyncio
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.http import StreamingHttpResponse

from apps.core import draining, pool, sweeps, visits
from apps.core.bus import bus

T = TypeVar("T")

_kept: ContextVar[dict[str, Any] | None] = ContextVar("kept", default=None)


@dataclass(frozen=True)
class Hold:
    topics: tuple[str, ...]
    seconds: float
    # Called if the wait ends with nothing final said: its time ran out, or its client left.
    given_up: Callable[[], object] | None = None
    # The answer so far still holds if no topic has stirred when the time is up.
    lasts: bool = False


@dataclass(frozen=True)
class Answer:
    data: Any
    hold: Hold | None = None
    # What a protocol puts next to `data` in the REST envelope.
    beside: dict[str, Any] = field(default_factory=dict)


class Feed(StreamingHttpResponse):
    """Server-sent events. `read` gives what is new and how to wait for more, or None at the end."""

    def __init__(self, read: Callable[[], tuple[bytes, Hold | None]]) -> None:
        super().__init__((read()[0] for _once in range(1)), content_type="text/event-stream")
        self.read = read
        self["Cache-Control"], self["X-Accel-Buffering"] = "no-store", "no"


def once(name: str, make: Callable[[], T]) -> T:
    """For the part of an operation that is not safe to repeat: a later turn gets the first's."""
    if (kept := _kept.get()) is None:
        return make()
    if name not in kept:
        kept[name] = make()
    value: T = kept[name]
    return value


async def settle(attempt: Callable[[], tuple[T, Hold | None]]) -> T:
    started, hold = time.monotonic(), None
    kept: dict[str, Any] = {}

    def turn() -> tuple[T, Hold | None]:
        _kept.set(kept)
        return attempt()

    try:
        while True:
            mark = bus.mark
            result, hold = await pool.run(turn)
            if hold is None or (left := started + hold.seconds - time.monotonic()) <= 0:
                return result
            if draining.begun.is_set():
                return result
            paused = time.monotonic()
            with bus.listen((*hold.topics, draining.TOPIC), since=mark) as listener:
                heard = await listener.wait(left)
            if visit := visits.current.get():
                visit.held += time.monotonic() - paused
            if hold.lasts and not heard:
                return result
    finally:
        if hold and (given_up := hold.given_up):
            # Shielded, since this may itself be the cancelling of the request.
            await asyncio.shield(pool.run(lambda: sweeps.attempt(given_up)))
