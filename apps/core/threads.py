"""Long work beside Celery's pool, which a few slow model calls would otherwise fill."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

from apps.core import sweeps


def start(name: str, work: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        try:
            sweeps.attempt(work)
        finally:
            connection.close()

    thread = threading.Thread(target=run, name=f"wishub-{name}", daemon=True)
    thread.start()
    return thread


@contextmanager
def beating(beat: Callable[[], object], *, every: float) -> Iterator[None]:
    """Call `beat` now and then while the block runs, and never after it."""
    over = threading.Event()

    def keep_beating() -> None:
        while not over.wait(every):
            sweeps.attempt(beat)

    thread = start("heartbeat", keep_beating)
    try:
        yield
    finally:
        over.set()
        thread.join()
