"""Authors are paid on Celery's threads, so that a backlog holds up no deadline."""

import time

from celery import shared_task

from apps.core import broker, sweeps
from apps.economy.services import earning

EVERY_SECONDS = 5


def send_due() -> None:
    if earning.is_due():
        broker.queue(pay_authors)


@shared_task(name="economy.pay_authors")
def pay_authors() -> None:
    until = time.monotonic() + EVERY_SECONDS - 1

    def catch_up() -> None:
        while earning.step() and time.monotonic() < until:
            pass

    sweeps.attempt(catch_up)
