"""Threads for a worker's sync function.

They are not a `ThreadPoolExecutor`'s, which the interpreter would wait for as it exits.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from queue import SimpleQueue

_Inbox = SimpleQueue[tuple[Callable[[], None], asyncio.Future[None]] | None]


class Threads:
    """For one event loop. There are as many as were ever busy at once."""

    def __init__(self) -> None:
        self._idle: list[_Inbox] = []
        self._all: list[_Inbox] = []

    def run(self, work: Callable[[], None]) -> asyncio.Future[None]:
        done, context = asyncio.get_running_loop().create_future(), contextvars.copy_context()
        if self._idle:
            inbox = self._idle.pop()
        else:
            self._all.append(inbox := SimpleQueue())
            self._start(inbox)
        inbox.put((lambda: context.run(work), done))
        return done

    def close(self) -> None:
        """Each ends when its work does."""
        for inbox in self._all:
            inbox.put(None)

    def _start(self, inbox: _Inbox) -> None:
        threading.Thread(target=self._serve, args=[inbox], name="wishub-task", daemon=True).start()

    def _serve(self, inbox: _Inbox) -> None:
        while job := inbox.get():
            work, done = job
            try:
                work()
                self._idle.append(inbox)
            finally:
                with contextlib.suppress(RuntimeError):  # The loop may have closed.
                    done.get_loop().call_soon_threadsafe(_finish, done)
            del job, work


def _finish(done: asyncio.Future[None]) -> None:
    if not done.done():
        done.set_result(None)
