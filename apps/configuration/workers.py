"""A slow sweep must not leave a worker's tasks with old settings or rules."""

from collections.abc import Callable
from contextlib import suppress

from celery.signals import task_prerun
from django.db import DatabaseError, InterfaceError


def before_each_task(refresh: Callable[[], object]) -> None:
    def receive(**signal: object) -> None:
        with suppress(DatabaseError, InterfaceError):
            refresh()

    task_prerun.connect(receive, weak=False)
