"""Periodic work that reads what is due from the database. Any number of processes may sweep."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import broker, draining, outages

logger = logging.getLogger(__name__)

Sweep = Callable[[], object]


@dataclass
class Progress:
    # When this process last finished a round, or began its first. None if it does not sweep.
    swept_at: datetime | None = None
    # The sweeps whose latest try failed.
    failing: frozenset[str] = frozenset()


progress = Progress()
_sweeps: dict[Sweep, float] = {}


def register(sweep: Sweep, *, every: float = 0) -> None:
    _sweeps[sweep] = every


def register_task(task: Any, *, every: float) -> None:
    """Queue a Celery task now and then. A message that is lost is sent again next time."""

    def enqueue() -> None:
        broker.queue(task)

    register(enqueue, every=every)


def run_until_stopped() -> None:
    due = dict.fromkeys(_sweeps, 0.0)
    while not draining.begun.is_set():
        for sweep, every in _sweeps.items():
            if (now := time.monotonic()) >= due[sweep] and not draining.begun.is_set():
                due[sweep] = now + every
                name = {f"{sweep.__module__}.{getattr(sweep, '__name__', type(sweep).__name__)}"}
                went_well = attempt(sweep)
                progress.failing = progress.failing - name if went_well else progress.failing | name
        progress.swept_at = timezone.now()
        time.sleep(0.5)


def attempt(sweep: Sweep) -> bool:
    """Whether it went well. A failure is only logged: the next round finds the same work."""
    try:
        with draining.working():
            close_old_connections()
            sweep()
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database is unavailable: %s", error)
        outages.note(error)
    except Exception:
        logger.exception("A sweep failed")
    else:
        return True
    return False


def each(due: QuerySet[Any], handle: Callable[[Any], object]) -> None:
    """Handle due rows by id, a batch at a time. One that fails does not hold up the rest."""
    for pk in list(due.values_list("pk", flat=True)[:500]):
        try:
            handle(pk)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            logger.exception("A sweep failed on %s %s", due.model.__name__, pk)
