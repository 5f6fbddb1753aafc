"""Authors are paid on Celery's threads, so that a backlog holds up no deadline."""

import logging
import time

from celery import shared_task
from kombu.exceptions import OperationalError as BrokerError

from apps.core import sweeps
from apps.economy.services import earning

logger = logging.getLogger(__name__)

EVERY_SECONDS = 5


def send_due() -> None:
    if earning.is_due():
        try:
            pay_authors.delay()
        except BrokerError as error:
            logger.warning("Paying authors could not be queued: %s", error)


@shared_task(name="economy.pay_authors")
def pay_authors() -> None:
    until = time.monotonic() + EVERY_SECONDS - 1

    def catch_up() -> None:
        while earning.step() and time.monotonic() < until:
            pass

    sweeps.attempt(catch_up)
