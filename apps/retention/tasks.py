"""Erasing runs on Celery's threads, so that a large run holds up no deadline."""

import time

from celery import shared_task
from django.core.cache import cache

from apps.core import broker, sweeps
from apps.retention import history, pruning, services

EVERY_SECONDS = 3
_BUSY = "retention:busy"


def send_due() -> None:
    if services.under_way().exists() or pruning.is_due():
        broker.queue(erase_due)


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
