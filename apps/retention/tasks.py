"""Erasing runs on Celery's threads, so that a large run holds up no deadline."""

import logging
import time

from celery import shared_task
from django.core.cache import cache
from kombu.exceptions import OperationalError as BrokerError

from apps.core import sweeps
from apps.retention import history, pruning, services

logger = logging.getLogger(__name__)

EVERY_SECONDS = 3
_BUSY = "retention:busy"


def send_due() -> None:
    if services.under_way().exists() or pruning.is_due():
        try:
            erase_due.delay()
        except BrokerError as error:
            logger.warning("Erasing could not be queued: %s", error)


@shared_task(name="retention.erase_due")
def erase_due() -> None:
    # Only to spare threads. Two at once would do no harm.
    if cache.add(_BUSY, True, timeout=60) is False:
        return
    try:
        until = time.monotonic() + EVERY_SECONDS - 1
        requests = services.under_way()
        sweeps.attempt(
            lambda: sweeps.each(requests, lambda pk: services.carry_out(pk, until=until))
        )
        sweeps.attempt(lambda: pruning.prune(until=until))
    finally:
        cache.delete(_BUSY)


@shared_task(name="retention.tidy")
def tidy() -> None:
    sweeps.attempt(lambda: history.tidy(until=time.monotonic() + 10))
