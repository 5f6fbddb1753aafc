"""A process that was told to stop: it takes no new work, and finishes or hands back what it has."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from apps.core.bus import bus
from apps.core.errors import Unavailable

TOPIC = "draining"

HandBack = Callable[[], object]

# The readiness probe fails, though a server may go on serving until its balancer has noticed.
announced = threading.Event()
begun = threading.Event()

_at_work: dict[object, HandBack | None] = {}


def begin() -> None:
    announced.set()
    begun.set()
    bus.deliver(TOPIC, [TOPIC])


def refusal() -> Unavailable:
    return Unavailable("This server is shutting down. Try again shortly.", code="draining")


async def wait() -> None:
    """Returns once draining has begun."""
    with bus.listen([TOPIC]) as listener:
        while not begun.is_set():
            await listener.wait(3600)


@contextmanager
def working(hand_back: HandBack | None = None) -> Iterator[None]:
    """The process waits for this block. If time runs out, it calls `hand_back` and exits."""
    token = object()
    _at_work[token] = hand_back
    try:
        yield
    finally:
        del _at_work[token]


def is_idle() -> bool:
    return not _at_work


def unfinished() -> list[HandBack]:
    return [hand_back for hand_back in _at_work.copy().values() if hand_back]
