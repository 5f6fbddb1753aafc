"""A thread for what only this process holds, which the workers' sweeps cannot reach."""

import atexit
import threading
import time

from django.db import connection

from apps.cache import stats, stores, write_back
from apps.core import sweeps

_started = threading.Lock()


def start() -> None:
    if _started.acquire(blocking=False):
        threading.Thread(target=_run_forever, name="wishub-cache", daemon=True).start()
        atexit.register(write_back.flush)


def tick() -> None:
    if link := stores.current().link:
        link.probe()
        stats.share()
    write_back.flush()


def _run_forever() -> None:
    while True:
        time.sleep(1)
        sweeps.attempt(tick)
        # Only a flush opens one, and most processes never have anything to flush.
        connection.close()
