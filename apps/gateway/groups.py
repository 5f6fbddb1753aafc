"""Group commit: requests that arrive while others of their kind are served go together next.

Nothing waits for company, so a request that comes alone is as quick as without this.
"""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

from apps.core import pool
from apps.core.access import Caller
from apps.gateway import topics

logger = logging.getLogger(__name__)

_MOST = 100
# A larger request would keep the small ones behind it waiting.
MOST_BYTES = 16 * 1024

_Request = tuple[dict[str, Any], asyncio.Future[Any]]

_waiting: dict[tuple[str, Caller], list[_Request]] = {}
_serving: set[asyncio.Task[None]] = set()


async def perform(topic: str, caller: Caller, payload: dict[str, Any]) -> Any:
    """The reply, or None if the request has to go by itself after all."""
    answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    if (topic, caller) not in _waiting:
        _waiting[topic, caller] = []
        _serving.add(task := asyncio.create_task(_serve(topic, caller)))
        task.add_done_callback(_serving.discard)
    _waiting[topic, caller].append((payload, answer))
    return await answer


async def _serve(topic: str, caller: Caller) -> None:
    queue = _waiting[topic, caller]
    while queue:
        group, queue[:] = queue[:_MOST], queue[_MOST:]
        replies = await pool.run(partial(_try, topic, caller, [payload for payload, _ in group]))
        for (_payload, answer), reply in zip(group, replies, strict=True):
            with suppress(asyncio.InvalidStateError):  # Its socket may have closed.
                answer.set_result(reply)
    del _waiting[topic, caller]


def _try(topic: str, caller: Caller, given: list[dict[str, Any]]) -> list[Any]:
    try:
        if len(given) == 1:
            return [topics.perform(topic, caller, given[0])[0]]
        return topics.perform_together(topic, caller, given)
    except Exception:
        logger.debug("A group of %s goes one by one.", topic, exc_info=True)
    # Each then meets its own error, or none.
    return [None] * len(given)
