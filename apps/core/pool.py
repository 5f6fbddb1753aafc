"""The fixed threads that do a server's database work. Each keeps one connection."""

import asyncio
import contextvars
import select
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections

from apps.core import visits

T = TypeVar("T")

# After longer, a firewall may have dropped the connection without a word.
_TRUSTED_SECONDS = 10

_used = threading.local()


async def run(job: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_threads().submit(_work, job, visits.current.get()))


def waiting() -> int:
    return _threads()._work_queue.qsize()


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings.WISHUB_THREADS, thread_name_prefix="wishub-pool")


def _work(job: Callable[[], T], visit: visits.Visit | None) -> T:
    _check_connection()
    # A new context, so that one request's language is not the next one's.
    context = contextvars.Context()
    context.run(visits.current.set, visit)
    return context.run(job)


def _check_connection() -> None:
    """Django would ask the server before each job. One that has hung up has also said so."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    now = time.monotonic()
    idle, _used.at = now - getattr(_used, "at", 0), now
    is_sound = connection.connection and connection.autocommit and not connection.errors_occurred
    if not (is_sound and idle < _TRUSTED_SECONDS and _is_silent(connection.connection)):
        close_old_connections()


def _is_silent(link: Any) -> bool:
    if not hasattr(link, "fileno"):
        return True
    if link.closed:
        return False
    poll = select.poll()
    poll.register(link, select.POLLIN)
    return not poll.poll(0)
