"""Periodic work that reads what is due from the database. Any number of processes may sweep."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.core.cache import cache
from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import QuerySet
from kombu.exceptions import OperationalError as BrokerError

logger = logging.getLogger(__name__)

Sweep = Callable[[], object]

_HEARTBEAT = "sweeps:heartbeat"
_sweeps: dict[Sweep, float] = {}


def register(sweep: Sweep, *, every: float = 0) -> None:
    _sweeps[sweep] = every


def register_task(task: Any, *, every: float) -> None:
    """Queue a Celery task now and then. A message that is lost is sent again next time."""

    def enqueue() -> None:
        try:
            task.delay()
        except BrokerError as error:
            logger.warning("%s could not be queued: %s", task.name, error)

    register(enqueue, every=every)


def run_forever() -> None:
    due = dict.fromkeys(_sweeps, 0.0)
    while True:
        for sweep, every in _sweeps.items():
            if (now := time.monotonic()) >= due[sweep]:
                due[sweep] = now + every
                attempt(sweep)
        cache.set(_HEARTBEAT, True, timeout=15)
        time.sleep(0.5)


def attempt(sweep: Sweep) -> None:
    """A failure is logged and no more: the next round finds the same work."""
    try:
        close_old_connections()
        sweep()
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database is unavailable: %s", error)
    except Exception:
        logger.exception("A sweep failed")


def each(due: QuerySet[Any], handle: Callable[[Any], object]) -> None:
    """Handle due rows by id, a batch at a time. One that fails does not hold up the rest."""
    for pk in list(due.values_list("pk", flat=True)[:500]):
        try:
            handle(pk)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("A sweep failed on %s %s", due.model.__name__, pk)


def are_running() -> bool:
    return bool(cache.get(_HEARTBEAT))
