"""The base of every Celery task. It spares callers the wait for a broker that is away."""

import logging
import time
from typing import Any

import celery
from kombu.exceptions import OperationalError as BrokerError

logger = logging.getLogger(__name__)

_REST_SECONDS = 10

_rests_until = 0.0


class Task(celery.Task):  # type: ignore[type-arg]
    def apply_async(self, *args: Any, **kwargs: Any) -> Any:
        """Each try at a silent broker takes seconds, which a request or the sweeps would lose."""
        global _rests_until
        if time.monotonic() < _rests_until:
            raise BrokerError("Redis did not answer a moment ago.")
        try:
            return super().apply_async(*args, **kwargs)
        except BrokerError as error:
            logger.warning("%s could not be queued: %s", self.name, error)
            _rests_until = time.monotonic() + _REST_SECONDS
            raise


def queue(task: Any, *arguments: object) -> bool:
    """False if the broker is away. A sweep then finds the work again."""
    try:
        task.delay(*arguments)
    except BrokerError:
        return False
    return True


def queue_or_call(task: Any, *arguments: object) -> None:
    """For a task that moves to a thread of its own at once."""
    if not queue(task, *arguments):
        task(*arguments)
