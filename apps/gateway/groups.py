"""Group commit: requests that arrive while others of their kind are served go together next.

A request that comes alone is as quick as without this. Only in a stream does one wait for company.
"""

import asyncio
import logging
from collections.abc import Coroutine
from functools import partial
from typing import Any

from cachetools import TTLCache

from apps.core import pool
from apps.core.access import Caller
from apps.gateway import topics

logger = logging.getLogger(__name__)

# A larger request would keep the small ones behind it waiting.
MOST_BYTES = 16 * 1024
_MOST = 100
# A group that takes longer is probably waiting for a lock that the next one does not need.
_PATIENCE_SECONDS = 0.25
_LINGER_SECONDS = 0.004

_Request = tuple[dict[str, Any], asyncio.Future[Any]]

_waiting: dict[tuple[str, Caller], list[_Request]] = {}
# How large its groups have just been, and so how many a request may hope for.
_sizes: TTLCache[tuple[str, Caller], int] = TTLCache(1000, ttl=0.1)
_at_work: set[asyncio.Task[None]] = set()


async def perform(topic: str, caller: Caller, payload: dict[str, Any]) -> Any:
    """The reply, or None if the request has to go by itself after all. It may then run twice."""
    answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    if (topic, caller) not in _waiting:
        _waiting[topic, caller] = []
        _spawn(_form_groups(topic, caller))
    _waiting[topic, caller].append((payload, answer))
    return await answer


async def _form_groups(topic: str, caller: Caller) -> None:
    queue = _waiting[topic, caller]
    while queue:
        if len(queue) < _sizes.get((topic, caller), 0):
            await asyncio.sleep(_LINGER_SECONDS)
        first, queue[:] = queue[:_MOST], queue[_MOST:]
        # One whose socket has closed, perhaps for a revoked key, is not served.
        if group := [(payload, answer) for payload, answer in first if not answer.done()]:
            if len(group) > 1:
                _sizes[topic, caller] = max(len(group), _sizes.get((topic, caller), 0) - 1)
            await asyncio.wait([_spawn(_serve(topic, caller, group))], timeout=_PATIENCE_SECONDS)
    del _waiting[topic, caller]


async def _serve(topic: str, caller: Caller, group: list[_Request]) -> None:
    given, replies = [payload for payload, _answer in group], [None] * len(group)
    try:
        replies = await pool.run(partial(topics.perform_together, topic, caller, given))
    except Exception as error:
        if len(group) == 1 and not group[0][1].done():
            group[0][1].set_exception(error)
        # Each of several then meets its own error, or none.
        logger.debug("A group of %s has failed.", topic, exc_info=True)
    for (_payload, answer), reply in zip(group, replies, strict=True):
        if not answer.done():
            answer.set_result(reply)


def _spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    _at_work.add(task := asyncio.create_task(work))
    task.add_done_callback(_at_work.discard)
    return task
