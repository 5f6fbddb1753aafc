"""Waiting for a condition, so that a slow machine makes the test longer and no less sure."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a hub that is stuck takes this long.
PATIENCE_SECONDS = 240


class Failure(Exception):
    """The hub broke a promise, or the test could not go on."""


def until(what: str, check: Callable[[], T | None], *, every: float = 0.1) -> T:
    """The first truthy result of `check`."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        if time.monotonic() > give_up:
            raise Failure(f"Waited {PATIENCE_SECONDS} s in vain for {what}.")
        time.sleep(every)
    return result


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)
