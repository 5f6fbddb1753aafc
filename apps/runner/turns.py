"""A turn is one thread's stretch of work on a task, until that ends or must wait for a person.

Between turns the task's lease is parked. During one it is renewed, so if the process dies the
lease lapses, and the scheduler's next attempt starts from the checkpoint.
"""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.core import db, draining, relay, threads
from apps.core.access import SYSTEM
from apps.runner.hosting import CALLER, ID
from apps.runner.models import Checkpoint
from apps.runner.state import State
from apps.runs import selectors as runs
from apps.runs.models import OPEN, Message, Run
from apps.runs.services import lifecycle
from apps.safety import storage
from apps.scheduling.services import attempts, claims

Status = Checkpoint.Status

# For a change that is no event of the run, such as a stop switch being released.
_LOOK_AGAIN = timedelta(seconds=60)


class Wait(Exception):
    """Nothing can be done until something happens in the run."""


class Lost(Exception):
    """The task has ended, or is another attempt's."""


@db.atomic()
def claim(*, online_until: datetime | None = None) -> None:
    for task in claims.claim(actor=CALLER, limit=claims.MAX_CLAIMED, until=online_until).tasks:
        assert task.run
        attempts.park(actor=CALLER, task_id=task.task_id, lease=task.run.lease)
        afresh = {"status": Status.DUE, "turn": None, "updated_at": timezone.now()}
        Checkpoint.objects.update_or_create(
            run=task.run, defaults=afresh | {"lease": task.run.lease}
        )


def wake_for_undos() -> None:
    """A run may be rolled back long after it has ended."""
    unread = Message.objects.filter(kind=Message.Kind.UNDO, acknowledged_at=None, run__agent=ID)
    if ended := list(unread.exclude(run__status__in=OPEN).values_list("run", flat=True)[:500]):
        with db.atomic():
            idle = Checkpoint.objects.filter(pk__in=ended, status=Status.IDLE)
            idle.update(status=Status.DUE, updated_at=timezone.now())


def due() -> QuerySet[Checkpoint]:
    now = timezone.now()
    has_news = Q(run__last_seq__gt=F("seen_seq")) | Q(updated_at__lt=now - _LOOK_AGAIN)
    return Checkpoint.objects.exclude(status=Status.IDLE).filter(
        Q(status=Status.DUE)
        | (Q(status=Status.WAITING) & has_news)
        | Q(status=Status.WORKING, held_until__lt=now)
    )


@db.atomic()
def take(run_id: UUID) -> "Turn | None":
    run = runs.locked_run(SYSTEM, run_id)
    if (checkpoint := due().filter(pk=run_id).first()) is None:
        return None
    if run.is_open and not run.is_leased_to(ID, checkpoint.lease):
        _mark(checkpoint, Status.IDLE)
        return None
    _mark(checkpoint, Status.WORKING, turn=uuid.uuid4())
    turn = Turn(checkpoint, run)
    turn.renew()
    return turn


class Turn:
    def __init__(self, checkpoint: Checkpoint, run: Run) -> None:
        self.run, self._checkpoint = run, checkpoint
        # Empty in a run that has ended, where only undo calls are left to make.
        self.lease = checkpoint.lease if run.is_open else ""

    @cached_property
    def state(self) -> State:
        stored = self._checkpoint
        return State(**storage.reveal({}, stored.sealed, context=stored.context))

    @property
    def holding(self) -> dict[str, Any]:
        """The arguments of the scheduler's services."""
        return {"actor": CALLER, "task_id": self.run.task_id, "lease": self.lease}

    def look(self) -> Run:
        """The run afresh. Raises `Lost`."""
        self.run = self._if_mine(runs.bare_run(SYSTEM, self.run.pk))
        return self.run

    def note(self, kind: str, text: str = "", data: Any = None) -> None:
        lifecycle.report(actor=CALLER, run_id=self.run.pk, kind=kind, text=text, data=data)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """One transaction for the block's writes and the state that it leaves."""
        with db.atomic():
            self._lock()
            yield
            sealed = storage.seal(vars(self.state), context=self._checkpoint.context)
            db.change(self._checkpoint, sealed=sealed, steps=self.state.steps)

    @db.atomic()
    def renew(self) -> None:
        self._lock()
        if self.lease:
            attempts.heartbeat(**self.holding)
        until = timezone.now() + timedelta(seconds=settings.WISHUB_LEASE_SECONDS)
        Checkpoint.objects.filter(pk=self.run.pk).update(held_until=until)

    def renewing(self) -> AbstractContextManager[None]:
        """No renewal comes after the block, where it would make a parked lease lapse again."""

        def renew() -> None:
            with suppress(Lost):
                self.renew()

        return threads.beating(renew, every=settings.WISHUB_LEASE_SECONDS / 3)

    @db.atomic()
    def end(self, *, waits: bool) -> None:
        run = runs.locked_run(SYSTEM, self.run.pk)
        if not self._has_turn():
            return
        if waits and run.is_leased_to(ID, self.lease):
            attempts.park(**self.holding)
        # The last look came before the loop decided to wait, so nothing after it is missed.
        status = Status.WAITING if waits else Status.IDLE
        if waits and draining.begun.is_set():
            # It may have stopped only because this process does, so another goes on at once.
            status = Status.DUE
        _mark(self._checkpoint, status, turn=None, seen_seq=self.run.last_seq)

    def _lock(self) -> None:
        self._if_mine(runs.locked_run(SYSTEM, self.run.pk))

    def _if_mine(self, run: Run) -> Run:
        has_lease = run.is_leased_to(ID, self.lease) if self.lease else not run.is_open
        if not has_lease or not self._has_turn():
            raise Lost
        return run

    def _has_turn(self) -> bool:
        return Checkpoint.objects.filter(pk=self.run.pk, turn=self._checkpoint.turn).exists()


def _mark(checkpoint: Checkpoint, status: str, **changes: Any) -> None:
    db.change(checkpoint, status=status, updated_at=timezone.now(), **changes)
    relay.stir("task")
