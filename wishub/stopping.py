"""Ends a server or worker when a signal asks for it: cleanly, and within a bound."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from django.conf import settings
from django.db import connection

from apps.audit import chain
from apps.cache import write_back
from apps.core import draining, sweeps
from apps.monitoring.processes import Presence

logger = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# For handing back and sealing, after the time for draining.
_CLOSING_SECONDS = 5


def on_signal(stop: Callable[[], object]) -> None:
    """The first signal runs `stop` on a thread of its own. A second ends the process at once."""

    def first(_number: int, _frame: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        draining.announced.set()
        threading.Thread(target=stop, name="wishub-stopping").start()

    for number in _SIGNALS:
        signal.signal(number, first)


def drain(presence: Presence, is_quiet: Callable[[], bool]) -> NoReturn:
    """Wait for the work in hand, hand back what is left, seal the log and exit."""
    logger.info("Stopping")
    seconds = settings.WISHUB_DRAIN_SECONDS
    deadline = time.monotonic() + seconds
    threading.Timer(seconds + _CLOSING_SECONDS, _give_up).start()
    draining.begin()
    # Twice running, since work passes from one thread to another.
    calm = 0
    while calm < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
        calm = calm + 1 if is_quiet() and draining.is_idle() else 0
    if calm < 2:
        logger.warning("Stopping with work unfinished after %s s (WISHUB_DRAIN_SECONDS).", seconds)
    for step in write_back.flush, presence.leave, chain.seal, *draining.unfinished(), _checkpoint:
        sweeps.attempt(step)
    logger.info("Stopped")
    # An ordinary exit would wait for every pool thread, and let handed-back work run on.
    os._exit(0)


def _checkpoint() -> None:
    """So that SQLite's main file alone holds everything, as after an ordinary exit."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _give_up() -> NoReturn:
    logger.error("Stopping without having sealed the log: the database does not answer.")
    os._exit(1)
