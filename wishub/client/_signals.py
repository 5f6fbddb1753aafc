"""SIGINT and SIGTERM while a worker serves."""

import asyncio
import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

_DEFAULTS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
# Several workers may serve on one loop, and a signal is meant for them all.
_listeners: list[Callable[[], object]] = []
_earlier: dict[int, Any] = {}


@contextlib.contextmanager
def calling_on_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Has the running loop call ``stop``. Off the main thread it does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()

    def listener() -> None:
        loop.call_soon_threadsafe(stop)

    _listeners.append(listener)
    if not _earlier:
        _earlier.update({number: signal.signal(number, _tell) for number in _DEFAULTS})
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # In a forked child.
            _listeners.remove(listener)
        if not _listeners:
            _restore(_earlier)


def _tell(*_signal: object) -> None:
    for listener in _listeners:
        listener()


def _restore(handlers: dict[int, Any]) -> None:
    for number in _earlier:
        # None stands for a handler that Python did not install.
        signal.signal(number, _DEFAULTS[number] if handlers[number] is None else handlers[number])
    _earlier.clear()


def _forget() -> None:
    """A forked child has no loop to tell, so nothing but SIGKILL would end it."""
    _listeners.clear()
    _restore(_DEFAULTS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
