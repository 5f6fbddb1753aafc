"""Long work beside Celery's pool, which a few slow model calls would otherwise fill."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone

from apps.core import draining, sweeps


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
def beating(
    beat: Callable[[], object], *, every: float, hand_back: draining.HandBack | None = None
) -> Iterator[None]:
    """Call `beat` now and then while the block runs, and never after it.

    `hand_back` frees the work for another process, if this one must stop before the block ends.
    """
    over = threading.Event()

    def keep_beating() -> None:
        while not over.wait(every):
            sweeps.attempt(beat)

    def give_up() -> None:
        over.set()
        thread.join()
        if hand_back:
            hand_back()

    thread = start("heartbeat", keep_beating)
    try:
        with draining.working(give_up):
            yield
    finally:
        over.set()
        thread.join()


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.WISHUB_LEASE_SECONDS)
