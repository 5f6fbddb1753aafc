"""The executions that this process has: its threads, its queue, and its sign of life."""

import contextvars
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, partial
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db, sweeps
from apps.core.errors import TooMany
from apps.executions.models import Execution

_HELD_SECONDS = 20
_WAITING_PER_SLOT = 16

_lock = threading.Lock()
_held: set[UUID] = set()
_places: set[object] = set()


def held_until() -> datetime:
    return timezone.now() + timedelta(seconds=_HELD_SECONDS)


@contextmanager
def held(execution_id: UUID) -> Iterator[None]:
    _hold(execution_id)
    try:
        yield
    finally:
        _held.discard(execution_id)


class Place:
    """A place in the queue. It is taken before anything is stored, so a refusal leaves nothing."""

    def __init__(self) -> None:
        slots = settings.WISHUB_SANDBOX_SLOTS
        with _lock:
            if len(_places) >= slots + (limit := slots * _WAITING_PER_SLOT):
                message = _("%(limit)d executions are waiting already. Try again shortly.")
                raise TooMany(message % {"limit": limit}, details={"limit": limit})
            self.is_first_in_line = len(_places) < slots
            _places.add(self)

    def leave(self) -> None:
        _places.discard(self)

    def start(self, execution_id: UUID, work: Callable[[], object]) -> threading.Event:
        done = threading.Event()

        def job() -> None:
            try:
                work()
            finally:
                _held.discard(execution_id)
                self.leave()
                done.set()

        _hold(execution_id)
        with _lock:
            _jobs().put(job)
        return done


def _hold(execution_id: UUID) -> None:
    with _lock:
        _held.add(execution_id)
        _start_renewing()


@cache
def _jobs() -> "queue.SimpleQueue[Callable[[], None]]":
    jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def work() -> None:
        while True:
            contextvars.Context().run(sweeps.attempt, jobs.get())

    # Daemons, unlike an executor's threads, so that a server can stop while code runs.
    for _slot in range(settings.WISHUB_SANDBOX_SLOTS):
        threading.Thread(target=work, name="wishub-sandbox", daemon=True).start()
    return jobs


@cache
def _start_renewing() -> None:
    def renew(ids: set[UUID]) -> None:
        with db.atomic():
            rows = Execution.objects.filter(pk__in=ids, held_until__isnull=False)
            rows.update(held_until=held_until())

    def forever() -> None:
        while True:
            before = _held.copy()
            time.sleep(_HELD_SECONDS / 5)
            if lasting := before & _held.copy():
                sweeps.attempt(partial(renew, lasting))

    threading.Thread(target=forever, name="wishub-sandbox-renewer", daemon=True).start()
