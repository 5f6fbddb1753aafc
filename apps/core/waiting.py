"""Long polls that hold neither a thread nor a connection.

An operation that has nothing final to say returns its answer so far with a `Hold`. It is run
again whenever one of the hold's topics stirs, so it must be safe to repeat.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from apps.core import pool
from apps.core.bus import bus

T = TypeVar("T")


@dataclass(frozen=True)
class Hold:
    topics: tuple[str, ...]
    seconds: float


@dataclass(frozen=True)
class Answer:
    data: Any
    hold: Hold | None = None


async def settle(attempt: Callable[[], tuple[T, Hold | None]]) -> T:
    started = time.monotonic()
    while True:
        mark = bus.mark
        result, hold = await pool.run(attempt)
        if hold is None or (left := started + hold.seconds - time.monotonic()) <= 0:
            return result
        with bus.listen(hold.topics, since=mark) as listener:
            await listener.wait(left)
