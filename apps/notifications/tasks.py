import logging
import threading
import time
from uuid import UUID

from celery import shared_task
from kombu.exceptions import OperationalError as BrokerError

from apps.core import threads
from apps.notifications import selectors, sending

logger = logging.getLogger(__name__)

_BROKER_REST_SECONDS = 60


@shared_task(name="notifications.send_due")
def send_due(channel_id: str) -> None:
    """Sends on a thread of the channel's own, as two silent servers could fill Celery's pool."""
    name = f"channel-{channel_id}"
    if all(thread.name != f"wishub-{name}" for thread in threading.enumerate()):
        threads.start(name, lambda: sending.send_due(UUID(channel_id)))


class Dispatcher:
    """The sweep that finds channels with work: new, due again, or left by a sender that died."""

    def __init__(self) -> None:
        self._broker_rests_until = 0.0

    def __call__(self) -> None:
        for channel_id in map(str, selectors.channels_with_work()):
            if not self._queue(channel_id):
                send_due(channel_id)

    def _queue(self, channel_id: str) -> bool:
        # Finding the broker down takes seconds, during which no deadline is swept.
        if time.monotonic() < self._broker_rests_until:
            return False
        try:
            send_due.delay(channel_id)
        except BrokerError as error:
            logger.warning("Notifications go without the broker for now: %s", error)
            self._broker_rests_until = time.monotonic() + _BROKER_REST_SECONDS
            return False
        return True
