"""The one difference between the sync and the async client: how the caller waits.

The logic is written once, as coroutines that take a ``Caller``. With ``BLOCKING`` they never
suspend, so ``drive`` runs them on the calling thread without an event loop.
"""

import asyncio
import contextlib
import contextvars
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from ._errors import HubError

T = TypeVar("T")


class Caller(ABC):
    @abstractmethod
    async def wait(self, future: Future[Any], seconds: float | None = None) -> None:
        """Return when the future is done or the time is up. Never cancels it."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def invoke(self, call: "partial[Any]") -> Any:
        """Run a tool, whether it is sync or async."""

    async def result(self, future: Future[T], *, cancel: bool = True) -> T:
        """Wait for a request. An interrupted wait cancels it, unless ``cancel`` is false."""
        try:
            await self.wait(future)
        except BaseException:
            if cancel:
                future.cancel()
            raise
        if future.cancelled():
            raise HubError("The client was closed while this request was waiting.")
        return future.result()


class _Blocking(Caller):
    async def wait(self, future: Future[Any], seconds: float | None = None) -> None:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        done.wait(seconds)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def invoke(self, call: "partial[Any]") -> Any:
        if not inspect.iscoroutinefunction(call):
            return call()
        # On another thread, because this one may be inside an event loop already.
        with ThreadPoolExecutor(1) as pool:
            context = contextvars.copy_context()
            return pool.submit(lambda: context.run(asyncio.run, call())).result()


class _Awaiting(Caller):
    async def wait(self, future: Future[Any], seconds: float | None = None) -> None:
        done = asyncio.Event()
        future.add_done_callback(partial(_wake, asyncio.get_running_loop(), done.set))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await done.wait()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def invoke(self, call: "partial[Any]") -> Any:
        return await (call() if inspect.iscoroutinefunction(call) else asyncio.to_thread(call))


def _wake(loop: asyncio.AbstractEventLoop, wake: Callable[[], None], _: object) -> None:
    with contextlib.suppress(RuntimeError):  # The caller's loop may have closed meanwhile.
        loop.call_soon_threadsafe(wake)


BLOCKING: Caller = _Blocking()
AWAITING: Caller = _Awaiting()


def drive(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through ``BLOCKING``."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    work.close()
    raise RuntimeError("A blocking call tried to suspend.")
