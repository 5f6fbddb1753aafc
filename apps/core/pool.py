"""The fixed threads that do a server's database work. Each keeps one connection."""

import asyncio
import contextvars
import select
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections

from apps.core import visits

T = TypeVar("T")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

# After longer, a firewall may have dropped the connection without a word.
_TRUSTED_SECONDS = 10

_used = threading.local()


async def run(job: Callable[[], T]) -> T:
    """Cancelling it drops a job that has not begun."""
    answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    _threads.give((partial(_work, job, visits.current.get()), answer))
    return await answer


def waiting() -> int:
    return len(_threads.backlog)


class _Threads:
    """The thread that was busy last takes the next job.

    A `ThreadPoolExecutor` takes turns, so each job meets a thread and a database process that have
    gone cold.
    """

    def __init__(self) -> None:
        self.backlog: deque[_Job] = deque()
        self._idle: list[SimpleQueue[_Job]] = []
        self._lock, self._started = threading.Lock(), 0

    def give(self, job: _Job) -> None:
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
            elif self._started < settings.WISHUB_THREADS:
                name = f"wishub-pool-{self._started}"
                threading.Thread(target=self._serve, args=[[job]], name=name, daemon=True).start()
                self._started += 1
            else:
                self.backlog.append(job)

    def _serve(self, first: list[_Job]) -> None:
        inbox: SimpleQueue[_Job] = SimpleQueue()
        inbox.put(first.pop())
        while True:
            self._do(*inbox.get(), inbox)

    def _do(self, work: Callable[[], Any], answer: asyncio.Future[Any], inbox: Any) -> None:
        try:
            settle = partial(answer.set_result, None if answer.cancelled() else work())
        except BaseException as error:
            settle = partial(answer.set_exception, error)
        # Before the answer, which may bring the next job at once.
        with self._lock:
            if self.backlog:
                inbox.put(self.backlog.popleft())
            else:
                self._idle.append(inbox)
        # The loop is closed while a server shuts down.
        with suppress(RuntimeError):
            answer.get_loop().call_soon_threadsafe(lambda: answer.done() or settle())


_threads = _Threads()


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
