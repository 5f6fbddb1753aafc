"""The base of every Celery task. It spares callers the wait for a broker that is away."""

import time
from typing import Any

import celery
from kombu.exceptions import OperationalError as BrokerError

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
        except BrokerError:
            _rests_until = time.monotonic() + _REST_SECONDS
            raise
