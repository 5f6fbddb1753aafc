"""The work that goes on beside requests: sweeps, Celery, and following the audit log."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from celery import signals
from django.utils import timezone

from apps.audit.follower import Follower
from apps.configuration import in_force
from apps.core import draining, relay, sweeps
from apps.core.errors import HubError
from apps.encryption import keyring
from apps.monitoring.models import Duty
from apps.monitoring.processes import Presence
from wishub import stopping
from wishub.celery import app

_tasks_at_work: dict[str, ExitStack] = {}


def follow_changes(presence: Presence) -> None:
    """Let this server's waiting clients hear of what other processes do, and those know of it."""
    relay.listen()
    follower = Follower()

    def follow() -> None:
        while not draining.begun.is_set():
            sweeps.attempt(follower.catch_up)
            sweeps.attempt(in_force.refresh_if_stale)
            sweeps.attempt(keyring.follow)
            sweeps.attempt(presence.report)
            time.sleep(0.5)

    _in_thread("follower", follow)


def work_in_process(concurrency: int = 2) -> threading.Thread:
    """The sweeps need no broker, so deadlines hold without Redis. Returns Celery's thread."""
    sweeps.progress.swept_at = timezone.now()
    _in_thread("sweeps", sweeps.run_until_stopped)
    signals.task_prerun.connect(_task_began)
    signals.task_postrun.connect(_task_ended)
    worker = app.WorkController(
        pool_cls="threads",
        concurrency=concurrency,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    return _in_thread("celery", worker.start)


def work(concurrency: int, *, when_ready: Callable[[], object]) -> None:
    """Be a worker until stopped."""
    from celery.worker import state

    presence = Presence(Duty.WORKER)
    celery = work_in_process(concurrency)

    def stop() -> None:
        # As Celery's own handler does. It then puts back the messages that it has not begun.
        state.should_stop = 0  # type: ignore[assignment]
        # Without Redis it may not notice for long, and the sweeps find its work again anyway.
        patience = time.monotonic() + 3
        stopping.drain(presence, lambda: not celery.is_alive() or time.monotonic() > patience)

    stopping.on_signal(stop)
    when_ready()
    while celery.is_alive() or draining.announced.is_set():
        sweeps.attempt(presence.report)
        time.sleep(0.5)
    raise HubError("Celery has stopped. The log has the cause.")


def _task_began(task_id: str, **_: Any) -> None:
    _tasks_at_work.setdefault(task_id, ExitStack()).enter_context(draining.working())


def _task_ended(task_id: str, **_: Any) -> None:
    _tasks_at_work.pop(task_id, ExitStack()).close()


def _in_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=f"wishub-{name}", daemon=True)
    thread.start()
    return thread
